// Package storage reads and writes local files and S3 objects through one API, and reads files over HTTP.
//
// A missing file gives an error that matches fs.ErrNotExist. Writes are atomic: a file is never
// visible half written.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/framepipe/framepipe/internal/address"
)

// Info describes a file.
type Info struct {
	Size     int64
	Modified time.Time
}

// Draft is a file that is being written. It appears under its name at Commit, and replaces any file there.
type Draft interface {
	io.Writer
	Commit() error
	// Abort discards the draft. After Commit it does nothing.
	Abort()
}

// backend holds the operations that differ between the local disk and S3.
type backend interface {
	stat(ctx context.Context, name string) (Info, error)
	create(ctx context.Context, name, mark string) (Draft, error)
	remove(ctx context.Context, name string) error
	list(ctx context.Context, folder, prefix string) ([]string, error)
}

func backendOf(name string) backend {
	if IsRemote(name) {
		return buckets{}
	}
	return disk{}
}

// IsRemote reports whether a name is an s3:// URL. Its key is literal text, with no percent escapes.
func IsRemote(name string) bool { return address.Scheme(name) == "s3" }

// Join is filepath.Join for a folder that may be remote.
func Join(folder, relative string) string {
	if IsRemote(folder) {
		return "s3://" + path.Join(folder[len("s3://"):], relative)
	}
	return filepath.Join(folder, relative)
}

// Stat describes a file.
func Stat(ctx context.Context, name string) (Info, error) { return backendOf(name).stat(ctx, name) }

// Open opens a file for reading. If the file is replaced meanwhile, the reader either gives
// one whole version or fails with ErrChanged.
func Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if IsRemote(name) {
		body, _, err := readObject(ctx, name)
		return body, err
	}
	return openReopening(name, func() (fs.File, error) { return os.Open(name) })
}

// Create starts a file, and makes its folder if need be. The mark, which may be empty,
// goes into the temporary file's name so that Sweep can find it.
func Create(ctx context.Context, name, mark string) (Draft, error) {
	return backendOf(name).create(ctx, name, mark)
}

// Write replaces a file atomically with what write produces. If write fails, the file is left as it was.
func Write(ctx context.Context, name, mark string, write func(io.Writer) error) error {
	return writeDraft(ctx, name, mark, write, Draft.Commit)
}

// WriteDurably is like Write, but syncs the file so that it survives a power cut.
func WriteDurably(ctx context.Context, name, mark string, write func(io.Writer) error) error {
	return writeDraft(ctx, name, mark, write, CommitDurably)
}

func writeDraft(ctx context.Context, name, mark string, write func(io.Writer) error, commit func(Draft) error) error {
	draft, err := Create(ctx, name, mark)
	if err != nil {
		return err
	}
	defer draft.Abort()
	if err := write(draft); err != nil {
		return err
	}
	return commit(draft)
}

// Put replaces a file atomically with the contents of a reader.
func Put(ctx context.Context, name, mark string, from io.Reader) error {
	return Write(ctx, name, mark, func(to io.Writer) error {
		_, err := io.Copy(to, from)
		return err
	})
}

// CannotWrite wraps a write error so that it names the file and not its temporary file. It returns nil for nil.
func CannotWrite(name string, cause error) error {
	if cause == nil {
		return nil
	} else if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", name, cause)
}

// Remove deletes a file, if it is there.
func Remove(ctx context.Context, name string) error { return backendOf(name).remove(ctx, name) }

// List returns the sorted base names of the files in a folder that start with a prefix.
// It does not descend into subfolders. A missing folder counts as empty.
func List(ctx context.Context, folder, prefix string) ([]string, error) {
	return backendOf(folder).list(ctx, folder, prefix)
}
