#include "text/hex.h"

// The loops have a fixed length and no branch, so that the compiler vectorises them.
enum { BLOCK = 32 };

static uint8_t digit_of(uint8_t nibble) { return nibble + (nibble > 9 ? 'A' - 10 : '0'); }

// Above 15 for what is not a digit.
static uint8_t nibble_of(uint8_t digit) {
  uint8_t decimal = digit - '0', letter = (digit | 0x20) - 'a';
  return decimal < 10 ? decimal : letter < 6 ? letter + 10 : 0xff;
}

static inline void encode(const uint8_t *restrict bytes, size_t size, uint8_t *restrict digits) {
  for (size_t i = 0; i < size; i++) {
    digits[2 * i] = digit_of(bytes[i] >> 4);
    digits[2 * i + 1] = digit_of(bytes[i] & 15);
  }
}

static inline bool decode(const uint8_t *restrict digits, size_t size, uint8_t *restrict bytes) {
  uint8_t all = 0;
  for (size_t i = 0; i < size; i++) {
    uint8_t high = nibble_of(digits[2 * i]), low = nibble_of(digits[2 * i + 1]);
    all |= high | low;
    bytes[i] = high << 4 | low;
  }
  return all < 16;
}

void hex_encode(const void *bytes, size_t size, char *digits) {
  const uint8_t *in = bytes;
  uint8_t *out = (uint8_t *)digits;
  for (; size >= BLOCK; size -= BLOCK, in += BLOCK, out += 2 * BLOCK) encode(in, BLOCK, out);
  encode(in, size, out);
}

bool hex_decode(const char *digits, size_t size, void *bytes) {
  const uint8_t *in = (const uint8_t *)digits;
  uint8_t *out = bytes;
  for (; size >= BLOCK; size -= BLOCK, in += 2 * BLOCK, out += BLOCK)
    if (!decode(in, BLOCK, out)) return false;
  return decode(in, size, out);
}

bool hex_string_decode(Arena *arena, Str text, Str *bytes) {
  if (!str_consume(&text, "0x") || text.size % 2) return false;
  char *data = arena_alloc_data(arena, text.size / 2);
  *bytes = (Str){data, text.size / 2};
  return hex_decode(text.data, bytes->size, data);
}
