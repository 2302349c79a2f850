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
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/records"
)

// commit records an input that is in no shard. One that has failed keeps the record of any files that it had.
func (t *task) commit(ctx context.Context) {
	keepsRecord := t.ending.Error != "" && slices.ContainsFunc(t.pass.examiner.List(t.input.Name), func(e records.Earlier) bool { return e.HasFiles })
	if keepsRecord && t.attempt != nil {
		t.ending.Error += "; its earlier output is kept"
	}
	t.removeSpools()
	t.report()
	if t.input.Name == "" || keepsRecord {
		t.settle()
		return
	}
	t.queue.batch.commit(ctx, []*task{t}, []*records.Outcome{t.outcome(nil)}, nil)
}

// commit hands some tasks of one pass to the records. They are under way until those have them.
func (b *Batch) commit(ctx context.Context, tasks []*task, outcomes []*records.Outcome, shards []*records.Shard) {
	book := tasks[0].pass.book
	b.locked(func() { b.unsettled++ })
	b.Halt(nil, book.Commit(ctx, outcomes, shards, func(err error) {
		defer b.settled()
		if err != nil {
			book.RemoveShards(context.WithoutCancel(ctx), shards)
		}
		for _, t := range tasks {
			if err == nil {
				t.settle()
			} else {
				t.abandon()
			}
		}
	}))
}

// outcome takes the path of a pooled frame from shardOf.
func (t *task) outcome(shardOf func(*sink.Entry) string) *records.Outcome {
	in, result := t.input, &t.ending.Result
	source, urlHash := in.Recorded()
	o := &records.Outcome{Record: records.Record{
		Key: t.pass.key(in), Source: records.Text(source), URLHash: urlHash, Size: t.info.Size, Modified: t.info.Modified.UTC(), Content: t.content,
		Status: records.Done, Config: cmp.Or(t.fingerprint, t.pass.fingerprint), JPEG: t.jpeg, Backends: map[string][]string{},
		Labels: in.Row.LabelsJSON(), Locations: t.pass.locations, Files: result.Files,
	}, Attempt: t.attempt, Staged: result.Staged}
	if result.Error != "" {
		o.Status, o.Error = records.Failed, t.recordable(result.Error)
	}
	for _, warning := range result.Warnings {
		o.Warnings = append(o.Warnings, t.recordable(warning))
	}
	for _, use := range result.Uses {
		o.Backends[use.Stage] = slices.Compact(slices.Sorted(slices.Values(append(o.Backends[use.Stage], use.Backend.String()))))
	}
	if t.attempt == nil {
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
		Frame: e.Frame, Time: frame.Seconds(e.Time), Width: e.Width, Height: e.Height, PixelAspect: e.PixelAspect.UnlessSquare(),
		Path: records.Text(cmp.Or(e.Path, "-")), Sink: e.Sink, Member: records.Text(e.Member),
	}
	if e.Requested {
		f.RequestedTime = new(frame.Seconds(e.RequestedTime))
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

// report logs how an input went. A row's lines say where it is in its table.
func (t *task) report() {
	placed := func(text string) string {
		if row := t.input.Row; row != nil && !strings.HasPrefix(text, row.Place()) {
			return row.Place() + ": " + t.recordable(text)
		}
		return text
	}
	listener := t.queue.batch.listener
	for _, warning := range t.ending.Warnings {
		listener.Log(t.input, "warning", placed(warning))
	}
	if t.ending.Error != "" {
		listener.Failed(t.pass.Name, t.input, placed(t.ending.Error))
	}
}

// settle is for an input that has been recorded, or is not to be.
func (t *task) settle() {
	q, b := t.queue, t.queue.batch
	t.ending.Release()
	if t.attempt != nil {
		_ = os.Remove(t.attempt.Trail())
	}
	now := taken{version: workVersion(t.pass, t.input), state: done, warned: t.ending.Warnings != nil}
	if b.Watch {
		now.version = versionOf(t.pass, t.input, t.info)
	}
	if t.ending.Error != "" {
		now.state, now.warned = failed, false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(q.unrecorded, nameOf(t.input))
	q.take(t.input, now)
}
