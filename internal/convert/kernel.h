// A plan as the CUDA kernels read it: this struct, then a table of 32-bit words.
// It holds offsets instead of pointers, so one copy serves every frame.
#ifndef FRAMEPIPE_KERNEL_H
#define FRAMEPIPE_KERNEL_H

// Threads per block.
#define BLOCK_WIDTH 32
#define BLOCK_HEIGHT 8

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
} KernelSource;

typedef struct {
  KernelComponent at;
  int coefficients[3], bias, black;
} KernelTarget;

typedef struct {
  int width, height;
  int left, top;
  int source_count, target_count;
  KernelSource sources[3];
  KernelTarget targets[3];
} KernelPass;

typedef struct {
  int depth;
  // Rows of blocks that belong to the first pass; the rest are the second's.
  int first_pass_blocks;
  KernelPass passes[2];
} KernelPlan;

#endif
