// What the two halves of libnvcuvid's double share.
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

// The parser does the decoding. CUVIDPICPARAMS.pBitstreamData points to a counted
// reference to one of these, and the frame is filled in by the time of its display.
typedef struct {
  AVFrame *frame;
  CUVIDEOFORMAT format;
} Decoded;

extern __thread int in_sequence_callback;

#define REQUIRE_ZERO(field) REQUIRE(!memcmp(&(field), (char[sizeof(field)]){0}, sizeof(field)), #field " is not zero")
