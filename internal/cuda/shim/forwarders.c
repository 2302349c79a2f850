// The static libcuda.a that -lcuda finds at link time.
//
// gorgonia.org/cu links the driver and exits the process when cuInit fails,
// which would kill any host without a GPU. These hidden forwarders take the
// driver's place until framepipe_bind_cuda points them at the real library.
// scripts/cuda-env writes symbols.inc, one FORWARD(name) per function.
#include <cuda.h>
#include <dlfcn.h>

#define HIDDEN __attribute__((visibility("hidden")))

static CUresult unbound(void) { return CUDA_ERROR_NOT_FOUND; }

// The extra level lets cuda.h rename a function to its _v2 form first.
#define FORWARD(name) EXPANDED(name)

#define EXPANDED(name)                                                  \
  HIDDEN void *slot_##name = (void *)unbound;                           \
  __asm__(".pushsection .text\n.globl " #name "\n.hidden " #name "\n"   \
          ".type " #name ", @function\n" #name ": jmp *slot_" #name     \
          "(%rip)\n.popsection");
#include "symbols.inc"
#undef EXPANDED

HIDDEN CUresult cuInit(unsigned int flags) {
  (void)flags;
  return CUDA_SUCCESS;
}

// Points the forwarders at the opened driver and initialises it.
HIDDEN CUresult framepipe_bind_cuda(void *driver) {
  void *found;
#define EXPANDED(name) \
  if ((found = dlsym(driver, #name))) slot_##name = found;
#include "symbols.inc"
  CUresult (*init)(unsigned int) = (CUresult(*)(unsigned int))dlsym(driver, "cuInit");
  return init ? init(0) : CUDA_ERROR_NOT_FOUND;
}
