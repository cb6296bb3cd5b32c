// The Philox generator, and the numbers that TensorFlow makes of its words.
#pragma once

#include <math.h>

#include "base/floats.h"
#include "kernels/random.h"
#include "runtime/kernel.h"

typedef struct {
  uint64_t key;
  unsigned __int128 counter;
  uint32_t words[4];
  int left; // Of the words.
} Philox;

// How many blocks of four words are set aside for each element that is drawn.
enum { BLOCKS_PER_ELEMENT = 256 };

// Philox-4x32-10 of the counter, which it advances.
static inline void next_block(Philox *philox, uint32_t *words) {
  unsigned __int128 counter = philox->counter++;
  uint32_t x0 = counter, x1 = counter >> 32, x2 = counter >> 64, x3 = counter >> 96;
  uint32_t low = (uint32_t)philox->key, high = (uint32_t)(philox->key >> 32);
#pragma GCC unroll 10
  for (int round = 0; round < PHILOX_ROUNDS; round++) PHILOX_ROUND(x0, x1, x2, x3, low, high);
  words[0] = x0, words[1] = x1, words[2] = x2, words[3] = x3;
}

static inline uint32_t next_word(Philox *philox) {
  if (!philox->left) {
    next_block(philox, philox->words);
    philox->left = 4;
  }
  return philox->words[4 - philox->left--];
}

static inline float next_float(Philox *philox) {
  return (float)(next_word(philox) & 0x7fffff) * 0x1p-23F;
}

static inline uint64_t next_long(Philox *philox) {
  uint64_t low = next_word(philox);
  return low | (uint64_t)next_word(philox) << 32;
}

// In [0, 1), with as many bits as the type's fraction.
static inline double next_uniform(Philox *philox, DType dtype) {
  int bits = float_precision(dtype) - 1;
  uint64_t fraction = next_word(philox);
  if (bits > 32) fraction = fraction << 32 | next_word(philox);
  return ldexp((double)(fraction & ((UINT64_C(1) << bits) - 1)), -bits);
}

// Box and Muller's pair.
static inline void next_normals(Philox *philox, DType dtype, double *pair) {
  if (dtype == DT_F32) {
    float radius = sqrtf(-2 * logf(fmaxf(next_float(philox), 1e-7F)));
    float angle = (float)(2 * M_PI * next_float(philox));
    pair[0] = radius * sinf(angle);
    pair[1] = radius * cosf(angle);
    return;
  }
  double radius = sqrt(-2 * log(fmax(next_uniform(philox, dtype), 1e-7)));
  double angle = 2 * M_PI * next_uniform(philox, dtype);
  pair[0] = radius * sin(angle);
  pair[1] = radius * cos(angle);
}

static inline uint64_t word_at(Call *call, int operand, int index) {
  const Tensor *words = call->in[operand];
  require(call, dtype_is_integer(words->dtype) && index < tensor_count(words),
          "a seed, key or counter is too short");
  return (uint64_t)load_int(words->dtype, words->data, index);
}

static inline unsigned __int128 counter_at(Call *call, int operand) {
  return (unsigned __int128)word_at(call, operand, 1) << 64 | word_at(call, operand, 0);
}

// From a key, and a counter in the next operand.
static inline Philox call_philox(Call *call, int operand) {
  return (Philox){.key = word_at(call, operand, 0), .counter = counter_at(call, operand + 1)};
}
