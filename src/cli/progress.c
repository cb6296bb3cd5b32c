#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

enum { SECONDS_BETWEEN_LINES = 5 };

static double last_line_time;

static void draw_bar(const char *step, int64_t done, int64_t total) {
  static const char BAR[] = "##############################";
  int width = sizeof BAR - 1;
  fprintf(stderr, "\r%s [%-*.*s] %lld/%lld\033[K", step, width, (int)(width * done / total), BAR,
          (long long)done, (long long)total);
  if (done == total) fputs("\r\033[K", stderr);
}

static void log_line(const char *step, int64_t done, int64_t total) {
  if (clock_seconds() < last_line_time + SECONDS_BETWEEN_LINES) return;
  last_line_time = clock_seconds();
  fprintf(stderr, "trestle: %s, %lld of %lld\n", step, (long long)done, (long long)total);
}

void show_progress_of(trestle_options *options) {
  last_line_time = clock_seconds();
  options->show_progress = isatty(STDERR_FILENO) ? draw_bar : log_line;
}
