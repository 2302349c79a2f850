package batch

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/plan"
	"github.com/framepipe/framepipe/internal/records/store"
)

// commit records an input that is in no shared shard. A failed input that had files keeps its old record.
func (it *item) commit(ctx context.Context) {
	keepsRecord := it.outcome.Error != "" && slices.ContainsFunc(it.pass.checker.Prior(it.input.Name), func(p plan.Prior) bool { return p.HasFiles })
	if keepsRecord && it.attempt != nil {
		it.outcome.Error += "; its earlier output is kept"
	}
	it.removeSpools()
	it.log()
	if it.input.Name == "" || keepsRecord {
		it.finish()
		return
	}
	it.batch.commit(ctx, []*item{it}, []*store.Outcome{it.record()}, nil)
}

// commit hands some items of one pass to the store. They stay active until it has recorded them.
func (b *Batch) commit(ctx context.Context, items []*item, outcomes []*store.Outcome, shards []*store.Shard) {
	s := items[0].pass.store
	b.locked(func() { b.busy++ })
	b.haltOn(nil, s.Commit(ctx, outcomes, shards, func(err error) {
		defer b.workEnded()
		if err != nil {
			s.RemoveShards(ctx, shards)
		}
		for _, it := range items {
			if err == nil {
				it.finish()
			} else {
				it.abandon()
			}
		}
	}))
}

// record returns what is stored about the input. Its samples must have been placed in shards by now.
func (it *item) record() *store.Outcome {
	in, result := it.input, &it.outcome.Result
	location, urlHash := in.Recorded()
	o := &store.Outcome{Record: records.Record{
		Key: it.pass.key(in), Source: records.Text(location), URLHash: urlHash, Size: it.info.Size, Modified: it.info.Modified.UTC(), Content: it.content,
		Status: records.Done, Config: it.fingerprint, JPEG: it.jpeg, Backends: map[string][]string{},
		Labels: in.Cells().LabelsJSON(), Locations: it.pass.locations, Files: result.Files,
	}, Attempt: it.attempt, Staged: result.Staged}
	if result.Error != "" {
		o.Status, o.Error = records.Failed, it.redact(result.Error)
	}
	for _, warning := range result.Warnings {
		o.Warnings = append(o.Warnings, it.redact(warning))
	}
	for _, use := range result.Uses {
		o.Backends[use.Stage] = slices.Compact(slices.Sorted(slices.Values(append(o.Backends[use.Stage], use.Backend.String()))))
	}
	if it.attempt != nil {
		it.addFrames(o)
	}
	return o
}

// addFrames fills in the count of frames, the shards and the manifest. It goes sink by sink, since the frames of branches arrive in any order.
func (it *item) addFrames(o *store.Outcome) {
	var listed []string
	for stage, out := range it.stages.Outputs() {
		kind := out.Kind()
		if it.outcome.Error != "" && kind != output.Files { // The array or tar of a failed input was never closed.
			continue
		}
		var frames int64
		for e := range it.framesOf(stage.Name) {
			frames++
			if kind == output.PooledTar && !slices.Contains(o.Shards, records.Text(e.Path)) {
				o.Shards = append(o.Shards, records.Text(e.Path))
			} else if kind == output.OwnTar {
				if o.Samples == nil {
					o.Samples = map[string]int{}
				}
				o.Samples[e.Path] = e.Sample + 1
			}
		}
		o.Frames = max(o.Frames, frames)
		if frames > 0 && out.Manifest {
			listed = append(listed, stage.Name)
		}
	}
	if listed == nil {
		return
	}
	o.Manifest = func(yield func(records.Frame) bool) {
		for _, name := range listed {
			for e := range it.framesOf(name) {
				if !yield(records.NewFrame(e)) {
					return
				}
			}
		}
	}
}

// framesOf returns the frames that one sink has finished writing.
func (it *item) framesOf(stage string) iter.Seq[output.Entry] {
	return func(yield func(output.Entry) bool) {
		shards := slices.DeleteFunc(slices.Clone(it.placed), func(p placement) bool { return p.sink != stage })
		for e := range it.outcome.Entries.Of(stage) {
			for len(shards) > 1 && shards[1].firstSample <= e.Sample {
				shards = shards[1:]
			}
			if len(shards) > 0 {
				e.Path = shards[0].path
			}
			if !it.outcome.Unfinished[e.Path] && !yield(e) {
				return
			}
		}
	}
}

// redact removes secrets from an element's message, and the input's source from its start.
func (it *item) redact(text string) string {
	return address.RedactText(strings.TrimPrefix(text, strings.ToValidUTF8(it.input.Source(), "\uFFFD")+": "))
}

// withPlace starts a message about a row of a table with its place there.
func (it *item) withPlace(text string) string {
	if row := it.input.Row; row != nil && !strings.HasPrefix(text, row.Place()) {
		return row.Place() + ": " + it.redact(text)
	}
	return text
}

// log reports the input's warnings and error.
func (it *item) log() {
	for _, warning := range it.outcome.Warnings {
		it.batch.listener.Log(it.input, "warning", it.withPlace(warning))
	}
	if it.outcome.Error != "" {
		it.batch.listener.Failed(it.pass.Name, it.input, it.withPlace(it.outcome.Error))
	}
}

// finish ends an item that has been recorded, or that needs no record.
func (it *item) finish() {
	q, b := it.queue, it.batch
	it.announceEnd()
	it.outcome.Release()
	if it.attempt != nil {
		it.attempt.Recorded()
	}
	now := status{version: b.versionOf(it.pass, it.input, it.info), state: done, warned: it.outcome.Warnings != nil}
	if it.outcome.Error != "" {
		now.state, now.warned = failed, false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(q.active, nameOf(it.input))
	q.setStatus(it.input, now)
}
