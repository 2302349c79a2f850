// Package inventory probes many inputs at once in a worker process, and lays out what it finds as a table.
package inventory

import (
	"cmp"
	"context"
	"iter"
	"sync"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/inputs/table"
	"github.com/framepipe/framepipe/internal/probe"
	"github.com/framepipe/framepipe/internal/storage"
)

// Options say how to probe.
type Options struct {
	probe.Options
	Pool *worker.Pool
	// Jobs is how many files are probed at once.
	Jobs int
	// WithSizes asks HTTP servers for the sizes of their files, which costs a request.
	WithSizes bool
}

// Item is what was found of an input.
type Item struct {
	Input *inputs.Input
	// File is zero if the size is unknown.
	File storage.Info
	*probe.Report
}

// maxAhead is how many items may wait in memory behind a slow file.
const maxAhead = 1024

// Probe gives an item for each input in order, until ctx ends.
func Probe(ctx context.Context, all []*inputs.Input, options Options) iter.Seq[Item] {
	options.Threads = codec.Threads(max(1, min(options.Jobs, len(all))))
	return func(yield func(Item) bool) {
		var working sync.WaitGroup
		defer working.Wait()
		ctx, stop := context.WithCancel(storage.WithCertificate(ctx, options.Certificate))
		defer stop()
		started, running := make(chan chan Item, options.Jobs+maxAhead), make(chan struct{}, options.Jobs)
		working.Go(func() {
			defer close(started)
			for _, in := range all {
				found := make(chan Item, 1)
				select {
				case started <- found:
				case <-ctx.Done():
					return
				}
				running <- struct{}{}
				working.Go(func() {
					found <- options.examine(ctx, in)
					<-running
				})
			}
		})
		for found := range started {
			if item := <-found; ctx.Err() != nil || !yield(item) {
				return
			}
		}
	}
}

func (o *Options) examine(ctx context.Context, in *inputs.Input) Item {
	item, err := Item{Input: in}, cmp.Or(ctx.Err(), in.Row.Check())
	for _, name := range table.Bounds { // A row that is cut off before one would come out as having no bound.
		cell, _ := in.Row.Get(name)
		err = cmp.Or(err, cell.Err)
	}
	if err == nil && in.Location != address.Stdin && (o.WithSizes || in.Err != nil || !address.IsURL(in.Location)) {
		item.File, err = in.Stat(ctx)
	}
	if err == nil {
		item.Report, err = o.Pool.Probe(ctx, in.Location, o.Options)
	}
	if err != nil {
		item.Report = &probe.Report{Source: in.Source(), Streams: []probe.Stream{}, Error: address.RedactText(err.Error())}
	}
	return item
}
