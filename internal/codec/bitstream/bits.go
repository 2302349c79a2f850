package bitstream

import (
	"bytes"
	mathbits "math/bits"
)

// bits reads a header's fields. Past the end it gives zeros, and short says so.
type bits struct {
	data []byte
	at   int
}

func (b *bits) read(count int) (value uint32) {
	for range count {
		value <<= 1
		if b.at/8 < len(b.data) {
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

// maxHeader is more than a slice header takes up to the last field that is read here.
const maxHeader = 512

// headerBits reads the start of a NAL unit's payload.
func headerBits(payload []byte) bits {
	payload = payload[:min(len(payload), maxHeader)]
	if bytes.Contains(payload, escape) {
		payload = unescaped(payload)
	}
	return bits{data: payload}
}

func (b *bits) skip(count int) { b.at += count }

// skipCodes passes over Exp-Golomb codes, signed or not.
func (b *bits) skipCodes(count int) {
	for range count {
		b.golomb()
	}
}

// word is up to 63 bits behind a leading one. It is zero once more have been put in it.
type word uint64

const emptyWord word = 1

func (w word) size() int { return mathbits.Len64(uint64(w)) - 1 }

func (w word) put(count int, value uint64) word {
	if w == 0 || count < 0 || w.size()+count > 63 {
		return 0
	}
	return w<<count | word(value&(1<<count-1))
}

func (w word) putGolomb(value uint32) word {
	code := uint64(value) + 1
	return w.put(2*mathbits.Len64(code)-1, code)
}

// nalUnit joins words into a unit, with the trailing bits and the escapes that it needs.
func nalUnit(header byte, words ...word) []byte {
	unit, next := []byte{header}, emptyWord
	emit := func(bit word) {
		next = next<<1 | bit&1
		if next.size() < 8 {
			return
		}
		if byte(next) <= 3 && bytes.HasSuffix(unit, escape[:2]) {
			unit = append(unit, escape[2])
		}
		unit, next = append(unit, byte(next)), emptyWord
	}
	for _, w := range words {
		for at := w.size() - 1; at >= 0; at-- {
			emit(w >> at)
		}
	}
	for emit(1); next != emptyWord; {
		emit(0)
	}
	return unit
}
