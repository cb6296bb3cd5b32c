// Makes layers of the convolutions and matrix products whose weights are constant, and folds
// padding with zeros into the max pools that read it.
//
//   %y = exec.conv(%x, %w)    =>    %y = exec.fused_conv(%x, %w, %absent, %absent)
#include "base/einsum.h"
#include "kernels/routines.h"
#include "passes/exec/fusion/fusion.h"
#include "rewrite/greedy.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

static Attr weights_of(const Op *op, int index) {
  Attr weights = value_dense(op_operand(op, index));
  bool fits = weights && arithmetic_dtype(dense_dtype(weights)) == DT_F32 &&
              dense_count(weights) > 0 && has_dtype(op_operand(op, 1 - index), DT_F32) &&
              is_ranked(op_operand(op, 1 - index));
  return fits ? weights : NULL;
}

static bool replace_with_layer(Builder *builder, Op *op, OpId id, Value *x, Attr weights,
                               NamedAttrs attrs) {
  Value *constant = exec_const(builder, weights), *absent = exec_absent(builder, DT_F32);
  return op_replace_with(
      op, build(builder, id, VALUES(x, constant, absent, absent), result_type(op, 0), attrs));
}

PATTERN(form_conv) {
  Attr filter = weights_of(op, 1);
  Value *x = op_operand(op, 0);
  if (!filter || filter->type->rank != 4 || !has_rank(x, 4)) return false;
  const int64_t *dims = filter->type->dims.items, channels = type_dim(x->type, 3);
  int64_t groups = channels / dims[2];
  if (op_bool(op, "depthwise")) {
    groups = dims[2];
    if (dims[3] > 1 && dims[3] < 16 && groups > 1 && groups < 4096 &&
        channels == groups) { // The depthwise kernel takes one output each.
      Ints sources = ints_filled(scratch, (int)(groups *= dims[3]), 0);
      for (int i = 0; i < sources.count; i++) sources.items[i] = i / dims[3];
      x = EXEC(builder, gather, x, exec_ints(builder, sources), exec_int(builder, 3));
    }
    filter = dense_reshape(
        filter, type_with_dims(filter->type, INTS(dims[0], dims[1], 1, dims[2] * dims[3])));
  } else if (channels < 1 || channels % dims[2] || dims[3] % groups) {
    return false;
  }
  NamedAttrs attrs = ATTRS({"groups", attr_i64(op->context, groups)});
  return replace_with_layer(builder, op, OP_EXEC_fused_conv, x, filter,
                            rule_inherit(scratch, op, OP_EXEC_fused_conv, attrs));
}

// The op's list for its spatial axes from `first` on, between `before` and `after`. NULL if it has
// none.
static Attr window_attr(Arena *scratch, const Op *op, const char *name, Ints before, int first,
                        int count, Ints after) {
  Ints own = op_ints(scratch, op, name);
  if (own.count < first + count) return NULL;
  return attr_int_array(
      op->context,
      dims_concat(scratch, dims_concat(scratch, before, SUBLIST(own, first, count)), after));
}

static Value *convolve_image(Builder *builder, Arena *scratch, const Op *op, Value *image,
                             Value *filter, int first) {
  Ints one = first ? NO_INTS : INTS(1), zeros = first ? NO_INTS : INTS(0, 0);
  int count = first + 1;
  NamedAttrs attrs =
      ATTRS({"strides", window_attr(scratch, op, "strides", one, first, count, NO_INTS)},
            {"dilations", window_attr(scratch, op, "dilations", one, first, count, NO_INTS)},
            {"pads", window_attr(scratch, op, "pads", zeros, 2 * first, 2 * count, NO_INTS)});
  return build(builder, OP_EXEC_conv, VALUES(image, filter), NULL,
               rule_inherit(scratch, op, OP_EXEC_conv, attrs));
}

