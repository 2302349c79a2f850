package nvdecsrc

import (
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
)

// twins hold the same samples. libavcodec gives one and NVDEC the other, and a
// pipeline that asks for either should run on both back ends.
var twins = map[*frame.Format]*frame.Format{frame.I420: frame.NV12, frame.NV12: frame.I420}

// repacker gives a frame its twin's layout where downstream takes only that.
type repacker struct {
	accepts func(frame.Video) bool

	in, out   frame.Video
	converter *convert.Converter
}

// choose returns a video in the layout that it is given in.
func (r *repacker) choose(video frame.Video) frame.Video {
	twin := video
	twin.Format = twins[video.Format]
	if twin.Format != nil && !r.accepts(video) && r.accepts(twin) {
		return twin
	}
	return video
}

// repack takes over the picture.
func (r *repacker) repack(picture *frame.Picture, video frame.Video) (*frame.Picture, frame.Video, error) {
	if video != r.in {
		r.close()
		r.in, r.out = video, r.choose(video)
		if r.out != r.in {
			r.converter = convert.New(convert.Spec{In: r.in, Out: r.out})
		}
	}
	if r.converter == nil {
		return picture, video, nil
	}
	defer picture.Release()
	repacked, err := r.converter.OnCPU(picture)
	return repacked, r.out, err
}

func (r *repacker) close() {
	if r.converter != nil {
		r.converter.Close()
		r.converter = nil
	}
}
