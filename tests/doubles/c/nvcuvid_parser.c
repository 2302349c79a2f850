// NVDEC's parser, on libavcodec. It hands a surface out again as soon as its
// picture has been displayed, and its timestamps mean nothing.
#include "nvcuvid.h"

#define MIN_SURFACES 8

typedef struct {
  CUVIDPARSERPARAMS params;
  AVCodecContext *codec;
  // headers is set for H.264 and HEVC, whose pictures come out reordered.
  AVCodecParserContext *headers;
  AVCodecContext *header_codec;
  CUVIDEOFORMAT format;
  int surfaces, unpaired_field, failed, reports_failure;
  AVBufferRef *undisplayed[MAX_SURFACES];
} Parser;

static const enum AVCodecID codecs[] = {
    [cudaVideoCodec_H264] = AV_CODEC_ID_H264, [cudaVideoCodec_HEVC] = AV_CODEC_ID_HEVC, [cudaVideoCodec_VP8] = AV_CODEC_ID_VP8,
    [cudaVideoCodec_VP9] = AV_CODEC_ID_VP9,   [cudaVideoCodec_AV1] = AV_CODEC_ID_AV1};

CUresult cuvidCreateVideoParser(CUvideoparser *handle, CUVIDPARSERPARAMS *params) {
  ENTER(ERROR_OUT_OF_MEMORY);
  REQUIRE_ZERO(params->uReserved1);
  REQUIRE_ZERO(params->pvReserved2);
  REQUIRE(params->ulMaxDisplayDelay == 0 && codecs[params->CodecType], "this delay or codec is not modelled");
  Parser *p = *handle = calloc(1, sizeof *p);
  const AVCodec *codec = avcodec_find_decoder(codecs[params->CodecType]);
  p->params = *params, p->unpaired_field = -1, p->codec = avcodec_alloc_context3(codec);
  p->codec->thread_count = 1, p->codec->flags |= AV_CODEC_FLAG_UNALIGNED;
  if (codec->id == AV_CODEC_ID_H264 || codec->id == AV_CODEC_ID_HEVC) {
    p->headers = av_parser_init(codec->id), p->header_codec = avcodec_alloc_context3(codec);
    p->headers->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    p->codec->strict_std_compliance = FF_COMPLIANCE_STRICT;  // reorder as deep as the headers allow
  }
  // Every other parser keeps a callback's failure to itself, as the driver may.
  p->reports_failure = double_count(__func__) % 2;
  double_add("live parsers", 1);
  return avcodec_open2(p->codec, codec, NULL) ? ERROR_UNKNOWN : CUDA_SUCCESS;
}

// The picture sits in the far corner of its surface, so that a crop must be honoured.
static CUVIDEOFORMAT describe(const Parser *p, enum AVPixelFormat pixels, int width, int height) {
  const AVPixFmtDescriptor *d = av_pix_fmt_desc_get(pixels);
  CUVIDEOFORMAT f;
  memset(&f, 0, sizeof f);
  f.codec = p->params.CodecType, f.min_num_decode_surfaces = MIN_SURFACES;
  f.bit_depth_luma_minus8 = f.bit_depth_chroma_minus8 = d->comp[0].depth - 8;
  f.chroma_format = d->nb_components < 3 ? 0 : 3 - d->log2_chroma_w - d->log2_chroma_h;
  f.coded_width = FFALIGN(width, 16), f.coded_height = FFALIGN(height, 16);
  f.display_area.left = (f.coded_width - width) & ~1, f.display_area.right = f.display_area.left + width;
  f.display_area.top = (f.coded_height - height) & ~1, f.display_area.bottom = f.display_area.top + height;
  f.display_aspect_ratio.x = width, f.display_aspect_ratio.y = height;
  f.video_signal_description.matrix_coefficients = AVCOL_SPC_BT709;  // whatever the stream says
  return f;
}

__thread int in_sequence_callback;

static void announce(Parser *p, CUVIDEOFORMAT format) {
  if (p->failed || !memcmp(&format, &p->format, sizeof format)) return;
  memcpy(&p->format, &format, sizeof format);
  in_sequence_callback = 1;
  int surfaces = p->params.pfnSequenceCallback(p->params.pUserData, &format);
  in_sequence_callback = 0;
  p->surfaces = surfaces > 1 ? surfaces : (int)p->params.ulMaxNumDecodeSurfaces;
  p->failed = !surfaces;
  REQUIRE(p->failed || (p->surfaces >= MIN_SURFACES && p->surfaces <= MAX_SURFACES), "the number of surfaces is out of range");
}

