// AVX2 forms of the steps in deep_portable.go. Rows of floats and of values are padded to whole vectors.
#include <stdint.h>

#include "deep.h"

#define DEEP_LANES 8

// There must be at least DEEP_LANES sums.
void avx2_deep_down(int32_t *sums, int count, const uint8_t *from, long stride, const int16_t *weights, int taps, const DeepPlan *deep);
// For each vector of outputs, the table has their first sums' places, and then their weights tap by tap.
void avx2_deep_across(float *to, int count, const int32_t *sums, int step, const int32_t *table, int taps);
void avx2_deep_tone(float *a, float *b, float *c, int count, const DeepPlan *deep, const DeepCurves *curves);
void avx2_deep_mix(uint32_t *to, const float *a, const float *b, const float *c, int count, const DeepTarget *target, const DeepPlan *deep);
