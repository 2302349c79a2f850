// Package avlog listens to FFmpeg's log. Its functions are in C, and package libav calls them through avlog.h.
package avlog

// #cgo pkg-config: libavformat libavcodec libavutil
// #include "avlog.h"
import "C"

// Take has FFmpeg's log sent here. FFmpeg must have been loaded.
func Take() { C.fp_av_take_log() }
