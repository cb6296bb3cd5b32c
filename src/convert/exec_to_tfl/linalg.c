// Factorisations and triangular solves, as loops of one step for each column. A step updates whole
// matrices and selects the part that has changed, so its shapes are the same each time.
#include "convert/exec_to_tfl/patterns.h"

// A step of such a loop, on matrices of [batch, rows, columns].
typedef struct {
  Builder *builder;
  Value *index;   // Of the row and the column that it deals with.
  Value *rows;    // Their numbers, as [rows, 1].
  Value *columns; // And as [columns].
} Sweep;

static Sweep sweep_at(Builder *builder, Value *index, Value *size) {
  Value *numbers = exec_cast(builder, exec_iota(builder, size), DT_I32);
  return (Sweep){builder, exec_cast(builder, index, DT_I32), exec_column(builder, numbers),
                 numbers};
}

// The step's row (axis 1) or column (axis 2), with that axis left in.
static Value *line_of(const Sweep *sweep, Value *x, int axis) {
  Builder *builder = sweep->builder;
  return EXEC(builder, gather, x, exec_flatten(builder, sweep->index), exec_int(builder, axis));
}

static Value *is_at(const Sweep *sweep, Value *numbers) {
  return EXEC(sweep->builder, equal, numbers, sweep->index);
}

static Value *is_after(const Sweep *sweep, Value *numbers) {
  return EXEC(sweep->builder, less, sweep->index, numbers);
}

// x - column * row where `is_pending` holds, `line` where `is_current` does, and else x.
static Value *eliminated(Builder *builder, Value *x, Value *column, Value *row, Value *is_pending,
                         Value *is_current, Value *line) {
  Value *reduced = EXEC(builder, sub, x, EXEC(builder, mul, column, row));
  return EXEC(builder, select, is_current, line, EXEC(builder, select, is_pending, reduced, x));
}

static bool is_batch_of_floats(const Value *x) { return has_rank_at_least(x, 2) && has_floats(x); }

static Value *as_batch(Builder *builder, Value *x) {
  return exec_merge_axes(builder, x, 0, x->type->rank - 2);
}

static Value *in_batch_of(Builder *builder, Value *x, Value *like) {
  return exec_regroup_axes(builder, x, 0, 1, exec_dims(builder, like, 0, like->type->rank - 2));
}

// Substitution, a column of `a` at a time.
PATTERN(triangular_solve) {
  if (!is_batch_of_floats(op_operand(op, 0)) || !is_batch_of_floats(op_operand(op, 1)))
    return false;
  Value *a = as_batch(builder, op_operand(op, 0)), *size = exec_dim(builder, a, 1);
  Value *last = EXEC(builder, sub, size, exec_int(builder, 1)),
        *b = as_batch(builder, op_operand(op, 1));
  bool is_lower = op_bool(op, "lower");
  CountedLoop loop = loop_open(builder, scratch, size, VALUES(b));
  Builder *body = &loop.body;
  Sweep sweep = sweep_at(body, is_lower ? loop.step : EXEC(body, sub, last, loop.step), size);
  Value *x = loop.state.items[0], *column = line_of(&sweep, a, 2), *row = line_of(&sweep, x, 1);
  if (!op_bool(op, "unit_diagonal")) row = EXEC(body, div, row, line_of(&sweep, column, 1));
  Value *is_pending =
      is_lower ? is_after(&sweep, sweep.rows) : EXEC(body, less, sweep.rows, sweep.index);
  x = eliminated(body, x, column, row, is_pending, is_at(&sweep, sweep.rows), row);
  x = loop_close(&loop, scratch, VALUES(x)).items[0];
  return op_replace_with(op, in_batch_of(builder, x, op_operand(op, 1)));
}

