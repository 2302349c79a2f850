package journal

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
)

// Undo tells the next run how to take back something that the task has begun and may not get to record.
type Undo struct {
	// Remove lists shards and staged files to remove. Inputs are then no longer done: they lose those
	// shards, and their samples in the shards of Thin, which only the first release wrote.
	Inputs []records.Key  `json:"inputs,omitempty"`
	Remove []records.Text `json:"remove,omitempty"`
	Thin   []records.Text `json:"thin,omitempty"`
	// Files are uploads to remove unless they are recorded. So are the objects of the input Name that match
	// Locations and have one of the Extensions, except for those in Keep.
	Files      []records.Text   `json:"files,omitempty"`
	Name       records.Text     `json:"name,omitempty"`
	Locations  []records.Text   `json:"locations,omitempty"`
	Extensions []records.Text   `json:"extensions,omitempty"`
	Keep       []records.Series `json:"keep,omitempty"`
}

// undoFile exists from a task's first change until the task has ended cleanly, or has nothing left to do.
type undoFile struct {
	Version int     `json:"version"`
	Entries []*Undo `json:"changes"`
}

// undoLog is the task's undoFile in memory. changes counts the changes to it, and saved those that are stored.
type undoLog struct {
	// saving allows one write at a time. That write covers the changes of everyone who waits for it.
	saving sync.Mutex
	saved  int

	mu      sync.Mutex
	entries []*Undo
	changes int
}

func (l *undoLog) exists() bool {
	l.saving.Lock()
	defer l.saving.Unlock()
	return l.saved > 0
}

// saveUndo changes the undo log, and returns once that change is stored.
func (f *Folder) saveUndo(ctx context.Context, change func()) error {
	l := &f.undo
	l.mu.Lock()
	change()
	l.changes++
	wanted := l.changes
	l.mu.Unlock()

	l.saving.Lock()
	defer l.saving.Unlock()
	if l.saved >= wanted {
		return nil
	} else if err := f.CheckLock(); err != nil {
		return err
	}
	l.mu.Lock()
	text, err := json.Marshal(undoFile{records.Version, l.entries})
	reached := l.changes
	l.mu.Unlock()
	if err == nil {
		err = storage.PutDurably(ctx, f.Path(f.Task.UndoFile()), f.Task.Mark(), text)
	}
	if err == nil {
		l.saved = reached
	}
	return err
}

// LogUndo stores an entry in the undo log. One that is there already may be changed only by edit.
func (f *Folder) LogUndo(ctx context.Context, u *Undo, edit func()) error {
	return f.saveUndo(ctx, func() {
		edit()
		if !slices.Contains(f.undo.entries, u) {
			f.undo.entries = append(f.undo.entries, u)
		}
	})
}

// DropUndo takes entries out of the undo log.
func (f *Folder) DropUndo(ctx context.Context, entries ...*Undo) error {
	if len(entries) == 0 {
		return nil
	}
	return f.saveUndo(ctx, func() {
		f.undo.entries = slices.DeleteFunc(f.undo.entries, func(u *Undo) bool { return slices.Contains(entries, u) })
	})
}

// ReadUndo returns the entries of the undo log of that name. If that is the task's own, they
// stay in it until ClearUndo, in case this run is killed too.
func (f *Folder) ReadUndo(ctx context.Context, name string) (entries []*Undo, found bool, err error) {
	var file undoFile
	if found, err := readJSON(ctx, f.Path(name), &file, &file.Version); !found {
		return nil, false, err
	}
	if name == f.Task.UndoFile() {
		f.undo.entries = append(f.undo.entries, file.Entries...)
	}
	return file.Entries, true, nil
}

// ClearUndo empties the task's undo log.
func (f *Folder) ClearUndo(ctx context.Context) error {
	return f.saveUndo(ctx, func() { f.undo.entries = nil })
}

// Finish removes the task's undo log if it is empty, which tells the next run that there is nothing to repair.
// It reports whether there was a log, as there is after any change. A later change makes it again.
func (f *Folder) Finish(ctx context.Context) (changed bool, err error) {
	l := &f.undo
	l.saving.Lock()
	defer l.saving.Unlock()
	l.mu.Lock()
	empty := len(l.entries) == 0
	l.mu.Unlock()
	if l.saved == 0 || !empty {
		return l.saved > 0, nil
	}
	l.saved = 0
	return true, f.Remove(ctx, f.Path(f.Task.UndoFile()))
}
