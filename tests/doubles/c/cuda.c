// The driver API: devices, contexts by thread, memory and copies.
// Only the names that cuda.h asks for exist, so a legacy entry point is not found.
#include <cuda.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "double.h"

// The process that called cuInit. One that is forked from it cannot use CUDA.
static pid_t initialised;
static int devices = 1;

#define MAX_DEVICES 16
#define MAX_DEPTH 16

// Which of the host's cards each ordinal means to this process.
static int cards[MAX_DEVICES];

static struct CUctx_st {
  int active;
} primaries[MAX_DEVICES];
static __thread CUcontext contexts[MAX_DEPTH];
static __thread int context_depth;

int double_has_context(void) { return context_depth > 0; }
int double_device(void) { return context_depth > 0 ? contexts[context_depth - 1] - primaries : -1; }

#define ENTER_WITHOUT_CONTEXT()                                                 \
  REQUIRE(initialised == getpid(), "cuInit has not succeeded in this process"); \
  if (double_fails(__func__)) return CUDA_ERROR_UNKNOWN

CUresult cuInit(unsigned flags) {
  if (initialised) return initialised == getpid() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
  if (getenv("DOUBLE_DEVICES")) devices = atoi(getenv("DOUBLE_DEVICES"));
  REQUIRE(devices >= 0 && devices <= MAX_DEVICES, "DOUBLE_DEVICES is out of range");
  for (int i = 0; i < devices; i++) cards[i] = i;
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  if (visible && *visible) {
    int seen = 0, card, length;
    for (; seen < devices && sscanf(visible, "%d%n", &card, &length) == 1 && card >= 0 && card < devices; visible += length + (visible[length] == ','))
      cards[seen++] = card;
    devices = seen;
  }
  if (double_fails(__func__) || !devices) return CUDA_ERROR_NO_DEVICE;
  initialised = getpid();
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  if (double_fails(__func__)) return CUDA_ERROR_INVALID_VALUE;
  *text = error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "a failure from the test double";
  if (error == CUDA_ERROR_ILLEGAL_ADDRESS) *text = "an illegal memory access was encountered";
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
  if (double_fails(__func__)) return CUDA_ERROR_UNKNOWN;
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  ENTER_WITHOUT_CONTEXT();
  *count = devices;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  ENTER_WITHOUT_CONTEXT();
  *device = ordinal;
  return ordinal >= devices ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  ENTER_WITHOUT_CONTEXT();
  snprintf(name, size, "Test double");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
  ENTER_WITHOUT_CONTEXT();
  memset(uuid, 'A' + cards[device], sizeof *uuid);
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  ENTER_WITHOUT_CONTEXT();
  *bytes = getenv("DOUBLE_CARD_MB") ? atol(getenv("DOUBLE_CARD_MB")) * 1000 * 1000 : 2L << 30;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  ENTER_WITHOUT_CONTEXT();
  UNLESS_POISONED();
  *context = primaries + device;
  (*context)->active = 1;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
  ENTER_WITHOUT_CONTEXT();
  *flags = 0, *active = primaries[device].active;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
  ENTER_WITHOUT_CONTEXT();
  REQUIRE(!primaries[device].active, "the context has other users");
  double_add("contexts that sleep", flags == CU_CTX_SCHED_BLOCKING_SYNC);
  double_add("contexts that spin", flags == CU_CTX_SCHED_SPIN);
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  REQUIRE(initialised == getpid(), "the context is another process's");
  REQUIRE(context >= primaries && context < primaries + devices, "this is not a primary context");
  REQUIRE(context_depth < MAX_DEPTH, "contexts are pushed and not popped");
  if (double_fails(__func__)) return CUDA_ERROR_UNKNOWN;
  contexts[context_depth++] = context;
  double_add("live pushes", 1);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  REQUIRE(context_depth-- > 0, "this thread pushed no context");
  double_add("live pushes", -1);
  if (context) *context = contexts[context_depth];
  return LEFT(CUDA_ERROR_UNKNOWN);
}

