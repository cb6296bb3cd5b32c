// Snappy's raw format, without framing.
#pragma once

#include <snappy-c.h>

#include "base/str.h"

// False if the data is damaged. It is validated first, so the size that it claims can be trusted.
static inline bool snappy_expand(Arena *arena, Str compressed, Str *content) {
  size_t size;
  if (snappy_validate_compressed_buffer(compressed.data, compressed.size) != SNAPPY_OK ||
      snappy_uncompressed_length(compressed.data, compressed.size, &size) != SNAPPY_OK)
    return false;
  char *data = arena_alloc_data(arena, size + 1);
  *content = (Str){data, size};
  return snappy_uncompress(compressed.data, compressed.size, data, &size) == SNAPPY_OK;
}
