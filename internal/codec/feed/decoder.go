// Package feed decodes a stream of packets that has no index and cannot be read again, in bounded memory. It keeps the
// packets since the last key frame, so that it can change the back end without losing a frame or giving one twice.
package feed

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// Settings may change at any time. Those of the back end and the threads take effect at a key frame.
type Settings struct {
	backend.Request
	// Threads is for the CPU. Zero gives a paced session one, until the host is Behind.
	Threads int
	Behind  bool
	// KeysOnly says that no other frames are wanted.
	KeysOnly bool
	// DropDamaged withholds the frames from any damage up to the next key frame.
	DropDamaged bool
}

// Listener hears what a decoder does. It is called only from Next.
type Listener interface {
	NewStage(backend.Request) *backend.Stage
	// Lose hears how many frames will never be given.
	Lose(frames int64)
	// Index is the next frame's, for warnings.
	Index() int64
	Warn(text string)
}

// Host supplies a Decoder.
type Host[T any] interface {
	Listener
	// Take gives up the next unit. Any error but the context's drains the decoder, and is then what Next returns.
	Take(context.Context) (*Unit[T], error)
	Settings() Settings
	// Enter hears of a session's first unit. After an error it hears of it again.
	Enter(context.Context, *Unit[T]) error
	// Meet hears of each unit that comes while nothing is being decoded. Its error is what Next returns.
	Meet(*Unit[T]) error
	// Skip hears of each frame that was left out as no key frame, in display order.
	Skip(*Unit[T])
}

// Frame is a decoded frame, with its orientation.
type Frame[T any] struct {
	libav.Frame
	// Unit is the one that it came with. The payload may be gone.
	Unit *Unit[T]
	// Newest is set on the first frame of each pass, and is the last unit that the decoder was given.
	Newest *Unit[T]
	// Unwanted is set if only key frames were wanted when this one arrived.
	Unwanted bool
}

// Decoder decodes a host's units in passes. Each pass starts at a key frame, and lasts until there is a gap, a new
// session, or a change of back end or threads.
type Decoder[T any] struct {
	Counts codec.Counts

	host     Host[T]
	session  *Session
	stage    *backend.Stage
	decoders *codec.Decoders
	// threads is how many the decoders were made with.
	threads int
	pass    *codec.Pass
	// fresh is set until the pass has given a frame, and gave once the session has.
	fresh, gave bool

	// ahead has been taken, and is not yet in the backlog.
	ahead   *Unit[T]
	backlog backlog[T]
	// keysOnly is set while only the backlog's first unit is decoded, as only key frames are
	// wanted. The others wait, in case they turn out to be needed.
	keysOnly bool
	// replaying is set while frames that were skipped are decoded after all, because later ones need them.
	replaying bool
	// drained is set while the backlog waits for the unit after errDrain.
	drained bool

	// orientations follows the session's orientation, and hasOrientation is set once a unit has stated one.
	orientations   bitstream.OrientationState
	hasOrientation bool
	damageLog      damageLog
}

// NewDecoder returns a decoder, for the caller to close.
func NewDecoder[T any](host Host[T]) *Decoder[T] { return &Decoder[T]{host: host} }

// Next returns the next frame, whose picture the caller then owns. It may be called again after an error of the context.
func (d *Decoder[T]) Next(ctx context.Context) (f Frame[T], err error) {
	for f.Unit == nil && err == nil {
		if d.pass == nil {
			err = d.begin(ctx)
		} else {
			f, err = d.step(ctx)
		}
	}
	return f, err
}

// step may return neither a frame nor an error.
func (d *Decoder[T]) step(ctx context.Context) (none Frame[T], _ error) {
	f, err := d.pass.Next(ctx)
	switch {
	case err == nil && (f.Concealed || f.MissingReference) && !d.tolerates(libav.ErrDamaged):
		f.Release()
		d.abandon()
	case err == nil:
		return d.accept(f), nil
	case errors.Is(err, io.EOF):
		d.stopPass()
		if !d.keysOnly && !d.drained {
			d.backlog.forget(len(d.backlog.units))
		}
	case errors.Is(err, errReplay):
		d.stopPass()
	case isPause(ctx, err):
		return none, err
	default:
		return none, d.recover(err)
	}
	return none, nil
}

