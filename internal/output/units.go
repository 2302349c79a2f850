package output

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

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

// ParseAge reads an age such as 90s, 1h30m or 7d. A bare number is seconds. Units are
// case-sensitive, so that 6M, meant as months, is not taken for minutes.
func ParseAge(text string) (time.Duration, error) {
	age, ok := sumAmounts(text, ageUnits)
	if !ok {
		return 0, fmt.Errorf("%q is not an age; write seconds, or a number with s, m, h, d or w, such as 90s, 12h or 7d", text)
	}
	return age, nil
}

// ParseSize reads a size such as 500MB or 10GiB. A bare number is bytes. One below 1000 is refused,
// since it is probably the start of a value such as 10GB in a config that is only half saved.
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
		number, _ := strconv.ParseFloat(found[1], 64) // an overflow gives infinity, which is refused below
		sum, rest = sum+number*float64(units[found[2]]), rest[len(found[0]):]
	}
	return N(math.Round(sum)), sum == 0 || sum >= 1 && sum < math.MaxInt64
}
