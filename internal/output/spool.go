package output

import (
	"cmp"
	"os"

	"github.com/framepipe/framepipe/internal/storage"
)

// newSpool creates a temporary file in the scratch folder.
func (d *destination) newSpool() (*os.File, error) {
	folder := cmp.Or(d.job.Scratch, os.TempDir())
	file, err := os.CreateTemp(folder, storage.DraftPrefix+d.job.Mark+"*.spool")
	return file, d.cannotWrite(folder, err)
}

// spoolDraft makes a spool a storage.Draft. Commit closes the file and leaves it where it is.
type spoolDraft struct{ *os.File }

func (s spoolDraft) Commit() error {
	err := s.Close()
	if err != nil {
		_ = os.Remove(s.Name())
	}
	return err
}

func (s spoolDraft) Abort() {
	if s.Close() == nil {
		_ = os.Remove(s.Name())
	}
}
