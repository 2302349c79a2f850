package file

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/index"
	"github.com/framepipe/framepipe/internal/wait"
)

// maxQueued bounds a run's channels, where the bytes would allow more.
const maxQueued = 1024

// planner turns a sampler's picks into runs, keeps several at work, and queues
// their frames in order. Its goroutine has the index to itself.
type planner struct {
	index *index.Index
	spec  *sample.Spec
	skip  func(pick) bool

	cancel  context.CancelFunc
	working sync.WaitGroup
	// queue is closed after its last item, when err has been set.
	queue chan pending
	err   error
	// current is the item that the reader is taking frames from.
	current pending

	threadRoom, frameRoom, packetRoom *semaphore.Weighted
	// openPlan takes further picks, and waiting are the plans before it.
	openPlan *plan
	waiting  []*plan
	// started are the runs that may still have packets to decode.
	started []*run
	// picked counts the picks, the skipped ones too.
	picked int64
}

// pending is an item of the queue: a run, or else one frame that is already decoded. It holds weight bytes of frameRoom.
type pending struct {
	run    *run
	frame  decodedPick
	weight int64
	// slot is nil except for a run that may have others beside it on a GPU.
	slot *codec.Slot
}

// startPlanner leaves out the picks for which skip is true.
func startPlanner(x *index.Index, spec *sample.Spec, skip func(pick) bool) *planner {
	runsPerThread := 4
	if x.Decoders.Share != nil {
		// While one engine works through a long GOP, each of the others may finish many short ones.
		runsPerThread = maxRunPackets / minSplitRun
	}
	p := &planner{index: x, spec: spec, skip: skip, queue: make(chan pending, runsPerThread*x.Decoders.Threads)}
	p.threadRoom = semaphore.NewWeighted(int64(x.Decoders.Threads))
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
	return int64(p.index.Decoders.Threads * budget.ahead[p.index.Decoders.Backend])
}

// window is how many frames one decoder may have waiting.
func (p *planner) window() int {
	return max(2, budget.ahead[p.index.Decoders.Backend]/p.index.FrameBytes)
}

func (p *planner) plan(ctx context.Context) error {
	t := p.index.Timeline(ctx)
	picks, err := p.spec.Picks(t)
	if err = cmp.Or(t.Err, err); err != nil {
		return err
	}
	p.index.Expect(picks)
	for pick := range picks {
		if err := cmp.Or(t.Err, ctx.Err()); err != nil {
			return err
		}
		if err := p.take(ctx, pick); err != nil {
			return err
		}
	}
	if t.Err != nil {
		return t.Err
	}
	return p.flush(ctx)
}

func (p *planner) take(ctx context.Context, chosen sample.Pick) error {
	x, ordinal := p.index, p.picked
	info := x.Frame(chosen.Index)
	if info.Missing && !info.Doubtful && p.spec.ClipLength > 0 {
		// A clip keeps its length by repeating the frame that is on screen, under that frame's own index.
		var err error
		if chosen.Index, err = x.Nearest(ctx, chosen.Index); err != nil {
			return err
		}
		info = x.Frame(chosen.Index)
	}
	f := pick{PTS: x.Clock.Duration(info.Time), ordinal: ordinal, orientation: info.Orientation}
	f.Identity = p.spec.Identify(chosen, f.PTS)
	if p.spec.Reorders() {
		f.PTS = clipTime(x, p.spec, ordinal)
	}
	p.picked++
	// Few samplers go back to an earlier frame, and for those it is decoded again.
	if chosen.Position == 0 {
		x.Recent.Forget(chosen.Index)
	}
	if p.skip(f) {
		return nil
	} else if info.Doubtful {
		return index.Unpredictable{Cause: x.Damage()}
	} else if info.Missing && p.spec.Reorders() {
		return fmt.Errorf("frame %d cannot be decoded: %s", chosen.Index, x.Damage()) //nolint:errorlint // starting over cannot help
	} else if info.Missing {
		return nil
	}
	if next := p.openPlan; next != nil && next.admits(chosen.Index, info, chosen.Position > 0, p.serial(next) || next.staysInRun(x, info), x.FrameBytes) {
		next.add(f, info)
		return nil
	}
	if decoded, found := x.Recent.Get(chosen.Index); found {
		return p.deliver(ctx, decodedPick{f, decoded.Picture, decoded.Video})
	}
	p.closeOpenPlan()
	p.openPlan = newPlan(info)
	p.openPlan.add(f, info)
	// Plans wait only to learn how many of them will share the CPU's threads.
	for len(p.waiting) > 0 && (x.Decoders.Share != nil || len(p.waiting)+1 >= x.Decoders.Threads || p.serial(p.waiting[0])) {
		if err := p.dispatch(ctx); err != nil {
			return err
		}
	}
	return nil
}

// serial reports whether a plan is best given all the threads: a decoder that ran
// beside it would soon have to wait for room.
func (p *planner) serial(next *plan) bool {
	d := p.index.Decoders
	return d.Threads == 1 || next.held > p.window() || d.Backend == backend.CPU && (len(next.wanted) > p.window() || next.decodedRange.Decoded)
}

func (p *planner) closeOpenPlan() {
	if p.openPlan != nil {
		p.waiting, p.openPlan = append(p.waiting, p.openPlan), nil
	}
}

