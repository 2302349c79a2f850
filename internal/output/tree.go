package output

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// entry is a name that a walk found in an open folder.
type entry struct {
	dir          int
	folder, name string
	marks        marks
}

// path is relative to the pattern's root.
func (e entry) path() string { return filepath.Join(e.folder, e.name) }

// walk goes through the files that match a pattern, in no order, holding only a few
// names at a time.
type walk struct {
	*pattern
	// followLinks lets a folder below the root be a symbolic link.
	followLinks bool
	// tidy removes the temporary files that dead processes left.
	tidy  bool
	visit func(entry)
}

const namesAtOnce = 1024

// run goes on past a folder that cannot be read, and returns the first such error.
func (w walk) run(ctx context.Context) error {
	return w.descend(ctx, entry{dir: unix.AT_FDCWD, name: cmp.Or(w.root, ".")}, "", w.levels)
}

// descend walks the folder that an entry names, whose own path is folder.
func (w walk) descend(ctx context.Context, e entry, folder string, levels []level) error {
	dir, err := openFolder(e.dir, e.name, w.followLinks || e.dir == unix.AT_FDCWD)
	if isGone(err) {
		return nil
	} else if err != nil {
		return &fs.PathError{Op: "open", Path: filepath.Join(w.root, folder), Err: err}
	}
	listing := os.NewFile(uintptr(dir), filepath.Join(w.root, folder))
	defer func() { _ = listing.Close() }()
	here, below := &levels[0], levels[1:]
	if !here.varies && len(below) > 0 {
		return w.descend(ctx, entry{dir, folder, cmp.Or(here.fixed, "."), e.marks}, filepath.Join(folder, here.fixed), below)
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
			seen, matches := here.match(name, e.marks)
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
	return ctx.Err()
}

func openFolder(parent int, name string, followLink bool) (int, error) {
	flags := unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC
	if !followLink {
		flags |= unix.O_NOFOLLOW
	}
	return unix.Openat(parent, name, flags, 0)
}

// isGone reports that there is no such folder, or something else in its place.
func isGone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// statRegular describes a plain file, and fails for anything else.
func statRegular(dir int, name string) (info unix.Stat_t, ok bool) {
	err := unix.Fstatat(dir, name, &info, unix.AT_SYMLINK_NOFOLLOW)
	return info, err == nil && info.Mode&unix.S_IFMT == unix.S_IFREG
}

var errLinked = errors.New("a symbolic link leads to it; name the real folder in the location")

// remove deletes a plain file below the root, and the folders there that this leaves
// empty. It follows no link. A file that is gone already is no error.
func (p *pattern) remove(path string) error {
	root, err := openFolder(unix.AT_FDCWD, cmp.Or(p.root, "."), true)
	if err == nil {
		defer func() { _ = unix.Close(root) }()
		err = removeBelow(root, path)
	}
	if err == nil || isGone(err) {
		return nil
	}
	return &fs.PathError{Op: "delete", Path: p.root + path, Err: err}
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
	if _ = unix.Close(dir); err == nil {
		_ = unix.Unlinkat(parent, name, unix.AT_REMOVEDIR) // fails unless it is empty
	}
	return err
}
