// StableHLO's dots, convolutions and transforms, as tfl ops.
#include "convert/stablehlo_to_tfl/legalize_hlo.h"

// One operand of a dot, which becomes a stack of matrices.
typedef struct {
  Value *value;
  Ints batch, free, contracting;
  bool is_right;
} Factor;

static Value *items_of(Builder *builder, Value *shape, Ints axes) {
  Context *context = builder->context;
  Value *positions = pseudo_const(builder, attr_int_vector(context, DT_I64, axes));
  return build(builder, OP_TFL_gather, VALUES(shape, positions),
               type_with_dims(shape->type, INTS(axes.count)),
               ATTRS({"axis", attr_i32(context, 0)}, {"batch_dims", attr_i32(context, 0)}));
}

// Segment ids that put those axes in the one segment, and leave the others out.
static Value *segment_of(Builder *builder, Arena *scratch, int rank, Ints axes) {
  Ints ids = ints_filled(scratch, rank, -1);
  FOR_EACH(axis, axes) ids.items[axis] = 0;
  return pseudo_const(builder, attr_int_vector(builder->context, DT_I32, ids));
}

static Value *reshape_by(Builder *builder, Value *value, Values parts, Ints dims) {
  Type type = type_with_dims(parts.items[0]->type, INTS(dims.count));
  Value *shape = cast_to_i32(builder, concatenate(builder, parts, 0, type));
  return build(builder, OP_TFL_reshape, VALUES(value, shape), type_with_dims(value->type, dims),
               NO_ATTRS);
}

// The pieces of the shape of the factor's matrices, as it is at run time.
static Values matrix_shape(Builder *builder, Arena *scratch, Factor factor) {
  Context *context = builder->context;
  Type type = factor.value->type;
  Value *shape = shape_of(builder, factor.value, DT_I32);
  Value *ids[2] = {segment_of(builder, scratch, type->rank, factor.free)}, *sizes[2];
  ids[1] = segment_of(builder, scratch, type->rank, factor.contracting);
  Value *one = pseudo_const(builder, attr_int_scalar(context, DT_I32, 1));
  for (int i = 0; i < 2; i++)
    sizes[i] = build(builder, OP_TFL_unsorted_segment_prod, VALUES(shape, ids[i], one),
                     type_with_dims(shape->type, INTS(1)), NO_ATTRS);
  Values parts = {0};
  Ints batch = dims_permute(scratch, type->dims, factor.batch);
  if (ints_contain(batch, DYNAMIC))
    vec_push(scratch, &parts, items_of(builder, shape, factor.batch));
  else if (batch.count)
    vec_push(scratch, &parts, pseudo_const(builder, attr_int_vector(context, DT_I32, batch)));
  vec_extend(scratch, &parts, VALUES(sizes[factor.is_right], sizes[!factor.is_right]));
  return parts;
}

static Value *transpose_factor(Builder *builder, Arena *scratch, Factor factor) {
  Ints matrix = factor.is_right ? dims_concat(scratch, factor.contracting, factor.free)
                                : dims_concat(scratch, factor.free, factor.contracting);
  return transpose_by(builder, factor.value, dims_concat(scratch, factor.batch, matrix));
}

static Value *as_matrices(Builder *builder, Arena *scratch, Factor factor, Value *transposed) {
  Ints all = factor.value->type->dims;
  int64_t sizes[2] = {dims_product(dims_permute(scratch, all, factor.free)),
                      dims_product(dims_permute(scratch, all, factor.contracting))};
  Ints dims = dims_concat(scratch, dims_permute(scratch, all, factor.batch),
                          INTS(sizes[factor.is_right], sizes[!factor.is_right]));
  if (type_is_static(transposed->type)) return reshape_to(builder, transposed, dims);
  return reshape_by(builder, transposed, matrix_shape(builder, scratch, factor), dims);
}

static Value *unflatten_product(Builder *builder, Arena *scratch, Value *product, Ints dims,
                                const Factor *factors) {
  if (!ints_contain(dims, DYNAMIC)) return reshape_to(builder, product, dims);
  Value *left = shape_of(builder, factors[0].value, DT_I32),
        *right = shape_of(builder, factors[1].value, DT_I32);
  left = items_of(builder, left, dims_concat(scratch, factors[0].batch, factors[0].free));
  right = items_of(builder, right, factors[1].free);
  return reshape_by(builder, product, VALUES(left, right), dims);
}

