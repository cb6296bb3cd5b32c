// Folds ops that compute with shapes, from what the types know.
#include "dialects/tf/fold/common.h"
#include "dialects/tf/slice_spec.h"

// Values for result `index`, in a tensor of `dims`. NULL if one is unknown or too large.
static Attr sizes_attr(const Op *op, int index, Ints dims, Ints sizes) {
  Type type = result_type(op, index);
  FOR_EACH(size, sizes) {
    if (size == DYNAMIC || (type_dtype(type) == DT_I32 && size > INT32_MAX)) return NULL;
  }
  return attr_dense_ints(type_with_dims(tf_drop_ref(type), dims), sizes);
}

static Attr shape_attr(const Op *op, int index, Type measured) {
  if (!measured || !type_is_ranked(measured)) return NULL;
  return sizes_attr(op, index, INTS(measured->rank), measured->dims);
}

bool tf_fold_shape(Op *op, Folded *results) {
  for (int i = 0; i < op->results.count; i++) {
    results[i].attr = shape_attr(op, i, operand_type(op, i));
    if (!results[i].attr) return false;
  }
  return op->results.count > 0;
}

bool tf_fold_subtype_shape(Op *op, Folded *results) {
  return fold_to_attr(shape_attr(op, 0, tf_subtype(operand_type(op, 0))), results);
}

bool tf_fold_rank_or_size(Op *op, Folded *results) {
  Type input = operand_type(op, 0);
  if (!type_is_ranked(input) || result_type(op, 0)->rank != 0) return false;
  int64_t value = op->id == OP_TF_Rank ? input->rank : type_element_count(input);
  return fold_to_attr(sizes_attr(op, 0, NO_INTS, INTS(value)), results);
}

// For a tf.StridedSlice of the tf.Shape of a ranked value: that value, or else NULL.
static Value *measured_value(const Op *slice) {
  const Op *shape =
      op_is(slice, OP_TF_StridedSlice) ? defined_by(op_operand(slice, 0), OP_TF_Shape) : NULL;
  return shape && type_is_ranked(operand_type(shape, 0)) ? op_operand(shape, 0) : NULL;
}

static bool resolve_slice_of_shape(Arena *scratch, const Op *op, StridedSlice *slice) {
  int64_t begin, end, stride;
  if (!value_int(op_operand(op, 1), &begin) || !value_int(op_operand(op, 2), &end) ||
      !value_int(op_operand(op, 3), &stride))
    return false;
  SliceSpec spec = tf_slice_spec(op, 1);
  spec.begin = &begin;
  spec.end = &end;
  spec.strides = &stride;
  Error ignored;
  return strided_slice_resolve(scratch, INTS(measured_value(op)->type->rank), &spec, slice,
                               &ignored);
}

static bool fold_slice_of_shape(Op *op, Folded *results, Arena *scratch) {
  StridedSlice slice;
  if (!resolve_slice_of_shape(scratch, op, &slice)) return false;
  SliceRange range = slice.ranges[0];
  Ints sizes = {0};
  for (int64_t i = 0; i < range.count; i++)
    vec_push(scratch, &sizes, type_dim(measured_value(op)->type, range.start + i * range.step));
  return fold_to_attr(sizes_attr(op, 0, slice.dims, sizes), results);
}

bool tf_fold_slice_of_shape(Op *op, Folded *results) {
  return measured_value(op) && fold_with_scratch(op, results, fold_slice_of_shape);
}

static bool fold_packed_shape(Op *op, Folded *results, Arena *scratch) {
  const Op *first = op_operand(op, 0)->op;
  Type measured = measured_value(first)->type;
  StridedSlice slice;
  if (measured->rank != op->operands.count || !resolve_slice_of_shape(scratch, first, &slice) ||
      slice.dims.count || slice.ranges[0].start != 0)
    return false;
  for (int i = 1; i < measured->rank; i++) {
    int64_t size;
    if (!value_int(op_operand(op, i), &size) || size == DYNAMIC || size != type_dim(measured, i))
      return false;
  }
  return fold_to_value(op, op_operand(first, 0), results);
}

// pack(shape(x)[0], the other dimensions of x) = shape(x)
bool tf_fold_packed_shape(Op *op, Folded *results) {
  return op->operands.count > 1 && measured_value(op_operand(op, 0)->op) &&
         fold_with_scratch(op, results, fold_packed_shape);
}

static bool fold_gradient_axes(Op *op, Folded *results, Arena *scratch) {
  Ints shapes[2], axes[2];
  if (!value_ints(scratch, op_operand(op, 0), &shapes[0]) ||
      !value_ints(scratch, op_operand(op, 1), &shapes[1]) ||
      !tf_broadcast_gradient_axes(scratch, shapes, axes))
    return false;
  for (int i = 0; i < 2; i++) results[i].attr = sizes_attr(op, i, INTS(axes[i].count), axes[i]);
  return true;
}

bool tf_fold_gradient_axes(Op *op, Folded *results) {
  return fold_with_scratch(op, results, fold_gradient_axes);
}

static bool fold_concat_offsets(Op *op, Folded *results, Arena *scratch) {
  int64_t requested;
  int axis;
  Ints first, shape;
  if (!value_int(op_operand(op, 0), &requested) ||
      !value_ints(scratch, op_operand(op, 1), &first) ||
      !axis_resolve(requested, first.count, &axis))
    return false;
  first = ints_copy(scratch, first);
  Ints offset = ints_filled(scratch, first.count, 0);
  for (int i = 0; i < op->results.count; i++) {
    if (!value_ints(scratch, op_operand(op, i + 1), &shape) || shape.count != first.count)
      return false;
    first.items[axis] = shape.items[axis];
    results[i].attr = sizes_attr(op, i, INTS(offset.count), offset);
    if (!results[i].attr || !ints_equal(shape, first)) return false;
    offset.items[axis] = dim_add(offset.items[axis], shape.items[axis]);
  }
  return true;
}

bool tf_fold_concat_offsets(Op *op, Folded *results) {
  return fold_with_scratch(op, results, fold_concat_offsets);
}
