// Measures any element, by wrapping its sink pads' chain functions.
#include <time.h>

#include "pipeline.h"

struct Meter {
  Counts counts;
  GMutex lock;
  GstSample *latest;
  GArray *feeds;
};

// The state that is attached to each measured element.
typedef struct {
  Meter *meter;
  Metering how;
  // Which thread last returned from a push on the element's source pad, and when.
  GThread *thread;
  gint64 resumed;
  // Whether the element has had caps. The meter's lock guards it.
  gboolean fed;
} Gauge;

static G_DEFINE_QUARK(framepipe-gauge, gauge)
static G_DEFINE_QUARK(framepipe-chain, chain)

void fp_feed_clear(Feed *feed) {
  g_free(feed->from);
  gst_caps_unref(feed->caps);
}

Meter *fp_meter_new(void) {
  Meter *meter = g_atomic_rc_box_new0(Meter);
  meter->feeds = g_array_new(FALSE, FALSE, sizeof(Feed));
  g_array_set_clear_func(meter->feeds, (GDestroyNotify)fp_feed_clear);
  return meter;
}

static void clear_meter(gpointer data) {
  Meter *meter = data;
  g_clear_pointer(&meter->latest, gst_sample_unref);
  g_array_unref(meter->feeds);
}

void fp_meter_unref(gpointer meter) { g_atomic_rc_box_release_full(meter, clear_meter); }

static gint64 add(gint64 *count, gint64 more) { return __atomic_fetch_add(count, more, __ATOMIC_RELAXED); }
static gint64 load(gint64 *count) { return __atomic_load_n(count, __ATOMIC_RELAXED); }

static void add_frame(Meter *meter) {
  if (add(&meter->counts.frames, 1) == 0) add(&meter->counts.first, g_get_real_time());
}

static void add_time(Meter *meter, Clocks spent) {
  add(&meter->counts.busy, spent.wall);
  add(&meter->counts.cpu, spent.cpu);
}

Counts fp_meter_counts(Meter *meter) {
  Counts *counts = &meter->counts;
  return (Counts){load(&counts->frames), load(&counts->busy), load(&counts->cpu), load(&counts->first), load(&counts->pictured)};
}

GstSample *fp_meter_latest(Meter *meter) {
  g_mutex_lock(&meter->lock);
  GstSample *latest = meter->latest ? gst_sample_ref(meter->latest) : NULL;
  g_mutex_unlock(&meter->lock);
  return latest;
}

// Takes the sample, which may be NULL.
static void set_latest(Meter *meter, GstSample *sample) {
  g_mutex_lock(&meter->lock);
  GstSample *replaced = meter->latest;
  meter->latest = sample;
  __atomic_store_n(&meter->counts.pictured, sample ? g_get_real_time() : 0, __ATOMIC_RELAXED);
  g_mutex_unlock(&meter->lock);
  if (replaced) gst_sample_unref(replaced);
}

static gboolean is_picture(const GstCaps *caps) {
  if (gst_caps_get_size(caps) == 0) return FALSE;
  const GstStructure *media = gst_caps_get_structure(caps, 0);
  return gst_structure_has_name(media, "video/x-raw") || gst_structure_has_name(media, "image/jpeg");
}

static void keep(Meter *meter, GstPad *pad, GstBuffer *buffer) {
  GstCaps *caps = gst_pad_get_current_caps(pad);
  if (!caps) return;
  set_latest(meter, is_picture(caps) ? gst_sample_new(buffer, caps, NULL, NULL) : NULL);
  gst_caps_unref(caps);
}

Feed fp_meter_feed(Meter *meter, guint n) {
  Feed copy = {0};
  g_mutex_lock(&meter->lock);
  if (n < meter->feeds->len) {
    const Feed *feed = &g_array_index(meter->feeds, Feed, n);
    copy = (Feed){g_strdup(feed->from), gst_caps_ref(feed->caps)};
  }
  g_mutex_unlock(&meter->lock);
  return copy;
}

static gint64 now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return GST_TIMESPEC_TO_TIME(time);
}

Clocks fp_clocks(void) { return (Clocks){now(CLOCK_MONOTONIC), now(CLOCK_THREAD_CPUTIME_ID)}; }

static Clocks minus(Clocks a, Clocks b) { return (Clocks){a.wall - b.wall, a.cpu - b.cpu}; }

void fp_meter_add_since(Meter *meter, Clocks start) { add_time(meter, minus(fp_clocks(), start)); }

static gint64 own_clock(const Gauge *gauge) { return now(gauge->how & TIME_WAITED_FOR ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID); }

// The wait for a first frame, in which the input is opened, counts from when the gauge was attached.
static void add_own_thread(Gauge *gauge) {
  gboolean waited = gauge->how & TIME_WAITED_FOR;
  if (gauge->thread != g_thread_self() && (gauge->thread || !waited)) return;
  gint64 spent = own_clock(gauge) - gauge->resumed;
  add_time(gauge->meter, (Clocks){spent, waited ? 0 : spent});
}

