package rolling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/output/template"
)

// entry is a name that a walk found in an open folder.
type entry struct {
	dir          int
	folder, name string
	// next holds the numbers that follow those in the path.
	next template.Numbers
}

// path is relative to the pattern's root.
func (e entry) path() string { return filepath.Join(e.folder, e.name) }

// stat describes the entry, if it is a regular file.
func (e entry) stat() (_ file, ok bool) {
	var info unix.Stat_t
	err := unix.Fstatat(e.dir, e.name, &info, unix.AT_SYMLINK_NOFOLLOW)
	return file{e.path(), info.Size, info.Mtim.Nano()}, err == nil && info.Mode&unix.S_IFMT == unix.S_IFREG
}

// eachEarlier visits the output that is there already, so that numbering can go on after it.
func eachEarlier(p *template.Pattern, visit func(entry)) error {
	if err := (walk{Pattern: p, followLinks: true, visit: visit}).run(context.Background()); err != nil {
		return fmt.Errorf("cannot tell where earlier output ends: %w", err)
	}
	return nil
}

// walk goes through the files that match a pattern, in no order, holding only a few
// names at a time.
type walk struct {
	*template.Pattern
	// followLinks lets a folder below the root be a symbolic link.
	followLinks bool
	// tidy removes the temporary files that dead processes left.
	tidy  bool
	visit func(entry)
}

const namesAtOnce = 1024

// run goes on past a folder that cannot be read, and returns the first such error. The end of ctx stops it, and is no error.
func (w walk) run(ctx context.Context) error {
	return w.descend(ctx, entry{dir: unix.AT_FDCWD, name: cmp.Or(w.Root, ".")}, "", w.Levels)
}

// descend walks the folder that an entry names, whose own path is folder.
func (w walk) descend(ctx context.Context, e entry, folder string, levels []template.Level) error {
	dir, err := openFolder(e.dir, e.name, w.followLinks || e.dir == unix.AT_FDCWD)
	if isGone(err) {
		return nil
	} else if err != nil {
		return &fs.PathError{Op: "open", Path: filepath.Join(w.Root, folder), Err: err}
	}
	listing := os.NewFile(uintptr(dir), filepath.Join(w.Root, folder))
	defer func() { _ = listing.Close() }()
	here, below := &levels[0], levels[1:]
	if !here.Varies && len(below) > 0 {
		return w.descend(ctx, entry{dir, folder, cmp.Or(here.Fixed, "."), e.next}, filepath.Join(folder, here.Fixed), below)
	}
	var first error
	for ctx.Err() == nil {
		names, err := listing.Readdirnames(namesAtOnce)
		if errors.Is(err, io.EOF) || isGone(err) {
			return first
		} else if err != nil {
			return err
		}
		for _, name := range names {
			seen, matches := here.Match(name, e.next)
			switch found := (entry{dir, folder, name, seen}); {
			case matches && len(below) > 0:
				first = cmp.Or(first, w.descend(ctx, found, found.path(), below))
			case matches:
				w.visit(found)
			case w.tidy && len(below) == 0:
				removeIfAbandoned(dir, name)
			}
		}
	}
	return first
}

func openFolder(parent int, name string, followLink bool) (int, error) {
	flags := unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC
	if !followLink {
		flags |= unix.O_NOFOLLOW
	}
	return unix.Openat(parent, name, flags, 0)
}

// isGone reports that a folder is missing, or that something else is in its place.
func isGone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

var errLinked = errors.New("a symbolic link leads to it; name the real folder in the location")

// remove deletes a regular file below a root, and the folders there that this leaves
// empty. It follows no link. A file that is gone already is no error.
func remove(root, path string) error {
	dir, err := openFolder(unix.AT_FDCWD, cmp.Or(root, "."), true)
	if err == nil {
		defer func() { _ = unix.Close(dir) }()
		err = removeBelow(dir, path)
	}
	if err == nil || isGone(err) {
		return nil
	}
	return &fs.PathError{Op: "delete", Path: root + path, Err: err}
}

func removeBelow(parent int, path string) error {
	name, rest, isFolder := strings.Cut(path, "/")
	var info unix.Stat_t
	if err := unix.Fstatat(parent, name, &info, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	switch kind := info.Mode & unix.S_IFMT; {
	case !isFolder && kind == unix.S_IFREG:
		return unix.Unlinkat(parent, name, 0)
	case !isFolder:
		return unix.ENOENT
	case kind == unix.S_IFLNK:
		return errLinked
	}
	dir, err := openFolder(parent, name, false)
	if err != nil {
		return err
	}
	err = removeBelow(dir, rest)
	_ = unix.Close(dir)
	if err == nil {
		_ = unix.Unlinkat(parent, name, unix.AT_REMOVEDIR) // fails unless it is empty
	}
	return err
}
