// Lowers Fourier transforms, linear algebra and the diagonals of matrices.
#include "convert/to_exec/patterns.h"

static Value *last_dims(Builder *builder, Value *x, int count) {
  return exec_items(builder, EXEC(builder, shape, x), -count, INT64_MAX);
}

static Value *batch_shape(Builder *builder, Value *x) {
  return exec_items(builder, EXEC(builder, shape, x), 0, -2);
}

static Value *with_batch(Builder *builder, Value *x, Value *batch) {
  return EXEC(builder, broadcast, x, exec_join(builder, VALUES(batch, last_dims(builder, x, 2))));
}

static Value *adjoint_if(Builder *builder, Value *x, bool is_wanted) {
  if (!is_wanted) return x;
  Value *axes = exec_items(builder, exec_iota(builder, exec_rank(builder, x)), 0, -2);
  Value *order = exec_join(builder, VALUES(axes, exec_ints(builder, INTS(-1, -2))));
  return EXEC(builder, transpose, exec_conjugate(builder, x), order);
}

// Each element's column less its row: the number of its diagonal.
static Value *diagonal_numbers(Builder *builder, Value *x) {
  Value *rows = exec_column(builder, exec_iota(builder, exec_dim(builder, x, -2)));
  return EXEC(builder, sub, exec_iota(builder, exec_dim(builder, x, -1)), rows);
}

static Value *on_diagonal(Builder *builder, Value *x) {
  return EXEC(builder, equal, diagonal_numbers(builder, x), exec_int(builder, 0));
}

static Value *is_within(Builder *builder, Value *distance, Value *limit) {
  Value *is_unlimited = EXEC(builder, less, limit, number(builder, limit, 0));
  return EXEC(builder, or, is_unlimited,
              EXEC(builder, less_equal, distance, as_i64(builder, limit)));
}

// The elements at `places` in each of the arrays that `x` holds for `batch`, or zeros outside them.
static Value *picked(Builder *builder, Value *x, Value *batch, Value *places) {
  Value *rest = EXEC(builder, slice, EXEC(builder, shape, x), exec_dim(builder, batch, 0),
                     exec_int(builder, -1));
  Value *flat = EXEC(builder, reshape, x,
                     exec_join(builder, VALUES(batch, exec_reduce_all(builder, rest, "mul"))));
  return exec_gather_or_zeros(builder, flat, places, -1);
}

static Value *main_diagonal_of(Builder *builder, Value *x) {
  Value *step = EXEC(builder, add, exec_dim(builder, x, -1), exec_int(builder, 1));
  Value *places = exec_iota(builder, exec_reduce_all(builder, last_dims(builder, x, 2), "min"));
  return picked(builder, x, batch_shape(builder, x), EXEC(builder, mul, places, step));
}

typedef struct {
  Value *factors, *rows, *sign, *pivots;
} Factors;

static Factors factors_of(Builder *builder, Value *a) {
  Op *lu = build_op(builder, OP_EXEC_lu, VALUES(a), TYPES(a->type, NULL, any_like(a)), NO_ATTRS);
  Value *factors = op_result(lu, 0);
  return (Factors){factors, op_result(lu, 1), op_result(lu, 2), main_diagonal_of(builder, factors)};
}

static Factors invertible_factors(Builder *builder, Value *a) {
  Factors lu = factors_of(builder, a);
  exec_assert(builder, EXEC(builder, not_equal, lu.pivots, number(builder, a, 0)),
              "a matrix is not invertible");
  return lu;
}

static Value *solved(Builder *builder, Value *a, Value *b) {
  Factors lu = invertible_factors(builder, a);
  Attr yes = attr_bool(builder->context, true);
  b = build(builder, OP_EXEC_gather, VALUES(b, lu.rows, exec_int(builder, -2)), NULL,
            ATTRS({"batch_dims", attr_i64(builder->context, -1)}));
  b = build(builder, OP_EXEC_triangular_solve, VALUES(lu.factors, b), NULL,
            ATTRS({"lower", yes}, {"unit_diagonal", yes}));
  return EXEC(builder, triangular_solve, lu.factors, b);
}

