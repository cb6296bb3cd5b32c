// Readies `tf` ops for tfl-legalize-tf: drops identities, expands batch normalisation and einsum,
// simplifies strided slices, marks fake quantization, and makes convolutions `tfl` ops.
//
//   %1 = "tf.Conv2D"(%x, %w) <{padding = "SAME", strides = [1, 2, 2, 1]}>
// becomes
//   %0 = "tf.Transpose"(%w, [3, 0, 1, 2])
//   %1 = "tfl.conv_2d"(%x, %0, %zeros) <{padding = "SAME", stride_h = 2, stride_w = 2, ...}>
#include "convert/tf_to_tfl/patterns.h"
#include "dialects/tf/data_format.h"
#include "passes/common/safe_folding.h"
#include "rewrite/greedy.h"

PATTERN(drop_identities) {
  FOR_EACH(result, op->results)
    if (!tf_can_stand_in(op_operand(op, result->index), result)) return false;
  return op_replace(op, op->operands);
}

static Value *swapped_if(Builder *builder, Value *matrix, bool condition) {
  if (!condition) return matrix;
  Value *order = tf_const_ints(builder, DT_I32, INTS(1, 0));
  value_set_type(order, type_with_dims(order->type, INTS(DYNAMIC)));
  return build(builder, OP_TF_Transpose, VALUES(matrix, order),
               type_unranked(matrix->type->element), NO_ATTRS);
}

// The permutation of the tf.Transpose that gives the op its first operand.
static bool earlier_permutation(Arena *arena, const Op *op, Ints *permutation) {
  const Op *earlier = defined_by(op_operand(op, 0), OP_TF_Transpose);
  return earlier && value_ints(arena, op_operand(earlier, 1), permutation) &&
         is_permutation(*permutation);
}

static bool replace_with_transpose(Builder *builder, Op *op, Ints permutation) {
  Values operands =
      VALUES(op_operand(op_operand(op, 0)->op, 0), tfl_i32_vector(builder, permutation));
  return op_replace_with(op,
                         build(builder, OP_TF_Transpose, operands, result_type(op, 0), NO_ATTRS));
}

PATTERN(transpose_once) {
  Ints first, second;
  return earlier_permutation(scratch, op, &first) &&
         value_ints(scratch, op_operand(op, 1), &second) && second.count == first.count &&
         is_permutation(second) &&
         replace_with_transpose(builder, op, dims_permute(scratch, first, second));
}

// A reshape that only moves axes of size 1 is a transposition too.
PATTERN(transpose_unit_axes_too) {
  Type from = operand_type(op, 0), to = result_type(op, 0);
  Ints first, second = {0};
  if (!type_is_static(from) || !type_is_static(to) || from->rank != to->rank ||
      !earlier_permutation(scratch, op, &first) || first.count != to->rank)
    return false;
  int next[2] = {0}; // Among the longer axes, and among those of size 1.
  FOR_EACH(dim, to->dims) {
    int *axis = &next[dim == 1];
    while (*axis < from->rank && (type_dim(from, *axis) == 1) != (dim == 1)) ++*axis;
    if (type_dim(from, *axis) != dim) return false;
    vec_push(scratch, &second, (*axis)++);
  }
  return replace_with_transpose(builder, op, dims_permute(scratch, first, second));
}

// LiteRT transforms only matrices, so each vector becomes one with a single row.
PATTERN(transform_in_two_dimensions) {
  Value *input = op_operand(op, 0);
  Type type = result_type(op, 0);
  if (!is_ranked(input) || type->rank < 1) return false;
  Value *rows = apply(builder, OP_TF_ExpandDims, VALUES(input, tfl_i32(builder, -2)));
  Value *one = tfl_i32_vector(builder, INTS(1));
  Value *lengths =
      apply(builder, OP_TF_ConcatV2, VALUES(one, op_operand(op, 1), tfl_i32(builder, 0)));
  Type wider = type_with_dims(type, dims_splice(scratch, type->dims, type->rank - 1, 0, INTS(1)));
  Value *spectrum = build(builder, OP_TF_RFFT2D, VALUES(rows, lengths), wider, NO_ATTRS);
  return op_replace_with(op, build(builder, OP_TF_Squeeze, VALUES(spectrum), type,
                                   ATTRS({"squeeze_dims", attr_int_array(op->context, INTS(-2))})));
}

