// Package decode forwards old names.
package decode

import (
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/source/demux"
)

// Names.
type Location = demux.Location

// Names.
var (
	Threads   = codec.Threads
	GPUs      = codec.GPUs
	CheckGPU  = codec.CheckGPU
	CheckJPEG = codec.CheckJPEG
)
