#ifndef FRAMEPIPE_CUVID_H
#define FRAMEPIPE_CUVID_H

#include <stdint.h>

#include <ffnvcodec/dynlink_cuda.h>
#include <ffnvcodec/dynlink_nvcuvid.h>

// Returns the name of a function that the library lacks, or NULL.
const char *fp_cuvid_bind(void *library);

int fp_cuvid_caps(CUVIDDECODECAPS *caps);
int fp_cuvid_create_parser(CUvideoparser *parser, cudaVideoCodec codec, uintptr_t handle);
int fp_cuvid_parse(CUvideoparser parser, const uint8_t *data, unsigned long size, unsigned long flags);
int fp_cuvid_destroy_parser(CUvideoparser parser);
int fp_cuvid_create_decoder(CUvideodecoder *decoder, CUVIDDECODECREATEINFO *info);
int fp_cuvid_reconfigure(CUvideodecoder decoder, CUVIDRECONFIGUREDECODERINFO *info);
int fp_cuvid_decode(CUvideodecoder decoder, CUVIDPICPARAMS *picture);
int fp_cuvid_destroy_decoder(CUvideodecoder decoder);

typedef struct {
  int result;
  unsigned long long pointer;
  unsigned pitch;
} Mapping;

Mapping fp_cuvid_map(CUvideodecoder decoder, CUVIDPARSERDISPINFO shown, void *stream);
int fp_cuvid_unmap(CUvideodecoder decoder, unsigned long long pointer);

typedef struct {
  int result;
  cuvidDecodeStatus status;
} Status;

Status fp_cuvid_status(CUvideodecoder decoder, int surface);

// cgo reaches neither bit-fields nor the members of a union.
int fp_cuvid_full_range(const CUVIDEOFORMAT *format);
typedef struct {
  int width, height, reference;
} CodecDetails;
CodecDetails fp_cuvid_codec_details(const CUVIDPICPARAMS *picture, cudaVideoCodec codec);

#endif
