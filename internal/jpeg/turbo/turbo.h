#include <stdint.h>

typedef struct Compressor Compressor;

typedef struct {
  int width, height, quality;
  // 1 for gray, 3 for YUV.
  int components;
  // Luma samples for each chroma sample.
  int across, down;
  long strides[3];
} Settings;

typedef struct {
  // Valid until the compressor is used again. With size 0, it is an error text.
  const uint8_t *data;
  unsigned long size;
} Compressed;

Compressor *fp_turbo_create(void);
Compressed fp_turbo_compress(Compressor *c, Settings settings, const uint8_t *y, const uint8_t *u, const uint8_t *v);
void fp_turbo_destroy(Compressor *c);
const char *fp_turbo_version(void);
