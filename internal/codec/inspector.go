package codec

import (
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// Inspector tells what each packet of a stream holds, without decoding it. The packets must come in order.
type Inspector struct {
	bitstream.Inspector
	stream *libav.Stream
	// parser reads the picture order count of the current packet. It is made when first needed.
	parser  *libav.Parser
	current *libav.Packet
}

// NewInspector returns nil for a codec whose packets cannot be inspected.
func NewInspector(stream *libav.Stream) *Inspector {
	i := &Inspector{stream: stream}
	i.Reset()
	if i.Inspector == nil {
		return nil
	}
	return i
}

// Reset forgets the packets so far, so that a new format is taken as it is.
func (i *Inspector) Reset() {
	i.Inspector = bitstream.NewInspector(i.stream.Codec, i.stream.Headers, i.order)
}

func (i *Inspector) order() (int64, bool) {
	if i.parser == nil {
		i.parser = i.stream.NewParser()
	}
	if i.parser == nil {
		return 0, false
	}
	return i.parser.Order(i.current)
}

// Read describes the next packet, and returns the headers that a decoder needs if it starts there.
// The error is that of bitstream's Inspect.
func (i *Inspector) Read(packet *libav.Packet) (picture bitstream.Picture, headers []byte, err error) {
	headers, i.current = i.Carried(), packet
	picture, err = i.Inspect(packet.Data())
	return picture, headers, err
}

// Close frees the inspector, which may be nil.
func (i *Inspector) Close() {
	if i != nil && i.parser != nil {
		i.parser.Close()
	}
}
