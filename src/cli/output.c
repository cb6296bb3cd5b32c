// What the commands print.
#include <ctype.h>
#include <stdio.h>

#include "base/limits.h"
#include "cli/commands.h"

static void write_escaped(FILE *stream, Str text, bool keeps_lines) {
  for (size_t i = 0; i < text.size; i++) {
    unsigned char byte = (unsigned char)text.data[i];
    fprintf(stream, iscntrl(byte) && !(keeps_lines && byte == '\n') ? "\\x%02x" : "%c", byte);
  }
}

void print_escaped(Str text) { write_escaped(stdout, text, false); }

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
  write_escaped(stderr, str(message), true);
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