static void free_decoded(void *opaque, uint8_t *data) {
  av_frame_free(&((Decoded *)data)->frame);
  free(data);
}

static int decode(Parser *p, int is_field) {
  int index = is_field ? p->unpaired_field : -1, second = index >= 0;
  if (!second) {
    for (index = 0; index < p->surfaces - 1 && p->undisplayed[index];) index++;
    Decoded *decoded = calloc(1, sizeof *decoded);
    decoded->format = p->format;
    av_buffer_unref(&p->undisplayed[index]);
    p->undisplayed[index] = av_buffer_create((uint8_t *)decoded, sizeof *decoded, free_decoded, NULL, 0);
  }
  p->unpaired_field = is_field && !second ? index : -1;
  CUVIDPICPARAMS picture = {.CurrPicIdx = index, .field_pic_flag = is_field, .second_field = second,
                            .pBitstreamData = (const unsigned char *)p->undisplayed[index]};
  if (!p->failed) p->failed = !p->params.pfnDecodePicture(p->params.pUserData, &picture);
  return index;
}

static int display_ready(Parser *p) {
  for (int shown = 0;; shown++) {
    AVFrame *frame = av_frame_alloc();
    if (avcodec_receive_frame(p->codec, frame) < 0) return av_frame_free(&frame), shown;
    if (!p->headers) announce(p, describe(p, frame->format, frame->width, frame->height));
    CUVIDPARSERDISPINFO info = {.picture_index = p->headers ? frame->pts : decode(p, 0), .progressive_frame = 1, .timestamp = rand()};
    AVBufferRef **decoded = &p->undisplayed[info.picture_index];
    ((Decoded *)(*decoded)->data)->frame = frame;
    if (!p->failed) p->failed = !p->params.pfnDisplayPicture(p->params.pUserData, &info);
    av_buffer_unref(decoded);
  }
}

static void drain(Parser *p) {
  avcodec_send_packet(p->codec, NULL);
  display_ready(p);
  avcodec_flush_buffers(p->codec);
}

static void parse_annex_b(Parser *p, AVPacket *packet, unsigned long flags) {
  REQUIRE(flags & CUVID_PKT_ENDOFPICTURE, "without ENDOFPICTURE the callbacks would lag, which is not modelled");
  REQUIRE(!memcmp(packet->data, "\0\0\1", 3) || !memcmp(packet->data, "\0\0\0\1", 4), "the packet is not in Annex B form");
  AVCodecParserContext *h = p->headers;
  av_parser_parse2(h, p->header_codec, &(uint8_t *){0}, &(int){0}, packet->data, packet->size, 0, 0, 0);
  if (h->width <= 0 || h->format < 0) return;  // without parameter sets, a picture vanishes
  CUVIDEOFORMAT format = describe(p, h->format, h->width, h->height);
  if (p->surfaces && memcmp(&format, &p->format, sizeof format)) drain(p);
  announce(p, format);
  int structure = h->picture_structure;
  packet->pts = decode(p, p->codec->codec_id == AV_CODEC_ID_H264 && structure != AV_PICTURE_STRUCTURE_FRAME);
  avcodec_send_packet(p->codec, packet);
  display_ready(p);
}

CUresult cuvidParseVideoData(CUvideoparser handle, CUVIDSOURCEDATAPACKET *source) {
  ENTER(ERROR_UNKNOWN);
  Parser *p = handle;
  AVPacket *packet = av_packet_alloc();
  av_new_packet(packet, source->payload_size);
  if (packet->size) memcpy(packet->data, source->payload, packet->size);
  if (packet->size && p->headers) parse_annex_b(p, packet, source->flags);
  // A hidden frame is decoded and not displayed.
  else if (packet->size && !avcodec_send_packet(p->codec, packet) && !display_ready(p) && p->surfaces)
    av_buffer_unref(&p->undisplayed[decode(p, 0)]);
  av_packet_free(&packet);
  if (source->flags & CUVID_PKT_ENDOFSTREAM) drain(p);
  return p->failed && p->reports_failure ? ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult cuvidDestroyVideoParser(CUvideoparser handle) {
  LEAVE();
  Parser *p = handle;
  for (int i = 0; i < MAX_SURFACES; i++) av_buffer_unref(&p->undisplayed[i]);
  av_parser_close(p->headers);
  avcodec_free_context(&p->header_codec);
  avcodec_free_context(&p->codec);
  free(p);
  double_add("live parsers", -1);
  return LEFT(ERROR_UNKNOWN);
}
