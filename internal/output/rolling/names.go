package rolling

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/storage/lock"
)

const (
	// namesFile holds the Names of an output folder.
	namesFile = ".framepipe-names.json"
	namesLock = ".framepipe-names.lock"
	// namesLockWait bounds the wait for a process that is suspended while it holds the lock.
	namesLockWait = 10 * time.Second
)

// Names says which camera has which {name}, so that none takes another's output in a later run.
type Names struct {
	Version int           `json:"version"`
	Cameras []NamedCamera `json:"cameras,omitempty"`
	// Streams are the HTTP cameras that have written live frames here; see StreamNote. They reserve no name.
	Streams []liveURL `json:"streams,omitempty"`
}

// liveURL is an input that has a StreamNote. Its name is empty if the output location has no {name}.
type liveURL struct {
	Name string `json:"name"`
}

// NamedCamera is one camera of one pipeline.
type NamedCamera struct {
	Pipeline string `json:"pipeline"`
	Name     string `json:"name"`
	// Source has no secrets and is for people. Key identifies the camera.
	Source string `json:"source"`
	Key    string `json:"key"`
	// Unsigned, if set, is the key of the URL without its signature, which may be renewed.
	Unsigned string `json:"unsigned_key,omitempty"`
}

// CameraKey hashes a URL without its login, since the query may hold a secret too.
func CameraKey(url string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(url))) }

// ReadNames returns what an output folder remembers, if anything.
func ReadNames(folder string) (Names, error) {
	names, path := Names{Version: 1}, storage.Join(folder, namesFile)
	file, err := storage.Open(context.Background(), path)
	if storage.IsMissing(err) {
		return names, nil
	} else if err != nil {
		return names, err
	}
	defer func() { _ = file.Close() }()
	if err := json.NewDecoder(file).Decode(&names); err != nil {
		return names, fmt.Errorf("%s: %w", path, err)
	} else if names.Version != 1 {
		return names, fmt.Errorf("%s has version %d, and this release reads version 1", path, names.Version)
	}
	return names, nil
}

// UpdateNames changes a folder's names under a lock. If none are left, it removes the file.
func UpdateNames(folder string, change func(*Names)) error {
	ctx, cancel := context.WithTimeout(context.Background(), namesLockWait)
	defer cancel()
	held, err := lock.Take(ctx, storage.Join(folder, namesLock), true)
	if err != nil {
		return err
	}
	defer held.Release()
	names, err := ReadNames(folder)
	if err != nil {
		return err
	}
	cameras, streams, path := slices.Clone(names.Cameras), slices.Clone(names.Streams), storage.Join(folder, namesFile)
	change(&names)
	if slices.Equal(cameras, names.Cameras) && slices.Equal(streams, names.Streams) {
		return nil
	} else if len(names.Cameras)+len(names.Streams) == 0 {
		return storage.Remove(ctx, path)
	}
	// A power cut must not leave an empty file in place of all the names.
	return storage.WriteDurably(ctx, path, "", func(to io.Writer) error {
		encoder := json.NewEncoder(to)
		encoder.SetIndent("", "  ")
		return encoder.Encode(names)
	})
}

// HasOutput reports whether a location with {name} has any file for that name.
func HasOutput(location *template.Template, name string) (found bool) {
	if !location.Has(template.Name) {
		return false
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	_ = walk{Pattern: location.Pattern(name), followLinks: true, visit: func(entry) {
		found = true
		cancel()
	}}.run(ctx)
	return found
}

var errWasStreamed = errors.New("this live stream is now a file, whose frames would replace those that it gave; write it to another output folder")

// StreamNote records in a folder that an HTTP input has written live frames there. An HLS event that has
// ended is a file at the same URL, whose frames would count from 0 again and replace the live ones.
// The zero value does nothing.
type StreamNote struct {
	folder string
	stream liveURL
}

// NewStreamNote returns the note for an input at a location, or the zero value if its paths cannot clash.
func NewStreamNote(t *template.Template, in frame.Input) (note StreamNote) {
	scheme := address.Scheme(in.Source)
	if scheme != "http" && scheme != "https" || t.Has(template.UTC) || t.IsStdout() || storage.IsRemote(t.String()) {
		return note
	}
	if t.Has(template.Name) {
		note.stream.Name = in.Name
	}
	note.folder = cmp.Or(t.Root(), ".")
	return note
}

// Write must be called before the first live frame is written, so that no frame is ever there without the note.
func (n StreamNote) Write() error {
	if n.folder == "" || n.Check() != nil {
		return nil
	}
	return UpdateNames(n.folder, func(names *Names) {
		if !slices.Contains(names.Streams, n.stream) {
			names.Streams = append(names.Streams, n.stream)
		}
	})
}

// Check is called for an input that is not live, and refuses it if the note has been written.
func (n StreamNote) Check() error {
	if n.folder != "" {
		if names, _ := ReadNames(n.folder); slices.Contains(names.Streams, n.stream) {
			return errWasStreamed
		}
	}
	return nil
}
