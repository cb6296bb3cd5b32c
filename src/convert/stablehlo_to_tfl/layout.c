// The StableHLO ops that move elements, as tfl ops.
#include "convert/stablehlo_to_tfl/legalize_hlo.h"

static Value *listed(Builder *builder, Attr list) {
  return ints_constant(builder, DT_I64, attr_ints(builder->context->arena, list));
}

static Value *strided_slice(Builder *builder, const Op *op, Value *x, Value *start, Value *limit,
                            Value *strides) {
  Attr zero = attr_i32(builder->context, 0);
  start = cast_to_i32(builder, start);
  limit = cast_to_i32(builder, limit);
  strides = cast_to_i32(builder, strides);
  return build(builder, OP_TFL_strided_slice, VALUES(x, start, limit, strides), result_type(op, 0),
               ATTRS({"begin_mask", zero}, {"end_mask", zero}, {"ellipsis_mask", zero},
                     {"new_axis_mask", zero}, {"shrink_axis_mask", zero},
                     {"offset", attr_bool(builder->context, false)}));
}

static Value *pack(Builder *builder, Values scalars) {
  Context *context = builder->context;
  return build(
      builder, OP_TFL_pack, scalars, type_with_dims(scalars.items[0]->type, INTS(scalars.count)),
      ATTRS({"axis", attr_i32(context, 0)}, {"values_count", attr_i32(context, scalars.count)}));
}

static Value *slice(Builder *builder, Value *x, Value *start, Ints sizes) {
  return build(builder, OP_TFL_slice, VALUES(x, start, ints_constant(builder, DT_I64, sizes)),
               type_with_dims(x->type, sizes), NO_ATTRS);
}

PATTERN(dynamic_slice) {
  Value *x = op_operand(op, 0);
  if (!type_is_static(x->type) || !x->type->rank) return false;
  Ints sizes = op_ints(scratch, op, "slice_sizes");
  Value *zero = number_like(builder, op_operand(op, 1), 0);
  Values starts = {0};
  for (int i = 0; i < sizes.count; i++) {
    Value *last = number_like(builder, zero, (double)(type_dim(x->type, i) - sizes.items[i]));
    Value *start = tfl_binary(builder, OP_TFL_maximum, zero, op_operand(op, i + 1));
    vec_push(scratch, &starts, tfl_binary(builder, OP_TFL_minimum, last, start));
  }
  return op_replace_with(op, slice(builder, x, pack(builder, starts), sizes));
}

PATTERN(broadcast) {
  Ints places, dims = result_type(op, 0)->dims, spread = ints_filled(scratch, dims.count, 1);
  Value *x = transpose_by(builder, op_operand(op, 0), broadcast_order(scratch, op, &places));
  for (int i = 0; i < places.count; i++) spread.items[places.items[i]] = type_dim(x->type, i);
  if (places.count && places.items[0] != dims.count - places.count)
    x = tfl_reshape(builder, x, spread);
  return op_replace_with(op, broadcast_to(builder, x, dims));
}

PATTERN(dynamic_broadcast) {
  Ints places;
  Value *x = transpose_by(builder, op_operand(op, 0), broadcast_order(scratch, op, &places));
  int rank = result_type(op, 0)->rank;
  if (places.count && places.items[0] != rank - places.count) {
    FOR_EACH(axis, unlisted_axes(scratch, rank, places)) {
      Value *position = arith_constant(builder, attr_int_scalar(op->context, DT_I64, axis));
      Ints dims = dims_splice(scratch, x->type->dims, (int)axis, 0, INTS(1));
      x = build(builder, OP_TFL_expand_dims, VALUES(x, position), type_with_dims(x->type, dims),
                NO_ATTRS);
    }
  }
  return op_replace_with(op, build(builder, OP_TFL_broadcast_to, VALUES(x, op_operand(op, 1)),
                                   result_type(op, 0), NO_ATTRS));
}

