// The reason for a failure, in code that has no IR location to report it at.
#pragma once

#include "base/str.h"

typedef struct {
  char message[1024];
} Error;

// Sets the message and returns false, so that a check reads `return fail(error, "...")`.
bool fail(Error *error, const char *pattern, ...) PRINTF_LIKE(2);
// Puts "<pattern>: " before the message, and returns false.
bool fail_within(Error *error, const char *pattern, ...) PRINTF_LIKE(2);
