package records

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/store"
)

// Commit records an input whose files are whole.
func (b *Book) Commit(ctx context.Context, o *Outcome) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.commit(ctx, []*Outcome{o}, nil)
}

// NewShard returns a path that no shard has, or any other task will take.
func (b *Book) NewShard(location *store.Template) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	for number := int64(b.task.Index); ; number += int64(b.task.Count) {
		if path := Relative(b.output, location.ShardPath(number)); !b.index.shards[path] {
			b.index.shards[path] = true
			return path
		}
	}
}

// CommitShards calls write for the shards that some inputs share, and records those: all of them or none.
func (b *Book) CommitShards(ctx context.Context, outcomes []*Outcome, shards []string, write func() error) error {
	undo := &change{Holder: b.task, Maker: b.task}
	for _, o := range outcomes {
		undo.Inputs = append(undo.Inputs, o.Key)
	}
	for _, shard := range shards {
		undo.Remove = append(undo.Remove, Text(shard))
	}
	b.mu.Lock()
	b.intent.changes = append(b.intent.changes, undo)
	err := b.writeIntent(ctx)
	b.mu.Unlock()
	if err == nil {
		err = write()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		err = b.commit(ctx, outcomes, undo)
	}
	if err != nil && !undo.committed {
		_ = b.removeAll(context.WithoutCancel(ctx), slices.Values(shards))
	}
	return err
}

func (b *Book) commit(ctx context.Context, outcomes []*Outcome, undo *change) error {
	var lines [][]byte
	var entries []*Entry
	for _, o := range outcomes {
		o.Version = Version
		line, err := json.Marshal(&o.Record)
		if err != nil {
			return err
		}
		e := newEntry(&o.Record, line, b.task)
		if old := b.index.entry(o.Key); old != nil && !e.HasOutput && old.hash == e.hash {
			return nil // it has failed as it did before, and so is in no shard
		}
		lines, entries = append(lines, line), append(entries, e)
	}
	if err := b.append(ctx, outcomes, lines); err != nil {
		return err
	}
	for i, e := range entries {
		e.listed = true
		b.index.replace(&outcomes[i].Record, e)
		b.owners.add(&outcomes[i].Record, e)
	}
	if undo != nil {
		undo.committed = true
	}
	if time.Now().Before(b.uploadAt) {
		return nil
	}
	return b.upload(ctx)
}

// append writes the manifest first: its lines count only once their input has one.
func (b *Book) append(ctx context.Context, outcomes []*Outcome, lines [][]byte) (err error) {
	if err = b.checkHeld(); err == nil && !b.intent.written {
		err = b.writeIntent(ctx)
	}
	undo := func() {}
	if err == nil && b.output != "" && slices.ContainsFunc(outcomes, func(o *Outcome) bool { return o.Manifest != nil }) {
		undo, err = b.manifest.add(ctx, func(to io.Writer) error { return writeManifest(to, outcomes) })
	}
	if err != nil {
		return err
	}
	_, err = b.inputs.add(ctx, func(to io.Writer) (err error) {
		for _, line := range lines {
			_, err = to.Write(append(line, '\n'))
		}
		return err
	})
	if err != nil {
		undo()
	}
	return err
}

// writeManifest encodes what an input's lines share only once.
func writeManifest(to io.Writer, outcomes []*Outcome) error {
	var frame Frame
	var middle bytes.Buffer
	var line []byte
	encoder := json.NewEncoder(&middle)
	for _, o := range outcomes {
		if o.Manifest == nil {
			continue
		}
		start, _ := json.Marshal(manifestStart{Version, o.Key, o.Source})
		start[len(start)-1] = ','
		end := "}\n"
		if o.Labels != nil {
			end = `,"labels":` + string(o.Labels) + end
		}
		for frame = range o.Manifest {
			middle.Reset()
			if err := encoder.Encode(&frame); err != nil {
				return err
			}
			line = append(append(line[:0], start...), middle.Bytes()[len("{"):middle.Len()-len("}\n")]...)
			line = append(line, end...)
			if _, err := to.Write(line); err != nil {
				return err
			}
		}
	}
	return nil
}

// Remote records are uploaded whole, so the pauses grow with them.
const leastUploadPause, pausePerUpload = 2 * time.Second, 20

// upload makes the commits so far final.
func (b *Book) upload(ctx context.Context) error {
	if b.inputs.behind {
		started := time.Now()
		for _, file := range []*appender{&b.manifest, &b.inputs} {
			if err := b.checkHeld(); err != nil {
				return err
			} else if err := file.upload(ctx); err != nil {
				return err
			}
		}
		b.uploadAt = time.Now().Add(max(leastUploadPause, pausePerUpload*time.Since(started)))
	}
	before := len(b.intent.changes)
	if b.intent.changes = slices.DeleteFunc(b.intent.changes, func(c *change) bool { return c.committed }); len(b.intent.changes) < before {
		return b.writeIntent(ctx)
	}
	return nil
}

// UploadIfDue keeps remote records from waiting for the next commit, which may be far off.
// It also tells when the lock is lost.
func (b *Book) UploadIfDue(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.checkHeld(); err != nil || time.Now().Before(b.uploadAt) {
		return err
	}
	return b.upload(ctx)
}
