// Marks large constant weights for 8 bits, or stores constants in half precision. It needs no
// ranges of activations, which stay in float.
//
//   %y = "tfl.conv_2d"(%x, %w, %b)   =>   %q = "tfl.quantize"(%w)
//                                         %d = "tfl.dequantize"(%q)
//                                         %y = "tfl.conv_2d"(%x, %d, %b)
#include <math.h>

#include "passes/quantize/quantize.h"

static const double LARGEST_HALF = 65504, SMALLEST_NORMAL_HALF = 0x1p-14;
// A file spends 12 bytes on a scale, which is too much for a table's row that is shorter.
enum { MIN_SCALED_ROW = 64 };

typedef struct {
  Arena *scratch;
  int64_t min_elements;
  bool per_channel, exact;
  Strs custom_ops;
  PtrMap marks;   // From each new tfl.quantize to the marked value.
  PtrMap anchors; // From a block to the op that its marks go before.
} Settings;

static bool is_custom_weights(const Settings *settings, const Op *op, int index) {
  Str list;
  if (!custom_op_entry(op, settings->custom_ops, &list)) return false;
  int64_t listed;
  FOR_EACH(item, str_split(settings->scratch, list, '-'))
    if (str_to_int(item, &listed) && listed == index) return true;
  return false;
}

static bool is_weights(const Settings *settings, const Op *op, int index) {
  if (op_has_attr(op, KEEP_FLOAT)) return false;
  if (layer_of(op)) return index == layer_of(op)->weights;
  if (op->id == OP_TFL_gather) return index == 0;
  if (op->id == OP_TFL_embedding_lookup) return index == 1;
  if (op_has_trait(op, TRAIT_TFL_HYBRID))
    return str_ends_with(str(op->info->operands[index].name), "_weights");
  return is_custom_weights(settings, op, index);
}

static bool is_large_constant(const Settings *settings, const Value *value) {
  return is_real(value) && value_dense(value) &&
         dense_count(value_dense(value)) >= settings->min_elements;
}

// A recurrent kernel takes all of its weights quantized, or none.
static bool takes_quantized_weights(const Settings *settings, const Op *op) {
  for (int i = 0; op_has_trait(op, TRAIT_TFL_HYBRID) && i < op->operands.count; i++) {
    Value *operand = op_operand(op, i);
    if (is_weights(settings, op, i) && !is_none(operand) && !is_large_constant(settings, operand))
      return false;
  }
  return true;
}

// Marks follow the constants of their block. Users that want the same type share one.
static Value *marked_as(Settings *settings, Value *constant, Type element) {
  FOR_USES(use, constant) {
    Value *marked = map_get(&settings->marks, use->op);
    if (marked && type_element(result_type(use->op, 0)) == element) return marked;
  }
  Op *anchor = map_get(&settings->anchors, constant->op->block);
  if (!anchor) anchor = constant->op;
  while (op_has_trait(anchor, TRAIT_CONSTANT)) anchor = anchor->next;
  map_put(&settings->anchors, anchor->block, anchor);
  Builder builder = builder_before(anchor);
  builder.loc = constant->op->loc;
  Value *marked = quantize_and_back(&builder, constant, element);
  map_put(&settings->marks, op_operand(marked->op, 0)->op, marked);
  return marked;
}

// A table with a scale for each row is also what a dense layer with tied weights wants.
static bool wants_row_scales(const Settings *settings, const Op *op) {
  if (!settings->exact || !settings->per_channel || op_has_attr(op, KEEP_FLOAT) ||
      !(gathers_rows(op) || op->id == OP_TFL_embedding_lookup))
    return false;
  const Value *table = op_operand(op, op->id == OP_TFL_embedding_lookup);
  if (stored_source(table)) return quantization_of(stored_source(table)->type).axis == 0;
  return is_large_constant(settings, table) && has_rank(table, 2) &&
         type_dim(table->type, 1) >= MIN_SCALED_ROW &&
         type_dim(table->type, 0) <= MAX_LISTED_ELEMENTS;
}

