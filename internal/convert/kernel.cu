// The CUDA kernels, which give the bytes that package cpu gives.
// 'make ptx' turns them into kernel.ptx.
//
// They use no CUDA header, shared memory or barrier, so clang compiles them without
// a toolkit, and a host compiler can run them one thread at a time.
#include "kernel.h"

#ifdef __CUDA__
#define KERNEL extern "C" __attribute__((global))
#define DEVICE static inline __attribute__((device, always_inline))
#endif

#include "plan/pixel.h"

typedef unsigned char Byte;

DEVICE int load_sample(const Byte *at, int depth) {
  if (depth == 8) return *at << (SAMPLE_BITS - 8);
  return (*(const unsigned short *)at << (16 - depth) & 0xffff) >> (16 - SAMPLE_BITS);
}

DEVICE int load_matted(const Byte *at, int depth, int to_alpha, unsigned matte) {
  if (depth == 8) return (*at * at[to_alpha] + matte * (0xff - at[to_alpha]) + 128) * 257 >> 16 << (SAMPLE_BITS - 8);
  const unsigned sample = *(const unsigned short *)at, alpha = *(const unsigned short *)(at + to_alpha);
  return ((sample * alpha >> 16) + (matte * (0xffff - alpha) >> 16)) >> (16 - SAMPLE_BITS);
}

// Reports whether a position, counted from the picture's corner, is in the picture and not its padding.
DEVICE int covers(const KernelSource *s, int x, int y) { return x >= 0 && x < s->across.outputs && y >= 0 && y < s->down.outputs; }

DEVICE int resample(const KernelSource *s, const int *table, const Byte *picture, int depth, int x, int y, int extras) {
  const KernelFilter across = s->across, down = s->down;
  const KernelComponent at = s->at;
  const int to_alpha = s->to_alpha, matte = s->matte;
  const Byte *column = picture + at.offset + (long)table[down.starts + y] * at.pitch + table[across.starts + x] * at.step;
  int sum = WEIGHT_HALF;
  for (int i = 0; i < across.taps; i++, column += at.step) {
    int part = WEIGHT_HALF;
    const int *weights = table + down.weights + y;
    if (extras && to_alpha)
      for (int j = 0; j < down.taps; j++)
        part += weights[j * down.outputs] * load_matted(column + (long)j * at.pitch, depth, to_alpha, matte);
    else
      for (int j = 0; j < down.taps; j++) part += weights[j * down.outputs] * load_sample(column + (long)j * at.pitch, depth);
    sum += table[across.weights + i * across.outputs + x] * (part >> WEIGHT_BITS);
  }
  return sum >> WEIGHT_BITS;
}

DEVICE int mix(const KernelTarget *t, int a, int b, int c) {
  return clamp((t->bias + t->coefficients[0] * a + t->coefficients[1] * b + t->coefficients[2] * c) >> MIX_BITS, 255);
}

// Runs any plan, with a thread for each output sample. The extras, a matte and a tone
// map, take more registers, so plans without them get a kernel of their own.
DEVICE void convert_sample(const KernelPlan *plan, const Byte *in, Byte *out, int extras) {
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
  int covered = covers(sources, inner_x, inner_y);
  int samples[3] = {0, 0, 0};
#pragma unroll
  for (int i = 0; i < 3; i++)
    if (covered && i < pass->source_count) samples[i] = resample(sources + i, table, in, plan->depth, inner_x, inner_y, extras);
  if (extras && plan->tone) tone((const ToneMap *)(table + plan->tone), samples);

  for (int i = 0; i < pass->target_count; i++) {
    const KernelTarget *t = pass->targets + i;
    out[t->at.offset + (long)y * t->at.pitch + (long)x * t->at.step] =
        covered ? mix(t, samples[0], samples[1], samples[2]) : t->padding;
  }
}

KERNEL void convert(const void *__restrict plan, const Byte *__restrict in, Byte *__restrict out) {
  convert_sample((const KernelPlan *)plan, in, out, 0);
}

KERNEL void convert_with_extras(const void *__restrict plan, const Byte *__restrict in, Byte *__restrict out) {
  convert_sample((const KernelPlan *)plan, in, out, 1);
}

DEVICE float resample_deep(const KernelSource *s, const int *table, const Byte *picture, const DeepPlan *deep, int x, int y) {
  const KernelFilter across = s->across, down = s->down;
  const KernelComponent at = s->at;
  const int shift = deep->shift, mask = deep->mask;
  const Byte *column = picture + at.offset + (long)table[down.starts + y] * at.pitch + table[across.starts + x] * at.step;
  long sum = 0;
#pragma nounroll
  for (int i = 0; i < across.taps; i++, column += at.step) {
    int part = 0;
#pragma nounroll
    for (int j = 0; j < down.taps; j++) {
      const Byte *sample = column + (long)j * at.pitch;
      part += table[down.weights + j * down.outputs + y] * (mask == 0xff ? *sample : *(const unsigned short *)sample >> shift & mask);
    }
    sum += (long)table[across.weights + i * across.outputs + x] * part;
  }
  return sum;
}

