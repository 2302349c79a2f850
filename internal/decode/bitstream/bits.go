package bitstream

// bits reads a header's fields. Past the end it gives zeros, and short says so.
type bits struct {
	data []byte
	at   int
}

func (b *bits) read(count int) (value uint32) {
	for range count {
		if value <<= 1; b.at/8 < len(b.data) {
			value |= uint32(b.data[b.at/8] >> (7 - b.at%8) & 1)
		}
		b.at++
	}
	return value
}

func (b *bits) flag() bool { return b.read(1) == 1 }

// golomb reads an unsigned Exp-Golomb code.
func (b *bits) golomb() uint32 {
	zeros := 0
	for zeros < 31 && !b.flag() {
		zeros++
	}
	return 1<<zeros - 1 + b.read(zeros)
}

func (b *bits) short() bool { return b.at > 8*len(b.data) }
