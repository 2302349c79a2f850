// The decode engines' time. Each takes DOUBLE_FRAME_US for a picture, or else none.
#include <pthread.h>
#include <time.h>

#include "nvcuvid.h"

#define MAX_ENGINES 64

int engine_count(void) { return getenv("DOUBLE_ENGINES") ? atoi(getenv("DOUBLE_ENGINES")) : 7; }

long microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void sleep_until(long time) {
  while (microseconds() < time) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){time / 1000000, time % 1000000 * 1000}, NULL);
}

long book_engine(long not_before) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static long free_at[MAX_ENGINES];
  if (!getenv("DOUBLE_FRAME_US")) return 0;
  const long earliest = FFMAX(not_before, microseconds());
  pthread_mutex_lock(&lock);
  // Of the engines that can start it soonest, the one that would idle the least before it.
  long *best = free_at;
  for (long *e = free_at; e < free_at + FFMIN(engine_count(), MAX_ENGINES); e++)
    if (*best > earliest ? *e < *best : *e <= earliest && *e > *best) best = e;
  const long done = *best = FFMAX(*best, earliest) + atol(getenv("DOUBLE_FRAME_US"));
  pthread_mutex_unlock(&lock);
  return done;
}
