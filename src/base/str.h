// Byte strings that need not end in NUL, and a buffer to build them in.
#pragma once

#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "base/vec.h"

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
// For a parameter that a callback takes only because its kind does.
#define UNUSED __attribute__((unused))

typedef struct {
  const char *data;
  size_t size;
} Str;
typedef Vec(Str) Strs;

// For "%.*s".
#define STR_ARG(text) (int)(text).size, (text).data

static inline Str str(const char *text) { return (Str){text, strlen(text)}; }
static inline Str str_slice(Str text, size_t start, size_t end) {
  return (Str){text.data + start, end - start};
}
static inline bool str_equal(Str a, Str b) {
  return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}
static inline bool str_is(Str a, const char *b) { return str_equal(a, str(b)); }
int str_compare(Str a, Str b);
bool str_starts_with(Str text, const char *prefix);
bool str_ends_with(Str text, const char *suffix);
// Removes `prefix` if `text` starts with it, and says whether it did.
bool str_consume(Str *text, const char *prefix);
Str str_trim(Str text);
// The pieces between separators. An empty text has none.
Strs str_split(Arena *arena, Str text, char separator);
// The position of the first item that equals `text`, or -1.
int strs_find(Strs list, Str text);
// Reads a whole decimal integer that fits.
bool str_to_int(Str text, int64_t *value);
// The number of insertions, deletions and replacements that turn `a` into `b`.
size_t str_distance(Arena *scratch, Str a, Str b);
// For "did you mean": the position of the nearest of `known`, or -1 if none is near.
int strs_find_similar(Arena *scratch, Strs known, Str text);

// These results end in NUL.
char *str_copy(Arena *arena, Str text);
char *format(Arena *arena, const char *pattern, ...) PRINTF_LIKE(2);
char *format_list(Arena *arena, const char *pattern, va_list arguments);

// Start one as `Buffer buffer = {.arena = arena};`.
typedef struct {
  Arena *arena;
  char *data;
  size_t size, capacity;
} Buffer;

// Makes room for `extra` more bytes and a NUL, and returns where they go.
char *buffer_reserve(Buffer *buffer, size_t extra);
void buffer_append(Buffer *buffer, Str text);
void buffer_put_utf8(Buffer *out, uint32_t code);
static inline void buffer_puts(Buffer *buffer, const char *text) {
  buffer_append(buffer, str(text));
}
static inline void buffer_putc(Buffer *buffer, char byte) {
  if (buffer->size + 1 >= buffer->capacity) buffer_reserve(buffer, 1);
  buffer->data[buffer->size++] = byte;
}
void buffer_printf(Buffer *buffer, const char *pattern, ...) PRINTF_LIKE(2);
void buffer_vprintf(Buffer *buffer, const char *pattern, va_list arguments);
// What the buffer holds, followed by a NUL. Valid until the next change.
Str buffer_str(Buffer *buffer);
