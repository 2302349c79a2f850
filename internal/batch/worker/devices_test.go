package worker

import (
	"errors"
	"slices"
	"testing"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/config"
)

func fakeDevices(count int, broken ...int) *devices {
	return &devices{count: func() int { return count }, check: func(device int) error {
		if slices.Contains(broken, device) {
			return errors.New("no decoder")
		}
		return nil
	}}
}

func TestEachJobGetsTheLeastBusyGPUThatCanDecode(t *testing.T) {
	d := fakeDevices(4, 1)
	got := []int{d.take(), d.take(), d.take(), d.take()}
	d.release(3)
	got = append(got, d.take(), d.take())
	if !slices.Equal(got, []int{0, 2, 3, 0, 3, 2}) || d.usable() != 3 {
		t.Errorf("got %v, with %d usable", got, d.usable())
	}
	for _, none := range []*devices{fakeDevices(0), fakeDevices(2, 0, 1)} {
		if none.take() != -1 || none.usable() != 0 {
			t.Errorf("%v has a usable GPU", none.jobs)
		}
	}
}

func TestAllStagesGoToOneGPUUnlessTheConfigChooses(t *testing.T) {
	for stages, want := range map[string][]int{
		"nvdecsrc, colorconv, nvjpegenc":                      {1, 1, 1},
		"nvdecsrc: {backend: cpu}, colorconv, nvjpegenc":      {1, 1, 1},
		"nvdecsrc, colorconv: {device: 2}, nvjpegenc":         {0, 2, 0},
		"nvdecsrc: {backend: cpu}, nvjpegenc: {backend: cpu}": {0, 0},
	} {
		c, err := config.Parse("c.yaml", []byte("pipelines: {p: {stages: ["+stages+", framesink: {location: '{n}.jpg'}]}}"), elements.Catalog(), config.Overrides{})
		if err != nil {
			t.Fatal(err)
		}
		d := fakeDevices(3)
		d.take()
		d.assign(&c.Pipelines[0])
		var got []int
		for stage := range c.Pipelines[0].All() {
			if request, has := stage.Backend(); has {
				got = append(got, request.Device)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", stages, got, want)
		}
	}
}
