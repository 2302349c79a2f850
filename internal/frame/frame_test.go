package frame

import (
	"bytes"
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
	pool.Drain()
	if !slices.Equal(discarded, []string{"a", "b"}) {
		t.Errorf("discarded %v", discarded)
	}
}

type countedStorage struct{ frees int }

func (s *countedStorage) Free() { s.frees++ }

func TestPictureIsFreedWithItsLastReference(t *testing.T) {
	storage := &countedStorage{}
	picture := &Picture{Storage: storage}
	picture.Retain().Release()
	if storage.frees != 0 {
		t.Fatal("freed early")
	}
	picture.Release()
	if storage.frees != 1 {
		t.Fatalf("freed %d times", storage.frees)
	}
}

func TestPixelsAreLentOnlyWhereTheyLiePacked(t *testing.T) {
	for _, format := range Formats {
		for _, width := range []int{1, 6, 7, 8, 16} {
			picture, err := NewPattern(Shape{Format: format, Width: width, Height: 5})
			if err != nil {
				t.Fatal(err)
			}
			copied, _ := picture.AppendPacked(nil)
			if lent := picture.Packed(); lent == nil && width == 16 || lent != nil && !bytes.Equal(lent, copied) {
				t.Errorf("%s lends %v for %v", picture.Shape, lent, copied)
			}
			picture.Release()
		}
	}
}
