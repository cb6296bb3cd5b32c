// Makes each op that has marks all around it take and give the quantized values, and quantizes the
// constants that such ops take.
//
//   %0 = "tfl.dequantize"(%x)
//   %1 = "tfl.tanh"(%0)          =>    %2 = "tfl.tanh"(%x)
//   %2 = "tfl.quantize"(%1)
#include "passes/quantize/quantize.h"

typedef struct {
  Arena *scratch;
  Strs blocked_ops, blocked_names, weight_only_custom_ops;
  bool weight_only, exact;
} Settings;

static bool is_blocked(const Settings *settings, const Op *op) {
  FOR_EACH(name, settings->blocked_ops)
    if (str_is(name, op_name(op))) return true;
  FOR_EACH(name, settings->blocked_names)
    if (op->loc->kind == LOC_NAME && str_is(name, op->loc->name)) return true;
  return false;
}

// The type that a result has once its op is quantized; NULL if it has no mark.
static Type stored_result_type(const Op *op, const Value *result) {
  if (!is_real(result)) return result->type;
  if (sole_quantizer(result)) return result_type(result->uses->op, 0);
  return op_bool(op, "_support_output_type_float_in_quantized_op") ? result->type : NULL;
}

// The kernels take the weights' zero point to be 0.
static bool has_usable_weights(const Op *op, Values operands) {
  const Layer *layer = layer_of(op);
  if (!layer || layer->bias < 0) return true;
  const Value *weights = operands.items[layer->weights];
  if (!is_quantized_as(weights->type, true, 8)) return false;
  Quantization form = quantization_of(weights->type);
  for (int i = 0; i < form.count; i++)
    if (form.zero_points[i]) return false;
  return true;
}

// An op that only moves what a float op has made might as well do so before it is rounded.
static bool moves_floats(const Op *op, Values operands) {
  if (!has_same_scale(op) && !reads_only_shape(op)) return false;
  bool is_computed = false;
  FOR_EACH(operand, operands) {
    if (!quantized_element(operand)) continue;
    Value *source = defined_by(operand, OP_TFL_quantize) ? op_operand(operand->op, 0) : NULL;
    if (!source || !source->op || !is_real(source)) return false;
    is_computed |= !value_dense(source);
  }
  return is_computed;
}

// TensorFlow's converter leaves a custom op behind in float, for tfl-post-quantize to erase.
static void leave_float_copy(const Settings *settings, Op *op) {
  if (settings->exact || (op->id != OP_TFL_custom && op->id != OP_TFL_custom_tf) ||
      op_bool(op, "_output_quantized"))
    return;
  Builder builder = builder_before(op);
  builder_insert(&builder, op_clone(op, NULL));
}

static void quantize_op(const Settings *settings, Op *op) {
  if (!(is_quantizable(op) || op_bool(op, "_output_quantized")) || is_blocked(settings, op)) return;
  Values operands = {0};
  Types results = {0};
  FOR_EACH(operand, op->operands) {
    Value *stored = is_real(operand) ? stored_source(operand) : operand;
    if (!stored) return;
    vec_push(settings->scratch, &operands, stored);
  }
  FOR_EACH(result, op->results) {
    Type type = stored_result_type(op, result);
    if (!type) return;
    vec_push(settings->scratch, &results, type);
  }
  if (settings->exact && (moves_floats(op, operands) || !has_usable_weights(op, operands) ||
                          !has_kernel(op, operands, results)))
    return;
  leave_float_copy(settings, op);
  op_set_operands(op, operands);
  for (int i = 0; i < results.count; i++) {
    Value *result = op_result(op, i);
    if (result->type == results.items[i]) continue;
    value_set_type(result, results.items[i]);
    op_replace_with(result->uses->op, result);
  }
}

static bool is_quantized_constant(const Settings *settings, const Value *stored) {
  if (settings->exact) return defined_by(stored, OP_TFL_pseudo_qconst);
  return defined_by(stored, OP_TFL_quantize) && value_dense(op_operand(stored->op, 0));
}

static bool has_unequal_scales(Type weights) {
  Quantization form = quantization_of(weights);
  for (int i = 1; i < form.count; i++)
    if ((float)form.scales[i] != (float)form.scales[0]) return true;
  return false;
}

// Whether LiteRT rounds the input the same way with and without XNNPACK. Its own convolution is
// symmetric unless the scales differ. XNNPACK has no hybrid depthwise one, and is quicker in float.
static bool has_sound_hybrid_kernel(const Op *op, Values operands) {
  if (op_has_attr(op, KEEP_FLOAT) || op->id == OP_TFL_depthwise_conv_2d) return false;
  if (op->id != OP_TFL_conv_2d) return true;
  Type weights = operands.items[1]->type;
  bool is_grouped = !type_is_ranked(operand_type(op, 0)) ||
                    type_dim(operand_type(op, 0), -1) != type_dim(weights, -1);
  return !is_grouped && (is_pointwise_conv(op) || has_unequal_scales(weights));
}

