#include "libav.h"

// FFmpeg's error codes say little ("Invalid data"); the cause is in its log.
static __thread char *problem_line;

static void keep_problem(void *context, int level, const char *format, va_list arguments) {
  (void)context;
  if (problem_line && level <= AV_LOG_ERROR) vsnprintf(problem_line, LOG_LINE_SIZE, format, arguments);
}

void fp_av_init(void) { av_log_set_callback(keep_problem); }

int fp_av_open(AVFormatContext **format, const char *url, const char *name_hint, char *problem) {
  AVIOContext *file = NULL;
  int status = avio_open(&file, url, AVIO_FLAG_READ);
  if (status < 0) return status;
  if (!(*format = avformat_alloc_context())) {
    avio_close(file);
    return AVERROR(ENOMEM);
  }
  (*format)->pb = file;
  // With no protocol allowed, a playlist or concat script can open nothing else.
  (*format)->protocol_whitelist = av_strdup("none");
  problem_line = problem;
  status = avformat_open_input(format, name_hint, NULL, NULL);
  problem_line = NULL;
  if (status < 0) avio_close(file);
  return status;
}

void fp_av_close(AVFormatContext *format) {
  AVIOContext *file = format->pb;
  avformat_close_input(&format);
  avio_close(file);
}

// Rewrites a frame in another layout, leaving its range and matrix as they are.
int fp_av_convert(AVFrame *frame, enum AVPixelFormat format, struct SwsContext **scaler) {
  *scaler = sws_getCachedContext(*scaler, frame->width, frame->height, frame->format, frame->width, frame->height,
                                 format, SWS_BILINEAR | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT, NULL, NULL, NULL);
  if (!*scaler) return AVERROR(ENOSYS);
  const int *matrix = sws_getCoefficients(SWS_CS_DEFAULT);
  int full = frame->color_range == AVCOL_RANGE_JPEG;
  sws_setColorspaceDetails(*scaler, matrix, full, matrix, full, 0, 1 << 16, 1 << 16);

  AVFrame *converted = av_frame_alloc();
  if (!converted) return AVERROR(ENOMEM);
  converted->format = format, converted->width = frame->width, converted->height = frame->height;
  int status = av_frame_copy_props(converted, frame);
  if (status >= 0) status = sws_scale_frame(*scaler, converted, frame);
  if (status >= 0) {
    av_frame_unref(frame);
    av_frame_move_ref(frame, converted);
  }
  av_frame_free(&converted);
  return status;
}
