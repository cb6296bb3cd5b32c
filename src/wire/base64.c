#include "wire/base64.h"

#include <pthread.h>

static const char BASE64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

Str base64_encode(Arena *arena, Str bytes, bool pads) {
  const uint8_t *from = (const uint8_t *)bytes.data;
  size_t padded_size = (bytes.size + 2) / 3 * 4, size = (4 * bytes.size + 2) / 3;
  char *encoded = arena_alloc(arena, padded_size + 1, 1), *to = encoded;
  for (size_t i = 0; i < bytes.size; i += 3) {
    uint32_t bits = from[i] << 16 | (i + 1 < bytes.size ? from[i + 1] << 8 : 0) |
                    (i + 2 < bytes.size ? from[i + 2] : 0);
    *to++ = BASE64[bits >> 18], *to++ = BASE64[bits >> 12 & 63];
    *to++ = BASE64[bits >> 6 & 63], *to++ = BASE64[bits & 63];
  }
  memset(encoded + size, '=', padded_size - size);
  return (Str){encoded, pads ? padded_size : size};
}

// The value of each byte, or -1.
static int8_t digits[256];

static void fill_digits(void) {
  memset(digits, -1, sizeof digits);
  for (int8_t i = 0; i < 64; i++) digits[(uint8_t)BASE64[i]] = i;
  digits['+'] = digits['-'], digits['/'] = digits['_'];
}

bool base64_decode(Arena *arena, Str text, Str *bytes) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, fill_digits);
  if (text.size % 4 == 0)
    for (int i = 0; i < 2 && str_ends_with(text, "="); i++) text.size--;
  size_t whole = text.size / 4 * 4;
  uint8_t *decoded = arena_alloc(arena, whole / 4 + 1, 3), *to = decoded, last[] = "AAAA";
  if (whole < text.size) memcpy(last, text.data + whole, text.size - whole);
  uint32_t faults = 0;
  for (size_t i = 0; i < text.size; i += 4) {
    const uint8_t *from = i < whole ? (const uint8_t *)text.data + i : last;
    uint32_t bits = (uint32_t)digits[from[0]] << 18 | (uint32_t)digits[from[1]] << 12 |
                    (uint32_t)digits[from[2]] << 6 | (uint32_t)digits[from[3]];
    faults |= bits;
    *to++ = (uint8_t)(bits >> 16), *to++ = (uint8_t)(bits >> 8), *to++ = (uint8_t)bits;
  }
  *bytes = (Str){(const char *)decoded, text.size * 3 / 4};
  return !(faults >> 24) && text.size % 4 != 1;
}
