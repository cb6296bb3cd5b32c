#include "wire/crc32c.h"

#include <isa-l/crc.h>

#include "wire/bytes.h"

void crc_add(Crc *crc, Str bytes) {
  enum { LONGEST = 1 << 30 }; // ISA-L takes an int.
  for (Str piece; bytes.size;) {
    bytes_read(&bytes, bytes.size < LONGEST ? bytes.size : LONGEST, &piece);
    crc->value = ~crc32_iscsi((unsigned char *)piece.data, (int)piece.size, ~crc->value);
  }
}

uint32_t crc_masked(Crc crc) { return (crc.value >> 15 | crc.value << 17) + 0xa282ead8U; }
