package libav

// #include "libav.h"
import "C"

import (
	"cmp"
	"slices"
)

// MainStream stands for a stream's number, and means the one that the ffmpeg command takes.
const MainStream = -1

// choose returns the n-th of some video streams, or nil.
func choose(videos []*C.AVStream, n int) *C.AVStream {
	switch {
	case max(0, n) >= len(videos):
		return nil
	case n != MainStream:
		return videos[n]
	}
	return slices.MaxFunc(videos, func(a, b *C.AVStream) int {
		return cmp.Or(cmp.Compare(worth(a), worth(b)), cmp.Compare(C.fp_av_variant_bitrate(a), C.fp_av_variant_bitrate(b)))
	})
}

// worth is a stream's pixels, and what the ffmpeg command adds to them for a stream
// that is marked as the default and for one of which probing met a packet.
func worth(s *C.AVStream) int64 {
	pixels := int64(s.codecpar.width) * int64(s.codecpar.height)
	if s.disposition&C.AV_DISPOSITION_DEFAULT != 0 {
		pixels += 5_000_000
	}
	if hasPackets(s) {
		pixels += 100_000_000
	}
	return pixels
}

func hasPackets(s *C.AVStream) bool { return s.event_flags&C.AVSTREAM_EVENT_FLAG_NEW_PACKETS != 0 }

// chooseProbed is choose for after probing, before which some streams and programs were listed.
// The main stream is none that may only carry on from another, as the video's start would be left out.
func (d *Demuxer) chooseProbed(listed []*C.AVStream, programs, n int) *C.AVStream {
	if n != MainStream {
		return choose(d.videos(), n)
	}
	var starters []*C.AVStream
	for _, s := range d.videos() {
		precedes := func(earlier *C.AVStream) bool {
			otherChannel := d.programOf(s) < programs && d.programOf(s) != d.programOf(earlier)
			return hasPackets(earlier) && d.mayTakeTurns(earlier, s) && !otherChannel
		}
		// A playlist's demuxer has probed its segments before it lists anything.
		if slices.Contains(listed, s) && !d.IsPlaylist() || !slices.ContainsFunc(starters, precedes) {
			starters = append(starters, s)
		}
	}
	return choose(starters, n)
}

// Number is the place of the stream that was opened among the video streams.
func (d *Demuxer) Number() int { return d.number }
