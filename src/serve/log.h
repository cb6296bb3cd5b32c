// The server's messages, on standard error.
#pragma once

#include "base/str.h"

// One line, whatever the text holds. Past 1,000 lines in a second, they are only counted.
void log_line(const char *pattern, ...) PRINTF_LIKE(1);