// The outer-product form.
PATTERN(cholesky) {
  if (!is_batch_of_floats(op_operand(op, 0))) return false;
  Value *a = as_batch(builder, op_operand(op, 0)), *size = exec_dim(builder, a, 1);
  CountedLoop loop = loop_open(builder, scratch, size, VALUES(a));
  Builder *body = &loop.body;
  Sweep sweep = sweep_at(body, loop.step, size);
  a = loop.state.items[0];
  Value *column = line_of(&sweep, a, 2);
  column = EXEC(body, div, column, EXEC(body, sqrt, line_of(&sweep, column, 1)));
  column =
      EXEC(body, select, EXEC(body, less, sweep.rows, sweep.index), number(body, a, 0), column);
  Value *row = exec_transpose(body, column, INTS(0, 2, 1)),
        *is_pending = is_after(&sweep, sweep.columns);
  a = eliminated(body, a, column, row, is_pending, is_at(&sweep, sweep.columns), column);
  a = loop_close(&loop, scratch, VALUES(a)).items[0];
  return op_replace_with(op, in_batch_of(builder, a, op_operand(op, 0)));
}

static Value *rows_in_order(Builder *builder, Value *x, Value *order) {
  return build(builder, OP_EXEC_gather, VALUES(x, order, exec_int(builder, 1)), x->type,
               ATTRS({"batch_dims", attr_i64(builder->context, 1)}));
}

// The row, from the step's own down, whose element in its column is the largest: [batch, 1].
static Value *pivot_row(const Sweep *sweep, Value *a) {
  Builder *builder = sweep->builder;
  Value *sizes = EXEC(builder, abs, line_of(sweep, a, 2));
  Value *is_done = EXEC(builder, less, sweep->rows, sweep->index);
  sizes = EXEC(builder, select, is_done, number(builder, a, -1), sizes);
  return exec_cast(builder, EXEC(builder, arg_max, sizes, exec_int(builder, 1)), DT_I32);
}

// Gaussian elimination with partial pivoting. The signs are [batch, 1] meanwhile.
PATTERN(lu) {
  Value *original = op_operand(op, 0);
  if (!is_batch_of_floats(original)) return false;
  Value *a = as_batch(builder, original), *size = exec_dim(builder, a, 1),
        *batch = exec_dim(builder, a, 0);
  Value *order = exec_cast(builder, exec_iota(builder, size), DT_I32);
  order = EXEC(builder, broadcast, order, exec_join(builder, VALUES(batch, size)));
  Value *signs = exec_fill(builder, a, exec_join(builder, VALUES(batch, exec_int(builder, 1))), 1);
  value_set_type(order, type_with_dims(order->type, SUBLIST(a->type->dims, 0, 2)));
  value_set_type(signs, type_with_dims(a->type, INTS(type_dim(a->type, 0), 1)));
  CountedLoop loop = loop_open(builder, scratch, size, VALUES(a, order, signs));
  Builder *body = &loop.body;
  Sweep sweep = sweep_at(body, loop.step, size);
  Value *pivot = pivot_row(&sweep, loop.state.items[0]);
  Value *swap =
      EXEC(body, select, EXEC(body, equal, sweep.columns, pivot), sweep.index, sweep.columns);
  swap = EXEC(body, select, is_at(&sweep, sweep.columns), pivot, swap);
  a = rows_in_order(body, loop.state.items[0], swap);
  order = rows_in_order(body, loop.state.items[1], swap);
  signs = loop.state.items[2];
  signs = EXEC(body, select, is_at(&sweep, pivot), signs, EXEC(body, neg, signs));

  // Below a pivot of 0 there are only zeros.
  Value *column = line_of(&sweep, a, 2), *divisor = line_of(&sweep, column, 1);
  Value *is_zero = EXEC(body, equal, divisor, number(body, a, 0));
  column = EXEC(body, div, column, EXEC(body, select, is_zero, number(body, a, 1), divisor));
  Value *is_below = is_after(&sweep, sweep.rows);
  Value *is_pending = EXEC(body, and, is_below, is_after(&sweep, sweep.columns));
  Value *is_current = EXEC(body, and, is_below, is_at(&sweep, sweep.columns));
  a = eliminated(body, a, column, line_of(&sweep, a, 1), is_pending, is_current, column);
  Values last = loop_close(&loop, scratch, VALUES(a, order, signs));
  a = in_batch_of(builder, last.items[0], original);
  order = in_batch_of(builder, as_i64(builder, last.items[1]), original);
  signs = in_batch_of(builder, exec_flatten(builder, last.items[2]), original);
  return op_replace(op, VALUES(a, order, signs));
}

#include "convert/exec_to_tfl/linalg.rules.inc"
