// NVDEC's decoder, with an H100's limits. A mapped surface has a padded pitch,
// garbage around the picture, and its pixels only once its stream has run.
#include <unistd.h>

#include "nvcuvid.h"

typedef struct {
  CUVIDDECODECREATEINFO info;
  AVBufferRef *surfaces[MAX_SURFACES];
  // Pictures are decoded in order. These count them: in all, up to each surface's, and up to
  // the last that the caller has seen finished.
  long submitted, numbers[MAX_SURFACES], seen_finished;
  // When the last picture will be done, and each surface's.
  long busy_until, done_at[MAX_SURFACES];
  int asked[MAX_SURFACES];
  long parser;
  // The stream of the last map, and how much of its work on the output surface is still to run.
  void *stream;
  _Atomic int queued, reading[MAX_SURFACES];
  uint64_t output;
  unsigned pitch, mapped;
  size_t size;
  // occupied is the card's memory that the surfaces hold.
  long occupied;
  int wrong, broken;
} Decoder;

static CUVIDDECODECAPS capabilities(cudaVideoCodec codec, cudaVideoChromaFormat chroma, unsigned extra_bits) {
  int is_420 = chroma == cudaVideoChromaFormat_420, is_444 = chroma == cudaVideoChromaFormat_444, supported = 0;
  CUVIDDECODECAPS caps = {.eCodecType = codec, .eChromaFormat = chroma, .nBitDepthMinus8 = extra_bits};
  unsigned min_width = 128, min_height = 128, max = 8192;
  if (codec == cudaVideoCodec_H264 || codec == cudaVideoCodec_VP8) supported = is_420 && !extra_bits, min_width = 48, min_height = 16, max = 4096;
  if (codec == cudaVideoCodec_HEVC) supported = is_420 || is_444, min_width = min_height = 144;
  if (codec == cudaVideoCodec_VP9) supported = is_420;
  if (codec == cudaVideoCodec_AV1) supported = is_420 && getenv("DOUBLE_AV1");
  if (!supported) return caps;
  caps.bIsSupported = 1, caps.nMinWidth = min_width, caps.nMinHeight = min_height;
  caps.nNumNVDECs = engine_count();
  caps.nMaxWidth = caps.nMaxHeight = max, caps.nMaxMBCount = max * max / 256;
  caps.nOutputFormatMask = 1 << ((is_444 ? cudaVideoSurfaceFormat_YUV444 : cudaVideoSurfaceFormat_NV12) + !!extra_bits);
  return caps;
}

CUresult cuvidGetDecoderCaps(CUVIDDECODECAPS *caps) {
  ENTER(ERROR_NO_DEVICE);
  REQUIRE_ZERO(caps->reserved1);
  *caps = capabilities(caps->eCodecType, caps->eChromaFormat, caps->nBitDepthMinus8);
  return CUDA_SUCCESS;
}

static size_t surface_size(const Decoder *d, size_t rows) {
  return d->pitch * rows * (d->info.ChromaFormat == cudaVideoChromaFormat_444 ? 6 : 3) / 2;
}

// Surfaces take the memory of the largest size, whatever the present one.
static void occupy_surfaces(Decoder *d, long count) {
  long bytes = count * surface_size(d, d->info.ulMaxHeight);
  double_occupy(bytes - d->occupied);
  d->occupied = bytes;
  for (int i = 0; i < MAX_SURFACES; i++) av_buffer_unref(&d->surfaces[i]);
}

