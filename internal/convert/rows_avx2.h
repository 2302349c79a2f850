// AVX2 forms of the steps in rows_portable.go. Strides count elements.
#include <stdint.h>

#include "tone.h"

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
void avx2_interleave(uint8_t *to, long to_stride, const uint8_t *a, const uint8_t *b, const uint8_t *c,
                     long from_stride, int planes, int count, int rows);
// There must be at least LANES rows too.
void avx2_transpose(uint8_t *to, long to_stride, const uint8_t *from, long from_stride, int count, int rows);
