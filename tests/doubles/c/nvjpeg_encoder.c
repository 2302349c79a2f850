// nvJPEG's encoder, on libjpeg-turbo. It reads the planes, and later delivers the
// bytes, only when the stream gets there.
#include <stdio.h>

#include <jpeglib.h>
#include <nvjpeg.h>

#include "double.h"

struct nvjpegEncoderParams {
  int quality, has_subsampling;
  nvjpegChromaSubsampling_t subsampling;
};

struct nvjpegEncoderState {
  cudaStream_t stream;
  unsigned char *file;
  unsigned long size;
  int delivering;
  // The card's memory that the state holds, which grows with its largest picture.
  long scratch;
};

nvjpegStatus_t nvjpegGetProperty(libraryPropertyType type, int *value) {
  if (double_fails(__func__)) return NVJPEG_STATUS_INTERNAL_ERROR;
  *value = type == MAJOR_VERSION ? 13 : 0;
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegCreateSimple(nvjpegHandle_t *handle) {
  ENTER(NVJPEG_STATUS_EXECUTION_FAILED);
  *handle = malloc(1);
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegEncoderStateCreate(nvjpegHandle_t handle, nvjpegEncoderState_t *state, cudaStream_t stream) {
  ENTER(NVJPEG_STATUS_ALLOCATOR_FAILURE);
  *state = calloc(1, sizeof **state);
  (*state)->stream = stream;
  double_grow_scratch(&(*state)->scratch, 0);
  double_add("live states", 1);
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegEncoderStateDestroy(nvjpegEncoderState_t state) {
  LEAVE();
  REQUIRE(!state->delivering, "the stream has not been waited for");
  double_free_scratch(state->scratch);
  free(state->file);
  free(state);
  double_add("live states", -1);
  return LEFT(NVJPEG_STATUS_INTERNAL_ERROR);
}

nvjpegStatus_t nvjpegEncoderParamsCreate(nvjpegHandle_t handle, nvjpegEncoderParams_t *params, cudaStream_t stream) {
  ENTER(NVJPEG_STATUS_ALLOCATOR_FAILURE);
  *params = calloc(1, sizeof **params);
  double_add("live params", 1);
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegEncoderParamsDestroy(nvjpegEncoderParams_t params) {
  LEAVE();
  free(params);
  double_add("live params", -1);
  return LEFT(NVJPEG_STATUS_INTERNAL_ERROR);
}

nvjpegStatus_t nvjpegEncoderParamsSetQuality(nvjpegEncoderParams_t params, const int quality, cudaStream_t stream) {
  ENTER(NVJPEG_STATUS_INTERNAL_ERROR);
  REQUIRE(quality >= 1 && quality <= 100, "the quality is out of range");
  params->quality = quality;
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegEncoderParamsSetSamplingFactors(nvjpegEncoderParams_t params, const nvjpegChromaSubsampling_t subsampling,
                                                     cudaStream_t stream) {
  ENTER(NVJPEG_STATUS_INTERNAL_ERROR);
  params->subsampling = subsampling, params->has_subsampling = 1;
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegEncoderParamsSetOptimizedHuffman(nvjpegEncoderParams_t params, const int optimized, cudaStream_t stream) {
  ENTER(NVJPEG_STATUS_INTERNAL_ERROR);
  REQUIRE(!optimized, "optimised tables are not modelled");
  return NVJPEG_STATUS_SUCCESS;
}

typedef struct {
  nvjpegEncoderState_t state;
  struct nvjpegEncoderParams params;
  nvjpegImage_t image;
  int width, height;
} Encode;

static void encode(void *data) {
  const Encode *e = data;
  int components = e->params.subsampling == NVJPEG_CSS_GRAY ? 1 : 3;
  int shift_x = e->params.subsampling == NVJPEG_CSS_420 || e->params.subsampling == NVJPEG_CSS_422;
  int shift_y = e->params.subsampling == NVJPEG_CSS_420;
  struct jpeg_error_mgr errors;
  struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&jpeg);
  // No file is larger, and pages that are not written take no memory.
  e->state->size = 6L * (e->width + 16) * (e->height + 16) + 4096;
  e->state->file = realloc(e->state->file, e->state->size);
  jpeg_mem_dest(&jpeg, &e->state->file, &e->state->size);
  jpeg.image_width = e->width, jpeg.image_height = e->height, jpeg.input_components = components;
  jpeg.in_color_space = components == 1 ? JCS_GRAYSCALE : JCS_YCbCr;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, e->params.quality, TRUE);
  jpeg.comp_info[0].h_samp_factor = 1 << shift_x, jpeg.comp_info[0].v_samp_factor = 1 << shift_y;
  jpeg.optimize_coding = double_wrong("tables");
  jpeg_start_compress(&jpeg, TRUE);

  const uint8_t *planes[3];
  for (int i = 0; i < components; i++) {
    int rows = ((e->height - 1) >> (i ? shift_y : 0)) + 1;
    planes[i] = double_host((uint64_t)e->image.channel[i], e->image.pitch[i] * ((rows + 15) / 16 * 16));
  }
  // Chroma is repeated here, and libjpeg averages it back to what it was.
  JSAMPROW row = malloc(e->width * components);
  for (int y = 0; y < e->height; y++) {
    for (int i = 0; i < components; i++)
      for (int x = 0; x < e->width; x++)
        row[x * components + i] = i ? planes[i][(y >> shift_y) * e->image.pitch[i] + (x >> shift_x)] : planes[0][y * e->image.pitch[0] + x];
    if (double_wrong("nvjpeg")) row[0] ^= 0x80;
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  free(row);
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
}

nvjpegStatus_t nvjpegEncodeYUV(nvjpegHandle_t handle, nvjpegEncoderState_t state, const nvjpegEncoderParams_t params,
                               const nvjpegImage_t *image, nvjpegChromaSubsampling_t subsampling, int width, int height,
                               cudaStream_t stream) {
  ENTER(NVJPEG_STATUS_EXECUTION_FAILED);
  REQUIRE(stream == state->stream && !state->delivering, "the state is on another stream, or still busy");
  REQUIRE(params->quality && params->has_subsampling, "the quality or the sampling factors were never set");
  REQUIRE(subsampling == params->subsampling, "resampling chroma is not modelled");
  REQUIRE(width > 0 && height > 0 && width <= 65535 && height <= 65535, "the size is out of range");
  for (int i = 0; i < NVJPEG_MAX_COMPONENT; i++) {
    REQUIRE(!image->channel[i] == (i >= (subsampling == NVJPEG_CSS_GRAY ? 1 : 3)), "a plane is missing, or an unused one is not zero");
    REQUIRE(((uintptr_t)image->channel[i] | image->pitch[i]) % 8 == 0, "a pointer or pitch is not a multiple of 8");
  }
  double_grow_scratch(&state->scratch, (long)width * height);
  double_enqueue(stream, encode, &(Encode){state, *params, *image, width, height}, sizeof(Encode));
  return NVJPEG_STATUS_SUCCESS;
}

typedef struct {
  nvjpegEncoderState_t state;
  unsigned char *to;
} Delivery;

static void deliver(void *data) {
  const Delivery *d = data;
  memcpy(d->to, d->state->file, d->state->size);
  d->state->delivering = 0;
}

nvjpegStatus_t nvjpegEncodeRetrieveBitstream(nvjpegHandle_t handle, nvjpegEncoderState_t state, unsigned char *data,
                                             size_t *length, cudaStream_t stream) {
  ENTER(NVJPEG_STATUS_INTERNAL_ERROR);
  double_finish(stream);
  REQUIRE(stream == state->stream && state->file, "nothing has been encoded on this stream");
  REQUIRE(!data || *length >= state->size, "the buffer is too short");
  *length = state->size;
  if (data) state->delivering = 1, double_enqueue(stream, deliver, &(Delivery){state, data}, sizeof(Delivery));
  return NVJPEG_STATUS_SUCCESS;
}
