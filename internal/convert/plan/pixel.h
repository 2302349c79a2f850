// The floating-point steps for one pixel, which the CUDA kernels and the portable CPU code both run.
#include "deep.h"

#ifndef DEVICE
#define DEVICE static inline
#endif

DEVICE int clamp(int value, int top) { return value < 0 ? 0 : value > top ? top : value; }

// A product that is rounded by itself: a fused multiply-add would give other bytes.
DEVICE float times(float a, float b) {
#ifdef __CUDA__
  float product;
  asm("mul.rn.f32 %0, %1, %2;" : "=f"(product) : "f"(a), "f"(b));
#else
  volatile float product = a * b;
#endif
  return product;
}

DEVICE float dot(const float a[3], const float b[3]) { return times(a[0], b[0]) + times(a[1], b[1]) + times(a[2], b[2]); }

DEVICE int bits_of(float value) {
  int bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
}

DEVICE float float_of(int bits) {
  float value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

DEVICE int light_step(float light) { return clamp((bits_of(light) >> STEP_SHIFT) - FIRST_STEP, LIGHT_STEPS - 1); }

DEVICE void tone(const ToneMap *map, int samples[3]) {
  float light[3], mapped[3];
#pragma unroll
  for (int i = 0; i < 3; i++) {
    const int *row = map->to_signal[i];
    light[i] = map->light[clamp((row[3] + row[0] * samples[0] + row[1] * samples[1] + row[2] * samples[2]) >> SIGNAL_SHIFT, SIGNAL_TOP)];
  }
#pragma unroll
  for (int i = 0; i < 3; i++) mapped[i] = dot(map->primaries[i], light);
  float peak = LEAST_LIGHT;
#pragma unroll
  for (int i = 0; i < 3; i++) peak = mapped[i] > peak ? mapped[i] : peak;
  const float gain = map->compressed[light_step(times(peak, map->system_gain[light_step(dot(map->luminance, light))]))] / peak;
#pragma unroll
  for (int i = 0; i < 3; i++) samples[i] = map->encoded[light_step(times(mapped[i], gain))];
}

DEVICE float within(float value, float top) { return value > top ? top : value > 0 ? value : 0; }

DEVICE float follow(const Curve curve, float x) {
  const int at = clamp(bits_of(x > 0 ? x : 0) - CURVE_START, (CURVE_STEPS << STEP_SHIFT) - 1), step = at >> STEP_SHIFT;
  return curve[step] + times(curve[step + 1] - curve[step], times(at - (step << STEP_SHIFT), 1.0f / (1 << STEP_SHIFT)));
}

DEVICE float apply(const DeepRow *row, const float values[3]) { return dot(row->coefficients, values) + row->bias; }

DEVICE void tone_deep(const DeepPlan *deep, const DeepCurves *curves, float samples[3]) {
  float light[3], mapped[3], peak = LEAST_DEEP_LIGHT;
#pragma unroll
  for (int i = 0; i < 3; i++) light[i] = follow(curves->light, apply(deep->to_signal + i, samples));
#pragma unroll
  for (int i = 0; i < 3; i++) {
    mapped[i] = dot(deep->primaries[i], light);
    peak = mapped[i] > peak ? mapped[i] : peak;
  }
  const float gain = follow(curves->compressed, times(peak, follow(curves->system_gain, dot(deep->luminance, light)))) / peak;
#pragma unroll
  for (int i = 0; i < 3; i++) samples[i] = follow(curves->encoded, times(mapped[i], gain));
}

// Adding a number whose last place is float16's rounds to nearest even, as in floats.go.
DEVICE unsigned half_bits(float value) {
  const int size = bits_of(value) & 0x7fffffff, above_least = clamp((size >> 23) - (127 - 14), 0xff);
  const int rounded = bits_of(float_of(size) + float_of((above_least + 127 - 14 + 23 - 10) << 23)) & 0xffff;
  return (bits_of(value) >> 16 & 0x8000) | ((above_least << 10) + rounded);
}
