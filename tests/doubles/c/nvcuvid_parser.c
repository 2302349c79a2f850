// NVIDIA's own parser, which needs no GPU. It makes every callback and picks every surface.
// libavcodec decodes each packet just before it does, to have the pixels that NVDEC would give.
#include <dlfcn.h>
#include <pthread.h>

#include "nvcuvid.h"

static struct {
  tcuvidCreateVideoParser *create;
  tcuvidParseVideoData *parse;
  tcuvidDestroyVideoParser *destroy;
} nvidia;

static void load_nvidia(void) {
  void *library = dlopen("nvidia-parser.so", RTLD_NOW | RTLD_LOCAL);
  REQUIRE(library, "nvidia-parser.so does not load; 'make doubles' fetches it");
  nvidia.create = dlsym(library, "cuvidCreateVideoParser");
  nvidia.parse = dlsym(library, "cuvidParseVideoData");
  nvidia.destroy = dlsym(library, "cuvidDestroyVideoParser");
}

typedef struct {
  CUVIDPARSERPARAMS caller;
  CUvideoparser nvidia;
  long number;
  CUVIDEOFORMAT format;
  AVBufferRef *surfaces[MAX_SURFACES];

  AVCodecContext *codec;
  // H.264 and HEVC come out of libavcodec late, so their pictures are taken as they are allocated.
  int reorders;
  // These are libavcodec's own frame for the packet at hand, and our reference to its picture.
  const AVFrame *allocated;
  AVFrame *picture;
  int damaged;
} Parser;

static void keep_picture(Parser *p, const AVFrame *frame) {
  av_frame_free(&p->picture);
  p->picture = av_frame_clone(frame);
}

static int allocate(AVCodecContext *codec, AVFrame *frame, int flags) {
  Parser *p = codec->opaque;
  int status = avcodec_default_get_buffer2(codec, frame, flags);
  // Missing references are allocated too: before the picture in H.264, and after it in HEVC.
  if (!status && (codec->codec_id == AV_CODEC_ID_H264 || !p->allocated)) keep_picture(p, p->allocated = frame);
  return status;
}

static void decode_in_software(Parser *p, const CUVIDSOURCEDATAPACKET *source) {
  AVPacket *packet = av_packet_alloc();
  AVFrame *frame = av_frame_alloc();
  av_new_packet(packet, source->payload_size);
  memcpy(packet->data, source->payload, packet->size);
  p->damaged = avcodec_send_packet(p->codec, packet) < 0;
  // The crop and the damage are known only now, unless libavcodec has given the picture up.
  if (p->allocated && p->allocated->data[0] == p->picture->data[0]) av_frame_copy_props(p->picture, p->allocated);
  else if (p->allocated) p->damaged = 1;
  while (!avcodec_receive_frame(p->codec, frame))
    if (!p->reorders) keep_picture(p, frame);
  av_frame_free(&frame);
  av_packet_free(&packet);
}

__thread int in_sequence_callback;

static int on_sequence(void *data, CUVIDEOFORMAT *format) {
  Parser *p = data;
  p->format = *format;
  if (getenv("DOUBLE_WHOLE_CROP") && p->picture)
    p->format.display_area.left = p->picture->crop_left, p->format.display_area.top = p->picture->crop_top;
  in_sequence_callback = 1;
  int surfaces = p->caller.pfnSequenceCallback(p->caller.pUserData, &p->format);
  in_sequence_callback = 0;
  return surfaces;
}

static void free_decoded(void *opaque, uint8_t *data) {
  av_frame_free(&((Decoded *)data)->frame);
  free(data);
}

static void give_picture(Parser *p, Decoded *to) {
  to->frame = p->picture, p->picture = NULL;
  to->damaged = p->damaged || !to->frame || to->frame->decode_error_flags;
}

static int on_decode(void *data, CUVIDPICPARAMS *params) {
  Parser *p = data;
  CUVIDPICPARAMS passed = *params;
  if (params->CurrPicIdx >= 0 && params->CurrPicIdx < MAX_SURFACES) {
    AVBufferRef **surface = &p->surfaces[params->CurrPicIdx];
    // A second field goes into the first one's frame.
    if (!(params->field_pic_flag && params->second_field && *surface)) {
      Decoded *decoded = calloc(1, sizeof *decoded);
      decoded->format = p->format, decoded->parser = p->number;
      if (p->reorders) give_picture(p, decoded);
      av_buffer_unref(surface);
      *surface = av_buffer_create((uint8_t *)decoded, sizeof *decoded, free_decoded, NULL, 0);
    }
    passed.pBitstreamData = (const unsigned char *)*surface;
  }
  return p->caller.pfnDecodePicture(p->caller.pUserData, &passed);
}

