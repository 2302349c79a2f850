#include "vectors_avx2.h"

// Outputs per step: a vector of bytes.
#define STEP (2 * LANES)

SPECIALISED __m256i weighed_rows(const uint8_t *plane, long stride, const FusedRow *row, long x, int high) {
  // Times four, which with the quarters across makes SAMPLE_BITS.
  const __m256i weights = _mm256_set1_epi16(4 * row->upper_weight | 4 * row->lower_weight << 8);
  const __m256i upper = load(plane + row->upper * stride + x), lower = load(plane + row->lower * stride + x);
  return _mm256_maddubs_epi16(high ? _mm256_unpackhi_epi8(upper, lower) : _mm256_unpacklo_epi8(upper, lower), weights);
}

// Filters chroma down into pairs of U and V, and repeats the pair at each end.
SPECIALISED void pair_chroma(uint32_t *pairs, const FusedPass *p, const FusedRow *row, const uint8_t *u, const uint8_t *v) {
  EACH_STEP(x, p->chroma_count, STEP) {
#pragma GCC unroll 2
    for (int high = 0; high < 2; high++) {
      const __m256i us = weighed_rows(u, p->from_strides[1], row, x, high), vs = weighed_rows(v, p->from_strides[2], row, x, high);
      const __m256i first = _mm256_unpacklo_epi16(us, vs), second = _mm256_unpackhi_epi16(us, vs);
      store(pairs + x + 8 * high, _mm256_permute2x128_si256(first, second, 0x20));
      store(pairs + x + 8 * high + LANES, _mm256_permute2x128_si256(first, second, 0x31));
    }
  }
  pairs[-1] = pairs[0], pairs[p->chroma_count] = pairs[p->chroma_count - 1];
}

SPECIALISED __m256i between(const uint32_t *pairs, const uint32_t *neighbours, int quarters) {
  return _mm256_add_epi16(_mm256_mullo_epi16(load(pairs), _mm256_set1_epi16(4 - quarters)),
                          _mm256_mullo_epi16(load(neighbours), _mm256_set1_epi16(quarters)));
}

SPECIALISED __m256i chroma_sums(__m256i pairs, const FusedTarget *t) {
  return add_products(_mm256_set1_epi32(t->bias), pairs, both(t->coefficients[1], t->coefficients[2]));
}

// Sixteen pixels. Even and odd ones are summed apart, which takes no shuffle.
SPECIALISED __m256i doubled_words(const FusedPass *p, const FusedTarget *t, const uint8_t *luma, const uint32_t *pairs) {
  const __m256i ys = _mm256_slli_epi16(_mm256_cvtepu8_epi16(load_half(luma)), SAMPLE_BITS - 8);
  const __m256i even = add_products(chroma_sums(between(pairs, pairs - 1, p->before), t), ys, both(t->coefficients[0], 0));
  const __m256i odd = add_products(chroma_sums(between(pairs, pairs + 1, p->after), t), ys, both(0, t->coefficients[0]));
  return _mm256_blend_epi16(_mm256_srai_epi32(even, MIX_BITS), _mm256_srai_epi32(odd, MIX_BITS - 16), 0xaa);
}

SPECIALISED __m256i doubled_bytes(const FusedPass *p, const FusedTarget *t, const uint8_t *luma, const uint32_t *pairs) {
  const __m256i bytes = _mm256_packus_epi16(doubled_words(p, t, luma, pairs), doubled_words(p, t, luma + LANES, pairs + LANES / 2));
  return _mm256_permute4x64_epi64(bytes, 0xd8);
}

SPECIALISED __m256i shifted_words(const FusedPass *p, const FusedTarget *t, const uint32_t *pairs) {
  return narrow(chroma_sums(between(pairs, pairs + 1, p->after), t), chroma_sums(between(pairs + 8, pairs + 9, p->after), t), MIX_BITS);
}

SPECIALISED __m256i shifted_bytes(const FusedPass *p, const FusedTarget *t, const uint32_t *pairs) {
  const __m256i bytes = _mm256_packus_epi16(shifted_words(p, t, pairs), shifted_words(p, t, pairs + LANES));
  return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

SPECIALISED void store_pixels(uint8_t *to, const __m256i *samples) {
  const __m256i a = packed_part(samples, 0), b = packed_part(samples, 1), c = packed_part(samples, 2);
  store(to, _mm256_permute2x128_si256(a, b, 0x20));
  store(to + STEP, _mm256_permute2x128_si256(c, a, 0x30));
  store(to + 2 * STEP, _mm256_permute2x128_si256(b, c, 0x31));
}

SPECIALISED void store_four_byte_pixels(uint8_t *to, const __m256i *samples) {
#pragma GCC unroll 2
  for (int pair = 0; pair < 2; pair++) {
    const __m256i a = four_byte_part(samples, 2 * pair), b = four_byte_part(samples, 2 * pair + 1);
    store(to + pair * STEP, _mm256_permute2x128_si256(a, b, 0x20));
    store(to + (2 + pair) * STEP, _mm256_permute2x128_si256(a, b, 0x31));
  }
}

// The pass is taken by value, so that the compiler need not reload it after each store.
SPECIALISED void fused(const FusedPass p, const FusedRow *rows, const uint8_t *y, const uint8_t *u, const uint8_t *v,
                        uint8_t **to, int doubles, int targets, int step) {
  uint32_t padded[p.chroma_count + 2], *const pairs = padded + 1;
  for (int i = 0; i < p.rows; i++) {
    const FusedRow row = rows[i];
    pair_chroma(pairs, &p, &row, u, v);
    const uint8_t *const luma = y + row.luma * p.from_strides[0];
    EACH_STEP(x, p.count, STEP) {
      __m256i bytes[4] = {[3] = _mm256_set1_epi8(-1)};
#pragma GCC unroll 3
      for (int t = 0; t < targets; t++)
        bytes[t] = doubles ? doubled_bytes(&p, p.targets + t, luma + x, pairs + x / 2) : shifted_bytes(&p, p.targets + t, pairs + x);
      if (step == 3) store_pixels(to[0] + i * p.to_strides[0] + 3 * x, bytes);
      if (step == 4) store_four_byte_pixels(to[0] + i * p.to_strides[0] + 4 * x, bytes);
#pragma GCC unroll 3
      for (int t = 0; t < targets && step == 1; t++) store(to[t] + i * p.to_strides[t] + x, bytes[t]);
    }
  }
}

AVX2 void avx2_fused(const FusedPass *p, const FusedRow *rows, const uint8_t *y, const uint8_t *u, const uint8_t *v,
                      uint8_t *first, uint8_t *second, uint8_t *third) {
  uint8_t *to[] = {first, second, third};
  if (!p->doubles) fused(*p, rows, y, u, v, to, 0, 2, 1);
  else if (p->target_count == 1) fused(*p, rows, y, u, v, to, 1, 1, 1);
  else if (p->step == 3) fused(*p, rows, y, u, v, to, 1, 3, 3);
  else if (p->step == 4) fused(*p, rows, y, u, v, to, 1, 3, 4);
  else fused(*p, rows, y, u, v, to, 1, 3, 1);
}
