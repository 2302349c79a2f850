package index

import (
	"math"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/packed"
	"github.com/framepipe/framepipe/internal/source/demux"
)

// sampleTable is an MP4 file's account of its packets.
type sampleTable struct {
	infos *packed.List[Packet]
	keys  []int
	// reordered is set if any packet is shown before the one in front of it.
	reordered bool
	// key is the last key frame, and last the last packet.
	key, last Packet
	// The frames that are not hidden are shown from earliest to latest.
	earliest, latest libav.Timestamp
}

// readSampleTable fills in the packets. It returns nil unless the file has every packet, once and in order, and an edit
// list only trims the ends.
func readSampleTable(file *demux.Object, stream *libav.Stream, infos *packed.List[Packet]) (*sampleTable, error) {
	t := &sampleTable{infos: infos, earliest: math.MaxInt64, latest: libav.NoTimestamp}
	whole, err := file.Samples(stream.Number, t.add)
	if !whole || t.latest == libav.NoTimestamp || t.last.end() > file.Size {
		return nil, err
	}
	for _, r := range infos.All() {
		if r.Hidden && t.earliest <= r.Shown && r.Shown <= t.latest {
			return nil, nil
		}
	}
	return t, nil
}

// add takes each packet for one picture, each key frame for an entry, and whatever is shown before its key frame for
// a leading picture. It reports whether the packet can follow the others.
func (t *sampleTable) add(s libav.Sample) bool {
	number := t.infos.Len()
	if s.Position < t.last.end() || s.Shown == libav.NoTimestamp || s.Corrupt || s.NewHeaders || number == 0 && !s.Key {
		return false
	}
	r := Packet{Label: s.Label, Picture: bitstream.Picture{Order: int64(s.Shown), Key: s.Key}, size: int32(s.Size), Unread: true}
	if s.Key {
		r.Picture.Entry = bitstream.Closed
		t.key, t.keys = r, append(t.keys, number)
	} else if s.Shown < t.key.Shown {
		t.key.Picture.Entry, r.Picture.Leading = bitstream.Open, true
		t.infos.Set(t.keys[len(t.keys)-1], t.key)
	}
	if !s.Hidden {
		t.earliest, t.latest = min(t.earliest, s.Shown), max(t.latest, s.Shown)
	}
	t.reordered, t.last = t.reordered || number > 0 && s.Shown < t.last.Shown, r
	t.infos.Append(r)
	return true
}

// end is the offset after a packet from a sample table.
func (r Packet) end() int64 { return r.Position + int64(r.size) }
