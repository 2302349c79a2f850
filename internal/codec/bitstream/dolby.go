package bitstream

import "slices"

// HasDolbyColours reports whether an HEVC packet has the metadata of Dolby Vision's profile 5,
// whose samples are not YUV. A raw stream has no other sign of that.
func HasDolbyColours(box, packet []byte) bool {
	units, _ := hevcFraming(box).split(nil, packet)
	return slices.ContainsFunc(units, func(unit []byte) bool {
		if hevcType(unit) != hevcDolbyVision {
			return false
		}
		const prefix, mapping, fixedPoint = 25, 2, 0
		b := headerBits(unit[2:])
		if b.read(8) != prefix || b.read(6) != mapping {
			return false
		}
		b.skip(11) // rpu_format
		profile := b.read(4)
		b.skip(4) // vdr_rpu_level
		hasSequence := b.flag()
		b.skip(1)
		if b.read(2) == fixedPoint {
			b.golomb() // coefficient_log2_denom
		}
		b.skip(2) // vdr_rpu_normalized_idc
		fullRange := b.flag()
		return profile == 0 && hasSequence && fullRange
	})
}
