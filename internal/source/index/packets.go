package index

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"sort"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/packed"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/internal/wait"
)

// Packet is what is remembered of a packet. It is packed and cached as it lies in memory, so it must hold no pointer.
type Packet struct {
	libav.Label
	Picture     bitstream.Picture
	orientation bitstream.OrientationTag
	// Unread is set where all of this is a guess from the sample table.
	Unread bool
	// size is set only from a sample table.
	size int32
	// checksum identifies the packet when it is read again.
	checksum uint32
}

type headerChange struct {
	Packet  int
	Headers []byte
}

// packetTable numbers a stream's packets in the order in which the demuxer gives them, and can return any of them by its
// number.
type packetTable struct {
	infos packed.List[Packet]
	// headers lists the packets at which the headers that a decoder needs in front of an entry have changed.
	headers []headerChange
	// unpredictable is why no more of the stream can be planned, once that is so.
	unpredictable error
	damage        readDamage
	displayState
	// still is nil unless the file is one picture.
	still *frame.Still

	timestampMode timestampMode

	stream *libav.Stream
	// complete is set once every packet is in the table.
	complete bool
	// scanner has given scanned packets. If it is nil before the table is complete, it is opened again when it is needed.
	scanner   *libav.Demuxer
	scanned   int
	interrupt *wait.Interrupt
	// asked is the last packet that has been asked for, and readAheadTo the last that was scanned only for the cache.
	asked, readAheadTo int
	// cached is how many packets came from the cache or an earlier reader. unsaved is set once the scan has gone
	// further, and stale once the file has not matched them.
	cached         int
	unsaved, stale bool
	// inspector is nil where the packets are not inspected.
	inspector *codec.Inspector

	recent recentPackets
	cursor cursor
	// maxGOP is Options.MaxGOP.
	maxGOP int
}

// displayState is what the frames so far have left for the next.
type displayState struct {
	// orientations follows the orientation through them. Hidden frames count too, and those of the packets
	// numbered below passed have been applied.
	orientations bitstream.OrientationState
	passed       int
	// nextStamp is the packet whose timestamp is next, where frames do not have their own.
	nextStamp int
}

// newPacketTable takes ownership of the demuxer. Without inspect, no GOP can be listed from its headers.
func newPacketTable(demuxer *libav.Demuxer, input *demux.Input, stream *libav.Stream, inspect bool) *packetTable {
	t := &packetTable{stream: stream, scanner: demuxer, interrupt: &input.Interrupt, cursor: cursor{reopen: input.Open}}
	t.damage.hasSeams, t.damage.segments = codec.HasSeams(stream), newSegments(input.Joins.Load(), stream)
	t.recent.least = 1
	if codec.ReordersFreely(stream) {
		t.recent.least += timestampLookahead
	}
	if inspect {
		t.recent.budget, t.inspector = Budget.RecentPackets, codec.NewInspector(stream)
	}
	return t
}

// reach scans up to a packet, and reports whether there is such a one.
func (t *packetTable) reach(ctx context.Context, number int) (bool, error) {
	t.asked = max(t.asked, number)
	extends := number >= t.infos.Len()
	for number >= t.infos.Len() && !t.complete {
		if err := cmp.Or(ctx.Err(), t.scan()); err != nil {
			return false, err
		}
	}
	// To go on from a cached table, its packets had to be read again. Going twice as far keeps that rare.
	for extends && t.infos.Len() < 2*t.cached && !t.complete && t.isSound() {
		t.readAheadTo = t.infos.Len()
		if err := cmp.Or(ctx.Err(), t.scan()); err != nil {
			return false, err
		}
	}
	return number < t.infos.Len(), nil
}

// has is false for the packet of a frame that a decoder has made up.
func (t *packetTable) has(number int) bool { return number >= 0 && number < t.infos.Len() }

func (t *packetTable) isSound() bool { return t.unpredictable == nil && t.damage.first == nil }

// trouble returns why no more of the stream can be planned, and the first damage. Reading ahead stops at
// either, and it is not reported until that packet is asked for, so that results do not depend on the cache.
func (t *packetTable) trouble() (unpredictable, damage error) {
	if t.asked < t.readAheadTo {
		return nil, nil
	}
	return t.unpredictable, t.damage.first
}

func (t *packetTable) scan() error {
	if t.scanner == nil {
		return t.reopenScanner()
	}
	packet, damage, err := t.scanner.Next()
	// A read that is cut off may give a part of a packet.
	if err == nil && t.interrupt.IsSet() {
		packet.Free()
		return context.Canceled
	}
	number := t.scanned
	if number < t.infos.Len() {
		return t.rescan(packet, err)
	}
	doubtful := t.damage.check(number, packet, damage)
	t.unsaved = t.infos.Len() > 0 && (err == nil || errors.Is(err, io.EOF))
	if errors.Is(err, io.EOF) {
		t.endScan()
		return nil
	} else if err != nil {
		return err
	}
	info := t.describe(number, packet, doubtful)
	if number == 0 {
		t.still = describeStill(t.stream, t.scanner, packet)
	} else {
		last := t.infos.At(number - 1)
		last.orientation = last.orientation.Before(info.orientation)
		t.infos.Set(number-1, last)
	}
	t.infos.Append(info)
	t.scanned++
	t.recent.add(number, packet)
	return nil
}

