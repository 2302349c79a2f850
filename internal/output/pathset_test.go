package output

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
)

func TestAPathSetAgreesWithAPlainSet(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(1, 1)), map[string]bool{}
	var paths PathSet
	pieces := []string{"a", "/", "0", "1", "64", "007", ".", ".jp2", "999999999999999999"}
	for range 50000 {
		path := "x"
		for range random.IntN(6) {
			path += pieces[random.IntN(len(pieces))]
		}
		if len(seen)%3 == 0 {
			paths.Remove(path)
			delete(seen, filepath.Clean(path))
		}
		if isNew := paths.Add(path); isNew == seen[filepath.Clean(path)] {
			t.Fatalf("%q: new is %v", path, isNew)
		}
		seen[filepath.Clean(path)] = true
	}
}

func TestConsecutivePathsShareMemory(t *testing.T) {
	var paths PathSet
	for i := range 6400 {
		paths.Add(fmt.Sprintf("out/v2/%06d.jpg", i))
	}
	if len(paths.blocks) != 100 {
		t.Errorf("%d blocks", len(paths.blocks))
	}
}
