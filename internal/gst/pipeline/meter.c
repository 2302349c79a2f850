// Measures any element, by wrapping its sink pads' chain functions.
#include <time.h>

#include "pipeline.h"

struct Meter {
  Counts counts;
  GMutex lock;
  GstSample *latest;
};

// The state that is attached to each measured element.
typedef struct {
  Meter *meter;
  Metering how;
  // Which thread last returned from a push on the element's source pad, and when.
  GThread *thread;
  gint64 resumed;
} Gauge;

static G_DEFINE_QUARK(framepipe-gauge, gauge)
static G_DEFINE_QUARK(framepipe-chain, chain)

Meter *fp_meter_new(void) { return g_atomic_rc_box_new0(Meter); }

static void clear_meter(gpointer meter) { g_clear_pointer(&((Meter *)meter)->latest, gst_sample_unref); }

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
  return (Counts){load(&counts->frames), load(&counts->busy), load(&counts->cpu), load(&counts->first)};
}

GstSample *fp_meter_latest(Meter *meter) {
  g_mutex_lock(&meter->lock);
  GstSample *latest = meter->latest ? gst_sample_ref(meter->latest) : NULL;
  g_mutex_unlock(&meter->lock);
  return latest;
}

static void keep(Meter *meter, GstPad *pad, GstBuffer *buffer) {
  GstCaps *caps = gst_pad_get_current_caps(pad);
  if (!caps) return;
  GstSample *sample = gst_sample_new(buffer, caps, NULL, NULL);
  gst_caps_unref(caps);
  g_mutex_lock(&meter->lock);
  GstSample *replaced = meter->latest;
  meter->latest = sample;
  g_mutex_unlock(&meter->lock);
  if (replaced) gst_sample_unref(replaced);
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

static gboolean meter_pad(GstElement *element, GstPad *pad, gpointer unused) {
  if (GST_PAD_IS_SINK(pad) && GST_PAD_CHAINFUNC(pad)) {
    g_object_set_qdata(G_OBJECT(pad), chain_quark(), GST_PAD_CHAINFUNC(pad));
    GST_PAD_CHAINFUNC(pad) = metered_chain;
  }
  return TRUE;
}

static void free_gauge(gpointer gauge) {
  g_clear_pointer(&((Gauge *)gauge)->meter, fp_meter_unref);
  g_free(gauge);
}

void fp_meter_attach(Meter *meter, GstElement *element, Metering how) {
  Gauge gauge = {meter ? g_atomic_rc_box_acquire(meter) : NULL, how, NULL, now(CLOCK_MONOTONIC)};
  g_object_set_qdata_full(G_OBJECT(element), gauge_quark(), g_memdup2(&gauge, sizeof gauge), free_gauge);
  gst_element_foreach_sink_pad(element, meter_pad, NULL);
}
