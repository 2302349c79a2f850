// A whole pass over 8-bit planar YUV that keeps its width, with no rows in between but one of chroma.
#include <stdbool.h>
#include <stdint.h>

// The least number of chroma samples in a row.
#define NATIVE_LEAST_CHROMA 32

typedef struct {
  int32_t bias;
  // Of Y, U and V.
  int16_t coefficients[3];
} NativeTarget;

// Every weight counts quarters, so no filter rounds, and the filters can be run in any order.
typedef struct {
  int32_t luma, upper, lower;
  uint8_t upper_weight, lower_weight;
} NativeRow;

typedef struct {
  int count, chroma_count, rows;
  // doubles is set where each chroma sample is spread over two pixels, and luma is mixed in.
  // Then the first pixel takes `before` of the sample before it. The last takes `after` of the next.
  bool doubles;
  int before, after;
  int target_count;
  // packed is set where the targets are the three bytes of a pixel, in order.
  bool packed;
  NativeTarget targets[3];
  long from_strides[3], to_strides[3];
} NativePass;

void avx2_native(const NativePass *pass, const NativeRow *rows, const uint8_t *y, const uint8_t *u, const uint8_t *v,
                 uint8_t *first, uint8_t *second, uint8_t *third);
