// Package storage reads and writes files by path or by s3:// URL alike, and reads them over HTTP.
//
// A file that is missing gives an error that is fs.ErrNotExist. No file is ever visible half written.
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

// Draft is a file that is being written. It gets its name, and replaces any other, at Commit.
type Draft interface {
	io.Writer
	Commit() error
	// Abort leaves nothing behind. After Commit it does nothing.
	Abort()
}

type place interface {
	stat(ctx context.Context, name string) (Info, error)
	create(ctx context.Context, name, mark string) (Draft, error)
	remove(ctx context.Context, name string) error
	list(ctx context.Context, folder, prefix string) ([]string, error)
	lock(ctx context.Context, name string, wait bool) (*Held, error)
	isLocked(ctx context.Context, name string) (bool, error)
}

func placeOf(name string) place {
	if IsRemote(name) {
		return buckets{}
	}
	return disk{}
}

// IsRemote reports whether a name is an s3:// URL. What follows the bucket is the key as it is, with no escapes.
func IsRemote(name string) bool { return address.Scheme(name) == "s3" }

// Join is filepath.Join for a folder that may be remote.
func Join(folder, relative string) string {
	if IsRemote(folder) {
		return "s3://" + path.Join(folder[len("s3://"):], relative)
	}
	return filepath.Join(folder, relative)
}

// Stat describes a file.
func Stat(ctx context.Context, name string) (Info, error) { return placeOf(name).stat(ctx, name) }

// Open reads a file from its start. If the file is replaced meanwhile, reading gives one whole version or fails with ErrChanged.
func Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if IsRemote(name) {
		return buckets{}.open(ctx, name)
	}
	return openReopening(name, func() (fs.File, error) { return os.Open(name) })
}

// Create starts a file, and makes its folder if need be. See Sweep for the mark, which may be empty.
func Create(ctx context.Context, name, mark string) (Draft, error) {
	return placeOf(name).create(ctx, name, mark)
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

// CannotWrite names a file, and not its draft, with the cause. It returns nil for nil.
func CannotWrite(name string, cause error) error {
	if cause == nil {
		return nil
	} else if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", name, cause)
}

// Remove deletes a file, if it is there.
func Remove(ctx context.Context, name string) error { return placeOf(name).remove(ctx, name) }

// List returns, in order, the last segments of the files directly in a folder that start
// with a prefix. A missing folder has none.
func List(ctx context.Context, folder, prefix string) ([]string, error) {
	return placeOf(folder).list(ctx, folder, prefix)
}
