package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

var (
	// errNotYet leaves the decoder as it is until there is another unit.
	errNotYet = errors.New("the next packet has not come")
	// errDrain drains the decoder. The backlog is kept, since the stream may go on without a key frame.
	errDrain = errors.New("the frames that are held back are wanted")
)

// Pushed is a packet from another program's demuxer.
type Pushed[T any] struct {
	// Packet has a Label with Shown, Key and Corrupt.
	Packet *libav.Packet
	Note   T
	// Delay is how many frames its timestamps show to be reordered, if it is a key frame.
	Delay int
	// Live is set where it comes from a camera, and Discontinuous where it need not follow from the last.
	Live, Discontinuous bool
}

// Pusher is a Decoder for a caller that is handed packets, and so cannot wait for one.
type Pusher[T any] struct {
	decoder *Decoder[T]
	host    pushHost[T]

	// described is the latest description, and inUse that of the maker's session.
	described, inUse libav.Description
	maker            *Maker[T]
	// probed is the last stream whose description was completed.
	probed *libav.Stream
	// failedProbes counts the key frames in a row that could not be decoded, and failure is the last one's cause.
	failedProbes int
	failure      error
}

// NewPusher returns a decoder, for the caller to close.
func NewPusher[T any](request backend.Request, listener Listener) *Pusher[T] {
	p := &Pusher[T]{host: pushHost[T]{Listener: listener, request: request}}
	p.decoder = NewDecoder(&p.host)
	return p
}

// Describe says what the packets that follow are. It must be called before the first.
func (p *Pusher[T]) Describe(d libav.Description) { p.described = d }

// Put takes ownership of a packet. Next must then be called until it has no frame.
func (p *Pusher[T]) Put(in Pushed[T]) (*Unit[T], error) {
	if p.needsSession(in.Packet) {
		if err := p.openSession(in.Live); err != nil {
			in.Packet.Free()
			return nil, err
		}
	}
	u := new(p.maker.Wrap(in.Packet, in.Packet.Shown, nil))
	u.Note, u.Gap = in.Note, in.Discontinuous && p.host.draining
	p.host.waiting, p.host.draining = u, false
	if u.Entry && u.session.Stream != p.probed {
		return u, p.probe(u, in.Delay)
	}
	return u, nil
}

// needsSession lets a new description wait for a key frame, unless the packets cannot be read by the old one. Parsers add
// to theirs as they learn more.
func (p *Pusher[T]) needsSession(next *libav.Packet) bool {
	old, latest := p.inUse, p.described
	return p.maker == nil || latest != old && (next.Key || latest.Codec != old.Codec || (latest.Headers == "") != (old.Headers == ""))
}

func (p *Pusher[T]) openSession(live bool) error {
	stream, err := libav.NewStream(p.described)
	if err != nil {
		return err
	}
	p.closeMaker()
	p.maker, p.inUse = NewMaker[T](&Session{Stream: stream, Camera: live, Paced: live}), p.described
	p.maker.rejoin()
	return nil
}

// probe completes the session's description at its first entry. One that does not serve is passed over.
func (p *Pusher[T]) probe(u *Unit[T], delay int) error {
	stream := u.session.Stream
	packet, err := codec.PrepareFirst(stream, u.Packet.Clone(), u.carried)
	if err != nil {
		return err
	}
	defer packet.Free()
	if !codec.ReordersFreely(stream) {
		delay = 0
	}
	p.failure = stream.Probe(packet, delay, p.probed)
	if p.failure == nil {
		p.probed, p.failedProbes = stream, 0
		return nil
	}
	u.Entry = false
	p.failedProbes++
	if p.failedProbes < maxTries && errors.Is(p.failure, libav.ErrDamaged) {
		return nil
	}
	return p.failure
}

// Next returns the next frame, if the packets so far give one. The caller then owns its picture.
func (p *Pusher[T]) Next() (f Frame[T], found bool, err error) {
	f, err = p.decoder.Next(context.Background())
	if errors.Is(err, errNotYet) || errors.Is(err, errDrain) {
		return f, false, nil
	}
	return f, err == nil, err
}

// Drain has Next give the frames that are held back. Any packet may follow.
func (p *Pusher[T]) Drain() { p.host.draining = true }

// WhyNoFrames explains a stream that has ended without a frame.
func (p *Pusher[T]) WhyNoFrames() error {
	if p.probed != nil {
		return codec.ErrNoFrames
	}
	return cmp.Or(p.failure, fmt.Errorf("%w: the stream has no key frame of %s", codec.ErrNoFrames, p.described.Codec))
}

// Flush drops every packet. Decoding goes on from the next key frame.
func (p *Pusher[T]) Flush() {
	if u := p.host.waiting; u != nil {
		u.Free()
	}
	p.host.waiting, p.host.draining = nil, false
	p.decoder.flush()
	if p.maker != nil {
		p.maker.rejoin()
	}
}

// Close frees the decoder. Pictures already returned stay valid.
func (p *Pusher[T]) Close() {
	p.Flush()
	p.decoder.Close()
	p.closeMaker()
}

func (p *Pusher[T]) closeMaker() {
	if p.maker != nil {
		p.maker.Close()
	}
}

// pushHost is the Host of a Pusher's decoder.
type pushHost[T any] struct {
	Listener
	request  backend.Request
	waiting  *Unit[T]
	draining bool
}

func (h *pushHost[T]) Take(context.Context) (u *Unit[T], err error) {
	u, h.waiting = h.waiting, nil
	switch {
	case u != nil:
		return u, nil
	case h.draining:
		return nil, errDrain
	}
	return nil, errNotYet
}

func (h *pushHost[T]) Settings() Settings                  { return Settings{Request: h.request} }
func (*pushHost[T]) Enter(context.Context, *Unit[T]) error { return nil }
func (*pushHost[T]) Meet(*Unit[T]) error                   { return nil }
func (*pushHost[T]) Skip(*Unit[T])                         {}
