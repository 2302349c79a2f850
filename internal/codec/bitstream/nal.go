package bitstream

import (
	"bytes"
	"encoding/binary"
	"iter"
)

var startCode, escape = []byte{0, 0, 1}, []byte{0, 0, 3}

// HasStartCode reports whether data holds any unit in Annex B form.
func HasStartCode(data []byte) bool { return bytes.Contains(data, startCode) }

// delimited yields where each start code begins, and the bytes up to the next.
func delimited(data []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for at := bytes.Index(data, startCode); at >= 0; {
			unit, next := data[at+len(startCode):], -1
			if size := bytes.Index(unit, startCode); size >= 0 {
				unit, next = unit[:size], at+len(startCode)+size
			}
			if !yield(at, unit) {
				return
			}
			at = next
		}
	}
}

// framing is how a stream parts its NAL units: by a length of that many bytes, or
// with zero by start codes.
type framing int

// usualUnits is more than most packets have. A list with room for so many stays off the heap.
const usualUnits = 8

// split appends a packet's units, and reports whether they account for all of it.
func (f framing) split(units [][]byte, packet []byte) (_ [][]byte, whole bool) {
	if f == 0 {
		for _, unit := range delimited(packet) {
			units = append(units, unit)
		}
		return units, true
	}
	for len(packet) > int(f) {
		size := f.size(packet)
		packet = packet[f:]
		if size > len(packet) || size == 0 {
			return units, false
		}
		units, packet = append(units, packet[:size]), packet[size:]
	}
	return units, len(packet) == 0
}

// size reads the length in front of a unit.
func (f framing) size(framed []byte) (size int) {
	for _, b := range framed[:f] {
		size = size<<8 | int(b)
	}
	return size
}

func (f framing) appendUnit(packet, unit []byte) []byte {
	if f == 0 {
		return append(append(append(packet, 0), startCode...), unit...)
	}
	size := binary.BigEndian.AppendUint32(nil, uint32(len(unit)))
	return append(append(packet, size[4-f:]...), unit...)
}

// sizedUnits appends count units of an avcC or hvcC box, and returns what follows.
func sizedUnits(units [][]byte, box []byte, count int) ([][]byte, []byte) {
	for ; count > 0 && len(box) >= 2; count-- {
		end := min(len(box), 2+int(binary.BigEndian.Uint16(box)))
		units, box = append(units, box[2:end]), box[end:]
	}
	return units, box
}

// unescaped returns a payload without the bytes that keep start codes out of it.
func unescaped(payload []byte) []byte {
	return bytes.ReplaceAll(payload, escape, escape[:2])
}

// The SEI messages that bear on decoding.
const (
	seiUserData            = 5
	seiRecoveryPoint       = 6
	seiFilmGrain           = 19
	seiDisplayOrientation  = 47
	seiAlternativeTransfer = 147
)

// messages yields the type and content of each message of an SEI payload.
func messages(payload []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		rest := unescaped(payload)
		number := func() (n int) {
			for more := true; more && len(rest) > 0; rest = rest[1:] {
				n, more = n+int(rest[0]), rest[0] == 0xff
			}
			return n
		}
		for len(rest) > 2 {
			kind, size := number(), number()
			if size > len(rest) || !yield(kind, rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}
