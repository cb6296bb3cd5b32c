// Factorisations of a batch of matrices, and triangular systems, in f32 or f64.
#pragma once

#include "base/dtype.h"
#include "kernels/level.h"

typedef enum {
  LINALG_CHOLESKY,
  LINALG_TRIANGULAR_SOLVE,
  LINALG_LU,
  LINALG_QR,
  LINALG_HOUSEHOLDER_QR,
  LINALG_HOUSEHOLDER_PRODUCT,
  LINALG_EIGH,
  LINALG_SVD,
} LinalgOp;

// One operand or result, for the whole batch. A number is [1, 1], and a vector [1, n].
typedef struct {
  void *data;
  int64_t rows, columns;
} Matrices;

// The operands and results are those of the `exec` op, and no operand is empty. Eigenvectors and
// singular vectors that have no columns are not computed.
typedef struct {
  LinalgOp op;
  DType dtype;
  int64_t count;
  bool is_lower, has_unit_diagonal; // For a triangular system.
  Matrices in[2], out[3];
} Linalg;

// An eigenvector, or a singular vector of the shorter side, has the sign that makes its sum under
// these weights positive. No simple vector is orthogonal to them, so rounding does not decide.
static inline double orientation_weight(int64_t row) {
  return 1 / ((double)row + 3.141592653589793);
}

DECLARE_TUNED(size_t, linalg_scratch, const Cpu *cpu, const Linalg *linalg);
// Returns false if it has passed a limit of its job (base/limits.h). The caller must then unwind.
DECLARE_TUNED(bool, linalg, const Cpu *cpu, const Linalg *linalg, void *scratch);
