package rolling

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

// compareAge puts the older first. File times are coarse, so ties go by the number in the path.
func compareAge(a, b file) int {
	if a.modified != b.modified {
		return cmp.Compare(a.modified, b.modified)
	}
	return cmp.Or(cmp.Compare(len(a.path), len(b.path)), cmp.Compare(a.path, b.path))
}

// never is a time before every file's.
const never = math.MinInt64

// inventory holds the total size of any number of files, and lists only the oldest.
type inventory struct {
	// oldest is the next files to delete, in order, up to capacity. If there are more, partial is set.
	oldest   []file
	capacity int
	partial  bool
	bytes    int64
}

// add notes a file that is newer than all the others.
func (v *inventory) add(f file) {
	v.bytes += f.size
	v.partial = v.partial || len(v.oldest) >= v.capacity
	if !v.partial {
		v.oldest = append(v.oldest, f)
	}
}

// replaced notes that a file of that size has been written over.
func (v *inventory) replaced(path string, size int64) {
	if i := slices.IndexFunc(v.oldest, func(f file) bool { return f.path == path }); i >= 0 {
		v.drop(i)
	} else if v.partial {
		v.bytes -= size
	}
}

func (v *inventory) drop(i int) {
	v.bytes -= v.oldest[i].size
	copy(v.oldest[1:], v.oldest[:i]) // i is nearly always 0
	v.oldest[0] = file{}
	v.oldest = v.oldest[1:]
}

// scan builds an inventory, in bounded memory, from files that come in any order.
type scan struct {
	// The inventory is valid after trim.
	inventory
	newest file
	// histogram holds the bytes of the files in each bin of 1<<binBits nanoseconds.
	histogram map[int64]int64
	binBits   int
}

const maxBins = 4096

func newScan(capacity int) *scan {
	return &scan{inventory: inventory{capacity: capacity}, newest: file{modified: never}, histogram: map[int64]int64{}}
}

func (s *scan) found(f file) {
	s.bytes += f.size
	if compareAge(f, s.newest) > 0 {
		s.newest = f
	}
	s.histogram[f.modified>>s.binBits] += f.size
	for ; len(s.histogram) > maxBins; s.binBits++ {
		merged := make(map[int64]int64, len(s.histogram))
		for bin, bytes := range s.histogram {
			merged[bin>>1] += bytes
		}
		s.histogram = merged
	}
	if s.partial && compareAge(f, s.oldest[s.capacity-1]) > 0 {
		return
	}
	s.oldest = append(s.oldest, f)
	if len(s.oldest) > s.capacity+s.capacity/2 {
		s.trim()
	}
}

// trim sorts the files, and keeps only the oldest.
func (s *scan) trim() {
	slices.SortFunc(s.oldest, compareAge)
	if len(s.oldest) > s.capacity {
		s.oldest, s.partial = slices.Delete(s.oldest, s.capacity, len(s.oldest)), true
	}
}

// cutoff returns the latest boundary between bins before which the files hold no more than those bytes.
func (s *scan) cutoff(bytes int64) int64 {
	cutoff := int64(never)
	for _, bin := range slices.Sorted(maps.Keys(s.histogram)) {
		bytes -= s.histogram[bin]
		if bytes < 0 {
			break
		}
		cutoff = (bin + 1) << s.binBits
	}
	return cutoff
}
