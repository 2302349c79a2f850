//go:build cuda

package doubles

import (
	"bytes"
	"testing"

	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// Python's helper moves frames like this when damage gives more of them than were counted.
func TestACopyOfSharedMemoryFollowsWhatWasPutThere(t *testing.T) {
	picture, err := frame.NewPicture(frame.Shape{Format: frame.Gray8, Width: 3, Height: 2})
	fixtures.Check(t, err)
	defer picture.Release()
	copy(picture.Row(0, 0), "abc")
	copy(picture.Row(0, 1), "def")
	from, err := cuda.Share(0, 100)
	fixtures.Check(t, err)
	to, err := cuda.Share(0, 100)
	fixtures.Check(t, err)
	fixtures.Check(t, from.Put(10, picture))
	fixtures.Check(t, to.Copy(20, from, 10, 6))
	// The double's descriptor reads as the memory does.
	got := make([]byte, 6)
	if _, err := to.File.ReadAt(got, 20); err != nil || !bytes.Equal(got, []byte("abcdef")) {
		t.Errorf("the copy has %q: %v", got, err)
	}
	for _, memory := range []*cuda.Shared{from, to} {
		memory.Close()
		fixtures.Check(t, memory.File.Close())
	}
	checkNothingLives(t)
	if Count("live ranges") != 0 || Count("live handles") != 0 {
		t.Error("a range or a handle is left")
	}
}
