// The discrete Fourier transform along one axis, on f32 or f64.
#pragma once

#include "base/dtype.h"
#include "kernels/level.h"

// From [outer, given, inner] to [outer, kept, inner]. Each line is cut or padded to `length`. A
// real side is of `real_dtype`, and makes the other side half a spectrum; a complex one is pairs of
// it.
typedef struct {
  DType real_dtype;
  int64_t outer, inner, given, length, kept;
  bool from_real, to_real, is_inverse;
  const void *tables; // From `fourier_tables`.
  const void *input;
  void *output;
} Fourier;

DECLARE_TUNED(const void *, fourier_tables, Arena *arena, const Fourier *fourier);
DECLARE_TUNED(size_t, fourier_scratch, const Cpu *cpu, const Fourier *fourier);
DECLARE_TUNED(void, fourier, const Cpu *cpu, const Fourier *fourier, void *scratch);
