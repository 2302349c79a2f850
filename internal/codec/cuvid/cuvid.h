#include <dlfcn.h>
#include <stdint.h>

#include <ffnvcodec/dynlink_cuda.h>
#include <ffnvcodec/dynlink_nvcuvid.h>

#define FUNCTIONS(X)                                                                                   \
  X(cuvidGetDecoderCaps) X(cuvidCreateVideoParser) X(cuvidParseVideoData) X(cuvidDestroyVideoParser)   \
  X(cuvidCreateDecoder) X(cuvidDecodePicture) X(cuvidGetDecodeStatus) X(cuvidMapVideoFrame64)          \
  X(cuvidUnmapVideoFrame64) X(cuvidDestroyDecoder) X(cuvidReconfigureDecoder)

#define DECLARE(name) t##name *name;
typedef struct {
  FUNCTIONS(DECLARE)
} Api;

// Returns the name of a function that the library lacks, or NULL.
static const char *fp_cuvid_bind(Api *api, void *library) {
#define BIND(name) \
  if (!(api->name = dlsym(library, #name))) return #name;
  FUNCTIONS(BIND)
  return NULL;
}

static int fp_cuvid_caps(Api *api, CUVIDDECODECAPS *caps) { return api->cuvidGetDecoderCaps(caps); }

// These are in parser.go.
int fpCuvidSequence(uintptr_t handle, CUVIDEOFORMAT *format);
int fpCuvidDecode(uintptr_t handle, CUVIDPICPARAMS *picture);
int fpCuvidDisplay(uintptr_t handle, CUVIDPARSERDISPINFO *shown);

static int on_sequence(void *handle, CUVIDEOFORMAT *format) { return fpCuvidSequence((uintptr_t)handle, format); }
static int on_decode(void *handle, CUVIDPICPARAMS *picture) { return fpCuvidDecode((uintptr_t)handle, picture); }
static int on_display(void *handle, CUVIDPARSERDISPINFO *shown) { return fpCuvidDisplay((uintptr_t)handle, shown); }

static int fp_cuvid_create_parser(Api *api, CUvideoparser *parser, cudaVideoCodec codec, uintptr_t handle) {
  CUVIDPARSERPARAMS params = {
      .CodecType = codec,
      .ulMaxNumDecodeSurfaces = 1,  // the sequence callback gives the real number
      .ulErrorThreshold = 100,      // damage is to be seen, not dropped unseen
      .pUserData = (void *)handle,
      .pfnSequenceCallback = on_sequence,
      .pfnDecodePicture = on_decode,
      .pfnDisplayPicture = on_display,
  };
  return api->cuvidCreateVideoParser(parser, &params);
}

static int fp_cuvid_parse(Api *api, CUvideoparser parser, const uint8_t *data, unsigned long size, unsigned long flags) {
  CUVIDSOURCEDATAPACKET packet = {.flags = flags, .payload_size = size, .payload = data};
  return api->cuvidParseVideoData(parser, &packet);
}

static int fp_cuvid_destroy_parser(Api *api, CUvideoparser parser) { return api->cuvidDestroyVideoParser(parser); }

static int fp_cuvid_create_decoder(Api *api, CUvideodecoder *decoder, CUVIDDECODECREATEINFO *info) {
  return api->cuvidCreateDecoder(decoder, info);
}

static int fp_cuvid_reconfigure(Api *api, CUvideodecoder decoder, CUVIDRECONFIGUREDECODERINFO *info) {
  return api->cuvidReconfigureDecoder(decoder, info);
}

static int fp_cuvid_decode(Api *api, CUvideodecoder decoder, CUVIDPICPARAMS *picture) { return api->cuvidDecodePicture(decoder, picture); }
static int fp_cuvid_destroy_decoder(Api *api, CUvideodecoder decoder) { return api->cuvidDestroyDecoder(decoder); }

typedef struct {
  int result;
  unsigned long long pointer;
  unsigned pitch;
} Mapping;

static Mapping fp_cuvid_map(Api *api, CUvideodecoder decoder, CUVIDPARSERDISPINFO shown, void *stream) {
  CUVIDPROCPARAMS params = {
      .progressive_frame = shown.progressive_frame,
      .top_field_first = shown.top_field_first,
      .unpaired_field = shown.repeat_first_field < 0,
      .output_stream = stream,
  };
  Mapping mapping = {0};
  mapping.result = api->cuvidMapVideoFrame64(decoder, shown.picture_index, &mapping.pointer, &mapping.pitch, &params);
  return mapping;
}

typedef struct {
  int result;
  cuvidDecodeStatus status;
} Status;

static Status fp_cuvid_status(Api *api, CUvideodecoder decoder, int surface) {
  CUVIDGETDECODESTATUS answer = {0};
  int result = api->cuvidGetDecodeStatus(decoder, surface, &answer);
  return (Status){result, answer.decodeStatus};
}

static int fp_cuvid_unmap(Api *api, CUvideodecoder decoder, unsigned long long pointer) {
  return api->cuvidUnmapVideoFrame64(decoder, pointer);
}

// cgo reaches neither bit-fields nor the members of a union.
static int fp_cuvid_full_range(const CUVIDEOFORMAT *format) { return format->video_signal_description.video_full_range_flag; }

typedef struct {
  int width, height, reference;
} CodecDetails;

static CodecDetails fp_cuvid_codec_details(const CUVIDPICPARAMS *picture, cudaVideoCodec codec) {
  const CUVIDVP9PICPARAMS *vp9 = &picture->CodecSpecific.vp9;
  const CUVIDAV1PICPARAMS *av1 = &picture->CodecSpecific.av1;
  if (codec == cudaVideoCodec_VP9) return (CodecDetails){vp9->width, vp9->height, picture->CurrPicIdx};
  if (codec == cudaVideoCodec_AV1) return (CodecDetails){av1->width, av1->height, av1->decodePicIdx};
  return (CodecDetails){0, 0, picture->CurrPicIdx};
}
