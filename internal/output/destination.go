package output

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"

	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/storage"
)

// destination is what the writers of all formats build on. It claims and creates files as the job
// directs, and reports failures to it. A claimed file replaces any that is there.
type destination struct {
	Settings
	job   Job
	stage Stage
	// announcer is nil unless someone listens for whole files.
	announcer *announcer
}

func (d *destination) use() Use {
	if !d.Update {
		return Once
	} else if d.Location.Has(template.Name) {
		return Updated
	}
	return Shared
}

func (d *destination) target(path string) string {
	if d.job.Target == nil || d.use() == Shared {
		return path
	}
	return d.job.Target(path)
}

// cannotWrite adds the path to an error, and tells the job of it. It returns nil for nil.
func (d *destination) cannotWrite(path string, err error) error {
	err = storage.CannotWrite(path, err)
	if err != nil && d.job.Failed != nil {
		d.job.Failed(err)
	}
	return err
}

// create starts a file that has been claimed. Unless it is remote, the draft is an io.WriterAt.
func (d *destination) create(ctx context.Context, path string) (storage.Draft, error) {
	switch {
	case !d.job.DryRun:
		draft, err := storage.Create(ctx, d.target(path), d.job.Mark)
		return draft, d.cannotWrite(path, err)
	case storage.IsRemote(path):
		return discarded{}, nil
	default:
		return discarded{}, d.cannotWrite(path, storage.CheckWritable(path))
	}
}

// put writes a whole file that has been claimed.
func (d *destination) put(ctx context.Context, path string, from io.Reader) error {
	if d.job.DryRun {
		_, err := d.create(ctx, path)
		return err
	}
	err := storage.Put(ctx, d.target(path), d.job.Mark, from)
	if ctx.Err() != nil {
		return err // a cancelled write is no fault of the destination
	}
	return d.cannotWrite(path, err)
}

// claim claims a file and its sidecars.
func (d *destination) claim(path string) error {
	err := d.job.Claim(path, d.use())
	for _, sidecar := range d.Sidecars {
		if err == nil {
			err = d.job.Claim(d.Location.SidecarPath(path, sidecar.Extension), d.use())
		}
	}
	return err
}

func (d *destination) putSidecars(ctx context.Context, path string) error {
	for _, sidecar := range d.Sidecars {
		if err := d.put(ctx, d.Location.SidecarPath(path, sidecar.Extension), strings.NewReader(sidecar.Text)); err != nil {
			return err
		}
	}
	return nil
}

// discarded is the draft of a dry run.
type discarded struct{}

func (discarded) Write(data []byte) (int, error)            { return len(data), nil }
func (discarded) WriteAt(data []byte, _ int64) (int, error) { return len(data), nil }
func (discarded) Commit() error                             { return nil }
func (discarded) Abort()                                    {}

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
