package file

import (
	"errors"
	"testing"

	"github.com/framepipe/framepipe/internal/codec/libav"
)

// The file is one frame of FFmpeg's testsrc2 from x265, with two bytes changed. The decoder fills the whole picture, and only logs an impossible value.
func TestAnImpossibleValueInAnHEVCSliceIsDamage(t *testing.T) {
	r := openFile(t, "testdata/wrong-bits.hevc", Options{})
	if frames := take(t, r, all); len(frames) != 1 || !errors.Is(r.Damage(), libav.ErrDamaged) {
		t.Errorf("%d frames, and the damage %v", len(frames), r.Damage())
	}
}
