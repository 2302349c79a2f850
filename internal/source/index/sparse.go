package index

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/demux"
)

// ErrSampleTable means that a packet is not what the sample table made of it. The reader then starts over and scans the file.
var ErrSampleTable = errors.New("the sample table cannot stand in for the packets")

// sparseRead is the state of an index that was made from an MP4 file's sample table. That takes each sample for one
// frame, and each sync sample for an entry. Only the packets that are to be decoded are read, and they must bear it out.
type sparseRead struct {
	file *demux.Object
	// first is the stream's first packet, and headers are those that it leaves in force. No later packet may change them.
	first   *libav.Packet
	headers []byte
	// unchecked are the key frames that have not been seen to keep those headers, in order.
	unchecked []int
	// The inspector has read the packets from start up to end, and order is the picture order count of the last.
	start, end int
	order      int64
}

// openingPackets is how many packets every reading looks at before it trusts a sample table.
const openingPackets = 2

// mayGoByTable reports whether a file's size, key frames and headers allow it to be listed from its sample table.
// Samples that give no frame are usual in MPEG-4 part 2, and where H.264 may be coded in fields.
func mayGoByTable(input *demux.Input, demuxer *libav.Demuxer, stream *libav.Stream) bool {
	if !libav.IsMP4(stream.Container) || input.Size <= Budget.WholeObject {
		return false
	}
	savesReading := !codec.ReordersFreely(stream) || 2*int64(demuxer.ListedKeys()-1)*Budget.RequestCost <= input.Size
	return savesReading && stream.Codec != "mpeg4" &&
		!bitstream.MayHaveFields(stream.Codec, stream.Headers) && bitstream.NewInspector(stream.Codec, stream.Headers, nil) != nil
}

// guessFromSampleTable returns the index that the sample table gives, if the table allows that,
// and the key frames that may bring other headers. It does not depend on which packets have been read.
func (x *Index) guessFromSampleTable(ctx context.Context) (guess *Index, unchecked []int, err error) {
	file, stream := x.input.Ranges(), x.packets.stream
	if file == nil || x.packets.timestampMode != timestampsOwn {
		return nil, nil, nil
	}
	listed := &packetTable{stream: stream, complete: true, timestampMode: timestampsOwn}
	// A demuxer takes 70 bytes a sample to open and keeps half of them, so for a long table only one is open at a time.
	const longTable = 30_000
	t := x.packets
	isLong := !x.begun && t.scanner != nil && stream.Duration > longTable*max(1, stream.Video.Rate.Period())
	if isLong {
		// malloc keeps freed memory for the thread that took it, so the next demuxer reuses it only on the same thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		t.scanner.Close()
		t.scanner = nil
	}
	table, err := readSampleTable(file, stream, &listed.infos)
	if isLong && err == nil {
		err = t.reopenScanner()
	}
	// The times of a raw stream that was copied into MP4 rise from packet to packet, however its frames are ordered.
	if err != nil || table == nil || stream.Delay > 0 && !table.reordered {
		return nil, nil, err
	}
	if codec.ReordersFreely(stream) { // only those codecs carry headers
		unchecked = table.keys[1:]
	}
	guess = newIndex(listed, x.Decoders, Options{Predict: true})
	for guess.next < listed.infos.Len() {
		g, err := guess.examine(ctx, guess.next)
		if err != nil || !g.predictable {
			return nil, nil, ctx.Err()
		}
		guess.addGOP(g)
	}
	return guess, unchecked, nil
}

// listFromSampleTable lists all the frames without reading their packets, if the first packets bear the table out.
func (x *Index) listFromSampleTable(ctx context.Context) error {
	t := x.packets
	if _, err := t.reach(ctx, openingPackets-1); err != nil || !t.isSound() {
		return err
	}
	guess, unchecked, err := x.guessFromSampleTable(ctx)
	if guess == nil || guess.packets.infos.Len() < t.infos.Len() {
		return err
	}
	listed, s := guess.packets, &sparseRead{file: x.input.Ranges(), unchecked: unchecked}
	for number, r := range t.infos.All() {
		if !r.bearsOut(listed.infos.At(number)) {
			return nil
		}
	}
	if err := x.goSparse(ctx, s); err != nil {
		return err
	}
	t.infos, t.headers = listed.infos, []headerChange{{1, s.headers}}
	guess.gaps = x.gaps
	x.listing = guess.listing
	x.Complete = true
	return nil
}

// goSparse ends the scan, for a sample table to take its place.
func (x *Index) goSparse(ctx context.Context, s *sparseRead) (err error) {
	t := x.packets
	if s.first, err = t.load(ctx, 0); err == nil {
		x.sparse, s.headers = s, s.restart(t, 0)
		t.endScan()
	}
	return err
}

// bearsOut reports whether a packet that has been read is what the sample table made of it.
func (r Packet) bearsOut(listed Packet) bool {
	labelled := r.Position == listed.Position && r.Shown == listed.Shown && r.Hidden == listed.Hidden
	oneFrame := !r.Picture.Irregular && !r.Picture.Unseen
	enters := listed.Picture.Entry == bitstream.NoEntry || r.Picture.Entry != bitstream.NoEntry
	return labelled && oneFrame && enters && (listed.Picture.Leading || !r.Picture.Leading) && isUpright(r.orientation)
}

// isUpright is asked of every packet that is read, since an orientation may last through packets that are not.
func isUpright(tag bitstream.OrientationTag) bool {
	return new(bitstream.OrientationState).Show(tag) == frame.Upright
}

