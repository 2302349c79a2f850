#include "vectors_avx2.h"

// Copies each pixel's alpha over its other samples.
SPECIALISED __m256i alphas(__m256i pixels) { return _mm256_shufflehi_epi16(_mm256_shufflelo_epi16(pixels, 0xff), 0xff); }

SPECIALISED __m256i matted(__m256i pixels, __m256i matte, int depth) {
  const __m256i alpha = alphas(pixels), rest = _mm256_xor_si256(alpha, _mm256_set1_epi16(depth == 8 ? 0xff : -1));
  if (depth != 8) return _mm256_add_epi16(_mm256_mulhi_epu16(pixels, alpha), _mm256_mulhi_epu16(matte, rest));
  const __m256i sum = _mm256_add_epi16(_mm256_mullo_epi16(pixels, alpha), _mm256_mullo_epi16(matte, rest));
  return _mm256_mulhi_epu16(_mm256_add_epi16(sum, _mm256_set1_epi16(128)), _mm256_set1_epi16(257));
}

// Bytes are left unscaled, and their sums shifted that much less.
SPECIALISED __m256i load_samples(const uint8_t *row, long x, int depth, const __m256i *matte) {
  __m256i samples = depth == 8 ? _mm256_cvtepu8_epi16(load_half(row + x)) : load(row + 2 * x);
  if (matte) samples = matted(samples, *matte, depth);
  return depth == 8 ? samples : _mm256_srli_epi16(_mm256_slli_epi16(samples, 16 - depth), 16 - SAMPLE_BITS);
}

SPECIALISED void add_rows(__m256i *sums, __m256i a, __m256i b, __m256i pair) {
  const __m256i low = _mm256_unpacklo_epi8(a, b), high = _mm256_unpackhi_epi8(a, b), zero = _mm256_setzero_si256();
  sums[0] = add_products(sums[0], _mm256_unpacklo_epi8(low, zero), pair);
  sums[1] = add_products(sums[1], _mm256_unpackhi_epi8(low, zero), pair);
  sums[2] = add_products(sums[2], _mm256_unpacklo_epi8(high, zero), pair);
  sums[3] = add_products(sums[3], _mm256_unpackhi_epi8(high, zero), pair);
}

// Interleaving rows while they are bytes takes fewer shuffles, and twice the samples at a time.
// The hardware prefetcher cannot follow so many short streams, so the next rows are prefetched as one long
// stream, a little faster than a downscaling filter consumes them.
SPECIALISED void down_bytes(int16_t *to, const uint8_t *top, const uint8_t *ahead, long stride, int count, const __m256i *pairs, int taps,
                            int bits) {
  const __m256i half = _mm256_set1_epi32(1 << (bits - 1));
  EACH_STEP(x, count, 2 * LANES) {
    __m256i sums[4] = {half, half, half, half};
    const uint8_t *row = top + x;
    for (int pair = 0; pair < taps / 2; pair++, row += 2 * stride, ahead += 3 * LANES) {
      __builtin_prefetch(ahead, 0, 2);
      add_rows(sums, load(row), load(row + stride), pairs[pair]);
    }
    if (taps % 2) add_rows(sums, load(row), load(row), pairs[taps / 2]);
    const __m256i low = narrow(sums[0], sums[1], bits), high = narrow(sums[2], sums[3], bits);
    store(to + x, _mm256_permute2x128_si256(low, high, 0x20));
    store(to + x + LANES, _mm256_permute2x128_si256(low, high, 0x31));
  }
}

SPECIALISED void down_row(int16_t *to, const uint8_t *top, const uint8_t *ahead, long stride, int count, int depth,
                          const __m256i *matte, const int16_t *weights, int taps) {
  const int unscaled = depth == 8 ? SAMPLE_BITS - 8 : 0, bits = WEIGHT_BITS - unscaled;
  if (taps == 1) {
    EACH_VECTOR(x, count) store(to + x, _mm256_slli_epi16(load_samples(top, x, depth, matte), unscaled));
    return;
  }
  // Doubling chroma takes quarters, which need no rounding and so no 32-bit sums.
  if (depth == 8 && taps == 2 && weights[0] % (1 << bits) == 0) {
    const __m256i upper = _mm256_set1_epi16(weights[0] >> bits), lower = _mm256_set1_epi16(weights[1] >> bits);
    EACH_VECTOR(x, count)
      store(to + x, _mm256_add_epi16(_mm256_mullo_epi16(load_samples(top, x, 8, matte), upper),
                                     _mm256_mullo_epi16(load_samples(top + stride, x, 8, matte), lower)));
    return;
  }
  __m256i pairs[(taps + 1) / 2];
  for (int tap = 0; tap < taps; tap += 2) pairs[tap / 2] = both(weights[tap], tap + 1 < taps ? weights[tap + 1] : 0);
  if (depth == 8 && !matte && count >= 2 * LANES) {
    down_bytes(to, top, ahead, stride, count, pairs, taps, bits);
    return;
  }
  EACH_VECTOR(x, count) {
    __m256i low = _mm256_set1_epi32(1 << (bits - 1)), high = low;
    for (int tap = 0; tap < taps; tap += 2) {
      __m256i a = load_samples(top + tap * stride, x, depth, matte);
      __m256i b = tap + 1 < taps ? load_samples(top + (tap + 1) * stride, x, depth, matte) : a;
      low = add_products(low, _mm256_unpacklo_epi16(a, b), pairs[tap / 2]);
      high = add_products(high, _mm256_unpackhi_epi16(a, b), pairs[tap / 2]);
    }
    store(to + x, narrow(low, high, bits));
  }
}

