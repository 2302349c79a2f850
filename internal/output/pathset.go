package output

import (
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"unique"
)

// PathSet is a set of paths, safe for concurrent use. Paths that differ only in their last
// number share a bitmap, so a frame costs about one bit.
type PathSet struct {
	mu     sync.Mutex
	blocks map[pathBlock]uint64
}

type pathBlock struct {
	family unique.Handle[family]
	block  uint64
}

// family is a path without its last number.
type family struct {
	before, after string
	digits        int
}

// Add adds a path, and reports whether it is new.
func (s *PathSet) Add(path string) bool {
	key, bit := bitOf(path)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.blocks == nil {
		s.blocks = map[pathBlock]uint64{}
	}
	taken := s.blocks[key]
	s.blocks[key] = taken | bit
	return taken&bit == 0
}

// Has reports whether the path is in the set.
func (s *PathSet) Has(path string) bool {
	key, bit := bitOf(path)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.blocks[key]&bit != 0
}

// Remove removes a path.
func (s *PathSet) Remove(path string) {
	key, bit := bitOf(path)
	s.mu.Lock()
	defer s.mu.Unlock()
	if rest := s.blocks[key] &^ bit; rest == 0 {
		delete(s.blocks, key)
	} else {
		s.blocks[key] = rest
	}
}

func bitOf(path string) (key pathBlock, bit uint64) {
	before, digits, number, after := SplitNumber(filepath.Clean(path))
	return pathBlock{unique.Make(family{before, after, digits}), number / 64}, 1 << (number % 64)
}

// SplitNumber splits a path around the last number before its extension, and says how many
// digits that has. A path without a number is returned whole as before.
func SplitNumber(path string) (before string, digits int, number uint64, after string) {
	const numerals, maxDigits = "0123456789", 18
	end := strings.LastIndexAny(strings.TrimSuffix(path, filepath.Ext(path)), numerals) + 1
	if end == 0 {
		return path, 0, 0, ""
	}
	start := max(len(strings.TrimRight(path[:end], numerals)), end-maxDigits)
	number, _ = strconv.ParseUint(path[start:end], 10, 64)
	return path[:start], end - start, number, path[end:]
}
