//go:build cuda

package doubles

import (
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestEachTuningSettingTakesEffect(t *testing.T) {
	if !inOwnProcess(t, backend.TuningVariable+"=-spin -jpeg-states=1 -reconfigure=false -cpu-jpeg-below=100000") {
		return
	}
	checkNothingLives(t)
	states, encodes := counting("nvjpegEncoderStateCreate"), counting("nvjpegEncodeYUV")
	// The two of 320 by 530 or so have five frames each, and the others are under the size.
	folder := linked(t, len(unlikeClips), unlikeClips...)
	o := run(t, "auto", 2, folder)
	if o.failed || Count("contexts that spin") != 1 || Count("cuvidReconfigureDecoder") != 0 || states() != 1 || encodes() != 10 {
		t.Errorf("%d reconfigurations, %d states, %d encodes\n%s", Count("cuvidReconfigureDecoder"), states(), encodes(), o.log)
	}
	checkSamePictures(t, o.output, run(t, "cpu", 2, folder).output)
	if o := run(t, "gpu", 1, fixtures.Path("h264-wide-pixels.mp4")); o.failed || encodes() != 15 {
		t.Errorf("with backend gpu, %d more encodes\n%s", encodes()-10, o.log)
	}
}

func TestAMistakeInTheTuningIsNamed(t *testing.T) {
	fixtures.DecodeOnly(t, []string{backend.TuningVariable + "=-states=4"}, "--backend", "gpu").Expect(t, 1, "FRAMEPIPE_GPU_TUNING is wrong: flag provided but not defined: -states")
}
