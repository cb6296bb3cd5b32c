// Chooses the range of each activation from its values and from what uses it.
#include <math.h>

#include "api/quantize/study.h"

// Attention hides a position from softmax by a score that is far below the others.
static const double MASKED = -5000, UNMASKED = -500, SOFTMAX_MARGIN = 8;

static const Range UNLIMITED = {-INFINITY, INFINITY};

static bool is_swish(const Op *product, const Value *x) {
  if (!op_is(product, OP_TFL_mul)) return false;
  const Op *gate = defined_by(op_operand(product, op_operand(product, 0) == x), OP_TFL_logistic);
  return gate && op_operand(gate, 0) == x;
}

// Beyond these, the user's result changes by much less than a step of 8 bits.
static Range limits_of_user(const Op *user, const Value *x) {
  switch (user->id) {
  case OP_TFL_relu: return (Range){0, INFINITY};
  case OP_TFL_relu6: return (Range){0, 6};
  case OP_TFL_hard_swish: return (Range){-3, INFINITY};
  case OP_TFL_gelu: return (Range){-4, INFINITY};
  case OP_TFL_tanh: return (Range){-4, 4};
  case OP_TFL_logistic: return (Range){-8, 8};
  default: return is_swish(user, x) ? (Range){-8, INFINITY} : UNLIMITED;
  }
}

static Range limits_of(const Value *value) {
  Range limits = {0};
  FOR_USES(use, value) {
    Range own = is_quantizable(use->op) ? limits_of_user(use->op, value) : UNLIMITED;
    limits = joined_ranges(limits, own);
  }
  return limits;
}

// The least score that is not masked; or NAN, if the value holds no masked scores for a softmax.
static double least_score(const Value *value, const Distribution *distribution) {
  if (!one_use(value) || value->uses->op->id != OP_TFL_softmax ||
      op_float(value->uses->op, "beta") != 1 || !(distribution->range.min < MASKED))
    return NAN;
  double least = NAN;
  FOR_EACH(drawn, distribution->drawn)
    if (drawn.value > MASKED) least = fmin(least, drawn.value);
  return least > UNMASKED ? least : NAN;
}

// With 16 bits there are steps to spare, so they leave room for what the samples have not shown.
Range choose_range(const Study *study, const Value *value, const Distribution *distribution,
                   Histogram *histogram) {
  bool is_wide = has_wide_activations(study->options);
  double least = least_score(value, distribution);
  if (!isnan(least)) {
    clamp_histogram(histogram, (Range){fmin(least, 0) - SOFTMAX_MARGIN, INFINITY});
  } else if (isfinite(histogram->range.max - histogram->range.min) &&
             minimizes_error(study->options)) {
    if (is_wide) return (Range){2 * histogram->range.min, 2 * histogram->range.max};
    clamp_histogram(histogram, limits_of(value));
    return least_error_range(histogram, 8);
  }
  return histogram->range;
}

void keep_masks_float(const Study *study, Arena *arena, Op *module, bool *stays_float) {
  Values activations = activations_of(arena, module);
  PtrMap masks = {.arena = arena}, makers = {.arena = arena};
  for (int i = activations.count; i-- > 0;) {
    const Value *value = activations.items[i];
    const Distribution *distribution = &study->distributions[i];
    bool is_mask = map_has(&masks, value) ? magnitude(distribution->range) > -MASKED
                                          : !isnan(least_score(value, distribution));
    if (!is_mask || !value->op) continue;
    // A choice between scores and a constant is sound in integers, since the constant saturates.
    bool chooses = value->op->id == OP_TFL_select_v2 && !map_has(&masks, value) &&
                   (value_dense(op_operand(value->op, 1)) || value_dense(op_operand(value->op, 2)));
    if (chooses) continue;
    map_add(&makers, value->op);
    FOR_EACH(operand, value->op->operands) map_add(&masks, operand);
  }
  Ops layers = layers_of(arena, module);
  for (int i = 0; i < layers.count; i++) stays_float[i] |= map_has(&makers, layers.items[i]);
}