AVX2 void avx2_down(int16_t *to, long to_stride, const uint8_t *from, long from_stride, int count, int depth,
                    const uint16_t *matte, const int32_t *starts, const int16_t *weights, int taps, int rows) {
  const __m256i behind = matte ? _mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)matte)) : _mm256_setzero_si256();
  for (int y = 0; y < rows; y++, to += to_stride, weights += taps) {
    const uint8_t *top = from + starts[y] * from_stride;
    // A sparse filter skips rows, which are not worth prefetching.
    const int step = y + 1 < rows ? starts[y + 1] - starts[y] : taps;
    const uint8_t *ahead = top + (step > taps ? step : taps) * from_stride;
    if (matte && depth == 8) down_row(to, top, ahead, from_stride, count, 8, &behind, weights, taps);
    else if (matte) down_row(to, top, ahead, from_stride, count, 16, &behind, weights, taps);
    else if (depth == 8) down_row(to, top, ahead, from_stride, count, 8, NULL, weights, taps);
    else down_row(to, top, ahead, from_stride, count, depth, NULL, weights, taps);
  }
}

SPECIALISED __m256i near_sums(const int16_t *row, const int32_t *starts, const int16_t *table, int pairs) {
  __m256i sum = _mm256_set1_epi32(WEIGHT_HALF);
  for (int pair = 0; pair < pairs; pair++) {
    __m256i taps = _mm256_shuffle_epi8(load_halves(row + 2 * pair, starts), load(table));
    sum = add_products(sum, taps, load(table + LANES * (1 + pair)));
  }
  return sum;
}

SPECIALISED void across_near(int16_t *restrict to, long to_stride, const int16_t *restrict from, long from_stride,
                             const int32_t *restrict starts, const int16_t *restrict table, int pairs, int blocks,
                             int rows) {
  int half = LANES * (1 + pairs);
  for (int block = 0; block < blocks; block++, to += LANES, starts += 4, table += 2 * half)
    for (int y = 0; y < rows; y++) {
      const int16_t *row = from + y * from_stride;
      __m256i low = near_sums(row, starts, table, pairs), high = near_sums(row, starts + 2, table + half, pairs);
      store(to + y * to_stride, narrow(low, high, WEIGHT_BITS));
    }
}

AVX2 void avx2_across_near(int16_t *to, long to_stride, const int16_t *from, long from_stride,
                           const int32_t *starts, const int16_t *table, int pairs, int blocks, int rows) {
  if (pairs == 1) across_near(to, to_stride, from, from_stride, starts, table, 1, blocks, rows);
  else across_near(to, to_stride, from, from_stride, starts, table, pairs, blocks, rows);
}

SPECIALISED __m256i far_sums(const int16_t *row, const int32_t *starts, const int16_t *table, int eights) {
  __m256i parts[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; i++) {
    parts[i] = _mm256_setzero_si256();
    for (int eight = 0; eight < eights; eight++, table += LANES)
      parts[i] = add_products(parts[i], load_halves(row + 8 * eight, starts + 2 * i), load(table));
  }
  __m256i sums = _mm256_hadd_epi32(_mm256_hadd_epi32(parts[0], parts[1]), _mm256_hadd_epi32(parts[2], parts[3]));
  return _mm256_add_epi32(sums, _mm256_set1_epi32(WEIGHT_HALF));
}

