// Solves banded systems by Gaussian elimination, in time linear in their order.
//
// Each row of the matrix is stored from `below` columns left of its diagonal to `above + below`
// right of it, as swapping rows can widen the band by that much.
#include <inttypes.h>
#include <math.h>

#include "base/limits.h"
#include "runtime/reference/numbers.h"

typedef struct {
  int64_t order, below, above, columns; // `columns` is of the right side.
  Complex *matrix, *right;
} System;

static int64_t stored_width(const System *system) { return 2 * system->below + system->above + 1; }

static Complex *entry(const System *system, int64_t row, int64_t column) {
  return &system->matrix[row * stored_width(system) + system->below + column - row];
}

static void load_bands(const System *system, const Complex *bands, bool is_adjoint) {
  int64_t order = system->order, highest = is_adjoint ? system->below : system->above;
  memset(system->matrix, 0, order * stored_width(system) * sizeof(Complex));
  for (int64_t band = 0; band <= system->below + system->above; band++)
    for (int64_t row = 0; row < order; row++) {
      int64_t column = row + highest - band;
      if (column < 0 || column >= order) continue;
      Complex value = bands[band * order + row];
      *(is_adjoint ? entry(system, column, row) : entry(system, row, column)) =
          is_adjoint ? conj(value) : value;
    }
}

static void swap_items(Complex *a, Complex *b, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    Complex moved = a[i];
    a[i] = b[i];
    b[i] = moved;
  }
}

static void subtract_multiple(Complex *to, const Complex *from, Complex factor, int64_t count) {
  for (int64_t i = 0; i < count; i++) to[i] -= factor * from[i];
}

static double magnitude(Complex x) { return fabs(creal(x)) + fabs(cimag(x)); }

// A matrix that is singular gives NaN.
static void solve(const System *system, bool pivots) {
  int64_t order = system->order, columns = system->columns;
  int64_t reach = system->above + (pivots ? system->below : 0);
  Complex *right = system->right;
  for (int64_t k = 0; k < order; k++) {
    if (k % 1024 == 1023) limits_check();
    int64_t end = min_int(k + system->below + 1, order), length = min_int(reach + 1, order - k),
            best = k;
    for (int64_t row = k + 1; pivots && row < end; row++)
      if (magnitude(*entry(system, row, k)) > magnitude(*entry(system, best, k))) best = row;
    if (best != k) {
      swap_items(entry(system, k, k), entry(system, best, k), length);
      swap_items(right + k * columns, right + best * columns, columns);
    }
    Complex *pivot = entry(system, k, k);
    *pivot = *pivot == 0 ? NAN : cimag(*pivot) == 0 ? 1 / creal(*pivot) : 1 / *pivot;
    for (int64_t row = k + 1; row < end; row++) {
      Complex factor = *entry(system, row, k) * *pivot;
      subtract_multiple(entry(system, row, k) + 1, pivot + 1, factor, length - 1);
      subtract_multiple(right + row * columns, right + k * columns, factor, columns);
    }
  }
  for (int64_t k = order - 1; k >= 0; k--) {
    for (int64_t later = k + 1; later < min_int(k + reach + 1, order); later++)
      subtract_multiple(right + k * columns, right + later * columns, *entry(system, k, later),
                        columns);
    for (int64_t i = 0; i < columns; i++) right[k * columns + i] *= *entry(system, k, k);
  }
}

static void banded_shape(Call *call) {
  Ints bands = call_min_rank(call, 0, 2), b = ints_copy(call->arena, call_min_rank(call, 1, 2));
  call_common_dtype(call, 0, 2);
  call_same_dims(call, dims_splice(call->arena, bands, bands.count - 2, 1, NO_INTS),
                 SUBLIST(b, 0, b.count - 1));
  call_result(call, 0, call_inexact_dtype(call, 0), b);
}

static void banded_solve(Call *call) {
  const Shape *shape = &call->in[0]->shape;
  int64_t count = shape->dims[shape->rank - 2], order = shape->dims[shape->rank - 1],
          above = call_int(call, 2);
  require(call, above >= 0 && above < count,
          "%" PRId64 " of %" PRId64 " diagonals cannot lie above the main one", above, count);
  bool is_adjoint = param_bool(call->params, "adjoint");
  if (is_adjoint) above = count - 1 - above;
  const Complex *bands = call_converted(call, call->in[0], DT_C128).data;
  Tensor right = call_zeros(call, call->in[1], DT_C128);
  convert_elements(&right, call->in[1]);
  System system = {order, count - 1 - above, above, vec_last(dims_of(&right)), NULL, right.data};
  system.matrix = call_buffer(call, order, stored_width(&system) * sizeof(Complex));
  for (int64_t left = shape_product(shape, 0, shape->rank - 2); left; left--) {
    load_bands(&system, bands, is_adjoint);
    solve(&system, param_bool(call->params, "pivots"));
    bands += count * order;
    system.right += order * system.columns;
  }
  convert_elements(call->out[0], &right);
}

const Kernel banded_kernels[] = {
    {"exec.banded_solve", banded_shape, .run = banded_solve},
    {0},
};
