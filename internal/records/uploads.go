package records

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/storage"
)

// uploads is what an attempt knows of its remote paths. Its trail would be lost with the machine,
// so a note in the bucket says where its objects go, and which were there before.
type uploads struct {
	note *note
	// series are the locations that give it several paths. Their folders are listed, where others take a request for each path.
	series []*output.Matcher
	before map[string]bool
}

// inSeries also returns the path's extension, which may be a sidecar's.
func (u *uploads) inSeries(path string) (extension string, fits bool) {
	for _, m := range u.series {
		if extension, fits = m.Match(path); fits {
			break
		}
	}
	return extension, fits
}

// existsRemotely spares the request where the records or a listing tell.
func (a *Attempt) existsRemotely(ctx context.Context, path string, there occupant) (bool, error) {
	if a.uploads == nil {
		if err := a.lookAround(ctx); err != nil {
			return false, err
		}
	}
	if there == replaced || there == listedInput {
		return true, nil
	} else if _, listed := a.uploads.inSeries(path); there == user && listed && !a.uploads.before[path] {
		return false, nil
	}
	return exists(ctx, path)
}

func (a *Attempt) lookAround(ctx context.Context) error {
	u := &uploads{note: &note{Name: a.Name}, before: map[string]bool{}}
	for _, location := range a.Locations {
		if !storage.IsRemote(location) || isPooled(location) {
			continue
		}
		m := matchers([]string{location}, a.Name)[0]
		folder, several := m.Folder()
		if !several {
			continue
		}
		u.series, u.note.Locations = append(u.series, m), append(u.note.Locations, Text(location))
		list := sync.OnceValues(func() ([]string, error) { return a.book.listUnrecorded(ctx, folder) })
		if !strings.HasSuffix(folder, "/"+string(a.Name)+"/") {
			kept, _ := a.book.unrecorded.LoadOrStore(folder, list)
			list = kept.(func() ([]string, error))
		}
		objects, err := list()
		if err != nil {
			return storage.CannotWrite(folder, err)
		}
		for _, object := range objects {
			if _, fits := m.Match(object); fits {
				u.before[object] = true
			}
		}
	}
	var before Paths
	for object := range u.before {
		before.Add(object)
	}
	u.note.Keep, a.uploads = before.Series(), u
	return nil
}

func isPooled(location string) bool {
	template, err := output.ParseTemplate(location)
	return err != nil || template.Kind() == output.KindPooledTar
}

func (b *Book) listUnrecorded(ctx context.Context, folder string) (objects []string, err error) {
	err = storage.Walk(ctx, folder, func(url string, _ storage.Info) error {
		if b.ownerOf(Relative(b.output, url), nil).entry == nil {
			objects = append(objects, url)
		}
		return nil
	})
	return objects, err
}

// noteUpload returns once the note in the bucket covers a path. For most frames it does already.
func (a *Attempt) noteUpload(ctx context.Context, path string, exists bool) error {
	b, n := a.book, a.uploads.note
	extension, inSeries := a.uploads.inSeries(path)
	addsFile, addsExtension := !exists && !inSeries, inSeries && !slices.Contains(n.Extensions, Text(extension))
	addsInputs := exists && len(n.Inputs) < len(a.replaced)
	if !addsFile && !addsExtension && !addsInputs {
		return nil
	}
	return b.changeIntent(ctx, func() {
		if addsFile {
			n.Files = append(n.Files, Text(path))
		} else if addsExtension {
			n.Extensions = append(n.Extensions, Text(extension))
		}
		if addsInputs {
			n.Inputs = slices.Collect(maps.Keys(a.replaced))
		}
		b.intent.add(n)
	})
}

// removeUploads removes the objects that a killed task has left without a record.
func (b *Book) removeUploads(ctx context.Context, notes []*note) error {
	var found []string
	listings := map[string][]string{}
	for _, n := range notes {
		keep := slices.Collect(Expand(n.Keep))
		for _, file := range n.Files {
			found = append(found, string(file))
		}
		for _, location := range n.Locations {
			for _, m := range matchers([]string{string(location)}, n.Name) {
				folder, _ := m.Folder()
				if _, listed := listings[folder]; !listed {
					listings[folder] = nil
					if err := storage.Walk(ctx, folder, func(url string, _ storage.Info) error {
						listings[folder] = append(listings[folder], url)
						return nil
					}); err != nil {
						return err
					}
				}
				for _, object := range listings[folder] {
					if extension, fits := m.Match(object); fits && slices.Contains(n.Extensions, Text(extension)) && !slices.Contains(keep, object) {
						found = append(found, object)
					}
				}
			}
		}
	}
	if found == nil {
		return nil
	}
	recorded, err := b.written(ctx, func(Task) bool { return true })
	if err != nil {
		return err
	}
	return b.removeAll(ctx, slices.Values(slices.DeleteFunc(found, recorded.Has)))
}
