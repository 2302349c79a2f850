package records

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/storage"
)

// Work is an input that is to be done.
type Work struct {
	Key
	// Source is the input's Identity.
	Source string
	// Locations are the templates that it is written to, with its row filled in.
	Locations []string
	// Replaces is that of its Step.
	Replaces []Key
	Force    bool
	// IsInput reports whether the file at a path is one of the job's inputs.
	IsInput func(path string) bool
}

// Attempt is the doing of an input, from its first claim until it is committed or discarded. One goroutine uses it at a time.
type Attempt struct {
	Work
	book *Book
	// Mark is in the names of its drafts, staged files and trail.
	Mark string
	// replaced are the records that give way to it, and replacesFiles says that any file does.
	replaced      map[Key]*entry
	replacesFiles bool
	// shared are the files of those records that it has written over with paths that all inputs share, and that are in no record now.
	shared []string
	// uploads is nil until it claims a remote path.
	uploads *uploads
}

// Begin starts an attempt, whose number is unique in the run.
func (b *Book) Begin(w Work, number int) *Attempt {
	a := &Attempt{Work: w, book: b, Mark: fmt.Sprint(b.Mark(), number, "-"), replaced: map[Key]*entry{}}
	for _, key := range w.Replaces {
		if e, copied := b.look(key); e != nil {
			a.replaced[key], a.replacesFiles = e, a.replacesFiles || copied.witnesses != nil
		}
	}
	return a
}

// ReplacesFiles reports whether some file gives way to the attempt's. Its files on a disk are then staged.
func (a *Attempt) ReplacesFiles() bool { return a.replacesFiles }

// Claim decides whether the input may write to a path, given as Relative does, and reports whether
// a file is there. It is asked for each remote path, and for each local one that holds a file. An error
// other than a Refusal is no fault of the input's.
func (a *Attempt) Claim(ctx context.Context, recorded string, use output.Use) (exists bool, err error) {
	b := a.book
	path := b.Resolve(recorded)
	if err := b.needOwners(ctx); err != nil {
		return false, err
	}
	o := b.ownerOf(recorded, func(key Key) bool { return a.replaced[key] == nil })
	there := a.occupantOf(o)
	if a.IsInput(path) {
		there = listedInput
	} else if o.entry == nil && b.ownerOf(recorded, nil).entry != nil {
		there = replaced
	}
	uploads := storage.IsRemote(path) && use != output.Shared
	switch {
	case uploads:
		exists, err = a.existsRemotely(ctx, path, there)
	case there == user && !storage.IsRemote(path): // it may just have gone, with its record
		exists, err = isTaken(ctx, path)
	default:
		exists = true
	}
	if err != nil {
		return false, err
	}
	if exists {
		var name Text
		if o.key != nil {
			name = o.key.Name
		}
		if err := mayWriteOver(path, there, name, use != output.Once, a.Force); err != nil {
			return true, err
		}
		a.noteWrittenOver(recorded, there, o, use)
	}
	if uploads {
		err = a.noteUpload(ctx, path, exists)
	}
	return exists, err
}

// noteWrittenOver takes the owner, if any, that is not yet among the replaced. With update, that keeps its other files.
func (a *Attempt) noteWrittenOver(recorded string, there occupant, o owner, use output.Use) {
	if use == output.Shared && there == replaced {
		a.shared = append(a.shared, recorded)
	}
	if use == output.Once && o.entry != nil {
		a.replaced[*o.key] = o.entry
	}
	a.replacesFiles = a.replacesFiles || use != output.Shared
}

func (a *Attempt) occupantOf(o owner) occupant {
	b := a.book
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := o.entry; {
	case e == nil:
		return user
	case !b.mayEdit(e.holder) || e.listed && !e.stale:
		return keptOutput
	case e.stale && e.Identity() == a.Source && o.key.Name == a.Name: // another pipeline is about to redo it
		return replaced
	}
	return otherOutput
}

// Trail is the path of the attempt's trail.
func (a *Attempt) Trail() string { return TrailPath(a.book.scratch, a.Mark) }

// MayKeep reports whether what the input has given is to be committed. If not, it is to be discarded.
func (a *Attempt) MayKeep(failed, gaveFrames bool) bool {
	return mayKeep(a.replacesFiles, failed, gaveFrames)
}

// Discard removes what the attempt has written, and leaves it replacing nothing. An object that
// it has written over stays, and the record of that is no longer done. Interrupted says that there may be drafts too.
func (a *Attempt) Discard(ctx context.Context, interrupted bool) error {
	b := a.book
	if err := b.discardTrails(ctx, []string{a.Trail()}, a.Mark, interrupted, func(string) bool { return false }); err != nil {
		return err
	}
	if a.uploads != nil {
		c := &commit{notes: []*note{a.uploads.note}, done: func(error) {}}
		for _, key := range a.uploads.note.Inputs {
			c.losses = append(c.losses, lossOf{key, a.replaced[key], loss{unsure: true}})
		}
		b.locked(func() { b.waiting.add(c) })
	}
	a.replaced, a.uploads = nil, nil
	return nil
}

// lossesOfOthers has the records that give way, other than the input's own, lose what is at its locations.
func (a *Attempt) lossesOfOthers() (list []lossOf) {
	for key, e := range a.replaced {
		if _, other := a.book.look(key); key != a.Key {
			list = append(list, lossOf{key, e, loss{paths: a.book.pathsAt(matchers(a.Locations, key.Name), other.locations)}})
		}
	}
	return list
}

func matchers(locations []string, name Text) (list []*output.Matcher) {
	for _, location := range locations {
		if template, err := output.ParseTemplate(location); err == nil {
			list = append(list, template.Matcher(string(name)))
		}
	}
	return list
}

// pathsAt picks the files and sidecars at some locations. A file with another extension is no
// sidecar if one of its record's own locations has that.
func (b *Book) pathsAt(locations []*output.Matcher, recordsOwn *[]Text) func(recorded string) bool {
	return func(recorded string) bool {
		return slices.ContainsFunc(locations, func(m *output.Matcher) bool {
			extension, fits := m.Match(b.absolute(recorded))
			return fits && (extension == m.Extension || recordsOwn != nil &&
				!slices.ContainsFunc(*recordsOwn, func(location Text) bool { return filepath.Ext(string(location)) == extension }))
		})
	}
}

func exists(ctx context.Context, path string) (bool, error) {
	_, err := storage.Stat(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, storage.CannotWrite(path, err)
}
