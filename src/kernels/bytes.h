// Kernels on 8-bit numbers that need no scales.
#pragma once

#include "kernels/image.h"
#include "kernels/level.h"

// output[i] = table[input[i]]. The output may be the input.
typedef struct {
  int64_t count;
  const uint8_t *table, *input;
  uint8_t *output;
} ByteMap;

DECLARE_TUNED(void, byte_map, const Cpu *cpu, const ByteMap *map);

// The largest byte of each window. Padding takes no part.
typedef struct {
  ImageShape input_shape, output_shape;
  int64_t window_height, window_width;
  Sliding y, x;
  bool is_unsigned;
  const void *input;
  void *output;
} BytePooling;

DECLARE_TUNED(void, byte_pooling, const Cpu *cpu, const BytePooling *pooling);
