#include "text/hex.h"

// A loop of this fixed length, with no branch, is vectorised by the compiler.
enum { BLOCK = 32 };

static uint8_t digit_of(uint8_t nibble) { return nibble + (nibble > 9 ? 'A' - 10 : '0'); }

static inline void encode(const uint8_t *restrict bytes, size_t size, uint8_t *restrict digits) {
  for (size_t i = 0; i < size; i++) {
    digits[2 * i] = digit_of(bytes[i] >> 4);
    digits[2 * i + 1] = digit_of(bytes[i] & 15);
  }
}

typedef uint8_t Digits __attribute__((vector_size(16)));
typedef uint16_t Pairs __attribute__((vector_size(16)));
typedef uint8_t Bytes __attribute__((vector_size(8)));

// Clears the lanes of `valid` that hold no digit.
static inline Bytes decode(Digits digits, Digits *valid) {
  Digits decimal = digits - '0', letter = (digits | 0x20) - 'a';
  Digits is_decimal = (Digits)(decimal < 10), is_letter = (Digits)(letter < 6);
  *valid &= is_decimal | is_letter;
  Pairs pairs = (Pairs)((decimal & is_decimal) | ((letter + 10) & is_letter));
  return __builtin_convertvector(pairs << 4 | pairs >> 8, Bytes);
}

void hex_encode(const void *bytes, size_t size, char *digits) {
  const uint8_t *in = bytes;
  uint8_t *out = (uint8_t *)digits;
  for (; size >= BLOCK; size -= BLOCK, in += BLOCK, out += 2 * BLOCK) encode(in, BLOCK, out);
  encode(in, size, out);
}

bool hex_decode(const char *digits, size_t size, void *bytes) {
  Digits valid = ~(Digits){0}, some;
  char *out = bytes;
  for (; size >= sizeof(Bytes);
       size -= sizeof(Bytes), digits += sizeof some, out += sizeof(Bytes)) {
    memcpy(&some, digits, sizeof some);
    Bytes decoded = decode(some, &valid);
    memcpy(out, &decoded, sizeof decoded);
  }
  some = (Digits){0} + '0';
  memcpy(&some, digits, 2 * size);
  Bytes rest = decode(some, &valid);
  memcpy(out, &rest, size);
  return !memchr(&valid, 0, sizeof valid);
}

bool hex_string_decode(Arena *arena, Str text, Str *bytes) {
  if (!str_consume(&text, "0x") || text.size % 2) return false;
  char *data = arena_alloc_data(arena, text.size / 2);
  *bytes = (Str){data, text.size / 2};
  return hex_decode(text.data, bytes->size, data);
}
