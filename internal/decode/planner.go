package decode

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/sample"
)

// maxQueued bounds a run's channels, where the bytes would allow more.
const maxQueued = 1024

// planner turns a sampler's picks into runs, keeps several at work, and queues
// their frames in order. Its goroutine has the index to itself.
type planner struct {
	index *index
	spec  *sample.Spec
	skip  func(Frame) bool

	cancel  context.CancelFunc
	working sync.WaitGroup
	// queue is closed after the last delivery, when err has been set.
	queue chan delivery
	err   error
	// playing is the delivery that the reader is taking frames from.
	playing delivery

	lanes, frameRoom, packetRoom *semaphore.Weighted
	// gathering takes further picks, and waiting are the plans before it.
	gathering *plan
	waiting   []*plan
	// started are the runs that may still have packets to decode.
	started []*run
	// picked counts the picks, the skipped ones too.
	picked int64
}

// delivery is a run, or else one frame. It holds weight bytes of the frameRoom.
type delivery struct {
	run    *run
	frame  Frame
	weight int64
	// berth is nil except for a run that may have others beside it on a GPU.
	berth *berth
}

// startPlanner leaves out the picks for which skip is true.
func startPlanner(x *index, spec *sample.Spec, skip func(Frame) bool) *planner {
	runsPerThread := 4
	if x.decoders.seat != nil {
		// While one engine works through a long GOP, each of the others may finish many short ones.
		runsPerThread = maxRunPackets / minSplitRun
	}
	p := &planner{index: x, spec: spec, skip: skip, queue: make(chan delivery, runsPerThread*x.decoders.threads)}
	p.lanes = semaphore.NewWeighted(int64(x.decoders.threads))
	p.frameRoom, p.packetRoom = semaphore.NewWeighted(p.frameBudget()), semaphore.NewWeighted(int64(budget.fedPackets))
	var ctx context.Context
	ctx, p.cancel = context.WithCancel(context.Background())
	p.working.Go(func() {
		defer close(p.queue)
		p.err = cmp.Or(p.plan(ctx), io.EOF)
	})
	return p
}

func (p *planner) frameBudget() int64 {
	return int64(p.index.decoders.threads * budget.lane[p.index.decoders.backend])
}

// window is how many frames one decoder may have waiting.
func (p *planner) window() int { return max(2, budget.lane[p.index.decoders.backend]/p.index.largest) }

func (p *planner) plan(ctx context.Context) error {
	if err := p.index.abridge(ctx, p.spec); err != nil {
		return err
	}
	t := &timeline{ctx: ctx, index: p.index}
	picks, err := p.spec.Picks(t)
	if err = cmp.Or(t.err, err); err != nil {
		return err
	}
	for pick := range picks {
		if err := cmp.Or(t.err, ctx.Err()); err != nil {
			return err
		}
		if err := p.take(ctx, pick); err != nil {
			return err
		}
	}
	if t.err != nil {
		return t.err
	}
	return p.flush(ctx)
}

func (p *planner) take(ctx context.Context, pick sample.Pick) error {
	x, ordinal := p.index, p.picked
	m := x.moments[pick.Index]
	f := Frame{PTS: x.clock.duration(m.Time), ordinal: ordinal, turn: m.turn}
	f.Identity = frame.Identity{
		Index: pick.Index, Time: f.PTS, Clip: pick.Clip, Clipped: p.spec.ClipLength > 0, RequestedTime: pick.RequestedTime, Requested: p.spec.Tolerance != nil,
	}
	if p.spec.Reorders() {
		f.PTS = x.clipTime(ordinal)
	}
	p.picked++
	// Only with a tolerance can a later pick go further back, and its frame is then decoded again.
	if pick.Position == 0 {
		x.recent.forget(pick.Index)
	}
	if p.skip(f) {
		return nil
	} else if m.doubtful {
		return unpredictable{x.damage}
	}
	if g := p.gathering; g != nil && g.admits(pick.Index, m, pick.Position > 0, p.serial(g) || x.staysInRun(g, m), x.largest) {
		g.add(f, m)
		return nil
	}
	if decoded, found := x.recent.get(pick.Index); found {
		f.Picture, f.Video = decoded.Picture, decoded.Video
		return p.deliver(ctx, f)
	}
	p.closeGathering()
	p.gathering = newPlan(m)
	p.gathering.add(f, m)
	// Plans wait only to learn how many of them will share the CPU's threads.
	for len(p.waiting) > 0 && (x.decoders.seat != nil || len(p.waiting)+1 >= x.decoders.threads || p.serial(p.waiting[0])) {
		if err := p.dispatch(ctx); err != nil {
			return err
		}
	}
	return nil
}

// serial reports whether a plan is best given all the threads: a decoder that ran
// beside it would soon have to wait for room.
func (p *planner) serial(g *plan) bool {
	d := p.index.decoders
	return d.threads == 1 || g.held > p.window() || d.backend == backend.CPU && (len(g.wanted) > p.window() || g.stretch != nil)
}

func (p *planner) closeGathering() {
	if p.gathering != nil {
		p.waiting, p.gathering = append(p.waiting, p.gathering), nil
	}
}

func (p *planner) flush(ctx context.Context) error {
	for p.closeGathering(); len(p.waiting) > 0; {
		if err := p.dispatch(ctx); err != nil {
			return err
		}
	}
	return nil
}

