// Takes reshapes and transpositions into products of matrices.
#include "passes/tfl/optimize/optimize.h"

enum { MAX_PRODUCT_RANK = 5 };

static bool is_canonical_constant(const Value *value) {
  return defined_by(value, OP_ARITH_constant) != NULL;
}

static Attr negated(Attr flag) { return attr_bool(flag->context, !attr_is_true(flag)); }

static Type transposed_matrix(Type type) {
  return type_with_dims(type, INTS(type_dim(type, 1), type_dim(type, 0)));
}

static Ints leading_dims(const Value *value) {
  return SUBLIST(value->type->dims, 0, value->type->rank - 1);
}

static bool swaps_last_axes(Arena *scratch, const Value *transposed) {
  Ints order;
  return transposition_of(scratch, transposed, &order) && order.count >= 2 &&
         ints_equal(order, last_axes_swapped(scratch, order.count));
}

// From [a, b, c] to [a, b c].
static bool merges_trailing_axes(const Value *whole, const Value *matrix) {
  return has_rank(whole, 3) && has_rank(matrix, 2) && has_static_shape(whole) &&
         type_dim(whole->type, 0) == type_dim(matrix->type, 0);
}

// The leading axes of `rows`, and the last of `columns`.
static Type with_rows_of(Arena *scratch, const Value *rows, const Value *columns) {
  return type_with_dims(
      columns->type, dims_concat(scratch, leading_dims(rows), INTS(type_dim(columns->type, -1))));
}

static bool starts_with(const Value *value, Ints dims) {
  return value->type->rank > dims.count &&
         ints_equal(SUBLIST(value->type->dims, 0, dims.count), dims);
}

// A product with one matrix broadcasts over batch axes, which need no flattening around it.
PATTERN(keep_batch_axes) {
  Value *result = op_result(op, 0), *product = op_operand(op, 0);
  if (!defined_by(product, OP_TFL_batch_matmul) || !one_use(product) ||
      op_bool(product->op, "adj_x"))
    return false;
  Value *rows = op_operand(product->op, 0), *y = op_operand(product->op, 1);
  if (!defined_by(rows, OP_TFL_reshape)) return false;
  Value *x = op_operand(rows->op, 0);
  FOR_EACH(value, VALUES(x, rows, y, product, result)) {
    if (!has_static_shape(value) || value->type->rank < 2) return false;
  }
  if (dims_product(SUBLIST(y->type->dims, 0, y->type->rank - 2)) != 1) return false;

  int64_t depth = type_dim(rows->type, -1);
  bool keeps_x = type_dim(x->type, -1) == depth && starts_with(result, leading_dims(x));
  bool merges_depth = type_dim(result->type, -1) == type_dim(product->type, -1) &&
                      starts_with(x, leading_dims(result));
  int rank = (keeps_x ? x : result)->type->rank;
  if ((!keeps_x && !merges_depth) || rank < y->type->rank || rank > MAX_PRODUCT_RANK) return false;
  if (!keeps_x)
    x = tfl_reshape(builder, x, dims_concat(scratch, leading_dims(result), INTS(depth)));
  op_set_operand(op, 0,
                 copy_with(builder, product->op, VALUES(x, y), with_rows_of(scratch, x, product)));
  return true;
}

// A transposition that swaps two groups of axes, which a reshape then makes the rows and columns.
PATTERN(reshape_untransposed) {
  Value *y = op_operand(op, 1);
  Ints order;
  if (!defined_by(y, OP_TFL_reshape) || !has_static_shape(y) || !is_plain(y) || y->type->rank < 2 ||
      !transposition_of(scratch, op_operand(y->op, 0), &order))
    return false;
  Value *source = op_operand(op_operand(y->op, 0)->op, 0);
  int batch = y->type->rank - 2, rest = order.count - batch;
  if (!has_static_shape(source) || source->type->rank != order.count || rest < 2 ||
      !starts_with(source, SUBLIST(y->type->dims, 0, batch)))
    return false;
  int shift = (int)order.items[batch] - batch;
  for (int axis = 0; axis < order.count; axis++)
    if (shift < 1 ||
        order.items[axis] != (axis < batch ? axis : batch + (axis - batch + shift) % rest))
      return false;
  int64_t columns = dims_product(SUBLIST(source->type->dims, batch, shift));
  if (columns != type_dim(y->type, -1)) return false;
  op_set_operand(op, 1,
                 tfl_reshape(builder, source,
                             dims_splice(scratch, y->type->dims, batch, 2,
                                         INTS(columns, type_dim(y->type, -2)))));
  op_set_attr(op, "adj_y", negated(op_attr(op, "adj_y")));
  return true;
}

#include "passes/tfl/optimize/products.rules.inc"
