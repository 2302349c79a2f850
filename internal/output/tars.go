package output

import (
	"context"
	"fmt"
	"io"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/storage"
)

// tars writes samples to shards, or to a spool from which shards are made later.
type tars struct {
	*Destination
	// spooled is nil unless there is a spool.
	spooled func(file string, ends []int64)
	open    *tarFile
	sample  *shard.Sample
	// name is the last frame's, and number its next {shard}.
	name   string
	number int64
	// samples counts those of each name.
	samples map[string]int64
}

type tarFile struct {
	counter
	draft storage.Draft
	path  string
	// ends has the offset after each sample.
	ends []int64
}

// counter counts the bytes that it passes on.
type counter struct {
	to   io.Writer
	size int64
}

func (c *counter) Write(data []byte) (int, error) {
	n, err := c.to.Write(data)
	c.size += int64(n)
	return n, err
}

// Tars returns a writer of shards. Each appears once it is full, and the last at the end.
func (d *Destination) Tars() FrameWriter { return d.Spool(nil) }

// Spool returns a writer of samples to one file in the scratch folder, which has no trailer.
// At the end, that is given up to spooled, with the offset after each sample.
func (d *Destination) Spool(spooled func(file string, ends []int64)) FrameWriter {
	return &tars{Destination: d, spooled: spooled, samples: map[string]int64{}}
}

func (w *tars) Write(f shard.Frame) (Place, error) {
	if err := w.prepare(f.Identity); err != nil {
		return Place{}, err
	}
	member, err := w.sample.Add(f)
	place := Place{Row: -1, Member: member, Sample: len(w.open.ends)}
	if w.spooled == nil {
		place.Path = w.open.path
	}
	if err == nil && w.sample.Full() {
		return place, w.endSample()
	}
	return place, w.cannotWrite(w.open.path, err)
}

// prepare opens the sample that a frame belongs to.
func (w *tars) prepare(id frame.Identity) error {
	if w.sample != nil && w.sample.Takes(id) {
		return nil
	} else if err := w.endSample(); err != nil {
		return err
	}
	if id.Name != w.name && w.Template.has(nameField) {
		if err := w.End(); err != nil {
			return err
		}
		w.name, w.number = id.Name, 0
	}
	if w.open == nil {
		if err := w.begin(id); err != nil {
			return err
		}
	}
	w.sample = w.Recipe.Begin(w.open, shard.Key(id.Name, fmt.Sprintf("%06d", w.samples[id.Name])))
	w.samples[id.Name]++
	return nil
}

func (w *tars) begin(id frame.Identity) error {
	if w.spooled != nil {
		file, err := w.newSpool()
		if err == nil {
			w.open = &tarFile{counter: counter{to: file}, draft: spoolDraft{file}, path: file.Name()}
		}
		return err
	}
	path, err := w.Template.Path(id, w.number)
	if err != nil {
		return err
	} else if err := w.Claim(path, w.use()); err != nil {
		return err
	}
	draft, err := w.create(context.Background(), path)
	if err == nil {
		w.open, w.number = &tarFile{counter: counter{to: draft}, draft: draft, path: path}, w.number+1
	}
	return err
}

// endSample also closes a shard that is full.
func (w *tars) endSample() error {
	sample, t := w.sample, w.open
	if w.sample = nil; sample == nil {
		return nil
	} else if err := sample.End(); err != nil {
		return w.cannotWrite(t.path, err)
	}
	if t.ends = append(t.ends, t.size); w.spooled == nil && w.Template.has(shardField) && t.size >= w.ShardSize {
		return w.End()
	}
	return nil
}

func (w *tars) End() error {
	defer w.Close()
	if err := w.endSample(); err != nil || w.open == nil {
		return err
	}
	t := w.open
	if w.spooled == nil {
		if _, err := t.Write(shard.Trailer()); err != nil {
			return w.cannotWrite(t.path, err)
		}
	}
	err := t.draft.Commit()
	if err == nil && w.spooled != nil {
		w.spooled(t.path, t.ends)
	}
	return w.cannotWrite(t.path, err)
}

func (w *tars) Close() {
	if w.open != nil {
		w.open.draft.Abort()
	}
	w.open, w.sample = nil, nil
}
