// The JSON of requests and replies. Jansson would allocate for each number, and has no NaN or
// Infinity, which TensorFlow Serving reads and writes.
#pragma once

#include "base/error.h"

enum { MAX_JSON_DEPTH = 32 };

typedef enum {
  JSON_NOTHING,
  JSON_BOOL,
  JSON_WHOLE,
  JSON_FRACTION,
  JSON_TEXT,
  JSON_LIST,
  JSON_MAP
} JsonKind;

// A document is an array of these, each followed by what it holds. A member of a map is two: its
// key and its value.
typedef struct {
  uint32_t kind : 3, count : 29; // The bytes of its text, or its items or members.
  union {
    uint32_t offset; // Of its text in the document. That of a string still has its escapes.
    uint32_t span;   // Of a list or a map: its nodes, with itself.
  };
} JsonNode;

typedef struct {
  Arena *arena;
  const char *text;
  const JsonNode *root;
} JsonDocument;

// `text` must be followed by a NUL.
bool json_parse(Arena *arena, Str text, JsonDocument *document, Error *error);

static inline const JsonNode *json_after(const JsonNode *node) {
  return node + (node->kind >= JSON_LIST ? node->span : 1);
}
// NOLINTBEGIN(bugprone-macro-parentheses): the macros declare their first argument.
#define FOR_ITEMS(item, list)                                                                      \
  for (const JsonNode *item = (list) + 1, *item##_end = json_after(list); item < item##_end;       \
       item = json_after(item))
// The value of each is `key + 1`.
#define FOR_MEMBERS(key, map)                                                                      \
  for (const JsonNode *key = (map) + 1, *key##_end = json_after(map); key < key##_end;             \
       key = json_after(key + 1))
// NOLINTEND(bugprone-macro-parentheses)

// A string without its escapes, or anything else but a list or a map as it is written.
Str json_text_of(const JsonDocument *document, const JsonNode *node);
// The value of the last member with that key, or NULL.
const JsonNode *json_member(const JsonDocument *document, const JsonNode *map, const char *key);
// Of a number. Unless it is `exact`, its last bits may be off, which a float does not notice.
double json_real_of(const JsonDocument *document, const JsonNode *node, bool exact);

// The text must be valid UTF-8.
void json_put_text(Buffer *out, Str text);
// With 6 digits if those give the value back, and else with 9 or 17.
void json_put_real(Buffer *out, double value, bool is_float);
