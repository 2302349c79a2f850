package bitstream

import (
	"slices"
	"testing"
)

func TestWhereH264PicturesCanBeDecodedFrom(t *testing.T) {
	recovery := spelled(h264SEI, "00000110 00000001 11000100")
	after := func(unit []byte, c coded) coded { return coded{c.order, slices.Concat(unit, c.data)} }
	intra := coded{12, spelled(0x41, "#0 #7 #0 0011 1100 0")}
	point := after(recovery, intra)
	p := func(rest string) coded { return coded{16, spelled(0x41, "#0 #5 #0 0100 0000 "+rest)} }
	b := func(order int64, rest string) coded { return coded{order, spelled(0x01, "#0 #6 #0 0101 1110 1 "+rest)} }
	leading := coded{10, spelled(0x41, "#0 #6 #0 0100 1010 1 0 0 0 0")}
	afterLeading := func(rest string) coded { return coded{16, spelled(0x41, "#0 #5 #0 0101 0000 "+rest)} }
	const onlyThePoint = "0 1 #0 #1 #3 0"
	for name, c := range map[string]struct {
		stream []coded
		span   uint16
	}{
		"the point":                  {[]coded{point}, 1},
		"what uses it":               {[]coded{point, p("0 0 0")}, 2},
		"a B-frame between":          {[]coded{point, p("0 0 0"), b(14, "0 0 0")}, 3},
		"past a leading picture":     {[]coded{point, leading, afterLeading(onlyThePoint)}, 3},
		"a leading picture":          {[]coded{point, leading}, 5},
		"what uses that":             {[]coded{point, leading, afterLeading("0 0 0")}, 6},
		"one that cannot be skipped": {[]coded{point, after(h264Picture, leading), afterLeading(onlyThePoint)}, 6},
		"a promise that is broken":   {[]coded{point, p("1 #1 0 0")}, 5},
		"a later frame in list 0":    {[]coded{point, p("0 0 1 #1 #1 #1 #2 #0"), b(14, "1 #1 #0 0 0")}, 6},
		"no later frame in list 1":   {[]coded{point, p("0 0 0"), b(18, "0 0 0")}, 6},
		"no message":                 {[]coded{intra}, 4},
		"intra refresh":              {[]coded{after(recovery, h264P("0 0 0"))}, 4},
		"not a reference":            {[]coded{after(recovery, coded{12, spelled(0x01, "#0 #7 #0 0011 1100")})}, 4},
		"after a lost frame":         {[]coded{after(recovery, coded{12, spelled(0x41, "#0 #7 #0 0100 1100 0")})}, 0},
		"after a long-term frame":    {[]coded{h264P("0 0 1 #6 #0 #0"), after(recovery, coded{16, spelled(0x41, "#0 #7 #0 0100 0000 0")})}, 0},
	} {
		if got, _ := inspectAll("h264", h264Headers, slices.Concat(h264Start, c.stream)); got.Span != c.span || got.Entry != NoEntry || got.IsRecoveryPoint() != (c.span == 1) {
			t.Errorf("%s: got %+v, want a span of %d", name, got, c.span)
		}
	}
}
