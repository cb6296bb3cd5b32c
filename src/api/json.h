// The reports of the API, which are JSON.
#pragma once

#include <jansson.h>

#include "base/arena.h"

// A string from a model, which may be anything.
static inline json_t *json_text(const char *text) {
  json_t *string = json_string(text);
  return string ? string : json_string("(not UTF-8)");
}

// Frees the report, and gives its text, which the caller frees.
static inline char *json_finish(json_t *report) {
  char *text = report ? json_dumps(report, JSON_INDENT(2) | JSON_REAL_PRECISION(6)) : NULL;
  json_decref(report);
  if (!text) out_of_memory();
  return text;
}
