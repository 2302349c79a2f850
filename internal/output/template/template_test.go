package template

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
	template, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func TestTemplate(t *testing.T) {
	id := frame.Identity{Input: frame.Input{Name: "a/{time}"}, Index: 1234, Clip: 5, Time: 61999600 * time.Microsecond}
	for text, want := range map[string]string{
		"{name}/{frame:06}.jpg":    "a/{time}/001234.jpg",
		"{frame:02}-{frame}":       "1234-1234",
		"{clip:03}/{n:02}":         "005/09",
		"{time}_{time:08}":         "62.000_0062.000",
		"{{frame}}{{{frame}}}":     "{frame}{1234}",
		Escape("}{name}{") + "%d$": "}{name}{%d$",
	} {
		template, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := template.Path(id, 9); got != want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"", "{", "a}", "{}", "{nme}", "{frame:}", "{frame:6}", "{frame:0x}", "{frame:099}", "{name:03}"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestNameStaysInItsFolder(t *testing.T) {
	template, _ := Parse("out/{name}/x")
	for _, name := range []string{"", ".", "..", "../a", "a/../..", "/etc"} {
		if path, err := template.Path(frame.Identity{Input: frame.Input{Name: name}}, 0); err == nil {
			t.Errorf("%q gives %s", name, path)
		}
	}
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
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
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
			p := template.Pattern(name)
			for range 300 {
				number := func() int64 { return random.Int64N(1e11) >> random.IntN(40) }
				id := frame.Identity{
					Input: frame.Input{Name: name}, Index: number(), Clip: number(),
					Time: time.Duration(number()) * time.Millisecond, Captured: time.Unix(1e9+random.Int64N(3e9), random.Int64N(1e9)),
				}
				n := number()
				path, _ := template.Path(id, n)
				var seen Numbers
				for i, segment := range strings.Split(p.Relative(path), "/") {
					var matches bool
					if seen, matches = p.Levels[i].Match(segment, seen); !matches {
						t.Fatalf("%s does not match %q", p.Levels[i].form, path)
					}
				}
				if seen != (Numbers{Frame: id.Index + 1, Clip: id.Clip + 1, Time: id.Time.Milliseconds() + 1, Count: n + 1}) {
					t.Fatalf("%q gives %v", path, seen)
				}
			}
		}
	}
}
