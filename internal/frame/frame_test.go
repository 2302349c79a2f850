package frame

import (
	"slices"
	"testing"
)

func TestPoolKeepsTheNewestWithinItsBudget(t *testing.T) {
	var discarded []string
	pool := Pool[int, string]{Budget: 5, Discard: func(name string) { discarded = append(discarded, name) }}
	pool.Put(1, "a", 2)
	pool.Put(2, "b", 2)
	pool.Put(2, "c", 2)
	if _, found := pool.Take(1); found {
		t.Error("the oldest was kept")
	}
	if got, _ := pool.Take(2); got != "c" {
		t.Errorf("took %q", got)
	}
	if pool.Drain(); !slices.Equal(discarded, []string{"a", "b"}) {
		t.Errorf("discarded %v", discarded)
	}
}

type countedStorage struct{ frees int }

func (s *countedStorage) Free() { s.frees++ }

func TestPictureIsFreedWithItsLastReference(t *testing.T) {
	storage := &countedStorage{}
	picture := &Picture{Storage: storage}
	if picture.Retain().Release(); storage.frees != 0 {
		t.Fatal("freed early")
	}
	if picture.Release(); storage.frees != 1 {
		t.Fatalf("freed %d times", storage.frees)
	}
}
