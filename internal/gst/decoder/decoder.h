#ifndef FRAMEPIPE_DECODER_H
#define FRAMEPIPE_DECODER_H

#include <gst/video/video.h>

void fp_decoder_class_init(GstVideoDecoderClass *klass);
// Sets the orientation's tag. Unless it overrules, upstream's comes first.
void fp_decoder_set_orientation(GstVideoDecoder *decoder, GstEvent *tags, gboolean overrules);
// Returns the caps' codec_data, or NULL.
GstBuffer *fp_codec_data(const GstCaps *caps);

#endif
