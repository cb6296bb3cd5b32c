// Brings ops within the limits of their twins' kernels.
#include "convert/tf_to_tfl/patterns.h"

PATTERN(drop_empty_result) {
  if (op->info->dialect != &tf_dialect || !op_has_trait(op, TRAIT_PURE)) return false;
  Values constants = {0};
  FOR_EACH(result, op->results) {
    if (!has_static_shape(result) || type_element_count(result->type) || !holds_numbers(result))
      return false;
    vec_push(scratch, &constants, arith_constant(builder, attr_dense(result->type, "")));
  }
  return op_replace(op, constants);
}

static Value *concatenated(Builder *builder, Values parts, int axis) {
  Values operands = {0};
  vec_extend(builder->context->arena, &operands, parts);
  vec_push(builder->context->arena, &operands, tfl_i32(builder, axis));
  return apply(builder, OP_TF_ConcatV2, operands);
}

static Value *items_between(Builder *builder, Value *vector, int64_t start, int64_t end) {
  return tf_slice(builder, vector, INTS(start), INTS(end - start));
}

PATTERN(reverse_each_axis) {
  Value *value = op_operand(op, 0), *axes = op_operand(op, 1);
  int64_t count = type_element_count(axes->type);
  if (!count) return value->type == result_type(op, 0) && op_replace_with(op, value);
  if (count < 2 || count > value->type->rank) return false;
  for (int i = 0; i < count; i++)
    value = apply(builder, OP_TF_ReverseV2, VALUES(value, items_between(builder, axes, i, i + 1)));
  return replace_with_new(op, value);
}

// Where the lists are constant, tfl-prepare-tf has spelt out the ellipsis already.
PATTERN(drop_empty_ellipsis) {
  static const char *const masks[] = {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask",
                                      "shrink_axis_mask"};
  int64_t ellipsis = op_int(op, "ellipsis_mask"), count = type_dim(operand_type(op, 1), 0);
  int new_axes = __builtin_popcountll(op_int(op, "new_axis_mask") & ~ellipsis);
  if (ellipsis <= 0 || count < 2 || !is_ranked(op_operand(op, 0)) ||
      operand_type(op, 0)->rank + new_axes != count - 1)
    return false;
  Ints kept = unlisted_axes(scratch, (int)count, INTS(__builtin_ctzll(ellipsis)));
  for (int i = 1; i <= 3; i++) {
    Values operands = VALUES(op_operand(op, i), tfl_i32_vector(builder, kept), tfl_i32(builder, 0));
    op_set_operand(op, i, apply(builder, OP_TF_GatherV2, operands));
  }
  for (int i = 0; i < COUNT_OF(masks); i++) {
    int64_t mask = op_int(op, masks[i]), below = ellipsis - 1;
    op_set_attr(op, masks[i], attr_i64(op->context, (mask & below) | (mask >> 1 & ~below)));
  }
  return true;
}

// Appends a row that is full of `number` to one that holds a single row.
static Value *with_row_of(Builder *builder, Value *rows, int64_t number) {
  Type type = type_with_dims(rows->type, has_rank(rows, 1) ? INTS(1) : INTS(1, 2));
  return concatenated(builder, VALUES(rows, tf_const(builder, attr_splat_int(type, number))), 0);
}

// A part of the shape of `x`.
static Value *dims_between(Builder *builder, Value *x, int start, int end) {
  return items_between(builder, tf_shape_of(builder, x, DT_I32), start, end);
}

// The shape of `x`, with the vector `size` for that axis.
static Value *shape_with(Builder *builder, Value *x, int axis, Value *size) {
  return concatenated(builder,
                      VALUES(dims_between(builder, x, 0, axis), size,
                             dims_between(builder, x, axis + 1, x->type->rank)),
                      0);
}

