#include "serve/log.h"

#include <pthread.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/output.h"

enum { MAX_LINES_A_SECOND = 1000 };

void log_line(const char *pattern, ...) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static int64_t second, count;
  char text[2048];
  va_list arguments;
  va_start(arguments, pattern);
  vsnprintf(text, sizeof text, pattern, arguments);
  va_end(arguments);
  pthread_mutex_lock(&lock);
  int64_t now = (int64_t)clock_seconds();
  if (now != second && count > MAX_LINES_A_SECOND)
    fprintf(stderr, "trestle: %lld lines were left out\n", (long long)(count - MAX_LINES_A_SECOND));
  count = now == second ? count + 1 : 1;
  second = now;
  if (count <= MAX_LINES_A_SECOND) {
    fputs("trestle: ", stderr);
    write_escaped(stderr, str(text), false);
    fputc('\n', stderr);
  }
  pthread_mutex_unlock(&lock);
}