// deliver takes over a frame that needs no decoding. Two of them can wait.
func (p *planner) deliver(ctx context.Context, f Frame) error {
	err := p.flush(ctx)
	if err == nil {
		err = p.enqueue(ctx, delivery{frame: f, weight: p.frameBudget() / 2})
	}
	if err != nil {
		f.Picture.Release()
	}
	return err
}

func (p *planner) enqueue(ctx context.Context, d delivery) error {
	if err := p.frameRoom.Acquire(ctx, d.weight); err != nil {
		return err
	}
	select {
	case p.queue <- d:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// dispatch starts the first waiting plan, and feeds it its packets.
func (p *planner) dispatch(ctx context.Context) error {
	x, g := p.index, p.waiting[0]
	p.waiting = p.waiting[1:]
	feed, expect := g.steps(x)
	lanes, ahead := 1, p.window()
	if p.serial(g) {
		lanes, ahead = x.decoders.threads, 2
	}
	if err := p.lanes.Acquire(ctx, int64(lanes)); err != nil {
		return err
	}
	var b *berth
	packetRoom := p.packetRoom
	weight := min(int64(min(ahead, len(g.wanted), maxQueued))*int64(x.largest), p.frameBudget()/int64(x.decoders.threads))
	if seat := x.decoders.seat; seat != nil && !p.serial(g) {
		var err error
		if b, err = seat.admit(ctx, int64(min(len(g.wanted), maxQueued)+surfacesPerDecoder)*int64(x.largest)); err != nil {
			return err
		}
		if ahead = 2; b.bytes > 0 {
			ahead = len(g.picks)
		}
		// The GPU has counted this run's frames already. The next run cannot start until this
		// one has room for all its packets, so each decoder brings that room with it.
		weight, packetRoom = 0, semaphore.NewWeighted(int64(budget.fedPackets))
	}
	threads := min(max(lanes, p.shareOfThreads(len(feed))), len(feed))
	r := &run{
		plan: g, expect: expect, room: packetRoom, decoders: x.decoders, trusted: !x.predicts,
		packets: make(chan fed, min(len(feed), maxQueued)), frames: make(chan Frame, min(ahead, len(g.picks), maxQueued)),
	}
	defer close(r.packets)
	p.started = append(slices.DeleteFunc(p.started, func(r *run) bool { return len(r.packets) == 0 }), r)
	p.working.Go(func() {
		defer p.lanes.Release(int64(lanes))
		defer b.decoded()
		r.work(ctx, threads)
	})
	if r.starved = p.enqueue(ctx, delivery{run: r, weight: weight, berth: b}); r.starved == nil {
		r.starved = p.feed(ctx, r, feed)
	} else {
		b.emptied()
	}
	return r.starved
}

// shareOfThreads divides the threads among the last runs by the packets that each has to go,
// so that they end together. Until then, one thread for each run costs the least.
func (p *planner) shareOfThreads(packets int) int {
	if p.gathering != nil {
		return 1
	}
	all := packets
	for _, r := range p.started {
		all += len(r.packets)
	}
	for _, g := range p.waiting {
		feed, _ := g.steps(p.index)
		all += len(feed)
	}
	return (p.index.decoders.threads*packets + all - 1) / all
}

func (p *planner) feed(ctx context.Context, r *run, steps []step) error {
	load := p.index.tape.loadFirst
	for _, s := range steps {
		if s.standIn {
			load = p.index.tape.loadStandIn
		}
		packet, err := load(ctx, s.packet)
		if err != nil {
			return err
		}
		next := fed{packet, s.wanted, int64(min(costOf(packet), budget.fedPackets))}
		if err := r.room.Acquire(ctx, next.weight); err != nil {
			packet.Free()
			return err
		}
		r.packets <- next // the run takes them all, even once it has failed
		load = p.index.tape.load
	}
	return nil
}

// next returns the next frame, or the error that ended the work: io.EOF at best.
// It may be called again after an error of the context.
func (p *planner) next(ctx context.Context) (Frame, error) {
	for {
		if p.playing.run == nil {
			d, more, err := receive(ctx, p.queue)
			if !more {
				if err == nil {
					err = p.err
				}
				return Frame{}, err
			} else if d.run == nil {
				p.frameRoom.Release(d.weight)
				return d.frame, nil
			}
			p.playing = d
		}
		f, more, err := receive(ctx, p.playing.run.frames)
		if more || err != nil {
			return f, err
		}
		ended := p.playing
		p.playing = delivery{}
		ended.berth.emptied()
		if p.frameRoom.Release(ended.weight); ended.run.err != nil {
			return Frame{}, ended.run.err
		}
	}
}

func receive[T any](ctx context.Context, from <-chan T) (value T, more bool, err error) {
	select {
	case value, more = <-from:
		return value, more, nil
	case <-ctx.Done():
		return value, false, ctx.Err()
	}
}

// stop ends the work, releases the frames that wait, and gives the index back.
func (p *planner) stop() {
	p.cancel()
	p.working.Wait()
	p.playing.release()
	for d := range p.queue {
		d.release()
	}
}

func (d delivery) release() {
	if d.frame.Picture != nil {
		d.frame.Picture.Release()
	}
	if d.run != nil {
		for f := range d.run.frames {
			f.Picture.Release()
		}
	}
	d.berth.emptied()
}
