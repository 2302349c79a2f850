// Package rolling writes the output of live inputs: files and shards that are numbered on from earlier
// runs, never replace a file by accident, survive a full disk, and are deleted by age or total size.
// It also names the recordings of GStreamer's own sinks, and remembers which camera has which name.
package rolling

import (
	"time"

	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/output/template"
)

// Settings say where and how frames are written.
type Settings struct {
	// Location must be a local path for a Writer. With {shard} that writes shards, and otherwise a file for each frame.
	Location *template.Template
	// FirstNumber is where {n} starts.
	FirstNumber int64
	// Update lets a frame replace an earlier one with the same path.
	Update bool
	// ShardSize is the size at which a shard is closed, if the location has {shard}.
	ShardSize int64
	Sample    shard.Unit
	Limits    Limits
}

// Limits bound the output that is kept. Zero is no limit.
type Limits struct {
	Age   time.Duration
	Bytes int64
}

// IsZero reports whether everything is kept.
func (l Limits) IsZero() bool { return l == Limits{} }

// loosest returns limits that keep every file that either does.
func (l Limits) loosest(other Limits) Limits {
	return Limits{Age: looser(l.Age, other.Age), Bytes: looser(l.Bytes, other.Bytes)}
}

func looser[N ~int64](a, b N) N {
	if a == 0 || b == 0 {
		return 0
	}
	return max(a, b)
}
