package codec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/imagefile"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// JPEG is FFmpeg's name for the codec of JPEG stills and Motion JPEG.
const JPEG = "mjpeg"

// Errors that the readers of files and of cameras have in common.
var (
	ErrNoFrames         = errors.New("no frame can be decoded")
	ErrIncompletePacket = fmt.Errorf("%w (a packet is incomplete)", libav.ErrDamaged)
)

// AtFrame adds to an error the index near which it happened.
func AtFrame(err error, index int64) error { return fmt.Errorf("%w near frame %d", err, index) }

// IsStill reports whether FFmpeg takes the file for a picture, or for pictures laid end to end.
func IsStill(stream *libav.Stream) bool {
	return slices.Contains([]string{"image2", "png_pipe", "bmp_pipe", "jpeg_pipe", "mjpeg"}, stream.Container)
}

// ReordersFreely reports whether the codec lets frames be shown in any order. Containers often get their timestamps wrong.
func ReordersFreely(stream *libav.Stream) bool {
	return stream.Codec == "h264" || stream.Codec == "hevc"
}

// HasOnlyDTS reports whether the container stores decoding times alone, for frames that are shown in another order.
func HasOnlyDTS(stream *libav.Stream) bool {
	return stream.Container == "avi" && ReordersFreely(stream)
}

// HasSeams reports whether the stream may be transport streams that were joined. libavformat marks
// the packet before each join as corrupt, although it is sound.
func HasSeams(stream *libav.Stream) bool {
	return stream.Container == "mpegts" || stream.Container == "hls"
}

// PacketCost is the memory that a packet takes, with its bookkeeping.
func PacketCost(packet *libav.Packet) int { return len(packet.Data()) + 512 }

// PrepareFirst readies the packet at which a decoder starts, with the headers that came before it.
// It frees the packet if it fails.
func PrepareFirst(stream *libav.Stream, packet *libav.Packet, headers []byte) (*libav.Packet, error) {
	packet.Midway = bitstream.Recovers(stream.Codec, stream.Headers, packet.Data())
	if err := packet.Prepend(headers); err != nil {
		packet.Free()
		return nil, err
	}
	return packet, nil
}

// NeedsLibavcodec says why neither NVDEC nor a prediction can stand in for
// libavcodec from this packet on, if that is so.
func NeedsLibavcodec(stream *libav.Stream, packet *libav.Packet) error {
	switch {
	case packet.NewHeaders:
		return errors.New("the container changes the codec's headers in mid-stream")
	case packet.Hidden && stream.Codec == "av1":
		return errors.New("an edit list hides AV1 frames, which not every version of libavcodec leaves out")
	}
	return nil
}

// refusalOf finds the sound video that only its packets show to be of no use.
func refusalOf(stream *libav.Stream, packet *libav.Packet) error {
	switch {
	case stream.Codec == "hevc" && bitstream.HasDolbyColours(stream.Headers, packet.Data()):
		return fmt.Errorf("%w (profile 5)", libav.ErrDolbyColours)
	case stream.Codec == "webp" && imagefile.IsAnimatedWebP(packet.Data()):
		return fmt.Errorf("this is an animated WebP, which FFmpeg %s cannot decode", libav.Version())
	}
	return nil
}
