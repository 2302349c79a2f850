// Lets libavformat read from Go.
#include "libav.h"

#include "_cgo_export.h"

static int read_source(void *source, uint8_t *to, int size) { return fpAVRead((uintptr_t)source, to, size); }

static int64_t seek_source(void *source, int64_t offset, int whence) { return fpAVSeek((uintptr_t)source, offset, whence); }

static void free_source(AVIOContext *file) {
  av_free(file->buffer);
  avio_context_free(&file);
}

int fp_av_open_source(AVFormatContext **format, uintptr_t source, int64_t length, const AVInputFormat *kind, const char *name_hint, Log *log) {
  // The size of a local file's buffer, so that demuxers see the same.
  const int size = 32768;
  uint8_t *buffer = av_malloc(size);
  AVIOContext *file = buffer ? avio_alloc_context(buffer, size, 0, (void *)source, read_source, NULL, seek_source) : NULL;
  if (!file) {
    av_free(buffer);
    return AVERROR(ENOMEM);
  }
  // Demuxers that may seek go looking for the end, which such a file may never reach.
  if (length < 0) file->seekable = 0;
  int status = fp_av_open_file(format, file, kind, name_hint, log);
  if (status < 0) free_source(file);
  return status;
}

void fp_av_close_source(AVFormatContext *format) {
  AVIOContext *file = format->pb;
  fp_av_close_input(format);
  free_source(file);
}
