#include "wire/bytes.h"

bool varint_read(Str *rest, uint64_t *value) {
  enum { LONGEST = 10 };
  *value = 0;
  for (size_t i = 0; i < rest->size && i < LONGEST; i++) {
    uint8_t byte = (uint8_t)rest->data[i];
    *value |= (uint64_t)(byte & 0x7f) << (7 * i);
    if (byte & 0x80) continue;
    *rest = str_slice(*rest, i + 1, rest->size);
    return true;
  }
  return false;
}

void varint_append(Buffer *buffer, uint64_t value) {
  for (; value >= 0x80; value >>= 7) buffer_putc(buffer, (char)(value | 0x80));
  buffer_putc(buffer, (char)value);
}

bool bytes_read(Str *rest, uint64_t size, Str *bytes) {
  if (size > rest->size) return false;
  *bytes = str_slice(*rest, 0, size);
  *rest = str_slice(*rest, size, rest->size);
  return true;
}

void reverse_bytes(void *data, size_t size, size_t unit) {
  for (char *at = data; at < (char *)data + size; at += unit) {
    for (size_t low = 0, high = unit - 1; low < high; low++, high--) {
      char byte = at[low];
      at[low] = at[high];
      at[high] = byte;
    }
  }
}

void normalise_bools(void *data, size_t size) {
  for (uint8_t *at = data; size--; at++) *at = *at != 0;
}
