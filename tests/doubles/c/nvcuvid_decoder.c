// NVDEC's decoder, with an H100's limits. A mapped surface has a padded pitch,
// garbage around the picture, and its pixels only once its stream has run.
#include <unistd.h>

#include "nvcuvid.h"

typedef struct {
  CUVIDDECODECREATEINFO info;
  AVBufferRef *surfaces[MAX_SURFACES];
  uint64_t output;
  unsigned pitch, mapped;
  size_t size;
  // occupied is the card's memory that the surfaces hold.
  long occupied;
  int reconfigured, broken;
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
  caps.nNumNVDECs = getenv("DOUBLE_ENGINES") ? atoi(getenv("DOUBLE_ENGINES")) : 7;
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

// The pictures are lost, and a decoder that it fails for can only be destroyed.
CUresult cuvidReconfigureDecoder(CUvideodecoder handle, CUVIDRECONFIGUREDECODERINFO *info) {
  Decoder *d = handle;
  REQUIRE(!d->broken++, "an earlier reconfiguration failed");
  ENTER(ERROR_OUT_OF_MEMORY);
  CUVIDDECODECAPS caps = capabilities(d->info.CodecType, d->info.ChromaFormat, d->info.bitDepthMinus8);
  REQUIRE(!d->mapped, "a frame is still mapped");
  REQUIRE(info->ulWidth <= d->info.ulMaxWidth && info->ulHeight <= d->info.ulMaxHeight, "the decoder was made for smaller pictures");
  REQUIRE(info->ulWidth >= caps.nMinWidth && info->ulHeight >= caps.nMinHeight, "the capabilities rule this size out");
  REQUIRE(info->ulNumDecodeSurfaces > 0 && info->ulNumDecodeSurfaces <= MAX_SURFACES, "the number of surfaces is out of range");
  REQUIRE(info->ulTargetWidth == info->ulWidth && info->ulTargetHeight == info->ulHeight, "the decoder would resample");
  REQUIRE_ZERO(info->display_area);
  REQUIRE_ZERO(info->target_rect);
  REQUIRE_ZERO(info->reserved1);
  REQUIRE_ZERO(info->reserved2);
  REQUIRE(in_sequence_callback, "this is only for the sequence callback");
  d->info.ulWidth = info->ulWidth, d->info.ulHeight = info->ulHeight, d->info.ulNumDecodeSurfaces = info->ulNumDecodeSurfaces;
  d->size = surface_size(d, info->ulHeight), d->reconfigured = 1, d->broken = 0;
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
  REQUIRE(picture->CurrPicIdx < (int)d->info.ulNumDecodeSurfaces, "the surface does not exist");
  REQUIRE(f->codec == d->info.CodecType && f->coded_width == d->info.ulWidth && f->coded_height == d->info.ulHeight &&
              f->chroma_format == d->info.ChromaFormat && f->bit_depth_luma_minus8 == d->info.bitDepthMinus8,
          "the decoder was made for another format");
  // As on a GPU, it is a later call that tells.
  if (getenv("DOUBLE_POISON_WIDTH") && atoi(getenv("DOUBLE_POISON_WIDTH")) == f->display_area.right - f->display_area.left) double_poison();
  av_buffer_replace(&d->surfaces[picture->CurrPicIdx], decoded);
  return CUDA_SUCCESS;
}

typedef struct {
  Decoder *decoder;
  AVBufferRef *decoded;
} Fill;

static void fill(void *data) {
  Fill *work = data;
  const Decoder *d = work->decoder;
  const Decoded *decoded = (Decoded *)work->decoded->data;
  const AVFrame *frame = decoded->frame;
  uint8_t *surface = memset(double_host(d->output, d->size), GARBAGE, d->size);
  int extra_bits = d->info.bitDepthMinus8, size = extra_bits ? 2 : 1;
  for (int i = 0; i < 3; i++) {
    int halved = i && d->info.ChromaFormat == cudaVideoChromaFormat_420, step = 1 + halved;
    int plane = halved ? 1 : i, first = (decoded->format.display_area.left >> halved) * step + (halved && i == 2);
    for (int y = 0; y < AV_CEIL_RSHIFT(frame->height, halved); y++) {
      const uint8_t *from = frame->data[i] + y * frame->linesize[i];
      uint8_t *to = surface + (plane * d->info.ulHeight + (decoded->format.display_area.top >> halved) + y) * d->pitch + first * size;
      for (int x = 0, width = AV_CEIL_RSHIFT(frame->width, halved); x < width; x++)
        if (extra_bits) ((uint16_t *)to)[x * step] = ((const uint16_t *)from)[x] << (8 - extra_bits);
        else to[x * step] = from[x];
      if (y == 3 && (double_wrong("nvdec") || (d->reconfigured && double_wrong("reconfigure")))) to[0] ^= 1;
    }
  }
  av_buffer_unref(&work->decoded);
}

static const AVFrame *frame_at(const Decoder *d, int index) {
  REQUIRE(d->surfaces[index] && ((Decoded *)d->surfaces[index]->data)->frame, "the surface was never decoded, or has been decoded over");
  return ((Decoded *)d->surfaces[index]->data)->frame;
}

CUresult cuvidMapVideoFrame64(CUvideodecoder handle, int index, unsigned long long *pointer, unsigned *pitch, CUVIDPROCPARAMS *params) {
  ENTER(ERROR_MAP_FAILED);
  Decoder *d = handle;
  REQUIRE(!d->mapped++, "only one frame can be mapped at a time");
  REQUIRE_ZERO(params->Reserved);
  frame_at(d, index);
  double_enqueue(params->output_stream, fill, &(Fill){d, av_buffer_ref(d->surfaces[index])}, sizeof(Fill));
  *pointer = d->output, *pitch = d->pitch;
  return CUDA_SUCCESS;
}

CUresult cuvidUnmapVideoFrame64(CUvideodecoder handle, unsigned long long pointer) {
  LEAVE();
  Decoder *d = handle;
  REQUIRE(d->mapped-- && pointer == d->output, "this is not a mapped frame");
  memset(double_host(d->output, d->size), GARBAGE, d->size);
  return LEFT(ERROR_UNKNOWN);
}

CUresult cuvidGetDecodeStatus(CUvideodecoder handle, int index, CUVIDGETDECODESTATUS *status) {
  ENTER(ERROR_UNKNOWN);
  const Decoder *d = handle;
  if (d->info.CodecType != cudaVideoCodec_H264 && d->info.CodecType != cudaVideoCodec_HEVC) return ERROR_NOT_SUPPORTED;
  status->decodeStatus = frame_at(d, index)->decode_error_flags ? cuvidDecodeStatus_Error_Concealed : cuvidDecodeStatus_Success;
  return CUDA_SUCCESS;
}

CUresult cuvidDestroyDecoder(CUvideodecoder handle) {
  LEAVE();
  Decoder *d = handle;
  REQUIRE(!d->mapped, "a frame is still mapped");
  occupy_surfaces(d, 0);
  double_free(d->output);
  free(d);
  double_add("live decoders", -1);
  return LEFT(ERROR_UNKNOWN);
}
