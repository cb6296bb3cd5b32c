#include "base/error.h"

#include <stdio.h>

static Error error_from(const char *pattern, va_list arguments) {
  Error error;
  vsnprintf(error.message, sizeof error.message, pattern, arguments);
  return error;
}

bool fail(Error *error, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  *error = error_from(pattern, arguments);
  va_end(arguments);
  return false;
}

bool fail_within(Error *error, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  Error place = error_from(pattern, arguments);
  va_end(arguments);
  return fail(error, "%s: %s", place.message, error->message);
}
