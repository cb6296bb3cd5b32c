// Turns each `tf` op into `tfl` ops that LiteRT has kernels for, through simpler `tf` ops where
// need be. An op for which that fails stays as it is. Assertions are dropped.
//
//   %1 = "tf.Sum"(%x, %axes_i64) <{keep_dims = false}>
// becomes
//   %0 = "tfl.cast"(%axes_i64) : (tensor<1xi64>) -> tensor<1xi32>
//   %1 = "tfl.sum"(%x, %0) <{keep_dims = false}>
#include "convert/tf_to_tfl/patterns.h"
#include "rewrite/legalize.h"

Attr tfl_constant_i32(const Value *value) {
  int64_t number;
  return value_int(value, &number) ? attr_i32(value->type->context, number) : NULL;
}

static Value *transposed_if(Builder *builder, Value *matrix, bool condition) {
  return condition ? tfl_transpose(builder, matrix, INTS(1, 0)) : matrix;
}

PATTERN(exact_top_k) {
  Value *input = op_operand(op, 0);
  int64_t axis = op_int(op, "reduction_dimension");
  if (!op_bool(op, "is_max_k") || (axis != -1 && axis != input->type->rank - 1)) return false;
  Values operands = VALUES(input, tfl_i32(builder, op_int(op, "k")));
  return op_replace(
      op, build_op(builder, OP_TFL_topk_v2, operands, types_of(scratch, op->results), NO_ATTRS)
              ->results);
}

// The fused layers of TensorFlow 1's converter. `_tflite_input_indices` lists the operands that are
// really there, and only the last result is.
static void legalize_hinted_layer(Op *op, OpId id, Arena *scratch) {
  Builder builder = builder_before(op);
  Context *context = op->context;
  Ints given = op_ints(scratch, op, "_tflite_input_indices");
  Values operands = {0};
  Value *none = NULL;
  for (int i = 0; i < op_info_of(context, id)->operand_count; i++) {
    bool is_given = i < op->operands.count && ints_contain(given, i);
    if (!is_given && !none) none = tfl_none(&builder);
    vec_push(scratch, &operands, is_given ? op_operand(op, i) : none);
  }
  Attr no_clip = id == OP_TFL_unidirectional_sequence_lstm ? attr_f32(context, 0) : NULL;
  Value *output = vec_last(op->results);
  Value *fused = build(&builder, id, operands, output->type,
                       ATTRS({ACTIVATION, attr_string(context, "TANH")},
                             {"time_major", attr_bool(context, true)}, {"cell_clip", no_clip},
                             {"proj_clip", no_clip}));
  value_replace_uses(output, fused);
  if (op_is_unused(op)) op_erase(op);
}

static bool is_valid_tfl(Op *op) {
  return op->info->dialect == &tfl_dialect ? op_is_valid(op) : op->info->dialect != &tf_dialect;
}

// By the limits that TensorFlow's converter knows of.
static bool passes_runtime_checks(Op *op) {
  return is_valid_tfl(op) &&
         (op->info->dialect != &tfl_dialect || tfl_is_within_limits(op, CHECK_RUNTIME));
}

bool is_supported_tfl(Op *op) {
  return is_valid_tfl(op) && (op->info->dialect != &tfl_dialect || tfl_is_supported(op));
}

#include "convert/tf_to_tfl/legalize_tf.rules.inc"

static bool run(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    Str name = str(op_name(op));
    if (op->id == OP_TF_Assert && !option_flag(run, "preserve-assert-op"))
      op_erase(op);
    else if (!op->results.count || !op_has_attr(op, "_tflite_input_indices"))
      continue;
    else if (str_is(name, "tf.UnidirectionalSequenceLstm"))
      legalize_hinted_layer(op, OP_TFL_unidirectional_sequence_lstm, run->scratch);
    else if (str_is(name, "tf.UnidirectionalSequenceRnn"))
      legalize_hinted_layer(op, OP_TFL_unidirectional_sequence_rnn, run->scratch);
  }
  PatternSets patterns =
      PATTERN_SETS(&tfl_equivalent_rules, &tfl_legalize_rules, &tfl_window_rules);
  if (option_flag(run, "exact"))
    vec_push(run->scratch, &patterns, &tfl_legalize_exact_rules);
  else
    vec_extend(run->scratch, &patterns,
               PATTERN_SETS(&tfl_legalize_inexact_rules, &tf_lower_inexact_rules));
  vec_extend(run->scratch, &patterns,
             PATTERN_SETS(&tf_lower_math_rules, &tf_lower_array_rules, &tf_lower_layer_rules,
                          &tf_lower_image_rules));
  Target target = {patterns, .is_legal = option_flag(run, "exact") ? is_supported_tfl
                                                                   : passes_runtime_checks};
  if (!option_flag(run, "run-tfl-runtime-verification")) target.is_legal = is_valid_tfl;
  legalize(run->op, target);
  return true;
}

const Pass tfl_legalize_tf_pass = {
    .name = "tfl-legalize-tf",
    .summary = "Turn tf ops into the tfl ops that LiteRT can run",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS({"run-tfl-runtime-verification", OPTION_FLAG, "true",
                             "Make only ops that LiteRT has kernels for", NULL},
                            {"preserve-assert-op", OPTION_FLAG, NULL, "Keep tf.Assert", NULL},
                            EXACT_OPTION),
    .run = run,
};