static Value *batch_mean(Builder *builder, Value *x, Arena *scratch) {
  Ints axes = {0};
  for (int axis = 0; axis < x->type->rank - 1; axis++) vec_push(scratch, &axes, axis);
  return build(builder, OP_TF_Mean, VALUES(x, tfl_i32_vector(builder, axes)), NULL,
               ATTRS({"keep_dims", attr_bool(builder->context, false)}));
}

// y = x * k + (offset - mean * k), where k = scale / sqrt(variance + epsilon); or if it `centres`,
// y = (x - mean) * k + offset.
static bool expand_norm(Builder *builder, Op *op, Arena *scratch, bool centres) {
  Value *x = op_operand(op, 0), *mean = op_named(op, "mean"), *variance = op_named(op, "variance");
  bool is_training = op_bool(op, "is_training");
  if (!has_dtype(x, DT_F32) || tf_is_channels_first(op) || (is_training && !is_ranked(x)))
    return false;
  for (int i = 1; i < op->results.count; i++)
    if (op_result(op, i)->uses) return false;
  for (int i = 1; i < (is_training ? 3 : 5); i++)
    if (!dims_compatible(type_dim(x->type, -1), type_dim(operand_type(op, i), 0))) return false;
  if (is_training) {
    mean = batch_mean(builder, x, scratch);
    variance = batch_mean(builder, tf_binary(builder, OP_TF_SquaredDifference, x, mean), scratch);
  }
  Value *padded =
      tf_binary(builder, OP_TF_Add, variance, scalar(builder, x, op_float(op, "epsilon")));
  Value *factor = tf_binary(builder, OP_TF_Mul, op_named(op, "scale"),
                            apply(builder, OP_TF_Rsqrt, VALUES(padded)));
  if (centres) x = tf_binary(builder, OP_TF_Sub, x, mean);
  Value *scaled = tf_binary(builder, OP_TF_Mul, x, factor), *shift = op_named(op, "offset");
  if (!centres)
    shift = tf_binary(builder, OP_TF_Sub, shift, tf_binary(builder, OP_TF_Mul, mean, factor));
  value_replace_uses(op_result(op, 0), build(builder, OP_TF_Add, VALUES(scaled, shift),
                                             result_type(op, 0), NO_ATTRS));
  op_erase(op);
  return true;
}

PATTERN(expand_batch_norm) { return expand_norm(builder, op, scratch, !may_fold_batch_mean(op)); }

PATTERN(fold_unknown_batch_mean) {
  return (op_bool(op, "is_training") || !value_dense(op_named(op, "mean"))) &&
         expand_norm(builder, op, scratch, false);
}

#include "convert/tf_to_tfl/prepare_tf.rules.inc"

// Folding one away would lose its range.
static bool is_not_fake_quant(const Op *op) {
  return !str_starts_with(str(op_name(op)), "tf.FakeQuant");
}

static bool run(PassRun *run) {
  PatternSets patterns = PATTERN_SETS(&tfl_prepare_rules, &tfl_dilated_conv_rules);
  if (!option_flag(run, "exact")) vec_push(run->scratch, &patterns, &tfl_prepare_inexact_rules);
  rewrite_greedily(run->op, (GreedyConfig){.patterns = patterns, .filter = is_not_fake_quant});
  // A storage type may have more bits than the op, and then rounds once more.
  if (!option_flag(run, "exact"))
    mark_fake_quant_results(run->op, option_flag(run, "use-fake-quant-num-bits"), run->scratch);

  vec_extend(run->scratch, &patterns,
             PATTERN_SETS(&tfl_fake_quant_rules, &tfl_convolution_rules, &tfl_strided_slice_rules,
                          &tf_einsum_rules));
  if (option_flag(run, "unfold_batchmatmul"))
    vec_push(run->scratch, &patterns, &tf_unroll_batch_matmul_rules);
  rewrite_greedily(run->op, (GreedyConfig){.patterns = patterns});
  return true;
}

const Pass tfl_prepare_tf_pass = {
    .name = "tfl-prepare-tf",
    .summary = "Rewrite tf ops into the forms that tfl-legalize-tf takes",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS({"unfold_batchmatmul", OPTION_FLAG, "true",
                             "Unroll batched products into plain ones", NULL},
                            {"use-fake-quant-num-bits", OPTION_FLAG, NULL,
                             "Limit quantized types to the bits that training used", NULL},
                            EXACT_OPTION),
    .run = run,
};
