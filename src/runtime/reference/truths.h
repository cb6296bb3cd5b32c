// Bools, eight at a time. Any byte but 0 is true.
#pragma once

#include <stdint.h>

// Each byte becomes 0 or 1.
static inline uint64_t normalised_truths(uint64_t word) {
  const uint64_t low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f);
  return ((((word & low_bits) + low_bits) | word) & ~low_bits) >> 7;
}
