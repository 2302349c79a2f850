// Package repack gives a decoder's frames in a layout that the next element takes.
package repack

import (
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/element"
)

// twins hold the same samples. libavcodec gives one and NVDEC the other, and a
// pipeline that asks for either should run on both back ends. RGB of more than 8 bits
// comes as RGBA64, which few elements take.
var twins = map[*frame.Format]*frame.Format{frame.I420: frame.NV12, frame.NV12: frame.I420, frame.RGBA64: frame.RGB}

// Repacker gives a frame its twin's layout where downstream takes only that.
type Repacker struct {
	element *element.Instance

	in, out   frame.Video
	converter *convert.Converter
}

// New returns a repacker for an element, which the caller closes.
func New(e *element.Instance) *Repacker { return &Repacker{element: e} }

// Choose returns a video in the layout that it is given in.
func (r *Repacker) Choose(video frame.Video) frame.Video {
	twin := video
	twin.Format = twins[video.Format]
	if twin.Format != nil && !r.element.Accepts(video) && r.element.Accepts(twin) {
		return twin
	}
	return video
}

// Repack takes over the picture.
func (r *Repacker) Repack(picture *frame.Picture, video frame.Video) (*frame.Picture, frame.Video, error) {
	if video != r.in {
		r.Close()
		r.in, r.out = video, r.Choose(video)
		if r.out != r.in {
			r.converter = convert.New(convert.Spec{In: r.in, Out: r.out, Background: convert.White})
		}
		if r.out.Format.Depth < r.in.Format.Depth {
			r.element.Warn("the next element does not take RGB of 16 bits, so the frames are given at 8; to keep their depth, put colorconv first, in each branch of a tee too")
		}
	}
	if r.converter == nil {
		return picture, video, nil
	}
	defer picture.Release()
	repacked, err := r.converter.OnCPU(picture)
	return repacked, r.out, err
}

// Close frees the converter.
func (r *Repacker) Close() {
	if r.converter != nil {
		r.converter.Close()
		r.converter = nil
	}
}
