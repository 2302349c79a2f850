package output

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// file is a file of live output. Its path is relative to the pattern's root, and
// modified is in nanoseconds.
type file struct {
	path           string
	size, modified int64
}

// compareAge puts the older first. File times are coarse, so ties go by number.
func compareAge(a, b file) int {
	if a.modified != b.modified {
		return cmp.Compare(a.modified, b.modified)
	}
	return cmp.Or(cmp.Compare(len(a.path), len(b.path)), cmp.Compare(a.path, b.path))
}

// never is a time before every file's.
const never = math.MinInt64

// census sums up any number of files in bounded memory.
type census struct {
	batch int
	// oldest holds the oldest batch of files once settled, and partial says that
	// there were more.
	oldest  []file
	partial bool
	newest  file
	bytes   int64
	// spans is the bytes in each span of 1<<spanBits nanoseconds.
	spans    map[int64]int64
	spanBits int
}

const maxSpans = 4096

func newCensus(batch int) *census {
	return &census{batch: batch, newest: file{modified: never}, spans: map[int64]int64{}}
}

func (c *census) add(f file) {
	if c.bytes += f.size; compareAge(f, c.newest) > 0 {
		c.newest = f
	}
	for c.spans[f.modified>>c.spanBits] += f.size; len(c.spans) > maxSpans; c.spanBits++ {
		merged := make(map[int64]int64, len(c.spans))
		for span, bytes := range c.spans {
			merged[span>>1] += bytes
		}
		c.spans = merged
	}
	if c.partial && compareAge(f, c.oldest[c.batch-1]) > 0 {
		return
	}
	if c.oldest = append(c.oldest, f); len(c.oldest) > c.batch+c.batch/2 {
		c.settle()
	}
}

func (c *census) settle() {
	if slices.SortFunc(c.oldest, compareAge); len(c.oldest) > c.batch {
		c.oldest, c.partial = slices.Delete(c.oldest, c.batch, len(c.oldest)), true
	}
}

// cutoff returns a late time such that the files before it hold no more than those bytes.
func (c *census) cutoff(bytes int64) int64 {
	cutoff := int64(never)
	for _, span := range slices.Sorted(maps.Keys(c.spans)) {
		if bytes -= c.spans[span]; bytes < 0 {
			break
		}
		cutoff = (span + 1) << c.spanBits
	}
	return cutoff
}
