// The arithmetic for output of more than 8 bits, which the Go, AVX2 and CUDA code share.
//
// The coded samples are filtered in whole numbers, down and across, and nothing is rounded:
// the sum has 2*WEIGHT_BITS below the point. All that follows is in float32, each
// operation rounded by itself and in one order, so all three give the same bytes.
#pragma once

#include "tone.h"

// A curve is straight between points, which lie as a ToneMap's steps do, but from 2^-40 up.
#define LEAST_DEEP_BITS 40
#define LEAST_DEEP_LIGHT (1.0f / (1L << LEAST_DEEP_BITS))
#define CURVE_START ((127 - LEAST_DEEP_BITS) << 23)
#define CURVE_STEPS ((LEAST_DEEP_BITS + 8) << 8)
typedef float Curve[CURVE_STEPS + 1];

// These are a ToneMap's, with signals from 0 to 1.
typedef struct {
  Curve light, system_gain, compressed, encoded;
} DeepCurves;

typedef struct {
  float coefficients[3], bias;
} DeepRow;

typedef struct {
  // This gives a sample from 0 to top, of the pass's sources in order or of the tone map's R, G and B.
  DeepRow mix;
  float padding;
  // A float is sample/top*scale + offset.
  float scale, offset;
} DeepTarget;

enum { DEEP_UINT16, DEEP_UINT16_BE, DEEP_FLOAT16, DEEP_FLOAT32 };

typedef struct {
  // The coded value of a source's sample is sample >> shift & mask.
  int shift, mask;
  // These serve the tone map, if there is one.
  DeepRow to_signal[3];
  float luminance[3], primaries[3][3];
  DeepTarget targets[3];
  float top;
  int type;
} DeepPlan;
