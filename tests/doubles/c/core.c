// Counters, injected failures and device memory.
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

#include "double.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void double_violation(const char *function, const char *rule) {
  fprintf(stderr, "GPU double: %s: %s\n", function, rule);
  abort();
}

typedef struct {
  char name[64];
  // fail_at is the value at which a call fails, or -1 for every call.
  long value, fail_at;
} Counter;

static Counter *counter(const char *name) {
  static Counter all[256];
  Counter *c = all;
  while (c->name[0] && strcmp(c->name, name)) c++;
  if (!c->name[0]) snprintf(c->name, sizeof c->name, "%s", name);
  return c;
}

static long update(const char *name, long amount, long fail_in, int *fails) {
  pthread_mutex_lock(&lock);
  Counter *c = counter(name);
  long value = c->value += amount;
  if (fail_in) c->fail_at = fail_in < 0 ? -1 : value + fail_in;
  if (fails) *fails = c->fail_at < 0 || c->fail_at == value;
  pthread_mutex_unlock(&lock);
  return value;
}

void double_add(const char *name, long amount) { update(name, amount, 0, NULL); }
long double_count(const char *name) { return update(name, 0, 0, NULL); }
void double_fail(const char *function, long n) { update(function, 0, n, NULL); }

static int report = -1;

// A line is one write, so processes can share the file, and one that is killed loses nothing.
static void report_work(const char *function) {
  if (report >= 0 && (!strcmp(function, "cuvidDecodePicture") || !strcmp(function, "cuLaunchKernel") || !strcmp(function, "nvjpegEncodeYUV")))
    dprintf(report, "%d %s\n", double_device(), function);
}

static _Atomic int poisoned;

void double_poison(void) { poisoned = 1; }

int double_poisoned(const char *function) {
  const int illegal_address = 700, nvjpeg_execution_failed = 6;
  return !poisoned ? 0 : strncmp(function, "nvjpeg", 6) ? illegal_address : nvjpeg_execution_failed;
}

int double_fails(const char *function) {
  int fails;
  update(function, 1, 0, &fails);
  if (fails) double_add("failures", 1);
  else report_work(function);
  return fails;
}

__attribute__((constructor)) static void read_environment(void) {
  char function[64];
  long n = -1;
  if (getenv("DOUBLE_FAIL") && sscanf(getenv("DOUBLE_FAIL"), "%63[^:]:%ld", function, &n) > 0) double_fail(function, n);
  if (!getenv("DOUBLE_REPORT")) return;
  report = open(getenv("DOUBLE_REPORT"), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
  REQUIRE(report >= 0, "DOUBLE_REPORT cannot be written");
}

int double_wrong(const char *stage) { return getenv("DOUBLE_WRONG") && !strcmp(getenv("DOUBLE_WRONG"), stage); }

#define PAGE 4096

// The bytes end just before an unreadable page, which catches a kernel's overrun.
typedef struct Allocation {
  uint8_t *address, *mapping, *bytes;
  size_t size, mapped;
  int device;
  struct Allocation *next;
} Allocation;

static Allocation *allocations;

void double_occupy(long bytes) {
  const char *card = getenv("DOUBLE_CARD_MB");
  const long context_mb = 400, used = update("device bytes", bytes, 0, NULL);
  REQUIRE(!card || used <= (atol(card) - context_mb) * 1000 * 1000, "the card's memory is used up");
}

void double_grow_scratch(long *held, long pixels) {
  // The higher of the figures that users report.
  const long needed = 40L * 1000 * 1000 + 30 * pixels;
  if (needed <= *held) return;
  double_occupy(needed - *held);
  double_add("scratch bytes", needed - *held);
  *held = needed;
}

void double_free_scratch(long held) {
  double_occupy(-held);
  double_add("scratch bytes", -held);
}

static void remember(Allocation *a) {
  a->device = double_device();
  pthread_mutex_lock(&lock);
  a->next = allocations, allocations = a;
  pthread_mutex_unlock(&lock);
}

uint64_t double_alloc(size_t size) {
  double_occupy(size);
  Allocation *a = calloc(1, sizeof *a);
  size_t aligned = (size + 255) / 256 * 256;
  a->size = size, a->mapped = (size + PAGE - 1) / PAGE * PAGE + PAGE;
  a->address = mmap(NULL, a->mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  a->mapping = mmap(NULL, a->mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(a->mapping + a->mapped - PAGE, PAGE, PROT_NONE);
  a->bytes = memset(a->mapping + a->mapped - PAGE - aligned, GARBAGE, aligned);
  remember(a);
  double_add("live memory", 1);
  return (uint64_t)a->address;
}

// Returns with the lock held.
static Allocation **find(uint64_t address, size_t size) {
  pthread_mutex_lock(&lock);
  Allocation **a = &allocations;
  while (*a && (address < (uint64_t)(*a)->address || address + size > (uint64_t)(*a)->address + (*a)->size)) a = &(*a)->next;
  REQUIRE(*a, "the range is not in live device memory");
  REQUIRE((*a)->device == double_device(), "the memory is another card's");
  return a;
}

static Allocation *forget(uint64_t address) {
  Allocation **link = find(address, 1), *a = *link;
  *link = a->next;
  pthread_mutex_unlock(&lock);
  REQUIRE(address == (uint64_t)a->address, "this is not the start of an allocation");
  return a;
}

void double_map(uint64_t address, size_t size, int file) {
  Allocation *a = calloc(1, sizeof *a);
  a->address = (uint8_t *)address, a->size = size;
  a->bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  REQUIRE(a->bytes != MAP_FAILED, "the memory cannot be mapped");
  remember(a);
}

void double_unmap(uint64_t address) {
  Allocation *a = forget(address);
  munmap(a->bytes, a->size);
  free(a);
}

void double_free(uint64_t address) {
  Allocation *a = forget(address);
  REQUIRE(a->mapping, "this memory was mapped, not allocated");
  double_occupy(-(long)a->size);
  munmap(a->address, a->mapped);
  munmap(a->mapping, a->mapped);
  free(a);
  double_add("live memory", -1);
}

uint8_t *double_host(uint64_t address, size_t size) {
  Allocation *a = *find(address, size);
  uint8_t *bytes = a->bytes + (address - (uint64_t)a->address);
  pthread_mutex_unlock(&lock);
  return bytes;
}
