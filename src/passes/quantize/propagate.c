// Infers the quantized types of real values from those that are known, and marks them.
//
// Types spread both ways through the ops that keep their scale, and from a layer's input and
// weights to its bias. Where an op needs one type and a value has another, it is requantized.
#include <math.h>

#include "passes/quantize/quantize.h"

typedef struct {
  const Scheme *scheme;
  Arena *arena;
  Ops worklist;
  PtrMap inferred; // From a value with no mark yet to its element type.
  PtrMap required; // From an op that keeps its scale to the element type that it has settled on.
} Propagation;

// The type that the program gives the value already, or NULL.
static Type given_type(const Value *value) {
  if (!is_real(value)) return quantized_element(value);
  if (stored_source(value)) return quantized_element(stored_source(value));
  return sole_quantizer(value) ? quantized_element(op_result(value->uses->op, 0)) : NULL;
}

static Type known_type(const Propagation *state, const Value *value) {
  Type given = given_type(value);
  return given ? given : map_get(&state->inferred, value);
}

static void infer(Propagation *state, Value *value, Type element) {
  if (!element || !is_real(value) || known_type(state, value)) return;
  map_put(&state->inferred, value, element);
  if (value->op) vec_push(state->arena, &state->worklist, value->op);
  FOR_USES(use, value) vec_push(state->arena, &state->worklist, use->op);
}

// Whether the type of a constant operand follows from other values, not from its own elements.
static bool is_derived(const Op *user, int index) {
  BiasScale scale;
  return user->id == OP_TFL_quantize || has_same_scale(user) || bias_scale_of(user, index, &scale);
}

static const Layer *layer_of_weights(const Use *use) {
  const Layer *layer = layer_of(use->op);
  return layer && layer->weights == use_index(use) ? layer : NULL;
}

// Users that may want different types get copies of the constant.
static void unshare_constant(Op *constant) {
  Value *value = op_result(constant, 0);
  FOR_USES(use, value) {
    bool is_weights = layer_of_weights(use);
    if (one_use(value) || !(is_weights || is_derived(use->op, use_index(use)))) continue;
    Builder builder = is_weights ? builder_after(constant) : builder_before(constant);
    Op *copy = builder_insert(&builder, op_clone(constant, NULL));
    op_set_operand(use->op, use_index(use), op_result(copy, 0));
  }
}

static Type type_of_own_elements(const Propagation *state, const Value *value) {
  const Scheme *scheme = state->scheme;
  const Use *use = value->uses;
  if (!use || tfl_is_state_operand(use->op, use_index(use))) return NULL;
  // A table that is gathered from has no other source for its type.
  bool is_table = scheme->exact && use->op->id == OP_TFL_gather;
  if (is_derived(use->op, use_index(use)) && !is_table) return NULL;
  const Layer *layer = layer_of_weights(use);
  Attr constant = value_dense(value);
  bool is_wide = scheme->bits == 16;
  if (layer && scheme->is_signed && !(is_wide && use->op->id == OP_TFL_batch_matmul)) {
    Type element = type_for_weights(constant, 8, scheme->per_channel ? layer->axis : PER_TENSOR,
                                    scheme->float_scales);
    return scheme->exact ? with_trained_steps(element, constant) : element;
  }
  if (use->op->id == OP_TFL_prelu && use_index(use) == 1 && scheme->is_signed && !is_wide &&
      !scheme->exact)
    return type_for_weights(constant, 8, PER_TENSOR, scheme->float_scales);
  if (is_wide) {
    Range range = range_of_constant(constant);
    return activation_type(constant->context, scheme, PER_TENSOR, &range, 1);
  }
  return type_for_constant(constant, quantization_for_bits(scheme->is_signed, 8, layer), false,
                           scheme->float_scales);
}

static Type first_type(const Propagation *state, Values values, bool only_given) {
  FOR_EACH(value, values) {
    Type type = only_given ? given_type(value) : known_type(state, value);
    if (type) return type;
  }
  return NULL;
}

// What the program gives comes before what was inferred. Among several operands, a result decides.
static Type shared_type(const Propagation *state, const Op *op) {
  bool result_first = op->operands.count > 1 && op->results.count == 1;
  for (int only_given = 1; only_given >= 0; only_given--) {
    Type type = first_type(state, result_first ? op->results : op->operands, only_given);
    if (!type) type = first_type(state, result_first ? op->operands : op->results, only_given);
    if (type) return type;
  }
  return NULL;
}

// The axis of the scales moves with the data. Few ops say where to.
static void carry_axis(Propagation *state, Op *op) {
  Type element = known_type(state, op_operand(op, 0)), moved = NULL;
  if (!element) return;
  Type input = type_with_element(operand_type(op, 0), element);
  Ints order;
  if (op->id == OP_TFL_transpose && value_ints(state->arena, op_operand(op, 1), &order))
    moved = quantized_type_transposed(input, order);
  else if (op->id == OP_TFL_reshape && type_is_ranked(result_type(op, 0)))
    moved = quantized_type_reshaped(input, result_type(op, 0)->dims);
  if (moved) infer(state, op_result(op, 0), moved->element);
}

static void share_scale(Propagation *state, Op *op) {
  Type element = map_has(&state->required, op) ? NULL : shared_type(state, op);
  if (!element) return;
  if (is_quantized_per_axis(element)) {
    carry_axis(state, op);
    return;
  }
  // The concatenation of unsigned bytes rescales by itself.
  if (op->id != OP_TFL_concatenation || !is_quantized_as(element, false, 8))
    map_put(&state->required, op, element);
  FOR_EACH(operand, op->operands) infer(state, operand, element);
  FOR_EACH(result, op->results) infer(state, result, element);
}

