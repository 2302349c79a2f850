package bitstream

// The start codes and extensions of MPEG-1 and MPEG-2 video.
const (
	mpegPicture   = 0x00
	mpegSequence  = 0xb3
	mpegExtension = 0xb5

	mpegDisplayExtension = 2
	mpegMatrixExtension  = 3
	mpegCodingExtension  = 8
)

// mpeg2 orders pictures as decoders do, by their type alone: a B picture is shown
// at once, and any other only when the next such one arrives.
type mpeg2 struct {
	selfContained
	counter
	format steady[string]
	// anchors counts the I and P pictures, and afterEntry is set if the last was an entry.
	anchors    int64
	afterEntry bool
}

func (m *mpeg2) Inspect(packet []byte) (p Picture, err error) {
	const intra, bidirectional, wholeFrame = 1, 3, 3
	var kind, pictures int
	var format string
	// Quantiser matrices stay in force until the next sequence header.
	var lasting bool
	for _, unit := range delimited(packet) {
		switch {
		case len(unit) < 3:
		case unit[0] == mpegPicture:
			pictures++
			if pictures == 1 {
				kind = int(unit[2] >> 3 & 7)
			}
		case len(unit) < 5:
		case unit[0] == mpegSequence:
			format, lasting = string(unit[1:5]), true
		case unit[0] != mpegExtension:
		case unit[1]>>4 == mpegDisplayExtension:
			format += string(unit[1:5])
		case unit[1]>>4 == mpegMatrixExtension:
			lasting = true
		case unit[1]>>4 == mpegCodingExtension:
			p.Irregular = p.Irregular || unit[3]&3 != wholeFrame
		}
	}
	if format != "" {
		err = m.format.check(format)
	}
	p.Key = kind == intra
	if p.Key && format != "" {
		p.Entry = Open
	}
	if kind == bidirectional {
		p.Order, p.Leading, p.Disposable = m.anchors<<32+m.next(), m.afterEntry, !lasting
	} else {
		m.anchors, m.afterEntry = m.anchors+1, p.Entry == Open
		p.Order = (m.anchors+1)<<32 - 1
	}
	p.Irregular = p.Irregular || pictures != 1 || kind < intra || kind > bidirectional || p.Leading && lasting
	return p, err
}