CUresult cuCtxSynchronize(void) {
  // Only the Python package imports memory, and it cannot know the streams that read it.
  REQUIRE(double_count("cuMemImportFromShareableHandle"), "this waits for the whole device");
  ENTER(CUDA_ERROR_UNKNOWN);
  double_finish_all();
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t size) {
  ENTER(CUDA_ERROR_OUT_OF_MEMORY);
  REQUIRE(size > 0, "the size is zero");
  *pointer = double_alloc(size);
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr pointer) {
  LEAVE();
  double_add("frees", 1);
  double_free(pointer);
  return LEFT(CUDA_ERROR_UNKNOWN);
}

#define MAX_PINNED 1024
static struct {
  _Atomic uintptr_t start;
  _Atomic size_t size;
} pinned[MAX_PINNED];

static int is_pinned(const void *address) {
  for (int i = 0; i < MAX_PINNED; i++)
    if ((uintptr_t)address - pinned[i].start < pinned[i].size) return 1;
  return 0;
}

CUresult cuMemAllocHost(void **pointer, size_t size) {
  ENTER(CUDA_ERROR_OUT_OF_MEMORY);
  *pointer = memset(malloc(size), GARBAGE, size);
  int i = 0;
  while (!atomic_compare_exchange_strong(&pinned[i].start, &(uintptr_t){0}, (uintptr_t)*pointer))
    REQUIRE(++i < MAX_PINNED, "too much memory is pinned");
  pinned[i].size = size;
  double_add("live pinned", 1);
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *pointer) {
  LEAVE();
  double_add("frees", 1);
  for (int i = 0; i < MAX_PINNED; i++)
    if (pinned[i].start == (uintptr_t)pointer) {
      pinned[i].size = 0;
      pinned[i].start = 0;
    }
  free(pointer);
  double_add("live pinned", -1);
  return LEFT(CUDA_ERROR_UNKNOWN);
}

static void copy(void *data) {
  const CUDA_MEMCPY2D *c = data;
  size_t width = c->WidthInBytes, last = c->Height - 1;
  const uint8_t *from = c->srcMemoryType == CU_MEMORYTYPE_HOST ? c->srcHost : double_host(c->srcDevice, last * c->srcPitch + width);
  uint8_t *to = c->dstMemoryType == CU_MEMORYTYPE_HOST ? c->dstHost : double_host(c->dstDevice, last * c->dstPitch + width);
  for (size_t y = 0; y <= last; y++) memcpy(to + y * c->dstPitch, from + y * c->srcPitch, width);
  if (c->dstMemoryType == CU_MEMORYTYPE_HOST) double_add("bytes downloaded", width * c->Height);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *c, CUstream stream) {
  ENTER(CUDA_ERROR_UNKNOWN);
  REQUIRE(c->Height > 0 && c->WidthInBytes <= c->srcPitch && c->WidthInBytes <= c->dstPitch, "a row is longer than the pitch");
  REQUIRE(!(c->srcXInBytes | c->srcY | c->dstXInBytes | c->dstY), "offsets are not modelled");
  const void *host = c->srcMemoryType == CU_MEMORYTYPE_HOST ? c->srcHost : c->dstMemoryType == CU_MEMORYTYPE_HOST ? c->dstHost : NULL;
  double_add("pageable planes", host && !is_pinned(host));
  double_enqueue(stream, copy, c, sizeof *c);
  return CUDA_SUCCESS;
}

// It does not wait for non-blocking streams, and there are no others.
CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
  ENTER(CUDA_ERROR_UNKNOWN);
  memcpy(to, double_host(from, size), size);
  return CUDA_SUCCESS;
}

static CUresult copy_bytes(CUDA_MEMCPY2D c, size_t size, CUstream stream) {
  c.dstMemoryType = CU_MEMORYTYPE_DEVICE, c.WidthInBytes = size, c.Height = 1;
  double_enqueue(stream, copy, &c, sizeof c);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
  ENTER(CUDA_ERROR_UNKNOWN);
  return copy_bytes((CUDA_MEMCPY2D){.dstDevice = to, .srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = from}, size, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  ENTER(CUDA_ERROR_UNKNOWN);
  return copy_bytes((CUDA_MEMCPY2D){.dstDevice = to, .srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = from}, size, stream);
}
