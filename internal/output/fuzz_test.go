package output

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
		template, err := ParseTemplate(text)
		if err != nil {
			return
		}
		path, err := template.Path(id, int64(number)/3)
		if err != nil {
			return
		} else if template.has(nameField) && !filepath.IsLocal(name) || !strings.HasSuffix(strings.ToLower(path), template.Extension()) {
			t.Fatalf("%q leaves its folder, or lacks the extension %q", path, template.Extension())
		}
		if name != filepath.Clean(name) {
			return
		}
		p := newPattern(template, name)
		segments := strings.Split(strings.TrimPrefix(path, p.root), "/")
		if len(segments) != len(p.levels) {
			t.Fatalf("%q has not %d levels below %q", path, len(p.levels), p.root)
		}
		for i, segment := range segments {
			if _, matches := p.levels[i].match(segment, marks{}); !matches {
				t.Fatalf("%s does not match %q", p.levels[i].form, segment)
			}
		}
	})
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
