// What the parts of libnvcuvid's double share.
#include <libavcodec/avcodec.h>
#include <libavutil/pixdesc.h>

#include <ffnvcodec/dynlink_cuda.h>
#include <ffnvcodec/dynlink_nvcuvid.h>

#include "double.h"

// The stand-in for cuda.h that comes with the NVDEC headers lacks these.
#define ERROR_OUT_OF_MEMORY 2
#define ERROR_NO_DEVICE 100
#define ERROR_MAP_FAILED 205
#define ERROR_NOT_SUPPORTED 801
#define ERROR_UNKNOWN 999

#define MAX_SURFACES 32

// What a surface holds. The parser's part does the decoding, and passes a counted reference to
// one of these in CUVIDPICPARAMS.pBitstreamData.
typedef struct {
  // The frame is not cropped. It is NULL where libavcodec made nothing of the picture.
  AVFrame *frame;
  int damaged;
  CUVIDEOFORMAT format;
  // Each parser has a number of its own.
  long parser;
} Decoded;

extern __thread int in_sequence_callback;

int engine_count(void);
long microseconds(void);
void sleep_until(long time);
// Puts a picture on an engine, and returns when it will be done.
long book_engine(long not_before);

#define REQUIRE_ZERO(field) REQUIRE(!memcmp(&(field), (char[sizeof(field)]){0}, sizeof(field)), #field " is not zero")
