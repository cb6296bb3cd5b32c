// What the commands print.
#include <stdio.h>

#include "base/file_log.h"
#include "base/limits.h"
#include "base/output.h"
#include "cli/commands.h"

void print_escaped(Str text) { write_escaped(stdout, text, false); }

void print_message(Str text) { write_escaped(stderr, text, true); }

Amount scaled_amount(double value) {
  static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
  int power = 0;
  for (; value >= 999.5 && power + 1 < COUNT_OF(prefixes); power++) value /= 1000;
  Amount amount;
  snprintf(amount.text, sizeof amount.text, "%.3g %s", value, prefixes[power]);
  return amount;
}

int exit_with(int status, const char *pattern, ...) {
  char message[4096];
  va_list arguments;
  va_start(arguments, pattern);
  vsnprintf(message, sizeof message, pattern, arguments);
  va_end(arguments);
  fputs("trestle: ", stderr);
  print_message(str(message));
  fputc('\n', stderr);
  return status;
}

int exit_status(trestle_status status) {
  if (status == TRESTLE_OK) return 0;
  // `main` tells which limit has stopped a command.
  if (limits_current() && limits_current()->stop) return EXIT_BAD_INPUT;
  return exit_with(status == TRESTLE_BAD_CALL ? EXIT_BAD_CALL : EXIT_BAD_INPUT, "%s",
                   trestle_error());
}

int exit_as_changed(const char *path) {
  static bool is_told;
  if (!is_told && !strstr(trestle_error(), CHANGED_IN_USE))
    exit_with(EXIT_BAD_INPUT, "%s" CHANGED_IN_USE, path);
  is_told = true;
  return EXIT_BAD_INPUT;
}

int check_mapped_files(void) {
  const char *changed = file_log_find_overwritten(file_log_current());
  return changed ? exit_as_changed(changed) : 0;
}
