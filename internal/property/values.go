package property

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
)

// Bounds returns the least and the greatest value of a number.
func (s Spec) Bounds() (low, high string) {
	if s.Stock != nil {
		return s.Stock.Min, s.Stock.Max
	}
	return strconv.Itoa(s.Min), strconv.Itoa(s.Max)
}

// Redact returns a parsed value as it may be shown. Only text can be a secret.
func (s Spec) Redact(text string) string {
	if s.Kind != KindText {
		return text
	}
	return address.RedactProperty(s.Name, text)
}

// Same reports whether two parsed values mean the same. Parse leaves the text of
// rates, times and lists as it was written, so that 0.5 and 1/2 meet only here.
func (s Spec) Same(a, b string) bool {
	if a == b || s.validate == nil || s.IsTemplate {
		return a == b
	}
	return slices.EqualFunc(strings.Split(a, ","), strings.Split(b, ","), func(a, b string) bool {
		return plainest(a) == plainest(b)
	})
}

var (
	rational = regexp.MustCompile(`^(\d{0,18}\.?\d{1,18}|[1-9]\d{0,17}/[1-9]\d{0,17})$`)
	clock    = regexp.MustCompile(`^(\d{1,9}:){1,2}\d{1,2}(\.\d{1,18})?$`)
)

// plainest writes a number, or a time such as 1:30, as a fraction in lowest terms.
func plainest(item string) string {
	item = strings.TrimSpace(item)
	if !rational.MatchString(item) && !clock.MatchString(item) {
		return item
	}
	sum := new(big.Rat)
	for part := range strings.SplitSeq(item, ":") {
		number, _ := new(big.Rat).SetString(part)
		sum.Add(sum.Mul(sum, big.NewRat(60, 1)), number)
	}
	return sum.RatString()
}
