// Random numbers from Philox-4x32-10, with TensorFlow's values for the same key and counter.
#pragma once

#include "base/dtype.h"
#include "kernels/level.h"

enum { PHILOX_ROUNDS = 10 };

// One round, on the words `x0` to `x3` and the halves of the key, which it advances.
#define PHILOX_ROUND(x0, x1, x2, x3, low, high)                                                    \
  do {                                                                                             \
    uint64_t a = UINT64_C(0xD2511F53) * (x0), b = UINT64_C(0xCD9E8D57) * (x2);                     \
    (x0) = (uint32_t)(b >> 32) ^ (x1) ^ (low), (x1) = (uint32_t)b;                                 \
    (x2) = (uint32_t)(a >> 32) ^ (x3) ^ (high), (x3) = (uint32_t)a;                                \
    (low) += 0x9E3779B9, (high) += 0xBB67AE85;                                                     \
  } while (0)

// Uniform numbers of any type that has an `arithmetic_dtype` and is real, or normal ones of f32 or
// a half type. The low half of the counter must not wrap around.
typedef struct {
  uint64_t key, counter[2];
  DType dtype;
  bool is_normal;
  int64_t count;
  void *output;
} RandomDraw;

DECLARE_TUNED(void, draw_random, const Cpu *cpu, const RandomDraw *draw);
