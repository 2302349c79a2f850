package output

import (
	"bytes"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/storage"
)

const (
	// writesAtOnce is enough parallel writes to hide the latency of S3, or of creating a file on a disk.
	// Each holds a copy of its frame.
	writesAtOnce = 8
	// maxCopied is the largest frame that is worth copying to write it to a disk in the background.
	maxCopied = 2 << 20
)

// files writes a file for each frame.
type files struct {
	*destination
	// previous is the last frame, and count is the number of frames so far in its input or clip.
	previous frame.Identity
	count    int64

	// writers is nil until the first background write. The first failure cancels the context writing.
	writers *errgroup.Group
	writing context.Context
	cancel  context.CancelFunc
	// queue takes frames to the writers, and spare brings their buffers back.
	queue chan frameFile
	spare chan []byte
}

type frameFile struct {
	path string
	data []byte
	// turn is the announcer's.
	turn int
}

func (w *files) Write(f Frame) (Entry, error) {
	if f.Input != w.previous.Input || f.Clip != w.previous.Clip {
		w.count = 0
	}
	path, err := w.Location.Path(f.Identity, w.FirstNumber+w.count)
	if err != nil {
		return Entry{}, err
	}
	w.previous, w.count = f.Identity, w.count+1
	if err := w.claim(path); err != nil {
		return Entry{}, err
	}
	entry := Entry{Path: path, Row: -1}
	file := frameFile{path, f.Data, w.announcer.queue(f, entry)}
	// Writes to one path must keep their order. The first frame is written here too, so that a bad folder fails at once.
	if w.Update || w.job.DryRun || !storage.IsRemote(path) && (w.count == 1 || len(f.Data) > maxCopied) {
		return entry, w.store(context.Background(), file)
	}
	return entry, w.start(file)
}

func (w *files) store(ctx context.Context, f frameFile) error {
	err := w.put(ctx, f.path, bytes.NewReader(f.data))
	if err == nil {
		err = w.putSidecars(ctx, f.path)
	}
	w.announcer.ended(f.turn, err == nil)
	return err
}

// start writes a copy of the data in the background. It returns the failure of an earlier write, if there was one.
func (w *files) start(f frameFile) error {
	if w.writers == nil {
		w.writing, w.cancel = context.WithCancel(context.Background())
		w.writers, w.writing = errgroup.WithContext(w.writing)
		w.queue, w.spare = make(chan frameFile, writesAtOnce), make(chan []byte, writesAtOnce)
		for range writesAtOnce {
			w.spare <- nil
			w.writers.Go(w.writeQueued)
		}
	}
	var buffer []byte
	select {
	case buffer = <-w.spare:
	case <-w.writing.Done():
	}
	if w.writing.Err() != nil {
		return w.End()
	}
	f.data = append(buffer[:0], f.data...)
	w.queue <- f
	return nil
}

// writeQueued is one of the writers. They stay, since a goroutine for each frame costs measurably more CPU.
func (w *files) writeQueued() (err error) {
	var f frameFile
	write := func() { err = w.store(w.writing, f) }
	for f = range w.queue {
		w.stage.InBackground(write)
		if err != nil {
			return err
		}
		w.spare <- f.data
	}
	return nil
}

func (w *files) End() error {
	writers := w.writers
	if writers == nil {
		return nil
	}
	w.writers = nil
	close(w.queue)
	defer w.cancel()
	return writers.Wait()
}

// Close cancels the uploads that are under way, and waits for local files to be finished.
func (w *files) Close() {
	if w.writers != nil {
		w.cancel()
		_ = w.End()
	}
}
