package storage

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestNothingIsReplacedOnAnyFileSystem(t *testing.T) {
	noFlag := func(int, string, int, string, uint) error { return unix.EINVAL }
	noLinks := func(_, _ string) error { return unix.EPERM }
	for name, rename := range map[string]func(from, to string) error{
		"with RENAME_NOREPLACE": RenameIfNew,
		"with hard links":       func(from, to string) error { return renameIfNew(from, to, noFlag, unix.Link) },
		"with neither":          func(from, to string) error { return renameIfNew(from, to, noFlag, noLinks) },
	} {
		folder := t.TempDir() + "/new"
		write := func(text string) error {
			draft, err := CreateLocal(folder+"/file", "")
			if err != nil {
				t.Fatal(err)
			}
			_, err = draft.WriteString(text)
			return errors.Join(err, draft.commit(rename))
		}
		if first, second := write("first"), write("second"); first != nil || !errors.Is(second, fs.ErrExist) {
			t.Errorf("%s: the writes gave %v and %v", name, first, second)
		}
		text, _ := os.ReadFile(folder + "/file")
		if entries, _ := os.ReadDir(folder); string(text) != "first" || len(entries) != 1 {
			t.Errorf("%s: the file holds %q, and the folder %v", name, text, entries)
		}
	}
}
