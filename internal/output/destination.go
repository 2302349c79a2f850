package output

import (
	"context"
	"io"
	"strings"

	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/storage"
)

// FrameWriter stores the frames of inputs that are not live, one at a time.
type FrameWriter interface {
	// Write borrows the frame's data. After an error, only Close may be called.
	Write(shard.Frame) (Place, error)
	// End completes the output, once the last frame has come.
	End() error
	// Close removes whatever is not complete.
	Close()
}

// Place is where a frame went.
type Place struct {
	// Path is empty in a spool.
	Path string
	// Row is the index along an array's first axis, or -1.
	Row    int64
	Member string
	// Sample counts the samples of the frame's tar, from 0.
	Sample int
}

// Use is how a sink means to write a path.
type Use uint8

// The uses. With update, a path is written again and again, and without {name} other inputs write it too.
const (
	Once Use = iota
	Updated
	Shared
)

// Destination is what a FrameWriter is told. What it writes replaces any file that Claim allows it to.
type Destination struct {
	Template *Template
	// FirstNumber is where {n} starts.
	FirstNumber int64
	// Update lets a path be written again.
	Update bool
	// ShardSize is the size at which a shard is closed, if the template has {shard}.
	ShardSize int64
	Recipe    shard.Recipe

	// Claim is asked before a file is begun.
	Claim func(path string, use Use) error
	// Target, if set, gives the name under which a claimed file is written.
	Target func(path string) string
	// Failed, if set, hears of each failure to write.
	Failed func(error)
	// Aside, if set, does the writes that are in the background, so that they can be measured.
	Aside func(work func())
	// Mark goes to storage.Create, and Scratch is a local folder, by default the system's.
	Mark, Scratch string
	// Rehearsal makes writing fail where it is sure to, and touch no file.
	Rehearsal bool
}

func (d *Destination) aside(work func()) {
	if d.Aside == nil {
		work()
	} else {
		d.Aside(work)
	}
}

func (d *Destination) use() Use {
	if !d.Update {
		return Once
	} else if d.Template.has(nameField) {
		return Updated
	}
	return Shared
}

func (d *Destination) target(path string) string {
	if d.Target == nil || d.use() == Shared {
		return path
	}
	return d.Target(path)
}

func (d *Destination) cannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	if err = storage.CannotWrite(path, err); d.Failed != nil {
		d.Failed(err)
	}
	return err
}

// create starts a file that has been claimed. Unless it is remote, it is an io.WriterAt.
func (d *Destination) create(ctx context.Context, path string) (storage.Draft, error) {
	switch {
	case !d.Rehearsal:
		draft, err := storage.Create(ctx, d.target(path), d.Mark)
		return draft, d.cannotWrite(path, err)
	case storage.IsRemote(path):
		return discarded{}, nil
	default:
		return discarded{}, d.cannotWrite(path, checkWritable(path))
	}
}

// put writes a file that has been claimed.
func (d *Destination) put(ctx context.Context, path string, from io.Reader) error {
	if d.Rehearsal {
		_, err := d.create(ctx, path)
		return err
	}
	err := storage.Put(ctx, d.target(path), d.Mark, from)
	if ctx.Err() != nil {
		return err // given up, which is no fault of the destination
	}
	return d.cannotWrite(path, err)
}

// claim claims a file and its sidecars.
func (d *Destination) claim(path string) error {
	err := d.Claim(path, d.use())
	for _, sidecar := range d.Recipe.Sidecars {
		if err == nil {
			err = d.Claim(d.Template.beside(path, sidecar.Extension), d.use())
		}
	}
	return err
}

func (d *Destination) putSidecars(ctx context.Context, path string) error {
	for _, sidecar := range d.Recipe.Sidecars {
		if err := d.put(ctx, d.Template.beside(path, sidecar.Extension), strings.NewReader(sidecar.Text)); err != nil {
			return err
		}
	}
	return nil
}

// discarded is the draft of a rehearsal.
type discarded struct{}

func (discarded) Write(data []byte) (int, error)            { return len(data), nil }
func (discarded) WriteAt(data []byte, _ int64) (int, error) { return len(data), nil }
func (discarded) Commit() error                             { return nil }
func (discarded) Abort()                                    {}
