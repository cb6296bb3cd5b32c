// Lowers the ops on sparse matrices, or batches of them. Such a variant is a tuple of the shape,
// the indices in row-major order and the values of a sparse tensor, so most are ops on those.
#include "convert/tf_to_exec/rows.h"

static Value *matrix_of(Builder *builder, Value *indices, Value *values, Value *shape) {
  return build(builder, OP_EXEC_tuple, VALUES(shape, indices, values), NULL,
               ATTRS({"structure_count", attr_i64(builder->context, 2)}));
}

static Type open_type(Context *context, DType dtype, int rank) {
  return type_tensor(type_of_dtype(context, dtype), ints_filled(context->arena, rank, DYNAMIC));
}

static const Sparse *parts_of(Builder *builder, Value *matrix, Type element) {
  Context *context = builder->context;
  Types types = TYPES(open_type(context, DT_I64, 1), open_type(context, DT_I64, 2),
                      open_type(context, type_dtype(element), 1));
  Op *items = build_op(builder, OP_EXEC_tuple_items, VALUES(matrix), types, NO_ATTRS);
  Sparse parts = {op_result(items, 1), op_result(items, 2), op_result(items, 0)};
  return arena_copy(context->arena, &parts, sizeof parts);
}

// Which matrix of the batch each value is in, or 0.
static Value *owners(Builder *builder, const Sparse *matrix) {
  Value *rank = exec_dim(builder, matrix->shape, 0);
  return EXEC(builder, mul, column(builder, matrix->indices, 0),
              EXEC(builder, sub, rank, exec_int(builder, 2)));
}

// Of each value: its row among those of all the matrices.
static Value *batch_rows(Builder *builder, const Sparse *matrix) {
  Value *starts =
      EXEC(builder, mul, owners(builder, matrix), exec_item(builder, matrix->shape, -2));
  Value *axis = EXEC(builder, sub, exec_dim(builder, matrix->shape, 0), exec_int(builder, 2));
  return EXEC(builder, add, starts,
              EXEC(builder, gather, matrix->indices, axis, exec_int(builder, 1)));
}

static Value *last_column(Builder *builder, const Sparse *matrix) {
  Value *axis = EXEC(builder, sub, exec_dim(builder, matrix->shape, 0), exec_int(builder, 1));
  return EXEC(builder, gather, matrix->indices, axis, exec_int(builder, 1));
}

// The permutation that swaps the last two axes.
static Value *swapping(Builder *builder, Value *rank) {
  Value *axes = exec_iota(builder, rank), *batch = exec_items(builder, axes, 0, -2);
  Value *last = exec_item(builder, axes, -1);
  return exec_join(builder, VALUES(batch, last, exec_item(builder, axes, -2)));
}

static const Sparse *transposed(Builder *builder, const Sparse *matrix, bool transposes,
                                bool conjugates) {
  Sparse *result = arena_copy(builder->context->arena, matrix, sizeof *matrix);
  if (conjugates) result->values = exec_conjugate(builder, matrix->values);
  if (!transposes) return result;
  Value *axes = swapping(builder, exec_dim(builder, matrix->shape, 0));
  Value *indices = EXEC(builder, gather, matrix->indices, axes, exec_int(builder, 1));
  result->shape = rows_at(builder, matrix->shape, axes);
  Value *order = sorting(builder, flat_places(builder, indices, result->shape));
  result->indices = rows_at(builder, indices, order);
  result->values = rows_at(builder, result->values, order);
  return result;
}

// The operand "a" or "b" of a product, as its attributes turn it.
static const Sparse *factor(Builder *builder, const Op *op, const char *name, Type element) {
  Arena *arena = op->context->arena;
  bool is_adjoint = op_bool(op, format(arena, "adjoint_%s", name));
  return transposed(builder, parts_of(builder, op_named(op, name), element),
                    is_adjoint || op_bool(op, format(arena, "transpose_%s", name)), is_adjoint);
}

static Value *turned(Builder *builder, Value *x, bool transposes, bool conjugates) {
  if (conjugates) x = exec_conjugate(builder, x);
  return transposes ? EXEC(builder, transpose, x, swapping(builder, exec_rank(builder, x))) : x;
}

// The shape of the product of `a` and a matrix of that shape.
static Value *product_shape(Builder *builder, const Sparse *a, Value *shape) {
  Value *batch = exec_items(builder, a->shape, 0, -2);
  Value *inner = exec_join(builder, VALUES(batch, exec_item(builder, a->shape, -1)));
  exec_assert(builder, EXEC(builder, equal, inner, exec_items(builder, shape, 0, -1)),
              "the matrices do not fit");
  Value *outer = exec_items(builder, a->shape, 0, -1);
  return exec_join(builder, VALUES(outer, exec_item(builder, shape, -1)));
}

// Of each value of `a`: the row that it multiplies, among those of all the right factors.
static Value *rows_met(Builder *builder, const Sparse *a) {
  Value *starts = EXEC(builder, mul, owners(builder, a), exec_item(builder, a->shape, -1));
  return EXEC(builder, add, starts, last_column(builder, a));
}

static Value *row_count(Builder *builder, Value *shape) {
  return exec_reduce_all(builder, exec_items(builder, shape, 0, -1), "mul");
}

#include "convert/tf_to_exec/matrices.rules.inc"
