package bitstream

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// spelled returns a unit in Annex B form. A field is bits, or after # the value of an Exp-Golomb code.
func spelled(header byte, fields string) []byte {
	var words []word
	for field := range strings.FieldsSeq(fields) {
		if code, is := strings.CutPrefix(field, "#"); is {
			value, _ := strconv.Atoi(code)
			words = append(words, emptyWord.putGolomb(uint32(value)))
		} else {
			value, _ := strconv.ParseUint(field, 2, 64)
			words = append(words, emptyWord.put(len(field), value))
		}
	}
	return slices.Concat(startCode, nalUnit(header, words...))
}

type coded struct {
	order int64
	data  []byte
}

// inspectAll returns the picture of the last packet.
func inspectAll(codec string, headers []byte, stream []coded) (last Picture, inspector Inspector) {
	var order int64
	inspector = NewInspector(codec, headers, func() (int64, bool) { return order, true })
	for _, c := range stream {
		order = c.order
		last, _ = inspector.Inspect(c.data)
	}
	return last, inspector
}

// allBut returns the Unused of a picture that uses the packets so many places back.
func allBut(distances ...int) Earlier {
	unused := AllEarlier
	for _, distance := range distances {
		unused &^= only(distance)
	}
	return unused
}

// Four bits each of frame number and order count, three references, and 2 by 2 macroblocks.
const h264Plain = "01001101 00000000 00011110 #0 #0 #0 #0 #3 0 #1 #1 1"

var (
	h264Picture = spelled(0x68, "#0 #0 1 0 #0 #0 #0 0 00 #0 #0 #0 100")
	h264Headers = slices.Concat(spelled(0x67, h264Plain), h264Picture)
	// h264Start is an IDR picture, a P-frame and a reference B-frame between them.
	h264Start = []coded{
		{0, spelled(0x65, "#0 #7 #0 0000 #0 0000 00")},
		{8, spelled(0x41, "#0 #5 #0 0001 1000 0 0 0")},
		{4, spelled(0x41, "#0 #6 #0 0010 0100 1 0 0 0 0")},
	}
)

func h264P(rest string) coded { return coded{12, spelled(0x41, "#0 #5 #0 0011 1100 "+rest)} }

