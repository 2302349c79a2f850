// AVX2 forms of the steps in portable.go. Strides count elements.
#include <stdbool.h>
#include <stdint.h>

#include "../plan/deep.h"

// Outputs per vector. Counts must be at least this.
#define LANES 16

void avx2_down(int16_t *to, long to_stride, const uint8_t *from, long from_stride, int count, int depth,
               const uint16_t *matte, const int32_t *starts, const int16_t *weights, int taps, int rows);
void avx2_across_near(int16_t *to, long to_stride, const int16_t *from, long from_stride,
                      const int32_t *starts, const int16_t *table, int pairs, int blocks, int rows);
void avx2_across_far(int16_t *to, long to_stride, const int16_t *from, long from_stride,
                     const int32_t *starts, const int16_t *table, int eights, int blocks, int rows);
// Its rows are padded to whole vectors, so any count will do.
void avx2_tone(int16_t *red, int16_t *green, int16_t *blue, long to_stride, const int16_t *a, long a_stride,
               const int16_t *b, long b_stride, const int16_t *c, long c_stride, const ToneMap *map, int count, int rows);
void avx2_mix(uint8_t *to, long to_stride, const int16_t *a, long a_stride, const int16_t *b, long b_stride,
              const int16_t *c, long c_stride, const int16_t *coefficients, int32_t bias, int count, int rows);
void avx2_interleave(uint8_t *to, long to_stride, const uint8_t *a, const uint8_t *b, const uint8_t *c, const uint8_t *d,
                     long from_stride, int planes, int count, int rows);
// There must be at least LANES rows too.
void avx2_transpose(uint8_t *to, long to_stride, const uint8_t *from, long from_stride, int count, int rows);

// The deep steps. Their rows of floats and of values are padded to whole vectors.
#define DEEP_LANES 8

// There must be at least DEEP_LANES sums.
void avx2_deep_down(int32_t *sums, int count, const uint8_t *from, long stride, const int16_t *weights, int taps, const DeepPlan *deep);
// For each vector of outputs, the table has their first sums' places, and then their weights tap by tap.
void avx2_deep_across(float *to, int count, const int32_t *sums, int step, const int32_t *table, int taps);
void avx2_deep_tone(float *a, float *b, float *c, int count, const DeepPlan *deep, const DeepCurves *curves);
void avx2_deep_mix(uint32_t *to, const float *a, const float *b, const float *c, int count, const DeepTarget *target, const DeepPlan *deep);

// A fused pass converts 8-bit planar YUV that keeps its width, and buffers only one row of chroma.
#define FUSED_MIN_CHROMA 32

typedef struct {
  int32_t bias;
  // Of Y, U and V.
  int16_t coefficients[3];
} FusedTarget;

// Every weight counts quarters, so no filter rounds, and the filters can be run in any order.
typedef struct {
  int32_t luma, upper, lower;
  uint8_t upper_weight, lower_weight;
} FusedRow;

typedef struct {
  int count, chroma_count, rows;
  // doubles is set where each chroma sample is spread over two pixels, and luma is mixed in.
  // Then the first pixel takes `before` of the sample before it. The last takes `after` of the next.
  bool doubles;
  int before, after;
  int target_count;
  // Where step is above 1, the targets are the first bytes of a pixel of that size, in order. A fourth byte is 255.
  int step;
  FusedTarget targets[3];
  long from_strides[3], to_strides[3];
} FusedPass;

void avx2_fused(const FusedPass *pass, const FusedRow *rows, const uint8_t *y, const uint8_t *u, const uint8_t *v,
                 uint8_t *first, uint8_t *second, uint8_t *third);
