// Lowers the ops that stand for XLA's, as older exports from JAX hold them, by way of StableHLO.
// They need static shapes, and a function among their attributes must be a single combining op.
#include "convert/stablehlo_to_exec/patterns.h"
#include "dialects/func/func.h"
#include "ir/verify.h"
#include "wire/proto.h"
#include "wire/xla.pb-c.h"

#define LISTED(message, field) ((Ints){(message)->field, (int)(message)->n_##field, 0})

static const void *dimension_numbers(Arena *scratch, const Op *op,
                                     const ProtobufCMessageDescriptor *descriptor) {
  FOR_EACH(operand, op->operands)
    if (!has_static_shape(operand)) return NULL;
  return proto_unpack(scratch, descriptor, op_string(op, "dimension_numbers"), &(Error){0});
}

// NULL unless the operand is a constant.
static Attr listed(Arena *scratch, const Op *op, const char *operand) {
  Ints values;
  return value_ints(scratch, op_named(op, operand), &values) ? hlo_list(op->context, values) : NULL;
}

// The op that a function applies to its two arguments; `stablehlo.return` if it gives the second;
// or 0.
static OpId combiner_in(const Op *op, const char *attr) {
  static const OpId pairs[][2] = {
      {OP_TF_AddV2, OP_STABLEHLO_add},       {OP_TF_Add, OP_STABLEHLO_add},
      {OP_TF_Mul, OP_STABLEHLO_multiply},    {OP_TF_Maximum, OP_STABLEHLO_maximum},
      {OP_TF_Minimum, OP_STABLEHLO_minimum}, {OP_TF_LogicalAnd, OP_STABLEHLO_and},
      {OP_TF_LogicalOr, OP_STABLEHLO_or}};
  // The function may have been lowered before its user.
  static const OpId lowered[] = {OP_EXEC_add, OP_EXEC_add, OP_EXEC_mul, OP_EXEC_max,
                                 OP_EXEC_min, OP_EXEC_and, OP_EXEC_or};
  const Op *func = symbol_lookup(op, op_attr(op, attr));
  const Op *end = op_is(func, OP_FUNC_func) ? func_return(func) : NULL;
  if (!end || end->operands.count != 1 || func_body(func)->args.count != 2) return 0;
  Value **arguments = func_body(func)->args.items, *result = tf_skip_identities(op_operand(end, 0));
  if (result == arguments[1]) return OP_STABLEHLO_return;
  if (!result->op || result->op->operands.count != 2) return 0;
  Value *x = tf_skip_identities(op_operand(result->op, 0)),
        *y = tf_skip_identities(op_operand(result->op, 1));
  if (!(x == arguments[0] && y == arguments[1]) && !(x == arguments[1] && y == arguments[0]))
    return 0;
  for (int i = 0; i < COUNT_OF(pairs); i++)
    if (result->op->id == pairs[i][0] || result->op->id == lowered[i]) return pairs[i][1];
  return 0;
}

// The new op is verified, as nothing has checked the attributes against the operands.
static bool replace_by_hlo(Builder *builder, Op *op, OpId id, Values operands, OpId combiner,
                           NamedAttrs attrs) {
  FOR_EACH(entry, attrs)
    if (!entry.value) return false;
  FOR_EACH(operand, operands)
    if (!has_static_shape(operand)) return false;
  Op *new_op = build_op(builder, id, operands, TYPES(result_type(op, 0)), attrs);
  if (combiner == OP_STABLEHLO_return) {
    Builder body = hlo_open_region(new_op, 0, VALUES(operands.items[0], operands.items[0]));
    hlo_return(&body, VALUES(block_arg(body.block, 1)));
  } else if (combiner) {
    hlo_combine_in_region(new_op, 0, combiner);
  }
  op->context->muted++;
  bool is_valid = verify(new_op);
  op->context->muted--;
  if (is_valid) return op_replace(op, new_op->results);
  op_erase(new_op);
  return false;
}

PATTERN(dot) {
  const Xla__DotDimensionNumbers *numbers =
      dimension_numbers(scratch, op, &xla__dot_dimension_numbers__descriptor);
  if (!numbers) return false;
  DotAxes axes = {
      {LISTED(numbers, lhs_batch_dimensions), LISTED(numbers, rhs_batch_dimensions)},
      {LISTED(numbers, lhs_contracting_dimensions), LISTED(numbers, rhs_contracting_dimensions)}};
  return replace_by_hlo(
      builder, op, OP_STABLEHLO_dot_general, op->operands, 0,
      ATTRS({"dot_dimension_numbers", hlo_dot_attr(op->context, &stablehlo_dialect, axes)}));
}

static Ints around(Arena *scratch, int64_t first, Ints middle, int64_t last) {
  return dims_splice(scratch, INTS(first, last), 1, 0, middle);
}

// NULL unless the operand is a constant.
static Attr padding_of(const Op *op) {
  Attr pairs = value_dense(op_named(op, "padding"));
  Ints all = {0}, sides[2] = {0};
  if (!pairs || !dense_ints(op->context->arena, pairs, &all) || all.count % 2) return NULL;
  for (int i = 0; i < all.count; i++) vec_push(op->context->arena, &sides[i % 2], all.items[i]);
  return hlo_padding(op->context, sides[0], sides[1]);
}

