package decode

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// table is an MP4 file's account of its packets.
type table []libav.Sample

// readTable returns nil unless the file has a table of all its packets, and a plain one.
func (o *object) readTable(stream int) (table, error) {
	moov, err := o.findBox(span{0, o.size}, "moov")
	if err != nil || moov == (span{}) {
		return nil, err
	}
	if fragments, err := o.findBox(moov, "mvex"); err != nil || fragments != (span{}) {
		return nil, err
	}
	samples, err := libav.Samples(&objectReader{object: o}, stream)
	if err != nil || !table(samples).isPlain(o.size) {
		return nil, err
	}
	return samples, nil
}

// findBox returns the contents of the first box of a kind, or the zero span.
func (o *object) findBox(within span, kind string) (span, error) {
	const maxBoxes = 64
	for range maxBoxes {
		var header [16]byte
		for got := 0; got < len(header) && within.start+int64(got) < within.end; {
			n, err := o.read(header[got:], within.start+int64(got), 0)
			if got += n; err != nil {
				return span{}, err
			}
		}
		size, skip := int64(binary.BigEndian.Uint32(header[:])), int64(8)
		if size == 1 {
			size, skip = int64(binary.BigEndian.Uint64(header[8:])), 16
		}
		if size < skip || size > within.end-within.start {
			break
		} else if string(header[4:8]) == kind {
			return span{within.start + skip, within.start + size}, nil
		}
		within.start += size
	}
	return span{}, nil
}

// isPlain holds if the file has every packet, once and in order, and an edit list only trims the ends.
func (t table) isPlain(fileSize int64) bool {
	var end int64
	for _, s := range t {
		if s.Position < end || s.Shown == libav.NoTimestamp || s.Corrupt || s.NewHeaders {
			return false
		}
		end = s.Position + int64(s.Size)
	}
	shown := slices.SortedFunc(slices.Values(t), func(a, b libav.Sample) int { return cmp.Compare(a.Shown, b.Shown) })
	parts := slices.CompactFunc(shown, func(a, b libav.Sample) bool { return a.Hidden == b.Hidden })
	parts = slices.DeleteFunc(parts, func(s libav.Sample) bool { return s.Hidden })
	return len(parts) == 1 && t[0].Key && end <= fileSize
}

// bytesOf is where the packets from first up to end lie.
func (t table) bytesOf(first, end int) span {
	return span{t[first].Position, t[end-1].Position + int64(t[end-1].Size)}
}

// records takes each packet for one picture, each key frame for an entry, and whatever is
// shown before its key frame for a leading picture.
func (t table) records() []record {
	records := make([]record, len(t))
	var key *record
	for i, s := range t {
		r := &records[i]
		*r = record{Label: s.Label, picture: bitstream.Picture{Order: int64(s.Shown), Key: s.Key}, frame: noFrame, unread: true}
		if s.Key {
			key, r.picture.Entry = r, bitstream.Closed
		} else if s.Shown < key.Shown {
			key.picture.Entry, r.picture.Leading = bitstream.Open, true
		}
	}
	return records
}

const (
	// openingSize holds a key frame's headers, and the text that encoders put with them.
	openingSize    = 4096
	openingsAtOnce = 32
)

// checkOpenings reads the first bytes of some key frames, the stream's first among them. Each must be an
// entry, and none may bring other headers or an orientation, which would stay in force for the GOPs after it.
func (o *object) checkOpenings(ctx context.Context, stream *libav.Stream, keys []libav.Sample) error {
	inspector := bitstream.NewInspector(stream.Codec, stream.Headers, func() (int64, bool) { return 0, true })
	var headers []byte
	for batch := range slices.Chunk(keys, 8*openingsAtOnce) {
		heads := make([][]byte, len(batch))
		if err := cmp.Or(ctx.Err(), do(o.ctx, func() error { return o.readOpenings(ctx, batch, heads) })); err != nil {
			return err
		}
		for _, head := range heads {
			opening := bitstream.Opening(stream.Codec, stream.Headers, head)
			picture, problem := inspector.Inspect(opening)
			if headers == nil {
				headers = inspector.Carried()
			}
			turns := bitstream.ReadTurn(stream.Codec, stream.Headers, opening).Stated
			if problem != nil || turns || picture.Irregular || picture.Entry == bitstream.NoEntry || !bytes.Equal(headers, inspector.Carried()) {
				return errTable
			}
		}
	}
	return nil
}

func (o *object) readOpenings(ctx context.Context, keys []libav.Sample, heads [][]byte) error {
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(openingsAtOnce)
	for i, key := range keys {
		reads.Go(func() error {
			heads[i] = make([]byte, min(key.Size, openingSize))
			_, err := o.ReadAt(ctx, heads[i], key.Position)
			return err
		})
	}
	return reads.Wait()
}
