// Plans as the CUDA kernels read them. They hold offsets instead of pointers, so one copy serves every frame.
#pragma once

// Threads per block.
#define BLOCK_WIDTH 32
#define BLOCK_HEIGHT 4

typedef struct {
  int taps;
  // Where the filter's arrays begin in the table. Weights lie tap by tap, so
  // that neighbouring threads read neighbouring words.
  int starts, weights;
  int outputs;
} KernelFilter;

// Where a component lies in a picture, in bytes.
typedef struct {
  int offset, pitch, step;
} KernelComponent;

typedef struct {
  KernelComponent at;
  KernelFilter across, down;
  // The bytes from a sample to its alpha, or 0 if there is none, and what lies behind it.
  int to_alpha, matte;
} KernelSource;

typedef struct {
  KernelComponent at;
  int coefficients[3], bias, padding;
} KernelTarget;

// A pass goes by the picture as it is stored. To transpose, its targets swap pitch and step.
typedef struct {
  int width, height;
  int left, top;
  int source_count, target_count;
  KernelSource sources[3];
  KernelTarget targets[4];
} KernelPass;

// The general kernel's plan; a table of 32-bit words follows it.
typedef struct {
  int depth;
  // Rows of blocks that belong to the first pass; the rest are the second's.
  int first_pass_blocks;
  // Where a ToneMap begins in the table, or 0 if there is none. With a DeepPlan, it is DeepCurves.
  int tone;
  // Where a DeepPlan begins in the table, for the kernel that has one.
  int deep;
  KernelPass passes[2];
} KernelPlan;

// Pixels that one thread of a tile kernel converts.
#define TILE_WIDTH 16
#define TILE_HEIGHT 2

// The tile kernels take NV12 at its own size, where the filters come down to a few
// fixed weights. This is their whole plan.
typedef struct {
  int width, height;
  KernelComponent luma, chroma;
  // Quarters taken from the chroma samples before, at and after an even pixel, an
  // odd pixel and an output chroma sample.
  int even[3], odd[3], subsampled[3];
  // In memory order, with coefficients for Y, U and V. A fourth byte is always 255.
  KernelTarget targets[3];
} TilePlan;

// Samples that one thread makes floats of.
#define FLOAT_GROUP 4

// The float kernel's plan. It takes the planes, with their padding, as one run of rows.
typedef struct {
  int groups, rows, plane_rows;
  // The channels in a row, and the bytes in a value.
  int step, size;
  int in_pitch, out_pitch;
  unsigned bits[3][256];
} FloatPlan;