// A line is an image of one row.
PATTERN(conv_of_line) {
  if (!weights_of(op, 1) || !has_rank(op_operand(op, 0), 3) ||
      !has_dtype(op_operand(op, 1), DT_F32))
    return false;
  Value *image = EXEC(builder, expand_dims, op_operand(op, 0), exec_int(builder, 1));
  Value *filter = EXEC(builder, expand_dims, op_operand(op, 1), exec_int(builder, 0));
  return op_replace_with(op, build(builder, OP_EXEC_squeeze,
                                   VALUES(convolve_image(builder, scratch, op, image, filter, 0)),
                                   result_type(op, 0),
                                   ATTRS({"axes", attr_int_array(op->context, INTS(1))})));
}

// With the taps along its depth as further channels, a volume is a batch of images. Those have the
// quicker kernels, Winograd's among them.
PATTERN(conv_of_volume) {
  enum { MAX_DEPTH_TAPS = 7 };
  Value *x = op_operand(op, 0), *weights = op_operand(op, 1);
  Type result = result_type(op, 0);
  if (!has_dtype(x, DT_F32) || !has_rank(x, 5) || !has_rank(weights, 5) ||
      !has_static_shape(weights) || result->rank != 5 || op_bool(op, "depthwise") ||
      type_dim(x->type, 4) != type_dim(weights->type, 3) ||
      dims_product(SUBLIST(x->type->dims, 1, 4)) <= 0 ||
      dims_product(SUBLIST(result->dims, 1, 4)) <= 0 || type_dim(weights->type, 0) > MAX_DEPTH_TAPS)
    return false;
  const int64_t *taps = weights->type->dims.items, *sizes = x->type->dims.items,
                channels = taps[0] * taps[3];
  Value *planes = build(
      builder, OP_EXEC_patches, VALUES(x, exec_number(builder, x, 0)), NULL,
      ATTRS({"window", attr_int_array(op->context, INTS(1, taps[0], 1, 1, 1))},
            {"padding", op_attr(op, "padding")},
            {"strides", window_attr(scratch, op, "strides", INTS(1), 0, 1, INTS(1, 1, 1))},
            {"dilations", window_attr(scratch, op, "dilations", INTS(1), 0, 1, INTS(1, 1, 1))},
            {"pads", window_attr(scratch, op, "pads", INTS(0, 0), 0, 2, INTS(0, 0, 0, 0, 0, 0))}));
  Value *images =
      EXEC(builder, reshape, planes, exec_ints(builder, INTS(-1, sizes[2], sizes[3], channels)));
  Value *filter = EXEC(builder, reshape, exec_transpose(builder, weights, INTS(1, 2, 0, 3, 4)),
                       exec_ints(builder, INTS(taps[1], taps[2], channels, taps[4])));
  Value *shape = exec_ints(builder, dims_splice(scratch, result->dims, 0, 1, INTS(-1)));
  return op_replace_with(
      op, build(builder, OP_EXEC_reshape,
                VALUES(convolve_image(builder, scratch, op, images, filter, 1), shape), result,
                NO_ATTRS));
}

static bool replace_with_dense(Builder *builder, Op *op, Value *x, Attr weights, int depth_rank,
                               bool transposed) {
  NamedAttrs attrs = ATTRS({"depth_rank", attr_i64(op->context, depth_rank)},
                           {"transposed", transposed ? attr_bool(op->context, true) : NULL});
  return replace_with_layer(builder, op, OP_EXEC_fused_dense, x, weights, attrs);
}

PATTERN(form_dense_of_matmul) {
  Attr weights = weights_of(op, 1);
  int rank = weights ? weights->type->rank : 0;
  if (rank < 2 || op_bool(op, "transpose_a") || !has_rank_at_least(op_operand(op, 0), rank))
    return false;
  Type matrix = type_with_dims(weights->type, SUBLIST(weights->type->dims, rank - 2, 2));
  if (type_element_count(matrix) != dense_count(weights)) return false;
  weights = dense_reshape(weights, matrix);
  return replace_with_dense(builder, op, op_operand(op, 0), weights, 1, op_bool(op, "transpose_b"));
}

