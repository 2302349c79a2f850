package libav

// #include "libav.h"
import "C"

import (
	"runtime"
	"slices"
	"unsafe"

	"github.com/framepipe/framepipe/internal/codec/imagefile"
)

func isPNG(codec C.enum_AVCodecID) bool {
	return codec == C.AV_CODEC_ID_PNG || codec == C.AV_CODEC_ID_APNG
}

// inflatedChunks returns the names of the chunks that libavcodec must not see. It inflates a PNG's profile
// and text without any bound, so 1 MB of either can take gigabytes. The profile that a JPEG keeps is read elsewhere.
func inflatedChunks(codec C.enum_AVCodecID, data []byte) [][]byte {
	const signature = 8
	if codec == C.AV_CODEC_ID_PNG {
		data = data[min(signature, len(data)):]
	}
	return imagefile.InflatedChunks(data)
}

// hideInflated gives those chunks a name that a decoder passes over.
func hideInflated(codec C.enum_AVCodecID, data []byte) {
	for _, name := range inflatedChunks(codec, data) {
		copy(name, "skIp")
	}
}

// sendPacket is avcodec_send_packet, and leaves the packet as it is.
func sendPacket(to *C.AVCodecContext, packet *C.AVPacket) C.int {
	payload := func(p *C.AVPacket) []byte { return unsafe.Slice((*byte)(p.data), p.size) }
	if packet == nil || !isPNG(to.codec_id) || inflatedChunks(to.codec_id, payload(packet)) == nil {
		return C.avcodec_send_packet(to, packet)
	}
	own := C.av_packet_clone(packet)
	defer C.av_packet_free(&own)
	if own == nil || C.av_packet_make_writable(own) < 0 {
		return -C.ENOMEM
	}
	hideInflated(to.codec_id, payload(own))
	return C.avcodec_send_packet(to, own)
}

// shieldPNGs keeps probing from decoding any PNG, by saying that its size and layout are known.
// The function that it returns takes that back.
func (d *Demuxer) shieldPNGs() (undo func()) {
	type known struct{ width, height, format C.int }
	before := map[*C.AVStream]known{}
	for _, s := range d.streams() {
		if p := s.codecpar; isPNG(p.codec_id) {
			hideInflated(C.AV_CODEC_ID_APNG, unsafe.Slice((*byte)(p.extradata), p.extradata_size))
			before[s] = known{p.width, p.height, p.format}
			p.width, p.height, p.format = max(1, p.width), max(1, p.height), C.AV_PIX_FMT_RGB24
		}
	}
	return func() {
		for s, was := range before {
			s.codecpar.width, s.codecpar.height, s.codecpar.format = was.width, was.height, was.format
		}
	}
}

// probePNG does for the chosen stream what probing has left out. Next gives the packet that it reads.
func (d *Demuxer) probePNG() {
	p, codec := d.stream.codecpar, C.avcodec_find_decoder(d.stream.codecpar.codec_id)
	if !isPNG(p.codec_id) || codec == nil {
		return
	}
	var first result
	first.packet, first.damaged, first.err = d.Next()
	d.ahead = slices.Insert(d.ahead, 0, first)
	if first.packet == nil {
		return
	}
	decoder := C.avcodec_alloc_context3(codec)
	defer C.avcodec_free_context(&decoder)
	if decoder == nil || C.avcodec_parameters_to_context(decoder, p) < 0 {
		return
	}
	decoder.thread_count, decoder.max_pixels = 1, maxProbedPixels
	if p.codec_id == C.AV_CODEC_ID_PNG { // its headers are enough
		decoder.skip_frame = C.AVDISCARD_ALL
	}
	// The log is this thread's, and tells of a size that is refused.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	log := (*C.Log)(C.calloc(1, C.sizeof_Log))
	defer C.free(unsafe.Pointer(log))
	C.fp_av_listen(log)
	defer C.fp_av_listen(nil)
	if C.avcodec_open2(decoder, codec, nil) >= 0 {
		sendPacket(decoder, first.packet.av)
		C.avcodec_parameters_from_context(p, decoder)
		d.log.width, d.log.height = log.width, log.height
	}
}
