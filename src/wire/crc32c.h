// The masked CRC32C of TensorFlow's checkpoints.
#pragma once

#include "base/str.h"

// Start one as `Crc crc = {0};`.
typedef struct {
  uint32_t value;
} Crc;

void crc_add(Crc *crc, Str bytes);
uint32_t crc_masked(Crc crc);

// A fuzzer could never get past a checksum, though the maker of a file can.
static inline bool crc_matches(Crc crc, uint32_t masked) {
#ifdef TRESTLE_FUZZ
  masked = crc_masked(crc);
#endif
  return crc_masked(crc) == masked;
}
