// Moves of a few bytes, for which a call of the C library costs more than the work.
#pragma once

#include "kernels/tuned/vector.h"

enum { VECTOR_SIZE = sizeof(Floats), LONG_RUN = 2048 };

// Two moves of `width` bytes that overlap cover any size up to twice that.
INLINE void move_both_ends(char *to, const char *from, int64_t size, int width) {
  memcpy(to, from, width);
  memcpy(to + size - width, from + size - width, width);
}

// Of at least one byte.
INLINE void move_run(char *to, const char *from, int64_t size) {
  if (size >= LONG_RUN) {
    memcpy(to, from, size);
  } else if (size >= VECTOR_SIZE) {
    for (int64_t i = 0; i < size - VECTOR_SIZE; i += VECTOR_SIZE) {
      memcpy(to + i, from + i, VECTOR_SIZE);
      __asm__(""); // Else the compiler makes a call of the loop.
    }
    memcpy(to + size - VECTOR_SIZE, from + size - VECTOR_SIZE, VECTOR_SIZE);
  } else if (size >= 32) {
    move_both_ends(to, from, size, 32);
  } else if (size >= 16) {
    move_both_ends(to, from, size, 16);
  } else if (size >= 8) {
    move_both_ends(to, from, size, 8);
  } else if (size >= 4) {
    move_both_ends(to, from, size, 4);
  } else {
    to[0] = from[0], to[size / 2] = from[size / 2], to[size - 1] = from[size - 1];
  }
}
