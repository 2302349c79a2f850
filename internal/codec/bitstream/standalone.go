package bitstream

// standalone serves the codecs in which no frame depends on another.
type standalone struct {
	selfContained
	codec  string
	format steady[[4]byte]
}

func (s *standalone) Inspect(packet []byte) (Picture, error) {
	p := Picture{Entry: Closed, Key: true, Disposable: true}
	if format, stated := s.formatOf(packet); stated {
		return p, s.format.check(format)
	}
	return p, nil
}

// formatOf returns the bytes in which a frame gives its size, or in DV its system and aspect.
func (s *standalone) formatOf(packet []byte) (format [4]byte, stated bool) {
	const proresSizeAt, dnxSizeAt = 16, 24
	const dvSystemAt, dvControlAt, dvControlPack = 3, 453, 0x61
	switch {
	case s.codec == "prores" && len(packet) >= proresSizeAt+len(format):
		return [4]byte(packet[proresSizeAt:]), true
	case s.codec == "dnxhd" && len(packet) >= dnxSizeAt+len(format):
		return [4]byte(packet[dnxSizeAt:]), true
	case s.codec == "dvvideo" && len(packet) > dvControlAt+2 && packet[dvControlAt] == dvControlPack:
		return [4]byte{packet[dvSystemAt] & 0x80, packet[dvControlAt+2] & 7}, true
	}
	return format, false
}
