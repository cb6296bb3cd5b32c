// Where a loaded model's tf.print goes.
#pragma once

#include "base/str.h"

// NULL for standard error.
void set_printer(void (*printer)(const char *text, size_t size));
void print_for_model(Str text);
