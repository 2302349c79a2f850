// floor does a job with libavcodec and libjpeg-turbo alone, on all cores: no colour
// conversion, no files written, and no picture decoded that a plain reading of the GOPs can spare.
//
//   floor decode|encode PLAN
//
// PLAN has two lines for each GOP: its file; then its key frame's timestamp, the number of
// wanted frames and their timestamps, rising. floor prints how many frames it got.

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>

#include <jpeglib.h>

typedef struct {
  char *path;
  int64_t key, *wanted;
  int count;
} Gop;

static void check(int status, const char *what) {
  if (status >= 0) return;
  fprintf(stderr, "floor: %s: %s\n", what, av_err2str(status));
  exit(1);
}

static int read_plan(const char *path, Gop **gops) {
  FILE *plan = fopen(path, "r");
  check(plan ? 0 : AVERROR(errno), path);
  int count = 0;
  for (Gop gop; fscanf(plan, " %m[^\n] %" SCNd64 " %d", &gop.path, &gop.key, &gop.count) == 3; count++) {
    gop.wanted = calloc(gop.count, sizeof *gop.wanted);
    for (int i = 0; i < gop.count; i++) check(fscanf(plan, "%" SCNd64, &gop.wanted[i]) == 1 ? 0 : AVERROR_INVALIDDATA, path);
    *gops = realloc(*gops, (count + 1) * sizeof gop);
    (*gops)[count] = gop;
  }
  fclose(plan);
  return count;
}

static bool wants(const Gop *gop, int64_t stamp) {
  for (int i = 0; i < gop->count; i++)
    if (gop->wanted[i] == stamp) return true;
  return false;
}

// The frame is 8-bit 4:2:0. libjpeg reads whole blocks, which the rows' padding covers.
static void encode(const AVFrame *frame) {
  static _Thread_local unsigned char *buffer;
  static _Thread_local unsigned long capacity;
  unsigned long size = 3ul * frame->width * frame->height + 4096;
  if (size > capacity) buffer = realloc(buffer, capacity = size);

  struct jpeg_error_mgr errors;
  struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&jpeg);
  unsigned char *output = buffer;
  jpeg_mem_dest(&jpeg, &output, &size);
  jpeg.image_width = frame->width, jpeg.image_height = frame->height;
  jpeg.input_components = 3, jpeg.in_color_space = JCS_YCbCr;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, 90, TRUE);
  jpeg.raw_data_in = TRUE;
  jpeg_start_compress(&jpeg, TRUE);
  JSAMPROW rows[3][16];
  while (jpeg.next_scanline < jpeg.image_height) {
    for (int row = 0; row < 16; row++) {
      int y = FFMIN((int)jpeg.next_scanline + row, frame->height - 1);
      rows[0][row] = frame->data[0] + y * frame->linesize[0];
      for (int plane = 1; plane < 3; plane++) rows[plane][row / 2] = frame->data[plane] + y / 2 * frame->linesize[plane];
    }
    jpeg_write_raw_data(&jpeg, (JSAMPARRAY[]){rows[0], rows[1], rows[2]}, 16);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
}

// Takes what the decoder has ready, and returns how many of those frames were wanted.
static int receive(AVCodecContext *decoder, const Gop *gop, bool encoding) {
  int got = 0;
  AVFrame *frame = av_frame_alloc();
  while (avcodec_receive_frame(decoder, frame) == 0) {
    if (!wants(gop, frame->pts)) continue;
    got++;
    if (!encoding) continue;
    AVFrame *held = av_frame_clone(frame);
    // With a core for each decoder, the frame is best encoded here, while it is in the cache.
#pragma omp task firstprivate(held) if (decoder->thread_count > 1)
    {
      encode(held);
      av_frame_free(&held);
    }
  }
  av_frame_free(&frame);
  return got;
}

static int decode(const Gop *gop, int threads, bool encoding) {
  AVFormatContext *file = NULL;
  check(avformat_open_input(&file, gop->path, NULL, NULL), gop->path);
  unsigned stream = 0;
  while (stream < file->nb_streams && file->streams[stream]->codecpar->codec_type != AVMEDIA_TYPE_VIDEO) stream++;
  check(stream < file->nb_streams ? 0 : AVERROR_STREAM_NOT_FOUND, gop->path);
  const AVCodecParameters *parameters = file->streams[stream]->codecpar;
  AVCodecContext *decoder = avcodec_alloc_context3(avcodec_find_decoder(parameters->codec_id));
  check(avcodec_parameters_to_context(decoder, parameters), gop->path);
  decoder->thread_count = threads;
  check(avcodec_open2(decoder, NULL, NULL), gop->path);
  check(av_seek_frame(file, stream, gop->key, AVSEEK_FLAG_BACKWARD), gop->path);

  int got = 0;
  AVPacket *packet = av_packet_alloc();
  for (int sent = 0; sent < gop->count && av_read_frame(file, packet) == 0; av_packet_unref(packet)) {
    if (packet->stream_index != (int)stream) continue;
    bool wanted = wants(gop, packet->pts);
    sent += wanted;
    decoder->skip_frame = wanted ? AVDISCARD_DEFAULT : AVDISCARD_NONREF;
    check(avcodec_send_packet(decoder, packet), gop->path);
    got += receive(decoder, gop, encoding);
  }
  check(avcodec_send_packet(decoder, NULL), gop->path);
  got += receive(decoder, gop, encoding);
  av_packet_free(&packet);
  avcodec_free_context(&decoder);
  avformat_close_input(&file);
  return got;
}

int main(int argc, char **argv) {
  if (argc != 3 || (strcmp(argv[1], "decode") && strcmp(argv[1], "encode"))) {
    fputs("usage: floor decode|encode PLAN\n", stderr);
    return 2;
  }
  av_log_set_level(AV_LOG_FATAL);
  Gop *gops = NULL;
  int count = read_plan(argv[2], &gops), frames = 0;
  check(count ? 0 : AVERROR_INVALIDDATA, argv[2]);
  // Independent decoders are the faster, but a few GOPs that do not divide among the cores need frame threads to fill them.
  int cores = omp_get_max_threads();
  int threads = count % cores == 0 || count >= 3 * cores ? 1 : FFMIN(FFMAX((cores + count - 1) / count, 2), 16);
#pragma omp parallel for schedule(dynamic) reduction(+ : frames)
  for (int i = 0; i < count; i++) frames += decode(&gops[i], threads, !strcmp(argv[1], "encode"));
  printf("{\"frames\": %d}\n", frames);
}