PATTERN(convolution) {
  const Xla__ConvolutionDimensionNumbers *numbers =
      dimension_numbers(scratch, op, &xla__convolution_dimension_numbers__descriptor);
  int64_t groups;
  if (!numbers || !value_int(op_named(op, "feature_group_count"), &groups)) return false;
  ConvAxes axes = {
      around(scratch, numbers->input_batch_dimension, LISTED(numbers, input_spatial_dimensions),
             numbers->input_feature_dimension),
      dims_concat(
          scratch, LISTED(numbers, kernel_spatial_dimensions),
          INTS(numbers->kernel_input_feature_dimension, numbers->kernel_output_feature_dimension)),
      around(scratch, numbers->output_batch_dimension, LISTED(numbers, output_spatial_dimensions),
             numbers->output_feature_dimension)};
  if (!is_permutation(axes.input) || !is_permutation(axes.kernel) || !is_permutation(axes.output))
    return false;
  Context *context = op->context;
  return replace_by_hlo(
      builder, op, OP_STABLEHLO_convolution, SUBLIST(op->operands, 0, 2), 0,
      ATTRS({"dimension_numbers", hlo_conv_attr(context, &stablehlo_dialect, axes)},
            {"window_strides", listed(scratch, op, "window_strides")},
            {"lhs_dilation", listed(scratch, op, "lhs_dilation")},
            {"rhs_dilation", listed(scratch, op, "rhs_dilation")}, {"padding", padding_of(op)},
            {"feature_group_count", attr_i64(context, groups)},
            {"batch_group_count",
             attr_i64(context, op->id == OP_TF_XlaConv ? 1 : op_int(op, "batch_group_count"))}));
}

PATTERN(gather) {
  const Xla__GatherDimensionNumbers *numbers =
      dimension_numbers(scratch, op, &xla__gather_dimension_numbers__descriptor);
  if (!numbers) return false;
  IndexAxes axes = {
      LISTED(numbers, offset_dims),           LISTED(numbers, collapsed_slice_dims),
      LISTED(numbers, operand_batching_dims), LISTED(numbers, start_indices_batching_dims),
      LISTED(numbers, start_index_map),       numbers->index_vector_dim};
  return replace_by_hlo(
      builder, op, OP_STABLEHLO_gather, SUBLIST(op->operands, 0, 2), 0,
      ATTRS({"dimension_numbers", hlo_index_attr(op->context, OP_STABLEHLO_gather, axes)},
            {"slice_sizes", listed(scratch, op, "slice_sizes")}));
}

PATTERN(scatter) {
  const Xla__ScatterDimensionNumbers *numbers =
      dimension_numbers(scratch, op, &xla__scatter_dimension_numbers__descriptor);
  OpId combiner = combiner_in(op, "update_computation");
  if (!numbers || !combiner) return false;
  IndexAxes axes = {
      LISTED(numbers, update_window_dims),           LISTED(numbers, inserted_window_dims),
      LISTED(numbers, input_batching_dims),          LISTED(numbers, scatter_indices_batching_dims),
      LISTED(numbers, scatter_dims_to_operand_dims), numbers->index_vector_dim};
  return replace_by_hlo(builder, op, OP_STABLEHLO_scatter, op->operands, combiner,
                        ATTRS({"scatter_dimension_numbers",
                               hlo_index_attr(op->context, OP_STABLEHLO_scatter, axes)}));
}

PATTERN(pad) {
  return replace_by_hlo(builder, op, OP_STABLEHLO_pad, SUBLIST(op->operands, 0, 2), 0,
                        ATTRS({"edge_padding_low", listed(scratch, op, "padding_low")},
                              {"edge_padding_high", listed(scratch, op, "padding_high")},
                              {"interior_padding", listed(scratch, op, "padding_interior")}));
}

PATTERN(reduce) {
  OpId combiner = combiner_in(op, "reducer");
  Attr axes = hlo_list(op->context, op_ints(scratch, op, "dimensions_to_reduce"));
  return combiner && op->operands.count == 2 &&
         replace_by_hlo(builder, op, OP_STABLEHLO_reduce, op->operands, combiner,
                        ATTRS({"dimensions", axes}));
}

PATTERN(reduce_window) {
  OpId combiner = combiner_in(op, "computation");
  return combiner &&
         replace_by_hlo(builder, op, OP_STABLEHLO_reduce_window, SUBLIST(op->operands, 0, 2),
                        combiner,
                        ATTRS({"window_dimensions", listed(scratch, op, "window_dimensions")},
                              {"window_strides", listed(scratch, op, "window_strides")},
                              {"base_dilations", listed(scratch, op, "base_dilations")},
                              {"window_dilations", listed(scratch, op, "window_dilations")},
                              {"padding", padding_of(op)}));
}

PATTERN(reduce_precision) {
  Context *context = op->context;
  return replace_by_hlo(
      builder, op, OP_STABLEHLO_reduce_precision, op->operands, 0,
      ATTRS(
          {"exponent_bits", attr_i32(context, (int32_t)min_int(op_int(op, "exponent_bits"), 64))},
          {"mantissa_bits", attr_i32(context, (int32_t)min_int(op_int(op, "mantissa_bits"), 64))}));
}

#include "convert/tf_to_exec/xla.rules.inc"
