// What the doubles of libcuda, libnvcuvid and libnvjpeg share; it lives in libcuda's.
//
// A broken rule aborts the process instead of returning an error, which backend
// auto would take for a reason to fall back. The environment can hold:
//   DOUBLE_FAIL=function[:n]  that function fails, always or on its n-th call
//   DOUBLE_WRONG=stage        nvdec, kernel or nvjpeg gives wrong pixels
//   DOUBLE_WRONG=tables       nvjpeg gives each picture Huffman tables of its own
//   DOUBLE_WRONG=reconfigure  a reconfigured decoder gives wrong pixels; with growth, only one that has grown
//   DOUBLE_WRONG=decoding     nvjpeg decodes to wrong pixels
//   DOUBLE_WRONG=sharing      imported memory does not show what its exporter writes
//   DOUBLE_WHOLE_CROP=1       the parser reports the left and top crop too, as a later driver may
//   DOUBLE_LATE_STATUS=1      a picture is in progress until it is mapped
//   DOUBLE_CARD_MB=n          the card has that much memory, and to need more breaks a rule; otherwise it claims 2 GiB
//   DOUBLE_ENGINES=n          it has n decode engines; otherwise seven
//   DOUBLE_FRAME_US=n         an engine takes n microseconds for a picture; otherwise none
//   DOUBLE_AV1=1              the card decodes AV1; otherwise it is an H100
//   DOUBLE_DEVICES=n          there are n cards, up to 16; otherwise one
//   CUDA_VISIBLE_DEVICES=i,j  unless it is empty, only these cards are seen, in this order
//   DOUBLE_POISON_WIDTH=n     NVDEC faults on a picture that wide, and every later call of the process fails
//   DOUBLE_REPORT=file        each decode, launch and encode appends a line: the card and the function
#ifndef FRAMEPIPE_DOUBLE_H
#define FRAMEPIPE_DOUBLE_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define GARBAGE 0xa5

_Noreturn void double_violation(const char *function, const char *rule);
#define REQUIRE(condition, rule) ((condition) ? (void)0 : double_violation(__func__, rule))

// Counts a call, and says whether it is to fail.
int double_fails(const char *function);
int double_has_context(void);
// The card whose context is current, or -1.
int double_device(void);
// After a fault, queued work never runs and nothing is freed.
void double_poison(void);
// What a function returns after a fault, and 0 before.
int double_poisoned(const char *function);
#define UNLESS_POISONED() \
  if (double_poisoned(__func__)) return double_poisoned(__func__)
// Opens a function that needs a context and can fail with that code.
#define ENTER(code)                                          \
  REQUIRE(double_has_context(), "no context is current");    \
  UNLESS_POISONED();                                         \
  if (double_fails(__func__)) return code
// Opens a teardown, which needs a context and does its work unless there was a fault.
#define LEAVE()                                              \
  REQUIRE(double_has_context(), "no context is current");    \
  UNLESS_POISONED()
// What a teardown returns. One that is to fail has still done its work, as no caller could do it again.
#define LEFT(code) (double_fails(__func__) ? (code) : 0)

int double_wrong(const char *stage);

// Counters, by name: each function's calls, and each kind of object alive.
// While "engines held" is not zero, cuvidDecodePicture waits.
void double_add(const char *name, long amount);
long double_count(const char *name);
// Makes the n-th call of a function from now fail.
void double_fail(const char *function, long n);

// Device addresses fault when the host touches them; double_host finds the bytes.
uint64_t double_alloc(size_t size);
void double_free(uint64_t address);
uint8_t *double_host(uint64_t address, size_t size);
// Gives the bytes of a file the reserved device address, until double_unmap.
void double_map(uint64_t address, size_t size, int file);
void double_unmap(uint64_t address);
// Takes bytes of the card's memory, or gives them back.
void double_occupy(long bytes);
// An nvJPEG state holds memory of the card, which grows with its largest picture.
void double_grow_scratch(long *held, long pixels);
void double_free_scratch(long held);

// Work on a stream waits until something waits for it. Its data is then freed.
void double_enqueue(void *stream, void (*work)(void *), const void *data, size_t size);
void double_finish(void *stream);
// Finishes every stream of the current card.
void double_finish_all(void);

#endif
