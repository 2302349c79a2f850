package bitstream

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

func units(headers ...[]byte) (data []byte) {
	for _, header := range headers {
		data = slices.Concat(data, startCode, header, []byte{7, 7, 7})
	}
	return data
}

var (
	sps, pps, sei               = []byte{0x67, 1}, []byte{0x68, 0x80}, []byte{0x06}
	idr, moreIDR, inter, bFrame = []byte{0x65, 0x88}, []byte{0x65, 0x20}, []byte{0x41, 0x9a}, []byte{0x01, 0x9e}
)

func inOrder() (int64, bool) { return 0, true }

func TestSplit(t *testing.T) {
	first, second := units(sps, sei, idr, moreIDR), units(sei, inter, sei)
	fields := SplitH264(nil, slices.Concat(first, second))
	if len(fields) != 2 || !bytes.Equal(fields[0].Data, first) || !bytes.Equal(fields[1].Data, second) || !fields[0].Restarts || fields[1].Restarts {
		t.Errorf("two fields in one packet: %v", fields)
	}
	if none := SplitH264(nil, append(units(sps, sei), startCode...)); none != nil {
		t.Errorf("headers alone: %v", none)
	}

	cra, rasl, otherLayer := []byte{21 << 1, 1, 0x80}, []byte{8 << 1, 1, 0x80}, []byte{1 << 1, 1<<3 | 1, 0x80}
	pictures := SplitHEVC(nil, units(cra, otherLayer, rasl))
	if len(pictures) != 2 || !pictures[0].Restarts || pictures[0].Skippable || pictures[1].Restarts || !pictures[1].Skippable {
		t.Errorf("HEVC: %v", pictures)
	}
}

func TestInspect(t *testing.T) {
	hevcUnit := func(kind, subLayer, first byte) []byte { return []byte{kind << 1, subLayer + 1, first} }
	hevcStart := units(hevcUnit(hevcSPS, 0, 1<<1), hevcUnit(19, 0, 0x80))
	for name, c := range map[string]struct {
		codec          string
		before, packet []byte
		want           Picture
		err            error
	}{
		"IDR":                {"h264", nil, units(sps, pps, idr, moreIDR), Picture{Entry: Closed, Key: true}, nil},
		"reference":          {"h264", nil, units(inter), Picture{}, nil},
		"non-reference":      {"h264", nil, units(bFrame), Picture{Disposable: true}, nil},
		"but with headers":   {"h264", nil, units(pps, bFrame), Picture{}, nil},
		"recovery point":     {"h264", nil, units([]byte{6, 6, 1, 0x80}, inter), Picture{Key: true}, nil},
		"intra refresh":      {"h264", nil, units([]byte{6, 6, 1, 0x10}, inter), Picture{}, nil},
		"field pair":         {"h264", nil, units(inter, inter), Picture{Irregular: true}, nil},
		"first slice lost":   {"h264", nil, units(moreIDR), Picture{Irregular: true}, nil},
		"film grain":         {"h264", nil, units([]byte{6, 19, 1, 0}, inter), Picture{}, errFilmGrain},
		"another sequence":   {"h264", units(sps, idr), units([]byte{0x67, 2}, idr), Picture{Entry: Closed, Key: true}, errFormatChanges},
		"CRA":                {"hevc", nil, units(hevcUnit(hevcCRA, 0, 0x80)), Picture{Entry: Open, Key: true}, nil},
		"RASL":               {"hevc", hevcStart, units(hevcUnit(hevcRASLN, 1, 0x80)), Picture{Leading: true, Disposable: true}, nil},
		"lower sub-layer":    {"hevc", hevcStart, units(hevcUnit(0, 0, 0x80)), Picture{}, nil},
		"splice":             {"hevc", hevcStart, units(hevcUnit(hevcEndOfSequence, 0, 1), hevcUnit(hevcCRA, 0, 0x80)), Picture{Entry: Open, Key: true}, errHidesPictures},
		"prior pictures cut": {"hevc", hevcStart, units(hevcUnit(19, 0, 0xc0)), Picture{Entry: Closed, Key: true}, errHidesPictures},
		"hidden VP8":         {"vp8", nil, []byte{0x21, 0, 0, 7}, Picture{Order: 1, Unseen: true}, nil},
		"hidden VP9":         {"vp9", nil, []byte{0x84, 7}, Picture{Order: 1, Unseen: true}, nil},
		"superframe":         {"vp9", nil, []byte{0x84, 0x86, 0xc1, 1, 1, 0xc1}, Picture{Order: 1}, nil},
		"two shown":          {"vp9", nil, []byte{0x86, 0x86, 0xc1, 1, 1, 0xc1}, Picture{Order: 1, Irregular: true}, nil},
		"AV1 cut short":      {"av1", nil, []byte{0x32, 9, 0x30}, Picture{Irregular: true}, nil},
		"JPEG without table": {"mjpeg", nil, []byte{0xff, 0xd8, 0xff, 0xc0, 0, 3, 8, 0xff, 0xda, 0, 2}, Picture{Entry: Closed, Key: true, Disposable: true}, errSharedTables},
	} {
		inspector := NewInspector(c.codec, nil, inOrder)
		if c.before != nil {
			_, _ = inspector.Inspect(c.before)
		}
		if got, err := inspector.Inspect(c.packet); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %+v and %v, want %+v and %v", name, got, err, c.want, c.err)
		}
	}
}

