package records

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/storage"
)

// note tells the next run how to undo something that the task has begun, and may not get to record.
type note struct {
	// Remove are shards and staged files. Inputs are no longer done, and lose those shards and their samples in Thin.
	Inputs []Key  `json:"inputs,omitempty"`
	Remove []Text `json:"remove,omitempty"`
	Thin   []Text `json:"thin,omitempty"`
	// Files are removed unless they are recorded, and so are the objects with one of the Extensions at the Locations of Name, less those of Keep.
	Files      []Text   `json:"files,omitempty"`
	Name       Text     `json:"name,omitempty"`
	Locations  []Text   `json:"locations,omitempty"`
	Extensions []Text   `json:"extensions,omitempty"`
	Keep       []Series `json:"keep,omitempty"`

	saved bool
}

// intentFile is there from a task's first change until it has ended well.
type intentFile struct {
	Version int     `json:"version"`
	Notes   []*note `json:"changes"`
}

// intent is what the task's intentFile is to hold.
type intent struct {
	// saving lets one write go at a time, which serves all who have waited for it.
	saving sync.Mutex
	saved  int

	mu      sync.Mutex
	notes   []*note
	changes int
}

// add needs mu.
func (i *intent) add(n *note) {
	if !n.saved {
		i.notes, n.saved = append(i.notes, n), true
	}
}

func (i *intent) isWritten() bool {
	i.saving.Lock()
	defer i.saving.Unlock()
	return i.saved > 0
}

// isSpent reports that there is a file, and nothing for it to say.
func (i *intent) isSpent() bool { return i.isWritten() && len(i.notes) == 0 }

// changeIntent returns once a change to the notes is in the file.
func (b *Book) changeIntent(ctx context.Context, change func()) error {
	i := &b.intent
	i.mu.Lock()
	change()
	i.changes++
	wanted := i.changes
	i.mu.Unlock()

	i.saving.Lock()
	defer i.saving.Unlock()
	if i.saved >= wanted {
		return nil
	} else if err := b.checkHeld(); err != nil {
		return err
	}
	i.mu.Lock()
	text, err := json.Marshal(intentFile{Version, i.notes})
	reached := i.changes
	i.mu.Unlock()
	if err == nil {
		err = storage.PutDurably(ctx, b.path(b.task.intent()), b.Mark(), text)
	}
	if err == nil {
		i.saved = reached
	}
	return err
}

func (b *Book) addNote(ctx context.Context, n *note) error {
	return b.changeIntent(ctx, func() { b.intent.add(n) })
}

func (b *Book) dropNotes(ctx context.Context, notes []*note) error {
	if len(notes) == 0 {
		return nil
	}
	return b.changeIntent(ctx, func() {
		for _, n := range notes {
			n.saved = false
		}
		b.intent.notes = slices.DeleteFunc(b.intent.notes, func(n *note) bool { return !n.saved })
	})
}

// readState returns nil if there is no such file.
func readState[File intentFile | journal](ctx context.Context, path string, version func(*File) int) (*File, error) {
	file, err := storage.Open(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	state := new(File)
	err = json.Unmarshal(text, state)
	if err := checkVersion(version(state), err); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return state, nil
}
