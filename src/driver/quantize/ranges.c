#include "driver/quantize/ranges.h"

#include <math.h>

// LiteRT's kernels saturate, but only up to 2^31 steps. Beyond that a value can change its sign.
static const double MOST_CLIPPED = 0x1p14;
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

Range least_error_range_of(const Value *value, Histogram *histogram) {
  Range limits = limits_of(value), seen = histogram->range;
  Range clamped = {fmax(seen.min, limits.min), fmin(seen.max, limits.max)};
  if (magnitude(seen) <= MOST_CLIPPED * magnitude(clamped)) clamp_histogram(histogram, limits);
  return least_error_range(histogram, 8);
}

void widen_dead_ranges(Values activations, const PtrMap *positions, Range *ranges) {
  for (int i = 0; i < activations.count; i++) {
    if (magnitude(ranges[i]) != 0) continue;
    const Op *source = activations.items[i]->op;
    double size = 0;
    FOR_EACH(operand, source ? source->operands : NO_VALUES) {
      int64_t position = map_get_index(positions, operand);
      if (position >= 0 && isfinite(magnitude(ranges[position])))
        size = fmax(size, magnitude(ranges[position]));
    }
    ranges[i] = symmetric((Range){0, size > 0 ? size : 1});
  }
}
