package store

import (
	"bytes"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/store/shard"
)

// uploadsAtOnce hides a request's round trip. Each upload holds a copy of its frame.
const uploadsAtOnce = 8

// files writes a file for each frame.
type files struct {
	*Destination
	// previous is the last frame, and count how many its input or clip has had.
	previous frame.Identity
	count    int64

	// uploads is nil unless some may be under way. The first failure ends uploading.
	uploads   *errgroup.Group
	uploading context.Context
	giveUp    context.CancelFunc
}

// Files returns a writer of a file for each frame.
func (d *Destination) Files() FrameWriter { return &files{Destination: d} }

func (w *files) Write(f shard.Frame) (Place, error) {
	if f.Input != w.previous.Input || f.Clip != w.previous.Clip {
		w.count = 0
	}
	path, err := w.Template.Path(f.Identity, w.FirstNumber+w.count)
	if err != nil {
		return Place{}, err
	}
	w.previous, w.count = f.Identity, w.count+1
	if err := w.claim(path); err != nil {
		return Place{}, err
	}
	// Uploads to one path must keep their order.
	if storage.IsRemote(path) && !w.Update {
		return Place{Path: path, Row: -1}, w.upload(path, bytes.Clone(f.Data))
	}
	return Place{Path: path, Row: -1}, w.store(context.Background(), path, f.Data)
}

func (w *files) store(ctx context.Context, path string, data []byte) error {
	if err := w.put(ctx, path, bytes.NewReader(data)); err != nil {
		return err
	}
	return w.putSidecars(ctx, path)
}

// upload returns the failure of an earlier upload, if there was one.
func (w *files) upload(path string, data []byte) error {
	if w.uploads == nil {
		w.uploading, w.giveUp = context.WithCancel(context.Background())
		w.uploads, w.uploading = errgroup.WithContext(w.uploading)
		w.uploads.SetLimit(uploadsAtOnce)
	}
	ctx := w.uploading
	if w.uploads.Go(func() error { return w.store(ctx, path, data) }); ctx.Err() != nil {
		return w.End()
	}
	return nil
}

func (w *files) End() error {
	uploads := w.uploads
	if w.uploads = nil; uploads == nil {
		return nil
	}
	defer w.giveUp()
	return uploads.Wait()
}

func (w *files) Close() {
	if w.uploads != nil {
		w.giveUp()
		_ = w.End()
	}
}
