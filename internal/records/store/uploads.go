package store

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/journal"
	"github.com/framepipe/framepipe/internal/records/plan"
	"github.com/framepipe/framepipe/internal/storage"
)

// uploads is what an attempt knows about its remote paths. A local write log would be lost with the machine,
// so the undo log in the bucket says where its objects go, and which objects were there before.
type uploads struct {
	undo *journal.Undo
	// series are the locations that give several paths. Their folders are listed once, which saves a request for each path.
	series []*template.Matcher
	before map[string]bool
}

// inSeries reports whether a path belongs to one of the series. Its extension may be a sidecar's.
func (u *uploads) inSeries(path string) (extension string, fits bool) {
	for _, m := range u.series {
		if extension, fits := m.Match(path); fits {
			return extension, true
		}
	}
	return "", false
}

// existsRemotely reports whether an object exists. It makes a request only if neither the records nor a listing have the answer.
func (a *Attempt) existsRemotely(ctx context.Context, path string, there plan.Occupant) (bool, error) {
	if a.uploads == nil {
		if err := a.startUploads(ctx); err != nil {
			return false, err
		}
	}
	if there == plan.StaleOutput || there == plan.InputFile {
		return true, nil
	} else if _, listed := a.uploads.inSeries(path); there == plan.Unrecorded && listed && !a.uploads.before[path] {
		return false, nil
	}
	return fileExists(ctx, path)
}

// startUploads lists the unrecorded objects at the attempt's locations.
func (a *Attempt) startUploads(ctx context.Context) error {
	u := &uploads{undo: &journal.Undo{Name: a.Name}, before: map[string]bool{}}
	var before records.Paths
	for _, location := range a.Locations {
		t, err := template.Parse(location)
		if err != nil || !storage.IsRemote(location) || output.KindOf(t) == output.PooledTar {
			continue
		}
		m := t.Matcher(string(a.Name))
		folder, several := m.Folder()
		if !several {
			continue
		}
		u.series, u.undo.Locations = append(u.series, m), append(u.undo.Locations, records.Text(location))
		list := sync.OnceValues(func() ([]string, error) { return listObjects(ctx, folder, a.store.isUnrecorded) })
		if !strings.HasSuffix(folder, "/"+string(a.Name)+"/") {
			shared, _ := a.store.listings.LoadOrStore(folder, list)
			list = shared.(func() ([]string, error))
		}
		objects, err := list()
		if err != nil {
			return storage.CannotWrite(folder, err)
		}
		for _, object := range objects {
			if _, fits := m.Match(object); fits && !u.before[object] {
				u.before[object] = true
				before.Add(object)
			}
		}
	}
	u.undo.Keep, a.uploads = before.Series(), u
	return nil
}

func (s *Store) isUnrecorded(url string) bool {
	_, owner := s.Index.Owner(records.Relative(s.Folder.Output, url), nil)
	return owner.ID == 0
}

func listObjects(ctx context.Context, folder string, wanted func(url string) bool) (objects []string, err error) {
	err = storage.Walk(ctx, folder, func(url string, _ storage.Info) error {
		if wanted(url) {
			objects = append(objects, url)
		}
		return nil
	})
	return objects, err
}

// logUpload returns once the undo log in the bucket covers a path. For most frames it does already.
func (a *Attempt) logUpload(ctx context.Context, path string, exists bool) error {
	u := a.uploads.undo
	extension, inSeries := a.uploads.inSeries(path)
	addsFile, addsExtension := !exists && !inSeries, inSeries && !slices.Contains(u.Extensions, records.Text(extension))
	addsInputs := exists && len(u.Inputs) < len(a.replaced)
	if !addsFile && !addsExtension && !addsInputs {
		return nil
	}
	return a.store.Folder.LogUndo(ctx, u, func() {
		if addsFile {
			u.Files = append(u.Files, records.Text(path))
		} else if addsExtension {
			u.Extensions = append(u.Extensions, records.Text(extension))
		}
		if addsInputs {
			u.Inputs = slices.Collect(maps.Keys(a.replaced))
		}
	})
}

// removeUploads removes the objects that a killed task has left without a record.
func (s *Store) removeUploads(ctx context.Context, undo []*journal.Undo) (err error) {
	var found []string
	listings := map[string][]string{}
	for _, u := range undo {
		keep := slices.Collect(records.Expand(u.Keep))
		for _, file := range u.Files {
			found = append(found, string(file))
		}
		for _, location := range u.Locations {
			for _, m := range matchers(u.Name, string(location)) {
				folder, _ := m.Folder()
				if _, listed := listings[folder]; !listed {
					if listings[folder], err = listObjects(ctx, folder, func(string) bool { return true }); err != nil {
						return err
					}
				}
				for _, object := range listings[folder] {
					if extension, fits := m.Match(object); fits && slices.Contains(u.Extensions, records.Text(extension)) && !slices.Contains(keep, object) {
						found = append(found, object)
					}
				}
			}
		}
	}
	if found == nil {
		return nil
	}
	recorded, err := records.Files(ctx, s.Folder.Root, nil)
	if err != nil {
		return err
	}
	return s.Folder.RemoveAll(ctx, slices.Values(slices.DeleteFunc(found, recorded.Has)))
}
