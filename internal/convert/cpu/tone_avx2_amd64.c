#include "vectors_avx2.h"

// Pixels that go through each stage together. One pixel's lookups wait for each
// other, so short loops over many keep the processor busier than one long one.
#define CHUNK 128
#define FLOATS 8

SPECIALISED __m256i clamp(__m256i v, int top) {
  return _mm256_min_epi32(_mm256_max_epi32(v, _mm256_setzero_si256()), _mm256_set1_epi32(top));
}

SPECIALISED __m256i light_step(__m256 light) {
  const __m256i leading = _mm256_srai_epi32(_mm256_castps_si256(light), STEP_SHIFT);
  return clamp(_mm256_sub_epi32(leading, _mm256_set1_epi32(FIRST_STEP)), LIGHT_STEPS - 1);
}

// Indices, or the words that they stand for.
typedef union {
  __m256i ints[CHUNK / FLOATS];
  __m256 floats[CHUNK / FLOATS];
  uint64_t pairs[CHUNK / 2];
} Chunk;

SPECIALISED __m256i entry(const void *table, uint32_t index) {
  return _mm256_castps_si256(_mm256_broadcast_ss((const float *)table + index));
}

// Loads and blends are quicker than the gather instruction.
SPECIALISED void look_up(Chunk *chunk, const void *table, int vectors) {
  for (int v = 0; v < vectors; v++) {
    __m256i pairs[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
      const uint64_t indices = chunk->pairs[4 * v + i];
      pairs[i] = _mm256_blend_epi32(entry(table, indices), entry(table, indices >> 32), 0xaa);
    }
    chunk->ints[v] = _mm256_blend_epi32(_mm256_blend_epi32(pairs[0], pairs[1], 0xcc), _mm256_blend_epi32(pairs[2], pairs[3], 0xcc), 0xf0);
  }
}

SPECIALISED void to_light(Chunk *light, const int16_t *a, const int16_t *b, const int16_t *c, const ToneMap *map, int channel, int vectors) {
  const int *row = map->to_signal[channel];
  const __m256i of_ab = both(row[0], row[1]), of_c = both(row[2], 0), bias = _mm256_set1_epi32(row[3]);
  for (int v = 0; v < vectors; v += 2) {
    const __m256i first = load(a + FLOATS * v), second = load(b + FLOATS * v), third = load(c + FLOATS * v);
    const __m256i low = add_products(add_products(bias, _mm256_unpacklo_epi16(first, second), of_ab), _mm256_unpacklo_epi16(third, third), of_c);
    const __m256i high = add_products(add_products(bias, _mm256_unpackhi_epi16(first, second), of_ab), _mm256_unpackhi_epi16(third, third), of_c);
    light->ints[v] = clamp(_mm256_srai_epi32(low, SIGNAL_SHIFT), SIGNAL_TOP);
    light->ints[v + 1] = clamp(_mm256_srai_epi32(high, SIGNAL_SHIFT), SIGNAL_TOP);
  }
  look_up(light, map->light, vectors);
}

SPECIALISED void tone_chunk(int16_t *to[3], const int16_t *a, const int16_t *b, const int16_t *c, const ToneMap *map, int vectors) {
  Chunk rgb[3], peak, gain;
  for (int i = 0; i < 3; i++) to_light(rgb + i, a, b, c, map, i, vectors);
  for (int v = 0; v < vectors; v++) {
    const __m256 light[3] = {rgb[0].floats[v], rgb[1].floats[v], rgb[2].floats[v]};
    gain.ints[v] = light_step(dot(map->luminance, light));
    peak.floats[v] = _mm256_set1_ps(LEAST_LIGHT);
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
      rgb[i].floats[v] = dot(map->primaries[i], light);
      peak.floats[v] = _mm256_max_ps(peak.floats[v], rgb[i].floats[v]);
    }
  }
  look_up(&gain, map->system_gain, vectors);
  for (int v = 0; v < vectors; v++) gain.ints[v] = light_step(times(peak.floats[v], gain.floats[v]));
  look_up(&gain, map->compressed, vectors);
  for (int v = 0; v < vectors; v++) gain.floats[v] = _mm256_div_ps(gain.floats[v], peak.floats[v]);
  for (int i = 0; i < 3; i++) {
    for (int v = 0; v < vectors; v++) rgb[i].ints[v] = light_step(times(rgb[i].floats[v], gain.floats[v]));
    look_up(rgb + i, map->encoded, vectors);
    for (int v = 0; v < vectors; v += 2) store(to[i] + FLOATS * v, _mm256_packs_epi32(rgb[i].ints[v], rgb[i].ints[v + 1]));
  }
}

AVX2 void avx2_tone(int16_t *red, int16_t *green, int16_t *blue, long to_stride, const int16_t *a, long a_stride,
                    const int16_t *b, long b_stride, const int16_t *c, long c_stride, const ToneMap *map, int count, int rows) {
  for (long y = 0; y < rows; y++)
    for (long x = 0; x < count; x += CHUNK) {
      const long at = y * to_stride + x, pixels = count - x < CHUNK ? count - x : CHUNK;
      int16_t *to[3] = {red + at, green + at, blue + at};
      tone_chunk(to, a + y * a_stride + x, b + y * b_stride + x, c + y * c_stride + x, map, (pixels + LANES - 1) / LANES * 2);
    }
}
