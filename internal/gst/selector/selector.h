#ifndef FRAMEPIPE_SELECTOR_H
#define FRAMEPIPE_SELECTOR_H

#include <gst/gst.h>

// The abstract type of an element with two pads, which passes caps and buffers on as they are.
GType fp_selector_get_type(void);
void fp_selector_class_init(GstElementClass *klass);

// A buffer, with the caps and the tags of the stream and the container that were in force when it came. Any of those may be NULL.
typedef struct {
  GstBuffer *buffer;
  GstEvent *events[3];
} Held;
// Takes the buffer, and makes it writable.
Held fp_hold(GstPad *sink, GstBuffer *buffer);
void fp_held_free(Held held);
// Sends the events that are not yet in force and then the buffer, and frees them.
GstFlowReturn fp_held_push(GstPad *src, Held held);

#endif
