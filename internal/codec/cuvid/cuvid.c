//go:build cuda

#include <dlfcn.h>

#include "_cgo_export.h"

#define FUNCTIONS(X)                                                                                   \
  X(cuvidGetDecoderCaps) X(cuvidCreateVideoParser) X(cuvidParseVideoData) X(cuvidDestroyVideoParser)   \
  X(cuvidCreateDecoder) X(cuvidDecodePicture) X(cuvidGetDecodeStatus) X(cuvidMapVideoFrame64)          \
  X(cuvidUnmapVideoFrame64) X(cuvidDestroyDecoder) X(cuvidReconfigureDecoder)

#define DECLARE(name) t##name *name;
static struct {
  FUNCTIONS(DECLARE)
} api;

const char *fp_cuvid_bind(void *library) {
#define BIND(name) \
  if (!(api.name = dlsym(library, #name))) return #name;
  FUNCTIONS(BIND)
  return NULL;
}

int fp_cuvid_caps(CUVIDDECODECAPS *caps) { return api.cuvidGetDecoderCaps(caps); }

static int on_sequence(void *handle, CUVIDEOFORMAT *format) { return fpCuvidSequence((uintptr_t)handle, format); }
static int on_decode(void *handle, CUVIDPICPARAMS *picture) { return fpCuvidDecode((uintptr_t)handle, picture); }
static int on_display(void *handle, CUVIDPARSERDISPINFO *shown) { return fpCuvidDisplay((uintptr_t)handle, shown); }

int fp_cuvid_create_parser(CUvideoparser *parser, cudaVideoCodec codec, uintptr_t handle) {
  CUVIDPARSERPARAMS params = {
      .CodecType = codec,
      .ulMaxNumDecodeSurfaces = 1,  // the sequence callback gives the real number
      .ulErrorThreshold = 100,      // damage is to be seen, not dropped unseen
      .pUserData = (void *)handle,
      .pfnSequenceCallback = on_sequence,
      .pfnDecodePicture = on_decode,
      .pfnDisplayPicture = on_display,
  };
  return api.cuvidCreateVideoParser(parser, &params);
}

int fp_cuvid_parse(CUvideoparser parser, const uint8_t *data, unsigned long size, unsigned long flags) {
  CUVIDSOURCEDATAPACKET packet = {.flags = flags, .payload_size = size, .payload = data};
  return api.cuvidParseVideoData(parser, &packet);
}

int fp_cuvid_destroy_parser(CUvideoparser parser) { return api.cuvidDestroyVideoParser(parser); }

int fp_cuvid_create_decoder(CUvideodecoder *decoder, CUVIDDECODECREATEINFO *info) {
  return api.cuvidCreateDecoder(decoder, info);
}

int fp_cuvid_reconfigure(CUvideodecoder decoder, CUVIDRECONFIGUREDECODERINFO *info) {
  return api.cuvidReconfigureDecoder(decoder, info);
}

int fp_cuvid_decode(CUvideodecoder decoder, CUVIDPICPARAMS *picture) { return api.cuvidDecodePicture(decoder, picture); }
int fp_cuvid_destroy_decoder(CUvideodecoder decoder) { return api.cuvidDestroyDecoder(decoder); }

Mapping fp_cuvid_map(CUvideodecoder decoder, CUVIDPARSERDISPINFO shown, void *stream) {
  CUVIDPROCPARAMS params = {
      .progressive_frame = shown.progressive_frame,
      .top_field_first = shown.top_field_first,
      .unpaired_field = shown.repeat_first_field < 0,
      .output_stream = stream,
  };
  Mapping mapping = {0};
  mapping.result = api.cuvidMapVideoFrame64(decoder, shown.picture_index, &mapping.pointer, &mapping.pitch, &params);
  return mapping;
}

Status fp_cuvid_status(CUvideodecoder decoder, int surface) {
  CUVIDGETDECODESTATUS answer = {0};
  int result = api.cuvidGetDecodeStatus(decoder, surface, &answer);
  return (Status){result, answer.decodeStatus};
}

int fp_cuvid_unmap(CUvideodecoder decoder, unsigned long long pointer) {
  return api.cuvidUnmapVideoFrame64(decoder, pointer);
}

int fp_cuvid_full_range(const CUVIDEOFORMAT *format) { return format->video_signal_description.video_full_range_flag; }

CodecDetails fp_cuvid_codec_details(const CUVIDPICPARAMS *picture, cudaVideoCodec codec) {
  const CUVIDVP9PICPARAMS *vp9 = &picture->CodecSpecific.vp9;
  const CUVIDAV1PICPARAMS *av1 = &picture->CodecSpecific.av1;
  if (codec == cudaVideoCodec_VP9) return (CodecDetails){vp9->width, vp9->height, picture->CurrPicIdx};
  if (codec == cudaVideoCodec_AV1) return (CodecDetails){av1->width, av1->height, av1->decodePicIdx};
  return (CodecDetails){0, 0, picture->CurrPicIdx};
}