DEVICE void store_deep(Byte *to, const DeepPlan *deep, const DeepTarget *t, float sample) {
  const float value = times(sample / deep->top, t->scale) + t->offset;
  const unsigned whole = sample + 0.5f;
  if (deep->type == DEEP_FLOAT32) *(float *)to = value;
  else *(unsigned short *)to = deep->type == DEEP_FLOAT16 ? half_bits(value) : deep->type == DEEP_UINT16 ? whole : whole << 8 | whole >> 8;
}

// Runs a plan whose output has more than 8 bits. That is never subsampled, so there is one pass.
KERNEL void convert_deep(const void *__restrict stored, const Byte *__restrict in, Byte *__restrict out) {
  const KernelPlan *plan = (const KernelPlan *)stored;
  const KernelPass *pass = plan->passes;
  int x = __nvvm_read_ptx_sreg_ctaid_x() * BLOCK_WIDTH + __nvvm_read_ptx_sreg_tid_x();
  int y = __nvvm_read_ptx_sreg_ctaid_y() * BLOCK_HEIGHT + __nvvm_read_ptx_sreg_tid_y();
  if (x >= pass->width || y >= pass->height) return;

  const int *table = (const int *)(plan + 1);
  const DeepPlan *deep = (const DeepPlan *)(table + plan->deep);
  const KernelSource *sources = pass->sources;
  int inner_x = x - pass->left, inner_y = y - pass->top;
  int covered = covers(sources, inner_x, inner_y);
  float samples[3] = {0, 0, 0};
#pragma unroll
  for (int i = 0; i < 3; i++)
    if (covered && i < pass->source_count) samples[i] = resample_deep(sources + i, table, in, deep, inner_x, inner_y);
  if (plan->tone) tone_deep(deep, (const DeepCurves *)(table + plan->tone), samples);

#pragma nounroll
  for (int i = 0; i < pass->target_count; i++) {
    const KernelComponent at = pass->targets[i].at;
    const DeepTarget *t = deep->targets + i;
    store_deep(out + at.offset + (long)y * at.pitch + (long)x * at.step, deep, t, covered ? within(apply(&t->mix, samples), deep->top) : t->padding);
  }
}

// One aligned load or store each.
typedef unsigned Bytes16 __attribute__((vector_size(16)));
typedef unsigned Bytes8 __attribute__((vector_size(8)));

// A U in the low half of a word and a V in the high, so that one sum filters both.
typedef unsigned Chroma;
#define TILE_CHROMA (TILE_WIDTH / 2)

DEVICE Chroma spread(unsigned pair) { return (pair & 0xff) | (pair & 0xff00) << 8; }

// Loads a tile's chroma with a neighbour on each side, repeating the picture's edge.
DEVICE void load_chroma(Chroma to[TILE_CHROMA + 2], const Byte *row, int first, int last) {
  const unsigned short *pairs = (const unsigned short *)row;
  const Bytes16 own = *(const Bytes16 *)(pairs + first);
  to[0] = spread(pairs[first > 0 ? first - 1 : 0]);
  to[TILE_CHROMA + 1] = spread(pairs[first + TILE_CHROMA < last ? first + TILE_CHROMA : last]);
#pragma unroll
  for (int i = 0; i < TILE_CHROMA; i++) to[1 + i] = first + i <= last ? spread(own[i / 2] >> i % 2 * 16) : to[TILE_CHROMA + 1];
}

DEVICE Chroma blend(const int quarters[3], const Chroma *around) {
  return quarters[0] * around[0] + quarters[1] * around[1] + quarters[2] * around[2];
}

// The chroma is in sixteenths.
DEVICE unsigned mix_tile(const KernelTarget *t, int luma, Chroma chroma) {
  return mix(t, luma << (SAMPLE_BITS - 8), (chroma & 0xffff) << (SAMPLE_BITS - 12), chroma >> 16 << (SAMPLE_BITS - 12));
}

DEVICE Byte *row_of(const KernelTarget *t, Byte *picture, int y) { return picture + t->at.offset + (long)y * t->at.pitch; }

enum { TO_I420, TO_PLANAR, TO_PACKED, TO_FOUR_BYTES };

