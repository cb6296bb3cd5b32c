// A scale gives every value of a tensor the same absolute error. That is fatal in three cases:
//
// - An op magnifies the error of its operand without bound: a logarithm, a root or a division near
//   0, a comparison or a rounding near its threshold, and a difference that cancels. The op stays
//   in float, and so does the arithmetic that leads to the operand, back to the layers with
//   weights. That covers the variance of a norm, and the epsilon of a guarded division.
// - A reciprocal is huge wherever its operand is small, so that its other values would round to 0.
// - So is a mask that hides scores by a huge negative number.
//
// Huge values stay in float through the arithmetic that carries them, and so does the op that
// takes them in the end, such as a softmax.
#include "driver/quantize/sensitive.h"

#include "driver/quantize/float_model.h"

// Masks use -10000 at the least.
static const double MASK_VALUE = -5000;
static const double MOST_CANCELLED = 64;

typedef struct {
  Arena *arena;
  PtrMap layers;
  PtrMap exact, reciprocals, masks; // The values that have been visited as such.
} Sensitivity;

static bool is_pooling(const Op *op) {
  return op->id == OP_TFL_average_pool_2d || op->id == OP_TFL_max_pool_2d;
}

// These are what quantization is for. A mark from training is a rounding that the model expects.
static bool ends_arithmetic(const Op *op) {
  return layer_of(op) || op_has_trait(op, TRAIT_TFL_HYBRID) || is_pooling(op) ||
         op->regions.count || !op->operands.count || op->id == OP_TFL_dequantize ||
         (op->id == OP_TFL_gather && value_dense(op_operand(op, 0)));
}

static void keep_exact(Sensitivity *state, Value *start) {
  Values pending = VALUES(start);
  while (pending.count) {
    const Value *value = vec_pop(&pending);
    if (!is_real(value) || !value->op || ends_arithmetic(value->op) ||
        !map_add(&state->exact, value))
      continue;
    map_add(&state->layers, value->op);
    vec_extend(state->arena, &pending, value->op->operands);
  }
}

static bool carries_huge_values(const Op *op) {
  return tfl_is_unfused(op) &&
         (ints_contain(INTS(OP_TFL_add, OP_TFL_sub, OP_TFL_mul, OP_TFL_neg), op->id) ||
          (op_has_trait(op, TRAIT_TFL_SAME_SCALE) && !is_pooling(op) &&
           op->id != OP_TFL_reduce_max && op->id != OP_TFL_reduce_min));
}

// A norm has brought its values back to size by the time that it hands them to another kind of op.
// A mask has not.
static void keep_huge(Sensitivity *state, Value *start, bool is_mask) {
  Values pending = VALUES(start);
  PtrMap *seen = is_mask ? &state->masks : &state->reciprocals;
  while (pending.count) {
    const Value *value = vec_pop(&pending);
    if (!is_real(value) || !map_add(seen, value)) continue;
    FOR_USES(use, value) {
      bool carries = carries_huge_values(use->op);
      if (carries || (is_mask && !layer_of(use->op))) map_add(&state->layers, use->op);
      if (carries) vec_extend(state->arena, &pending, use->op->results);
    }
  }
}

static bool magnifies_errors(const Op *op) {
  if (op->id == OP_TFL_div) return !value_dense(op_operand(op, 1));
  if (op->id == OP_TFL_cast) return !dtype_is_float(type_dtype(result_type(op, 0)));
  return ints_contain(INTS(OP_TFL_log, OP_TFL_sqrt, OP_TFL_rsqrt, OP_TFL_pow, OP_TFL_atan2,
                           OP_TFL_l2_normalization, OP_TFL_equal, OP_TFL_not_equal, OP_TFL_greater,
                           OP_TFL_greater_equal, OP_TFL_less, OP_TFL_less_equal, OP_TFL_sign,
                           OP_TFL_floor, OP_TFL_ceil, OP_TFL_round, OP_TFL_floor_div,
                           OP_TFL_floor_mod, OP_TFL_bucketize, OP_TFL_bitcast),
                      op->id);
}

static bool is_reciprocal(const Op *op) {
  return op->id == OP_TFL_rsqrt || (op->id == OP_TFL_div && value_dense(op_operand(op, 0)));
}

// The samples may have had nothing to hide, so the constant is what tells.
static bool makes_mask(const Op *op) {
  if (!carries_huge_values(op)) return false;
  for (int i = 0; i < op->operands.count; i++) {
    const Value *operand = op_operand(op, i);
    if (!is_real(operand) || !value_dense(operand)) continue;
    Range range = range_of_constant(value_dense(operand));
    if (range.min < MASK_VALUE) return true;
    // As in scores - 1e9 * hidden, or the choice of 1e9 for what a minimum is to pass over.
    bool is_scalar = dense_count(value_dense(operand)) == 1 || value_dense(operand)->is_splat;
    if (op->id != OP_TFL_minimum && is_scalar && range.max > -MASK_VALUE) return true;
  }
  return false;
}

// One that comes from outside, or has become part of a bias.
static bool holds_mask(Range range) {
  return range.min < MASK_VALUE && range.max < -range.min / 100;
}

// A sum or a difference so much smaller than an operand that few of that one's steps would be left.
static bool cancels(const Op *op, const PtrMap *positions, const Distribution *distributions) {
  int64_t result = map_get_index(positions, op_result(op, 0));
  if (result < 0 || !tfl_is_unfused(op)) return false;
  FOR_EACH(operand, op->operands) {
    int64_t position = map_get_index(positions, operand);
    if (position >= 0 && magnitude(distributions[position].range) >
                             MOST_CANCELLED * magnitude(distributions[result].range))
      return true;
  }
  return false;
}

PtrMap find_sensitive_layers(Arena *arena, Op *module, const Distribution *distributions) {
  PtrMap empty = {.arena = arena};
  Sensitivity state = {arena, empty, empty, empty, empty};
  Values activations = activations_of(arena, module);
  PtrMap positions = positions_of(arena, activations);
  FOR_EACH(layer, layers_of(arena, module)) {
    bool is_sum = layer->id == OP_TFL_add || layer->id == OP_TFL_sub;
    if (magnifies_errors(layer) || (is_sum && cancels(layer, &positions, distributions))) {
      map_add(&state.layers, layer);
      FOR_EACH(operand, layer->operands) keep_exact(&state, operand);
    }
    if (is_reciprocal(layer)) keep_huge(&state, op_result(layer, 0), false);
    if (!makes_mask(layer)) continue;
    map_add(&state.layers, layer);
    if (layer->id == OP_TFL_mul) keep_exact(&state, op_result(layer, 0));
    keep_huge(&state, op_result(layer, 0), true);
  }
  for (int i = 0; i < activations.count; i++) {
    Value *value = activations.items[i];
    if (!holds_mask(distributions[i].range)) continue;
    if (value->op) map_add(&state.layers, value->op);
    keep_huge(&state, value, true);
  }
  return state.layers;
}
