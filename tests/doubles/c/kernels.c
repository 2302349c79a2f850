// Modules and launches. The kernels are the shipped source, compiled for the host
// and run one thread after another.
#include <cuda.h>
#include <stdio.h>

#include "double.h"

static __thread struct {
  int x, y;
} block, thread;

#define __nvvm_read_ptx_sreg_ctaid_x() block.x
#define __nvvm_read_ptx_sreg_ctaid_y() block.y
#define __nvvm_read_ptx_sreg_tid_x() thread.x
#define __nvvm_read_ptx_sreg_tid_y() thread.y
#define KERNEL static
#define DEVICE static inline __attribute__((always_inline))
#include "kernel.cu"

static const struct Kernel {
  const char *name;
  void (*run)(const void *, const Byte *, Byte *);
} kernels[] = {{"convert", convert}, {"convert_with_extras", convert_with_extras}, {"nv12_to_i420", nv12_to_i420},
               {"nv12_to_planar", nv12_to_planar}, {"nv12_to_packed", nv12_to_packed}, {"to_floats", to_floats},
               {"convert_deep", convert_deep}, {"nv12_to_four_bytes", nv12_to_four_bytes}};

#define KERNELS (sizeof kernels / sizeof *kernels)

struct CUmod_st {
  char *ptx;
  struct CUfunc_st {
    const struct Kernel *kernel;
    int device;
  } functions[KERNELS];
};

CUresult cuModuleLoadDataEx(CUmodule *module, const void *ptx, unsigned count, CUjit_option *options, void **values) {
  ENTER(CUDA_ERROR_JIT_COMPILER_NOT_FOUND);
  const char *version = strstr(ptx, ".version ");
  if (!version) return CUDA_ERROR_INVALID_PTX;
  // As driver 470 would.
  if (strncmp(version, ".version 7.4", 12) > 0) return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  *module = calloc(1, sizeof **module);
  (*module)->ptx = strdup(ptx);
  for (size_t i = 0; i < KERNELS; i++) (*module)->functions[i] = (struct CUfunc_st){kernels + i, double_device()};
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  ENTER(CUDA_ERROR_NOT_FOUND);
  char entry[100];
  snprintf(entry, sizeof entry, ".entry %s(", name);
  for (*function = module->functions; *function < module->functions + KERNELS; ++*function)
    if (!strcmp((*function)->kernel->name, name) && strstr(module->ptx, entry)) return CUDA_SUCCESS;
  return CUDA_ERROR_NOT_FOUND;
}

typedef struct {
  CUfunction function;
  int grid_x, grid_y, block_x, block_y;
  CUdeviceptr plan, in, out;
} Launch;

static void run(void *data) {
  const Launch *l = data;
  Byte *plan = double_host(l->plan, 1), *in = double_host(l->in, 1), *out = double_host(l->out, 1);
  // Backwards, so that no thread can count on the one before it.
  for (block.y = l->grid_y; block.y--;)
    for (block.x = l->grid_x; block.x--;)
      for (thread.y = l->block_y; thread.y--;)
        for (thread.x = l->block_x; thread.x--;) l->function->kernel->run(plan, in, out);
  if (double_wrong("kernel")) out[5] ^= 0x40;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void **parameters, void **extra) {
  ENTER(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  REQUIRE(function->device == double_device(), "the kernel was loaded on another card");
  REQUIRE(grid_x && grid_y && grid_y <= 65535 && block_x && block_y && block_x * block_y <= 1024, "the grid or block is out of range");
  REQUIRE(grid_z == 1 && block_z == 1 && !shared, "depth and shared memory are not modelled");
  CUdeviceptr **pointers = (CUdeviceptr **)parameters;
  Launch launch = {function, grid_x, grid_y, block_x, block_y, *pointers[0], *pointers[1], *pointers[2]};
  double_enqueue(stream, run, &launch, sizeof launch);
  return CUDA_SUCCESS;
}
