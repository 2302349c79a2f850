// Package bitstream reads just enough of each packet to say what a decoder will do
// with it: whether it gives a frame, in what order, and what else that frame needs.
// Containers are not asked, because their flags and counts are often wrong.
package bitstream

import (
	"errors"
	"math"
)

// Entry says whether decoding can begin at a packet.
type Entry uint8

// The kinds of entry.
const (
	NoEntry Entry = iota
	// Open is an entry for all that follows but the Leading pictures.
	Open
	// Closed is an entry for all that follows, and starts Order anew.
	Closed
)

// Picture is what a packet holds.
type Picture struct {
	// Order sorts the frames as they are shown.
	Order int64
	// Unused are the packets that the picture is known to take nothing from.
	Unused Earlier
	// StandIn, if set, can take the packet's place where no picture that is decoded uses it.
	StandIn StandIn
	// Span, if set, counts the packets up to this one from the latest H.264 recovery point or IDR picture at
	// which a decoder can start and give this picture exactly. MaxSpan stands for any that is further back.
	Span  uint16
	Entry Entry
	// Key is what FFmpeg calls a key frame, which need not be an Entry.
	Key bool
	// Unseen pictures give no frame; later ones refer to them.
	Unseen bool
	// Leading pictures follow an Open entry, but refer to what came before it. Only
	// other leading pictures refer to them.
	Leading bool
	// Spliced marks an Open entry of HEVC that does not continue the pictures before it, as where
	// video was cut and joined. Its leading pictures have lost what they refer to.
	Spliced bool
	// Disposable packets can be left out without changing any other frame.
	Disposable bool
	// Optional packets can be left out where no picture that is decoded uses them.
	Optional bool
	// Irregular is set where the packet is not one whole frame, or cannot be read.
	// Only decoding can tell what comes of it.
	Irregular bool
}

// MaxSpan is the largest Span.
const MaxSpan = math.MaxUint16

// IsRecoveryPoint reports whether decoding can begin at a picture that is no Entry, for those whose Span allows it.
func (p Picture) IsRecoveryPoint() bool { return p.Span == 1 && p.Entry == NoEntry }

// Inspector reads a stream's packets in order.
type Inspector interface {
	// Inspect describes a packet. An error says why a decoder that starts at a later
	// entry may differ from one that read it all. The Picture's Key holds even then.
	Inspect(packet []byte) (Picture, error)
	// Carried returns the headers seen so far that a decoder needs in front of the
	// next packet if it starts there. The bytes do not change afterwards.
	Carried() []byte
}

// OrderReader returns the picture order count of the packet that is being inspected.
type OrderReader func() (count int64, known bool)

// NewInspector returns an inspector for a codec, by FFmpeg's name, or nil if there is none.
func NewInspector(codec string, headers []byte, order OrderReader) Inspector {
	switch codec {
	case "h264":
		return newH264(headers, order)
	case "hevc":
		return newHEVC(headers, order)
	case "vp8":
		return &vp8{}
	case "vp9":
		return &vp9{}
	case "av1":
		return &av1{}
	case "mpeg1video", "mpeg2video":
		return &mpeg2{}
	case "mpeg4":
		return newMPEG4(headers)
	case "mjpeg":
		return &mjpeg{}
	case "prores", "dnxhd", "dvvideo", "v210", "utvideo":
		return &standalone{codec: codec}
	}
	return nil
}

var errFormatChanges = errors.New("the video's format changes in mid-stream")

// selfContained is embedded where every entry brings its own headers.
type selfContained struct{}

func (selfContained) Carried() []byte { return nil }

// steady notices when a stream's format is not what it first was.
type steady[T comparable] struct {
	first T
	seen  bool
}

func (s *steady[T]) check(format T) error {
	if s.seen && format != s.first {
		return errFormatChanges
	}
	s.first, s.seen = format, true
	return nil
}
