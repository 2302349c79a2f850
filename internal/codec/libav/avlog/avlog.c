// FFmpeg has one log for the process, and says some things nowhere else.
#include "avlog.h"

#include <libavformat/avformat.h>
#include <libavutil/avstring.h>

static __thread Log *listening;

void fp_av_listen(Log *log) { listening = log; }

// Other code in the process has decoders too, with opaque values of its own.
#define OUR_MARK 0xf9a3
#define MARK_SHIFT 48

void fp_av_watch(AVCodecContext *decoder, Faults *faults) {
  decoder->opaque = (void *)((uintptr_t)faults | (uintptr_t)OUR_MARK << MARK_SHIFT);
}

Faults fp_av_take_faults(Faults *faults) {
  return (Faults){__atomic_exchange_n(&faults->concealed, 0, __ATOMIC_RELAXED), __atomic_exchange_n(&faults->missing, 0, __ATOMIC_RELAXED)};
}

// Most of what decoders call errors is harmless. These mean wrong pixels, and the
// frame's own flags miss them: always in HEVC and JPEG, and at random with threads.
static void note_fault(const AVCodecContext *decoder, const char *format) {
  uintptr_t opaque = (uintptr_t)decoder->opaque;
  if (opaque >> MARK_SHIFT != OUR_MARK) return;
  Faults *faults = (Faults *)(opaque & ~((uintptr_t)OUR_MARK << MARK_SHIFT));
  int jpeg = decoder->codec_id == AV_CODEC_ID_MJPEG;
  if (av_strstart(format, "concealing %d DC", NULL) || av_strstart(format, "Error parsing NAL unit", NULL) ||
      av_strstart(format, "The cu_qp_delta", NULL) || av_strstart(format, "CABAC_MAX_BIN", NULL) ||
      (jpeg && (av_strstart(format, "overread %d", NULL) || av_strstart(format, "error y=", NULL))))
    __atomic_store_n(&faults->concealed, 1, __ATOMIC_RELAXED);
  if (av_strstart(format, "Frame num gap", NULL) || av_strstart(format, "Could not find ref with POC", NULL))
    __atomic_store_n(&faults->missing, 1, __ATOMIC_RELAXED);
}

static void note_network(Log *log, const char *format) {
  if (av_strstart(format, "Failed to resolve hostname", NULL)) log->unresolved = 1;
  if (av_strstart(format, "RTP: missed", NULL)) log->missed = 1;
  if (av_strstart(format, "Failed to open segment", NULL) || strstr(format, ": partial file")) log->broken = 1;
}

// The picture is whole: it has one table for all of its planes, which JPEG allows.
static int is_harmless(const char *line) { return av_strstart(line, "Invalid RTP/JPEG packet. Invalid qtable length 64", NULL); }

static void hear(void *context, int level, const char *format, va_list arguments) {
  if (level >= AV_LOG_TRACE) return; // Opening an MP4 file sends several of these for each sample.
  const AVClass *class = context ? *(const AVClass **)context : NULL;
  if (class == avcodec_get_class()) note_fault(context, format);
  Log *log = listening;
  if (log && av_strstart(format, "Unknown/unsupported AVCodecID %s", NULL)) {
    log->vvc |= !strcmp(va_arg(arguments, const char *), "V_MPEGI/ISO/VVC");
    return;
  }
  if (!log || level > AV_LOG_WARNING) return;
  note_network(log, format);
  if (level > AV_LOG_ERROR) return;
  vsnprintf(log->last, LOG_LINE_SIZE, format, arguments);
  if (class == avformat_get_class() && !log->demuxer[0] && !is_harmless(log->last)) strcpy(log->demuxer, log->last);
  if (!log->width) sscanf(log->last, "Picture size %ux%u", &log->width, &log->height);
}

void fp_av_take_log(void) { av_log_set_callback(hear); }