// The product with `b` of a matrix with one diagonal, [..., 1, rows], of that number.
static Value *times_diagonal(Builder *builder, Value *diagonal, Value *b, int number) {
  Value *rows =
      EXEC(builder, add, exec_iota(builder, exec_dim(builder, b, -2)), exec_int(builder, number));
  Value *shape = exec_join(builder, VALUES(batch_shape(builder, diagonal),
                                           exec_dim(builder, diagonal, -1), exec_int(builder, 1)));
  return EXEC(builder, mul, EXEC(builder, reshape, diagonal, shape),
              exec_gather_or_zeros(builder, b, rows, -2));
}

// The triangle, of c128. The op's other result is its basis.
static Value *schur_form(Builder *builder, Value *a) {
  a = exec_cast(builder, a, DT_C128);
  return op_result(build_op(builder, OP_EXEC_schur, VALUES(a), TYPES(a->type, a->type), NO_ATTRS),
                   0);
}

static Value *in_schur_basis(Builder *builder, Value *t, const char *function) {
  Value *own = build(builder, OP_EXEC_triangular_function, VALUES(t), NULL,
                     ATTRS({"function", attr_string(builder->context, function)}));
  return EXEC(builder, matmul, op_result(t->op, 1), own);
}

// A real matrix whose result would be complex gives NaN.
static Value *matrix_function(Builder *builder, Value *a, const char *function) {
  Value *t = schur_form(builder, a), *left = in_schur_basis(builder, t, function);
  Value *result = EXEC(builder, matmul, left, adjoint_if(builder, op_result(t->op, 1), true));
  if (has_complexes(a)) return as_type_of(builder, result, a);
  Value *real = EXEC(builder, real, result);
  Value *size = exec_reduce_keeping(builder, EXEC(builder, abs, result), INTS(-2, -1), "max");
  Value *limit = EXEC(builder, mul, size, number(builder, size, 1e-6));
  Value *is_real =
      EXEC(builder, less_equal, EXEC(builder, abs, EXEC(builder, imag, result)), limit);
  return as_type_of(builder, EXEC(builder, select, is_real, real, number(builder, real, NAN)), a);
}

static Value *unit_eigenvectors(Builder *builder, Value *t, Value *order) {
  Value *vectors = in_schur_basis(builder, t, "eigenvectors");
  vectors = build(builder, OP_EXEC_gather, VALUES(vectors, order, exec_int(builder, -1)), NULL,
                  ATTRS({"batch_dims", attr_i64(builder->context, -1)}));
  Value *squares = EXEC(builder, mul, vectors, EXEC(builder, conj, vectors));
  return EXEC(builder, div, vectors,
              EXEC(builder, sqrt, exec_reduce_keeping(builder, squares, INTS(-2), "add")));
}

// Of an op whose first result is eigenvalues or singular values.
static bool has_used_vectors(const Op *op) {
  for (int i = 1; i < op->results.count; i++)
    if (op_result(op, i)->uses) return true;
  return false;
}

// A band is the diagonals from `low` to `high`. They are packed as rows, the highest first, each as
// long as the longest; a band of one diagonal has no axis for them.
typedef struct {
  Value *low, *high;
  Value *packed_rank; // 1 or 2.
} Band;

static Band band_between(Builder *builder, Value *k) {
  k = exec_flatten(builder, as_i64(builder, k));
  Band band = {exec_item(builder, k, 0), exec_item(builder, k, -1), NULL};
  exec_assert(builder, EXEC(builder, less_equal, band.low, band.high),
              "the diagonals are out of order");
  Value *is_wide = as_i64(builder, EXEC(builder, less, band.low, band.high));
  band.packed_rank = EXEC(builder, add, is_wide, exec_int(builder, 1));
  return band;
}

static Value *not_below_zero(Builder *builder, Value *x) {
  return EXEC(builder, max, x, exec_int(builder, 0));
}

// The length of the longest diagonal of `x` from `low` to `high`.
static Value *longest(Builder *builder, Value *x, Value *low, Value *high) {
  Value *skipped_rows = not_below_zero(builder, EXEC(builder, neg, high));
  Value *rows = EXEC(builder, sub, exec_dim(builder, x, -2), skipped_rows);
  return EXEC(builder, min, rows,
              EXEC(builder, sub, exec_dim(builder, x, -1), not_below_zero(builder, low)));
}

