// Package gstx forwards to the packages under internal/gst.
package gstx

import (
	"unsafe"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/gst/registry"
)

// The types.
type (
	Class[S any]  = element.Class[S]
	Element       = element.Instance
	Wish          = element.Preference
	Definition    = element.Definition
	Source        = element.Source
	Filter        = element.Filter
	Sink          = element.Sink
	Frame         = element.Frame
	Decoding      = element.Decoding
	Consumers     = element.Consumers
	MaybeLive     = element.MaybeLive
	Buffer        = media.Buffer
	BufferBuilder = media.BufferBuilder
	Caps          = media.Caps
	VideoCaps     = media.VideoCaps
	Pipeline      = pipeline.Pipeline
	Observer      = pipeline.Observer
	Failure       = pipeline.Failure
	Meter         = pipeline.Meter
	Metering      = pipeline.Metering
	Reading       = pipeline.Reading
	Sample        = pipeline.Sample
	Relay         = pipeline.Relay
	RelayCount    = pipeline.RelayCount
	FileNamer     = pipeline.FileNamer
	Mismatch      = pipeline.Mismatch
	Listing       = registry.Listing
)

// The constants.
const (
	RawVideo       = media.RawVideo
	Tensor         = media.Tensor
	TensorCaps     = media.TensorCaps
	Gray16Caps     = media.Gray16Caps
	TensorNotGiven = media.TensorNotGiven
	PluginName     = registry.PluginName
)

// The functions and errors.
var (
	NewPipeline      = pipeline.New
	Stock            = registry.Describe
	Fail             = element.Fail
	ErrEnough        = element.ErrEnough
	RawCaps          = media.RawCaps
	TypedCaps        = media.TypedCaps
	WrapTensor       = media.WrapTensor
	NewBuffer        = media.NewBuffer
	BuildBuffer      = media.BuildBuffer
	TensorNotTaken   = media.TensorNotTaken
	Set              = pipeline.Set
	Link             = pipeline.Link
	Takes            = pipeline.Takes
	FormatsOf        = pipeline.FormatsOf
	FactoryTakes     = pipeline.FactoryTakes
	DrainEveryBranch = pipeline.DrainEveryBranch
	IsLive           = pipeline.IsLive
	NewMeter         = pipeline.NewMeter
	Exempt           = pipeline.Exempt
	NewRelay         = pipeline.NewRelay
	Init             = registry.Init
	InitInHost       = registry.InitInHost
	Version          = registry.Version
	ExportPlugin     = registry.ExportPlugin
	Installed        = registry.Installed
	ErrNotInstalled  = registry.ErrNotInstalled
	MediaTypeOf      = registry.MediaTypeOf
	CodecBetween     = registry.CodecBetween
)

// Borrow forwards to media.BufferAt.
func Borrow(buffer *gst.Buffer) Buffer { return media.BufferAt(unsafe.Pointer(buffer.Instance())) }
