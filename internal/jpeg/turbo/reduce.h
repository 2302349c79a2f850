#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>

#include <jpeglib.h>

// Both are 0 where there is no picture.
typedef struct {
  int width, height;
} Reduced;

typedef struct {
  struct jpeg_decompress_struct jpeg;  // first, so that give_up can cast it back
  struct jpeg_error_mgr errors;
  jmp_buf on_error;
} Decompressor;

static void give_up(j_common_ptr jpeg) { longjmp(((Decompressor *)jpeg)->on_error, 1); }

static void say_nothing(j_common_ptr jpeg) {}

static Reduced reduce(j_decompress_ptr jpeg, long width, uint8_t *rgb, long stride) {
  jpeg_read_header(jpeg, TRUE);
  if (jpeg->image_width <= width) return (Reduced){0};
  jpeg->out_color_space = JCS_RGB, jpeg->scale_num = 1, jpeg->scale_denom = 8;
  while (jpeg->image_width / jpeg->scale_denom < width) jpeg->scale_denom /= 2;
  jpeg_calc_output_dimensions(jpeg);
  if (rgb) jpeg_start_decompress(jpeg);
  while (rgb && jpeg->output_scanline < jpeg->output_height) jpeg_read_scanlines(jpeg, &(JSAMPROW){rgb + jpeg->output_scanline * stride}, 1);
  return (Reduced){jpeg->output_width, jpeg->output_height};
}

// Without rgb, it only tells the size.
static Reduced fp_turbo_reduce(const uint8_t *file, unsigned long size, long width, uint8_t *rgb, long stride) {
  Decompressor d = {0};
  d.jpeg.err = jpeg_std_error(&d.errors);
  d.errors.error_exit = give_up, d.errors.output_message = say_nothing;
  if (setjmp(d.on_error)) {
    jpeg_destroy_decompress(&d.jpeg);
    return (Reduced){0};
  }
  jpeg_create_decompress(&d.jpeg);
  jpeg_mem_src(&d.jpeg, file, size);
  Reduced result = reduce(&d.jpeg, width, rgb, stride);
  jpeg_destroy_decompress(&d.jpeg);
  return result;
}