static int on_display(void *data, CUVIDPARSERDISPINFO *shown) {
  Parser *p = data;
  AVBufferRef *surface = (unsigned)shown->picture_index < MAX_SURFACES ? p->surfaces[shown->picture_index] : NULL;
  // libavcodec gives a hidden frame only with the packet that shows it.
  if (!p->reorders && surface && !((Decoded *)surface->data)->frame) give_picture(p, (Decoded *)surface->data);
  return p->caller.pfnDisplayPicture(p->caller.pUserData, shown);
}

CUresult cuvidCreateVideoParser(CUvideoparser *handle, CUVIDPARSERPARAMS *params) {
  static const enum AVCodecID codecs[cudaVideoCodec_NumCodecs] = {
      [cudaVideoCodec_H264] = AV_CODEC_ID_H264, [cudaVideoCodec_HEVC] = AV_CODEC_ID_HEVC, [cudaVideoCodec_VP8] = AV_CODEC_ID_VP8,
      [cudaVideoCodec_VP9] = AV_CODEC_ID_VP9,   [cudaVideoCodec_AV1] = AV_CODEC_ID_AV1};
  static pthread_once_t loaded = PTHREAD_ONCE_INIT;
  static _Atomic long parsers;
  ENTER(ERROR_OUT_OF_MEMORY);
  REQUIRE_ZERO(params->uReserved1);
  REQUIRE_ZERO(params->pvReserved2);
  REQUIRE(params->ulMaxDisplayDelay == 0 && codecs[params->CodecType], "this delay or codec is not modelled");
  pthread_once(&loaded, load_nvidia);

  Parser *p = *handle = calloc(1, sizeof *p);
  const AVCodec *codec = avcodec_find_decoder(codecs[params->CodecType]);
  p->caller = *params, p->number = ++parsers, p->codec = avcodec_alloc_context3(codec);
  p->codec->thread_count = 1, p->codec->apply_cropping = 0, p->codec->opaque = p;
  p->reorders = codec->id == AV_CODEC_ID_H264 || codec->id == AV_CODEC_ID_HEVC;
  // NVDEC adds film grain only to AV1.
  if (p->reorders) p->codec->get_buffer2 = allocate, p->codec->export_side_data |= AV_CODEC_EXPORT_DATA_FILM_GRAIN;
  REQUIRE(!avcodec_open2(p->codec, codec, NULL), "libavcodec does not start");

  CUVIDPARSERPARAMS ours = *params;
  ours.pUserData = p, ours.pfnSequenceCallback = on_sequence, ours.pfnDecodePicture = on_decode, ours.pfnDisplayPicture = on_display;
  double_add("live parsers", 1);
  return nvidia.create(&p->nvidia, &ours);
}

CUresult cuvidParseVideoData(CUvideoparser handle, CUVIDSOURCEDATAPACKET *source) {
  ENTER(ERROR_UNKNOWN);
  Parser *p = handle;
  REQUIRE(!p->reorders || !source->payload_size || source->flags & CUVID_PKT_ENDOFPICTURE,
          "without ENDOFPICTURE the callbacks would lag, which is not modelled");
  p->allocated = NULL;
  av_frame_free(&p->picture);
  if (source->payload_size) decode_in_software(p, source);
  CUresult result = nvidia.parse(p->nvidia, source);
  if (source->flags & CUVID_PKT_ENDOFSTREAM) avcodec_flush_buffers(p->codec);
  return result;
}

CUresult cuvidDestroyVideoParser(CUvideoparser handle) {
  LEAVE();
  Parser *p = handle;
  nvidia.destroy(p->nvidia);
  for (int i = 0; i < MAX_SURFACES; i++) av_buffer_unref(&p->surfaces[i]);
  av_frame_free(&p->picture);
  avcodec_free_context(&p->codec);
  free(p);
  double_add("live parsers", -1);
  return LEFT(ERROR_UNKNOWN);
}