// Coarsens the weights' scales where the bias would take more than half of the accumulator.
static void make_room_for_bias(Propagation *state, const Op *op, const Layer *layer) {
  Value *weights = op_operand(op, layer->weights), *bias = op_operand(op, layer->bias);
  Type weight_type = map_get(&state->inferred, weights),
       bias_type = map_get(&state->inferred, bias);
  Attr constant = value_dense(bias);
  Quantization input = quantization_of(known_type(state, op_operand(op, layer->input)));
  if (!weight_type || !bias_type || !constant || !value_dense(weights) || input.count != 1) return;
  Quantization of_weights = quantization_of(weight_type), of_bias = quantization_of(bias_type);
  int count = of_bias.count;
  if (count > 1 && dense_count(constant) != count) return;
  double *weight_scales = NEW_ARRAY(state->arena, double, count),
         *bias_scales = NEW_ARRAY(state->arena, double, count);
  for (int i = 0; i < count; i++) {
    double size =
        count > 1 ? fabs(dense_float(constant, i)) : magnitude(range_of_constant(constant));
    double needed = size / (of_bias.bits == 64 ? 0x1p46 : 0x1p30 - 1); // The kernels use 48 of 64.
    bool fits = needed <= of_bias.scales[i] || !isfinite(needed);
    bias_scales[i] = fits ? of_bias.scales[i] : needed;
    weight_scales[i] = fits ? of_weights.scales[i] : needed / input.scales[0];
  }
  of_weights.scales = weight_scales;
  of_bias.scales = bias_scales;
  map_put(&state->inferred, weights, quantized_type(op->context, &of_weights));
  map_put(&state->inferred, bias, quantized_type(op->context, &of_bias));
}

static void infer_biases(Propagation *state, Op *op) {
  for (int i = 0; i < op->operands.count; i++) {
    Value *bias = op_operand(op, i);
    BiasScale scale;
    if (!is_real(bias) || !bias_scale_of(op, i, &scale) || known_type(state, bias)) continue;
    Type first = known_type(state, op_operand(op, scale.first)),
         second = scale.second < 0 ? NULL : known_type(state, op_operand(op, scale.second));
    if (!first || (scale.second >= 0 && !second)) continue;
    // Its width is that of the sums, and products of 16 bits would overflow 32.
    int bits = state->scheme->exact && quantization_of(first).bits == 16 && layer_of(op) ? 64 : 32;
    infer(state, bias, type_for_bias(first, second, scale.factor, bias->type->rank, bits));
    if (layer_of(op)) make_room_for_bias(state, op, layer_of(op));
  }
}

static void visit(Propagation *state, Op *op) {
  const Scheme *scheme = state->scheme;
  if (op->id == OP_ARITH_constant && scheme->infers_ranges) {
    Value *value = op_result(op, 0);
    if (is_real(value) && value_dense(value) && !known_type(state, value))
      infer(state, value, type_of_own_elements(state, value));
  }
  if (!is_quantizable(op)) return;
  if (has_same_scale(op)) share_scale(state, op);
  Type fixed = scheme->infers_ranges && !scheme->has_all_marks ? fixed_result_type(op, scheme) : 0;
  if (fixed) {
    infer(state, op_result(op, 0), fixed);
    map_put(&state->required, op, fixed);
  }
  infer_biases(state, op);
}

static void requantize_operand(Op *op, int index, Type element) {
  Value *operand = op_operand(op, index), *stored = stored_source(operand);
  if (!stored || type_element(stored->type) == element) return;
  Builder builder = builder_before(operand->op);
  Value *rescaled = build_quantize(&builder, stored, element);
  if (one_use(operand))
    op_set_operand(operand->op, 0, rescaled);
  else
    op_set_operand(op, index, build_dequantize(&builder, rescaled));
}

static void requantize_result(Value *result, Type element) {
  Op *quantizer = is_real(result) ? sole_quantizer(result) : NULL;
  if (!quantizer || type_element(result_type(quantizer, 0)) == element) return;
  Builder builder = builder_before(quantizer);
  op_set_operand(quantizer, 0, build_quantize(&builder, result, element));
}

static void mark_inferred(const Propagation *state, Values values) {
  FOR_EACH(value, values) {
    Type element = map_get(&state->inferred, value);
    // Scales for channels that training gave are still those after a reshape.
    Value *source =
        defined_by(value, OP_TFL_reshape) ? stored_source(op_operand(value->op, 0)) : NULL;
    bool is_trained = element && is_quantized_per_axis(element) && source &&
                      defined_by(source, OP_TFL_quantize) && !is_volatile(source);
    if (element) mark_value(value, element, !is_trained);
  }
}

void propagate_marks(Op *func, const Scheme *scheme, Arena *scratch) {
  FOR_EACH(constant, ops_of_kind(scratch, func, OP_ARITH_constant))
    if (is_real(op_result(constant, 0))) unshare_constant(constant);
  Propagation state = {
      scheme, scratch, ops_postorder(scratch, func), {.arena = scratch}, {.arena = scratch}};
  while (state.worklist.count) visit(&state, vec_pop(&state.worklist));

  Ops ops = ops_preorder(scratch, func);
  mark_inferred(&state, func_body(func)->args);
  FOR_EACH(op, ops) mark_inferred(&state, op->results);
  FOR_EACH(op, ops) {
    Type element = map_get(&state.required, op);
    if (!element) continue;
    for (int i = 0; has_same_scale(op) && i < op->operands.count; i++)
      requantize_operand(op, i, element);
    FOR_EACH(result, op->results) requantize_result(result, element);
  }
}
