// The blocked factorisations on one type. The file that includes this has defined `Real`.
#pragma once

#include "kernels/tuned/linalg_spectral.h"

// No less than `zeros` takes, even for a few more columns.
static int64_t room(int64_t rows, int64_t columns) {
  return (rows + ROW_GROUP) * padded_stride(columns + DIAGONAL_BLOCK);
}

// For a matrix of `m` by `n`, that many columns of its Q, and `reflect_block`.
static int64_t qr_room(int64_t m, int64_t n, int64_t columns) {
  if (is_narrow(m, n)) return room(n + columns, m);
  int64_t width = min_int(min_int(m, n), REFLECTOR_BLOCK);
  return room(m, n) + room(m, columns) + room(m + width + ROW_GROUP, width) +
         room(width, max_int(n, columns));
}

static size_t scratch_size(const Linalg *linalg, int64_t columns) {
  int64_t m = linalg->in[0].rows, n = linalg->in[0].columns, shorter = min_int(m, n);
  int64_t count = STAGED_ROWS * STAGED_DEPTH + room(16, shorter); // With the single vectors.
  int64_t sides = (linalg->out[1].columns > 0) + (linalg->out[2].columns > 0);
  int64_t rotations = min_int(MAX_PENDING, shorter * shorter) * sizeof(Rotation) / sizeof(Real);
  int64_t basis = 2 * room(shorter, shorter + STRIP) + round_up(rotations, LINE_FLOATS);
  switch (linalg->op) {
  case LINALG_CHOLESKY:
  case LINALG_LU: count += room(m, n); break;
  case LINALG_TRIANGULAR_SOLVE: count += room(m, columns); break;
  case LINALG_QR: count += qr_room(m, n, linalg->out[0].columns); break;
  case LINALG_HOUSEHOLDER_QR: count += qr_room(m, n, 0); break;
  case LINALG_HOUSEHOLDER_PRODUCT: count += qr_room(m, linalg->in[1].columns, n); break;
  default:
    count += qr_room(shorter, shorter, shorter) + sides * basis;
    if (m != n) count += qr_room(max_int(m, n), shorter, linalg->out[m > n ? 1 : 2].columns);
  }
  return count * sizeof(Real);
}

static Matrix matrix_at(Matrices all, int64_t index) {
  Real *data = all.columns ? (Real *)all.data + index * all.rows * all.columns : NULL;
  return (Matrix){data, all.rows, all.columns, all.columns, 1};
}

static void run_blocked(Cpu cpu, const Linalg *linalg, int64_t index, Span columns, void *scratch) {
  Work work = {cpu, scratch, (Real *)scratch + STAGED_ROWS * STAGED_DEPTH};
  const Matrices *out = linalg->out;
  Matrix a = matrix_at(linalg->in[0], index), first = matrix_at(out[0], index);
  switch (linalg->op) {
  case LINALG_CHOLESKY: cholesky(work, a, first); break;
  case LINALG_TRIANGULAR_SOLVE:
    triangular_solve(
        work, a, columns_of(matrix_at(linalg->in[1], index), columns.start, columns.end),
        columns_of(first, columns.start, columns.end), linalg->is_lower, linalg->has_unit_diagonal);
    break;
  case LINALG_LU:
    lu(work, a, first,
       (Pivots){(int64_t *)out[1].data + index * a.rows, (Real *)out[2].data + index});
    break;
  case LINALG_QR: qr(work, a, first, matrix_at(out[1], index)); break;
  case LINALG_HOUSEHOLDER_QR: householder_qr(work, a, first, matrix_at(out[1], index).data); break;
  case LINALG_HOUSEHOLDER_PRODUCT:
    householder_product(work, columns_of(a, 0, linalg->in[1].columns),
                        matrix_at(linalg->in[1], index).data, first);
    break;
  case LINALG_EIGH: eigh(work, a, first, matrix_at(out[1], index)); break;
  case LINALG_SVD:
    if (a.rows >= a.columns)
      svd(work, a, first, matrix_at(out[1], index), matrix_at(out[2], index));
    else
      svd(work, transposed(a), first, matrix_at(out[2], index), matrix_at(out[1], index));
  }
}
