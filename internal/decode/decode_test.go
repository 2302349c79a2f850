package decode

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/decode/libav"
	"github.com/framepipe/framepipe/internal/frame"
)

func TestClock(t *testing.T) {
	const none = -999
	for name, c := range map[string]struct{ stamps, want []time.Duration }{
		"late start":    {[]time.Duration{1400, 1440, 1500}, []time.Duration{0, 40, 100}},
		"negative":      {[]time.Duration{-80, -40, 10}, []time.Duration{0, 40, 90}},
		"none at all":   {[]time.Duration{none, none, none}, []time.Duration{0, 40, 80}},
		"a gap":         {[]time.Duration{100, none, 250}, []time.Duration{0, 40, 150}},
		"none at first": {[]time.Duration{none, 700, 710}, []time.Duration{0, 40, 50}},
		"backward":      {[]time.Duration{500, 560, 20, 30}, []time.Duration{0, 60, 100, 110}},
		"repeated":      {[]time.Duration{0, 0, 40}, []time.Duration{0, 40, 80}},
	} {
		clock := newClock(frame.Ratio{Num: 25, Den: 1})
		var got []time.Duration
		for _, stamp := range c.stamps {
			got = append(got, clock.next(libav.Timestamp{Time: stamp * time.Millisecond, Known: stamp != none})/time.Millisecond)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func units(headers ...[]byte) (data []byte) {
	for _, header := range headers {
		data = slices.Concat(data, startCode, header, []byte{7, 7, 7})
	}
	return data
}

func TestSplitPictures(t *testing.T) {
	sps, sei, idr, moreIDR, inter := []byte{0x67}, []byte{0x06}, []byte{0x65, 0x88}, []byte{0x65, 0x20}, []byte{0x41, 0x9a}
	first, second := units(sps, sei, idr, moreIDR), units(sei, inter, sei)
	fields := splitPictures(nil, slices.Concat(first, second), h264Slice)
	if len(fields) != 2 || !bytes.Equal(fields[0].data, first) || !bytes.Equal(fields[1].data, second) || !fields[0].restarts || fields[1].restarts {
		t.Errorf("two fields in one packet: %v", fields)
	}
	if none := splitPictures(nil, append(units(sps, sei), startCode...), h264Slice); none != nil {
		t.Errorf("headers alone: %v", none)
	}

	cra, rasl, otherLayer := []byte{21 << 1, 1, 0x80}, []byte{8 << 1, 1, 0x80}, []byte{1 << 1, 1<<3 | 1, 0x80}
	pictures := splitPictures(nil, units(cra, otherLayer, rasl), hevcSlice)
	if len(pictures) != 2 || !pictures[0].restarts || pictures[0].skippable || pictures[1].restarts || !pictures[1].skippable {
		t.Errorf("HEVC: %v", pictures)
	}
}