CUresult cuvidCreateDecoder(CUvideodecoder *handle, CUVIDDECODECREATEINFO *info) {
  ENTER(ERROR_OUT_OF_MEMORY);
  CUVIDDECODECAPS caps = capabilities(info->CodecType, info->ChromaFormat, info->bitDepthMinus8);
  REQUIRE(caps.nOutputFormatMask & 1 << info->OutputFormat, "the capabilities rule this format out");
  REQUIRE(info->ulWidth >= caps.nMinWidth && info->ulWidth <= caps.nMaxWidth && info->ulHeight >= caps.nMinHeight &&
              info->ulHeight <= caps.nMaxHeight, "the capabilities rule this size out");
  REQUIRE(info->ulNumDecodeSurfaces <= MAX_SURFACES && info->ulNumOutputSurfaces > 0, "the number of surfaces is out of range");
  REQUIRE(info->ulTargetWidth == info->ulWidth && info->ulTargetHeight == info->ulHeight, "the decoder would resample");
  REQUIRE(info->DeinterlaceMode == cudaVideoDeinterlaceMode_Weave, "the decoder would deinterlace");
  REQUIRE_ZERO(info->display_area);
  REQUIRE_ZERO(info->target_rect);
  REQUIRE_ZERO(info->Reserved1);
  REQUIRE_ZERO(info->Reserved2);
  Decoder *d = *handle = calloc(1, sizeof *d);
  d->info = *info;
  if (!info->ulMaxWidth) d->info.ulMaxWidth = info->ulWidth;
  if (!info->ulMaxHeight) d->info.ulMaxHeight = info->ulHeight;
  REQUIRE(d->info.ulMaxWidth >= info->ulWidth && d->info.ulMaxWidth <= caps.nMaxWidth && d->info.ulMaxHeight >= info->ulHeight &&
              d->info.ulMaxHeight <= caps.nMaxHeight, "the largest size is out of range");
  d->pitch = FFALIGN(d->info.ulMaxWidth * (info->bitDepthMinus8 ? 2 : 1) + 1, 512);
  d->size = surface_size(d, info->ulHeight);
  d->output = double_alloc(surface_size(d, d->info.ulMaxHeight));
  occupy_surfaces(d, info->ulNumDecodeSurfaces);
  double_add("live decoders", 1);
  return CUDA_SUCCESS;
}

static int is_idle(const Decoder *d) { return !d->mapped && !d->queued && d->seen_finished == d->submitted; }

// The pictures are lost, and a decoder that it fails for can only be destroyed.
CUresult cuvidReconfigureDecoder(CUvideodecoder handle, CUVIDRECONFIGUREDECODERINFO *info) {
  Decoder *d = handle;
  REQUIRE(!d->broken++, "an earlier reconfiguration failed");
  ENTER(ERROR_OUT_OF_MEMORY);
  CUVIDDECODECAPS caps = capabilities(d->info.CodecType, d->info.ChromaFormat, d->info.bitDepthMinus8);
  REQUIRE(is_idle(d), "the decoder still has work in flight");
  REQUIRE(info->ulWidth <= d->info.ulMaxWidth && info->ulHeight <= d->info.ulMaxHeight, "the decoder was made for smaller pictures");
  REQUIRE(info->ulWidth >= caps.nMinWidth && info->ulHeight >= caps.nMinHeight, "the capabilities rule this size out");
  REQUIRE(info->ulNumDecodeSurfaces > 0 && info->ulNumDecodeSurfaces <= MAX_SURFACES, "the number of surfaces is out of range");
  REQUIRE(info->ulTargetWidth == info->ulWidth && info->ulTargetHeight == info->ulHeight, "the decoder would resample");
  REQUIRE_ZERO(info->display_area);
  REQUIRE_ZERO(info->target_rect);
  REQUIRE_ZERO(info->reserved1);
  REQUIRE_ZERO(info->reserved2);
  REQUIRE(in_sequence_callback, "this is only for the sequence callback");
  d->wrong = double_wrong("reconfigure") || (double_wrong("growth") && info->ulHeight > d->info.ulHeight);
  d->info.ulWidth = info->ulWidth, d->info.ulHeight = info->ulHeight, d->info.ulNumDecodeSurfaces = info->ulNumDecodeSurfaces;
  d->size = surface_size(d, info->ulHeight), d->broken = 0;
  occupy_surfaces(d, info->ulNumDecodeSurfaces);
  return CUDA_SUCCESS;
}

