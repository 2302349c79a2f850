#include <dlfcn.h>
#include <nvjpeg.h>

#define FUNCTIONS(X)                                                                                          \
  X(nvjpegGetProperty) X(nvjpegCreateSimple) X(nvjpegEncoderStateCreate) X(nvjpegEncoderStateDestroy)         \
  X(nvjpegEncoderParamsCreate) X(nvjpegEncoderParamsDestroy) X(nvjpegEncoderParamsSetQuality)                 \
  X(nvjpegEncoderParamsSetSamplingFactors) X(nvjpegEncoderParamsSetOptimizedHuffman) X(nvjpegEncodeYUV)       \
  X(nvjpegEncodeRetrieveBitstream) X(nvjpegGetImageInfo) X(nvjpegJpegStateCreate) X(nvjpegJpegStateDestroy)   \
  X(nvjpegDecode)

// One library's functions, and its handle on one device. Both major versions can be open at once.
#define DECLARE(name) __typeof__(name) *name;
typedef struct {
  FUNCTIONS(DECLARE)
  nvjpegHandle_t handle;
} Api;

// Returns the name of a function that the library lacks, or NULL.
static const char *fp_nvjpeg_bind(Api *api, void *library) {
#define BIND(name) \
  if (!(api->name = dlsym(library, #name))) return #name;
  FUNCTIONS(BIND)
  return NULL;
}

static int fp_nvjpeg_create(Api *api) { return api->nvjpegCreateSimple(&api->handle); }

static int fp_nvjpeg_property(const Api *api, libraryPropertyType property) {
  int value = 0;
  api->nvjpegGetProperty(property, &value);
  return value;
}

typedef struct {
  unsigned long long planes[3];
  size_t pitches[3];
  int width, height;
  nvjpegChromaSubsampling_t subsampling;
} Picture;

typedef struct {
  int components, widths[NVJPEG_MAX_COMPONENT], heights[NVJPEG_MAX_COMPONENT];
  nvjpegChromaSubsampling_t subsampling;
} Info;

static int fp_nvjpeg_info(const Api *api, const unsigned char *file, size_t length, Info *info) {
  return api->nvjpegGetImageInfo(api->handle, file, length, &info->components, &info->subsampling, info->widths, info->heights);
}

static nvjpegImage_t image_of(Picture p) {
  nvjpegImage_t image = {0};
  for (int i = 0; i < 3; i++) image.channel[i] = (unsigned char *)p.planes[i], image.pitch[i] = p.pitches[i];
  return image;
}

// An encoder or a decoder. The other's fields are NULL.
typedef struct {
  Api api;
  cudaStream_t stream;
  nvjpegJpegState_t decoder;
  nvjpegEncoderState_t encoder;
  nvjpegEncoderParams_t params;
} State;

static int fp_nvjpeg_create_decoder(State *s) { return s->api.nvjpegJpegStateCreate(s->api.handle, &s->decoder); }

static int fp_nvjpeg_decode(const State *s, const unsigned char *file, size_t length, Picture to) {
  nvjpegImage_t image = image_of(to);
  nvjpegOutputFormat_t planes = to.subsampling == NVJPEG_CSS_GRAY ? NVJPEG_OUTPUT_Y : NVJPEG_OUTPUT_YUV;
  return s->api.nvjpegDecode(s->api.handle, s->decoder, file, length, planes, &image, s->stream);
}

static int fp_nvjpeg_create_encoder(State *s) {
  int status = s->api.nvjpegEncoderStateCreate(s->api.handle, &s->encoder, s->stream);
  if (!status) status = s->api.nvjpegEncoderParamsCreate(s->api.handle, &s->params, s->stream);
  if (!status) status = s->api.nvjpegEncoderParamsSetOptimizedHuffman(s->params, 0, s->stream);
  return status;
}

static int fp_nvjpeg_configure(const State *s, int quality, nvjpegChromaSubsampling_t subsampling) {
  int status = s->api.nvjpegEncoderParamsSetSamplingFactors(s->params, subsampling, s->stream);
  return status ? status : s->api.nvjpegEncoderParamsSetQuality(s->params, quality, s->stream);
}

static int fp_nvjpeg_encode(const State *s, Picture p) {
  nvjpegImage_t image = image_of(p);
  return s->api.nvjpegEncodeYUV(s->api.handle, s->encoder, s->params, &image, p.subsampling, p.width, p.height, s->stream);
}

static int fp_nvjpeg_retrieve(const State *s, unsigned char *data, size_t *length) {
  return s->api.nvjpegEncodeRetrieveBitstream(s->api.handle, s->encoder, data, length, s->stream);
}

static void fp_nvjpeg_destroy(const State *s) {
  if (s->decoder) s->api.nvjpegJpegStateDestroy(s->decoder);
  if (s->params) s->api.nvjpegEncoderParamsDestroy(s->params);
  if (s->encoder) s->api.nvjpegEncoderStateDestroy(s->encoder);
}