// isPause reports whether an error only means that the next unit has not come yet.
func isPause(ctx context.Context, err error) bool {
	return errors.Is(err, errNotYet) || err != nil && errors.Is(err, ctx.Err())
}

// accept takes ownership of a frame, and drops one that has been given before.
func (d *Decoder[T]) accept(f libav.Frame) (out Frame[T]) {
	u, fresh := d.backlog.unitOf(f), d.fresh
	d.fresh = false
	if u == nil {
		f.Release()
		return out
	}
	if fresh && u.Entry && !u.isClosedKey() {
		d.lose(d.backlog.dropLeading())
	}
	d.stage.Used(d.decoders.Backend)
	d.gave, d.damageLog.inARow, d.replaying = true, 0, d.replaying && u.unwanted
	out = Frame[T]{Frame: f, Unit: u, Unwanted: d.replaying}
	out.Video.Orientation = cmp.Or(d.orientations.Show(u.orientation), f.Video.Orientation)
	if fresh {
		out.Newest = d.backlog.units[d.backlog.fed-1]
	}
	return out
}

// lose does not count what comes before a session's first frame.
func (d *Decoder[T]) lose(frames int64) {
	if d.gave {
		d.host.Lose(frames)
	}
}

func (d *Decoder[T]) stopPass() {
	if d.pass != nil {
		d.pass.Close()
		d.pass = nil
	}
}

// startPass starts at the backlog's first unit.
func (d *Decoder[T]) startPass() (err error) {
	if t := d.host.Settings(); d.decoders == nil || d.isRetuned(t) {
		d.closeDecoders()
		if d.stage == nil || d.stage.Request != t.Request {
			d.stage = d.host.NewStage(t.Request)
		}
		d.threads = d.threadsFor(t)
		if d.decoders, err = codec.NewDecoders(d.session.Stream, d.stage, d.threads, &d.Counts); err != nil {
			return err
		}
		d.decoders.LowLatency = d.session.Paced
	}
	// A decoder that has been used may be reused only from a key frame that needs nothing before it.
	reuse := d.backlog.units[0].isClosedKey()
	d.fresh = true
	if d.pass, err = d.decoders.Start(d.decoders.Threads, reuse, d.supply); err == nil {
		return nil
	}
	return d.recover(err)
}

func (d *Decoder[T]) isRetuned(t Settings) bool {
	return t.Request != d.stage.Request || d.threadsFor(t) != d.threads
}

// Threads is how many decoded the last frame. Each but the first holds a frame back.
func (d *Decoder[T]) Threads() int { return d.threads }

// threadsFor gives a paced input one thread for as long as that keeps up.
func (d *Decoder[T]) threadsFor(t Settings) int {
	const fullHD, mostForLatency = 1920 * 1088, 4
	switch shape := d.session.Stream.Video.Shape; {
	case t.Threads > 0 || !d.session.Paced:
		return cmp.Or(t.Threads, codec.Threads(1))
	case t.Behind || shape.Width*shape.Height > fullHD:
		return min(codec.Threads(1), mostForLatency)
	}
	return 1
}

func (d *Decoder[T]) closeDecoders() {
	if d.decoders != nil {
		d.decoders.Close()
		d.decoders = nil
	}
}

func (d *Decoder[T]) enter(s *Session) {
	d.leave()
	d.session, d.gave, d.damageLog.falseStarts = s.retain(), false, 0
	d.orientations, d.hasOrientation = bitstream.OrientationState{}, false
}

func (d *Decoder[T]) leave() {
	d.closeDecoders()
	if d.session != nil {
		d.session.release()
		d.session = nil
	}
}

// flush drops every unit, so that decoding goes on from the next entry.
func (d *Decoder[T]) flush() {
	if d.ahead != nil {
		d.ahead.Free()
	}
	d.stopPass()
	d.backlog.forget(len(d.backlog.units))
	d.ahead, d.keysOnly, d.drained = nil, false, false
}

// Close frees the units that the decoder has taken. Pictures already returned stay valid.
func (d *Decoder[T]) Close() {
	d.flush()
	d.leave()
}
