package index

import (
	"cmp"
	"slices"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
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

// infos takes each packet for one picture, each key frame for an entry, and whatever is
// shown before its key frame for a leading picture.
func (t sampleTable) infos() []Packet {
	infos := make([]Packet, len(t))
	var key *Packet
	for i, s := range t {
		r := &infos[i]
		*r = Packet{Label: s.Label, Picture: bitstream.Picture{Order: int64(s.Shown), Key: s.Key}, Frame: NoFrame, size: int32(s.Size), Unread: true}
		if s.Key {
			key, r.Picture.Entry = r, bitstream.Closed
		} else if s.Shown < key.Shown {
			key.Picture.Entry, r.Picture.Leading = bitstream.Open, true
		}
	}
	return infos
}
