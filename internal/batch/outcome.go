package batch

import (
	"cmp"
	"context"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/records"
)

// commit records an input that is in no shard. One that could not even be begun keeps any output that it has.
func (t *task) commit(ctx context.Context) error {
	p := t.pass
	entry, _ := p.book.List(p.key(t.input))
	if t.input.Name != "" && (t.stages != nil || !entry.HasOutput && entry.Status != records.Pending) {
		if err := p.book.Commit(ctx, t.outcome(nil)); err != nil {
			return err
		}
	}
	t.settle()
	return nil
}

// outcome takes the path of a pooled frame from shardOf.
func (t *task) outcome(shardOf func(*sink.Entry) string) *records.Outcome {
	in, result := t.input, &t.ending.Result
	source, urlHash := in.Recorded()
	o := &records.Outcome{Record: records.Record{
		Key: t.pass.key(in), Source: records.Text(source), URLHash: urlHash, Size: t.info.Size, Modified: t.info.Modified.UTC(),
		Status: records.Done, Config: cmp.Or(t.fingerprint, t.pass.fingerprint), JPEG: t.jpeg, Backends: map[string][]string{},
		Labels: in.Row.LabelsJSON(), Locations: t.pass.locations, Files: result.Files,
	}}
	if result.Error != "" {
		o.Status, o.Error = records.Failed, t.recordable(result.Error)
	}
	for _, warning := range result.Warnings {
		o.Warnings = append(o.Warnings, t.recordable(warning))
	}
	for _, use := range result.Uses {
		o.Backends[use.Stage] = slices.Compact(slices.Sorted(slices.Values(append(o.Backends[use.Stage], use.Backend.String()))))
	}
	if t.stages == nil {
		return o
	}
	var listed []string
	for _, stage := range framesinks(t.stages) {
		var frames int64
		for e := range t.framesOf(stage.Name) {
			if frames++; t.pass.kinds[e.Sink] == sink.PooledTar {
				if e.Path = shardOf(e); !slices.Contains(o.Shards, records.Text(e.Path)) {
					o.Shards = append(o.Shards, records.Text(e.Path))
				}
			}
		}
		if o.Frames = max(o.Frames, frames); frames > 0 && stage.Value("manifest") == "true" {
			listed = append(listed, stage.Name)
		}
	}
	if listed != nil {
		o.Manifest = func(yield func(records.Frame) bool) {
			for _, name := range listed {
				for e := range t.framesOf(name) {
					if !yield(manifestFrame(e)) {
						return
					}
				}
			}
		}
	}
	return o
}

// framesOf returns one sink's frames, as those of branches come in any order. A failed
// input has only those in files of their own: its array or tar was never closed.
func (t *task) framesOf(stage string) iter.Seq[*sink.Entry] {
	return func(yield func(*sink.Entry) bool) {
		if t.ending.Error != "" && t.pass.kinds[stage] != sink.Files {
			return
		}
		for e := range t.ending.Entries() {
			if e.Sink == stage && !t.ending.Unfinished[e.Path] && !yield(e) {
				return
			}
		}
	}
}

func manifestFrame(e *sink.Entry) records.Frame {
	f := records.Frame{
		Frame: e.Frame, Time: e.Time.Seconds(), Width: e.Width, Height: e.Height,
		Path: records.Text(cmp.Or(e.Path, "-")), Sink: e.Sink, Member: records.Text(e.Member),
	}
	if e.Clipped {
		f.Clip = &e.Clip
	}
	if e.Row >= 0 {
		f.Row = &e.Row
	}
	return f
}

// recordable is an element's text without secrets, or the source that it starts with.
func (t *task) recordable(text string) string {
	return address.RedactText(strings.TrimPrefix(text, strings.ToValidUTF8(t.input.Source(), "\uFFFD")+": "))
}

// settle is for an input that has been recorded.
func (t *task) settle() {
	q, b := t.queue, t.queue.batch
	t.ending.Release()
	if t.removeSpools(); t.mark != "" {
		_ = os.Remove(t.trail())
	}
	for _, warning := range t.ending.Warnings {
		b.listener.Log(t.input, "warning", warning)
	}
	if t.ending.Error != "" {
		b.listener.Failed(t.pass.Name, t.input, t.ending.Error)
	}
	var done version
	if b.Watch {
		done = versionOf(t.pass, t.input, t.info)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(q.unrecorded, nameOf(t.input))
	if q.taken[nameOf(t.input)] = done; t.ending.Error != "" {
		q.counts.Failed, b.totals.Failed = q.counts.Failed+1, b.totals.Failed+1
	} else {
		q.counts.Done, b.totals.Done = q.counts.Done+1, b.totals.Done+1
	}
}
