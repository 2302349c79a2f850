package output

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/npy"
	"github.com/framepipe/framepipe/internal/storage"
)

// arrays writes an array for each input.
type arrays struct {
	*destination
	open *array
}

// array is a .npy file that is being written. Its header is written last, when its length is known.
type array struct {
	path string
	// draft is the file itself. For a remote path, which cannot seek back to the header, it is spool.
	// Errors name it as local.
	draft storage.Draft
	spool *os.File
	local string

	last   frame.Identity
	tensor frame.Tensor
	// rows is the length of the first axis. inClip counts the frames of the current clip, and clipLength
	// is the length of the first once it has ended. Without clips, each frame counts as one.
	rows, inClip, clipLength int64
}

func (w *arrays) Write(f Frame) (Entry, error) {
	if w.open == nil || f.Input != w.open.last.Input {
		if err := w.End(); err != nil {
			return Entry{}, err
		} else if err := w.begin(f); err != nil {
			return Entry{}, err
		}
	}
	a := w.open
	if err := a.count(f); err != nil {
		return Entry{}, err
	}
	_, err := a.draft.Write(f.Data)
	entry := Entry{Path: a.path, Row: a.rows - 1}
	w.announcer.add(f, entry)
	return entry, w.cannotWrite(a.local, err)
}

func (w *arrays) begin(f Frame) error {
	path, err := w.Location.Path(f.Identity, 0)
	if err != nil {
		return err
	} else if err := w.claim(path); err != nil {
		return err
	}
	a := &array{path: path, local: path, last: f.Identity, tensor: f.Array}
	if storage.IsRemote(path) && !w.job.DryRun {
		if a.spool, err = w.newSpool(); err == nil {
			a.draft, a.local = spoolDraft{a.spool}, a.spool.Name()
			_ = os.Remove(a.local) // so that not even a killed process leaves it
		}
	} else {
		a.draft, err = w.create(context.Background(), path)
	}
	if err != nil {
		return err
	}
	w.open = a
	_, err = a.draft.Write(make([]byte, npy.HeaderSize))
	return w.cannotWrite(a.local, err)
}

// count assigns a frame to a row, and refuses one that does not fit the array.
func (a *array) count(f Frame) error {
	if f.Array != a.tensor || f.Clipped != a.last.Clipped {
		return fmt.Errorf("%s: the frames of an array must be alike, but they change from %s to %s at frame %d; put colorconv before framesink",
			a.path, npy.Shape(a.tensor), npy.Shape(f.Array), f.Index)
	}
	if !f.Clipped || f.Clip != a.last.Clip || a.rows == 0 {
		if err := a.endClip(); err != nil {
			return err
		}
		a.rows, a.inClip = a.rows+1, 0
	}
	a.last, a.inClip = f.Identity, a.inClip+1
	return nil
}

func (a *array) endClip() error {
	if a.clipLength == 0 {
		a.clipLength = a.inClip
	} else if a.inClip != a.clipLength {
		return fmt.Errorf("%s: the clips of an array must be equally long, but the first has %d frames and clip %d has %d; let no stage drop or add frames, or write a .tar",
			a.path, a.clipLength, a.last.Clip, a.inClip)
	}
	return nil
}

func (w *arrays) End() error {
	a := w.open
	defer w.Close()
	if a == nil || w.job.DryRun { // a dry run may stop within a clip
		return nil
	} else if err := a.endClip(); err != nil {
		return err
	}
	header := npy.Header(a.tensor, a.rows)
	if a.last.Clipped {
		header = npy.Header(a.tensor, a.rows, a.clipLength)
	}
	if _, err := a.draft.(io.WriterAt).WriteAt(header, 0); err != nil {
		return w.cannotWrite(a.local, err)
	}
	var err error
	if a.spool != nil {
		err = w.put(context.Background(), a.path, io.NewSectionReader(a.spool, 0, npy.HeaderSize+a.rows*a.clipLength*int64(a.tensor.Size())))
	} else {
		err = w.cannotWrite(a.path, a.draft.Commit())
	}
	if err == nil {
		err = w.putSidecars(context.Background(), a.path)
	}
	if err == nil {
		w.announcer.closed()
	}
	return err
}

func (w *arrays) Close() {
	if w.open != nil {
		w.open.draft.Abort()
		w.open = nil
	}
}
