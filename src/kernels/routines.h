// The vectorised routines that loops are made of (loop.h). Each does one operation on dense arrays
// of one element type, and is found by the name of its `exec` op.
//
// Results are within a few units in the last place, and follow C's on NaN and infinities. The error
// of a GELU or a digamma is that small beside 1. Integers wrap, and a division by 0 gives 0.
#pragma once

#include "base/dtype.h"
#include "kernels/level.h"

// The result may be in the place of an operand of its own size. Unused operands are ignored.
typedef void (*Routine)(int64_t count, void *to, const void *a, const void *b, const void *c);
// Reduces each row of a dense matrix to one element.
typedef void (*FoldRoutine)(int64_t rows, int64_t length, void *to, const void *from);
// The inclusive scan of one line, whose elements lie `stride` apart on both sides.
typedef void (*ScanRoutine)(int64_t length, int64_t stride, void *to, const void *from);

// The type that arithmetic on `dtype` is done in: f32 for the half types, and a plain integer for
// a quantized one. DT_INVALID for a type that has no routines.
DType arithmetic_dtype(DType dtype);
static inline bool is_half(DType dtype) { return dtype == DT_F16 || dtype == DT_BF16; }

// These give NULL if there is none. `dtype` is that of the last operand.
Routine find_routine(Isa isa, const char *name, DType dtype);
FoldRoutine find_fold(Isa isa, const char *name, DType dtype);
ScanRoutine find_scan(Isa isa, const char *name, DType dtype);
// `outer(inner(a, b), c)` on f32. The outer "rsub" subtracts from `c`.
Routine find_pair(Isa isa, const char *inner, const char *outer);
// Between any two real types; between a half type and f32; and between the complex types.
Routine find_cast(Isa isa, DType to, DType from);

// The tables of each level, which end in a zeroed row.

typedef struct {
  DType dtype;
  char name[20];
  Routine routine;
} NamedRoutine;

typedef struct {
  DType dtype;
  char name[4];
  FoldRoutine fold;
  ScanRoutine scan;
} NamedFold;

DECLARE_TUNED(const NamedRoutine *, arithmetic_routines, void);
DECLARE_TUNED(const NamedRoutine *, complex_routines, void);
DECLARE_TUNED(const NamedRoutine *, pair_routines, void);
DECLARE_TUNED(const NamedRoutine *, f32_functions, void);
DECLARE_TUNED(const NamedRoutine *, f64_functions, void);
DECLARE_TUNED(const NamedFold *, fold_routines, void);
DECLARE_TUNED(ScanRoutine, half_scan, const char *name, DType dtype);
DECLARE_TUNED(Routine, cast_routine, DType to, DType from);
