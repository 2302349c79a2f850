package decode

import (
	"errors"
	"fmt"
	"io"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/decode/libav"
)

// maxFailures bounds the errors in a row that yield neither a packet nor a
// frame, so that a demuxer or decoder that never recovers cannot hang a run.
const maxFailures = 1000

// pass is one trip through a file with one decoder.
type pass struct {
	demuxer *libav.Demuxer
	decoder decoder
	backend backend.Choice

	ended    bool
	failures int
}

// next returns the next frame or io.EOF. It may be called again after an error
// that is libav.ErrDamaged.
func (p *pass) next() (libav.Frame, error) {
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
		if err := p.feed(); err != nil {
			return f, err
		}
	}
}

func (p *pass) feed() error {
	packet, err := p.demuxer.Next()
	switch {
	case err == nil:
		p.failures = 0
		corrupt := packet.Corrupt()
		if err := p.decoder.Send(packet); err != nil || !corrupt {
			return err
		}
		return fmt.Errorf("%w (a packet is incomplete)", libav.ErrDamaged)
	case errors.Is(err, libav.ErrRead):
		return err
	case errors.Is(err, io.EOF) || p.failures >= maxFailures:
		p.ended = true
		return p.decoder.Send(nil)
	default:
		p.failures++
		return fmt.Errorf("%w (%w)", libav.ErrDamaged, err)
	}
}

func (p *pass) close() {
	p.decoder.Close()
	p.demuxer.Close()
}
