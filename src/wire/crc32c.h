// The masked CRC32C of TensorFlow's checkpoints.
#pragma once

#include "base/str.h"

// Start one as `Crc crc = {0};`.
typedef struct {
  uint32_t value;
} Crc;

void crc_add(Crc *crc, Str bytes);
uint32_t crc_masked(Crc crc);
