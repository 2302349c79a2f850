#include <nvjpeg.h>

// One library's functions. Both major versions can be open at once.
typedef struct Api Api;

// Returns NULL, and sets missing, if the library lacks a function.
Api *fp_nvjpeg_bind(void *library, const char **missing);
int fp_nvjpeg_property(const Api *api, libraryPropertyType property);
int fp_nvjpeg_create(const Api *api, nvjpegHandle_t *handle);

typedef struct {
  const Api *api;
  nvjpegHandle_t handle;
  cudaStream_t stream;
  nvjpegEncoderState_t state;
  nvjpegEncoderParams_t params;
} State;

typedef struct {
  unsigned long long planes[3];
  size_t pitches[3];
  int width, height;
  nvjpegChromaSubsampling_t subsampling;
} Picture;

typedef struct {
  int components, widths[NVJPEG_MAX_COMPONENT], heights[NVJPEG_MAX_COMPONENT];
  nvjpegChromaSubsampling_t subsampling;
} Info;

int fp_nvjpeg_info(const Api *api, nvjpegHandle_t handle, const unsigned char *file, size_t length, Info *info);
int fp_nvjpeg_create_decoder(const Api *api, nvjpegHandle_t handle, nvjpegJpegState_t *decoder);
int fp_nvjpeg_decode(const Api *api, nvjpegHandle_t handle, nvjpegJpegState_t decoder, const unsigned char *file, size_t length,
                     Picture to, cudaStream_t stream);
void fp_nvjpeg_destroy_decoder(const Api *api, nvjpegJpegState_t decoder);

int fp_nvjpeg_create_state(State *s);
int fp_nvjpeg_configure(const State *s, int quality, nvjpegChromaSubsampling_t subsampling);
int fp_nvjpeg_encode(const State *s, Picture picture);
int fp_nvjpeg_retrieve(const State *s, unsigned char *data, size_t *length);
void fp_nvjpeg_destroy_state(const State *s);
