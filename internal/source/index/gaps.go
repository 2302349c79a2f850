package index

import (
	"cmp"
	"context"
	"slices"

	"github.com/framepipe/framepipe/internal/codec/libav"
)

// gaps numbers the frames of a damaged MP4 file as its container lists them. A picture that cannot be decoded keeps
// its index, so later frames have the same indices whether or not a reading passes through the damage.
type gaps struct {
	// decided is set at the first damage, and listed if each sample before it was one frame.
	decided, listed bool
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
		if f.Packet < 0 || f.Packet >= t.infos.Len() || t.infos.At(f.Packet).Shown <= latest {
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

// addGaps lists as Missing the pictures that have been fed to the decoder, are shown before a time, and have given no frame.
func (x *Index) addGaps(before libav.Timestamp) {
	g, infos := &x.gaps, &x.packets.infos
	if !g.decided && x.Damage() != nil {
		g.decided, g.listed = true, x.numbersByList()
	}
	if !g.listed {
		return
	}
	for g.next < x.next && (!infos.At(g.next).isPicture() || x.FrameOf(g.next) != NoFrame) {
		g.next++
	}
	var lost []int
	for number := g.next; number < x.next; number++ {
		if r := infos.At(number); r.isPicture() && x.FrameOf(number) == NoFrame && r.Shown < before {
			lost = append(lost, number)
		}
	}
	slices.SortFunc(lost, func(a, b int) int { return cmp.Compare(infos.At(a).Shown, infos.At(b).Shown) })
	for _, number := range lost {
		x.add(Frame{Packet: number, Missing: true, Doubtful: x.counting.Doubtful})
		g.count++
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
