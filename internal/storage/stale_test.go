package storage

import (
	"errors"
	"io"
	"io/fs"
	"syscall"
	"testing"
	"testing/fstest"
	"testing/iotest"
)

// staleFile gives so many bytes, as if another host then replaced it.
type staleFile struct {
	fs.File
	left int
}

func (f *staleFile) Read(to []byte) (int, error) {
	if f.left == 0 {
		return 0, &fs.PathError{Op: "read", Err: syscall.ESTALE}
	}
	n, err := f.File.Read(to[:min(len(to), f.left)])
	f.left -= n
	return n, err
}

func TestAStaleFileGivesOneWholeVersionOrFails(t *testing.T) {
	for _, c := range []struct {
		staleAfter int
		next, want string
	}{
		{0, "other", "other"}, {4, "other", "abcd"},
		{0, "", ""}, {2, "abcdef", ""}, {2, "aXcd", ""}, {2, "a", ""}, {2, "", ""},
	} {
		files, opens := fstest.MapFS{"old": {Data: []byte("abcd")}}, 0
		if c.next != "" {
			files["new"] = &fstest.MapFile{Data: []byte(c.next)}
		}
		file, err := openLocal("name", func() (fs.File, error) {
			opens++
			switch opens {
			case 1, 3:
				return nil, syscall.ESTALE
			case 2:
				old, err := files.Open("old")
				return &staleFile{old, c.staleAfter}, err
			}
			return files.Open("new")
		})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(iotest.OneByteReader(file)); c.want == "" && !errors.Is(err, ErrChanged) || c.want != "" && (err != nil || string(got) != c.want) {
			t.Errorf("%+v gives %q, %v", c, got, err)
		}
	}
}