CUresult cuvidDecodePicture(CUvideodecoder handle, CUVIDPICPARAMS *picture) {
  ENTER(ERROR_UNKNOWN);
  Decoder *d = handle;
  REQUIRE(!d->broken, "its reconfiguration failed");
  while (double_count("engines held")) usleep(1000);
  const AVBufferRef *decoded = (const AVBufferRef *)picture->pBitstreamData;
  const CUVIDEOFORMAT *f = &((Decoded *)decoded->data)->format;
  const long parser = ((Decoded *)decoded->data)->parser;
  REQUIRE(parser == d->parser || is_idle(d), "the decoder still has another stream's work in flight");
  REQUIRE(picture->CurrPicIdx < (int)d->info.ulNumDecodeSurfaces, "the surface does not exist");
  REQUIRE(f->codec == d->info.CodecType && FFALIGN(f->coded_width, 2) == d->info.ulWidth &&
              FFALIGN(f->coded_height, 2) == d->info.ulHeight && f->chroma_format == d->info.ChromaFormat && f->bit_depth_luma_minus8 == d->info.bitDepthMinus8,
          "the decoder was made for another format");
  // As on a GPU, it is a later call that tells.
  if (getenv("DOUBLE_POISON_WIDTH") && atoi(getenv("DOUBLE_POISON_WIDTH")) == f->display_area.right - f->display_area.left) double_poison();
  const int index = picture->CurrPicIdx, driver_queue = 4;
  REQUIRE(!d->reading[index], "a map has yet to read the surface");
  av_buffer_replace(&d->surfaces[index], decoded);
  for (int i = 0; i < MAX_SURFACES; i++)
    if (d->numbers[i] <= d->submitted - driver_queue) sleep_until(d->done_at[i]);
  d->parser = parser, d->numbers[index] = ++d->submitted, d->asked[index] = 0;
  d->done_at[index] = d->busy_until = book_engine(d->busy_until);
  return CUDA_SUCCESS;
}

typedef struct {
  Decoder *decoder;
  // The surface is -1 where only garbage is left.
  int surface;
} Fill;

// Only the part that the bitstream's crop leaves is drawn.
static void draw(const Decoder *d, const AVFrame *frame, uint8_t *surface) {
  const AVPixFmtDescriptor *pixels = av_pix_fmt_desc_get(frame->format);
  const int extra_bits = d->info.bitDepthMinus8, is_420 = d->info.ChromaFormat == cudaVideoChromaFormat_420;
  // In a damaged stream, the two parsers can disagree.
  if (pixels->nb_components != 3 || pixels->comp[0].depth != 8 + extra_bits || pixels->log2_chroma_w != is_420 || pixels->log2_chroma_h != is_420) return;
  const int right = FFMIN(frame->width - frame->crop_right, d->info.ulWidth), bottom = FFMIN(frame->height - frame->crop_bottom, d->info.ulHeight);
  for (int i = 0; i < 3; i++) {
    const int halved = i && is_420, step = 1 + halved, plane = halved ? 1 : i, offset = halved && i == 2;
    const int left = frame->crop_left >> halved, width = AV_CEIL_RSHIFT(right, halved);
    for (int y = frame->crop_top >> halved; y < AV_CEIL_RSHIFT(bottom, halved); y++) {
      const uint8_t *from = frame->data[i] + y * frame->linesize[i];
      uint8_t *to = surface + (plane * d->info.ulHeight + y) * d->pitch;
      if (extra_bits)
        for (int x = left; x < width; x++) ((uint16_t *)to)[x * step + offset] = ((const uint16_t *)from)[x] << (8 - extra_bits);
      else if (halved)
        for (int x = left; x < width; x++) to[2 * x + offset] = from[x];
      else if (width > left)
        memcpy(to + left, from + left, width - left);
    }
  }
  if (double_wrong("nvdec") || d->wrong) surface[(bottom - 1) * d->pitch + right - 1] ^= 1;
}

