// nvJPEG's decoder, on libjpeg-turbo. It reads the file during the call, and writes the planes only when
// the stream gets there. It takes no file without Huffman tables, and says nothing of damage.
#define _GNU_SOURCE
#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>
#include <nvjpeg.h>

#include "double.h"

struct nvjpegJpegState {
  // The decoded planes, padded to whole blocks.
  struct {
    uint8_t *samples;
    size_t width, height, pitch;
  } planes[3];
  int count, busy;
  long scratch;
};

typedef struct {
  struct jpeg_decompress_struct jpeg;
  struct jpeg_error_mgr errors;
  jmp_buf failed;
} Reader;

static void give_up(j_common_ptr jpeg) { longjmp(((Reader *)jpeg)->failed, 1); }
static void say_nothing(j_common_ptr jpeg) {}

static void read_header(Reader *r, const unsigned char *data, size_t length) {
  r->jpeg.err = jpeg_std_error(&r->errors);
  r->errors.error_exit = give_up, r->errors.output_message = say_nothing;
  jpeg_create_decompress(&r->jpeg);
  jpeg_mem_src(&r->jpeg, data, length);
  jpeg_read_header(&r->jpeg, TRUE);
}

static nvjpegChromaSubsampling_t subsampling_of(const struct jpeg_decompress_struct *jpeg) {
  const jpeg_component_info *c = jpeg->comp_info;
  if (jpeg->num_components == 1) return NVJPEG_CSS_GRAY;
  if (jpeg->num_components != 3 || c[1].h_samp_factor != c[2].h_samp_factor || c[1].v_samp_factor != c[2].v_samp_factor) return NVJPEG_CSS_UNKNOWN;
#define IS(across, down) (c[0].h_samp_factor == across * c[1].h_samp_factor && c[0].v_samp_factor == down * c[1].v_samp_factor)
  return IS(1, 1) ? NVJPEG_CSS_444 : IS(2, 1) ? NVJPEG_CSS_422 : IS(2, 2) ? NVJPEG_CSS_420 : IS(1, 2) ? NVJPEG_CSS_440
         : IS(4, 1) ? NVJPEG_CSS_411 : NVJPEG_CSS_UNKNOWN;
}

nvjpegStatus_t nvjpegGetImageInfo(nvjpegHandle_t handle, const unsigned char *data, size_t length, int *components,
                                  nvjpegChromaSubsampling_t *subsampling, int *widths, int *heights) {
  ENTER(NVJPEG_STATUS_INTERNAL_ERROR);
  Reader r;
  if (setjmp(r.failed)) return jpeg_destroy_decompress(&r.jpeg), NVJPEG_STATUS_BAD_JPEG;
  read_header(&r, data, length);
  *components = r.jpeg.num_components, *subsampling = subsampling_of(&r.jpeg);
  for (int i = 0; i < NVJPEG_MAX_COMPONENT; i++) {
    widths[i] = i < *components ? r.jpeg.comp_info[i].downsampled_width : 0;
    heights[i] = i < *components ? r.jpeg.comp_info[i].downsampled_height : 0;
  }
  jpeg_destroy_decompress(&r.jpeg);
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStateCreate(nvjpegHandle_t handle, nvjpegJpegState_t *state) {
  ENTER(NVJPEG_STATUS_ALLOCATOR_FAILURE);
  *state = calloc(1, sizeof **state);
  double_grow_scratch(&(*state)->scratch, 0);
  double_add("live states", 1);
  return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStateDestroy(nvjpegJpegState_t state) {
  LEAVE();
  REQUIRE(!state->busy, "the stream has not been waited for");
  double_free_scratch(state->scratch);
  for (int i = 0; i < 3; i++) free(state->planes[i].samples);
  free(state);
  double_add("live states", -1);
  return LEFT(NVJPEG_STATUS_INTERNAL_ERROR);
}

static void read_planes(struct jpeg_decompress_struct *jpeg, nvjpegJpegState_t state) {
  jpeg->raw_data_out = TRUE;
  jpeg_start_decompress(jpeg);
  state->count = jpeg->num_components;
  for (int i = 0; i < state->count; i++) {
    const jpeg_component_info *c = jpeg->comp_info + i;
    __typeof__(*state->planes) *plane = state->planes + i;
    plane->width = c->downsampled_width, plane->height = c->downsampled_height, plane->pitch = (c->width_in_blocks + MAX_SAMP_FACTOR) * DCTSIZE;
    plane->samples = realloc(plane->samples, plane->pitch * jpeg->total_iMCU_rows * c->v_samp_factor * DCTSIZE);
  }
  for (size_t band = 0; band < jpeg->total_iMCU_rows; band++) {
    JSAMPROW rows[3][MAX_SAMP_FACTOR * DCTSIZE];
    for (int i = 0; i < state->count; i++)
      for (int y = 0, height = jpeg->comp_info[i].v_samp_factor * DCTSIZE; y < height; y++)
        rows[i][y] = state->planes[i].samples + (band * height + y) * state->planes[i].pitch;
    jpeg_read_raw_data(jpeg, (JSAMPARRAY[]){rows[0], rows[1], rows[2]}, jpeg->max_v_samp_factor * DCTSIZE);
  }
  if (double_wrong("decoding")) state->planes[0].samples[0] ^= 0x80;
}

typedef struct {
  nvjpegJpegState_t state;
  nvjpegImage_t to;
} Delivery;

static void deliver(void *data) {
  const Delivery *d = data;
  for (int i = 0; i < d->state->count; i++) {
    const __typeof__(*d->state->planes) *plane = d->state->planes + i;
    REQUIRE(plane->width <= d->to.pitch[i], "a row is longer than the pitch");
    uint8_t *to = double_host((uint64_t)d->to.channel[i], d->to.pitch[i] * plane->height);
    for (size_t y = 0; y < plane->height; y++) memcpy(to + y * d->to.pitch[i], plane->samples + y * plane->pitch, plane->width);
  }
  d->state->busy = 0;
}

nvjpegStatus_t nvjpegDecode(nvjpegHandle_t handle, nvjpegJpegState_t state, const unsigned char *data, size_t length,
                            nvjpegOutputFormat_t format, nvjpegImage_t *to, cudaStream_t stream) {
  ENTER(NVJPEG_STATUS_EXECUTION_FAILED);
  REQUIRE(!state->busy, "the state is still busy");
  if (!memmem(data, length, "\xff\xc4", 2)) return NVJPEG_STATUS_BAD_JPEG;
  Reader r;
  if (setjmp(r.failed)) return jpeg_destroy_decompress(&r.jpeg), NVJPEG_STATUS_BAD_JPEG;
  read_header(&r, data, length);
  const nvjpegChromaSubsampling_t subsampling = subsampling_of(&r.jpeg);
  REQUIRE(subsampling != NVJPEG_CSS_UNKNOWN && format == (subsampling == NVJPEG_CSS_GRAY ? NVJPEG_OUTPUT_Y : NVJPEG_OUTPUT_YUV),
          "only the file's own planes are modelled");
  double_grow_scratch(&state->scratch, (long)r.jpeg.image_width * r.jpeg.image_height);
  read_planes(&r.jpeg, state);
  jpeg_destroy_decompress(&r.jpeg);
  state->busy = 1;
  double_enqueue(stream, deliver, &(Delivery){state, *to}, sizeof(Delivery));
  return NVJPEG_STATUS_SUCCESS;
}