static bool has_range(Type type) {
  DType dtype = type_dtype(type);
  return dtype == DT_F32 || dtype == DT_I32 || dtype == DT_I64;
}

PATTERN(iota) {
  Type type = result_type(op, 0);
  Type element = has_range(type) ? type->element : type_of_dtype(op->context, DT_I32);
  Value *result = iota_along(builder, element, type->dims, (int)op_int(op, "iota_dimension"));
  if (result->type != type) result = build(builder, OP_TFL_cast, VALUES(result), type, NO_ATTRS);
  return op_replace_with(op, result);
}

PATTERN(dynamic_iota) {
  Value *result = op_result(op, 0), *limit = op_operand(op, 0);
  if (result->type->rank != 1 || !has_range(result->type)) return false;
  Value *start = number_like(builder, result, 0), *step = number_like(builder, result, 1);
  if (limit->type->element != result->type->element)
    limit = build(builder, OP_TFL_cast, VALUES(limit),
                  type_with_element(limit->type, result->type->element), NO_ATTRS);
  limit = tfl_reshape(builder, limit, NO_INTS);
  return op_replace_with(
      op, build(builder, OP_TFL_range, VALUES(start, limit, step), result->type, NO_ATTRS));
}

static Value *pad_interior(Builder *builder, Arena *scratch, Value *x, Value *padding,
                           Ints interior) {
  Ints dims = {0}, steps = {0};
  for (int i = 0; i < interior.count; i++) {
    vec_push(scratch, &dims, padded_length(type_dim(x->type, i), 0, 0, interior.items[i]));
    vec_push(scratch, &steps, interior.items[i] + 1);
  }
  return build(builder, OP_TFL_dilate, VALUES(x, tfl_i32_vector(builder, steps), padding),
               type_with_dims(x->type, dims), NO_ATTRS);
}

// Negative padding is cut off after the rest is added.
PATTERN(pad) {
  Value *x = op_operand(op, 0), *padding = op_operand(op, 1);
  Ints low = op_ints(scratch, op, "edge_padding_low"), cut = {0};
  Ints high = op_ints(scratch, op, "edge_padding_high");
  Ints interior = op_ints(scratch, op, "interior_padding");
  bool cuts = false;
  for (int i = 0; i < low.count; i++) {
    cuts |= low.items[i] < 0 || high.items[i] < 0;
    vec_push(scratch, &cut, -min_int(low.items[i], 0));
    low.items[i] = max_int(low.items[i], 0);
    high.items[i] = max_int(high.items[i], 0);
  }
  if (!ints_are_all(interior, 0) && type_dtype(x->type) == DT_BOOL) return false;
  if (cuts && !type_is_static(result_type(op, 0))) return false;
  if (!ints_are_all(interior, 0)) x = pad_interior(builder, scratch, x, padding, interior);
  if (!ints_are_all(low, 0) || !ints_are_all(high, 0))
    x = pad_edges(builder, x, padding, low, high);
  if (cuts) x = slice(builder, x, ints_constant(builder, DT_I64, cut), result_type(op, 0)->dims);
  return op_replace_with(op, x);
}

PATTERN(dimension_size) {
  Context *context = op->context;
  Value *x = op_operand(op, 0);
  int64_t axis = op_int(op, "dimension"), size = type_dim(x->type, axis);
  if (size != DYNAMIC) return op_replace_with(op, tfl_i32(builder, size));
  Value *shape = shape_of(builder, x, DT_I64);
  Value *one = ints_constant(builder, DT_I64, INTS(1));
  Value *start = ints_constant(builder, DT_I64, INTS(axis));
  Value *item = build(builder, OP_TFL_slice, VALUES(shape, start, one), one->type, NO_ATTRS);
  return op_replace_with(op, build(builder, OP_TFL_squeeze, VALUES(cast_to_i32(builder, item)),
                                   result_type(op, 0),
                                   ATTRS({"squeeze_dims", attr_int_array(context, INTS(0))})));
}

#include "convert/stablehlo_to_tfl/layout.rules.inc"
