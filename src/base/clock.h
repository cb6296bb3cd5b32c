// Time, for measuring how long something takes.
#pragma once

#include <time.h>

// Since some fixed moment.
static inline double clock_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// That many seconds from now, as the timed waits of pthreads take it.
static inline struct timespec clock_deadline(double seconds) {
  const long long BILLION = 1000000000;
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  long long nanoseconds = now.tv_nsec + (long long)(seconds * 1e9);
  return (struct timespec){now.tv_sec + nanoseconds / BILLION, nanoseconds % BILLION};
}
