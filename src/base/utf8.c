#include "base/utf8.h"

char *valid_utf8(Arena *arena, Str text) {
  Buffer out = {.arena = arena};
  for (size_t at = 0; at < text.size;) {
    int32_t code;
    at += utf8_decode((const uint8_t *)text.data + at, text.size - at, &code);
    buffer_put_utf8(&out, code < 0 ? 0xfffd : (uint32_t)code);
  }
  return (char *)buffer_str(&out).data;
}
