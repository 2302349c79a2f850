package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/index"
	"github.com/framepipe/framepipe/internal/records/journal"
	"github.com/framepipe/framepipe/internal/records/plan"
	"github.com/framepipe/framepipe/internal/storage"
)

// Work is an input that is to be processed.
type Work struct {
	records.Key
	// Source is the input's Identity.
	Source string
	// Locations are the templates that it is written to, with its row filled in.
	Locations []string
	// Replaces comes from its plan.Step.
	Replaces []records.Key
	Force    bool
	// IsInput reports whether the file at a path is one of the job's inputs, which are never overwritten or removed.
	IsInput func(path string) bool
}

// Attempt is one try at an input, from its first claim until it is committed or discarded. It is not safe for concurrent use.
type Attempt struct {
	Work
	// Mark is part of the names of its temporary files, staged files and write log.
	Mark string
	// ReplacesFiles is set once the attempt replaces any existing file. Its local files are then staged.
	ReplacesFiles bool

	store *Store
	// replaced has the ID of each index entry that the attempt replaces.
	replaced map[records.Key]int64
	// shared are files of those records that it has overwritten at a path which all inputs share. No record will list them.
	shared []string
	// uploads is nil until it claims a remote path.
	uploads *uploads
}

// Begin starts an attempt. The number must be unique in the run.
func (s *Store) Begin(w Work, number int64) *Attempt {
	a := &Attempt{Work: w, store: s, Mark: fmt.Sprint(s.Folder.Task.Mark(), number, "-"), replaced: map[records.Key]int64{}}
	for _, key := range w.Replaces {
		if e := s.Index.Get(key); e.ID != 0 {
			a.replaced[key], a.ReplacesFiles = e.ID, a.ReplacesFiles || e.HasFiles()
		}
	}
	return a
}

// Claim decides whether the input may write to a recorded path, and reports whether a file is there. It must be
// called for each remote path, and for each local one that holds a file. Only a plan.Refusal is the input's fault.
func (a *Attempt) Claim(ctx context.Context, recorded string, use output.Use) (exists bool, err error) {
	if err := a.store.loadOwners(ctx); err != nil {
		return false, err
	}
	path := a.store.Folder.Resolve(recorded)
	key, owner := a.store.Index.Owner(recorded, func(key records.Key) bool { return a.replaced[key] == 0 })
	there := a.occupant(recorded, owner)
	uploads := storage.IsRemote(path) && use != output.Shared
	switch {
	case uploads:
		exists, err = a.existsRemotely(ctx, path, there)
	case there == plan.Unrecorded && !storage.IsRemote(path): // It may just have been removed with its record.
		exists, err = fileExists(ctx, path)
	default:
		exists = true
	}
	if err != nil {
		return false, err
	}
	if exists {
		if err := plan.MayOverwrite(path, there, key.Name, use != output.Once, a.Force); err != nil {
			return true, err
		}
		if use == output.Shared && there == plan.StaleOutput {
			a.shared = append(a.shared, recorded)
		}
		if use == output.Once && owner.ID != 0 { // With update, the owner keeps its other files.
			a.replaced[key] = owner.ID
		}
		a.ReplacesFiles = a.ReplacesFiles || use != output.Shared
	}
	if uploads {
		err = a.logUpload(ctx, path, exists)
	}
	return exists, err
}

func (s *Store) loadOwners(ctx context.Context) error {
	if s.Index.HasOwners() {
		return nil
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.Index.LoadOwners(ctx)
}

// occupant classifies the file at a path. Owner is its record, unless the attempt replaces that already.
func (a *Attempt) occupant(recorded string, owner index.Entry) plan.Occupant {
	switch f := a.store.Folder; {
	case a.IsInput(f.Resolve(recorded)):
		return plan.InputFile
	case owner.ID == 0:
		if _, replaced := a.store.Index.Owner(recorded, nil); replaced.ID != 0 {
			return plan.StaleOutput
		}
		return plan.Unrecorded
	case !f.MayEdit(owner.Holder) || owner.Listed && !owner.Stale:
		return plan.KeptOutput
	case owner.Stale && owner.Identity() == a.Source && owner.Name == string(a.Name): // Another pipeline is about to redo it.
		return plan.StaleOutput
	}
	return plan.OtherOutput
}

// Recorded removes the attempt's write log once its commit is made.
func (a *Attempt) Recorded() { _ = os.Remove(journal.WriteLogPath(a.store.Folder.Scratch, a.Mark)) }

// Discard removes what the attempt has written, after which it replaces nothing. An object that it has overwritten
// stays, and that object's record is no longer done. Interrupted means that there may be temporary files too.
func (a *Attempt) Discard(ctx context.Context, interrupted bool) error {
	s := a.store
	if err := s.Folder.Discard(ctx, a.Mark, interrupted); err != nil {
		return err
	}
	if a.uploads != nil {
		c := commit{undo: []*journal.Undo{a.uploads.undo}, done: []func(error){func(error) {}}}
		for _, key := range a.uploads.undo.Inputs {
			c.losses = append(c.losses, entryLoss{key, a.replaced[key], plan.Loss{Overwritten: true}})
		}
		s.locked(func() { s.pending.join(c) })
	}
	a.replaced, a.uploads = nil, nil
	return nil
}

// lossesOfOthers lists the files to drop from the records of other inputs: those at this input's locations.
func (a *Attempt) lossesOfOthers() (losses []entryLoss) {
	for key, id := range a.replaced {
		if key != a.Key {
			losses = append(losses, entryLoss{key, id, plan.Loss{Paths: a.store.pathsAt(matchers(key.Name, a.Locations...), a.store.Index.Get(key).Locations)}})
		}
	}
	return losses
}

func matchers(name records.Text, locations ...string) (list []*template.Matcher) {
	for _, location := range locations {
		if t, err := template.Parse(location); err == nil {
			list = append(list, t.Matcher(string(name)))
		}
	}
	return list
}

// pathsAt picks the files at some locations, and their sidecars. A file with another extension is
// not a sidecar if one of its record's own locations has that extension.
func (s *Store) pathsAt(locations []*template.Matcher, recordsOwn *[]records.Text) func(recorded string) bool {
	return func(recorded string) bool {
		return slices.ContainsFunc(locations, func(m *template.Matcher) bool {
			extension, fits := m.Match(s.Folder.Absolute(recorded))
			return fits && (extension == m.Extension || recordsOwn != nil &&
				!slices.ContainsFunc(*recordsOwn, func(location records.Text) bool { return filepath.Ext(string(location)) == extension }))
		})
	}
}

// fileExists reports whether anything is at a path or URL, even a dangling link.
func fileExists(ctx context.Context, path string) (bool, error) {
	if !storage.IsRemote(path) {
		_, err := os.Lstat(path)
		return err == nil, nil
	}
	_, err := storage.Stat(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, storage.CannotWrite(path, err)
}
