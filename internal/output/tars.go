package output

import (
	"context"
	"fmt"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/storage"
)

// tars writes shards, each of which appears once it is full. If spooling, it writes one Spool instead.
type tars struct {
	*destination
	spooling bool
	// open is nil between shards. It writes to draft, the file at path.
	open  *shard.Writer
	draft storage.Draft
	path  string
	// name is the current input's name, and number its next {shard}.
	name   string
	number int64
	// samples counts the samples of each input, by name.
	samples map[string]int64
}

func (w *tars) Write(f Frame) (Entry, error) {
	if w.open == nil || !w.open.Takes(f.Identity) {
		if err := w.beginSample(f.Identity); err != nil {
			return Entry{}, err
		}
	}
	member, err := w.open.Add(f.Frame)
	entry := Entry{Row: -1, Member: member, Sample: len(w.open.Ends())}
	if !w.spooling {
		entry.Path = w.path
		w.announcer.add(f, entry)
	}
	if err == nil && w.Sample == shard.PerFrame {
		return entry, w.endSample()
	}
	return entry, w.cannotWrite(w.path, err)
}

func (w *tars) beginSample(id frame.Identity) error {
	if err := w.endSample(); err != nil {
		return err
	}
	if id.Name != w.name && w.Location.Has(template.Name) {
		if err := w.End(); err != nil {
			return err
		}
		w.name, w.number = id.Name, 0
	}
	if w.open == nil {
		if err := w.createTar(id); err != nil {
			return err
		}
		w.open = shard.NewWriter(w.draft, shard.Recipe{Unit: w.Sample, Source: w.job.Source, Labels: w.job.Labels, Sidecars: w.Sidecars})
		w.number++
	}
	w.open.Begin(shard.Key(id.Name, fmt.Sprintf("%06d", w.samples[id.Name])))
	w.samples[id.Name]++
	return nil
}

func (w *tars) createTar(id frame.Identity) (err error) {
	if w.spooling {
		file, err := w.newSpool()
		if err == nil {
			w.draft, w.path = spoolDraft{file}, file.Name()
		}
		return err
	}
	if w.path, err = w.Location.Path(id, w.number); err == nil {
		err = w.job.Claim(w.path, w.use())
	}
	if err == nil {
		w.draft, err = w.create(context.Background(), w.path)
	}
	return err
}

// endSample also completes the shard if that fills it.
func (w *tars) endSample() error {
	if w.open == nil {
		return nil
	} else if err := w.open.EndSample(); err != nil {
		return w.cannotWrite(w.path, err)
	}
	if !w.spooling && w.Location.Has(template.Shard) && w.open.Size() >= w.ShardSize {
		return w.End()
	}
	return nil
}

func (w *tars) End() error {
	if w.open == nil {
		return nil
	}
	defer w.Close()
	err := w.open.EndSample()
	if err == nil && !w.spooling {
		_, err = w.draft.Write(shard.Trailer())
	}
	if err == nil {
		err = w.draft.Commit()
	}
	if err == nil && w.spooling {
		w.job.Spooled(Spool{Sink: w.stage.Name, Location: w.Location.String(), ShardSize: w.ShardSize, File: w.path, Ends: w.open.Ends()})
	} else if err == nil {
		w.announcer.closed()
	}
	return w.cannotWrite(w.path, err)
}

func (w *tars) Close() {
	if w.open != nil {
		w.draft.Abort()
		w.open = nil
	}
}
