// Package rolling writes the output of live inputs: files and shards that are numbered on from earlier
// runs, never replace a file by accident, survive a full disk, and are deleted by age or total size.
// It also names the recordings of GStreamer's own sinks, and remembers which camera has which name.
package rolling

import (
	"time"

	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/output/template"
)

// Settings say where and how a Writer writes.
type Settings struct {
	// Location is a local path. With {shard} the frames go to shards, and otherwise to a file each.
	Location *template.Template
	// FirstNumber is the least {n}.
	FirstNumber int64
	// Update lets a frame replace a file.
	Update    bool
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
