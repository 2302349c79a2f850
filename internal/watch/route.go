package watch

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is how many links Linux follows in one path.
const maxLinks = 40

// route is the way that a path leads to its file. Its own paths pass through no links.
type route struct {
	// entries are the folders, links and file on the way, up to the first that is missing.
	entries []string
	// folders hold the links and the last entry.
	folders []string
	// file is empty if the way ends early.
	file string
}

// trace resolves a path as the kernel does. filepath.EvalSymlinks would give only the end.
func trace(path string) route {
	var r route
	at, ahead := ".", strings.Split(path, "/")
	if filepath.IsAbs(path) {
		at = "/"
	}
	for links := 0; len(ahead) > 0; {
		entry := filepath.Join(at, ahead[0])
		ahead = ahead[1:]
		r.entries = append(r.entries, entry)
		info, err := os.Lstat(entry)
		if err == nil && info.Mode()&fs.ModeSymlink == 0 {
			at = entry
			continue
		}
		r.folders = append(r.folders, at)
		target, err := os.Readlink(entry)
		if links++; err != nil || links > maxLinks {
			return r
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		ahead = append(strings.Split(target, "/"), ahead...)
	}
	r.folders, r.file = append(r.folders, filepath.Dir(at)), at
	return r
}