func TestWhatH264PicturesUse(t *testing.T) {
	next := coded{14, spelled(0x41, "#0 #5 #0 0100 1110 1 #2 0 0")}
	with := func(c coded, unit []byte) coded { return coded{c.order, slices.Concat(c.data, unit)} }
	for name, c := range map[string]struct {
		stream  []coded
		unused  Earlier
		standIn bool
	}{
		"the newest":          {[]coded{h264P("0 0 0")}, allBut(1), true},
		"two":                 {[]coded{h264P("1 #1 0 0")}, allBut(1, 2), true},
		"moved":               {[]coded{h264P("0 1 #0 #1 #3 0")}, allBut(2), true},
		"moved, and the rest": {[]coded{h264P("1 #1 1 #0 #2 #3 0")}, allBut(3, 1), true},
		"one of them twice":   {[]coded{h264P("1 #1 1 #0 #1 #0 #15 #3 0")}, allBut(2), true},
		"each slice's":        {[]coded{with(h264P("0 0 0"), spelled(0x41, "#2 #5 #0 0011 1100 0 1 #0 #2 #3 0"))}, allBut(1, 3), true},
		"B between":           {[]coded{{2, spelled(0x01, "#0 #6 #0 0011 0010 1 0 0 0")}}, allBut(3, 1), false},
		"B after all":         {[]coded{{10, spelled(0x01, "#0 #6 #0 0011 1010 1 0 0 0")}}, allBut(2, 1), false},
		"the window slides":   {[]coded{h264P("0 0 0"), next}, allBut(1, 2, 3), true},
		"one is dropped":      {[]coded{h264P("0 0 1 #1 #0 #0"), next}, allBut(1, 3, 4), true},

		"with headers":          {[]coded{with(h264P("0 0 0"), h264Picture)}, allBut(1), false},
		"the stand-ins' set":    {[]coded{with(h264P("0 0 0"), spelled(0x68, "#255 #0")), next}, allBut(1, 2, 3), false},
		"settings change":       {[]coded{with(h264P("0 0 0"), spelled(0x68, "#0 #0 1 0 #0 #1 #0 0 00 #0 #0 #0 100"))}, 0, false},
		"a list too long":       {[]coded{h264P("1 #3 0 0")}, 0, false},
		"a frame is lost":       {[]coded{next}, 0, false},
		"moves a missing one":   {[]coded{h264P("0 1 #0 #7 #3 0")}, 0, false},
		"drops a missing one":   {[]coded{h264P("0 0 1 #1 #7 #0")}, 0, false},
		"the buffer overflows":  {[]coded{h264P("0 0 1 #0")}, 0, false},
		"long-term":             {[]coded{h264P("0 0 1 #3 #0 #0 #0")}, 0, false},
		"after a doubt":         {[]coded{h264P("0 0 1 #5 #0"), next}, 0, false},
		"until an IDR picture":  {[]coded{next, h264Start[0], h264Start[1]}, allBut(1), true},
		"slices mark otherwise": {[]coded{with(h264P("0 0 0"), spelled(0x41, "#2 #5 #0 0011 1100 0 0 1 #1 #0 #0"))}, 0, false},
		"another view":          {[]coded{with(h264P("0 0 0"), spelled(0x54, "1"))}, 0, false},
		"cut short":             {[]coded{{12, spelled(0x41, "#0 #5 #0")}}, 0, false},
	} {
		if p, _ := inspectAll("h264", h264Headers, slices.Concat(h264Start, c.stream)); p.Unused != c.unused || (p.StandIn != 0) != c.standIn || p.Optional {
			t.Errorf("%s: got %+v, want %+v", name, p, c)
		}
	}
	for name, sequence := range map[string]string{
		"fields": strings.TrimSuffix(h264Plain, "1") + "0", "gaps": strings.Replace(h264Plain, "#3 0", "#3 1", 1), "Extended": "01011000" + h264Plain[8:],
	} {
		if p, _ := inspectAll("h264", slices.Concat(spelled(0x67, sequence), h264Picture), h264Start); p.Unused != 0 || p.StandIn != 0 {
			t.Errorf("%s: got %+v", name, p)
		}
	}
}

func TestStandInKeepsTheMarking(t *testing.T) {
	p, inspector := inspectAll("h264", h264Headers, append(slices.Clone(h264Start), h264P("1 #1 0 1 #1 #2 #1 #0 #0")))
	want := spelled(0x21, "#0 #5 #255 0011 1100 #0 0 0 1 #1 #2 #1 #0 #0 #0 #1 #4")
	if got := p.StandIn.Packet(inspector); !bytes.HasSuffix(got, want) {
		t.Errorf("got %x, want it to end in %x", got, want)
	}
}

func TestUnitsAreEscaped(t *testing.T) {
	unit := nalUnit(0x21, emptyWord.put(48, 0x000001000000))
	if want := []byte{0x21, 0, 0, 3, 1, 0, 0, 3, 0, 0x80}; !bytes.Equal(unit, want) {
		t.Errorf("got %x, want %x", unit, want)
	}
	if b := headerBits(unit[1:]); b.read(24) != 1 || b.read(24) != 0 || !b.flag() {
		t.Error("the unit does not read back")
	}
}

func TestFarPacketsShareTheSignBit(t *testing.T) {
	unused := allBut(2, 70)
	for distance := 1; distance < 200; distance++ {
		var holds bool
		holds, unused = unused.Back()
		if holds != (distance != 2 && distance < 64) {
			t.Fatalf("%d back: %v", distance, holds)
		}
	}
}

// hevcHeaders have four bits of order count. The rest starts at num_short_term_ref_pic_sets.
func hevcHeaders(rest string) []byte {
	profile := strings.Repeat("11111111 ", 12)
	return slices.Concat(spelled(hevcSPS<<1, "00000001 0000 000 1 "+profile+"#0 #1 #64 #64 0 #0 #0 #0 0 #4 #2 #0 #0 #2 #0 #3 #0 #0 0 00 0 "+rest),
		spelled(hevcPPS<<1, "00000001 #0 #0 0 0 000"))
}

