// The elimination of banded.c, which defines `Number` and `NAME`.

static Number *NAME(entry)(const System *system, int64_t row, int64_t column) {
  return (Number *)system->matrix + row * stored_width(system) + system->below + column - row;
}

static void NAME(load_bands)(const System *system, const Number *bands, bool is_adjoint) {
  int64_t order = system->order, highest = is_adjoint ? system->below : system->above;
  memset(system->matrix, 0, order * stored_width(system) * sizeof(Number));
  for (int64_t band = 0; band <= system->below + system->above; band++)
    for (int64_t row = 0; row < order; row++) {
      int64_t column = row + highest - band;
      if (column < 0 || column >= order) continue;
      Number value = bands[band * order + row];
      *(is_adjoint ? NAME(entry)(system, column, row) : NAME(entry)(system, row, column)) =
          is_adjoint ? conj(value) : value;
    }
}

static void NAME(swap_items)(Number *a, Number *b, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    Number moved = a[i];
    a[i] = b[i];
    b[i] = moved;
  }
}

static void NAME(subtract_multiple)(Number *to, const Number *from, Number factor, int64_t count) {
  for (int64_t i = 0; i < count; i++) to[i] -= factor * from[i];
}

// A matrix that is singular gives NaN.
static void NAME(solve)(const System *system, Number *right, bool pivots) {
  int64_t order = system->order, columns = system->columns;
  int64_t reach = system->above + (pivots ? system->below : 0);
  for (int64_t k = 0; k < order; k++) {
    if (k % 1024 == 1023) limits_check();
    int64_t end = min_int(k + system->below + 1, order), length = min_int(reach + 1, order - k),
            best = k;
    for (int64_t row = k + 1; pivots && row < end; row++)
      if (magnitude(*NAME(entry)(system, row, k)) > magnitude(*NAME(entry)(system, best, k)))
        best = row;
    if (best != k) {
      NAME(swap_items)(NAME(entry)(system, k, k), NAME(entry)(system, best, k), length);
      NAME(swap_items)(right + k * columns, right + best * columns, columns);
    }
    Number *pivot = NAME(entry)(system, k, k);
    *pivot = *pivot == 0 ? NAN : cimag(*pivot) == 0 ? 1 / creal(*pivot) : 1 / *pivot;
    for (int64_t row = k + 1; row < end; row++) {
      Number factor = *NAME(entry)(system, row, k) * *pivot;
      NAME(subtract_multiple)(NAME(entry)(system, row, k) + 1, pivot + 1, factor, length - 1);
      NAME(subtract_multiple)(right + row * columns, right + k * columns, factor, columns);
    }
  }
  for (int64_t k = order - 1; k >= 0; k--) {
    for (int64_t later = k + 1; later < min_int(k + reach + 1, order); later++) {
      Number factor = *NAME(entry)(system, k, later);
      NAME(subtract_multiple)(right + k * columns, right + later * columns, factor, columns);
    }
    for (int64_t i = 0; i < columns; i++) right[k * columns + i] *= *NAME(entry)(system, k, k);
  }
}

// `right` becomes the solutions.
static void NAME(solve_batch)(Call *call, const System *system, const Number *bands,
                              Number *right) {
  const Shape *shape = &call->in[0]->shape;
  for (int64_t left = shape_product(shape, 0, shape->rank - 2); left; left--) {
    NAME(load_bands)(system, bands, param_bool(call->params, "adjoint"));
    NAME(solve)(system, right, param_bool(call->params, "pivots"));
    bands += (system->below + system->above + 1) * system->order;
    right += system->order * system->columns;
  }
}

#undef Number
#undef NAME
