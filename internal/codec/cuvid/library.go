//go:build cuda

package cuvid

/*
#cgo pkg-config: ffnvcodec
#cgo LDFLAGS: -ldl
#include "cuvid.h"
*/
import "C"

import (
	"fmt"
	"sync"

	"github.com/framepipe/framepipe/internal/dynlib"
)

// api has the library's functions, once Load has found them.
var api C.Api

// Load opens libnvcuvid on its first call, and returns its path.
var Load = sync.OnceValues(func() (string, error) {
	library, err := dynlib.Open("libnvcuvid.so.1")
	if err != nil {
		return "", fmt.Errorf("the driver's video library is missing: %w", err)
	}
	if missing := C.fp_cuvid_bind(&api, library.Handle); missing != nil {
		return "", fmt.Errorf("%s is too old: it lacks %s", library.Path, C.GoString(missing))
	}
	return library.Path, nil
})

// Codec is a codec as NVDEC numbers it.
type Codec int

// The codecs whose decoding is specified bit for bit.
const (
	H264 Codec = C.cudaVideoCodec_H264
	HEVC Codec = C.cudaVideoCodec_HEVC
	VP8  Codec = C.cudaVideoCodec_VP8
	VP9  Codec = C.cudaVideoCodec_VP9
	AV1  Codec = C.cudaVideoCodec_AV1
)

func (c Codec) String() string {
	return map[Codec]string{H264: "H.264", HEVC: "HEVC", VP8: "VP8", VP9: "VP9", AV1: "AV1"}[c]
}

// Chroma is a chroma subsampling as NVDEC numbers it.
type Chroma int

// The subsamplings that can be read from a surface.
const (
	Chroma420 Chroma = C.cudaVideoChromaFormat_420
	Chroma444 Chroma = C.cudaVideoChromaFormat_444
)

func (c Chroma) String() string { return [...]string{"4:0:0", "4:2:0", "4:2:2", "4:4:4"}[c&3] }

// Profile is what a GPU can or cannot decode.
type Profile struct {
	Codec  Codec
	Chroma Chroma
	Depth  int
}

func (p Profile) String() string { return fmt.Sprintf("%d-bit %s %s", p.Depth, p.Chroma, p.Codec) }
