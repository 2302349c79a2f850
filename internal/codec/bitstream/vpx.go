package bitstream

import "bytes"

// counter gives the Order of a codec that shows its frames as they come.
type counter struct{ packets int64 }

func (c *counter) next() int64 {
	c.packets++
	return c.packets
}

type vp8 struct {
	selfContained
	counter
	size steady[[4]byte]
}

func (v *vp8) Inspect(packet []byte) (Picture, error) {
	const keyHeaderSize = 10
	p := Picture{Order: v.next(), Irregular: true}
	if len(packet) < 3 {
		return p, nil
	}
	tag := int(packet[0]) | int(packet[1])<<8 | int(packet[2])<<16
	p.Key, p.Unseen, p.Irregular = tag&1 == 0, tag&0x10 == 0, tag>>5 == 0 || tag>>5 > len(packet)-3
	if !p.Key {
		return p, nil
	} else if len(packet) < keyHeaderSize || !bytes.Equal(packet[3:6], []byte{0x9d, 0x01, 0x2a}) {
		return Picture{Irregular: true}, nil
	}
	p.Entry = Closed
	return p, v.size.check([4]byte(packet[6:]))
}

type vp9 struct {
	selfContained
	counter
	format steady[[3]uint32]
	frames [][]byte
}

func (v *vp9) Inspect(packet []byte) (p Picture, err error) {
	p.Order, v.frames = v.next(), splitSuperframe(v.frames[:0], packet)
	shown := 0
	for i, data := range v.frames {
		header := &bits{data: data}
		marker, profile := header.read(2), header.read(1)|header.read(1)<<1
		if profile == 3 {
			header.read(1)
		}
		key, shows := false, header.flag() // show_existing_frame
		if !shows {
			key, shows = !header.flag(), header.flag()
		}
		if shows {
			shown, p.Key = shown+1, key
		}
		// A key frame that is shown later comes out marked as one.
		p.Irregular = p.Irregular || marker != 2 || key && (!shows || header.read(25)&0xffffff != 0x498342)
		if key && !p.Irregular {
			if err = v.format.check(vp9Format(header, profile)); i == 0 {
				p.Entry = Closed
			}
		}
		p.Irregular = p.Irregular || header.short()
	}
	p.Unseen, p.Irregular = shown == 0, p.Irregular || shown > 1 || len(v.frames) == 0
	return p, err
}

// vp9Format reads a key frame's profile, colour and size.
func vp9Format(header *bits, profile uint32) [3]uint32 {
	const spaceRGB = 7
	color := header.read(int(profile>>1) + 3)
	switch rgb := color&7 == spaceRGB; {
	case rgb:
		header.read(int(profile & 1))
	case profile&1 == 1:
		color = color<<4 | header.read(4)
	default:
		color = color<<1 | header.read(1)
	}
	return [3]uint32{profile, color, header.read(32)}
}

// splitSuperframe appends a packet's frames, or none if its index is wrong.
func splitSuperframe(frames [][]byte, packet []byte) [][]byte {
	if len(packet) == 0 {
		return nil
	}
	marker := packet[len(packet)-1]
	count, width := int(marker&7)+1, int(marker>>3&3)+1
	start := len(packet) - 2 - count*width
	if marker&0xe0 != 0xc0 || start < 0 || packet[start] != marker {
		return append(frames, packet)
	}
	data, index := packet[:start], packet[start+1:]
	for i := range count {
		size := 0
		for j, b := range index[i*width:][:width] {
			size |= int(b) << (8 * j)
		}
		if size > len(data) {
			return nil
		}
		frames, data = append(frames, data[:size]), data[size:]
	}
	return frames
}

// AlphaRestarts reports whether decoding can start at a packet as far as its alpha goes, if it has any.
// That is a stream of its own, whose encoder may have put its key frames elsewhere.
func AlphaRestarts(codec string, alpha []byte) bool {
	if alpha == nil || codec != "vp8" && codec != "vp9" {
		return true
	}
	picture, err := NewInspector(codec, nil, nil).Inspect(alpha)
	return err == nil && picture.Entry == Closed && !picture.Irregular
}
