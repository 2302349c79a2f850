package output

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
)

func parse(t *testing.T, text string) *Template {
	t.Helper()
	template, err := ParseTemplate(text)
	check(t, err)
	return template
}

func TestUTC(t *testing.T) {
	id := frame.Identity{Captured: time.Date(2030, 1, 2, 3, 4, 5, 6007008, time.FixedZone("", 5*3600))}
	for text, want := range map[string][2]string{
		"{utc:%Y%m%d/%H%M%S.%f}.JPG": {"20300101/220405.006007.JPG", ".jpg"},
		"{utc:%H%M%S.%f}":            {"220405.006007", ""},
		"{utc}":                      {"20300101T220405.006007Z", ""},
		"{utc:%F %T%z.%L.png}":       {"2030-01-01 22:04:05+0000.006.png", ".png"},
		"%d{utc:%%d%s}":              {"%d%d1893535445", ""},
	} {
		template := parse(t, text)
		if path, err := template.Path(id, 0); err != nil || [2]string{path, template.Extension()} != want {
			t.Errorf("%s gives %q with the extension %q, %v", text, path, template.Extension(), err)
		}
	}
	for text, want := range map[string]string{"{utc:}": "tells no time", "{utc:06}": "tells no time", "{utc:%Y%q}": `"%q"`, "{utc:%Y%}": `"%"`} {
		if _, err := ParseTemplate(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestUTCOfAFileIsTheTimeOfWriting(t *testing.T) {
	before := time.Now().Truncate(time.Microsecond)
	path, _ := parse(t, "{utc}").Path(frame.Identity{}, 0)
	if at, err := time.Parse("20060102T150405Z", path); err != nil || at.Before(before) || at.After(time.Now()) {
		t.Errorf("%s, %v", path, err)
	}
}

func TestPathAllocatesOnlyItsResult(t *testing.T) {
	template, id := parse(t, "out/{name}/{frame:06}.jpg"), frame.Identity{Input: frame.Input{Name: "a"}}
	if allocations := testing.AllocsPerRun(100, func() { _, _ = template.Path(id, 0) }); allocations > 1 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestAPatternMatchesWhatItsTemplateGives(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	utc := "{utc:" + strings.Join(slices.Sorted(maps.Keys(directives)), "") + "}"
	for _, text := range []string{"o/{name}/{frame}_{n:06}/{time}_{clip:032}", "{{{name}+{time:08}/" + utc + "/{clip:01}({n}[{frame:018}"} {
		for _, name := range []string{"a", "b/c.*", "\xff é"} {
			template := parse(t, text)
			p := newPattern(template, name)
			for range 300 {
				number := func() int64 { return random.Int64N(1e11) >> random.IntN(40) }
				id := frame.Identity{
					Input: frame.Input{Name: name}, Index: number(), Clip: number(),
					Time: time.Duration(number()) * time.Millisecond, Captured: time.Unix(1e9+random.Int64N(3e9), random.Int64N(1e9)),
				}
				n := number()
				path, _ := template.Path(id, n)
				var seen marks
				for i, segment := range strings.Split(p.relative(path), "/") {
					var matches bool
					if seen, matches = p.levels[i].match(segment, seen); !matches {
						t.Fatalf("%s does not match %q", p.levels[i].form, path)
					}
				}
				if seen != (marks{frameField: id.Index + 1, clipField: id.Clip + 1, timeField: id.Time.Milliseconds() + 1, countField: n + 1}) {
					t.Fatalf("%q gives %v", path, seen)
				}
			}
		}
	}
}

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

func TestOutputsThatCannotWorkAreRefused(t *testing.T) {
	limits := Limits{Bytes: 1}
	for output, want := range map[Output]string{
		{Location: "{name}/latest.jpg"}:                     "set update",
		{Location: "{clip}.jpg"}:                            "set update",
		{Location: "{name}{frame}.jpg", Limits: limits}:     "put - or /",
		{Location: "{n}0{name}.jpg", Limits: limits}:        "put - or /",
		{Location: "{name}/../{frame}.jpg", Limits: limits}: "cannot follow ..",
		{Location: "../{name}-{frame}.jpg", Limits: limits}: "",
		{Location: "{name}{frame}.jpg"}:                     "",
		{Location: "latest.jpg", Update: true}:              "",
	} {
		if err := output.CheckLive(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v", output, err)
		}
	}
}