static void mark_weights(Settings *settings, Op *op) {
  if (!takes_quantized_weights(settings, op)) return;
  int axis = settings->per_channel && layer_of(op) ? layer_of(op)->axis : PER_TENSOR;
  if (wants_row_scales(settings, op)) {
    if (op->id == OP_TFL_gather) turn_into_lookup(op);
    axis = 0;
  }
  for (int i = 0; i < op->operands.count; i++) {
    Value *weights = op_operand(op, i);
    if (!is_large_constant(settings, weights) || !is_weights(settings, op, i)) continue;
    Type element = type_for_weights(value_dense(weights), 8, axis, false);
    if (!element) continue;
    op_set_operand(op, i, marked_as(settings, weights, element));
    if (attr_decl(op->info, "asymmetric_quantize_inputs"))
      op_set_attr(op, "asymmetric_quantize_inputs", attr_bool(op->context, true));
  }
}

static Attr to_halves(Attr constant, Arena *scratch) {
  Type type = type_with_element(constant->type, type_of_dtype(constant->context, DT_F16));
  int64_t count = constant->is_splat ? 1 : dense_count(constant);
  uint16_t *halves = NEW_ARRAY(scratch, uint16_t, count);
  for (int64_t i = 0; i < count; i++) {
    double value = ((const float *)dense_data(constant))[i];
    store_float(DT_F16, halves, i,
                isfinite(value) ? fmin(fmax(value, -LARGEST_HALF), LARGEST_HALF) : value);
  }
  return constant->is_splat ? attr_splat(type, halves) : attr_dense(type, halves);
}

// Half precision would lose a small epsilon or a large bound, and save nothing on it. Nor does it
// hold weights that are all tiny, or any that is huge.
static bool is_worth_halving(Attr constant) {
  double size = magnitude(range_of_constant(constant));
  return dense_count(constant) > 1 && size <= LARGEST_HALF &&
         (size == 0 || size >= SMALLEST_NORMAL_HALF);
}

static void halve_constant(const Settings *settings, Value *value) {
  if (!is_real(value) || !value_dense(value) ||
      (settings->exact && !is_worth_halving(value_dense(value))))
    return;
  Value *restored = NULL;
  FOR_USES(use, value) {
    Op *user = use->op;
    if (op_has_trait(user, TRAIT_TERMINATOR) || user->id == OP_TFL_quantize ||
        op_has_attr(user, KEEP_FLOAT) ||
        (settings->exact && tfl_is_state_operand(user, use_index(use))))
      continue;
    if (!restored) {
      Builder builder = builder_after(value->op);
      Attr halves = to_halves(value_dense(value), settings->scratch);
      restored = build_dequantize(&builder, arith_constant(&builder, halves));
    }
    op_set_operand(user, use_index(use), restored);
  }
}

static bool run_prepare_weights(PassRun *run) {
  Settings settings = {run->scratch,
                       option_int(run, "min-elements-for-weights"),
                       option_flag(run, "enable-dynamic-range-per-channel-quantization"),
                       option_flag(run, "exact"),
                       option_list(run, "enable-custom-op-quantization"),
                       {.arena = run->scratch},
                       {.arena = run->scratch}};
  FOR_EACH(stats, ops_of_kind(run->scratch, run->op, OP_QUANTFORK_stats))
    op_replace_with(stats, op_operand(stats, 0));
  tidy_constants(run->op);
  bool in_halves = option_flag(run, "enable-float16-quantization");
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    if (!in_halves)
      mark_weights(&settings, op);
    else if (op->id == OP_ARITH_constant)
      halve_constant(&settings, op_result(op, 0));
  }
  tidy_constants(run->op);
  return true;
}

const Pass tfl_prepare_quantize_weights_pass = {
    .name = "tfl-prepare-quantize-dynamic-range",
    .summary = "Mark constant weights for quantization, and leave activations in float",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS(
        {"min-elements-for-weights", OPTION_INT, "1024", "Smaller weights stay in float", NULL},
        {"enable-dynamic-range-per-channel-quantization", OPTION_FLAG, "true",
         "Give each output channel a scale", NULL},
        {"enable-float16-quantization", OPTION_FLAG, NULL, "Store constants as f16 instead", NULL},
        {"enable-custom-op-quantization", OPTION_LIST, NULL,
         "The weights among the operands of custom ops, as CODE=1-3 for the second and fourth",
         NULL},
        EXACT_OPTION),
    .run = run_prepare_weights,
};
