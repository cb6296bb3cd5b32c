// Building the tfl ops that several of StableHLO's come down to.
#include "base/window.h"
#include "convert/stablehlo_to_tfl/legalize_hlo.h"

Value *ints_constant(Builder *builder, DType dtype, Ints values) {
  return arith_constant(builder, attr_int_vector(builder->context, dtype, values));
}

static Value *scalar_of(Builder *builder, Type element, double value) {
  return arith_constant(builder, attr_splat_float(type_scalar_tensor(element), value));
}

Value *number_like(Builder *builder, const Value *like, double value) {
  return scalar_of(builder, type_element(like->type), value);
}

Value *cast_to_i32(Builder *builder, Value *value) {
  Type type = type_with_element(value->type, type_of_dtype(builder->context, DT_I32));
  return build(builder, OP_TFL_cast, VALUES(value), type, NO_ATTRS);
}

Value *reshape_to(Builder *builder, Value *value, Ints dims) {
  if (ints_equal(value->type->dims, dims)) return value;
  Value *shape = cast_to_i32(builder, ints_constant(builder, DT_I64, dims));
  return build(builder, OP_TFL_reshape, VALUES(value, shape), type_with_dims(value->type, dims),
               NO_ATTRS);
}

Value *transpose_by(Builder *builder, Value *value, Ints permutation) {
  Context *context = builder->context;
  if (ints_equal(permutation, unlisted_axes(context->arena, permutation.count, NO_INTS)))
    return value;
  Value *order = pseudo_const(builder, attr_int_vector(context, DT_I64, permutation));

  return build(builder, OP_TFL_transpose, VALUES(value, cast_to_i32(builder, order)),
               type_permuted(value->type, permutation), NO_ATTRS);
}

Value *broadcast_to(Builder *builder, Value *value, Ints dims) {
  return build(builder, OP_TFL_broadcast_to, VALUES(value, ints_constant(builder, DT_I64, dims)),
               type_with_dims(value->type, dims), NO_ATTRS);
}

Value *concatenate(Builder *builder, Values parts, int64_t axis, Type type) {
  Context *context = builder->context;
  return build(
      builder, OP_TFL_concatenation, parts, type,
      ATTRS({"axis", attr_i32(context, axis)}, {ACTIVATION, attr_string(context, "NONE")}));
}

Value *iota_along(Builder *builder, Type element, Ints dims, int axis) {
  int64_t length = dims.items[axis];
  Value *start = scalar_of(builder, element, 0);
  Value *limit = scalar_of(builder, element, (double)length);
  Value *step = scalar_of(builder, element, 1);
  Value *range = build(builder, OP_TFL_range, VALUES(start, limit, step),
                       type_tensor(element, INTS(length)), NO_ATTRS);
  if (dims.count == 1) return range;
  Ints line = ints_filled(builder->context->arena, dims.count, 1);
  line.items[axis] = length;
  return broadcast_to(builder, reshape_to(builder, range, line), dims);
}

Value *pad_edges(Builder *builder, Value *value, Value *padding, Ints low, Ints high) {
  Ints dims = ints_copy(builder->context->arena, value->type->dims);
  for (int i = 0; i < dims.count; i++)
    dims.items[i] = padded_length(dims.items[i], low.items[i], high.items[i], 0);
  Value *pairs = arith_constant(builder, hlo_padding(builder->context, low, high));
  Type type = type_with_dims(value->type, dims);
  return !hlo_is_identity(padding, OP_STABLEHLO_add)
             ? build(builder, OP_TFL_padv2, VALUES(value, pairs, padding), type, NO_ATTRS)
             : build(builder, OP_TFL_pad, VALUES(value, pairs), type, NO_ATTRS);
}

const char *padding_name(HloWindow window, Ints dims) {
  if (window_is_unpadded(window)) return "VALID";
  for (int i = 0; i < dims.count; i++) {
    WindowAxis same = {.input = dims.items[i],
                       .size = window.sizes.items[i],
                       .stride = window.strides.items[i],
                       .dilation = window.dilations.items[i],
                       .padding = PADDING_SAME};
    if (!window_axis_resolve(&same, &(Error){0}) || same.pad_before < 0 ||
        same.pad_before != window.low.items[i] || same.pad_after != window.high.items[i])
      return NULL;
  }
  return "SAME";
}
