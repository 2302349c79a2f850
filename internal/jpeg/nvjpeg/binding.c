//go:build cuda

#include "binding.h"

#include <dlfcn.h>
#include <stdlib.h>

#define FUNCTIONS(X)                                                                                          \
  X(nvjpegGetProperty) X(nvjpegCreateSimple) X(nvjpegEncoderStateCreate) X(nvjpegEncoderStateDestroy)         \
  X(nvjpegEncoderParamsCreate) X(nvjpegEncoderParamsDestroy) X(nvjpegEncoderParamsSetQuality)                 \
  X(nvjpegEncoderParamsSetSamplingFactors) X(nvjpegEncoderParamsSetOptimizedHuffman) X(nvjpegEncodeYUV)       \
  X(nvjpegEncodeRetrieveBitstream) X(nvjpegGetImageInfo) X(nvjpegJpegStateCreate) X(nvjpegJpegStateDestroy)   \
  X(nvjpegDecode)

#define DECLARE(name) __typeof__(name) *name;
struct Api {
  FUNCTIONS(DECLARE)
};

Api *fp_nvjpeg_bind(void *library, const char **missing) {
  Api *api = calloc(1, sizeof *api);
#define BIND(name)                                    \
  if (!api || !(api->name = dlsym(library, #name))) { \
    *missing = #name;                                 \
    free(api);                                        \
    return NULL;                                      \
  }
  FUNCTIONS(BIND)
  return api;
}

int fp_nvjpeg_property(const Api *api, libraryPropertyType property) {
  int value = 0;
  api->nvjpegGetProperty(property, &value);
  return value;
}

int fp_nvjpeg_create(const Api *api, nvjpegHandle_t *handle) { return api->nvjpegCreateSimple(handle); }

static nvjpegImage_t image_of(Picture p) {
  nvjpegImage_t image = {0};
  for (int i = 0; i < 3; i++) image.channel[i] = (unsigned char *)p.planes[i], image.pitch[i] = p.pitches[i];
  return image;
}

int fp_nvjpeg_info(const Api *api, nvjpegHandle_t handle, const unsigned char *file, size_t length, Info *info) {
  return api->nvjpegGetImageInfo(handle, file, length, &info->components, &info->subsampling, info->widths, info->heights);
}

int fp_nvjpeg_create_decoder(const Api *api, nvjpegHandle_t handle, nvjpegJpegState_t *decoder) {
  return api->nvjpegJpegStateCreate(handle, decoder);
}

int fp_nvjpeg_decode(const Api *api, nvjpegHandle_t handle, nvjpegJpegState_t decoder, const unsigned char *file, size_t length,
                     Picture to, cudaStream_t stream) {
  nvjpegImage_t image = image_of(to);
  nvjpegOutputFormat_t planes = to.subsampling == NVJPEG_CSS_GRAY ? NVJPEG_OUTPUT_Y : NVJPEG_OUTPUT_YUV;
  return api->nvjpegDecode(handle, decoder, file, length, planes, &image, stream);
}

void fp_nvjpeg_destroy_decoder(const Api *api, nvjpegJpegState_t decoder) { api->nvjpegJpegStateDestroy(decoder); }

int fp_nvjpeg_create_state(State *s) {
  int status = s->api->nvjpegEncoderStateCreate(s->handle, &s->state, s->stream);
  if (!status) status = s->api->nvjpegEncoderParamsCreate(s->handle, &s->params, s->stream);
  if (!status) status = s->api->nvjpegEncoderParamsSetOptimizedHuffman(s->params, 0, s->stream);
  return status;
}

int fp_nvjpeg_configure(const State *s, int quality, nvjpegChromaSubsampling_t subsampling) {
  int status = s->api->nvjpegEncoderParamsSetSamplingFactors(s->params, subsampling, s->stream);
  return status ? status : s->api->nvjpegEncoderParamsSetQuality(s->params, quality, s->stream);
}

int fp_nvjpeg_encode(const State *s, Picture p) {
  nvjpegImage_t image = image_of(p);
  return s->api->nvjpegEncodeYUV(s->handle, s->state, s->params, &image, p.subsampling, p.width, p.height, s->stream);
}

int fp_nvjpeg_retrieve(const State *s, unsigned char *data, size_t *length) {
  return s->api->nvjpegEncodeRetrieveBitstream(s->handle, s->state, data, length, s->stream);
}

void fp_nvjpeg_destroy_state(const State *s) {
  if (s->params) s->api->nvjpegEncoderParamsDestroy(s->params);
  if (s->state) s->api->nvjpegEncoderStateDestroy(s->state);
}
