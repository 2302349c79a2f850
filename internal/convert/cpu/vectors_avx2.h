// What the AVX2 steps have in common.
#include <immintrin.h>

#include "avx2.h"

#define AVX2 __attribute__((target("avx2")))
// Inlined with constant arguments, one body becomes a loop for each case.
#define SPECIALISED static inline __attribute__((always_inline, target("avx2")))

// Pictures have no slack after their rows, so the last vector steps back to
// overlap the one before it.
#define EACH_STEP(x, count, step) \
  for (long next = 0, last = (count) - (step), x; x = next < last ? next : last, next < (count); next += (step))
#define EACH_VECTOR(x, count) EACH_STEP(x, count, LANES)

SPECIALISED __m256i load(const void *p) { return _mm256_loadu_si256((const __m256i *)p); }
SPECIALISED __m128i load_half(const void *p) { return _mm_loadu_si128((const __m128i *)p); }
SPECIALISED void store(void *p, __m256i v) { _mm256_storeu_si256((__m256i *)p, v); }
SPECIALISED void store_half(void *p, __m128i v) { _mm_storeu_si128((__m128i *)p, v); }

SPECIALISED __m256i load_halves(const int16_t *row, const int32_t *starts) {
  return _mm256_inserti128_si256(_mm256_castsi128_si256(load_half(row + starts[0])), load_half(row + starts[1]), 1);
}

SPECIALISED __m256i both(int16_t first, int16_t second) {
  return _mm256_set1_epi32((int32_t)((uint16_t)first | (uint32_t)(uint16_t)second << 16));
}

SPECIALISED __m256i add_products(__m256i sum, __m256i pairs, __m256i weights) {
  return _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, weights));
}

SPECIALISED __m256i narrow(__m256i low, __m256i high, int bits) {
  return _mm256_packs_epi32(_mm256_srai_epi32(low, bits), _mm256_srai_epi32(high, bits));
}

// The empty statement keeps a compiler from fusing the product with a sum.
SPECIALISED __m256 times(__m256 a, __m256 b) {
  __m256 product = _mm256_mul_ps(a, b);
  __asm__("" : "+x"(product));
  return product;
}

SPECIALISED __m256 dot(const float a[3], const __m256 b[3]) {
  const __m256 sum = _mm256_add_ps(times(_mm256_set1_ps(a[0]), b[0]), times(_mm256_set1_ps(a[1]), b[1]));
  return _mm256_add_ps(sum, times(_mm256_set1_ps(a[2]), b[2]));
}

// Gives, in each half, one of the four parts of the pixels that four planes' halves make.
SPECIALISED __m256i four_byte_part(const __m256i *samples, int part) {
  const __m256i ab = part < 2 ? _mm256_unpacklo_epi8(samples[0], samples[1]) : _mm256_unpackhi_epi8(samples[0], samples[1]);
  const __m256i cd = part < 2 ? _mm256_unpacklo_epi8(samples[2], samples[3]) : _mm256_unpackhi_epi8(samples[2], samples[3]);
  return part % 2 ? _mm256_unpackhi_epi16(ab, cd) : _mm256_unpacklo_epi16(ab, cd);
}

// Byte i of 48 packed ones is sample i/3 of plane i%3; a negative index gives zero.
#define PICK(i) ((16 * part + (i)) % 3 == plane ? (16 * part + (i)) / 3 : -1)
#define PICK4(i) PICK(i), PICK(i + 1), PICK(i + 2), PICK(i + 3)

SPECIALISED __m256i spread(const __m256i *samples, int plane, int part) {
  return _mm256_shuffle_epi8(samples[plane], _mm256_broadcastsi128_si256(_mm_setr_epi8(PICK4(0), PICK4(4), PICK4(8), PICK4(12))));
}

// Gives, in each half, one of the three parts of the pixels that three planes' halves make.
SPECIALISED __m256i packed_part(const __m256i *samples, int part) {
  return _mm256_or_si256(_mm256_or_si256(spread(samples, 0, part), spread(samples, 1, part)), spread(samples, 2, part));
}
