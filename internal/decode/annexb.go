package decode

import (
	"bytes"
	"iter"
)

var startCode = []byte{0, 0, 1}

// nalUnits yields where each unit's start code begins, and the bytes after it.
func nalUnits(data []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for at := 0; ; at += len(startCode) {
			skipped := bytes.Index(data[at:], startCode)
			if skipped < 0 {
				return
			}
			at += skipped
			if unit := data[at+len(startCode):]; len(unit) > 2 && !yield(at, unit) {
				return
			}
		}
	}
}

// codedPicture is one frame or field in Annex B form, with the headers before it.
type codedPicture struct {
	data []byte
	// restarts reports that nothing after it refers to anything before it, or
	// that the standard says which of those pictures to drop.
	restarts bool
	// skippable marks HEVC's RASL pictures, which decoders drop after a restart.
	skippable bool
}

// slice reports whether a unit is a slice, and if so whether it opens a picture.
type sliceReader func(unit []byte) (isSlice, opens bool, picture codedPicture)

func h264Slice(unit []byte) (isSlice, opens bool, picture codedPicture) {
	const nonIDR, partitionA, idr = 1, 2, 5
	kind := unit[0] & 0x1f
	isSlice = kind == nonIDR || kind == partitionA || kind == idr
	// first_mb_in_slice comes first, and its code for zero is a single set bit.
	return isSlice, isSlice && unit[1]&0x80 != 0, codedPicture{restarts: kind == idr}
}

func hevcSlice(unit []byte) (isSlice, opens bool, picture codedPicture) {
	const raslN, raslR, firstIRAP, lastIRAP = 8, 9, 16, 21
	kind, layer := unit[0]>>1&0x3f, unit[0]&1<<5|unit[1]>>3
	isSlice = kind <= lastIRAP && layer == 0
	return isSlice, isSlice && unit[2]&0x80 != 0, codedPicture{restarts: kind >= firstIRAP, skippable: kind == raslN || kind == raslR}
}

// splitPictures appends a packet's pictures to list. A packet usually holds one,
// but MP4 keeps both fields of a frame together, and NVDEC takes one at a time.
func splitPictures(list []codedPicture, packet []byte, read sliceReader) []codedPicture {
	first, start, afterSlices := len(list), 0, -1
	for at, unit := range nalUnits(packet) {
		isSlice, opens, picture := read(unit)
		if afterSlices < 0 {
			afterSlices = at
		}
		if opens {
			if len(list) > first {
				list[len(list)-1].data, start = packet[start:afterSlices], afterSlices
			}
			picture.data = packet[start:]
			list = append(list, picture)
		}
		if isSlice {
			afterSlices = -1
		}
	}
	return list
}
