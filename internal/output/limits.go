package output

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Limits bound the live output that is kept. Zero is no limit.
type Limits struct {
	Age   time.Duration
	Bytes int64
}

// IsZero reports whether everything is kept.
func (l Limits) IsZero() bool { return l == Limits{} }

// loosest returns limits that keep all that either does.
func (l Limits) loosest(other Limits) Limits {
	return Limits{Age: looser(l.Age, other.Age), Bytes: looser(l.Bytes, other.Bytes)}
}

func looser[N ~int64](a, b N) N {
	if a == 0 || b == 0 {
		return 0
	}
	return max(a, b)
}

const day = 24 * time.Hour

var (
	ageUnits = map[string]time.Duration{
		"": time.Second, "ms": time.Millisecond, "s": time.Second, "m": time.Minute, "min": time.Minute, "h": time.Hour, "d": day, "w": 7 * day,
	}
	sizeUnits = map[string]int64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	}
	amount = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-zA-Z]*) ?`)
)

// ParseAge reads an age such as 90s, 1h30m or 7d. A bare number is seconds. Case
// matters, lest 6M be meant as months and taken for minutes.
func ParseAge(text string) (time.Duration, error) {
	age, ok := sumAmounts(text, ageUnits)
	if !ok {
		return 0, fmt.Errorf("%q is not an age; write seconds, or a number with s, m, h, d or w, such as 90s, 12h or 7d", text)
	}
	return age, nil
}

// ParseSize reads a size such as 500MB or 10GiB. A bare number is bytes, and is refused
// below 1000: it is what is left of 10GB in a config that was cut short.
func ParseSize(text string) (int64, error) {
	size, ok := sumAmounts(strings.ToLower(text), sizeUnits)
	if !ok {
		return 0, fmt.Errorf("%q is not a size; write bytes, or a number with kB, MB, GB, TB, KiB, MiB, GiB or TiB, such as 500MB", text)
	} else if size > 0 && size < 1000 && !strings.ContainsAny(text, "bB") {
		number := strings.TrimSpace(text)
		return 0, fmt.Errorf("%q has no unit and would keep next to nothing; write one, as in %sGB, or %[2]sB if bytes are meant", text, number)
	}
	return size, nil
}

// sumAmounts adds up numbers with units. A number may go without one only if it is alone.
func sumAmounts[N ~int64](text string, units map[string]N) (N, bool) {
	sum := 0.0
	for rest := text; rest != ""; {
		found := amount.FindStringSubmatch(rest)
		if found == nil || units[found[2]] == 0 || found[2] == "" && found[0] != text {
			return 0, false
		}
		number, _ := strconv.ParseFloat(found[1], 64) // too large is infinite
		sum, rest = sum+number*float64(units[found[2]]), rest[len(found[0]):]
	}
	return N(math.Round(sum)), sum == 0 || sum >= 1 && sum < math.MaxInt64
}

// checkDeletable refuses a template by which one input's files cannot be told from others.
func (t *Template) checkDeletable() error {
	for i, p := range t.parts[1:] {
		before := t.parts[i].field
		touching := strings.Trim(p.text, "0123456789") == ""
		if touching && (before == nameField && slices.Contains(numberFields, p.field) || p.field == nameField && slices.Contains(numberFields, before)) {
			return errors.New("max-age and max-bytes could delete another input's files where {name} touches a number; put - or / between them")
		}
		if strings.Contains(p.text, "/../") {
			return errors.New("max-age and max-bytes cannot follow .. after a field; take it out of the location")
		}
	}
	return nil
}
