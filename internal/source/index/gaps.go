package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// gaps numbers the frames of an MP4 file as its container lists them. A picture that cannot be decoded keeps its index,
// so later frames have the same indices whether or not a reading passes through the damage. In a file that some
// reading may list from its sample table, so does a sample that holds no frame.
type gaps struct {
	// decided is set at the first damage, and listed if each sample before it was one frame.
	decided, listed bool
	// byTable is set while the file may be one that is listed from its sample table, and consulted once that is known.
	byTable, consulted bool
	// next is the first packet that may still lack a frame or a gap.
	next  int
	count int
}

// isPicture reports whether the container lists the packet as a picture that is shown.
func (r Packet) isPicture() bool { return !r.Hidden && !r.OnlyHeaders }

// numbersByList reports whether the container's pictures and the frames so far are the same list.
func (x *Index) numbersByList() bool {
	t := x.packets
	if !libav.IsMP4(t.stream.Container) || t.timestampMode != timestampsOwn || !t.stream.StartsWithKey {
		return false
	}
	// No decoder gives the pictures that are shown before the first key frame.
	latest := t.infos.At(0).Shown - 1
	for _, f := range x.Frames.All() {
		if !t.has(f.Packet) || t.infos.At(f.Packet).Shown <= latest {
			return false
		}
		latest = t.infos.At(f.Packet).Shown
	}
	for number, r := range t.infos.All() {
		if r.isPicture() && x.FrameOf(number) == NoFrame && r.Shown <= latest {
			return false
		}
	}
	return true
}

// consultTable finds out, at the first sample that gives no frame, whether a sparse read could skip it. None can if the
// sample is in the file's opening, or follows a key frame that would make that read scan, such as one at a splice.
func (x *Index) consultTable(ctx context.Context, number int) error {
	g := &x.gaps
	if !g.byTable || g.consulted || number == noPacket {
		return nil
	} else if number < openingPackets {
		g.byTable = false
		return nil
	}
	// The caller may hold a decoded frame, which would be lost if this were interrupted.
	ctx = context.WithoutCancel(ctx)
	guess, unchecked, err := x.guessFromSampleTable(ctx)
	g.byTable, g.consulted = guess != nil, true
	if guess == nil {
		return err
	}
	s := &sparseRead{file: x.input.Ranges(), unchecked: unchecked}
	if s.first, err = x.packets.load(ctx, 0); err != nil {
		return err
	}
	defer s.first.Free()
	if err = s.checkKeyFrames(ctx, guess.packets, number); errors.Is(err, ErrSampleTable) {
		g.byTable, err = false, nil
	}
	return err
}

// addGaps lists as Missing the samples that have been fed to the decoder, are shown before a time, and have given no
// frame. flushed is set at a key frame and at the end, where the decoder holds back none of them.
func (x *Index) addGaps(ctx context.Context, before libav.Timestamp, flushed bool) error {
	g, infos := &x.gaps, &x.packets.infos
	if !g.decided && x.damagedData() != nil {
		g.decided, g.listed = true, x.numbersByList()
	}
	if !g.listed && !g.byTable {
		return nil
	}
	waits := func(number int) bool {
		r := infos.At(number)
		return x.FrameOf(number) == NoFrame && (r.isPicture() || g.byTable && !r.Hidden)
	}
	for g.next < x.next && !waits(g.next) {
		g.next++
	}
	// Where times are often wrong, they alone do not show that a sound file's frame will never come.
	sure := flushed || !codec.ReordersFreely(x.packets.stream)
	var lost []int
	for number := g.next; number < x.next; number++ {
		switch r := infos.At(number); {
		case r.Shown >= before || !waits(number):
		case g.listed && r.isPicture():
			lost = append(lost, number)
		case sure || r.OnlyHeaders:
			if err := x.consultTable(ctx, number); err != nil {
				return err
			} else if g.byTable {
				lost = append(lost, number)
			}
		}
	}
	slices.SortFunc(lost, func(a, b int) int { return cmp.Compare(infos.At(a).Shown, infos.At(b).Shown) })
	for _, number := range lost {
		x.addGap(number)
	}
	return nil
}

var errEmptySample = fmt.Errorf("%w (a sample holds no frame)", libav.ErrDamaged)

// addGap gives the next index to a sample that has no frame.
func (x *Index) addGap(number int) {
	infos, count := &x.packets.infos, x.Frames.Len()
	if x.Damage() == nil {
		x.emptySample = codec.AtFrame(errEmptySample, int64(count))
	}
	clock, end := x.Clock, x.End
	x.add(Frame{Packet: number, Missing: true, Doubtful: x.counting != nil && x.counting.Doubtful})
	x.gaps.count++
	if count == 0 {
		return
	}
	// A gap that is found after its time must not move the times of later frames.
	previous, gap := x.Frames.At(count-1), x.Frames.At(count)
	if x.packets.has(previous.Packet) && infos.At(previous.Packet).Shown > infos.At(number).Shown {
		x.Clock, x.End, gap.Time = clock, end, previous.Time
		x.Frames.Set(count, gap)
	}
}

// isGap reports whether a packet's frame has been listed as Missing. If that frame comes after all, it is too late.
func (x *Index) isGap(packet int) bool {
	frame := x.FrameOf(packet)
	return frame != NoFrame && x.Frame(frame).Missing
}

// Nearest returns the last frame up to an index that is not Missing, or else the first one after it.
func (x *Index) Nearest(ctx context.Context, frame int64) (int64, error) {
	for before := frame; before >= 0; before-- {
		if !x.Frame(before).Missing {
			return before, nil
		}
	}
	for ; ; frame++ {
		if _, err := x.Reach(ctx, frame); err != nil || !x.Frame(frame).Missing {
			return frame, err
		}
	}
}
