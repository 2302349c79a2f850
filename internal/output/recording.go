package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/storage"
)

// Recording names the files that one of GStreamer's own sinks writes for an input.
// It is not safe for concurrent use.
type Recording struct {
	// template has {n} where the location has the sink's %d.
	template *Template
	name     string

	// first is the number of the first new file, once surveyed, and next that of the next.
	first, next int64
	surveyed    bool
	// plain is the last path of a location without a number, and repeats how many files had it.
	plain   string
	repeats int
}

var (
	printfToken  = regexp.MustCompile(token.String() + `|%%|%[0-9]*l*[diu]?`)
	printfNumber = regexp.MustCompile(`^%(0[1-9][0-9]?)?l*[diu]$`)
)

// ParseRecording reads a location for an input's name. With printf, its sink puts a number for %d.
func ParseRecording(location string, printf bool, name string) (*Recording, error) {
	if field := slices.IndexFunc(token.FindAllString(location, -1), isOtherField); field >= 0 {
		return nil, fmt.Errorf("only framesink knows %s; a stock sink's location takes {name} and {utc}, and {{ or }} for a brace", token.FindAllString(location, -1)[field])
	}
	template, err := ParseTemplate(location)
	if err == nil && printf {
		template, err = parsePrintf(location)
	}
	return &Recording{template: template, name: name}, err
}

func isOtherField(found string) bool {
	return len(found) > len("{}") && found != "{name}" && found != "{utc}" && !strings.HasPrefix(found, "{utc:")
}

func parsePrintf(location string) (*Template, error) {
	numbers, valid := 0, true
	text := printfToken.ReplaceAllStringFunc(location, func(found string) string {
		switch number := printfNumber.FindStringSubmatch(found); {
		case found == "%%":
			return "%"
		case number != nil:
			numbers++
			return strings.TrimSuffix("{n:"+number[1], ":") + "}"
		}
		valid = valid && found[0] != '%'
		return found
	})
	if !valid || numbers > 1 {
		return nil, fmt.Errorf("%q may have one number, such as %%d or %%05d; write %%%% for a percent sign", location)
	}
	return ParseTemplate(text)
}

// IsNumbered reports whether the location has a %d.
func (r *Recording) IsNumbered() bool { return r.template.has(countField) }

// IsDated reports whether the location has a {utc}.
func (r *Recording) IsDated() bool { return r.template.has(utcField) }

// Path is that of a file with a number, which begins at a time. The zero time is the present.
func (r *Recording) Path(number int64, at time.Time) (string, error) {
	return r.template.Path(r.identity(at), number)
}

func (r *Recording) identity(at time.Time) frame.Identity {
	return frame.Identity{Input: frame.Input{Name: r.name}, Captured: at}
}

// Printf is the location for a sink that fills in the number itself.
func (r *Recording) Printf(at time.Time) (string, error) {
	const mark = "\x00"
	marked, number := Template{slices.Clone(r.template.parts)}, "%d"
	for i, p := range marked.parts {
		if p.field == countField {
			marked.parts[i], number = part{text: p.text + mark}, fmt.Sprintf("%%0%dd", max(p.width, 1))
		}
	}
	path, err := marked.Path(r.identity(at), 0)
	return strings.NewReplacer("%", "%%", mark, number).Replace(path), err
}

// IsStream reports whether the location is a pipe, a device or the like, which keeps nothing to write over.
func (r *Recording) IsStream() bool {
	path, _ := r.Path(0, time.Time{})
	info, err := os.Lstat(path)
	return err == nil && storage.CheckReplaceable(path, info) != nil
}

// CheckFolder tells, without writing, whether a file could be made where the location points.
func (r *Recording) CheckFolder() error {
	path, err := r.Path(0, time.Time{})
	if err != nil || r.IsStream() {
		return err
	}
	return storage.CannotWrite(path, checkFolder(filepath.Dir(path)))
}

// MakeFolder makes the folder of a file.
func MakeFolder(path string) error {
	folder, _ := filepath.Split(path)
	return storage.CannotWrite(path, os.MkdirAll(cmp.Or(folder, "."), 0o777))
}

// eachFile visits the files of a numbered location, with the number after each one's own.
func (r *Recording) eachFile(visit func(e entry, after int64)) error {
	err := walk{pattern: newPattern(r.template, r.name), followLinks: true, visit: func(e entry) { visit(e, e.marks[countField]) }}.run(context.Background())
	if err != nil {
		return fmt.Errorf("cannot tell where earlier output ends: %w", err)
	}
	return nil
}

// AfterNewest returns the number that follows the file which was written last, or 0.
func (r *Recording) AfterNewest() (number int64, err error) {
	var newest int64
	err = r.eachFile(func(e entry, after int64) {
		if info, ok := statRegular(e.dir, e.name); ok && cmp.Or(cmp.Compare(info.Mtim.Nano(), newest), cmp.Compare(after, number)) > 0 {
			newest, number = info.Mtim.Nano(), after
		}
	})
	return number, err
}

// StartAt sets the least number of a new file.
func (r *Recording) StartAt(number int64) { r.first = number }

// FreePath returns a path that no file has, and makes its folder. Numbers go on after the highest
// that is there, and after the files that the sink has finished, which may have been moved away.
// Without a number, the files after a.mp4 are a.2.mp4, a.3.mp4 and so on, as a-2 may be another camera.
func (r *Recording) FreePath(at time.Time, finished int64) (string, error) {
	if r.IsNumbered() && !r.surveyed {
		if err := r.eachFile(func(_ entry, after int64) { r.first = max(r.first, after) }); err != nil {
			return "", err
		}
		r.surveyed = true
	}
	for r.next = max(r.next, r.first+finished); ; r.pass() {
		path, err := r.Path(r.next, at)
		if err != nil {
			return "", err
		}
		if path != r.plain {
			r.plain, r.repeats = path, 0
		} else if extension := filepath.Ext(r.template.parts[len(r.template.parts)-1].text); r.repeats > 0 {
			path = fmt.Sprintf("%s.%d%s", strings.TrimSuffix(path, extension), r.repeats+1, extension)
		}
		switch info, err := os.Stat(path); {
		case err == nil && info.IsDir():
			return "", fmt.Errorf("cannot write %s: it is a folder", path)
		case err != nil && !exists(path):
			return path, MakeFolder(path)
		}
	}
}

// exists holds for a link that leads nowhere, too.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (r *Recording) pass() { r.next, r.repeats = r.next+1, r.repeats+1 }

// Create makes an empty file at a free path, so that no other writer can take that.
func (r *Recording) Create(at time.Time) (string, error) {
	for {
		path, err := r.FreePath(at, 0)
		if err != nil {
			return "", err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		r.pass()
		if err == nil {
			return path, file.Close()
		} else if !errors.Is(err, fs.ErrExist) {
			return "", storage.CannotWrite(path, err)
		}
	}
}

// Redate moves the file that Create made last to the path of a later time, and returns where it then is.
func (r *Recording) Redate(created string, at time.Time) (string, error) {
	if path, _ := r.Path(0, at); path == r.plain {
		return created, nil
	}
	path, err := r.Create(at)
	if err != nil {
		return created, err
	} else if os.Rename(created, path) != nil { // it is better off under the earlier time than lost
		return created, os.Remove(path)
	}
	return path, nil
}
