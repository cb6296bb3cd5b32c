// The reports of the API, which are JSON.
#pragma once

#include <jansson.h>

#include "base/arena.h"

#define JSON_STYLE (JSON_INDENT(2) | JSON_REAL_PRECISION(6))

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name that the macro declares.
#define FOR_JSON(item, array)                                                                      \
  for (size_t item##_index = 0; item##_index < json_array_size(array); item##_index++)             \
    for (const json_t *item = json_array_get(array, item##_index); item; item = NULL)
// NOLINTEND(bugprone-macro-parentheses)

static inline const char *json_text_at(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

static inline double json_number_at(const json_t *object, const char *key) {
  return json_number_value(json_object_get(object, key));
}

static inline void json_release(void *json) { json_decref(json); }

// Frees a value when the arena goes.
static inline json_t *json_keep(Arena *arena, json_t *json) {
  if (!json) out_of_memory();
  arena_defer(arena, json_release, json);
  return json;
}

// A string from a model, which may be anything.
static inline json_t *json_text(const char *text) {
  json_t *string = json_string(text);
  return string ? string : json_string("(not UTF-8)");
}

// Frees the report, and gives its text, which the caller frees.
static inline char *json_finish(json_t *report) {
  char *text = report ? json_dumps(report, JSON_STYLE) : NULL;
  json_decref(report);
  if (!text) out_of_memory();
  return text;
}