// rescan checks a packet that the cache has described, and shows it to the inspector, which needs to see them all.
func (t *packetTable) rescan(packet *libav.Packet, err error) error {
	if errors.Is(err, io.EOF) {
		return demux.ErrChanged
	} else if err != nil {
		return err
	}
	defer packet.Free()
	if !t.infos.At(t.scanned).is(packet) {
		return demux.ErrChanged
	}
	_, _, _ = t.inspector.Read(packet)
	t.scanned++
	return nil
}

// reopenScanner passes over the packets that the last scanner gave.
func (t *packetTable) reopenScanner() error {
	c := cursor{reopen: t.cursor.reopen}
	err := c.rewind()
	if err == nil && t.scanned > 0 {
		var packet *libav.Packet
		if packet, err = c.advance(t.interrupt.Context(), t.infos.At(t.scanned-1), t.scanned-1); err == nil {
			packet.Free()
		}
	}
	if err != nil {
		c.close()
	}
	t.scanner = c.demuxer
	return err
}

func (t *packetTable) endScan() {
	t.complete = true
	t.pauseScan()
}

// pauseScan gives the scanner to the cursor, which saves opening the file again.
func (t *packetTable) pauseScan() {
	if t.scanner != nil {
		t.cursor.adopt(t.scanner, t.scanned)
		t.scanner = nil
	}
}

// describe returns what is to be remembered of a packet. It must follow the last one that was described.
func (t *packetTable) describe(number int, packet *libav.Packet, doubtful bool) Packet {
	r := Packet{Label: packet.Label, Picture: bitstream.Picture{Irregular: true}}
	r.checksum = crc32.Checksum(packet.Data(), demux.Checksums)
	r.OnlyHeaders = bitstream.OnlyHeaders(t.stream.Codec, t.stream.Headers, packet.Data())
	r.orientation = bitstream.ReadOrientation(t.stream.Codec, t.stream.Headers, packet.Data())
	if t.inspector != nil {
		t.inspect(number, packet, &r, doubtful)
	}
	return r
}

// headersAt returns those that a decoder needs in front of an entry.
func (t *packetTable) headersAt(number int) []byte {
	after := sort.Search(len(t.headers), func(i int) bool { return t.headers[i].Packet > number })
	if after == 0 {
		return nil
	}
	return t.headers[after-1].Headers
}

// orientationOf returns what the bitstream says of the next frame, which came with that packet.
func (t *packetTable) orientationOf(packet int) frame.Orientation {
	if !t.has(packet) {
		return t.orientations.Show(bitstream.OrientationTag{})
	}
	for ; t.passed < packet; t.passed++ {
		if r := t.infos.At(t.passed); r.Hidden {
			t.orientations.Show(r.orientation)
		}
	}
	return t.orientations.Show(t.infos.At(packet).orientation)
}

func (t *packetTable) inspect(number int, packet *libav.Packet, r *Packet, damaged bool) {
	picture, carried, problem := t.inspector.Read(packet)
	r.Picture = picture
	t.unpredictable, r.Key = cmp.Or(t.unpredictable, codec.NeedsLibavcodec(t.stream, packet), problem), r.Picture.Key
	r.Picture.Irregular = r.Picture.Irregular || damaged
	if r.Picture.Irregular || r.Key && !bitstream.AlphaRestarts(t.stream.Codec, packet.Alpha()) {
		r.Picture.Entry = bitstream.NoEntry
	}
	// The first packet goes to a new decoder as it is: bytes in front of it could change how its damage is concealed.
	if (r.Picture.Entry != bitstream.NoEntry || r.Picture.IsRecoveryPoint()) && number > 0 && !bytes.Equal(carried, t.headersAt(number)) {
		t.headers = append(t.headers, headerChange{number, carried})
	}
}

// load returns a packet for the caller to free, or io.EOF for one past the last.
func (t *packetTable) load(ctx context.Context, number int) (packet *libav.Packet, err error) {
	if found, err := t.reach(ctx, number); !found {
		return nil, cmp.Or(err, io.EOF)
	}
	r := t.infos.At(number)
	if r.orientation.AwaitsNext() {
		if _, err := t.reach(ctx, number+1); err != nil {
			return nil, err
		}
	}
	if held := t.recent.packets[number]; held != nil {
		packet = held.Clone()
	} else if packet, err = t.cursor.read(ctx, &t.infos, number); err != nil {
		return nil, err
	}
	packet.SetNumber(number, r.Label)
	return packet, nil
}

// LoadFirst is Load for the packet that a decoder starts with.
func (x *Index) LoadFirst(ctx context.Context, number int) (*libav.Packet, error) {
	t := x.packets
	packet, err := t.load(ctx, number)
	if err != nil {
		return nil, err
	}
	packet.Exact = t.infos.At(number).Picture.IsRecoveryPoint()
	return codec.PrepareFirst(t.stream, packet, t.headersAt(number))
}

// LoadStandIn makes a packet to replace an H.264 reference frame that no wanted frame uses. It has the same numbering, and
// skips every macroblock.
func (x *Index) LoadStandIn(_ context.Context, number int) (*libav.Packet, error) {
	t := x.packets
	r := t.infos.At(number)
	packet, err := libav.NewPacket(r.Picture.StandIn.Packet(t.inspector.Inspector))
	if err == nil {
		packet.StandIn = true
		packet.SetNumber(number, r.Label)
	}
	return packet, err
}

func (t *packetTable) close() {
	t.recent.free()
	if t.scanner != nil {
		t.scanner.Close()
	}
	t.inspector.Close()
	t.cursor.close()
}
