// Streams and events. Work is put off until something waits for it, or until its stream is full.
#include <cuda.h>
#include <pthread.h>

#include "double.h"

// A driver's queue has an end too. It bounds what work that nobody waits for holds on to.
#define MAX_QUEUED 12

// Whoever waits does the work, so a stream can be run by another thread than its user.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t advanced = PTHREAD_COND_INITIALIZER;

typedef struct Work {
  void (*run)(void *);
  struct Work *next;
  max_align_t data[];
} Work;

// A stream is never freed, since events may outlive it.
struct CUstream_st {
  Work *first, *last;
  long queued, done;
  int running, destroyed, device;
  _Atomic int users;
  CUstream older;
};

static _Atomic CUstream newest;

// A place in a stream. Without a stream, it has been reached.
struct CUevent_st {
  CUstream stream;
  long position;
};

static void reach(void *data) {
  const struct CUevent_st *place = data;
  CUstream stream = place->stream;
  pthread_mutex_lock(&lock);
  while (stream && stream->done < place->position) {
    if (stream->running) {
      pthread_cond_wait(&advanced, &lock);
      continue;
    }
    Work *work = stream->first;
    stream->first = work->next, stream->running = 1;
    pthread_mutex_unlock(&lock);
    work->run(work->data);
    free(work);
    pthread_mutex_lock(&lock);
    stream->done++, stream->running = 0;
    pthread_cond_broadcast(&advanced);
  }
  pthread_mutex_unlock(&lock);
}

static CUstream hold(void *handle) {
  CUstream stream = handle;
  REQUIRE(stream, "the default stream would make every worker wait for the others");
  REQUIRE(!stream->destroyed, "the stream has been destroyed");
  REQUIRE(stream->device == double_device(), "the stream is another card's");
  REQUIRE(stream->users++ == 0, "two threads use one stream");
  return stream;
}

void double_enqueue(void *handle, void (*run)(void *), const void *data, size_t size) {
  CUstream stream = hold(handle);
  Work *work = malloc(sizeof *work + size);
  work->run = run, work->next = NULL;
  memcpy(work->data, data, size);
  pthread_mutex_lock(&lock);
  *(stream->first ? &stream->last->next : &stream->first) = work;
  stream->last = work, stream->queued++;
  pthread_mutex_unlock(&lock);
  reach(&(struct CUevent_st){stream, stream->queued - MAX_QUEUED});
  stream->users--;
}

void double_finish(void *handle) {
  CUstream stream = hold(handle);
  reach(&(struct CUevent_st){stream, stream->queued});
  stream->users--;
}

void double_finish_all(void) {
  for (CUstream stream = newest; stream; stream = stream->older)
    if (stream->device == double_device()) reach(&(struct CUevent_st){stream, stream->queued});
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  ENTER(CUDA_ERROR_OUT_OF_MEMORY);
  REQUIRE(flags == CU_STREAM_NON_BLOCKING, "a blocking stream waits for the default one");
  *stream = calloc(1, sizeof **stream);
  (*stream)->device = double_device();
  pthread_mutex_lock(&lock);
  (*stream)->older = newest, newest = *stream;
  pthread_mutex_unlock(&lock);
  double_add("live streams", 1);
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  ENTER(CUDA_ERROR_UNKNOWN);
  double_finish(stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  ENTER(CUDA_ERROR_UNKNOWN);
  double_enqueue(stream, reach, event, sizeof *event);
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  LEAVE();
  REQUIRE(!stream->first, "work is still queued");
  stream->destroyed = 1;
  double_add("live streams", -1);
  return LEFT(CUDA_ERROR_UNKNOWN);
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  ENTER(CUDA_ERROR_OUT_OF_MEMORY);
  REQUIRE(!(flags & CU_EVENT_BLOCKING_SYNC) == !!double_count("contexts that spin"), "a wait for this event would not be like the context's");
  *event = calloc(1, sizeof **event);
  double_add("live events", 1);
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
  ENTER(CUDA_ERROR_UNKNOWN);
  CUstream stream = hold(handle);
  *event = (struct CUevent_st){stream, stream->queued};
  stream->users--;
  return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
  ENTER(CUDA_ERROR_UNKNOWN);
  reach(event);
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  LEAVE();
  free(event);
  double_add("live events", -1);
  return LEFT(CUDA_ERROR_UNKNOWN);
}
