package index

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/source/demux"
)

// Packet is what is remembered of a packet.
type Packet struct {
	libav.Label
	Picture     bitstream.Picture
	orientation bitstream.OrientationTag
	// checksum identifies the packet when it is read again.
	checksum uint32
	// Frame is the index of the packet's frame, or NoFrame.
	Frame int32
	// Unread is set where all of this is a guess from the sample table.
	Unread bool
}

// NoFrame is the frame of a packet that gives none, or whose frame has not been listed yet.
const NoFrame = -1

// packetTable numbers a stream's packets in the order in which the demuxer gives them, and can return any of them by its
// number.
type packetTable struct {
	infos []Packet
	// carried holds, for each entry, the headers that must go in front of it.
	carried map[int][]byte
	// unpredictable is why no more of the stream can be planned, once that is so.
	unpredictable error
	damage        readDamage
	// orientations follows the orientation through the frames so far. Hidden frames count too, and those before packet passed have
	// been taken in.
	orientations bitstream.OrientationState
	passed       int
	// still is nil unless the file is one picture.
	still *frame.Still

	timestampMode timestampMode
	// nextStamp is the packet whose timestamp is next, where frames do not have their own.
	nextStamp int

	stream *libav.Stream
	// scanner is nil at the end of the file.
	scanner *libav.Demuxer
	// inspector is nil where the packets are not inspected.
	inspector *codec.Inspector

	// recent are the last packets scanned.
	recent                               []*libav.Packet
	recentBytes, recentBudget, minRecent int
	cursor                               cursor
	// longest is Options.MaxGOP.
	longest int
	// sparseRead is nil if every packet is scanned.
	sparseRead *sparseRead
}

// newPacketTable takes ownership of the demuxer. Without inspect, every packet is irregular.
func newPacketTable(demuxer *libav.Demuxer, reopen func() (*libav.Demuxer, error), stream *libav.Stream, inspect bool) *packetTable {
	t := &packetTable{carried: map[int][]byte{}, stream: stream, scanner: demuxer, cursor: cursor{reopen: reopen}}
	t.damage.hasSeams, t.damage.isPlaylist = codec.HasSeams(stream), demuxer.IsPlaylist()
	t.minRecent = 1
	if codec.ReordersFreely(stream) {
		t.minRecent += timestampLookahead
	}
	if inspect {
		t.recentBudget, t.inspector = Budget.RecentPackets, codec.NewInspector(stream)
	}
	return t
}

// reach scans up to a packet, and reports whether there is such a one.
func (t *packetTable) reach(ctx context.Context, number int) (bool, error) {
	scan := t.scan
	if t.sparseRead != nil {
		scan = t.scanSparse
	}
	for number >= len(t.infos) && t.scanner != nil {
		if err := cmp.Or(ctx.Err(), scan()); err != nil {
			return false, err
		}
	}
	return number < len(t.infos), nil
}

func (t *packetTable) scan() error {
	packet, damage, err := t.scanner.Next()
	doubtful := t.damage.weigh(len(t.infos), packet, damage)
	if errors.Is(err, io.EOF) {
		t.endScan()
		return nil
	} else if err != nil {
		return err
	}
	t.infos = append(t.infos, t.describe(packet, doubtful))
	t.recent, t.recentBytes = append(t.recent, packet), t.recentBytes+codec.PacketCost(packet)
	for t.recentBytes > t.recentBudget && len(t.recent) > t.minRecent {
		t.recentBytes -= codec.PacketCost(t.recent[0])
		t.recent[0].Free()
		t.recent = t.recent[1:]
	}
	return nil
}

func (t *packetTable) endScan() {
	t.cursor.adopt(t.scanner, len(t.infos))
	t.scanner = nil
}

