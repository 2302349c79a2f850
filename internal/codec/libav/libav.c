#include "libav.h"

#include <malloc.h>

static int stop_listening(int status) {
  fp_av_listen(NULL);
  return status;
}

#define LOGGED(log, call) (fp_av_listen(log), stop_listening(call))

static int is_set(void *flag) { return __atomic_load_n((int32_t *)flag, __ATOMIC_RELAXED); }

// libavformat builds a sample table in many steps, and glibc would keep several times its size in each thread's arena.
static void release_pages(void) {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

// A shorter table leaves few such pages, and releasing them would only slow the next open.
static int has_long_table(const AVFormatContext *format) {
  enum { LONG_TABLE = 200000 };
  for (unsigned i = 0; i < format->nb_streams; i++)
    if (avformat_index_get_entries_count(format->streams[i]) > LONG_TABLE) return 1;
  return 0;
}

void fp_av_close_input(AVFormatContext *format) {
  int was_long = has_long_table(format);
  avformat_close_input(&format);
  if (was_long) release_pages();
}

int fp_av_open_file(AVFormatContext **format, AVIOContext *file, const AVInputFormat *kind, const char *name_hint, Log *log) {
  if (!(*format = avformat_alloc_context())) return AVERROR(ENOMEM);
  (*format)->pb = file;
  // With no protocol allowed, a playlist or concat script can open nothing else.
  (*format)->protocol_whitelist = av_strdup("none");
  int status = LOGGED(log, avformat_open_input(format, name_hint, kind, NULL));
  if (status >= 0 && has_long_table(*format)) release_pages();
  return status;
}

int fp_av_open(AVFormatContext **format, const char *url, const char *name_hint, int32_t *interrupted, Log *log) {
  AVIOContext *file = NULL;
  int status = avio_open2(&file, url, AVIO_FLAG_READ, &(AVIOInterruptCB){is_set, interrupted}, NULL);
  if (status >= 0) status = fp_av_open_file(format, file, NULL, name_hint, log);
  if (status < 0) avio_close(file);
  return status;
}

// The RTSP demuxer changes its url before it follows a redirect, and asks this before it sends anything.
static int must_stop(void *opaque) {
  Guard *guard = opaque;
  const char *now = guard->opening ? guard->opening->url : NULL;
  int moved = now && strcmp(now, guard->url);
  if (moved) av_strlcpy(guard->moved, now, sizeof guard->moved);
  return moved || is_set(guard->interrupted);
}

int fp_av_open_remote(AVFormatContext **format, const AVInputFormat *kind, const char *url, const char *options, Guard *guard, Log *log) {
  AVDictionary *parsed = NULL;
  int status = av_dict_parse_string(&parsed, options, "=", " ", 0);
  if (status >= 0 && !(*format = avformat_alloc_context())) status = AVERROR(ENOMEM);
  if (status >= 0) {
    (*format)->interrupt_callback = (AVIOInterruptCB){must_stop, guard};
    guard->opening = *format, guard->url = url;
    status = LOGGED(log, avformat_open_input(format, url, kind, &parsed));
    guard->opening = NULL, guard->url = NULL;
  }
  av_dict_free(&parsed);
  return status;
}

int fp_av_probe(AVFormatContext *format, int64_t max_pixels, Log *log) {
  unsigned count = format->nb_streams;
  AVDictionary **options = av_calloc(count + 1, sizeof *options);
  if (!options) return AVERROR(ENOMEM);
  for (unsigned i = 0; i < count; i++) {
    av_dict_set_int(options + i, "max_pixels", max_pixels, 0);
    av_dict_set_int(options + i, "skip_loop_filter", AVDISCARD_ALL, 0);  // The pixels are thrown away.
  }
  int status = LOGGED(log, avformat_find_stream_info(format, options));
  for (unsigned i = 0; i < count; i++) av_dict_free(options + i);
  av_free(options);
  return status;
}

int fp_av_count_keys(AVStream *stream) {
  int keys = 0;
  for (int i = avformat_index_get_entries_count(stream) - 1; i >= 0; i--) keys += avformat_index_get_entry(stream, i)->flags & AVINDEX_KEYFRAME;
  return keys;
}

int fp_av_read(AVFormatContext *format, AVPacket *packet, Log *log) { return LOGGED(log, av_read_frame(format, packet)); }

void fp_av_close(AVFormatContext *format) {
  AVIOContext *file = format->flags & AVFMT_FLAG_CUSTOM_IO ? format->pb : NULL;
  fp_av_close_input(format);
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

int fp_av_order(AVCodecParserContext *parser, AVCodecContext *context, const AVPacket *packet) {
  uint8_t *data;
  int size;
  parser->output_picture_number = INT_MIN;
  av_parser_parse2(parser, context, &data, &size, packet->data, packet->size, AV_NOPTS_VALUE, AV_NOPTS_VALUE, 0);
  return parser->output_picture_number;
}

AVCodecParserContext *fp_av_parser(const AVCodecParameters *stream) { return av_parser_init(stream->codec_id); }

int fp_av_is_key(const AVFrame *frame) {
#ifdef AV_FRAME_FLAG_KEY
  return frame->flags & AV_FRAME_FLAG_KEY;
#else
  return frame->key_frame;
#endif
}

int fp_av_starts_with_key(AVStream *stream) {
  const AVIndexEntry *first = avformat_index_get_entry(stream, 0);
  return first && first->flags & AVINDEX_KEYFRAME;
}

int64_t fp_av_variant_bitrate(const AVStream *stream) {
  const AVDictionaryEntry *entry = av_dict_get(stream->metadata, "variant_bitrate", NULL, 0);
  return entry ? strtoll(entry->value, NULL, 10) : 0;
}

const void *fp_av_side_data(const AVStream *stream, enum AVPacketSideDataType type) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 30, 100)
  const AVCodecParameters *p = stream->codecpar;
  const AVPacketSideData *found = av_packet_side_data_get(p->coded_side_data, p->nb_coded_side_data, type);
  return found ? found->data : NULL;
#else
  return av_stream_get_side_data(stream, type, NULL);
#endif
}

const void *fp_av_cropping(const AVStream *stream) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 10, 100)
  return fp_av_side_data(stream, AV_PKT_DATA_FRAME_CROPPING);
#else
  return NULL;
#endif
}

static int get_cleared_buffer(AVCodecContext *decoder, AVFrame *frame, int flags) {
  int status = avcodec_default_get_buffer2(decoder, frame, flags);
  // The second plane of a picture with a palette is that palette.
  int planes = av_pix_fmt_count_planes(frame->format);
  int blank = decoder->codec_id == AV_CODEC_ID_HEVC ? HEVC_BLANK : 0;
  for (int i = 0; status >= 0 && i < planes && frame->buf[i]; i++) memset(frame->buf[i]->data, blank, frame->buf[i]->size);
  return status;
}

void fp_av_clear_pictures(AVCodecContext *decoder) {
  decoder->get_buffer2 = get_cleared_buffer;
#if LIBAVCODEC_VERSION_MAJOR < 60
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  decoder->thread_safe_callbacks = 1;
#endif
}
