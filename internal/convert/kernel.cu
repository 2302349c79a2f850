// The CUDA kernel: it runs a plan, as rows_portable.go does, with one thread for
// each output sample. 'make ptx' turns it into kernel.ptx.
//
// It uses no CUDA header, shared memory or barrier, so clang compiles it without
// a toolkit, and a host compiler can run it one thread at a time.
#include "arithmetic.h"
#include "kernel.h"

#ifdef __CUDA__
#define KERNEL extern "C" __attribute__((global))
#define DEVICE static inline __attribute__((device, always_inline))
#endif

typedef unsigned char Byte;

DEVICE int load_sample(const Byte *at, int depth) {
  if (depth == 8) return *at << (SAMPLE_BITS - 8);
  return (*(const unsigned short *)at << (16 - depth) & 0xffff) >> (16 - SAMPLE_BITS);
}

DEVICE int resample(const KernelSource *s, const int *table, const Byte *picture, int depth, int x, int y) {
  const KernelFilter across = s->across, down = s->down;
  const KernelComponent at = s->at;
  const Byte *column = picture + at.offset + (long)table[down.starts + y] * at.pitch + table[across.starts + x] * at.step;
  int sum = WEIGHT_HALF;
  for (int i = 0; i < across.taps; i++, column += at.step) {
    int part = WEIGHT_HALF;
    for (int j = 0; j < down.taps; j++)
      part += table[down.weights + j * down.outputs + y] * load_sample(column + (long)j * at.pitch, depth);
    sum += table[across.weights + i * across.outputs + x] * (part >> WEIGHT_BITS);
  }
  return sum >> WEIGHT_BITS;
}

DEVICE int mix(const KernelTarget *t, int a, int b, int c) {
  int value = (t->bias + t->coefficients[0] * a + t->coefficients[1] * b + t->coefficients[2] * c) >> MIX_BITS;
  return value < 0 ? 0 : value > 255 ? 255 : value;
}

KERNEL void convert(const KernelPlan *__restrict plan, const Byte *__restrict in, Byte *__restrict out) {
  const KernelPass *pass = plan->passes;
  int block_y = __nvvm_read_ptx_sreg_ctaid_y();
  if (block_y >= plan->first_pass_blocks) {
    block_y -= plan->first_pass_blocks;
    pass++;
  }
  int x = __nvvm_read_ptx_sreg_ctaid_x() * BLOCK_WIDTH + __nvvm_read_ptx_sreg_tid_x();
  int y = block_y * BLOCK_HEIGHT + __nvvm_read_ptx_sreg_tid_y();
  if (x >= pass->width || y >= pass->height) return;

  const int *table = (const int *)(plan + 1);
  const KernelSource *sources = pass->sources;
  int inner_x = x - pass->left, inner_y = y - pass->top;
  int covered = inner_x >= 0 && inner_x < sources->across.outputs && inner_y >= 0 && inner_y < sources->down.outputs;
  int samples[3] = {0, 0, 0};
#pragma unroll
  for (int i = 0; i < 3; i++)
    if (covered && i < pass->source_count) samples[i] = resample(sources + i, table, in, plan->depth, inner_x, inner_y);

  for (int i = 0; i < pass->target_count; i++) {
    const KernelTarget *t = pass->targets + i;
    out[t->at.offset + (long)y * t->at.pitch + x * t->at.step] =
        covered ? mix(t, samples[0], samples[1], samples[2]) : t->black;
  }
}
