package bitstream

// AlphaRestarts reports whether decoding can start at a packet as far as its alpha goes, if it has any.
// That is a stream of its own, whose encoder may have put its key frames elsewhere.
func AlphaRestarts(codec string, alpha []byte) bool {
	if alpha == nil || codec != "vp8" && codec != "vp9" {
		return true
	}
	picture, err := NewInspector(codec, nil, nil).Inspect(alpha)
	return err == nil && picture.Entry == Closed && !picture.Irregular
}