SPECIALISED void across_far(int16_t *restrict to, long to_stride, const int16_t *restrict from, long from_stride,
                            const int32_t *restrict starts, const int16_t *restrict table, int eights, int blocks,
                            int rows) {
  long half = 4L * LANES * eights;
  for (int block = 0; block < blocks; block++, to += LANES, starts += 16, table += 2 * half)
    for (int y = 0; y < rows; y++) {
      const int16_t *row = from + y * from_stride;
      __m256i low = far_sums(row, starts, table, eights), high = far_sums(row, starts + 8, table + half, eights);
      store(to + y * to_stride, narrow(low, high, WEIGHT_BITS));
    }
}

AVX2 void avx2_across_far(int16_t *to, long to_stride, const int16_t *from, long from_stride,
                          const int32_t *starts, const int16_t *table, int eights, int blocks, int rows) {
  if (eights == 1) across_far(to, to_stride, from, from_stride, starts, table, 1, blocks, rows);
  else if (eights == 2) across_far(to, to_stride, from, from_stride, starts, table, 2, blocks, rows);
  else across_far(to, to_stride, from, from_stride, starts, table, eights, blocks, rows);
}

AVX2 void avx2_mix(uint8_t *to, long to_stride, const int16_t *a, long a_stride, const int16_t *b, long b_stride,
                   const int16_t *c, long c_stride, const int16_t *coefficients, int32_t bias, int count, int rows) {
  const __m256i of_ab = both(coefficients[0], coefficients[1]), of_c = both(coefficients[2], 0);
  const __m256i start = _mm256_set1_epi32(bias);
  const int uses_c = coefficients[2] != 0;
  for (int y = 0; y < rows; y++, to += to_stride, a += a_stride, b += b_stride, c += c_stride)
    EACH_VECTOR(x, count) {
      __m256i first = load(a + x), second = load(b + x);
      __m256i low = add_products(start, _mm256_unpacklo_epi16(first, second), of_ab);
      __m256i high = add_products(start, _mm256_unpackhi_epi16(first, second), of_ab);
      if (uses_c) {
        __m256i third = load(c + x);
        low = add_products(low, _mm256_unpacklo_epi16(third, third), of_c);
        high = add_products(high, _mm256_unpackhi_epi16(third, third), of_c);
      }
      __m256i words = narrow(low, high, MIX_BITS);
      store_half(to + x, _mm_packus_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)));
    }
}

AVX2 void avx2_interleave(uint8_t *to, long to_stride, const uint8_t *a, const uint8_t *b, const uint8_t *c, const uint8_t *d,
                          long from_stride, int planes, int count, int rows) {
  for (int y = 0; y < rows; y++, to += to_stride, a += from_stride, b += from_stride, c += from_stride, d += from_stride)
    EACH_VECTOR(x, count) {
      __m128i first = load_half(a + x), second = load_half(b + x);
      if (planes == 2) {
        store_half(to + 2 * x, _mm_unpacklo_epi8(first, second));
        store_half(to + 2 * x + 16, _mm_unpackhi_epi8(first, second));
        continue;
      }
      const __m256i samples[] = {_mm256_castsi128_si256(first), _mm256_castsi128_si256(second), _mm256_castsi128_si256(load_half(c + x)),
                                 _mm256_castsi128_si256(load_half(d + x))};
      if (planes == 4) {
#pragma GCC unroll 4
        for (int part = 0; part < 4; part++) store_half(to + 4 * x + LANES * part, _mm256_castsi256_si128(four_byte_part(samples, part)));
        continue;
      }
#pragma GCC unroll 3
      for (int part = 0; part < 3; part++) store_half(to + 3 * x + LANES * part, _mm256_castsi256_si128(packed_part(samples, part)));
    }
}

// Interleaving the upper half of a square's rows with the lower, four times over, transposes it.
SPECIALISED void transpose_square(uint8_t *to, long to_stride, const uint8_t *from, long from_stride) {
  __m128i rows[2][LANES];
#pragma GCC unroll 16
  for (int i = 0; i < LANES; i++) rows[0][i] = load_half(from + i * from_stride);
#pragma GCC unroll 4
  for (int round = 0; round < 4; round++) {
    const __m128i *old = rows[round % 2];
#pragma GCC unroll 8
    for (int i = 0; i < LANES / 2; i++) {
      rows[1 - round % 2][2 * i] = _mm_unpacklo_epi8(old[i], old[i + LANES / 2]);
      rows[1 - round % 2][2 * i + 1] = _mm_unpackhi_epi8(old[i], old[i + LANES / 2]);
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < LANES; i++) store_half(to + i * to_stride, rows[0][i]);
}

AVX2 void avx2_transpose(uint8_t *to, long to_stride, const uint8_t *from, long from_stride, int count, int rows) {
  EACH_VECTOR(x, count) EACH_VECTOR(y, rows) transpose_square(to + x * to_stride + y, to_stride, from + y * from_stride + x, from_stride);
}
