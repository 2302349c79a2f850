package file

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/source/index"
)

// run carries out a plan on a decoder of its own, and checks every frame that comes
// out against the index.
type run struct {
	*plan
	expect []step
	// late are the packets whose frames, if they come at all, come too late to be given.
	late []int
	// packets come from the planner, and hold part of room until they are taken.
	packets chan fed
	room    *semaphore.Weighted
	// feedErr, if set before packets is closed, is why some never came.
	feedErr error
	// frames is closed after the last pick, or after err has been set.
	frames chan decodedPick
	err    error

	decoders *codec.Decoders
	// trusted is set where the index came from decoding the whole stream. Damage is then passed over, since decoding again
	// could do no better.
	trusted bool
}

type fed struct {
	packet *libav.Packet
	wanted bool
	weight int64
}

var (
	errUnexpectedFrame  = errors.New("the decoder gives other frames than the packets promise")
	errMissingReference = errors.New("a reference frame is missing")
)

func (r *run) work(ctx context.Context, threads int) {
	// The first packet needs the container's headers, which a used decoder may have replaced.
	p, err := r.decoders.Start(threads, !r.decodedRange.Decoded && r.origin > 0, r.supply)
	if err == nil {
		err = r.decode(ctx, p)
		p.Close()
	}
	r.err = err
	close(r.frames)
	for left := range r.packets {
		left.packet.Free()
		r.room.Release(left.weight)
	}
}

func (r *run) supply(ctx context.Context) (*libav.Packet, bool, error) {
	if ctx.Err() != nil {
		return nil, false, ctx.Err()
	}
	next, more := <-r.packets
	if !more {
		return nil, false, cmp.Or(r.feedErr, io.EOF)
	}
	r.room.Release(next.weight)
	return next.packet, next.wanted, nil
}

func (r *run) decode(ctx context.Context, p *codec.Pass) error {
	uses, held := map[int64]int{}, map[int64]libav.Frame{}
	for _, pick := range r.picks {
		uses[pick.Index]++
	}
	defer func() {
		for _, f := range held {
			f.Release()
		}
	}()
	picks := r.picks
	for _, expected := range r.expect {
		f, err := r.receive(ctx, p, expected)
		if err != nil {
			return err
		} else if !expected.wanted {
			f.Release()
			continue
		}
		for held[expected.frame] = f; len(picks) > 0 && picks[0].Index <= expected.frame; picks = picks[1:] {
			f := held[picks[0].Index]
			pick := decodedPick{picks[0], f.Picture.Retain(), f.Video}
			uses[pick.Index]--
			if uses[pick.Index] == 0 {
				delete(held, pick.Index)
				f.Release()
			}
			select {
			case r.frames <- pick:
			case <-ctx.Done():
				pick.Picture.Release()
				return ctx.Err()
			}
		}
	}
	return nil
}

// receive returns the next frame, if it is the one expected.
func (r *run) receive(ctx context.Context, p *codec.Pass, expected step) (libav.Frame, error) {
	// The damage in a range that was indexed by decoding it has been noted already.
	tolerant := r.decodedRange.Decoded && r.decoders.Backend == backend.CPU
	for {
		f, err := p.Next(ctx)
		switch {
		case errors.Is(err, libav.ErrDamaged) && tolerant:
			continue
		case errors.Is(err, io.EOF):
			err = errUnexpectedFrame
		case errors.Is(err, libav.ErrDamaged) && r.decoders.Backend == backend.CPU:
		case err != nil:
			return f, err
		case r.decodedRange.Decoded && (r.decodedRange.Precedes(f) || slices.Contains(r.late, f.Packet)):
			f.Release()
			continue
		case f.Concealed && !tolerant:
			err = libav.ErrDamaged
		case f.MissingReference && !tolerant:
			err = errMissingReference // the plan may have left it out, so only a full decode can call it damage
		case f.Packet != expected.packet && (!tolerant || !r.trusted), f.Picture == nil && expected.wanted:
			err = errUnexpectedFrame
		default:
			return f, nil
		}
		f.Release()
		if errors.Is(err, libav.ErrDamaged) {
			err = codec.AtFrame(err, expected.frame)
		}
		if r.decoders.Backend == backend.GPU {
			return f, codec.GPUError{Err: err}
		}
		return f, index.Unpredictable{Cause: err}
	}
}