func (p *planner) flush(ctx context.Context) error {
	p.closeOpenPlan()
	for len(p.waiting) > 0 {
		if err := p.dispatch(ctx); err != nil {
			return err
		}
	}
	return nil
}

// deliver takes ownership of a frame that needs no decoding. It counts as half the frame budget, so at most two are
// queued.
func (p *planner) deliver(ctx context.Context, f decodedPick) error {
	err := p.flush(ctx)
	if err == nil {
		err = p.enqueue(ctx, pending{frame: f, weight: p.frameBudget() / 2})
	}
	if err != nil {
		f.Picture.Release()
	}
	return err
}

func (p *planner) enqueue(ctx context.Context, d pending) error {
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
	x, next := p.index, p.waiting[0]
	p.waiting = p.waiting[1:]
	if err := x.Confirm(ctx, next.origin, next.last); err != nil {
		return err
	}
	feed, expect := next.steps(x)
	reserved, ahead := 1, p.window()
	if p.serial(next) {
		reserved, ahead = x.Decoders.Threads, 2
	}
	if err := p.threadRoom.Acquire(ctx, int64(reserved)); err != nil {
		return err
	}
	var slot *codec.Slot
	packetRoom := p.packetRoom
	weight := min(int64(min(ahead, len(next.wanted), maxQueued))*int64(x.FrameBytes), p.frameBudget()/int64(x.Decoders.Threads))
	if share := x.Decoders.Share; share != nil && !p.serial(next) {
		var err error
		if slot, err = share.Acquire(ctx, int64(min(len(next.wanted), maxQueued)+codec.SurfacesPerDecoder)*int64(x.FrameBytes)); err != nil {
			return err
		}
		ahead = 2
		if slot.Bytes > 0 {
			ahead = len(next.picks)
		}
		// The slot already covers this run's frames. The next run cannot start until this one has been given all its packets, so
		// each run gets a budget for packets of its own.
		weight, packetRoom = 0, semaphore.NewWeighted(int64(budget.fedPackets))
	}
	threads := min(max(reserved, p.shareOfThreads(len(feed))), len(feed))
	r := &run{
		plan: next, expect: expect, late: next.missing(x), room: packetRoom, decoders: x.Decoders, trusted: !x.Predict,
		packets: make(chan fed, min(len(feed), maxQueued)), frames: make(chan decodedPick, min(ahead, len(next.picks), maxQueued)),
	}
	defer close(r.packets)
	p.started = append(slices.DeleteFunc(p.started, func(r *run) bool { return len(r.packets) == 0 }), r)
	p.working.Go(func() {
		defer p.threadRoom.Release(int64(reserved))
		defer slot.ReleaseEngine()
		r.work(ctx, threads)
	})
	if r.feedErr = p.enqueue(ctx, pending{run: r, weight: weight, slot: slot}); r.feedErr == nil {
		r.feedErr = p.feed(ctx, r, feed)
	} else {
		slot.ReleaseMemory()
	}
	return r.feedErr
}

// shareOfThreads divides the threads among the last runs by the packets that each has to go,
// so that they end together. Until then, one thread for each run costs the least.
func (p *planner) shareOfThreads(packets int) int {
	if p.openPlan != nil {
		return 1
	}
	all := packets
	for _, r := range p.started {
		all += len(r.packets)
	}
	for _, next := range p.waiting {
		feed, _ := next.steps(p.index)
		all += len(feed)
	}
	return (p.index.Decoders.Threads*packets + all - 1) / all
}

func (p *planner) feed(ctx context.Context, r *run, steps []step) error {
	load := p.index.LoadFirst
	for _, s := range steps {
		if s.standIn {
			load = p.index.LoadStandIn
		}
		packet, err := load(ctx, s.packet)
		if err != nil {
			return err
		}
		next := fed{packet, s.wanted, int64(min(codec.PacketCost(packet), budget.fedPackets))}
		if err := r.room.Acquire(ctx, next.weight); err != nil {
			packet.Free()
			return err
		}
		r.packets <- next // the run takes them all, even once it has failed
		load = p.index.Load
	}
	return nil
}

// next returns the next frame, or the error that ended the work: io.EOF at best.
// It may be called again after an error of the context.
func (p *planner) next(ctx context.Context) (decodedPick, error) {
	for {
		if p.current.run == nil {
			d, more, err := wait.Receive(ctx, p.queue)
			if !more {
				if err == nil {
					err = p.err
				}
				return decodedPick{}, err
			} else if d.run == nil {
				p.frameRoom.Release(d.weight)
				return d.frame, nil
			}
			p.current = d
		}
		f, more, err := wait.Receive(ctx, p.current.run.frames)
		if more || err != nil {
			return f, err
		}
		ended := p.current
		p.current = pending{}
		ended.slot.ReleaseMemory()
		p.frameRoom.Release(ended.weight)
		if ended.run.err != nil {
			return decodedPick{}, ended.run.err
		}
	}
}

// stop ends the work, releases the frames that wait, and gives the index back.
func (p *planner) stop() {
	p.cancel()
	p.working.Wait()
	p.current.release()
	for d := range p.queue {
		d.release()
	}
}

func (d pending) release() {
	if d.frame.Picture != nil {
		d.frame.Picture.Release()
	}
	if d.run != nil {
		for f := range d.run.frames {
			f.Picture.Release()
		}
	}
	d.slot.ReleaseMemory()
}
