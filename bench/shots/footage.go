package main

import (
	"fmt"
	"path/filepath"
)

// The footage is larger than the films, so that a close view still has detail.
const footageWidth, footageHeight = 640, 360

// A take is a range of a file's frames with no boundary in it. The ranges are model-labelled, from contact sheets.
type take struct {
	file       string
	first, end int
}

// takes has the footage of each set. No file is in both.
var takes = map[string][]take{
	"tuning": {
		{"decord_video_90.mov", 0, 3},
		{"m3_bear-vp9-odd-dimensions.webm", 0, 30},
		{"m3_internal_emulator_transformer_output.mp4", 0, 149},
		{"m3_roadtrip-vp92-10bit.webm", 0, 42},
		{"m3_roadtrip-vp92-10bit.webm", 42, 69},
		{"m3_sample.flv", 0, 30},
		{"mx_sony_a7m3.mts", 0, 13},
		{"tc_nasa_13013.mp4", 156, 202},
		{"tc_nasa_13013.mp4", 202, 325},
	},
	"test": {
		{"jc_test.prores.mov", 0, 40},
		{"m3_sample_android_slow_motion.mp4", 0, 7},
		{"m3_sample_edit_list.mp4", 0, 77},
		{"mm_bbb_trailer.webm", 116, 152},
		{"mx_100_0306.avi", 0, 41},
		{"vpf_test_res_change.h264", 0, 96},
	},
}

// A clip is a take's frames, in I420.
type clip [][]byte

func (t take) decode(folder string) (clip, error) {
	filters := fmt.Sprintf("scale=%d:%d:force_original_aspect_ratio=increase,crop=%[1]d:%[2]d", footageWidth, footageHeight)
	raw, err := output("ffmpeg", "-v", "error", "-i", filepath.Join(folder, t.file), "-map", "0:v:0", "-fps_mode", "passthrough",
		"-frames:v", fmt.Sprint(t.end), "-vf", filters, "-pix_fmt", "yuv420p", "-f", "rawvideo", "-")
	const size = footageWidth * footageHeight * 3 / 2
	if err != nil {
		return nil, err
	} else if len(raw) != t.end*size {
		return nil, fmt.Errorf("%s has %d frames, and %d are needed", t.file, len(raw)/size, t.end)
	}
	var frames clip
	for i := t.first; i < t.end; i++ {
		frames = append(frames, raw[i*size:][:size])
	}
	return frames, nil
}

// at plays the clip forwards and backwards by turns, at 25 frames a second, so that it lasts as long as is needed.
func (c clip) at(seconds float64) []byte {
	i := int(seconds*25) % (2*len(c) - 2)
	return c[min(i, 2*len(c)-2-i)]
}
