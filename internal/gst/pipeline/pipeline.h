// What building, joining and measuring pipelines needs of C.
#ifndef FRAMEPIPE_PIPELINE_H
#define FRAMEPIPE_PIPELINE_H

#include <gst/base/base.h>
#include <gst/gst.h>
#include <stdint.h>

// link.c
static inline const char *fp_factory_name(GstElement *element) { return GST_OBJECT_NAME(gst_element_get_factory(element)); }
gboolean fp_is_live(GstElement *source);
void fp_set_property(GObject *object, const char *name, const char *text);
// Either pad's name may be empty. alone says that the link is the only one that leaves the first element, and enters the second.
gboolean fp_link(GstElement *from, const char *from_pad, GstElement *to, const char *to_pad, gboolean alone);
// Returns the names of an element's pad templates, joined by commas.
char *fp_pad_names(GstElement *element, GstPadDirection direction);
// Reports whether an element has linked all the pads that it can ever have.
gboolean fp_is_full(GstElement *element, GstPadDirection direction);
char *fp_pad_caps(GstElement *element, GstPadDirection direction);
char *fp_factory_takes(const char *factory);
char *fp_formats_of(const char *caps);
// Returns the caps that an element is offered, if it has not taken any.
char *fp_refused_caps(GstElement *element);
void fp_drain_every_branch(GstElement *tee);

// beside.c
void fp_pass_end(GstElement *entry, GstElement *source);
void fp_drop_buffers(GstElement *entry);
void fp_note_frames(GstElement *element, uintptr_t relay);
void fp_label_frames(GstElement *element, uintptr_t labeller);

// files.c
void fp_name_files(GstElement *sink, uintptr_t namer);

// relay.c
enum { PACKET_EVENTS = 3 };
// A buffer, and the caps and tags that applied to it. Any event may be NULL.
typedef struct {
  GstBuffer *buffer;
  GstEvent *events[PACKET_EVENTS];
} Packet;
Packet fp_packet_new(GstPad *pad, GstBuffer *buffer);
Packet fp_packet_copy(Packet packet);
void fp_packet_free(Packet packet);
gboolean fp_packet_same_caps(Packet a, Packet b);
GstPad *fp_inlet_new(GstElement *last, uintptr_t relay);
GstPad *fp_outlet_new(GstElement *first);
GstElement *fp_bridge_new(GstPad *inlet, GstElement *pipeline);
// Links the bridge to another pipeline than before, and returns its outlet.
GstPad *fp_bridge_link(GstElement *bridge, GstElement *first, GstElement *pipeline);
// Takes the packet, whose buffer is writable.
GstFlowReturn fp_outlet_push(GstPad *outlet, Packet packet);
void fp_outlet_end(GstPad *outlet, GstFlowReturn flow);

// meter.c
typedef struct Meter Meter;
// Which time counts as an element's own. TIME_CHAIN is the time in its chain function. TIME_THREAD is
// the CPU time of its own streaming thread between two pushes, and TIME_WAITED_FOR is the wall time of that.
typedef enum { TIME_CHAIN = 1, TIME_THREAD = 2, TIME_WAITED_FOR = 4, KEEP_LATEST = 8 } Metering;
Meter *fp_meter_new(void);
void fp_meter_unref(gpointer meter);
// With no meter, the element's time only stops counting as that of the one before it.
void fp_meter_attach(Meter *meter, GstElement *element, Metering how);
// Wall time, and the calling thread's CPU time, in nanoseconds.
typedef struct {
  gint64 wall, cpu;
} Clocks;
Clocks fp_clocks(void);
// Adds the time that this thread has spent since it read the clocks.
void fp_meter_add_since(Meter *meter, Clocks start);
// first is when the first frame came, and pictured when the latest was kept, in microseconds of Unix time.
typedef struct {
  gint64 frames, busy, cpu, first, pictured;
} Counts;
Counts fp_meter_counts(Meter *meter);
GstSample *fp_meter_latest(Meter *meter);
// The caps that came from an element, whose name is empty if it lies in another pipeline.
typedef struct {
  char *from;
  GstCaps *caps;
} Feed;
// Returns a copy of the nth feed, which has no caps past the last. The caller clears it.
Feed fp_meter_feed(Meter *meter, guint n);
void fp_feed_clear(Feed *feed);

#endif
