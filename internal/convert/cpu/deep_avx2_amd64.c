#include "vectors_avx2.h"

SPECIALISED __m256i ints(int value) { return _mm256_set1_epi32(value); }
SPECIALISED __m256 floats(float value) { return _mm256_set1_ps(value); }

AVX2 void avx2_deep_down(int32_t *sums, int count, const uint8_t *from, long stride, const int16_t *weights, int taps, const DeepPlan *deep) {
  const __m256i shift = ints(deep->shift), mask = ints(deep->mask);
  const int bytes = deep->mask == 0xff;
  EACH_STEP(x, count, DEEP_LANES) {
    __m256i sum = ints(0);
    for (int tap = 0; tap < taps; tap++) {
      const uint8_t *row = from + tap * stride;
      const __m256i samples = bytes ? _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(row + x))) : _mm256_cvtepu16_epi32(load_half(row + 2 * x));
      sum = _mm256_add_epi32(sum, _mm256_mullo_epi32(_mm256_and_si256(_mm256_srlv_epi32(samples, shift), mask), ints(weights[tap])));
    }
    store(sums + x, sum);
  }
}

// A double holds each of these sums exactly. Four loads are quicker than a gather on most processors.
SPECIALISED __m128 four_across(const int32_t *sums, int step, const int32_t *table, int taps) {
  const int32_t *a = sums + table[0], *b = sums + table[1], *c = sums + table[2], *d = sums + table[3];
  __m256d sum = _mm256_setzero_pd();
  for (long tap = 0, at = 0; tap < taps; tap++, at += step)
    sum += _mm256_cvtepi32_pd(_mm_setr_epi32(a[at], b[at], c[at], d[at])) * _mm256_cvtepi32_pd(load_half(table + (1 + tap) * DEEP_LANES));
  return _mm256_cvtpd_ps(sum);
}

AVX2 void avx2_deep_across(float *to, int count, const int32_t *sums, int step, const int32_t *table, int taps) {
  for (int x = 0; x < count; x += DEEP_LANES, table += (1 + taps) * DEEP_LANES)
    _mm256_storeu_ps(to + x, _mm256_setr_m128(four_across(sums, step, table, taps), four_across(sums, step, table + 4, taps)));
}

SPECIALISED __m256 apply(const DeepRow *row, const __m256 values[3]) { return dot(row->coefficients, values) + floats(row->bias); }

SPECIALISED __m256 follow(const Curve curve, __m256 x) {
  const __m256i above = _mm256_sub_epi32(_mm256_max_epi32(_mm256_castps_si256(x), ints(CURVE_START)), ints(CURVE_START));
  const __m256i at = _mm256_min_epi32(above, ints((CURVE_STEPS << STEP_SHIFT) - 1)), step = _mm256_srli_epi32(at, STEP_SHIFT);
  const __m256 low = _mm256_i32gather_ps(curve, step, sizeof(float)), high = _mm256_i32gather_ps(curve + 1, step, sizeof(float));
  return low + times(high - low, _mm256_cvtepi32_ps(_mm256_and_si256(at, ints((1 << STEP_SHIFT) - 1))) * floats(1.0f / (1 << STEP_SHIFT)));
}

// Each step has a loop of its own, as the lookups of one pixel would otherwise wait for each other.
AVX2 void avx2_deep_tone(float *a, float *b, float *c, int count, const DeepPlan *deep, const DeepCurves *curves) {
  float *const rows[3] = {a, b, c};
  for (int x = 0; x < count; x += DEEP_LANES) {
    const __m256 samples[3] = {_mm256_loadu_ps(a + x), _mm256_loadu_ps(b + x), _mm256_loadu_ps(c + x)};
    for (int i = 0; i < 3; i++) _mm256_storeu_ps(rows[i] + x, follow(curves->light, apply(deep->to_signal + i, samples)));
  }
  for (int x = 0; x < count; x += DEEP_LANES) {
    const __m256 light[3] = {_mm256_loadu_ps(a + x), _mm256_loadu_ps(b + x), _mm256_loadu_ps(c + x)};
    const __m256 mapped[3] = {dot(deep->primaries[0], light), dot(deep->primaries[1], light), dot(deep->primaries[2], light)};
    const __m256 peak = _mm256_max_ps(_mm256_max_ps(mapped[0], mapped[1]), _mm256_max_ps(mapped[2], floats(LEAST_DEEP_LIGHT)));
    const __m256 gain = follow(curves->compressed, peak * follow(curves->system_gain, dot(deep->luminance, light))) / peak;
    for (int i = 0; i < 3; i++) _mm256_storeu_ps(rows[i] + x, mapped[i] * gain);
  }
  for (int i = 0; i < 3; i++)
    for (int x = 0; x < count; x += DEEP_LANES) _mm256_storeu_ps(rows[i] + x, follow(curves->encoded, _mm256_loadu_ps(rows[i] + x)));
}

// Every processor with AVX2 has F16C.
__attribute__((target("avx2,f16c")))
void avx2_deep_mix(uint32_t *to, const float *a, const float *b, const float *c, int count, const DeepTarget *target, const DeepPlan *deep) {
  const DeepTarget t = *target;
  const __m256 top = floats(deep->top);
  for (int x = 0, type = deep->type; x < count; x += DEEP_LANES) {
    const __m256 samples[3] = {_mm256_loadu_ps(a + x), _mm256_loadu_ps(b + x), _mm256_loadu_ps(c + x)};
    const __m256 sample = _mm256_min_ps(_mm256_max_ps(apply(&t.mix, samples), floats(0)), top);
    if (type == DEEP_UINT16 || type == DEEP_UINT16_BE) {
      const __m256i whole = _mm256_cvttps_epi32(sample + floats(0.5f));
      store(to + x, type == DEEP_UINT16 ? whole : _mm256_or_si256(_mm256_slli_epi16(whole, 8), _mm256_srli_epi16(whole, 8)));
    } else {
      const __m256 value = times(sample / top, floats(t.scale)) + floats(t.offset);
      store(to + x, type == DEEP_FLOAT32 ? _mm256_castps_si256(value) : _mm256_cvtepu16_epi32(_mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT)));
    }
  }
}
