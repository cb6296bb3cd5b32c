#include "dialects/stablehlo/build.h"

#include <math.h>

#include "dialects/stablehlo/hooks.h"

static Arena *arena_of(const Builder *builder) { return builder->context->arena; }

static Attr list(const Builder *builder, Ints values) { return hlo_list(builder->context, values); }

static Ints or_filled(const Builder *builder, Ints values, int count, int64_t value) {
  return values.count ? values : ints_filled(arena_of(builder), count, value);
}

static Ints first_axes(Arena *arena, int count) { return unlisted_axes(arena, count, NO_INTS); }

Value *hlo_constant(Builder *builder, Attr value) {
  return build(builder, OP_STABLEHLO_constant, NO_VALUES, value->type, ATTRS({"value", value}));
}

Op *hlo_materialize_constant(Builder *builder, Attr value, Type type) {
  return value->kind == ATTR_DENSE && value->type == type ? hlo_constant(builder, value)->op : NULL;
}

Value *hlo_scalar(Builder *builder, DType dtype, double value) {
  Type type = type_scalar_tensor(type_of_dtype(builder->context, dtype));
  return hlo_constant(builder, attr_splat_float(type, value));
}

Value *hlo_filled(Builder *builder, const Value *like, double value) {
  return hlo_broadcast(builder, hlo_scalar(builder, type_dtype(like->type), value),
                       like->type->dims);
}

Value *hlo_iota(Builder *builder, DType dtype, Ints dims, int axis) {
  Context *context = builder->context;
  return build(builder, OP_STABLEHLO_iota, NO_VALUES,
               type_tensor(type_of_dtype(context, dtype), dims),
               ATTRS({"iota_dimension", attr_i64(context, axis)}));
}

Value *hlo_unary(Builder *builder, OpId id, Value *x) {
  return build(builder, id, VALUES(x), NULL, NO_ATTRS);
}

Value *hlo_binary(Builder *builder, OpId id, Value *lhs, Value *rhs) {
  return build(builder, id, VALUES(lhs, rhs), NULL, NO_ATTRS);
}

Value *hlo_with_number(Builder *builder, OpId id, Value *lhs, double rhs) {
  return hlo_binary(builder, id, lhs, hlo_filled(builder, lhs, rhs));
}

Value *hlo_compare(Builder *builder, const char *direction, Value *lhs, Value *rhs) {
  Attr attr =
      hlo_enum(builder->context, &stablehlo_dialect, "comparison_direction", str(direction));
  return build(builder, OP_STABLEHLO_compare, VALUES(lhs, rhs), NULL,
               ATTRS({"comparison_direction", attr}));
}

Value *hlo_select(Builder *builder, Value *condition, Value *on_true, Value *on_false) {
  return build(builder, OP_STABLEHLO_select, VALUES(condition, on_true, on_false), NULL, NO_ATTRS);
}

Value *hlo_convert(Builder *builder, Value *x, DType dtype) {
  if (type_dtype(x->type) == dtype) return x;
  Type type = type_with_element(x->type, type_of_dtype(builder->context, dtype));
  return build(builder, OP_STABLEHLO_convert, VALUES(x), type, NO_ATTRS);
}

Value *hlo_reshape(Builder *builder, Value *x, Ints dims) {
  if (ints_equal(x->type->dims, dims)) return x;
  if (ints_contain(dims, DYNAMIC))
    return build(builder, OP_STABLEHLO_dynamic_reshape,
                 VALUES(x, hlo_constant(builder, attr_int_vector(builder->context, DT_I32, dims))),
                 type_with_dims(x->type, dims), NO_ATTRS);
  return build(builder, OP_STABLEHLO_reshape, VALUES(x), type_with_dims(x->type, dims), NO_ATTRS);
}