// Merges the axes before `axis`, and those after it.
static Value *in_three_axes(Builder *builder, Value *x, int axis) {
  const int ends[] = {0, axis, axis + 1, x->type->rank};
  Value *sizes[3];
  int64_t dims[3];
  for (int i = 0; i < 3; i++) {
    Value *part = dims_between(builder, x, ends[i], ends[i + 1]);
    sizes[i] = apply(builder, OP_TF_Prod, VALUES(part, tfl_i32(builder, 0)));
    dims[i] = dims_product(SUBLIST(x->type->dims, ends[i], ends[i + 1] - ends[i]));
  }
  Type type = type_with_dims(x->type, INTS(dims[0], dims[1], dims[2]));
  Value *shape = type_is_static(type) ? tfl_i32_vector(builder, type->dims)
                                      : tf_pack(builder, VALUES(sizes[0], sizes[1], sizes[2]));
  return build(builder, OP_TF_Reshape, VALUES(x, shape), type, NO_ATTRS);
}

// One axis at a time, from the last.
PATTERN(reduce_in_three_axes) {
  Value *value = op_operand(op, 0);
  int rank = value->type->rank;
  Ints axes;
  bool *is_reduced, keeps = op_bool(op, "keep_dims");
  if (rank <= XNNPACK_MAX_RANK || !has_dtype(value, DT_F32) ||
      !value_ints(scratch, op_operand(op, 1), &axes) ||
      !axes_resolve(scratch, axes, rank, &is_reduced, &(Error){0}))
    return false;
  for (int axis = rank - 1; axis >= 0; axis--) {
    if (!is_reduced[axis]) continue;
    Value *reduced =
        apply(builder, op->id, VALUES(in_three_axes(builder, value, axis), tfl_i32(builder, 1)));
    Ints size = keeps ? INTS(1) : NO_INTS;
    Value *shape = shape_with(builder, value, axis, tfl_i32_vector(builder, size));
    Type type = type_with_dims(value->type, dims_splice(scratch, value->type->dims, axis, 1, size));
    value = build(builder, OP_TF_Reshape, VALUES(reduced, shape), type, NO_ATTRS);
  }
  return op_replace_with(op, value);
}

PATTERN(concatenate_in_three_axes) {
  Value *first = op_operand(op, 0);
  int rank = first->type->rank, axis;
  int64_t given;
  if (rank <= XNNPACK_MAX_RANK || !value_int(vec_last(op->operands), &given) ||
      !axis_resolve(given, rank, &axis))
    return false;
  Values parts = {0};
  FOR_EACH(part, op_group(op, "values")) {
    if (!has_rank(part, rank)) return false;
    vec_push(scratch, &parts, in_three_axes(builder, part, axis));
  }
  Value *whole = concatenated(builder, parts, 1);
  Value *shape = shape_with(builder, first, axis, dims_between(builder, whole, 1, 2));
  return replace_with_new(op, apply(builder, OP_TF_Reshape, VALUES(whole, shape)));
}

// XNNPACK leaves a tfl.split_v to LiteRT.
PATTERN(split_by_sizes) {
  Value *axis = op_operand(op, 0), *x = op_operand(op, 1);
  int rank = x->type->rank, count = op->results.count;
  if (rank <= XNNPACK_MAX_RANK) return false;
  Value *position = tf_binary(builder, OP_TF_FloorMod, axis, tfl_i32(builder, rank));
  Value *length = apply(builder, OP_TF_GatherV2,
                        VALUES(tf_shape_of(builder, x, DT_I32), position, tfl_i32(builder, 0)));
  Value *sizes = tf_binary(builder, OP_TF_FloorDiv, length,
                           tfl_i32_vector(builder, ints_filled(scratch, count, count)));
  return op_replace(op, build_op(builder, OP_TF_SplitV, VALUES(x, sizes, axis),
                                 types_of(scratch, op->results), NO_ATTRS)
                            ->results);
}

#include "convert/tf_to_tfl/decompose/limits.rules.inc"
