package demux

import (
	"context"
	"encoding/binary"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/codec/libav"
)

// Samples is libav.Samples for a file that may have fragments, whose table would not list every packet.
func (o *Object) Samples(stream int, take func(libav.Sample) bool) (whole bool, err error) {
	moov, err := o.findBox(Span{0, o.Size}, "moov")
	if err != nil || moov == (Span{}) {
		return false, err
	}
	if fragments, err := o.findBox(moov, "mvex"); err != nil || fragments != (Span{}) {
		return false, err
	}
	if file, isLocal := o.Ranges.(localFile); isLocal { // the Object would keep the table in memory
		return libav.Samples(localSource{file, o.Size}, stream, take)
	}
	return libav.Samples(&objectReader{object: o}, stream, take)
}

// findBox returns the contents of the first box of a kind, or the zero span.
func (o *Object) findBox(within Span, kind string) (Span, error) {
	const maxBoxes = 64
	for range maxBoxes {
		var header [16]byte
		for got := 0; got < len(header) && within.Start+int64(got) < within.End; {
			n, err := o.read(header[got:], within.Start+int64(got), 0)
			got += n
			if err != nil {
				return Span{}, err
			}
		}
		size, skip := int64(binary.BigEndian.Uint32(header[:])), int64(8)
		if size == 1 {
			size, skip = int64(binary.BigEndian.Uint64(header[8:])), 16
		}
		if size < skip || size > within.End-within.Start {
			break
		} else if string(header[4:8]) == kind {
			return Span{within.Start + skip, within.Start + size}, nil
		}
		within.Start += size
	}
	return Span{}, nil
}

// ReadSpans reads many small parts side by side, and does not keep them.
func (o *Object) ReadSpans(ctx context.Context, spans []Span) ([][]byte, error) {
	const atOnce = 32
	parts := make([][]byte, len(spans))
	return parts, do(o.ctx, func() error {
		reads, ctx := errgroup.WithContext(ctx)
		reads.SetLimit(atOnce)
		for i, span := range spans {
			reads.Go(func() error {
				parts[i] = make([]byte, span.End-span.Start)
				_, err := o.ReadAt(ctx, parts[i], span.Start)
				return err
			})
		}
		return reads.Wait()
	})
}
