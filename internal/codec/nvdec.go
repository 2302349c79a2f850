//go:build cuda

package codec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/cuvid"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/jpeg/nvjpeg"
)

// hardwareCodec says how a codec's packets are fed to NVDEC.
type hardwareCodec struct {
	id cuvid.Codec
	// These are set for the codecs that it takes in Annex B form. NVIDIA's parser leaves out
	// their left and top crop and rounds their pixel aspect, so view reads both from the headers.
	rewriter string
	split    bitstream.Splitter
	view     func(*bitstream.Views, []byte) bitstream.View
}

// hardwareCodecs are those that are decoded on NVDEC. It takes MPEG-1, 2 and 4, VC-1 and JPEG too, but its samples of
// those need not equal libavcodec's.
var hardwareCodecs = map[string]hardwareCodec{
	"h264": {cuvid.H264, "h264_mp4toannexb", bitstream.SplitH264, (*bitstream.Views).H264},
	"hevc": {cuvid.HEVC, "hevc_mp4toannexb", bitstream.SplitHEVC, (*bitstream.Views).HEVC},
	"vp8":  {id: cuvid.VP8},
	"vp9":  {id: cuvid.VP9},
	"av1":  {id: cuvid.AV1},
}

var errAlpha = errors.New("the video has alpha, which NVDEC leaves out")

// maxHeaders bounds the packets without a picture that wait for one.
const maxHeaders = 1 << 20

// nvdec feeds packets to NVDEC. It fails wherever its frames could differ from
// libavcodec's, before any such frame is returned.
type nvdec struct {
	codec    hardwareCodec
	parser   *cuvid.Parser
	rewriter *libav.Rewriter
	surfaces surfaces
	// headers go in front of the next picture.
	headers  []byte
	started  bool
	pictures []bitstream.Coded
	views    bitstream.Views
}

// hardwareFor returns what makes GPU decoders for a stream, or why there are none.
func hardwareFor(stream *libav.Stream, request backend.Request) (func(lowLatency bool) (Decoder, error), error) {
	if stream.Codec == JPEG {
		return jpegHardwareFor(stream, request)
	}
	g, err := trustedGPU(request.Device)
	if err != nil {
		return nil, err
	}
	codec, found := hardwareCodecs[stream.Codec]
	if !found {
		return nil, fmt.Errorf("%s is not decoded on NVDEC", stream.Codec)
	}
	if format := stream.Video.Format; format == nil || format.Model != frame.ModelYUV {
		return nil, fmt.Errorf("%s that is not YUV is not decoded on NVDEC", codec.id)
	}
	if stream.HasAlpha() {
		return nil, errAlpha
	}
	return func(lowLatency bool) (Decoder, error) { return g.open(stream, lowLatency) }, nil
}

// enginesOf returns nil for a GPU that cannot decode.
func enginesOf(device int) *engines {
	g, err := trustedGPU(device)
	if err != nil {
		return nil
	}
	return g.engines
}

// IsDamage reports whether the GPU failed for the fault of the stream.
func IsDamage(err error) bool {
	return errors.Is(err, libav.ErrDamaged) || errors.Is(err, cuvid.ErrDamaged) || errors.Is(err, nvjpeg.ErrDamaged)
}

func (g *gpu) open(stream *libav.Stream, lowLatency bool) (Decoder, error) {
	codec := hardwareCodecs[stream.Codec]
	n := &nvdec{codec: codec, surfaces: surfaces{gpu: g, stream: stream, reorders: codec.split != nil, lowLatency: lowLatency}}
	err := g.Do(func() (err error) {
		if n.rewriter, err = stream.NewRewriter(cmp.Or(codec.rewriter, "null")); err != nil {
			return err
		}
		if n.surfaces.work, err = g.TakeStream(); err != nil {
			return err
		}
		n.parser, err = cuvid.NewParser(codec.id, &n.surfaces)
		return err
	})
	if err != nil {
		n.Close()
		return nil, err
	}
	switch headers := n.rewriter.Headers; {
	case codec.split != nil:
		n.headers = headers
	case codec.id == cuvid.AV1 && len(headers) > 4 && headers[0]&0x80 != 0:
		n.headers = headers[4:] // the OBUs of an av1C box
	}
	return n, nil
}

