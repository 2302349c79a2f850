package storage

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// disk is the local file system.
type disk struct{}

func (disk) stat(_ context.Context, name string) (Info, error) {
	info, err := os.Stat(name)
	if err != nil {
		return Info{}, err
	}
	return Info{info.Size(), info.ModTime()}, nil
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// remove leaves what create would not have replaced, as that cannot be ours.
func (disk) remove(_ context.Context, name string) error {
	if checkPath(name) != nil {
		return nil
	}
	if err := syscall.Unlink(name); err != nil && !isMissing(err) && !errors.Is(err, syscall.EISDIR) {
		return &fs.PathError{Op: "remove", Path: name, Err: err}
	}
	return nil
}

func (disk) list(_ context.Context, folder, prefix string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	if isMissing(err) {
		return nil, nil
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) && !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// DraftPrefix and then a mark start the name of every file that Sweep removes.
const DraftPrefix = ".framepipe-"

// DiskDraft is the Draft of a local file, in which one can also go back.
type DiskDraft struct {
	*os.File
	name  string
	ended bool
}

func (disk) create(_ context.Context, name, mark string) (Draft, error) {
	if err := checkPath(name); err != nil {
		return nil, err
	}
	folder, _ := filepath.Split(name)
	temporary := folder + DraftPrefix + mark + strconv.FormatUint(rand.Uint64(), 16) + ".tmp"
	file, err := inFolder(temporary, func() (*os.File, error) { return os.Create(temporary) })
	if err != nil {
		return nil, err
	}
	return &DiskDraft{File: file, name: name}, nil
}

// inFolder creates a file, and its folder if need be.
func inFolder(name string, create func() (*os.File, error)) (*os.File, error) {
	folder, _ := filepath.Split(name)
	file, err := create()
	// Another process may take the empty folder away again.
	for tries := 0; tries < 3 && errors.Is(err, fs.ErrNotExist); tries++ {
		if err = os.MkdirAll(cmp.Or(folder, "."), 0o777); err == nil {
			file, err = create()
		}
	}
	return file, err
}

// Commit does not sync: at thousands of files a second that would set the pace.
func (d *DiskDraft) Commit() error {
	err := d.Close()
	if err == nil {
		err = syscall.Rename(d.Name(), d.name)
	}
	d.ended = err == nil
	d.Abort()
	return err
}

// Abort implements Draft.
func (d *DiskDraft) Abort() {
	if !d.ended {
		d.ended = true
		_ = d.Close()
		_ = os.Remove(d.Name())
	}
}

// Sweep removes from a folder the drafts with a mark that a killed process has left.
func Sweep(ctx context.Context, folder, mark string) error {
	if IsRemote(folder) {
		return nil
	}
	names, err := List(ctx, folder, DraftPrefix+mark)
	for _, name := range names {
		err = cmp.Or(err, Remove(ctx, filepath.Join(folder, name)))
	}
	return err
}