Value *hlo_transpose(Builder *builder, Value *x, Ints permutation) {
  if (ints_equal(permutation, first_axes(arena_of(builder), permutation.count))) return x;
  return build(builder, OP_STABLEHLO_transpose, VALUES(x), NULL,
               ATTRS({"permutation", list(builder, permutation)}));
}

Value *hlo_reverse(Builder *builder, Value *x, Ints axes) {
  if (!axes.count) return x;
  return build(builder, OP_STABLEHLO_reverse, VALUES(x), NULL,
               ATTRS({"dimensions", list(builder, axes)}));
}

Value *hlo_broadcast_along(Builder *builder, Value *x, Ints dims, Ints axes) {
  if (ints_equal(x->type->dims, dims) &&
      ints_equal(axes, first_axes(arena_of(builder), dims.count)))
    return x;
  return build(builder, OP_STABLEHLO_broadcast_in_dim, VALUES(x), type_with_dims(x->type, dims),
               ATTRS({"broadcast_dimensions", list(builder, axes)}));
}

Value *hlo_broadcast(Builder *builder, Value *x, Ints dims) {
  Ints all = first_axes(arena_of(builder), dims.count);
  return hlo_broadcast_along(builder, x, dims,
                             SUBLIST(all, dims.count - x->type->rank, x->type->rank));
}

// Builds an op, unless its result would have the type of its first operand and `is_plain` holds.
static Value *build_unless_whole(Builder *builder, OpId id, Values operands, NamedAttrs attrs,
                                 bool is_plain) {
  Value *result = build(builder, id, operands, NULL, attrs);
  if (!is_plain || result->type != operands.items[0]->type) return result;
  op_erase(result->op);
  return operands.items[0];
}

Value *hlo_slice(Builder *builder, Value *x, Ints starts, Ints limits, Ints strides) {
  return build_unless_whole(
      builder, OP_STABLEHLO_slice, VALUES(x),
      ATTRS({"start_indices", list(builder, starts)}, {"limit_indices", list(builder, limits)},
            {"strides", list(builder, or_filled(builder, strides, starts.count, 1))}),
      true);
}

Value *hlo_slice_axis(Builder *builder, Value *x, int axis, int64_t start, int64_t limit) {
  Ints starts = ints_filled(arena_of(builder), x->type->rank, 0);
  Ints limits = ints_copy(arena_of(builder), x->type->dims);
  starts.items[axis] = start;
  limits.items[axis] = limit;
  return hlo_slice(builder, x, starts, limits, NO_INTS);
}

Value *hlo_pad(Builder *builder, Value *x, Value *padding, Ints low, Ints high, Ints interior) {
  interior = or_filled(builder, interior, low.count, 0);
  return build_unless_whole(builder, OP_STABLEHLO_pad, VALUES(x, padding),
                            ATTRS({"edge_padding_low", list(builder, low)},
                                  {"edge_padding_high", list(builder, high)},
                                  {"interior_padding", list(builder, interior)}),
                            ints_are_all(low, 0) && ints_are_all(high, 0));
}

Value *hlo_pad_for_window(Builder *builder, Value *x, Value *padding, HloWindow *window) {
  Arena *arena = arena_of(builder);
  int count = window->low.count, first = (x->type->rank - count) / 2;
  Ints none = ints_filled(arena, x->type->rank, 0), interior = ints_copy(arena, none);
  for (int i = 0; i < count; i++) interior.items[first + i] = window->base_dilations.items[i] - 1;
  x = hlo_pad(builder, x, padding, dims_splice(arena, none, first, count, window->low),
              dims_splice(arena, none, first, count, window->high), interior);
  window->low = window->high = SUBLIST(none, 0, count);
  window->base_dilations = ints_filled(arena, count, 1);
  return x;
}

Value *hlo_concat(Builder *builder, Values parts, int axis) {
  if (parts.count == 1) return parts.items[0];
  return build(builder, OP_STABLEHLO_concatenate, parts, NULL,
               ATTRS({"dimension", attr_i64(builder->context, axis)}));
}