// The labels must read: rows depth, depth columns -> rows columns; or the weights' halves
// exchanged.
static bool form_dense_with(Builder *builder, Op *op, int index, Arena *scratch) {
  Attr weights = weights_of(op, index);
  Einsum einsum;
  if (!weights || !einsum_resolve(scratch, op_string(op, "equation"), 2,
                                  (Ints[]){operand_type(op, 0)->dims, operand_type(op, 1)->dims},
                                  &einsum, &(Error){0}))
    return false;
  Ints x = einsum.inputs[1 - index], w = einsum.inputs[index];
  int depth_rank = x.count + w.count - einsum.sizes.count;
  if (depth_rank < 1 || depth_rank > min_int(x.count, w.count)) return false;
  Ints rows = SUBLIST(x, 0, x.count - depth_rank), depth = SUBLIST(x, rows.count, depth_rank);
  FOR_EACH(label, depth)
    if (label < einsum.broadcast_count) return false;
  for (int transposed = 0, column_rank = w.count - depth_rank; transposed < 2; transposed++) {
    Ints columns = SUBLIST(w, transposed ? 0 : depth_rank, column_rank);
    if (ints_equal(depth, SUBLIST(w, transposed ? column_rank : 0, depth_rank)) &&
        ints_equal(einsum.output, dims_concat(scratch, rows, columns)))
      return replace_with_dense(builder, op, op_operand(op, 1 - index), weights, depth_rank,
                                transposed);
  }
  return false;
}

PATTERN(form_dense_of_einsum) {
  return op->operands.count == 2 &&
         (form_dense_with(builder, op, 1, scratch) || form_dense_with(builder, op, 0, scratch));
}

Value *form_layer(Op *op, Arena *scratch) {
  Op *next = op->next;
  Builder builder = builder_before(op);
  bool is_formed = op->id == OP_EXEC_conv     ? form_conv(&builder, op, scratch)
                   : op->id == OP_EXEC_matmul ? form_dense_of_matmul(&builder, op, scratch)
                                              : form_dense_of_einsum(&builder, op, scratch);
  return is_formed ? op_result(next->previous, 0) : NULL;
}

// A dense layer takes any number of leading axes, so they need not be merged around it. Its result
// then has the shape of the residual that it may meet.
PATTERN(dense_between_reshapes) {
  Op *dense =
      one_use(op_operand(op, 0)) ? defined_by(op_operand(op, 0), OP_EXEC_fused_dense) : NULL;
  const Op *merging = dense ? defined_by(op_operand(dense, 0), OP_EXEC_reshape) : NULL;
  if (!merging || layer_residual(dense) || !has_rank(op_operand(dense, LAYER_WEIGHTS), 2) ||
      op_int(dense, "depth_rank") != 1)
    return false;
  Type x = operand_type(merging, 0), result = result_type(op, 0);
  if (x->rank < 2 || x->rank != result->rank || type_dim(x, -1) < 1 || type_dim(result, -1) < 1 ||
      type_dim(x, -1) != type_dim(operand_type(dense, 0), -1) ||
      type_dim(result, -1) != type_dim(result_type(dense, 0), -1) ||
      !ints_equal(SUBLIST(x->dims, 0, x->rank - 1), SUBLIST(result->dims, 0, x->rank - 1)) ||
      dims_product(SUBLIST(x->dims, 1, x->rank - 1)) <= 0)
    return false;
  Values operands = VALUES(op_operand(merging, 0), op_operand(dense, 1), op_operand(dense, 2),
                           op_operand(dense, 3));
  return op_replace_with(op,
                         rule_result(rule_copy(builder, dense, operands, TYPES(result), NO_ATTRS)));
}

// The weights that read `count` of the input's channels, from `first` on.
static Attr filter_part(Arena *scratch, Attr filter, int64_t first, int64_t count) {
  const int64_t *dims = filter->type->dims.items;
  Type type = type_with_dims(filter->type, INTS(dims[0], dims[1], count, dims[3]));
  if (filter->is_splat) return attr_splat(type, dense_data(filter));
  float *part = NEW_ARRAY(scratch, float, type_element_count(type));
  for (int64_t tap = 0; tap < dims[0] * dims[1]; tap++)
    memcpy(part + tap * count * dims[3], dense_element(filter, (tap * dims[2] + first) * dims[3]),
           count * dims[3] * sizeof(float));
  return attr_dense(type, part);
}