func TestOnlyACRAPictureThatDoesNotFollowIsSpliced(t *testing.T) {
	var order int64
	inspector := NewInspector("hevc", nil, func() (int64, bool) { return order, true })
	const trailing = 1
	for _, c := range []struct {
		kind    byte
		order   int64
		spliced bool
	}{{trailing, 9, false}, {hevcCRA, 4, false}, {trailing, 8, false}, {hevcCRA, 8, true}, {hevcCRA, 2, true}, {hevcCRA, 3, false}, {hevcFirstIDR, 0, false}} {
		order = c.order
		if p, err := inspector.Inspect(units([]byte{c.kind << 1, 1, 0x80})); p.Spliced != c.spliced || err != nil {
			t.Errorf("%+v: got %+v and %v", c, p, err)
		}
	}
}

func TestSingleFieldIsIrregular(t *testing.T) {
	if p, _ := NewInspector("h264", nil, func() (int64, bool) { return 0, false }).Inspect(units(inter)); !p.Irregular {
		t.Errorf("got %+v", p)
	}
}

func TestCarriedHeadersAreTheLatestInTheStreamsForm(t *testing.T) {
	box := []byte{1, 0, 0, 0, 0xfd, 0xe1, 0, 2, 0x67, 1, 2, 0, 3, 0x68, 0x80, 1, 0, 2, 0x68, 0x40}
	version := append([]byte{6, 5, 11}, "x264 - core\x80"...)
	inspector := NewInspector("h264", box, inOrder)
	_, _ = inspector.Inspect(slices.Concat([]byte{0, 15}, version, []byte{0, 3, 0x68, 0x80, 2, 0, 2}, idr))
	want := slices.Concat([]byte{0, 2, 0x67, 1, 0, 3, 0x68, 0x80, 2, 0, 2, 0x68, 0x40, 0, 15}, version)
	if got := inspector.Carried(); !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestNoBytesMakeAnInspectorPanic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := [][]byte{startCode, {0}, {1}, {2}, {0xff}, {0xff, 0xd8}, {0xc1}, {0x67}, {0x06}, {0x42, 1}, {0x4e, 1}, {0xb5}, {0x82, 0x49, 0x83, 0x42}}
	noise := func() (data []byte) {
		for range random.IntN(30) {
			data = append(data, pieces[random.IntN(len(pieces))]...)
			if random.IntN(3) == 0 {
				data = append(data, byte(random.Uint32()))
			}
		}
		return slices.Clip(data)
	}
	for _, codec := range []string{"h264", "hevc", "vp8", "vp9", "av1", "mpeg2video", "mpeg4", "mjpeg"} {
		regular := 0
		for range 3000 {
			box := noise()
			inspector := NewInspector(codec, box, inOrder)
			for range 5 {
				packet := noise()
				if p, _ := inspector.Inspect(packet); !p.Irregular && !OnlyHeaders(codec, box, packet) {
					regular++
				}
				inspector.Carried()
				SplitHEVC(SplitH264(nil, packet), packet)
			}
		}
		if regular > 3000*5/2 {
			t.Errorf("%s: %d packets of noise pass for frames", codec, regular)
		}
	}
}
