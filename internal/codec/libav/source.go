package libav

// #include "libav.h"
import "C"

import (
	"cmp"
	"io"
	"runtime/cgo"
	"strings"
	"unsafe"
)

// Source is a file that Go reads for one demuxer.
type Source interface {
	// Size is negative if it is unknown.
	Size() int64
	// ReadSome gives at least one byte, or else an error. That is io.EOF only where the size is unknown.
	ReadSome(to []byte, offset int64) (int, error)
}

// sequence is a Source that can be read only once, from start to end.
type sequence struct{ io.Reader }

func (sequence) Size() int64 { return -1 }

func (s sequence) ReadSome(to []byte, _ int64) (int, error) { return io.ReadAtLeast(s.Reader, to, 1) }

type openSource struct {
	Source
	handle cgo.Handle
	offset int64
	// failure is kept here, since demuxers take a failed read for damage or for the end.
	failure error
	// blind makes reads succeed and give nothing.
	blind bool
}

func (s *openSource) isSequence() bool {
	_, is := s.Source.(sequence)
	return is
}

//export fpAVRead
func fpAVRead(handle C.uintptr_t, to *C.uint8_t, size C.int) C.int {
	s := cgo.Handle(handle).Value().(*openSource)
	n := int(size)
	if s.Size() >= 0 {
		n = int(min(int64(size), s.Size()-s.offset))
	}
	if n <= 0 {
		return C.AV_END
	} else if s.failure == nil && !s.blind {
		n, s.failure = s.ReadSome(unsafe.Slice((*byte)(to), n), s.offset)
	}
	if s.failure == io.EOF { //nolint:errorlint // a dropped connection may wrap io.EOF
		s.failure = nil
		return C.AV_END
	}
	if s.failure != nil {
		return C.AV_IO
	}
	s.offset += int64(n)
	return C.int(n)
}

//export fpAVSeek
func fpAVSeek(handle C.uintptr_t, offset C.int64_t, whence C.int) C.int64_t {
	s := cgo.Handle(handle).Value().(*openSource)
	if s.isSequence() || whence == C.AVSEEK_SIZE && s.Size() < 0 {
		return -C.ENOSYS
	} else if whence == C.AVSEEK_SIZE {
		return C.int64_t(s.Size())
	} else if whence != io.SeekStart || offset < 0 { // libavformat needs no other kind once it has the size
		return C.AV_IO
	}
	s.offset = int64(offset)
	return offset
}

// OpenSource is Open for a Source. The extension helps to tell the format.
func OpenSource(source Source, extension string, n int) (*Demuxer, error) {
	d, err := openHeader(source, "", extension)
	if err != nil {
		return nil, err
	}
	return d.withVideo(n)
}

// OpenStream is OpenSource for bytes that come once, from a camera if live is set. The format is FFmpeg's name, or empty.
func OpenStream(from io.Reader, format, extension string, n int, live bool) (*Demuxer, error) {
	d, err := openHeader(sequence{from}, format, extension)
	if err != nil {
		return nil, err
	}
	d.live = live
	return d.withVideo(n)
}

// StreamTracks returns the tracks that a header lists, or none if it cannot be read.
func StreamTracks(from io.Reader) []Track {
	d, err := openHeader(sequence{from}, "", "")
	if err != nil {
		return nil
	}
	defer d.Close()
	return d.Tracks()
}

func openHeader(source Source, formatName, extension string) (*Demuxer, error) {
	if err := Load(); err != nil {
		return nil, err
	}
	kind, err := findFormat(formatName)
	if err != nil {
		return nil, err
	}
	hint := C.CString("input" + strings.ReplaceAll(extension, "%", ""))
	defer C.free(unsafe.Pointer(hint))
	var format *C.AVFormatContext
	s, log := &openSource{Source: source}, new(C.Log)
	s.handle = cgo.NewHandle(s)
	if err := check(C.fp_av_open_source(&format, C.uintptr_t(s.handle), C.int64_t(source.Size()), kind, hint, log)); err != nil {
		s.handle.Delete()
		return nil, cmp.Or(s.failure, unreadable(err, log))
	}
	d := &Demuxer{format: format, log: new(C.Log), source: s}
	d.noteVVC(log)
	return d, nil
}

// Sample is a packet, as the container's table has it.
type Sample struct {
	Label
	Size int
}

// Samples offers the packets of the n-th video stream of an MP4 file without fragments, and reads none
// of them. It reports whether the table is sound and all were taken. libavformat does not show its table, so
// the demuxer is run through the file, edit lists and all, on reads that are not made.
func Samples(source Source, n int, take func(Sample) bool) (whole bool, err error) {
	d, err := openHeader(source, "", ".mp4")
	if err != nil {
		return false, err
	}
	defer d.Close()
	chosen := choose(d.videos(), n)
	if d.source.failure != nil || !IsMP4(d.Container()) || chosen == nil {
		return false, d.source.failure
	}
	d.keepOnly(chosen)
	d.format.flags |= C.AVFMT_FLAG_NOPARSE
	d.source.blind = true
	for range C.avformat_index_get_entries_count(d.stream) {
		packet, damage, err := d.Next()
		if err != nil {
			return false, nil
		}
		sample := Sample{packet.Label, len(packet.Data())}
		packet.Free()
		if damage != nil || !take(sample) {
			return false, nil
		}
	}
	return true, nil
}

// IsMP4 reports whether a container, by FFmpeg's name, is of the family of MP4 and QuickTime.
func IsMP4(container string) bool { return strings.HasPrefix(container, "mov,") }
