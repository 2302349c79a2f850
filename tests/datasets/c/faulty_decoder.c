// A decoder that dies on some videos, for LD_PRELOAD. FAULTY_CRASH_WIDTH and FAULTY_HANG_WIDTH
// say which: it takes a few packets of one with that width first.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <libavcodec/avcodec.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int has_width(const AVCodecContext *context, const char *variable) {
  const char *width = getenv(variable);
  return width && atoi(width) == context->width;
}

// framepipe looks for FFmpeg's functions in the library that it opens. It gets this one, which is linked to FFmpeg.
void *dlopen(const char *name, int flags) {
  Dl_info own;
  if (name && strstr(name, "libavformat") && dladdr(has_width, &own)) name = own.dli_fname;
  void *(*real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
  return real(name, flags);
}

int avcodec_send_packet(AVCodecContext *context, const AVPacket *packet) {
  static atomic_int packets;
  static volatile int *volatile nowhere;
  int crashes = has_width(context, "FAULTY_CRASH_WIDTH"), hangs = has_width(context, "FAULTY_HANG_WIDTH");
  if ((crashes || hangs) && ++packets > 3) {
    usleep(100000);
    if (crashes) *nowhere = 0;
    for (;;) pause();
  }
  int (*real)(AVCodecContext *, const AVPacket *) = dlsym(RTLD_NEXT, "avcodec_send_packet");
  return real(context, packet);
}