static Gauge *gauge_of(gpointer element) { return element ? g_object_get_qdata(element, gauge_quark()) : NULL; }

// How many chain functions this thread is in, and how long those inside the innermost took.
static __thread int depth;
static __thread Clocks nested;

static GstFlowReturn metered_chain(GstPad *pad, GstObject *element, GstBuffer *buffer) {
  GstPad *peer = GST_PAD_PEER(pad);
  GstElement *before = peer ? GST_PAD_PARENT(peer) : NULL;
  Gauge *gauge = gauge_of(element), *feeder = gauge_of(before);
  gboolean own_thread = depth == 0 && feeder && feeder->how & (TIME_THREAD | TIME_WAITED_FOR);
  if (own_thread) add_own_thread(feeder);
  if (feeder && feeder->meter && before->numsinkpads == 0) add_frame(feeder->meter);
  if (gauge->meter) add_frame(gauge->meter);
  if (gauge->how & KEEP_LATEST) keep(gauge->meter, pad, buffer);

  Clocks outer = nested, start = fp_clocks();
  depth++, nested = (Clocks){0};
  GstFlowReturn flow = ((GstPadChainFunction)g_object_get_qdata(G_OBJECT(pad), chain_quark()))(pad, element, buffer);
  Clocks spent = minus(fp_clocks(), start);
  if (gauge->how & TIME_CHAIN) add_time(gauge->meter, minus(spent, nested));
  nested = --depth ? (Clocks){outer.wall + spent.wall, outer.cpu + spent.cpu} : (Clocks){0};
  if (own_thread) feeder->thread = g_thread_self(), feeder->resumed = own_clock(feeder);
  return flow;
}

// Returns the name of the nearest measured element before a sink pad, or an empty one.
static char *feeder_name(GstPad *sink) {
  g_autoptr(GstPad) peer = gst_pad_get_peer(sink);
  g_autoptr(GstElement) before = peer ? gst_pad_get_parent_element(peer) : NULL;
  Gauge *gauge = gauge_of(before);
  if (gauge && gauge->meter) return gst_element_get_name(before);
  g_autoptr(GstPad) further = before ? gst_element_get_static_pad(before, "sink") : NULL;
  return further ? feeder_name(further) : g_strdup("");
}

static GstPadProbeReturn note_caps(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  if (GST_EVENT_TYPE(info->data) != GST_EVENT_CAPS) return GST_PAD_PROBE_OK;
  GstCaps *caps;
  gst_event_parse_caps(info->data, &caps);
  if (gst_caps_get_size(caps) == 0) return GST_PAD_PROBE_OK;
  Gauge *gauge = data;
  GArray *feeds = gauge->meter->feeds;
  Feed feed = {feeder_name(pad), gst_caps_ref(caps)};
  g_mutex_lock(&gauge->meter->lock);
  // An element's first caps replace all that the meter has from earlier elements, which may have had other feeders.
  for (guint i = feeds->len; i-- > 0;)
    if (!gauge->fed || g_str_equal(g_array_index(feeds, Feed, i).from, feed.from)) g_array_remove_index(feeds, i);
  g_array_append_val(feeds, feed);
  gauge->fed = TRUE;
  g_mutex_unlock(&gauge->meter->lock);
  return GST_PAD_PROBE_OK;
}

static gboolean meter_pad(GstElement *element, GstPad *pad, gpointer gauge) {
  if (!GST_PAD_IS_SINK(pad)) return TRUE;
  if (GST_PAD_CHAINFUNC(pad)) {
    g_object_set_qdata(G_OBJECT(pad), chain_quark(), GST_PAD_CHAINFUNC(pad));
    GST_PAD_CHAINFUNC(pad) = metered_chain;
  }
  if (((Gauge *)gauge)->meter) gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, note_caps, gauge, NULL);
  return TRUE;
}

static void free_gauge(gpointer gauge) {
  g_clear_pointer(&((Gauge *)gauge)->meter, fp_meter_unref);
  g_free(gauge);
}

void fp_meter_attach(Meter *meter, GstElement *element, Metering how) {
  if (GST_IS_AGGREGATOR(element)) how &= ~TIME_CHAIN;  // its chain only waits for the other pads
  if (meter && !(how & KEEP_LATEST)) set_latest(meter, NULL);
  Gauge *gauge = g_new(Gauge, 1);
  *gauge = (Gauge){meter ? g_atomic_rc_box_acquire(meter) : NULL, how, NULL, now(CLOCK_MONOTONIC)};
  g_object_set_qdata_full(G_OBJECT(element), gauge_quark(), gauge, free_gauge);
  gst_element_foreach_sink_pad(element, meter_pad, gauge);
  // A request pad behind a demuxer is made only while the pipeline plays.
  g_signal_connect(element, "pad-added", G_CALLBACK(meter_pad), gauge);
}
