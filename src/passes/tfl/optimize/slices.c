// Simplifies the ops that pick elements.
#include "passes/tfl/optimize/optimize.h"

static bool takes_all(Attr sizes, const Value *value) {
  if (!has_rank(value, (int)min_int(dense_count(sizes), INT32_MAX))) return false;
  for (int axis = 0; axis < value->type->rank; axis++)
    if (dense_int(sizes, axis) != -1 && dense_int(sizes, axis) != type_dim(value->type, axis))
      return false;
  return true;
}

static bool lists_all_rows(Attr indices, const Value *value) {
  return ints_equal(indices->type->dims, INTS(type_dim(value->type, 0), 1)) &&
         counts_from_zero(indices);
}

static bool lists_each_twice(Attr indices, int64_t count) {
  if (!ints_equal(indices->type->dims, INTS(dim_multiply(count, 2), 1))) return false;
  for (int64_t i = 0; i < 2 * count; i++)
    if (dense_int(indices, i) != i / 2) return false;
  return true;
}

static bool is_narrower(const Value *a, const Value *b) {
  DType dtype = type_dtype(a->type);
  bool has_kernel = dtype == DT_I8 || dtype == DT_U8 || dtype == DT_I16 || dtype == DT_I32;
  return has_kernel && dtype_bits(dtype) < dtype_bits(type_dtype(b->type));
}

PATTERN(slice_without_strides) {
  static const char *const options[] = {"begin_mask",    "end_mask",         "ellipsis_mask",
                                        "new_axis_mask", "shrink_axis_mask", "offset"};
  for (int i = 0; i < COUNT_OF(options); i++)
    if (op_int(op, options[i])) return false;
  Value *input = op_operand(op, 0);
  Ints begin, end, sizes = {0};
  if (!dense_is_all(value_dense(op_operand(op, 3)), 1) ||
      !value_ints(scratch, op_operand(op, 1), &begin) ||
      !value_ints(scratch, op_operand(op, 2), &end) || !has_rank(input, begin.count) ||
      end.count != begin.count)
    return false;
  for (int axis = 0; axis < begin.count; axis++) {
    if (begin.items[axis] < 0 || end.items[axis] < begin.items[axis] ||
        end.items[axis] > type_dim(input->type, axis))
      return false;
    vec_push(scratch, &sizes, end.items[axis] - begin.items[axis]);
  }
  return op_replace_with(op, build(builder, OP_TFL_slice,
                                   VALUES(input, op_operand(op, 1), tfl_i32_vector(builder, sizes)),
                                   result_type(op, 0), NO_ATTRS));
}

// How many leading items of each row the value's one user takes, or -1 if it does something else.
static int64_t leading_items_taken(Arena *scratch, const Value *value) {
  const Op *slice = one_use(value) ? value->uses->op : NULL;
  Ints sizes;
  if (!op_is(slice, OP_TFL_slice) || !dense_is_all(value_dense(op_operand(slice, 1)), 0) ||
      !value_ints(scratch, op_operand(slice, 2), &sizes) || !sizes.count ||
      !has_rank(value, sizes.count))
    return -1;
  for (int axis = 0; axis < sizes.count - 1; axis++)
    if (sizes.items[axis] != -1 && sizes.items[axis] != type_dim(value->type, axis)) return -1;
  return vec_last(sizes);
}

// The first few of the largest k are the largest few.
PATTERN(find_fewer) {
  int64_t count = 0, found;
  FOR_EACH(result, op->results) {
    int64_t taken = result->uses ? leading_items_taken(scratch, result) : count;
    if (taken < 0 || (count && taken != count)) return false;
    count = taken;
  }
  if (!count || !value_int(op_operand(op, 1), &found) || count > found) return false;
  op_set_operand(op, 1, pseudo_const(builder, attr_int_scalar(op->context, DT_I32, count)));
  FOR_EACH(result, op->results) {
    if (is_ranked(result))
      value_set_type(result, type_with_dims(result->type,
                                            dims_splice(scratch, result->type->dims,
                                                        result->type->rank - 1, 1, INTS(count))));
    if (result->uses) op_replace_with(result->uses->op, result);
  }
  return true;
}

#include "passes/tfl/optimize/slices.rules.inc"