func (n *nvdec) Send(packet *libav.Packet, wanted bool) error {
	err := n.surfaces.gpu.Do(func() error {
		if packet != nil {
			return n.feed(packet, wanted)
		}
		if err := n.parser.Drain(); err != nil {
			return err
		}
		return n.surfaces.finish()
	})
	if err != nil {
		n.surfaces.failed = true
	}
	return err
}

func (n *nvdec) feed(packet *libav.Packet, wanted bool) error {
	if err := NeedsLibavcodec(n.surfaces.stream, packet); err != nil {
		return err
	} else if packet.Alpha() != nil {
		return errAlpha
	} else if packet.Corrupt {
		return ErrIncompletePacket
	}
	n.surfaces.current = label{packet: packet.Number, hidden: packet.Hidden, key: packet.Key, wanted: wanted}
	data, err := n.rewrite(packet)
	if err != nil {
		return fmt.Errorf("%w (%w)", libav.ErrDamaged, err)
	}
	if n.codec.split == nil {
		return n.parse(bitstream.Coded{Data: data, Restarts: packet.Key})
	}
	n.pictures = n.codec.split(n.pictures[:0], data)
	if len(n.pictures) == 0 {
		if !bitstream.HasStartCode(data) || len(n.headers) > maxHeaders {
			return fmt.Errorf("%w (a packet holds no picture)", libav.ErrDamaged)
		}
		n.headers = append(n.headers, data...)
	}
	for _, picture := range n.pictures {
		if err := n.parse(picture); err != nil {
			return err
		}
	}
	return nil
}

// rewrite does without FFmpeg's filter for HEVC, which puts the container's parameter sets over a key frame's own.
func (n *nvdec) rewrite(packet *libav.Packet) ([]byte, error) {
	if n.codec.id != cuvid.HEVC {
		err := n.rewriter.Rewrite(packet)
		return packet.Data(), err
	}
	data, whole := bitstream.HEVCAnnexB(n.surfaces.stream.Headers, packet.Data())
	if !whole {
		return nil, errors.New("a packet's units do not add up to it")
	}
	return data, nil
}

func (n *nvdec) parse(picture bitstream.Coded) error {
	first := !n.started
	// Decoders differ in which pictures they show before they have recovered.
	if first && !picture.Restarts {
		return errors.New("the stream does not start with a key frame that stands alone")
	}
	if picture.Grain {
		return errors.New("the video has film grain, which libavcodec adds and NVDEC does not")
	}
	if len(n.headers) > 0 {
		picture.Data, n.headers = slices.Concat(n.headers, picture.Data), nil
	}
	if n.codec.view != nil {
		n.surfaces.current.View = n.codec.view(&n.views, picture.Data)
		if n.surfaces.current.Visible.Empty() {
			return fmt.Errorf("%w (a picture has no readable parameter sets)", libav.ErrDamaged)
		}
	}
	n.started, n.surfaces.answered = true, false
	if err := n.parser.Parse(picture.Data, n.codec.split != nil); err != nil {
		return err
	}
	if !n.surfaces.answered && !picture.Skippable {
		return errors.New("NVDEC passed over a picture")
	}
	// Without reordering, a frame takes its number from the packet that displays it.
	if first && !n.surfaces.reorders && !n.surfaces.displayed {
		return errors.New("NVDEC holds its first picture back")
	}
	return nil
}

func (n *nvdec) Receive() (f libav.Frame, ready bool, err error) {
	f, ready = n.surfaces.take()
	return f, ready, nil
}

func (n *nvdec) Close() {
	if n.parser != nil {
		n.surfaces.gpu.Cleanup(n.parser.Destroy)
	}
	if n.rewriter != nil {
		n.rewriter.Close()
	}
	n.surfaces.close()
}
