package libav

// #include "libav.h"
import "C"

import "math"

// Parser reads the slice headers of H.264 or HEVC, packet after packet.
type Parser struct {
	parser  *C.AVCodecParserContext
	context *C.AVCodecContext
}

// NewParser returns a parser for the stream, or nil if FFmpeg has none.
func (s *Stream) NewParser() *Parser {
	p := &Parser{C.fp_av_parser(s.parameters), C.avcodec_alloc_context3(nil)}
	if p.parser == nil || C.avcodec_parameters_to_context(p.context, s.parameters) < 0 {
		p.Close()
		return nil
	}
	p.parser.flags |= C.PARSER_FLAG_COMPLETE_FRAMES
	return p
}

// Order returns the picture order count, by which the decoder sorts its output.
// It is not known for a single field, or where the header cannot be read.
func (p *Parser) Order(packet *Packet) (count int64, known bool) {
	count = int64(C.fp_av_order(p.parser, p.context, packet.av))
	field := p.context.codec_id == C.AV_CODEC_ID_H264 && p.parser.picture_structure != C.AV_PICTURE_STRUCTURE_FRAME
	return count, count != math.MinInt32 && !field
}

// Close frees the parser.
func (p *Parser) Close() {
	context := p.context
	C.av_parser_close(p.parser)
	C.avcodec_free_context(&context)
}
