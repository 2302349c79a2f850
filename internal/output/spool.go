package output

import (
	"cmp"
	"os"

	"github.com/framepipe/framepipe/internal/storage"
)

// newSpool makes a file in the scratch folder.
func (d *Destination) newSpool() (*os.File, error) {
	folder := cmp.Or(d.Scratch, os.TempDir())
	file, err := os.CreateTemp(folder, storage.DraftPrefix+d.Mark+"*.spool")
	return file, d.cannotWrite(folder, err)
}

// spoolDraft is the draft of a file that keeps its name.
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