// restart readies the inspector for the packets from an entry on, and returns the headers that it then has.
func (s *sparseRead) restart(t *packetTable, entry int) []byte {
	s.start, s.end = entry, entry
	t.inspector.Reset()
	_, _, _ = t.inspector.Read(s.first)
	return t.inspector.Carried()
}

// Confirm reads the packets from an entry up to another packet, if the index was made from a sample table, so that
// all is known of them that a scan would have found. It may be called again after an error of the context.
func (x *Index) Confirm(ctx context.Context, entry, last int) error {
	s, t := x.sparse, x.packets
	if s == nil {
		return nil
	}
	last = t.lastToConfirm(entry, last)
	unread := entry
	for unread <= last && !t.infos.At(unread).Unread {
		unread++
	}
	if unread > last {
		return nil
	}
	if err := s.checkKeyFrames(ctx, t, entry); err != nil {
		return err
	}
	if entry < s.start || entry > s.end {
		s.restart(t, entry)
	}
	for ; s.end <= last; s.end++ {
		if err := s.readNext(ctx, t); errors.Is(err, demux.ErrChanged) {
			return ErrSampleTable
		} else if err != nil {
			return err
		}
	}
	return nil
}

// lastToConfirm extends some packets by the few after them that could change their places or their orientation: those
// that are shown earlier, and as many more as the decoder may hold back, in case the table's times are wrong.
func (t *packetTable) lastToConfirm(first, last int) int {
	latest := t.infos.At(last).Shown
	for number := max(first, last-timestampLookahead); number < last; number++ {
		latest = max(latest, t.infos.At(number).Shown)
	}
	least := last + t.stream.Delay
	if t.stream.Codec == "h264" {
		least = max(least, first+1)
	}
	for last+1 < t.infos.Len() && !t.infos.At(last+1).Key && (last < least || t.infos.At(last+1).Shown < latest) {
		last++
	}
	return last
}

func (s *sparseRead) readNext(ctx context.Context, t *packetTable) error {
	number, listed := s.end, t.infos.At(s.end)
	packet, err := t.recent.packets[number], error(nil)
	if packet == nil {
		if packet, err = t.cursor.read(ctx, &t.infos, number); err != nil {
			return err
		}
		t.recent.add(number, packet)
	}
	r := t.describe(number, packet, packet.Corrupt)
	if !r.bearsOut(listed) || t.unpredictable != nil || !bytes.Equal(s.headers, t.inspector.Carried()) {
		return ErrSampleTable
	}
	if number > s.start && (r.Picture.Spliced || r.Picture.Entry != bitstream.Closed && (r.Picture.Order < s.order) != (r.Shown < t.infos.At(number-1).Shown)) {
		return ErrSampleTable
	}
	// The inspector has not seen the frames that the first entry's leading pictures refer to.
	if r.Picture.Leading && r.Shown < t.infos.At(s.start).Shown {
		r.Picture.Unused = 0
	}
	if len(s.unchecked) > 0 && s.unchecked[0] == number {
		s.unchecked = s.unchecked[1:]
	}
	s.order, r.size = r.Picture.Order, listed.size
	t.infos.Set(number, r)
	return nil
}

// checkKeyFrames reads the first bytes of the key frames before a packet that have been skipped. None may bring other
// headers or an orientation, which would stay in force for the GOPs after it.
func (s *sparseRead) checkKeyFrames(ctx context.Context, t *packetTable, before int) error {
	// headSize holds a key frame's headers, and the text that encoders put with them.
	const headSize, batchSize = 4096, 256
	for len(s.unchecked) > 0 && s.unchecked[0] < before {
		count, _ := slices.BinarySearch(s.unchecked, before)
		spans := make([]demux.Span, min(count, batchSize))
		for i := range spans {
			key := t.infos.At(s.unchecked[i])
			spans[i] = demux.Span{Start: key.Position, End: key.Position + min(int64(key.size), headSize)}
		}
		heads, err := s.file.ReadSpans(ctx, spans)
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		inspector := bitstream.NewInspector(t.stream.Codec, t.stream.Headers, func() (int64, bool) { return 0, true })
		_, _ = inspector.Inspect(s.first.Data())
		headers := inspector.Carried()
		for _, head := range heads {
			opening := bitstream.Opening(t.stream.Codec, t.stream.Headers, head)
			picture, problem := inspector.Inspect(opening)
			upright := isUpright(bitstream.ReadOrientation(t.stream.Codec, t.stream.Headers, opening))
			if problem != nil || !upright || picture.Irregular || picture.Entry == bitstream.NoEntry || !bytes.Equal(headers, inspector.Carried()) {
				return ErrSampleTable
			}
		}
		s.unchecked = s.unchecked[len(spans):]
	}
	return nil
}

// Expect says which frames are going to be decoded, so that a remote file's packets can be fetched ahead.
func (x *Index) Expect(picks iter.Seq[sample.Pick]) {
	if x.sparse == nil || !x.input.IsRemote() {
		return
	}
	infos, spans := &x.packets.infos, []demux.Span(nil)
	for pick := range picks {
		f := x.Frame(pick.Index)
		last := infos.At(x.packets.lastToConfirm(f.Origin, f.Last))
		spans = append(spans, demux.Span{Start: infos.At(f.Origin).Position, End: last.end()})
	}
	x.sparse.file.Expect(spans)
}
