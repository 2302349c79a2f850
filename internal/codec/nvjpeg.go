//go:build cuda

package codec

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/imagefile"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/jpeg"
)

// jpegDecoder gives JPEG pictures to nvJPEG. It fails wherever a frame could differ from
// libavcodec's by more than JPEGTolerance.
type jpegDecoder struct {
	device int
	stream *libav.Stream
	// addTables supplies the standard Huffman tables, which Motion JPEG often leaves out.
	addTables          *libav.Rewriter
	started, sawTables bool
	density            [4]byte
	ready              []libav.Frame
}

// jpegHardwareFor returns what makes nvJPEG decoders for a stream, or why there are none.
func jpegHardwareFor(stream *libav.Stream, request backend.Request) (func(lowLatency bool) (Decoder, error), error) {
	if request.Choice != backend.GPU {
		return nil, errors.New("only backend gpu decodes JPEG on nvJPEG, whose samples are not libavcodec's")
	} else if err := CheckJPEG(request.Device); err != nil {
		return nil, err
	} else if !slices.Contains(jpeg.DecodedFormats, stream.Video.Format) {
		return nil, fmt.Errorf("JPEG in the pixel format %s is not decoded on nvJPEG", stream.Pixels)
	} else if stream.Margins != (bitstream.Margins{}) {
		return nil, errors.New("JPEG that its container crops is not decoded on nvJPEG")
	}
	return func(bool) (Decoder, error) { return openJPEG(stream, request.Device) }, nil
}

func openJPEG(stream *libav.Stream, device int) (Decoder, error) {
	addTables, err := stream.NewRewriter("mjpeg2jpeg")
	if err != nil {
		return nil, err
	}
	return &jpegDecoder{device: device, stream: stream, addTables: addTables}, nil
}

func (j *jpegDecoder) Send(packet *libav.Packet, wanted bool) (err error) {
	if packet == nil {
		return nil
	}
	header, readable := imagefile.ReadJPEG(packet.Data())
	if err := j.check(packet, header, readable); err != nil {
		return err
	}
	j.started, j.sawTables, j.density = true, j.sawTables || header.Huffman, header.Density
	if packet.Hidden {
		return nil
	}
	f := libav.Frame{Video: j.stream.Video, Packet: packet.Number, Key: true}
	f.Video.Width, f.Video.Height = header.Width, header.Height
	if wanted {
		if f.Picture, err = j.decode(packet, header); err != nil {
			return err
		}
		f.Video.Shape = f.Picture.Shape
	}
	f.Video.Color = j.stream.Tags.Resolve(f.Video.Shape)
	j.ready = append(j.ready, f)
	return nil
}

func (j *jpegDecoder) check(packet *libav.Packet, header imagefile.JPEG, readable bool) error {
	switch declared := j.stream.Video; {
	// nvJPEG need not notice, and could leave in the picture what its memory held before.
	case packet.Corrupt || !readable || header.Width*header.Height == 0 || !imagefile.EndsJPEG(packet.Data()[header.End:]):
		return fmt.Errorf("%w (a JPEG picture is cut short, or its header cannot be read)", libav.ErrDamaged)
	case !header.Quantisers || !header.Huffman && j.sawTables:
		return errors.New("JPEG pictures that share their tables are not decoded on nvJPEG")
	case !j.started && header.Width == declared.Width && header.Height != declared.Height:
		return fmt.Errorf("a JPEG picture has %d of the video's %d rows, as in interlaced Motion JPEG, which is not decoded on nvJPEG", header.Height, declared.Height)
	case j.started && header.Density != j.density:
		return errors.New("JPEG pictures whose pixel aspect changes are not decoded on nvJPEG")
	case header.BottomUp && !IsStill(j.stream):
		return errors.New("bottom-up Motion JPEG is not decoded on nvJPEG")
	}
	return nil
}

func (j *jpegDecoder) decode(packet *libav.Packet, header imagefile.JPEG) (*frame.Picture, error) {
	packet.DropFirst(header.Start)
	if !header.Huffman {
		if err := j.addTables.Rewrite(packet); err != nil {
			return nil, fmt.Errorf("%w (%w)", libav.ErrDamaged, err)
		}
	}
	return jpeg.DecodeOnGPU(j.device, packet.Data())
}

func (j *jpegDecoder) Receive() (f libav.Frame, ready bool, err error) {
	if len(j.ready) == 0 {
		return f, false, nil
	}
	f, j.ready = j.ready[0], j.ready[:0]
	return f, true, nil
}

func (j *jpegDecoder) Close() {
	for _, f := range j.ready {
		f.Release()
	}
	j.addTables.Close()
}

// CheckJPEG reports why nvJPEG's decoder cannot be trusted on a GPU, if it cannot.
func CheckJPEG(device int) error {
	_, err := jpegSelfTest(device)
	return err
}

// jpegSelfTest decodes a picture of an odd size in each usual subsampling.
var jpegSelfTest = backend.PerDevice(func(device int) (struct{}, error) {
	if err := jpeg.OpenGPU(device); err != nil {
		return struct{}{}, err
	}
	for _, format := range jpeg.Formats {
		file, err := patternJPEG(format)
		if err == nil {
			err = compareDecoders(file, JPEGTolerance, func(stream *libav.Stream) (Decoder, error) { return openJPEG(stream, device) })
		}
		if err != nil {
			return struct{}{}, fmt.Errorf("nvJPEG's decoder %w: %s: %w", backend.ErrSelfTest, format, err)
		}
	}
	return struct{}{}, nil
})

func patternJPEG(format *frame.Format) (file []byte, err error) {
	picture, err := frame.NewPattern(frame.Shape{Format: format, Width: 151, Height: 87})
	if err != nil {
		return nil, err
	}
	defer picture.Release()
	onCPU := backend.NewStage(backend.Request{Choice: backend.CPU}, nil)
	err = jpeg.Encode(onCPU, picture, 90, func(lent []byte) { file = bytes.Clone(lent) })
	return file, err
}
