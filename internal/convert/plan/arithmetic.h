// The fixed-point arithmetic that the Go, AVX2 and CUDA code share.
//
// A sample of any depth is scaled to SAMPLE_BITS, filtered down the picture and
// rounded, filtered across it and rounded, then mixed with the other components
// and clamped to 8 bits. Nothing is clamped before that: a bicubic filter overshoots
// by less than a third, and 16 signed bits hold twice a sample's range.
#pragma once

#define SAMPLE_BITS 14
#define WEIGHT_BITS 14
#define COEFFICIENT_BITS 12
#define MIX_BITS (SAMPLE_BITS - 8 + COEFFICIENT_BITS)
#define WEIGHT_HALF (1 << (WEIGHT_BITS - 1))
