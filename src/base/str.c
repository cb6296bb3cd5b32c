#include "base/str.h"

#include <ctype.h>
#include <stdio.h>

int str_compare(Str a, Str b) {
  size_t common = a.size < b.size ? a.size : b.size;
  int order = common ? memcmp(a.data, b.data, common) : 0;
  return order ? order : (a.size > b.size) - (a.size < b.size);
}

bool str_starts_with(Str text, const char *prefix) {
  size_t size = strlen(prefix);
  return text.size >= size && str_is((Str){text.data, size}, prefix);
}

bool str_ends_with(Str text, const char *suffix) {
  size_t size = strlen(suffix);
  return !size ||
         (text.size >= size && str_is(str_slice(text, text.size - size, text.size), suffix));
}

bool str_consume(Str *text, const char *prefix) {
  if (!str_starts_with(*text, prefix)) return false;
  *text = str_slice(*text, strlen(prefix), text->size);
  return true;
}

Str str_trim(Str text) {
  while (text.size && isspace((unsigned char)text.data[0])) text = str_slice(text, 1, text.size);
  while (text.size && isspace((unsigned char)text.data[text.size - 1])) text.size--;
  return text;
}

Strs str_split(Arena *arena, Str text, char separator) {
  Strs pieces = {0};
  size_t start = 0;
  for (size_t i = 0; text.size && i <= text.size; i++) {
    if (i < text.size && text.data[i] != separator) continue;
    vec_push(arena, &pieces, str_slice(text, start, i));
    start = i + 1;
  }
  return pieces;
}

int strs_find(Strs list, Str text) {
  for (int i = 0; i < list.count; i++)
    if (str_equal(list.items[i], text)) return i;
  return -1;
}

bool str_to_int(Str text, int64_t *value) {
  int sign = str_consume(&text, "-") ? -1 : 1;
  *value = 0;
  for (size_t i = 0; i < text.size; i++) {
    if (!isdigit((unsigned char)text.data[i]) || __builtin_mul_overflow(*value, 10, value) ||
        __builtin_add_overflow(*value, sign * (text.data[i] - '0'), value))
      return false;
  }
  return text.size > 0;
}

size_t str_distance(Arena *scratch, Str a, Str b) {
  size_t *row = NEW_ARRAY(scratch, size_t, b.size + 1);
  for (size_t j = 0; j <= b.size; j++) row[j] = j;
  for (size_t i = 0; i < a.size; i++) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size; j++) {
      size_t replaced = diagonal + (a.data[i] != b.data[j]);
      size_t shifted = 1 + (row[j] < row[j + 1] ? row[j] : row[j + 1]);
      diagonal = row[j + 1];
      row[j + 1] = replaced < shifted ? replaced : shifted;
    }
  }
  return row[b.size];
}

int strs_find_similar(Arena *scratch, Strs known, Str text) {
  enum { LONGEST = 200 };
  int nearest = -1;
  size_t least = text.size / 3 + 2;
  for (int i = 0; i < known.count && text.size < LONGEST; i++) {
    size_t distance = str_distance(scratch, text, known.items[i]);
    if (distance >= least) continue;
    least = distance;
    nearest = i;
  }
  return nearest;
}

char *str_copy(Arena *arena, Str text) {
  char *copy = arena_alloc(arena, text.size + 1, 1);
  return text.size ? memcpy(copy, text.data, text.size) : copy;
}

char *format_list(Arena *arena, const char *pattern, va_list arguments) {
  Buffer buffer = {.arena = arena};
  buffer_vprintf(&buffer, pattern, arguments);
  return buffer.data;
}

char *format(Arena *arena, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  char *text = format_list(arena, pattern, arguments);
  va_end(arguments);
  return text;
}

char *buffer_reserve(Buffer *buffer, size_t extra) {
  if (extra >= buffer->capacity - buffer->size) {
    if (extra > PTRDIFF_MAX / 4) out_of_memory();
    size_t capacity = 2 * buffer->size + extra + 32;
    char *grown = arena_alloc_data(buffer->arena, capacity);
    if (buffer->size) memcpy(grown, buffer->data, buffer->size);
    buffer->data = grown;
    buffer->capacity = capacity;
  }
  return buffer->data + buffer->size;
}

void buffer_append(Buffer *buffer, Str text) {
  if (text.size) memcpy(buffer_reserve(buffer, text.size), text.data, text.size);
  buffer->size += text.size;
}

void buffer_vprintf(Buffer *buffer, const char *pattern, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  char *end = buffer_reserve(buffer, 0);
  size_t room = buffer->capacity - buffer->size;
  size_t size = (size_t)max_int(vsnprintf(end, room, pattern, arguments), 0);
  if (size >= room) vsnprintf(buffer_reserve(buffer, size), size + 1, pattern, again);
  va_end(again);
  buffer->size += size;
}

void buffer_printf(Buffer *buffer, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  buffer_vprintf(buffer, pattern, arguments);
  va_end(arguments);
}

Str buffer_str(Buffer *buffer) {
  *buffer_reserve(buffer, 0) = '\0';
  return (Str){buffer->data, buffer->size};
}

void buffer_put_utf8(Buffer *out, uint32_t code) {
  int tail = code >= 0x10000 ? 3 : code >= 0x800 ? 2 : code >= 0x80;
  buffer_putc(out, (char)((tail ? 0xff80 >> tail : 0) | code >> 6 * tail));
  while (tail--) buffer_putc(out, (char)(0x80 | (code >> 6 * tail & 0x3f)));
}