// XNNPACK gives each pixel of a 1x1 convolution a scale, and LiteRT's own kernel each image. For a
// dense layer both do the former, which is finer.
static void use_dense_kernel(Op *conv) {
  Builder builder = builder_before(conv);
  Value *filter = op_operand(conv, 1);
  Type matrix =
      type_with_dims(filter->type, INTS(type_dim(filter->type, 0), type_dim(filter->type, 3)));
  Attr stored = stored_constant(filter);
  op_set_operand(
      conv, 1,
      build_stored_constant(
          &builder, dense_reshape(stored, type_with_dims(stored->type, matrix->dims)), matrix));
  turn_into_dense_layer(conv);
}

static void take_quantized_weights(const Settings *settings, Op *op) {
  Str weight_only;
  bool is_hybrid = custom_op_entry(op, settings->weight_only_custom_ops, &weight_only)
                       ? str_is(weight_only, "false")
                       : op_has_trait(op, TRAIT_TFL_HYBRID) && !settings->weight_only;
  if (!is_hybrid || is_blocked(settings, op)) return;
  Values operands = {0};
  bool has_weights = false;
  FOR_EACH(operand, op->operands) {
    Value *stored = stored_source(operand);
    bool is_weights = stored && is_quantized_constant(settings, stored) &&
                      (operands.count || op->id == OP_TFL_custom) &&
                      is_quantized_as(stored->type, true, 8);
    vec_push(settings->scratch, &operands, is_weights ? stored : operand);
    has_weights |= is_weights;
  }
  if (!has_weights) return;
  if (settings->exact && attr_decl(op->info, "asymmetric_quantize_inputs"))
    op_set_attr(op, "asymmetric_quantize_inputs", attr_bool(op->context, true));
  if (settings->exact && (!has_sound_hybrid_kernel(op, operands) ||
                          !has_kernel(op, operands, types_of(settings->scratch, op->results))))
    return;
  leave_float_copy(settings, op);
  op_set_operands(op, operands);
  if (settings->exact && is_pointwise_conv(op)) use_dense_kernel(op);
}

// Rounding loses what it loses for good, so it comes last.
static void store_constants(Op *func, bool float_scales, Arena *scratch) {
  FOR_EACH(op, ops_of_kind(scratch, func, OP_TFL_quantize)) {
    Attr reals = value_dense(op_operand(op, 0));
    Type element = quantized_element(op_result(op, 0));
    Attr stored = reals && element ? quantize_constant(reals, element, float_scales) : NULL;
    if (!stored) continue;
    Builder builder = builder_before(op);
    op_replace_with(op, build_stored_constant(&builder, stored, result_type(op, 0)));
  }
}

#include "passes/quantize/quantize.rules.inc"

static bool run_quantize(PassRun *run) {
  Settings settings = {run->scratch,
                       option_list(run, "ops-blocklist"),
                       option_list(run, "locs-blocklist"),
                       option_list(run, "enable-custom-op-weight-only"),
                       option_flag(run, "enable-weight-only-quantization"),
                       option_flag(run, "exact")};
  bool only_weights = option_flag(run, "enable-dynamic-range-quantization");
  bool float_scales = option_flag(run, "legacy-quantize");
  if (only_weights && settings.exact) store_constants(run->op, float_scales, run->scratch);
  FOR_EACH(op, ops_preorder(run->scratch, run->op))
    if (!op->erased) (only_weights ? take_quantized_weights : quantize_op)(&settings, op);
  const PatternSet *leftovers = settings.exact ? &inferred_constant_rules : &leftover_mark_rules;
  if (!only_weights)
    rewrite_greedily(run->op,
                     (GreedyConfig){.patterns = PATTERN_SETS(&round_trip_rules, leftovers)});
  store_constants(run->op, float_scales, run->scratch);
  rewrite_greedily(run->op, (GreedyConfig){0});
  return true;
}

const Pass tfl_quantize_pass = {
    .name = "tfl-quantize",
    .summary = "Make ops take the quantized values that are marked around them",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS(
        {"ops-blocklist", OPTION_LIST, NULL, "Kinds of ops that stay in float", NULL},
        {"locs-blocklist", OPTION_LIST, NULL, "Names of ops that stay in float", NULL},
        {"legacy-quantize", OPTION_FLAG, NULL, "Round constants in single precision", NULL},
        {"enable-dynamic-range-quantization", OPTION_FLAG, NULL,
         "Quantize weights only, for kernels that take float activations", NULL},
        {"enable-weight-only-quantization", OPTION_FLAG, NULL,
         "Dequantize those weights before they are used", NULL},
        {"enable-custom-op-weight-only", OPTION_LIST, NULL,
         "CODE=false for the custom ops that take quantized weights", NULL},
        EXACT_OPTION),
    .run = run_quantize,
};
