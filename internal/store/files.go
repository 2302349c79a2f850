package store

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"

	"github.com/framepipe/framepipe/internal/frame"
)

// Files writes a file for each frame, one at a time.
type Files struct {
	template *Template
	claims   *Claims
	// temporary is the name that each file has until it is whole.
	temporary string
	// folder is the last one that was made, and staging the temporary file in it.
	folder, staging string
}

// NewFiles returns a writer that refuses any path already in claims. With nil claims,
// a path may be written again and again.
func NewFiles(template *Template, claims *Claims) *Files {
	return &Files{template: template, claims: claims, temporary: fmt.Sprintf(".framepipe-%016x.tmp", rand.Uint64())}
}

// Write stores the bytes of the n-th frame of an input or clip. The file appears
// whole or not at all, and replaces one from an earlier run.
func (f *Files) Write(id frame.Identity, n int64, data []byte) error {
	path, err := f.claim(id, n)
	if err != nil {
		return err
	}
	if err := f.write(path, data); err != nil {
		return cannotWrite(path, err)
	}
	return nil
}

// Rehearse fails where Write is sure to, and touches no file.
func (f *Files) Rehearse(id frame.Identity, n int64) error {
	path, err := f.claim(id, n)
	if err != nil {
		return err
	}
	if err := checkWritable(path); err != nil {
		return cannotWrite(path, err)
	}
	return nil
}

func (f *Files) claim(id frame.Identity, n int64) (string, error) {
	path, err := f.template.Path(id, n)
	if err == nil && f.claims != nil && !f.claims.Claim(path) {
		err = fmt.Errorf("%s would be written twice in one run; put {name} and {frame} in the location, or {clip} and {n} where frames repeat, or set update to keep only the latest", path)
	}
	return path, err
}

// write does not sync: at thousands of files a second that would set the pace.
func (f *Files) write(path string, data []byte) error {
	if folder, _ := filepath.Split(path); folder != f.folder || f.staging == "" {
		if err := os.MkdirAll(cmp.Or(folder, "."), 0o777); err != nil {
			return err
		}
		f.folder, f.staging = folder, folder+f.temporary
	}
	err := os.WriteFile(f.staging, data, 0o666)
	if err == nil {
		err = syscall.Rename(f.staging, path)
	}
	if err != nil {
		_ = os.Remove(f.staging)
	}
	return err
}
