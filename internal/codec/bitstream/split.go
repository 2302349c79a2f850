package bitstream

import "slices"

// Coded is one frame or field in Annex B form, with the headers before it.
type Coded struct {
	Data []byte
	// Restarts reports that nothing after it refers to anything before it, or
	// that the standard says which of those pictures to drop.
	Restarts bool
	// Skippable marks HEVC's RASL pictures, which decoders drop after a restart.
	Skippable bool
	// Grain is set where a message before it asks the decoder to add film grain.
	Grain bool
}

// Splitter appends the pictures of a packet in Annex B form to a list. A packet
// usually holds one, but MP4 keeps both fields of a frame together.
type Splitter func(list []Coded, packet []byte) []Coded

// SplitH264 is the Splitter for H.264.
func SplitH264(list []Coded, packet []byte) []Coded {
	return split(list, packet, h264Slice, h264Messages, func(slice []byte) Coded { return Coded{Restarts: slice[0]&0x1f == h264IDR} })
}

// SplitHEVC is the Splitter for HEVC.
func SplitHEVC(list []Coded, packet []byte) []Coded {
	return split(list, packet, hevcSlice, hevcMessages, func(slice []byte) Coded {
		kind := hevcType(slice)
		return Coded{Restarts: kind >= hevcFirstIRAP, Skippable: kind == hevcRASLN || kind == hevcRASLR}
	})
}

// HEVCAnnexB returns a packet in Annex B form, and reports whether its units account for all of it.
func HEVCAnnexB(box, packet []byte) (delimited []byte, whole bool) {
	f := hevcFraming(box)
	if f == 0 {
		return packet, true
	}
	units, whole := f.split(nil, packet)
	for _, unit := range units {
		delimited = framing(0).appendUnit(delimited, unit)
	}
	return delimited, whole
}

// h264Messages returns the payload of an SEI unit, and nil for any other.
func h264Messages(unit []byte) []byte {
	if len(unit) == 0 || unit[0]&0x1f != h264SEI {
		return nil
	}
	return unit[1:]
}

// hevcMessages is h264Messages for HEVC.
func hevcMessages(unit []byte) []byte {
	if hevcType(unit) != hevcSEI {
		return nil
	}
	return unit[2:]
}

func split(list []Coded, packet []byte, read func(unit []byte) (isSlice, opens bool), payload func(unit []byte) []byte, describe func(slice []byte) Coded) []Coded {
	first, start, afterSlices, grain := len(list), 0, -1, false
	for at, unit := range delimited(packet) {
		isSlice, opens := read(unit)
		if afterSlices < 0 {
			afterSlices = at
		}
		if sei := payload(unit); sei != nil {
			for kind := range messages(sei) {
				grain = grain || kind == seiFilmGrain
			}
		}
		if opens {
			if len(list) > first {
				list[len(list)-1].Data, start = packet[start:afterSlices], afterSlices
			}
			picture := describe(unit)
			picture.Data, picture.Grain = packet[start:], grain
			list = append(list, picture)
		}
		if isSlice {
			afterSlices = -1
		}
	}
	return list
}

// OnlyHeaders reports whether a packet is sound H.264 or HEVC that holds no slice.
func OnlyHeaders(codec string, box, packet []byte) bool {
	const maxSize = 4096
	if codec != "h264" && codec != "hevc" || len(packet) > maxSize {
		return false
	}
	f, isHeader := h264Framing(box), func(unit []byte) bool { return unit[0]&0x1f >= h264SEI }
	if codec == "hevc" {
		f, isHeader = hevcFraming(box), func(unit []byte) bool { return hevcType(unit) > hevcLastVCL }
	}
	units, whole := f.split(make([][]byte, 0, usualUnits), packet)
	return whole && len(units) > 0 && !slices.ContainsFunc(units, func(unit []byte) bool { return len(unit) == 0 || unit[0]&0x80 != 0 || !isHeader(unit) })
}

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
