// The tone map as the Go, AVX2 and CUDA code read it.
//
// Its curves are tables. Between them come only float32 operations, each rounded
// by itself and in one order, so every implementation gives the same bytes.
#pragma once

#include "arithmetic.h"

// The source's R', G' and B' are taken to sixteenths of an 8-bit level.
#define SIGNAL_FRACTION_BITS 4
#define SIGNAL_SHIFT (MIX_BITS - SIGNAL_FRACTION_BITS)
#define SIGNAL_TOP (255 << SIGNAL_FRACTION_BITS)

// Light is looked up by a float's leading bits: 256 steps in each octave from
// 2^-24 to 2^8, where SDR white is 1.
#define STEP_SHIFT 15
#define FIRST_STEP ((127 - 24) << 8)
#define LIGHT_STEPS (32 << 8)
// Stands in for black as a divisor.
#define LEAST_LIGHT_BITS 30
#define LEAST_LIGHT (1.0f / (1 << LEAST_LIGHT_BITS))

typedef struct {
  // Coefficients of the source's components and a bias, for R', G' and B'.
  int to_signal[3][4];
  // Linear light of each signal.
  float light[SIGNAL_TOP + 1];
  // The shares of R, G and B in luminance, and the matrix to BT.709's primaries.
  float luminance[3], primaries[3][3];
  // By luminance, the gain from scene light to display light.
  float system_gain[LIGHT_STEPS];
  // What the brightest of R, G and B becomes. The other two keep their ratios to it.
  float compressed[LIGHT_STEPS];
  // The SDR sample of each light, at SAMPLE_BITS.
  int encoded[LIGHT_STEPS];
} ToneMap;