// describe returns what is to be remembered of the next packet.
func (t *packetTable) describe(packet *libav.Packet, doubtful bool) Packet {
	r := Packet{Label: packet.Label, Picture: bitstream.Picture{Irregular: true}, Frame: NoFrame}
	r.checksum, r.OnlyHeaders = crc32.Checksum(packet.Data(), demux.Checksums), bitstream.OnlyHeaders(t.stream.Codec, t.stream.Headers, packet.Data())
	r.orientation = bitstream.ReadOrientation(t.stream.Codec, t.stream.Headers, packet.Data())
	if len(t.infos) == 0 {
		t.still = describeStill(t.stream, t.scanner, packet)
	} else {
		last := &t.infos[len(t.infos)-1]
		last.orientation = last.orientation.Before(r.orientation)
	}
	if t.inspector != nil {
		t.inspect(packet, &r, doubtful)
	}
	return r
}

// orientationOf returns what the bitstream says of the next frame, which came with that packet.
func (t *packetTable) orientationOf(packet int) frame.Orientation {
	if packet < 0 || packet >= len(t.infos) { // a decoder may make up a frame
		return t.orientations.Show(bitstream.OrientationTag{})
	}
	for ; t.passed < packet; t.passed++ {
		if r := &t.infos[t.passed]; r.Hidden {
			t.orientations.Show(r.orientation)
		}
	}
	return t.orientations.Show(t.infos[packet].orientation)
}

func (t *packetTable) inspect(packet *libav.Packet, r *Packet, damaged bool) {
	picture, carried, problem := t.inspector.Read(packet)
	r.Picture = picture
	t.unpredictable, r.Key = cmp.Or(t.unpredictable, codec.NeedsLibavcodec(t.stream, packet), problem), r.Picture.Key
	r.Picture.Irregular = r.Picture.Irregular || damaged
	if r.Picture.Irregular || r.Key && !bitstream.AlphaRestarts(t.stream.Codec, packet.Alpha()) {
		r.Picture.Entry = bitstream.NoEntry
	}
	// The first packet goes to a new decoder as it is: bytes in front of it could change how its damage is concealed.
	if r.Picture.Entry != bitstream.NoEntry && len(carried) > 0 && len(t.infos) > 0 {
		t.carried[len(t.infos)] = carried
	}
}

// load returns a packet for the caller to free, or io.EOF for one past the last.
func (t *packetTable) load(ctx context.Context, number int) (packet *libav.Packet, err error) {
	if found, err := t.reach(ctx, number); !found {
		return nil, cmp.Or(err, io.EOF)
	}
	if t.infos[number].orientation.AwaitsNext() {
		if _, err := t.reach(ctx, number+1); err != nil {
			return nil, err
		}
	}
	if i := number - (len(t.infos) - len(t.recent)); i >= 0 {
		packet = t.recent[i].Clone()
	} else if t.sparseRead != nil && t.sparseRead.kept[number] != nil {
		packet = t.sparseRead.kept[number].Clone()
	} else if t.infos[number].Unread {
		return nil, ErrSampleTable
	} else if packet, err = t.cursor.read(ctx, t.infos, number); err != nil {
		return nil, err
	}
	packet.SetNumber(number, t.infos[number].Label)
	return packet, nil
}

// LoadFirst is Load for the packet that a decoder starts with.
func (x *Index) LoadFirst(ctx context.Context, number int) (*libav.Packet, error) {
	t := x.packets
	packet, err := t.load(ctx, number)
	if err != nil {
		return nil, err
	}
	return codec.PrepareFirst(t.stream, packet, t.carried[number])
}

// LoadStandIn makes a packet to replace an H.264 reference frame that no wanted frame uses. It has the same numbering, and
// skips every macroblock.
func (x *Index) LoadStandIn(_ context.Context, number int) (*libav.Packet, error) {
	t := x.packets
	r := &t.infos[number]
	packet, err := libav.NewPacket(r.Picture.StandIn.Packet(t.inspector.Inspector))
	if err == nil {
		packet.StandIn = true
		packet.SetNumber(number, r.Label)
	}
	return packet, err
}

func (t *packetTable) close() {
	for _, packet := range t.recent {
		packet.Free()
	}
	if t.sparseRead != nil {
		for _, packet := range t.sparseRead.kept {
			packet.Free()
		}
	}
	if t.scanner != nil {
		t.scanner.Close()
	}
	t.inspector.Close()
	t.cursor.close()
}
