package backend

import (
	"strings"
	"testing"
)

func TestTuningIsReadAsItIsPrinted(t *testing.T) {
	want := Tuning{JPEGStates: 3, Spin: true, CPUJPEGBelow: 4096}
	for text, want := range map[string]Tuning{"": DefaultTuning, want.String(): want, " -spin -reconfigure=false  -jpeg-states 3 -cpu-jpeg-below=4096": want} {
		if got, err := ParseTuning(text); got != want || err != nil {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
	for text, cause := range map[string]string{"-spun": "spun", "spin": `"spin" is not a flag`, "-jpeg-states=0": "from 1 to 64", "-jpeg-states=x": `"x"`} {
		if got, err := ParseTuning(text); got != DefaultTuning || err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
}
