package records

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAnyTextSurvivesJSON(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 1)), []string{"a", `\`, `"`, "udc80", "\xff", "\xe9", "\xf0\x9f", "😀", "\uFFFD", "\n", "\x01", "<"}
	for range 2000 {
		var want, got Text
		for range random.IntN(6) {
			want += Text(pieces[random.IntN(len(pieces))])
		}
		quoted, err := json.Marshal(want)
		if err != nil || json.Unmarshal(quoted, &got) != nil || got != want {
			t.Fatalf("%q became %s and then %q: %v", want, quoted, got, err)
		}
	}
	var fromPython Text
	if err := json.Unmarshal([]byte(`"\ud83d\udc80\udc80\u00e9"`), &fromPython); err != nil || fromPython != "💀\x80é" {
		t.Errorf("%q, %v", fromPython, err)
	}
}

func TestSeriesHoldExactlyTheirPaths(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 300 {
		want, step := map[string]bool{"plain": true}, 1+random.IntN(4)
		for i := range random.IntN(40) {
			form := []string{"a/%03d.jpg", "a/%d.jpg", "%d-7/x.txt", "b%030d"}[random.IntN(1+i%4)]
			want[fmt.Sprintf(form, i*step)] = true
		}
		var paths Paths
		for path := range want {
			paths.Add(path)
		}
		if got := slices.Sorted(Expand(paths.Series())); !slices.Equal(got, slices.Sorted(maps.Keys(want))) {
			t.Fatalf("%v gives %q, want %v", paths.Series(), got, want)
		}
	}
	var paths Paths
	for _, n := range []int{0, 10, 20, 30, 95, 96} {
		paths.Add(fmt.Sprintf("v1/%03d.jpg", n))
	}
	if got := fmt.Sprint(paths.Series()); got != "[{v1/ 000-030/10,095,096 .jpg}]" {
		t.Error(got)
	}
}

func TestRecordedPaths(t *testing.T) {
	t.Chdir("/usr")
	for _, c := range [][3]string{
		{"out", "out/a/1.jpg", "a/1.jpg"}, {"out/", "out//a/./1.jpg", "a/1.jpg"}, {".", "./1.jpg", "1.jpg"}, {"/", "//1.jpg", "1.jpg"},
		{"out", "outer/1.jpg", "/usr/outer/1.jpg"}, {"out", "out/../1.jpg", "/usr/1.jpg"}, {"", "/1.jpg", "/1.jpg"},
		{"s3://b/out", "s3://b/out/a/1.jpg", "a/1.jpg"}, {"out", "s3://b/1.jpg", "s3://b/1.jpg"},
	} {
		if got := Relative(c[0], c[1]); got != c[2] {
			t.Errorf("%s in %s is %s, want %s", c[1], c[0], got, c[2])
		}
	}
}

func TestDamagedNumbersAreRefused(t *testing.T) {
	for numbers, sound := range map[string]bool{
		"000-090/10,095": true, "7": true, "": true, "0J0-090": false, "x": false, "1,,2": false, "5-1": false, "0-9/0": false,
		"0-9/4": false, "1,02": false, "0-99999999999": false, "1-": false, "+1": false, "005-005": true,
	} {
		_, err := Parse(fmt.Appendf(nil, `{"version":1,"files":[{"prefix":"a/","numbers":%q}]}`, numbers))
		if (err == nil) != sound || !sound && !errors.Is(err, ErrUnreadable) {
			t.Errorf("%q: %v", numbers, err)
		}
	}
}
