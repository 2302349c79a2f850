package sample

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The digits are bounded, so that no text makes a number that is slow to work with.
var (
	decimal  = regexp.MustCompile(`^(\d{1,18}(\.\d{0,24})?|\.\d{1,24})([eE][-+]?\d{1,2})?$`)
	fraction = regexp.MustCompile(`^(\d{1,18})/(\d{1,18})$`)
	clock    = regexp.MustCompile(`^(?:(\d{1,9}):)?(\d{1,9}):([0-5]?\d(?:\.\d{0,24})?)$`)
	span     = regexp.MustCompile(`^(\d{1,18})(?:\s*-\s*(\d{1,18}))?$`)
)

func whole(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}

func number(text string) (*big.Rat, bool) {
	if terms := fraction.FindStringSubmatch(text); terms != nil && whole(terms[2]) > 0 {
		return big.NewRat(whole(terms[1]), whole(terms[2])), true
	}
	if !decimal.MatchString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

// ParseSeconds reads a time exactly, such as 2.5, 1/3 or 1:02:30. No text gives nil.
func ParseSeconds(text string) (*big.Rat, error) {
	text = strings.TrimSpace(text)
	if parts := clock.FindStringSubmatch(text); parts != nil {
		seconds, _ := number(parts[3])
		return seconds.Add(seconds, big.NewRat(3600*whole(parts[1])+60*whole(parts[2]), 1)), nil
	}
	if seconds, ok := number(text); ok || text == "" {
		return seconds, nil
	}
	return nil, fmt.Errorf("%q is not a time; write seconds from 0, such as 2.5 or 1:30", text)
}

// ParseRate reads frames per second exactly. No text gives nil.
func ParseRate(text string) (*big.Rat, error) {
	text = strings.TrimSpace(text)
	if rate, ok := number(text); ok && rate.Sign() > 0 || text == "" {
		return rate, nil
	}
	return nil, fmt.Errorf("%q is not a rate; write a number above 0, such as 0.5 or 30000/1001", text)
}

// NoFrames is the list that chooses nothing. No text at all leaves a sampler unset.
const NoFrames = "[]"

func items(list string) []string {
	if strings.TrimSpace(list) == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(strings.TrimSpace(list), ","), ",")
}

// ParseTimes reads a list such as "1,2.5".
func ParseTimes(list string) (times []*big.Rat, err error) {
	if list == NoFrames {
		return []*big.Rat{}, nil
	}
	for _, item := range items(list) {
		seconds, err := ParseSeconds(item)
		if seconds == nil {
			return nil, cmp.Or(err, fmt.Errorf("%q has an empty item", list))
		}
		times = append(times, seconds)
	}
	return times, nil
}

// ParseFrames reads a list such as "0,10,20-29" into sorted spans that do not overlap.
func ParseFrames(list string) (merged []Span, err error) {
	if list == NoFrames {
		return []Span{}, nil
	}
	var spans []Span
	for _, item := range items(list) {
		ends := span.FindStringSubmatch(strings.TrimSpace(item))
		if ends == nil {
			return nil, fmt.Errorf("%q is not an index from 0 or a range, as in 0,10,20-29", item)
		}
		s := Span{whole(ends[1]), whole(cmp.Or(ends[2], ends[1]))}
		if s.Last < s.First {
			return nil, fmt.Errorf("the range %s runs backwards", ends[0])
		}
		spans = append(spans, s)
	}
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.First, b.First) })
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.First <= merged[last].Last {
			merged[last].Last = max(merged[last].Last, s.Last)
		} else {
			merged = append(merged, s)
		}
	}
	return merged, nil
}