PATTERN(dot) {
  DotAxes axes = hlo_dot_axes(scratch, op);
  Factor factors[2];
  Value *sides[2];
  for (int i = 0; i < 2; i++) {
    Ints free = dot_free_axes(scratch, axes, i, operand_type(op, i)->rank);
    factors[i] = (Factor){op_operand(op, i), axes.batch[i], free, axes.contracting[i], i == 1};
    sides[i] = transpose_factor(builder, scratch, factors[i]);
  }
  for (int i = 0; i < 2; i++) sides[i] = as_matrices(builder, scratch, factors[i], sides[i]);
  Ints dims = ints_copy(scratch, sides[0]->type->dims);
  vec_last(dims) = type_dim(sides[1]->type, -1);
  Attr no = attr_bool(op->context, false);
  Value *product = build(builder, OP_TFL_batch_matmul, VALUES(sides[0], sides[1]),
                         type_with_dims(result_type(op, 0), dims),
                         ATTRS({"adj_x", no}, {"adj_y", no}, {"asymmetric_quantize_inputs", no}));
  return op_replace_with(
      op, unflatten_product(builder, scratch, product, result_type(op, 0)->dims, factors));
}

// Convolutions.

static bool has_layout(Arena *scratch, const Op *op, Ints kernel) {
  ConvAxes axes = hlo_conv_axes(scratch, op);
  Ints in_order = unlisted_axes(scratch, axes.input.count, NO_INTS);
  return ints_equal(axes.input, in_order) && ints_equal(axes.output, in_order) &&
         ints_equal(axes.kernel, kernel) && type_is_static(operand_type(op, 1)) &&
         op_int(op, "batch_group_count") == 1 &&
         ints_are_all(op_ints(scratch, op, "window_reversal"), 0);
}

#define OHWI INTS(1, 2, 3, 0)
#define IHWO INTS(1, 2, 0, 3)
#define DHWIO INTS(0, 1, 2, 3, 4)

static Value *zero_bias(Builder *builder, const Op *op) {
  Type type = result_type(op, 0);
  return arith_constant(builder, attr_splat_int(type_with_dims(type, INTS(type_dim(type, -1))), 0));
}

static OpId convolution_for(Arena *scratch, const Op *op) {
  int64_t groups = op_int(op, "feature_group_count");
  if (has_layout(scratch, op, OHWI)) return OP_TFL_conv_2d;
  if (has_layout(scratch, op, IHWO) && groups == type_dim(operand_type(op, 0), -1))
    return OP_TFL_depthwise_conv_2d;
  return has_layout(scratch, op, DHWIO) && groups == 1 ? OP_TFL_conv_3d : 0;
}

PATTERN(convolution) {
  Value *x = op_operand(op, 0);
  HloWindow window = hlo_window(scratch, op);
  OpId id = convolution_for(scratch, op);
  const char *padding = padding_name(window, SUBLIST(x->type->dims, 1, window.sizes.count));
  if (!id || !padding || !ints_are_all(window.base_dilations, 1) ||
      type_dim(result_type(op, 0), -1) == DYNAMIC)
    return false;
  NamedAttrs attrs =
      tfl_window_attrs(op->context, scratch, window.strides, window.dilations, padding);
  if (id == OP_TFL_depthwise_conv_2d) {
    int64_t multiplier = type_dim(result_type(op, 0), -1) / type_dim(x->type, -1);
    vec_push(scratch, &attrs, (NamedAttr){"depth_multiplier", attr_i32(op->context, multiplier)});
  }
  return op_replace_with(op,
                         build(builder, id, VALUES(x, op_operand(op, 1), zero_bias(builder, op)),
                               result_type(op, 0), attrs));
}

// A convolution of a dilated input is the transpose of a strided one from its result to its input.
PATTERN(transposed_convolution) {
  Type type = result_type(op, 0);
  HloWindow window = hlo_window(scratch, op), forward = window;
  if (!has_layout(scratch, op, OHWI) || op_int(op, "feature_group_count") != 1 ||
      ints_contain(SUBLIST(type->dims, 1, 3), DYNAMIC) || !ints_are_all(window.strides, 1) ||
      !ints_are_all(window.dilations, 1))
    return false;
  forward.strides = window.base_dilations;
  for (int i = 0; i < 2; i++) {
    forward.low.items[i] = window.sizes.items[i] - 1 - window.low.items[i];
    forward.high.items[i] = window.sizes.items[i] - 1 - window.high.items[i];
  }
  const char *padding = padding_name(forward, SUBLIST(type->dims, 1, 2));
  if (!padding) return false;
  Value *bias = zero_bias(builder, op), *kernel = op_operand(op, 1);
  kernel = build(builder, OP_TFL_reverse_v2, VALUES(kernel, tfl_i32_vector(builder, INTS(1, 2))),
                 kernel->type, NO_ATTRS);
  Value *shape = tfl_i32_vector(builder, type->dims);
  if (!type_is_static(type)) {
    Value *batch = items_of(builder, shape_of(builder, op_operand(op, 0), DT_I32), INTS(0));
    shape = concatenate(builder, VALUES(batch, tfl_i32_vector(builder, SUBLIST(type->dims, 1, 3))),
                        0, shape->type);
  }
  return op_replace_with(
      op, build(builder, OP_TFL_transpose_conv, VALUES(shape, kernel, op_operand(op, 0), bias),
                type, tfl_window_attrs(op->context, scratch, forward.strides, NO_INTS, padding)));
}

#include "convert/stablehlo_to_tfl/products.rules.inc"