static void fill(void *data) {
  Fill *work = data;
  Decoder *d = work->decoder;
  uint8_t *surface = memset(double_host(d->output, d->size), GARBAGE, d->size);
  if (work->surface >= 0) {
    const AVFrame *frame = ((Decoded *)d->surfaces[work->surface]->data)->frame;
    if (frame) draw(d, frame, surface);
    d->reading[work->surface]--;
  }
  d->queued--;
}

static void queue_fill(Decoder *d, int surface) {
  d->queued++;
  if (surface >= 0) d->reading[surface]++;
  double_enqueue(d->stream, fill, &(Fill){d, surface}, sizeof(Fill));
}

static const Decoded *decoded_at(const Decoder *d, int index) {
  REQUIRE(index >= 0 && index < MAX_SURFACES && d->surfaces[index], "the surface was never decoded");
  return (Decoded *)d->surfaces[index]->data;
}

CUresult cuvidMapVideoFrame64(CUvideodecoder handle, int index, unsigned long long *pointer, unsigned *pitch, CUVIDPROCPARAMS *params) {
  ENTER(ERROR_MAP_FAILED);
  Decoder *d = handle;
  decoded_at(d, index);
  REQUIRE(!d->mapped++, "only one frame can be mapped at a time");
  REQUIRE(!d->queued || d->stream == params->output_stream, "another stream has yet to read the last frame");
  REQUIRE_ZERO(params->Reserved);
  sleep_until(d->done_at[index]);
  d->seen_finished = FFMAX(d->seen_finished, d->numbers[index]), d->stream = params->output_stream;
  queue_fill(d, index);
  *pointer = d->output, *pitch = d->pitch;
  return CUDA_SUCCESS;
}

// What has been queued on the map's stream still reads the frame, and nothing else does.
CUresult cuvidUnmapVideoFrame64(CUvideodecoder handle, unsigned long long pointer) {
  LEAVE();
  Decoder *d = handle;
  REQUIRE(d->mapped-- && pointer == d->output, "this is not a mapped frame");
  queue_fill(d, -1);
  return LEFT(ERROR_UNKNOWN);
}

// The first answer is that the picture is in progress, unless it is whole and known to be done.
CUresult cuvidGetDecodeStatus(CUvideodecoder handle, int index, CUVIDGETDECODESTATUS *status) {
  ENTER(ERROR_UNKNOWN);
  Decoder *d = handle;
  if (d->info.CodecType != cudaVideoCodec_H264 && d->info.CodecType != cudaVideoCodec_HEVC) return ERROR_NOT_SUPPORTED;
  const int damaged = decoded_at(d, index)->damaged, first = !d->asked[index]++;
  if (microseconds() < d->done_at[index] || (getenv("DOUBLE_LATE_STATUS") && d->numbers[index] > d->seen_finished) ||
      (first && (damaged || d->numbers[index] > d->seen_finished))) {
    status->decodeStatus = cuvidDecodeStatus_InProgress;
    return CUDA_SUCCESS;
  }
  d->seen_finished = FFMAX(d->seen_finished, d->numbers[index]);
  status->decodeStatus = damaged ? cuvidDecodeStatus_Error_Concealed : cuvidDecodeStatus_Success;
  return CUDA_SUCCESS;
}

CUresult cuvidDestroyDecoder(CUvideodecoder handle) {
  LEAVE();
  Decoder *d = handle;
  REQUIRE(!d->mapped && !d->queued, "a frame is still mapped, or being read");
  occupy_surfaces(d, 0);
  double_free(d->output);
  free(d);
  double_add("live decoders", -1);
  return LEFT(ERROR_UNKNOWN);
}
