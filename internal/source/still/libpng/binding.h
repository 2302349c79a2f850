#include <stdint.h>

typedef struct Decoder Decoder;

typedef struct {
  int passes;
  unsigned long row_bytes;
} Layout;

// source is the handle of a Go reader. Returns NULL if there is no memory.
Decoder *fp_png_create(uintptr_t source);
void fp_png_destroy(Decoder *d);

// These return NULL or an error's text, after which the decoder can only be destroyed.
const char *fp_png_begin(Decoder *d, int gray, Layout *layout);
const char *fp_png_rows(Decoder *d, uint8_t *to, long stride, int rows);
const char *fp_png_end(Decoder *d);

// Returns the size of the EXIF data, which lasts as long as the decoder.
unsigned fp_png_exif(Decoder *d, uint8_t **exif);