Builder hlo_open_region(Op *op, int region, Values like) {
  Block *block = region_add_block(op->context, op_region(op, region), NO_TYPES);
  FOR_EACH(value, like) block_add_arg(block, type_with_dims(value->type, NO_INTS));
  return builder_at_end(block, op->loc);
}

void hlo_return(Builder *builder, Values values) {
  build_op(builder, OP_STABLEHLO_return, values, NO_TYPES, NO_ATTRS);
}

void hlo_combine_in_region(Op *op, int region, OpId combiner) {
  Builder body = hlo_open_region(op, region, VALUES(op_result(op, 0), op_result(op, 0)));
  hlo_return(&body, VALUES(build(&body, combiner, body.block->args, NULL, NO_ATTRS)));
}

Attr hlo_identity(Context *context, OpId combiner, DType dtype) {
  Type type = type_scalar_tensor(type_of_dtype(context, dtype));
  switch (combiner) {
  case OP_STABLEHLO_multiply: return attr_splat_int(type, 1);
  case OP_STABLEHLO_and: return attr_splat_int(type, -1);
  // Infinities saturate into integers.
  case OP_STABLEHLO_minimum: return attr_splat_float(type, INFINITY);
  case OP_STABLEHLO_maximum: return attr_splat_float(type, dtype == DT_BOOL ? 0 : -INFINITY);
  default: return attr_splat_int(type, 0);
  }
}

static Value *build_reduction(Builder *builder, OpId id, OpId combiner, Value *x,
                              NamedAttrs attrs) {
  Value *init =
      hlo_constant(builder, hlo_identity(builder->context, combiner, type_dtype(x->type)));
  Value *result = build(builder, id, VALUES(x, init), NULL, attrs);
  hlo_combine_in_region(result->op, 0, combiner);
  return result;
}

Value *hlo_reduce(Builder *builder, OpId combiner, Value *x, Ints axes) {
  if (!axes.count) return x;
  return build_reduction(builder, OP_STABLEHLO_reduce, combiner, x,
                         ATTRS({"dimensions", list(builder, axes)}));
}

static Attr unless_ones(const Builder *builder, Ints values) {
  return ints_are_all(values, 1) ? NULL : list(builder, values);
}

static Attr padding_of(const Builder *builder, HloWindow window) {
  return window_is_unpadded(window) ? NULL : hlo_padding(builder->context, window.low, window.high);
}

Value *hlo_reduce_window(Builder *builder, OpId combiner, Value *x, HloWindow window) {
  return build_reduction(builder, OP_STABLEHLO_reduce_window, combiner, x,
                         ATTRS({"window_dimensions", list(builder, window.sizes)},
                               {"window_strides", unless_ones(builder, window.strides)},
                               {"base_dilations", unless_ones(builder, window.base_dilations)},
                               {"window_dilations", unless_ones(builder, window.dilations)},
                               {"padding", padding_of(builder, window)}));
}

Value *hlo_convolution(Builder *builder, Value *x, Value *kernel, ConvAxes axes, HloWindow window,
                       int64_t feature_groups, int64_t batch_groups) {
  Context *context = builder->context;
  return build(builder, OP_STABLEHLO_convolution, VALUES(x, kernel), NULL,
               ATTRS({"dimension_numbers", hlo_conv_attr(context, &stablehlo_dialect, axes)},
                     {"window_strides", unless_ones(builder, window.strides)},
                     {"lhs_dilation", unless_ones(builder, window.base_dilations)},
                     {"rhs_dilation", unless_ones(builder, window.dilations)},
                     {"padding", padding_of(builder, window)},
                     {"feature_group_count", attr_i64(context, feature_groups)},
                     {"batch_group_count", attr_i64(context, batch_groups)}));
}

ConvAxes plain_conv_axes(Arena *arena, int rank) {
  Ints all = first_axes(arena, rank);
  return (ConvAxes){all, all, all};
}
