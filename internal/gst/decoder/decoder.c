#include "_cgo_export.h"

static gboolean decoder_open(GstVideoDecoder *decoder) {
  gst_video_decoder_set_packetized(decoder, TRUE);
  // Demuxers leave out fields that parsers set, and their frames are whole all the same.
  gst_video_decoder_set_use_default_pad_acceptcaps(decoder, TRUE);
  GST_PAD_SET_ACCEPT_TEMPLATE(decoder->sinkpad);
  GST_PAD_SET_ACCEPT_INTERSECT(decoder->sinkpad);
  return TRUE;
}

// Downstream's wishes are not passed upstream, so that the element can explain why its frames do not fit.
static GstCaps *decoder_getcaps(GstVideoDecoder *decoder, GstCaps *filter) {
  GstCaps *caps = gst_pad_get_pad_template_caps(decoder->sinkpad);
  if (filter) gst_caps_take(&caps, gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST));
  return caps;
}

// Frames bring their own memory. The base class insists on a pool, and the one that it makes itself stays empty.
static gboolean decoder_decide_allocation(GstVideoDecoder *decoder, GstQuery *query) {
  while (gst_query_get_n_allocation_pools(query) > 0) gst_query_remove_nth_allocation_pool(query, 0);
  return GST_VIDEO_DECODER_CLASS(g_type_class_peek(GST_TYPE_VIDEO_DECODER))->decide_allocation(decoder, query);
}

void fp_decoder_class_init(GstVideoDecoderClass *klass) {
  klass->open = decoder_open;
  klass->getcaps = decoder_getcaps;
  klass->decide_allocation = decoder_decide_allocation;
  klass->start = fpDecoderStart;
  klass->stop = fpDecoderStop;
  klass->set_format = fpDecoderSetFormat;
  klass->handle_frame = fpDecoderHandleFrame;
  klass->drain = fpDecoderDrain;
  klass->finish = fpDecoderFinish;
  klass->flush = fpDecoderFlush;
}

void fp_decoder_set_orientation(GstVideoDecoder *decoder, GstEvent *event, gboolean overrules) {
  GstTagList *tags;
  gst_event_parse_tag(event, &tags);
  gst_video_decoder_merge_tags(decoder, tags, overrules ? GST_TAG_MERGE_REPLACE : GST_TAG_MERGE_KEEP);
  gst_event_unref(event);
}

GstBuffer *fp_codec_data(const GstCaps *caps) {
  const GValue *value = gst_structure_get_value(gst_caps_get_structure(caps, 0), "codec_data");
  return value && GST_VALUE_HOLDS_BUFFER(value) ? gst_value_get_buffer(value) : NULL;
}