// conv(concat(a, b)) = conv(a) + conv(b). The sum becomes a residual, which costs less than joining
// two large images if the convolution narrows them.
PATTERN(conv_of_concat) {
  enum { MIN_IMAGE = 64 << 10 };
  Value *image = op_operand(op, 0);
  Op *concat = defined_by(image, OP_EXEC_concat);
  Attr filter = layer_constant(op, "filter");
  int64_t axis;
  if (!concat || concat->operands.count != 3 || !one_use(image) || !has_rank(image, 4) ||
      !value_int(op_operand(concat, 0), &axis) || (axis != 3 && axis != -1) ||
      !has_constant_weights(op) || layer_residual(op) || layer_constant(op, "scale") ||
      layer_constant(op, "bias") || op_has_attr(op, "activation") || op_bool(op, "transposed") ||
      !filter || filter->type->rank != 4 || dense_dtype(filter) != DT_F32)
    return false;
  const int64_t sizes[] = {type_dim(operand_type(concat, 1), 3),
                           type_dim(operand_type(concat, 2), 3)};
  int64_t channels = type_dim(filter->type, 2);
  if (op_int(op, "groups") != 1 || sizes[0] < 1 || sizes[1] < 1 ||
      dim_add(sizes[0], sizes[1]) != channels || type_dim(filter->type, 3) > channels / 2 ||
      dims_product(SUBLIST(image->type->dims, 1, 3)) < MIN_IMAGE)
    return false;
  Value *parts[2];
  for (int i = 0; i < 2; i++) {
    Value *part = exec_const(builder, filter_part(scratch, filter, i * sizes[0], sizes[i]));
    Value *absent = op_operand(op, LAYER_BIAS);
    parts[i] = rule_result(rule_copy(
        builder, op, VALUES(op_operand(concat, i + 1), part, absent, absent), NO_TYPES, NO_ATTRS));
  }
  return op_replace_with(
      op, build(builder, OP_EXEC_add, (Values){parts, 2, 0}, result_type(op, 0), NO_ATTRS));
}

// The amounts, if the op's image is padded with zeros along its height and width alone, and the op
// itself adds no padding.
static bool zero_padding(const Op *op, Arena *scratch, Ints *amounts) {
  const Op *pad = defined_by(op_operand(op, 0), OP_EXEC_pad);
  return pad && !op_attr(pad, "mode") && attr_is_string(op_attr(op, "padding"), "VALID") &&
         dense_is_all(value_dense(op_operand(pad, 2)), 0) &&
         value_ints(scratch, op_operand(pad, 1), amounts) && pads_only_height_and_width(*amounts);
}

static bool absorb_padding(Op *op, Ints pads) {
  op_set_operand(op, 0, op_operand(op_operand(op, 0)->op, 0));
  op_set_attr(op, "padding", attr_string(op->context, "EXPLICIT"));
  op_set_attr(op, "pads", attr_int_array(op->context, pads));
  return true;
}

// A pool ignores its own padding. That gives the same maximum as zeros do if no value is negative
// and each window holds one.
PATTERN(pad_in_max_pool) {
  Ints amounts, window = op_ints(scratch, op, "window");
  if (!attr_is_string(op_attr(op, "combiner"), "max") || !zero_padding(op, scratch, &amounts) ||
      window.count != 4)
    return false;
  const Value *x = op_operand(op_operand(op, 0)->op, 0);
  Activation activation;
  if (!defined_by(x, OP_EXEC_activate) ||
      !activation_read(op_attr(x->op, "activation"), &activation) ||
      activation.kind != ACTIVATION_CLAMP || activation.low < 0 || activation.high < 0)
    return false;
  FOR_EACH(dilation, op_ints(scratch, op, "dilations"))
    if (dilation != 1) return false;
  for (int i = 2; i < 6; i++)
    if (amounts.items[i] >= window.items[i / 2] || type_dim(x->type, i / 2) < 1) return false;
  return absorb_padding(op, amounts);
}

#include "passes/exec/fusion/form_layers.rules.inc"

static bool run(PassRun *run) {
  apply_patterns(run->op, &form_layers_rules);
  return true;
}

const Pass exec_form_layers_pass = {
    .name = "exec-form-layers",
    .summary = "Make layers of convolutions and matrix products with constant weights",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
