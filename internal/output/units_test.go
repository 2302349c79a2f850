package output

import (
	"strings"
	"testing"
	"time"
)

func TestLimitsAreParsed(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"": 0, "0": 0, "90": 90 * time.Second, "0.5": time.Second / 2, "90s": 90 * time.Second, "1h30m": 90 * time.Minute, "7d": 168 * time.Hour, "1.5 d": 36 * time.Hour,
	} {
		if got, err := ParseAge(text); got != want || err != nil {
			t.Errorf("%q is %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]int64{"": 0, "0": 0, "10B": 10, "1000": 1000, "1234": 1234, "500MB": 500e6, "10GiB": 10 << 30, "1.5 kb": 1500} {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("%q is %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"-1", "d", "6M", "1h30", "1 2", "1e3", "1,5d", "NaN", "99999999999999999999", "0.0000000001"} {
		if age, err := ParseAge(text); err == nil {
			t.Errorf("%q is the age %v", text, age)
		}
		if size, err := ParseSize(text); err == nil {
			t.Errorf("%q is the size %v", text, size)
		}
	}
}

func TestASizeThatHasLostItsUnitIsRefused(t *testing.T) {
	for text, remedy := range map[string]string{"1": "1B", "10 ": "10GB", "1.5": "1.5GB", "999": "999B"} {
		if size, err := ParseSize(text); err == nil || !strings.Contains(err.Error(), remedy) {
			t.Errorf("%q is %v, %v", text, size, err)
		}
	}
}

func FuzzLimits(f *testing.F) {
	for _, seed := range []string{"", "90", "1h30m", "1.5 d", "10GiB", "256MB", "-1", "1e30", "9223372036854775807", "9000000000GB9000000000GB"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// Zero is no limit, and one that has wrapped around would delete everything.
		some := strings.ContainsAny(text, "123456789")
		if age, err := ParseAge(text); err == nil && (age < 0 || some != (age > 0)) {
			t.Fatalf("the age is %v", age)
		}
		if size, err := ParseSize(text); err == nil && (size < 0 || some != (size > 0)) {
			t.Fatalf("the size is %v", size)
		}
	})
}
