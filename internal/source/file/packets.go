package file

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

// packetInfo is what is remembered of a packet.
type packetInfo struct {
	libav.Label
	picture bitstream.Picture
	turn    bitstream.Turn
	// checksum tells the packet when it is read again.
	checksum uint32
	// frame is the index of the packet's frame, or noFrame while there is none.
	frame int32
	// unread is set where all of this is the guess of an excerpt.
	unread bool
}

const noFrame = -1

// packetTable numbers a stream's packets as one reading from the start gives them, and
// returns any of them by its number. It has one user at a time.
type packetTable struct {
	infos []packetInfo
	// carried holds, for each entry, the headers that must go in front of it.
	carried map[int][]byte
	// unpredictable is why no more of the stream can be planned, once that is so.
	unpredictable error
	damage        readDamage
	// turns has been shown the frames so far, and the hidden ones of the packets before passed.
	turns  bitstream.Turns
	passed int
	// still is nil unless the file is one picture.
	still *frame.Still

	timestampMode timestampMode
	// nextStamp is the packet whose stamp is next, where frames do not have their own.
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
	// longest, if set, is the most packets in a group that is worth reading ahead to predict.
	longest int
	// sparseRead is nil if every packet is scanned.
	sparseRead *sparseRead
}

// newPacketTable takes over the demuxer. Without inspect, every packet is irregular.
func newPacketTable(demuxer *libav.Demuxer, reopen func() (*libav.Demuxer, error), stream *libav.Stream, inspect bool) *packetTable {
	t := &packetTable{carried: map[int][]byte{}, stream: stream, scanner: demuxer, cursor: cursor{reopen: reopen}}
	t.damage.hasSeams = codec.HasSeams(stream)
	if t.minRecent = 1; codec.ReordersFreely(stream) {
		t.minRecent += timestampLookahead
	}
	if inspect {
		t.recentBudget, t.inspector = budget.recentPackets, codec.NewInspector(stream)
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

// describe returns the record of the next packet.
func (t *packetTable) describe(packet *libav.Packet, doubtful bool) packetInfo {
	r := packetInfo{Label: packet.Label, picture: bitstream.Picture{Irregular: true}, frame: noFrame}
	r.checksum, r.OnlyHeaders = crc32.Checksum(packet.Data(), demux.Checksums), bitstream.OnlyHeaders(t.stream.Codec, t.stream.Headers, packet.Data())
	r.turn = bitstream.ReadTurn(t.stream.Codec, t.stream.Headers, packet.Data())
	if len(t.infos) == 0 {
		t.still = describeStill(t.stream, t.scanner, packet)
	} else {
		last := &t.infos[len(t.infos)-1]
		last.turn = last.turn.Before(r.turn)
	}
	if t.inspector != nil {
		t.inspect(packet, &r, doubtful)
	}
	return r
}

// orientationOf returns what the bitstream says of the next frame, which came with that packet.
func (t *packetTable) orientationOf(packet int) frame.Orientation {
	if packet < 0 || packet >= len(t.infos) { // a decoder may make up a frame
		return t.turns.Show(bitstream.Turn{})
	}
	for ; t.passed < packet; t.passed++ {
		if r := &t.infos[t.passed]; r.Hidden {
			t.turns.Show(r.turn)
		}
	}
	return t.turns.Show(t.infos[packet].turn)
}

func (t *packetTable) inspect(packet *libav.Packet, r *packetInfo, damaged bool) {
	picture, carried, problem := t.inspector.Read(packet)
	r.picture = picture
	t.unpredictable, r.Key = cmp.Or(t.unpredictable, codec.NeedsLibavcodec(t.stream, packet), problem), r.picture.Key
	if r.picture.Irregular = r.picture.Irregular || damaged; r.picture.Irregular || r.Key && !bitstream.AlphaRestarts(t.stream.Codec, packet.Alpha()) {
		r.picture.Entry = bitstream.NoEntry
	}
	// The first packet goes to a new decoder as it is: bytes in front of it could change how its damage is concealed.
	if r.picture.Entry != bitstream.NoEntry && len(carried) > 0 && len(t.infos) > 0 {
		t.carried[len(t.infos)] = carried
	}
}

// load returns a packet for the caller to free, or io.EOF for one past the last.
func (t *packetTable) load(ctx context.Context, number int) (packet *libav.Packet, err error) {
	if found, err := t.reach(ctx, number); !found {
		return nil, cmp.Or(err, io.EOF)
	}
	if t.infos[number].turn.AwaitsNext() {
		if _, err := t.reach(ctx, number+1); err != nil {
			return nil, err
		}
	}
	if i := number - (len(t.infos) - len(t.recent)); i >= 0 {
		packet = t.recent[i].Clone()
	} else if t.sparseRead != nil && t.sparseRead.kept[number] != nil {
		packet = t.sparseRead.kept[number].Clone()
	} else if t.infos[number].unread {
		return nil, errSampleTable
	} else if packet, err = t.cursor.read(ctx, t.infos, number); err != nil {
		return nil, err
	}
	packet.SetNumber(number, t.infos[number].Label)
	return packet, nil
}

// loadFirst is load for the packet that a decoder starts with.
func (t *packetTable) loadFirst(ctx context.Context, number int) (*libav.Packet, error) {
	packet, err := t.load(ctx, number)
	if err != nil {
		return nil, err
	}
	return codec.PrepareFirst(t.stream, packet, t.carried[number])
}

// loadStandIn is load for a reference picture that nothing uses.
func (t *packetTable) loadStandIn(_ context.Context, number int) (*libav.Packet, error) {
	r := &t.infos[number]
	packet, err := libav.NewPacket(r.picture.StandIn.Packet(t.inspector.Inspector))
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
