package template

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
)

// Retention and numbering find a live input's files by its pattern, so that must fit all that the template gives.
func FuzzTemplates(f *testing.F) {
	for _, seed := range []string{
		"out/{name}/{frame:06}.jpg", "{name}-{shard:06}.tar", "{utc:%Y%m%d/%H%M%S.%f}.jpg", "{{{n}}}/{time:09}_{clip}", "a//./{utc}/{utc:%F %T%%}", "{frame:-1}", "}{", "-",
	} {
		f.Add(seed, "yard/cam 1", uint32(1234))
	}
	f.Fuzz(func(t *testing.T, text, name string, number uint32) {
		id := frame.Identity{
			Input: frame.Input{Name: name}, Index: int64(number), Clip: int64(number) / 7,
			Time: time.Duration(number) * time.Millisecond, Captured: time.Unix(1e9+int64(number), int64(number)%1e9),
		}
		if text != "" {
			if literal, err := parse(t, Escape(text)).Path(id, 0); err != nil || literal != text {
				t.Fatalf("escaped, it gives %q: %v", literal, err)
			}
		}
		template, err := Parse(text)
		if err != nil {
			return
		}
		path, err := template.Path(id, int64(number)/3)
		if err != nil {
			return
		} else if template.Has(Name) && !filepath.IsLocal(name) || !strings.HasSuffix(strings.ToLower(path), template.Extension()) {
			t.Fatalf("%q leaves its folder, or lacks the extension %q", path, template.Extension())
		}
		if name != filepath.Clean(name) {
			return
		}
		p := template.Pattern(name)
		segments := strings.Split(strings.TrimPrefix(path, p.Root), "/")
		if len(segments) != len(p.Levels) {
			t.Fatalf("%q has not %d levels below %q", path, len(p.Levels), p.Root)
		}
		for i, segment := range segments {
			if _, matches := p.Levels[i].Match(segment, Numbers{}); !matches {
				t.Fatalf("%s does not match %q", p.Levels[i].form, segment)
			}
		}
	})
}
