//go:build cuda

package cuvid

// #include "cuvid.h"
import "C"

import (
	"image"
	"runtime/cgo"
	"unsafe"

	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
)

// Sequence is what the bitstream says of the pictures that follow.
type Sequence struct {
	Profile
	// Coded is the size of a surface, and Visible the picture within it.
	Coded   image.Point
	Visible image.Rectangle
	// MinSurfaces is zero on drivers that do not say.
	MinSurfaces   int
	DisplayAspect frame.Ratio
	Signal        Signal
	// MixedDepth reports that luma and chroma differ in depth.
	MixedDepth bool
}

// Signal holds the bitstream's colour tags, as H.273 codes.
type Signal struct {
	Matrix, Primaries, Transfer uint8
	FullRange                   bool
}

// Coded is a picture to decode. It is valid only during the callback.
type Coded struct {
	Surface int
	// Reference is written too. It differs where AV1 adds film grain to Surface.
	Reference   int
	SecondField bool
	// Size is given for VP9 and AV1, where any frame may have its own.
	Size image.Point

	params *C.CUVIDPICPARAMS
}

// Shown is a picture whose turn has come.
type Shown struct{ info C.CUVIDPARSERDISPINFO }

// Surface is the index that the picture was decoded to.
func (s Shown) Surface() int { return int(s.info.picture_index) }

// Handler gets a parser's callbacks, from within Parse and Drain.
type Handler interface {
	// Sequence returns the number of surfaces that the decoder has.
	Sequence(Sequence) (surfaces int, err error)
	Decode(Coded) error
	// Display is the last word on a surface: the next Decode may overwrite it.
	Display(Shown) error
}

// Parser splits a bitstream into pictures, and orders them for display.
type Parser struct {
	parser  C.CUvideoparser
	codec   Codec
	handle  cgo.Handle
	handler Handler
	// err is the first that a callback returned. The driver may not pass it on.
	err error
}

// NewParser returns a parser that displays each picture as early as it can.
func NewParser(codec Codec, handler Handler) (*Parser, error) {
	p := &Parser{codec: codec, handler: handler}
	p.handle = cgo.NewHandle(p)
	var parser C.CUvideoparser
	if err := cuda.Check("creating an NVDEC parser", int(C.fp_cuvid_create_parser(&api, &parser, C.cudaVideoCodec(codec), C.uintptr_t(p.handle)))); err != nil {
		p.handle.Delete()
		return nil, err
	}
	p.parser = parser
	return p, nil
}

// Parse feeds data. With onePicture the parser takes it as exactly one frame or
// field, and decodes it before returning instead of with the next call.
func (p *Parser) Parse(data []byte, onePicture bool) error {
	var flags C.ulong
	if onePicture {
		flags = C.CUVID_PKT_ENDOFPICTURE
	}
	return p.parse(data, flags)
}

// Drain ends the stream and displays the pictures that are still held.
func (p *Parser) Drain() error { return p.parse(nil, C.CUVID_PKT_ENDOFSTREAM) }

func (p *Parser) parse(data []byte, flags C.ulong) error {
	result := C.fp_cuvid_parse(&api, p.parser, (*C.uint8_t)(unsafe.SliceData(data)), C.ulong(len(data)), flags)
	if p.err != nil {
		return p.err
	}
	return cuda.Check("parsing for NVDEC", int(result))
}

// Destroy frees the parser.
func (p *Parser) Destroy() {
	C.fp_cuvid_destroy_parser(&api, p.parser)
	p.handle.Delete()
}

// callback runs a handler unless one has failed. To the driver, 0 is failure.
func callback(handle C.uintptr_t, call func(*Parser) (int, error)) C.int {
	p, result := cgo.Handle(handle).Value().(*Parser), 0
	if p.err == nil {
		result, p.err = call(p)
	}
	if p.err != nil {
		return 0
	}
	return C.int(result)
}

//export fpCuvidSequence
func fpCuvidSequence(handle C.uintptr_t, f *C.CUVIDEOFORMAT) C.int {
	area, signal := f.display_area, f.video_signal_description
	return callback(handle, func(p *Parser) (int, error) {
		return p.handler.Sequence(Sequence{
			Profile:       Profile{Codec(f.codec), Chroma(f.chroma_format), 8 + int(f.bit_depth_luma_minus8)},
			Coded:         image.Pt(int(f.coded_width), int(f.coded_height)),
			Visible:       image.Rect(int(area.left), int(area.top), int(area.right), int(area.bottom)),
			MinSurfaces:   int(f.min_num_decode_surfaces),
			DisplayAspect: frame.Ratio{Num: int(f.display_aspect_ratio.x), Den: int(f.display_aspect_ratio.y)},
			Signal: Signal{
				uint8(signal.matrix_coefficients), uint8(signal.color_primaries), uint8(signal.transfer_characteristics),
				C.fp_cuvid_full_range(f) != 0,
			},
			MixedDepth: f.bit_depth_luma_minus8 != f.bit_depth_chroma_minus8,
		})
	})
}

//export fpCuvidDecode
func fpCuvidDecode(handle C.uintptr_t, params *C.CUVIDPICPARAMS) C.int {
	return callback(handle, func(p *Parser) (int, error) {
		details := C.fp_cuvid_codec_details(params, C.cudaVideoCodec(p.codec))
		second := params.field_pic_flag != 0 && params.second_field != 0
		return 1, p.handler.Decode(Coded{int(params.CurrPicIdx), int(details.reference), second, image.Pt(int(details.width), int(details.height)), params})
	})
}

//export fpCuvidDisplay
func fpCuvidDisplay(handle C.uintptr_t, info *C.CUVIDPARSERDISPINFO) C.int {
	return callback(handle, func(p *Parser) (int, error) { return 1, p.handler.Display(Shown{*info}) })
}
