package camera

import "time"

// schedule says when frames are to be shown. That is as long after their capture as it takes for all of them to be there in time.
type schedule struct {
	delay time.Duration
	// due is the next frame's, or zero if the input has no pace of its own.
	due time.Time
}

// note is called for each frame as it is decoded.
func (s *schedule) note(d *decoder, f decodedFrame) {
	switch {
	case d.session.pace == pacedByReader:
		s.due = time.Time{}
		return
	case d.session.pace == pacedByClock:
		s.delay = 0
	case !d.session.segmented:
		// A frame leaves the decoder only once some later ones have come.
		s.delay = time.Duration(d.session.stream.Delay+d.feed.Threads()-1) * (d.timeline.end - d.timeline.time)
	case !f.seamless:
		// The first frame is dated back by two segments, and a later segment may be noticed half a segment late.
		s.delay = time.Since(f.Captured) * 5 / 4
	}
	s.due = f.Captured.Add(s.delay)
}

// take returns when the next frame is due. The frames of a clip follow on from the one that made it whole.
func (s *schedule) take(length time.Duration) time.Time {
	due := s.due
	if !due.IsZero() {
		s.due = due.Add(length)
	}
	return due
}
