package codec

import (
	"context"
	"errors"
	"io"

	"github.com/framepipe/framepipe/internal/codec/libav"
)

// maxFailures bounds the errors in a row that take no packet and give no frame,
// so that a decoder that never recovers cannot hang a run.
const maxFailures = 1000

// Supply returns the next packet, for the pass to free, and says whether its frame is wanted. After the last it returns
// io.EOF.
type Supply func(context.Context) (packet *libav.Packet, wanted bool, err error)

// Pass feeds one decoder with packets, and returns its frames.
type Pass struct {
	decoder Decoder
	supply  Supply

	ended    bool
	failures int
}

// Next returns the next frame or io.EOF. It may be called again after an error
// that is libav.ErrDamaged or the context's.
func (p *Pass) Next(ctx context.Context) (libav.Frame, error) {
	for {
		f, ready, err := p.decoder.Receive()
		switch {
		case ready:
			p.failures = 0
			return f, nil
		case err != nil && p.failures < maxFailures:
			p.failures++
			return f, err
		case p.ended:
			return f, io.EOF
		}
		if err := p.feed(ctx); err != nil {
			return f, err
		}
	}
}

func (p *Pass) feed(ctx context.Context) error {
	packet, wanted, err := p.supply(ctx)
	p.ended = errors.Is(err, io.EOF)
	if p.ended {
		return p.decoder.Send(nil, false)
	} else if err != nil {
		return err
	}
	defer packet.Free()
	p.failures = 0
	return p.decoder.Send(packet, wanted)
}

// Close closes the decoder.
func (p *Pass) Close() { p.decoder.Close() }
