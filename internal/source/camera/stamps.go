package camera

import "time"

const (
	// jitter is how far a frame may come from its place in the stream before the stamps follow it.
	jitter = 100 * time.Millisecond
	// Latency is how long after its stamp a live frame may leave: the jitter, and as long again to decode it.
	Latency = 2 * jitter
	// To catch up with frames that come early, each step is shortened by at most one part in catchUp.
	catchUp = 10
)

// Stamps moves a live stream onto the running time of a player's clock, which has another base time after each pause. As far as
// they can, the frames keep the camera's spacing and not the network's.
type Stamps struct {
	begun bool
	// These are the last frame's.
	pts, stamp, baseTime time.Duration
}

// Next returns the stamp for a frame that is due at a running time, and whether the frame is wanted.
// Those that came while the pipeline was paused are not, since no running time passed for them.
func (l *Stamps) Next(pts, due, baseTime time.Duration) (stamp time.Duration, wanted bool) {
	switch {
	case !l.begun:
		stamp = max(0, due)
	case baseTime != l.baseTime && due <= l.stamp:
		return 0, false
	case baseTime != l.baseTime:
		stamp = due
	default:
		step := pts - l.pts
		stamp = max(min(l.stamp+step, due+jitter), due-jitter, l.stamp+step-step/catchUp)
	}
	*l = Stamps{true, pts, stamp, baseTime}
	return stamp, true
}