// The padding before each of `diagonals` in its packed row.
static Value *margins(Builder *builder, const Op *op, Value *x, Value *diagonals, Value *width) {
  Str align = op_string(op, "align");
  Value *zero = exec_int(builder, 0);
  Value *slack = EXEC(builder, sub, width, longest(builder, x, diagonals, diagonals));
  return EXEC(builder, select, EXEC(builder, less, diagonals, zero),
              str_ends_with(align, "_RIGHT") ? slack : zero,
              str_starts_with(align, "RIGHT") ? slack : zero);
}

static Value *with_band(Builder *builder, const Op *op, Value *x, Value *values, Value *k) {
  Band band = band_between(builder, k);
  Value *width = longest(builder, x, band.low, band.high),
        *diagonals = diagonal_numbers(builder, x);
  exec_assert(builder, EXEC(builder, equal, width, exec_dim(builder, values, -1)),
              "the diagonals have the wrong length");
  Value *columns = exec_iota(builder, exec_dim(builder, x, -1));
  Value *places = EXEC(builder, sub, columns, not_below_zero(builder, diagonals));
  places = EXEC(builder, add, places, margins(builder, op, x, diagonals, width));
  places = EXEC(builder, add, places,
                EXEC(builder, mul, EXEC(builder, sub, band.high, diagonals), width));
  Value *is_inside = EXEC(builder, less_equal, band.low, diagonals);
  is_inside = EXEC(builder, and, is_inside, EXEC(builder, less_equal, diagonals, band.high));
  return EXEC(builder, select, is_inside, picked(builder, values, batch_shape(builder, x), places),
              x);
}

static Value *band_of(Builder *builder, const Op *op, Value *x, Value *k, Value *padding) {
  Band band = band_between(builder, k);
  Value *zero = exec_int(builder, 0), *one = exec_int(builder, 1);
  Value *width = longest(builder, x, band.low, band.high);
  Value *count = EXEC(builder, add, EXEC(builder, sub, band.high, band.low), one);
  Value *diagonals = exec_column(builder, EXEC(builder, sub, band.high, exec_iota(builder, count)));
  Value *steps =
      EXEC(builder, sub, exec_iota(builder, width), margins(builder, op, x, diagonals, width));
  Value *columns = EXEC(builder, add, steps, not_below_zero(builder, diagonals));
  Value *places =
      EXEC(builder, mul, EXEC(builder, sub, columns, diagonals), exec_dim(builder, x, -1));
  Value *is_inside = EXEC(builder, less, steps, longest(builder, x, diagonals, diagonals));
  is_inside = EXEC(builder, and, is_inside, EXEC(builder, less_equal, zero, steps));
  Value *batch = batch_shape(builder, x);
  Value *values = picked(builder, x, batch, EXEC(builder, add, places, columns));
  Value *own = EXEC(builder, slice, exec_join(builder, VALUES(count, width)),
                    EXEC(builder, sub, exec_int(builder, 2), band.packed_rank), band.packed_rank);
  return EXEC(builder, reshape, EXEC(builder, select, is_inside, values, padding),
              exec_join(builder, VALUES(batch, own)));
}

// A size of -1 is the least that holds the band; with both so, the matrices are square.
static Value *band_matrix_shape(Builder *builder, Value *values, Value *k, Value *rows,
                                Value *columns) {
  Band band = band_between(builder, k);
  Value *zero = exec_int(builder, 0), *given = exec_join(builder, VALUES(rows, columns));
  Value *skipped = exec_join(builder, VALUES(EXEC(builder, neg, band.high), band.low));
  Value *least =
      EXEC(builder, add, not_below_zero(builder, skipped), exec_dim(builder, values, -1));
  Value *is_open = EXEC(builder, less, given, zero);
  least = EXEC(builder, select, exec_reduce_all(builder, is_open, "min"),
               exec_reduce_all(builder, least, "max"), least);
  Value *batch_rank = EXEC(builder, sub, exec_rank(builder, values), band.packed_rank);
  Value *batch = EXEC(builder, slice, EXEC(builder, shape, values), zero, batch_rank);
  return exec_join(builder, VALUES(batch, EXEC(builder, select, is_open, least, given)));
}

#include "convert/tf_to_exec/linalg.rules.inc"
