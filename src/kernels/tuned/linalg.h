// The two ways to factorise: tiny matrices side by side, each in a lane of a vector, and larger
// ones one by one, in blocks. Both unwind if the job passes a limit.
#pragma once

#include "base/limits.h"
#include "kernels/linalg.h"
#include "kernels/tuned/gemm.h"

enum { TINY_GROUP = sizeof(Doubles) / sizeof(double) };

size_t LEVEL(tiny_linalg_scratch)(const Linalg *linalg);
// For TINY_GROUP matrices, or those that are left.
void LEVEL(tiny_linalg)(const Linalg *linalg, int64_t first, void *scratch);

// A triangular system is solved only for those `columns`.
typedef struct {
  size_t (*scratch_size)(const Linalg *linalg, int64_t columns);
  void (*run)(Cpu cpu, const Linalg *linalg, int64_t index, Span columns, void *scratch);
} BlockedLinalg;
extern const BlockedLinalg LEVEL(f32_linalg), LEVEL(f64_linalg);
