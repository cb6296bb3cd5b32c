// Reading UTF-8.
#pragma once

#include "base/str.h"

// Returns the size of the first character. Where that is invalid the code is -1, and the size is
// that of the longest start of a valid character, or else 1, as Unicode recommends.
static inline size_t utf8_decode(const uint8_t *at, size_t size, int32_t *code) {
  uint8_t first = *at;
  *code = first;
  if (first < 0x80) return 1;
  size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  // The second byte rules out overlong forms, surrogates and what lies past the last code point.
  int low = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
  int high = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
  int32_t bits = first & 0x7f >> length;
  *code = -1;
  if (first < 0xc2 || first > 0xf4) return 1;
  for (size_t i = 1; i < length; i++, low = 0x80, high = 0xbf) {
    if (i == size || at[i] < low || at[i] > high) return i;
    bits = bits << 6 | (at[i] & 0x3f);
  }
  *code = bits;
  return length;
}

// Whether the byte may not follow those three in UTF-8.
static inline uint8_t breaks_utf8(uint8_t third, uint8_t second, uint8_t last, uint8_t byte) {
  uint8_t continues = (last >= 0xc0) | (second >= 0xe0) | (third >= 0xf0);
  return (continues ^ ((byte & 0xc0) == 0x80)) | (last >= 0xf5) | ((last & 0xfe) == 0xc0) |
         ((last == 0xe0) & (byte < 0xa0)) | ((last == 0xed) & (byte >= 0xa0)) |
         ((last == 0xf0) & (byte < 0x90)) | ((last == 0xf4) & (byte >= 0x90));
}

// Without branches, so that it is vectorized: u8_check takes longer than most searches.
static inline bool is_valid_utf8(Str text) {
  enum { BLOCK_SIZE = 64, HISTORY = 3 };
  uint8_t block[HISTORY + BLOCK_SIZE] = {0}, faults = 0;
  for (size_t at = 0; at <= text.size; at += BLOCK_SIZE) {
    memcpy(block, block + BLOCK_SIZE, HISTORY);
    memset(block + HISTORY, 0, BLOCK_SIZE);
    memcpy(block + HISTORY, text.data + at,
           text.size - at < BLOCK_SIZE ? text.size - at : BLOCK_SIZE);
#pragma omp simd reduction(| : faults)
    for (int i = 0; i < BLOCK_SIZE; i++)
      faults |= breaks_utf8(block[i], block[i + 1], block[i + 2], block[i + 3]);
  }
  return !faults;
}

// A copy, with a NUL after it, in which what is not valid is U+FFFD.
char *valid_utf8(Arena *arena, Str text);
