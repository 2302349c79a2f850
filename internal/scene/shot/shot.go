// Package shot finds the frames at which a video's shots begin.
package shot

import (
	"cmp"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
)

// MaxDelay is the most frames by which a Detector's answers lag behind its input.
const MaxDelay = 16

// DefaultThreshold is what a zero Threshold stands for.
const DefaultThreshold = 0.3

const cols, rows = 64, 36

// Detector finds the shots of one video. The zero value is ready.
type Detector struct {
	// Threshold, from 0 to 1, is how unlike two shots must be. A lower one finds more shots.
	Threshold float64

	last    [rows * cols]int
	changes []float64 // of the last three frames
}

// Add takes the next frame's small copy, in limited-range I420 in host memory, and does not keep it. For each further
// frame that is now decided, in order, it returns whether a new shot begins there. The first frame gives false.
func (d *Detector) Add(small *frame.Picture, _ time.Duration) []bool {
	sum := 0
	for i, last := range d.last {
		v := int(small.Row(0, i/cols*small.Height/rows)[i%cols*small.Width/cols])
		sum += max(v-last, last-v)
		d.last[i] = v
	}
	if d.changes == nil {
		d.changes = []float64{0, 0}
		return nil
	}
	return d.decide(float64(sum) / (rows * cols * 50))
}

func (d *Detector) decide(next float64) []bool {
	before, change := d.changes[0], d.changes[1]
	d.changes[0], d.changes[1] = change, next
	return []bool{change-max(before, next) > cmp.Or(d.Threshold, DefaultThreshold)}
}

// Flush decides the frames that remain at the end of the video, and makes the detector ready for another.
func (d *Detector) Flush() []bool {
	if d.changes == nil {
		return nil
	}
	rest := d.decide(0)
	*d = Detector{Threshold: d.Threshold}
	return rest
}