// Converts one tile. It may write past the picture's edge, into its padding.
DEVICE void convert_tile(const TilePlan *stored, const Byte *in, Byte *out, int layout) {
  const TilePlan plan = *stored;
  int column = __nvvm_read_ptx_sreg_ctaid_x() * BLOCK_WIDTH + __nvvm_read_ptx_sreg_tid_x();
  int band = __nvvm_read_ptx_sreg_ctaid_y() * BLOCK_HEIGHT + __nvvm_read_ptx_sreg_tid_y();
  int last_pair = (plan.width - 1) / 2, last_band = (plan.height - 1) / 2;
  if (column * TILE_CHROMA > last_pair || band > last_band) return;

  // Every load comes before the first store, so that all are in flight together.
  Bytes16 luma[TILE_HEIGHT];
  Chroma own[TILE_CHROMA + 2], beside[TILE_HEIGHT][TILE_CHROMA + 2];
  const Byte *chroma = in + plan.chroma.offset;
  load_chroma(own, chroma + (long)band * plan.chroma.pitch, column * TILE_CHROMA, last_pair);
#pragma unroll
  for (int row = 0; row < TILE_HEIGHT; row++) {
    int other = row ? band + (band < last_band) : band - (band > 0);
    luma[row] = ((const Bytes16 *)(in + (long)(2 * band + row) * plan.luma.pitch))[column];
    load_chroma(beside[row], chroma + (long)other * plan.chroma.pitch, column * TILE_CHROMA, last_pair);
  }

  const int outputs = layout == TO_I420 ? 1 : 3, packed = layout == TO_PACKED || layout == TO_FOUR_BYTES;
  const int vectors = layout == TO_FOUR_BYTES ? 4 : outputs;
  const unsigned blank = layout == TO_FOUR_BYTES ? 0xff000000 : 0;
#pragma unroll
  for (int row = 0; row < TILE_HEIGHT; row++) {
    Chroma level[TILE_CHROMA + 2];
#pragma unroll
    for (int i = 0; i < TILE_CHROMA + 2; i++) level[i] = 3 * own[i] + beside[row][i];
    const Bytes16 blanks = {blank, blank, blank, blank};
    Bytes16 result[4] = {blanks, blanks, blanks, blanks};
#pragma unroll
    for (int x = 0; x < TILE_WIDTH; x++) {
      Chroma here = blend(x % 2 ? plan.odd : plan.even, level + x / 2);
#pragma unroll
      for (int i = 0; i < outputs; i++) {
        int at = packed ? vectors * x + i : TILE_WIDTH * i + x;
        result[at / 16][at % 16 / 4] |= mix_tile(plan.targets + i, luma[row][x / 4] >> x % 4 * 8 & 0xff, here) << at % 4 * 8;
      }
    }
#pragma unroll
    for (int i = 0; i < vectors; i++)
      if (packed) ((Bytes16 *)row_of(plan.targets, out, 2 * band + row))[vectors * column + i] = result[i];
      else ((Bytes16 *)row_of(plan.targets + i, out, 2 * band + row))[column] = result[i];
  }

#pragma unroll
  for (int i = outputs; i < 3; i++) {
    Bytes8 result = {0};
#pragma unroll
    for (int x = 0; x < TILE_CHROMA; x++) result[x / 4] |= mix_tile(plan.targets + i, 0, 4 * blend(plan.subsampled, own + x)) << x % 4 * 8;
    ((Bytes8 *)row_of(plan.targets + i, out, band))[column] = result;
  }
}

#define TILE_KERNEL(name, layout)                                                                     \
  KERNEL void name(const void *__restrict plan, const Byte *__restrict in, Byte *__restrict out) {    \
    convert_tile((const TilePlan *)plan, in, out, layout);                                            \
  }

TILE_KERNEL(nv12_to_i420, TO_I420)
TILE_KERNEL(nv12_to_planar, TO_PLANAR)
TILE_KERNEL(nv12_to_packed, TO_PACKED)
TILE_KERNEL(nv12_to_four_bytes, TO_FOUR_BYTES)

// Looks up a group of samples. It too may run into the padding.
KERNEL void to_floats(const void *__restrict stored, const Byte *__restrict in, Byte *__restrict out) {
  const FloatPlan *plan = (const FloatPlan *)stored;
  int group = __nvvm_read_ptx_sreg_ctaid_x() * BLOCK_WIDTH + __nvvm_read_ptx_sreg_tid_x();
  int y = __nvvm_read_ptx_sreg_ctaid_y() * BLOCK_HEIGHT + __nvvm_read_ptx_sreg_tid_y();
  if (group >= plan->groups || y >= plan->rows) return;

  const unsigned samples = ((const unsigned *)(in + (long)y * plan->in_pitch))[group];
  Bytes16 values;
#pragma unroll
  for (int i = 0; i < FLOAT_GROUP; i++) {
    int channel = plan->step == 1 ? y / plan->plane_rows : (FLOAT_GROUP * group + i) % 3;
    values[i] = plan->bits[channel][samples >> 8 * i & 0xff];
  }
  Byte *row = out + (long)y * plan->out_pitch;
  const Bytes8 halves = {values[0] | values[1] << 16, values[2] | values[3] << 16};
  if (plan->size == 2) ((Bytes8 *)row)[group] = halves;
  else ((Bytes16 *)row)[group] = values;
}
