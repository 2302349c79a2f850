#ifndef FRAMEPIPE_LIBAV_H
#define FRAMEPIPE_LIBAV_H

#include <libavcodec/avcodec.h>
#include <libavcodec/bsf.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/dovi_meta.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#include "avlog/avlog.h"

enum { AV_AGAIN = AVERROR(EAGAIN), AV_END = AVERROR_EOF, AV_INVALID = AVERROR_INVALIDDATA, AV_IO = AVERROR(EIO) };
enum { HEVC_BLANK = 1 };
enum { AV_UNAUTHORIZED = AVERROR_HTTP_UNAUTHORIZED, AV_FORBIDDEN = AVERROR_HTTP_FORBIDDEN, AV_NO_PROTOCOL = AVERROR_PROTOCOL_NOT_FOUND };

// What ends the calls of a demuxer that makes its own connections. It must outlast that demuxer.
typedef struct {
  int32_t *interrupted;
  // These are set while it is being opened.
  AVFormatContext *opening;
  const char *url;
  // Where the server has redirected it to.
  char moved[4096];
} Guard;

// source.c: a source is the handle of a Go value, and its length is negative if unknown.
int fp_av_open_source(AVFormatContext **format, uintptr_t source, int64_t length, const AVInputFormat *kind, const char *name_hint, Log *log);
void fp_av_close_source(AVFormatContext *format);

// Opens a file, which stays the caller's to close. Its kind is found if that is NULL.
int fp_av_open_file(AVFormatContext **format, AVIOContext *file, const AVInputFormat *kind, const char *name_hint, Log *log);
// Opens the one file at url. Reading it fails from when interrupted is set.
int fp_av_open(AVFormatContext **format, const char *url, const char *name_hint, int32_t *interrupted, Log *log);
// Opens a url with a demuxer that makes its own connections. It fails if the demuxer turns to another url.
int fp_av_open_remote(AVFormatContext **format, const AVInputFormat *kind, const char *url, const char *options, Guard *guard, Log *log);
// Finds the streams' parameters, decoding no picture of more than max_pixels.
int fp_av_probe(AVFormatContext *format, int64_t max_pixels, Log *log);
int fp_av_read(AVFormatContext *format, AVPacket *packet, Log *log);
int fp_av_count_keys(AVStream *stream);
// Closes the demuxer, but not a file that was given to it.
void fp_av_close_input(AVFormatContext *format);
void fp_av_close(AVFormatContext *format);
int fp_av_convert(AVFrame *frame, enum AVPixelFormat format, struct SwsContext **scaler);
// Returns the picture order count of an H.264 or HEVC packet, or INT_MIN.
int fp_av_order(AVCodecParserContext *parser, AVCodecContext *context, const AVPacket *packet);
// Returns the bandwidth that a playlist gives for a stream, or 0.
int fp_av_starts_with_key(AVStream *stream);
int64_t fp_av_variant_bitrate(const AVStream *stream);

// These differ between FFmpeg's versions.
AVCodecParserContext *fp_av_parser(const AVCodecParameters *stream);
int fp_av_is_key(const AVFrame *frame);
const void *fp_av_side_data(const AVStream *stream, enum AVPacketSideDataType type);
// Returns the container's crop at the top, bottom, left and right as four little-endian words, or NULL.
const void *fp_av_cropping(const AVStream *stream);
// Has the decoder clear each picture before it decodes into it. HEVC's bytes are set to HEVC_BLANK, and others to 0.
void fp_av_clear_pictures(AVCodecContext *decoder);

#endif
