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
	"strings"
	"syscall"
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
func Stat(ctx context.Context, name string) (Info, error) {
	if IsRemote(name) {
		found, err := openInBucket(ctx, name)
		if err != nil {
			return Info{}, err
		}
		return found.Info, nil
	}
	info, err := os.Stat(name)
	if err != nil {
		return Info{}, err
	}
	return Info{info.Size(), info.ModTime()}, nil
}

// Open opens a file for reading. If the file is replaced meanwhile, the reader either gives
// one whole version or fails with ErrChanged.
func Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if IsRemote(name) {
		body, _, err := readObject(ctx, name)
		return body, err
	}
	return openLocal(name, func() (fs.File, error) { return os.Open(name) })
}

// Create starts a file, and makes its folder if need be. The mark, which may be empty,
// goes into the temporary file's name so that Sweep can find it.
func Create(ctx context.Context, name, mark string) (Draft, error) {
	if IsRemote(name) {
		return startUpload(ctx, name)
	} else if err := checkPath(name); err != nil {
		return nil, err
	}
	draft, err := CreateLocal(name, mark)
	if err != nil {
		return nil, err
	}
	return draft, nil
}

// Write replaces a file atomically with what write produces. If write fails, the file is left as it was.
func Write(ctx context.Context, name, mark string, write func(io.Writer) error) error {
	return writeDraft(ctx, name, mark, write, Draft.Commit)
}

// WriteDurably is like Write, but syncs the file so that it survives a power cut.
func WriteDurably(ctx context.Context, name, mark string, write func(io.Writer) error) error {
	return writeDraft(ctx, name, mark, write, commitDurably)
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

// PutDurably is WriteDurably for bytes in memory. Its error names the file.
func PutDurably(ctx context.Context, name, mark string, data []byte) error {
	return CannotWrite(name, WriteDurably(ctx, name, mark, func(to io.Writer) error {
		_, err := to.Write(data)
		return err
	}))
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

// Remove deletes a file, if it is there. It spares pipes, devices and sockets, which Create never
// replaces, so that they cannot be our output.
func Remove(ctx context.Context, name string) error {
	if IsRemote(name) {
		return removeObject(ctx, name, nil)
	} else if checkPath(name) != nil {
		return nil
	}
	if err := syscall.Unlink(name); err != nil && !IsMissing(err) && !errors.Is(err, syscall.EISDIR) {
		return &fs.PathError{Op: "remove", Path: name, Err: err}
	}
	return nil
}

// List returns the sorted base names of the files in a folder that start with a prefix.
// It does not descend into subfolders. A missing folder counts as empty.
func List(ctx context.Context, folder, prefix string) (names []string, err error) {
	if IsRemote(folder) {
		err = listObjects(ctx, Join(folder, "")+"/", prefix, new("/"), func(name string, _ Info) error {
			names = append(names, name)
			return nil
		})
		return names, err
	}
	entries, err := os.ReadDir(folder)
	if IsMissing(err) {
		return nil, nil
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) && !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// IsMissing reports whether an error means that nothing is at a path, even if that is because
// one of its folders is a file.
func IsMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// FileID identifies a local file, whichever path leads to it. Unlike os.SameFile, it can be a map key.
type FileID struct{ Device, Inode uint64 }

// IDOf returns the identity of the file that os.Stat or os.Lstat described.
func IDOf(info fs.FileInfo) FileID {
	system := info.Sys().(*syscall.Stat_t)
	return FileID{system.Dev, system.Ino}
}

// Sleep waits for a delay, or returns the error of a context that ends first.
func Sleep(ctx context.Context, delay time.Duration) error {
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