func hevcTrailing(order int64, set string) coded {
	return coded{order, spelled(1<<1, "00000001 1 #0 #1 "+strconv.FormatInt(order&15|16, 2)[1:]+" "+set)}
}

var hevcPyramid = []coded{
	{0, spelled(hevcFirstIDR<<1, "00000001 1 0 #0 #2")}, hevcTrailing(4, "0 #1 #0 #3 1"), hevcTrailing(2, "0 #1 #1 #1 1 #1 1"),
}

func TestWhatHEVCPicturesUse(t *testing.T) {
	p8 := hevcTrailing(8, "0 #1 #0 #3 1")
	for name, c := range map[string]struct {
		stream   []coded
		unused   Earlier
		optional bool
	}{
		"the P-frame":         {[]coded{p8}, allBut(2), true},
		"one kept for later":  {[]coded{hevcTrailing(8, "0 #2 #0 #3 1 #1 0")}, allBut(2, 1), true},
		"a far order count":   {[]coded{hevcTrailing(9, "0 #1 #0 #4 1"), hevcTrailing(13, "0 #1 #0 #8 1")}, allBut(3, 1), true},
		"with headers":        {[]coded{{8, slices.Concat(hevcHeaders("#0 0"), p8.data)}}, allBut(2), false},
		"a picture is lost":   {[]coded{hevcTrailing(8, "0 #1 #0 #1 1")}, 0, false},
		"one that has gone":   {[]coded{p8, hevcTrailing(6, "0 #1 #0 #3 1")}, 0, false},
		"another layer":       {[]coded{{8, slices.Concat(p8.data, spelled(1<<1, "00001001 1"))}}, 0, false},
		"another order count": {[]coded{{9, p8.data}}, 0, false},
	} {
		if p, _ := inspectAll("hevc", hevcHeaders("#0 0"), slices.Concat(hevcPyramid, c.stream)); p.Unused != c.unused || p.Optional != c.optional || p.StandIn != 0 {
			t.Errorf("%s: got %+v, want %+v", name, p, c)
		}
	}
	named := []coded{hevcPyramid[0], hevcTrailing(4, "1 1")}
	for sets, want := range map[string]Earlier{
		"#2 #1 #0 #0 1 0 #1 #0 #3 1 0": allBut(1),
		"#2 #1 #0 #0 1 0 #1 #0 #3 1 1": 0, // long-term pictures
		"#2 #1 #0 #0 1 1 #1 #0 #3 1 0": 0, // a predicted set
	} {
		if p, _ := inspectAll("hevc", hevcHeaders(sets), named); p.Unused != want {
			t.Errorf("%s: got %+v", sets, p)
		}
	}
}

func TestNoBrokenHeaderMakesAnInspectorPanic(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	broken := func(data []byte) []byte {
		data = slices.Clone(data)
		for random.IntN(3) == 0 {
			at := random.IntN(len(data))
			data[at] ^= 1 << random.IntN(8)
			if random.IntN(4) == 0 {
				data = slices.Insert(data, at, bytes.Repeat([]byte{byte(-random.IntN(2))}, random.IntN(9))...)
			}
		}
		return data
	}
	for codec, sound := range map[string][]coded{
		"h264": slices.Concat([]coded{{0, h264Headers}}, h264Start, []coded{h264P("1 #1 1 #0 #2 #3 1 #1 #0 #0")}),
		"hevc": slices.Concat([]coded{{0, hevcHeaders("#0 0")}}, hevcPyramid),
	} {
		const rounds = 20000
		followed := 0
		for range rounds {
			var stream []coded
			for _, c := range sound {
				stream = append(stream, coded{c.order, broken(c.data)})
			}
			p, inspector := inspectAll(codec, stream[0].data, stream[1:])
			if p.StandIn != 0 {
				p.StandIn.Packet(inspector)
			}
			if p.Unused&math.MinInt64 != 0 {
				followed++
			}
		}
		if followed == 0 || followed == rounds {
			t.Errorf("%s: %d of %d streams were followed", codec, followed, rounds)
		}
	}
}
