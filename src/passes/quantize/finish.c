// Clears up after tfl-quantize: drops the inferred marks that no op took up, lets a function take
// and give quantized values, and lays out quantized constants.
//
//   %0 = "tfl.quantize"(%x) {volatile}
//   %1 = "tfl.dequantize"(%0)             =>    %2 = "tfl.sin"(%x)
//   %2 = "tfl.sin"(%1)
#include "passes/quantize/quantize.h"

static bool is_returned(const Value *value) {
  return one_use(value) && op_has_trait(value->uses->op, TRAIT_TERMINATOR);
}

// Whether the op that defines it can give its result any scale.
static bool has_free_scale(const Value *value) {
  const Op *op = value->op;
  return op && quantized_element(value) && is_quantizable(op) && !has_same_scale(op) &&
         !is_lstm(op) && !fixed_result_type(op, &(Scheme){.bits = 8});
}

PATTERN(rescale_at_source) {
  Value *source = op_operand(op, 0);
  Type target = result_type(op, 0);
  if (!one_use(source) || !has_free_scale(source) || !is_uniform_quantized(target)) return false;
  Quantization storage = quantization_of(source->type);
  if (!is_quantized_as(target, storage.is_signed, storage.bits)) return false;
  Op *maker = source->op;
  if (maker->results.count == 1 && tfl_is_supported(maker) &&
      !has_kernel(maker, maker->operands, TYPES(target)))
    return false;
  value_set_type(source, target);
  return op_replace_with(op, source);
}

static Attr laid_out(Arena *scratch, const Op *op, Attr stored) {
  Type type = type_with_element(result_type(op, 0), type_element(stored->type));
  Ints order;
  if (!attr_is(stored, ATTR_DENSE) || type_element_count(type) != dense_count(stored)) return NULL;
  if (op->id == OP_TFL_reshape || stored->is_splat) return dense_reshape(stored, type);
  if (!value_ints(scratch, op_operand(op, 1), &order) || order.count != stored->type->rank ||
      !is_permutation(order) ||
      !ints_equal(dims_permute(scratch, stored->type->dims, order), type->dims))
    return NULL;
  size_t size = dtype_size(dense_dtype(stored));
  char *data = NEW_ARRAY(scratch, char, stored->size);
  int64_t *strides = NEW_ARRAY(scratch, int64_t, order.count);
  for (int axis = 0; axis < order.count; axis++) {
    int next = (int)order.items[axis] + 1;
    strides[axis] = dims_product(SUBLIST(stored->type->dims, next, order.count - next));
  }
  for (int64_t i = 0; i < dense_count(stored); i++) {
    int64_t source = 0, rest = i;
    for (int axis = order.count; axis-- > 0; rest /= type->dims.items[axis])
      source += rest % type->dims.items[axis] * strides[axis];
    memcpy(data + i * size, dense_element(stored, source), size);
  }
  return attr_dense(type, data);
}

#include "passes/quantize/finish.rules.inc"

static void erase_unused_layers(Op *func, Strs pure_custom_ops, Arena *scratch) {
  Ops ops = ops_preorder(scratch, func);
  while (ops.count) {
    Op *op = vec_pop(&ops);
    Str is_pure;
    bool has_only_own_state =
        is_lstm(op) || op->id == OP_TFL_svdf ||
        (custom_op_entry(op, pure_custom_ops, &is_pure) && str_is(is_pure, "true"));
    if (op_is_dead(op) || (has_only_own_state && op_is_unused(op))) op_erase(op);
  }
}

static void quantize_signature(Op *func) {
  FOR_EACH(arg, func_body(func)->args) {
    Op *quantizer = sole_quantizer(arg);
    if (!quantizer) continue;
    value_set_type(arg, result_type(quantizer, 0));
    op_replace_with(quantizer, arg);
  }
  Op *terminator = func_return(func);
  for (int i = 0; i < terminator->operands.count; i++) {
    Value *result = op_operand(terminator, i);
    if (one_use(result) && stored_source(result))
      op_set_operand(terminator, i, stored_source(result));
  }
  func_update_type(func);
}

// The kernel that rescales integers has limits on the ratio of the scales.
static void rescale_through_floats(Op *func, Arena *scratch) {
  FOR_EACH(op, ops_of_kind(scratch, func, OP_TFL_quantize)) {
    if (!quantized_element(op_operand(op, 0)) || tfl_is_supported(op)) continue;
    Builder builder = builder_before(op);
    op_set_operand(op, 0, build_dequantize(&builder, op_operand(op, 0)));
  }
}

static bool run_finish(PassRun *run) {
  Op *func = run->op;
  erase_unused_layers(func, option_list(run, "enable-no-side-effect"), run->scratch);
  bool keeps_signature = option_flag(run, "emit-quant-adaptor-ops");
  if (!keeps_signature && func_return(func)) quantize_signature(func);
  const PatternSet *marks = option_flag(run, "exact") ? &any_mark_rules : &inner_mark_rules;
  rewrite_greedily(func, (GreedyConfig){.patterns = PATTERN_SETS(marks, &finishing_rules)});
  if (!option_flag(run, "exact")) return true;
  apply_patterns(func, &direct_rounding_rules);
  rescale_through_floats(func, run->scratch);
  return true;
}

const Pass tfl_post_quantize_pass = {
    .name = "tfl-post-quantize",
    .summary = "Drop the marks that no op took up, and quantize function signatures",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS(
        {"emit-quant-adaptor-ops", OPTION_FLAG, NULL, "Keep arguments and results in float", NULL},
        {"enable-no-side-effect", OPTION_LIST, NULL,
         "CODE=true for the custom ops that can go if unused", NULL},
        EXACT_OPTION),
    .run = run_finish,
};

static bool run_remove_marks(PassRun *run) {
  apply_patterns(run->op, &any_mark_rules);
  return true;
}

const Pass tfl_remove_marks_pass = {
    .name = "tfl-post-quantize-remove-qdq",
    .summary = "Drop every inferred mark that no op took up",
    .anchor = ON_FUNCTIONS,
    .run = run_remove_marks,
};
