// The virtual memory API. Physical memory is a file, so it lives as long as any process has a handle,
// a descriptor or a mapping of it, and tests can look for it in /proc.
#define _GNU_SOURCE
#include <cuda.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "double.h"

#define GRANULARITY (2 << 20)
// This follows the memory's bytes in its file.
static const long trailer = 0x6d656d6f7279;

typedef struct {
  int file;
  size_t size;
} Handle;

typedef struct Range {
  CUdeviceptr address;
  size_t size;
  // The file is -1 while nothing is mapped.
  Handle mapped;
  int accessible;
  struct Range *next;
} Range;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Range *ranges;

static int duplicate(int file) { return fcntl(file, F_DUPFD_CLOEXEC, 0); }

static CUmemGenericAllocationHandle new_handle(Handle value) {
  Handle *handle = malloc(sizeof *handle);
  *handle = value;
  double_add("live handles", 1);
  return (CUmemGenericAllocationHandle)handle;
}

static int new_file(size_t size) {
  int file = memfd_create("GPU double", MFD_CLOEXEC);
  REQUIRE(pwrite(file, &trailer, sizeof trailer, size) == sizeof trailer, "there is no file for the memory");
  return file;
}

static void check_location(CUmemLocation location) {
  REQUIRE(location.type == CU_MEM_LOCATION_TYPE_DEVICE && location.id == double_device(), "the location is not the current card");
}

static void check_kind(const CUmemAllocationProp *kind) {
  check_location(kind->location);
  REQUIRE(kind->type == CU_MEM_ALLOCATION_TYPE_PINNED && kind->requestedHandleTypes == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, "the memory could not be exported");
  REQUIRE(!kind->win32HandleMetaData && !memcmp(&kind->allocFlags, &(CUmemAllocationProp){0}.allocFlags, sizeof kind->allocFlags), "reserved fields are not zero");
}

static Range *find(CUdeviceptr address, size_t size, int remove) {
  pthread_mutex_lock(&lock);
  Range **link = &ranges;
  while (*link && (*link)->address != address) link = &(*link)->next;
  Range *range = *link;
  REQUIRE(range && range->size == size, "this is not the whole of a reserved range");
  if (remove) *link = range->next;
  pthread_mutex_unlock(&lock);
  return range;
}

CUresult cuMemGetAllocationGranularity(size_t *unit, const CUmemAllocationProp *kind, CUmemAllocationGranularity_flags option) {
  ENTER(CUDA_ERROR_NOT_SUPPORTED);
  check_kind(kind);
  *unit = GRANULARITY;
  return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *kind, unsigned long long flags) {
  ENTER(CUDA_ERROR_OUT_OF_MEMORY);
  check_kind(kind);
  REQUIRE(size && size % GRANULARITY == 0 && !flags, "the size is no multiple of the granularity, or there are flags");
  size_t total;
  if (cuDeviceTotalMem(&total, double_device()) || size > total) return CUDA_ERROR_OUT_OF_MEMORY;
  *handle = new_handle((Handle){new_file(size), size});
  return CUDA_SUCCESS;
}

CUresult cuMemExportToShareableHandle(void *descriptor, CUmemGenericAllocationHandle handle, CUmemAllocationHandleType type, unsigned long long flags) {
  ENTER(CUDA_ERROR_NOT_PERMITTED);
  REQUIRE(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && !flags, "this is not the type that was requested, or there are flags");
  *(int *)descriptor = duplicate(((Handle *)handle)->file);
  return CUDA_SUCCESS;
}

// The descriptor is the pointer's value, and stays the caller's.
CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *descriptor, CUmemAllocationHandleType type) {
  ENTER(CUDA_ERROR_NOT_SUPPORTED);
  const int file = (intptr_t)descriptor;
  struct stat status;
  long found;
  REQUIRE(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && !fstat(file, &status), "this is not a descriptor");
  const size_t size = status.st_size - sizeof trailer;
  REQUIRE(pread(file, &found, sizeof found, size) == sizeof found && found == trailer, "the descriptor was not exported");
  *handle = new_handle((Handle){double_wrong("sharing") ? new_file(size) : duplicate(file), size});
  return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  LEAVE();
  Handle *h = (Handle *)handle;
  // A handle is never freed, so that a second release is noticed.
  REQUIRE(!close(h->file), "the handle has been released");
  h->file = -1;
  double_add("live handles", -1);
  return LEFT(CUDA_ERROR_UNKNOWN);
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr wanted, unsigned long long flags) {
  ENTER(CUDA_ERROR_OUT_OF_MEMORY);
  REQUIRE(size && size % GRANULARITY == 0 && !alignment && !wanted && !flags, "the size is no multiple of the granularity, or there are options");
  *address = (CUdeviceptr)mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Range *range = malloc(sizeof *range);
  pthread_mutex_lock(&lock);
  *range = (Range){.address = *address, .size = size, .mapped.file = -1, .next = ranges};
  ranges = range;
  pthread_mutex_unlock(&lock);
  double_add("live ranges", 1);
  return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle, unsigned long long flags) {
  ENTER(CUDA_ERROR_OUT_OF_MEMORY);
  const Handle *h = (Handle *)handle;
  Range *range = find(address, size, 0);
  REQUIRE(h->file >= 0 && range->mapped.file < 0, "the handle has been released, or the range is mapped already");
  REQUIRE(size == h->size && !offset && !flags, "only the whole of an allocation can be mapped");
  range->mapped = (Handle){duplicate(h->file), size};
  return CUDA_SUCCESS;
}

// Any card may be given access, as where all are peers, so another card's memory goes unnoticed here.
CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access, size_t count) {
  ENTER(CUDA_ERROR_INVALID_DEVICE);
  Range *range = find(address, size, 0);
  REQUIRE(range->mapped.file >= 0 && !range->accessible, "the range is not newly mapped");
  REQUIRE(count == 1 && access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE, "other kinds of access are not modelled");
  check_location(access->location);
  double_map(address, size, range->mapped.file);
  range->accessible = 1;
  return CUDA_SUCCESS;
}

// It does not wait, so work that is still queued finds the memory gone.
CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
  LEAVE();
  Range *range = find(address, size, 0);
  REQUIRE(!close(range->mapped.file), "the range is not mapped");
  if (range->accessible) double_unmap(address);
  range->mapped.file = -1, range->accessible = 0;
  return LEFT(CUDA_ERROR_UNKNOWN);
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
  LEAVE();
  Range *range = find(address, size, 1);
  REQUIRE(range->mapped.file < 0, "the range is still mapped");
  munmap((void *)address, size);
  free(range);
  double_add("live ranges", -1);
  return LEFT(CUDA_ERROR_UNKNOWN);
}
