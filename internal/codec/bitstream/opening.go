package bitstream

import "slices"

// Opening takes the first bytes of an H.264 or HEVC packet from an MP4 file. It returns them as a
// packet that ends within its first slice, of which an Inspector can tell the headers and the Entry.
// It returns nil if no slice starts in them.
func Opening(codec string, box, head []byte) []byte {
	f, isSlice := h264Framing(box), h264Slice
	if codec == "hevc" {
		f, isSlice = hevcFraming(box), hevcSlice
	}
	for at := 0; f != 0 && at+int(f) < len(head); {
		size := f.size(head[at:])
		unit := head[at+int(f):]
		unit = unit[:min(size, len(unit))]
		if found, _ := isSlice(unit); found {
			return f.appendUnit(slices.Clone(head[:at]), unit)
		}
		at += int(f) + size
	}
	return nil
}
