package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"path/filepath"
	"slices"
	"sort"
	"strings"
)

// A video is an input as ffprobe sees it, so that nothing expected of a tool comes from framepipe.
type video struct {
	path string
	stream
	container string
	bytes     int64
	// stamps has each frame's timestamp in order of display, and keys the key frames' indices.
	stamps []int64
	keys   []int
	// start is the first frame's time in the container, and tick a timestamp's unit, in seconds.
	start, tick float64
}

type stream struct {
	Codec       string `json:"codec_name"`
	Width       int
	Height      int
	PixelFormat string                       `json:"pix_fmt"`
	Matrix      string                       `json:"color_space"`
	Range       string                       `json:"color_range"`
	TimeBase    big.Rat                      `json:"time_base"`
	SideData    []struct{ Rotation float64 } `json:"side_data_list"`
}

func probe(ctx context.Context, path string) (*video, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	text, err := output(ctx, command{"ffprobe", "-v", "error", "-select_streams", "v:0", "-of", "json",
		"-show_entries", "stream:stream_side_data=rotation:format=format_name,start_time,size:packet=pts,flags", path})
	if err != nil {
		return nil, err
	}
	var probed struct {
		Streams []stream
		Format  struct {
			Name  string  `json:"format_name"`
			Start float64 `json:"start_time,string"`
			Size  int64   `json:"size,string"`
		}
		Packets []packet
	}
	if err := json.Unmarshal([]byte(text), &probed); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	shown := slices.DeleteFunc(probed.Packets, func(p packet) bool { return strings.Contains(p.Flags, "D") })
	if len(shown) < leastFrames || slices.ContainsFunc(shown, func(p packet) bool { return p.PTS == nil }) {
		return nil, fmt.Errorf("%s: the benchmark needs a video of at least %d frames, each with a timestamp", path, leastFrames)
	}
	slices.SortFunc(shown, func(a, b packet) int { return cmp.Compare(*a.PTS, *b.PTS) })
	v := &video{path: path, stream: probed.Streams[0], container: probed.Format.Name, bytes: probed.Format.Size}
	for i, p := range shown {
		v.stamps = append(v.stamps, *p.PTS)
		if i == 0 || strings.Contains(p.Flags, "K") {
			v.keys = append(v.keys, i)
		}
	}
	v.tick, _ = v.TimeBase.Float64()
	v.start = float64(v.stamps[0])*v.tick - probed.Format.Start
	return v, nil
}

type packet struct {
	PTS   *int64
	Flags string
}

func (v *video) name() string {
	return strings.TrimSuffix(filepath.Base(v.path), filepath.Ext(v.path))
}

func (v *video) frames() int { return len(v.stamps) }

func (v *video) time(frame int) float64 { return float64(v.stamps[frame]-v.stamps[0]) * v.tick }

func (v *video) duration() float64 {
	return v.time(v.frames()-1) * float64(v.frames()) / float64(v.frames()-1)
}

// seekTime is the value of ffmpeg's -ss that gives the frame.
func (v *video) seekTime(frame int) string { return fmt.Sprintf("%.6f", v.start+v.time(frame)) }

// firstAt is the first frame at or after a time, or the number of frames if there is none.
func (v *video) firstAt(seconds float64) int {
	return sort.Search(v.frames(), func(i int) bool { return v.time(i) >= seconds-1e-9 })
}

func (v *video) keyBefore(frame int) int { return v.keys[sort.SearchInts(v.keys, frame+1)-1] }

// matrix is the tagged one, or what players assume.
func (v *video) matrix() string {
	switch {
	case v.Matrix == "bt470bg" || v.Matrix == "smpte170m" || v.Matrix == "" && v.Height <= 576:
		return "bt601"
	case v.Matrix == "":
		return "bt709"
	}
	return v.Matrix
}

func (v *video) rotated() bool {
	return slices.ContainsFunc(v.SideData, func(d struct{ Rotation float64 }) bool { return d.Rotation != 0 })
}

func (v *video) is8Bit420() bool { return v.PixelFormat == "yuv420p" || v.PixelFormat == "yuvj420p" }

func (v *video) String() string {
	return fmt.Sprintf("%d frames of %dx%d %s at %.4g a second, %s, %s, with %d key frames, %s",
		v.frames(), v.Width, v.Height, v.Codec, float64(v.frames())/v.duration(), v.PixelFormat, v.matrix(), len(v.keys), megabytes(v.bytes))
}
