package index

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/source/demux"
)

// sampleTable is an MP4 file's account of its packets.
type sampleTable []libav.Sample

// isPlain holds if the file has every packet, once and in order, and an edit list only trims the ends.
func (t sampleTable) isPlain(fileSize int64) bool {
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
func (t sampleTable) bytesOf(first, end int) demux.Span {
	return demux.Span{Start: t[first].Position, End: t[end-1].Position + int64(t[end-1].Size)}
}

// infos takes each packet for one picture, each key frame for an entry, and whatever is
// shown before its key frame for a leading picture.
func (t sampleTable) infos() []Packet {
	infos := make([]Packet, len(t))
	var key *Packet
	for i, s := range t {
		r := &infos[i]
		*r = Packet{Label: s.Label, Picture: bitstream.Picture{Order: int64(s.Shown), Key: s.Key}, Frame: NoFrame, Unread: true}
		if s.Key {
			key, r.Picture.Entry = r, bitstream.Closed
		} else if s.Shown < key.Shown {
			key.Picture.Entry, r.Picture.Leading = bitstream.Open, true
		}
	}
	return infos
}

// checkKeyFrames reads the first bytes of some key frames, the stream's first among them. Each must be an
// entry, and none may bring other headers or an orientation, which would stay in force for the GOPs after it.
func checkKeyFrames(ctx context.Context, o *demux.Object, stream *libav.Stream, keys []libav.Sample) error {
	inspector := bitstream.NewInspector(stream.Codec, stream.Headers, func() (int64, bool) { return 0, true })
	var headers []byte
	for batch := range slices.Chunk(keys, 256) {
		heads, err := o.ReadHeads(ctx, batch)
		if err != nil {
			return err
		}
		for _, head := range heads {
			opening := bitstream.Opening(stream.Codec, stream.Headers, head)
			picture, problem := inspector.Inspect(opening)
			if headers == nil {
				headers = inspector.Carried()
			}
			turns := bitstream.ReadOrientation(stream.Codec, stream.Headers, opening).Stated
			if problem != nil || turns || picture.Irregular || picture.Entry == bitstream.NoEntry || !bytes.Equal(headers, inspector.Carried()) {
				return ErrSampleTable
			}
		}
	}
	return nil
}
