package libav

// #include "libav.h"
import "C"

import (
	"encoding/binary"
	"errors"
	"maps"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
)

// HasAlpha reports whether the decoder's own frames are YUV with alpha.
func (s *Stream) HasAlpha() bool { return isYUVWithAlpha(descriptorOf(s.parameters.format)) }

// Alpha is the packet of a second stream that WebM lays beside one of VP8 or VP9, or nil.
// That stream's luma is the first one's opacity.
func (p *Packet) Alpha() []byte {
	const idSize, alphaID = 8, 1
	var size C.size_t
	data := C.av_packet_get_side_data(p.av, C.AV_PKT_DATA_MATROSKA_BLOCKADDITIONAL, &size)
	if addition := unsafe.Slice((*byte)(data), size); len(addition) > idSize && binary.BigEndian.Uint64(addition) == alphaID {
		return addition[idSize:]
	}
	return nil
}

// alphaLayer decodes that second stream. Of FFmpeg's decoders only libvpx's do so, which not every build has.
type alphaLayer struct {
	// decoder has one thread, so that each frame comes at once.
	decoder *Decoder
	// waiting holds what came of each packet's alpha, by its number. One without a picture was damaged.
	waiting map[int]Frame
}

func (a *alphaLayer) send(stream *Stream, beside *Packet) (err error) {
	data := beside.Alpha()
	if codec := stream.parameters.codec_id; data == nil || codec != C.AV_CODEC_ID_VP8 && codec != C.AV_CODEC_ID_VP9 {
		return nil
	}
	if a.decoder == nil {
		if a.decoder, err = stream.NewDecoder(1, true); err != nil {
			return err
		}
		a.waiting = map[int]Frame{}
	}
	packet, err := NewPacket(data)
	if err != nil {
		return err
	}
	defer packet.Free()
	var last Frame
	for err = a.decoder.Send(packet); err == nil; {
		var f Frame
		if f, _, err = a.decoder.Receive(); f.Picture == nil {
			break
		}
		last.Release()
		last = f
	}
	a.waiting[beside.Number].Release()
	a.waiting[beside.Number] = last
	if errors.Is(err, ErrDamaged) {
		return nil
	}
	return err
}

// attach gives a readable picture its opacity, from its own frame or from the second stream.
// It reports damage to that stream, which leaves the picture opaque.
func (a *alphaLayer) attach(to *frame.Picture, storage *frameStorage, coded *C.AVPixFmtDescriptor) (damaged bool) {
	av, depth := storage.av, to.Format.Depth
	if isYUVWithAlpha(descriptorOf(av.format)) {
		rowBytes, rows := to.PlaneSize(0)
		stride, bits := int(av.linesize[frame.AlphaComponent]), min(depth, int(coded.comp[frame.AlphaComponent].depth))
		plane := frame.Plane{Data: unsafe.Slice((*byte)(av.data[frame.AlphaComponent]), stride*(rows-1)+rowBytes), Stride: stride}
		to.Alpha = &frame.Alpha{Plane: plane, Opaque: (1<<bits - 1) << (depth - bits)}
		return false
	}
	number := int(av.pts)
	alpha, sent := a.waiting[number]
	delete(a.waiting, number)
	a.drop(func(other int) bool { return other < number }) // their frames are not shown
	if p := alpha.Picture; p == nil || p.Width != to.Width || p.Height != to.Height || p.Format.Depth != depth {
		alpha.Release()
		return sent
	}
	storage.alpha, to.Alpha = alpha.Picture, &frame.Alpha{Plane: alpha.Picture.Planes[0], Opaque: 1<<depth - 1}
	return alpha.Concealed
}

func (a *alphaLayer) drop(unwanted func(number int) bool) {
	maps.DeleteFunc(a.waiting, func(number int, f Frame) bool {
		if !unwanted(number) {
			return false
		}
		f.Release()
		return true
	})
}

// close leaves the layer ready for another part of the stream.
func (a *alphaLayer) close() {
	if a.decoder != nil {
		a.drop(func(int) bool { return true })
		a.decoder.Close()
		a.decoder = nil
	}
}
