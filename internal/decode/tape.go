package decode

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
)

// record is what is remembered of a packet.
type record struct {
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

var checksums = crc32.MakeTable(crc32.Castagnoli)

// tape numbers a stream's packets as one reading from the start gives them, and
// returns any of them by its number. It has one user at a time.
type tape struct {
	records []record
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

	stamping stamping
	// turn is the packet whose stamp is next, where frames do not have their own.
	turn int

	stream *libav.Stream
	// scanner is nil at the end of the file.
	scanner   *libav.Demuxer
	inspector bitstream.Inspector
	parser    *libav.Parser
	inspected *libav.Packet

	// recent are the last packets scanned.
	recent                               []*libav.Packet
	recentBytes, recentBudget, minRecent int
	cursor                               cursor
	// longest, if set, is the most packets in a group that is worth reading ahead to predict.
	longest int
	// excerpt is nil if every packet is scanned.
	excerpt *excerpt
}

// newTape takes over the demuxer. Without inspect, every packet is irregular.
func newTape(demuxer *libav.Demuxer, reopen func() (*libav.Demuxer, error), stream *libav.Stream, inspect bool) *tape {
	t := &tape{carried: map[int][]byte{}, stream: stream, scanner: demuxer, cursor: cursor{reopen: reopen}}
	t.damage.hasSeams = stream.Container == "mpegts"
	if t.minRecent = 1; mayMisstamp(stream) {
		t.minRecent += stampLookahead
	}
	if inspect {
		t.recentBudget, t.inspector = budget.recentPackets, bitstream.NewInspector(stream.Codec, stream.Headers, t.order)
	}
	return t
}

func (t *tape) order() (int64, bool) {
	if t.parser == nil {
		if t.parser = t.stream.NewParser(); t.parser == nil {
			return 0, false
		}
	}
	return t.parser.Order(t.inspected)
}

// reach scans up to a packet, and reports whether there is such a one.
func (t *tape) reach(ctx context.Context, number int) (bool, error) {
	scan := t.scan
	if t.excerpt != nil {
		scan = t.scanExcerpt
	}
	for number >= len(t.records) && t.scanner != nil {
		if err := cmp.Or(ctx.Err(), scan()); err != nil {
			return false, err
		}
	}
	return number < len(t.records), nil
}

// onlyLibavcodecKnows says why neither NVDEC nor a prediction can stand in for
// libavcodec from this packet on, if that is so.
func onlyLibavcodecKnows(stream *libav.Stream, packet *libav.Packet) error {
	switch {
	case packet.NewHeaders:
		return errors.New("the container changes the codec's headers in mid-stream")
	case packet.Hidden && stream.Codec == "av1":
		return errors.New("an edit list hides AV1 frames, which not every version of libavcodec leaves out")
	}
	return nil
}

func (t *tape) scan() error {
	packet, damage, err := t.scanner.Next()
	doubtful := t.damage.weigh(len(t.records), packet, damage)
	if errors.Is(err, io.EOF) {
		t.endScan()
		return nil
	} else if err != nil {
		return err
	}
	t.records = append(t.records, t.describe(packet, doubtful))
	t.recent, t.recentBytes = append(t.recent, packet), t.recentBytes+costOf(packet)
	for t.recentBytes > t.recentBudget && len(t.recent) > t.minRecent {
		t.recentBytes -= costOf(t.recent[0])
		t.recent[0].Free()
		t.recent = t.recent[1:]
	}
	return nil
}

func (t *tape) endScan() {
	t.cursor.adopt(t.scanner, len(t.records))
	t.scanner = nil
}

// describe returns the record of the next packet.
func (t *tape) describe(packet *libav.Packet, doubtful bool) record {
	r := record{Label: packet.Label, picture: bitstream.Picture{Irregular: true}, frame: noFrame}
	r.checksum, r.OnlyHeaders = crc32.Checksum(packet.Data(), checksums), bitstream.OnlyHeaders(t.stream.Codec, t.stream.Headers, packet.Data())
	r.turn = bitstream.ReadTurn(t.stream.Codec, t.stream.Headers, packet.Data())
	if len(t.records) == 0 {
		t.still = describeStill(t.scanner, packet)
	} else {
		last := &t.records[len(t.records)-1]
		last.turn = last.turn.Before(r.turn)
	}
	if t.inspector != nil {
		t.inspect(packet, &r, doubtful)
	}
	return r
}

// orientationOf returns what the bitstream says of the next frame, which came with that packet.
func (t *tape) orientationOf(packet int) frame.Orientation {
	if packet < 0 || packet >= len(t.records) { // a decoder may make up a frame
		return t.turns.Show(bitstream.Turn{})
	}
	for ; t.passed < packet; t.passed++ {
		if r := &t.records[t.passed]; r.Hidden {
			t.turns.Show(r.turn)
		}
	}
	return t.turns.Show(t.records[packet].turn)
}

// costOf counts what surrounds a payload too.
func costOf(packet *libav.Packet) int { return len(packet.Data()) + 512 }

func (t *tape) inspect(packet *libav.Packet, r *record, damaged bool) {
	carried := t.inspector.Carried()
	t.inspected = packet
	var problem error
	r.picture, problem = t.inspector.Inspect(packet.Data())
	t.unpredictable, r.Key = cmp.Or(t.unpredictable, onlyLibavcodecKnows(t.stream, packet), problem), r.picture.Key
	if r.picture.Irregular = r.picture.Irregular || damaged; r.picture.Irregular || r.Key && !bitstream.AlphaRestarts(t.stream.Codec, packet.Alpha()) {
		r.picture.Entry = bitstream.NoEntry
	}
	// The first packet goes to a new decoder as it is: bytes in front of it could change how its damage is concealed.
	if r.picture.Entry != bitstream.NoEntry && len(carried) > 0 && len(t.records) > 0 {
		t.carried[len(t.records)] = carried
	}
}

// load returns a packet for the caller to free, or io.EOF for one past the last.
func (t *tape) load(ctx context.Context, number int) (packet *libav.Packet, err error) {
	if found, err := t.reach(ctx, number); !found {
		return nil, cmp.Or(err, io.EOF)
	}
	if t.records[number].turn.AwaitsNext() {
		if _, err := t.reach(ctx, number+1); err != nil {
			return nil, err
		}
	}
	if i := number - (len(t.records) - len(t.recent)); i >= 0 {
		packet = t.recent[i].Clone()
	} else if t.excerpt != nil && t.excerpt.kept[number] != nil {
		packet = t.excerpt.kept[number].Clone()
	} else if t.records[number].unread {
		return nil, errTable
	} else if packet, err = t.cursor.read(ctx, t.records, number); err != nil {
		return nil, err
	}
	packet.SetNumber(number, t.records[number].Label)
	return packet, nil
}

// loadFirst is load for the packet that a decoder starts with.
func (t *tape) loadFirst(ctx context.Context, number int) (*libav.Packet, error) {
	packet, err := t.load(ctx, number)
	if err != nil {
		return nil, err
	}
	packet.Midway = bitstream.Recovers(t.stream.Codec, t.stream.Headers, packet.Data())
	if err := packet.Prepend(t.carried[number]); err != nil {
		packet.Free()
		return nil, err
	}
	return packet, nil
}

// loadStandIn is load for a reference picture that nothing uses.
func (t *tape) loadStandIn(_ context.Context, number int) (*libav.Packet, error) {
	r := &t.records[number]
	return libav.NewStandIn(r.picture.StandIn.Packet(t.inspector), number, r.Label)
}

func (t *tape) close() {
	for _, packet := range t.recent {
		packet.Free()
	}
	if t.excerpt != nil {
		for _, packet := range t.excerpt.kept {
			packet.Free()
		}
	}
	if t.scanner != nil {
		t.scanner.Close()
	}
	if t.parser != nil {
		t.parser.Close()
	}
	t.cursor.close()
}
