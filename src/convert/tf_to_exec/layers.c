// Lowers activations, losses and normalisations.
#include "convert/to_exec/patterns.h"
#include "passes/common/safe_folding.h"

static Value *is_positive(Builder *builder, Value *x) {
  return EXEC(builder, less, number(builder, x, 0), x);
}

static Value *over_first_axes(Builder *builder, Value *x, Value *kept, const char *combiner) {
  Value *axes = exec_iota(builder, EXEC(builder, sub, exec_rank(builder, x), kept));
  return exec_reduce(builder, x, axes, combiner);
}

static Value *per_channel(Builder *builder, Value *x, const char *combiner) {
  return over_first_axes(builder, x, exec_int(builder, 1), combiner);
}

static Value *summed_to(Builder *builder, Value *x, Value *like) {
  return over_first_axes(builder, x, exec_rank(builder, like), "add");
}

// An operand of a batch normalisation, with its channels last and in the statistics' precision.
static Value *normalised_operand(Builder *builder, const Op *op, const char *name) {
  return as_type_of(builder, channels_last(builder, op, op_named(op, name)), op_named(op, "scale"));
}

static Value *inverse_deviation(Builder *builder, const Op *op, Value *variance) {
  Value *epsilon = number(builder, variance, op_float(op, "epsilon"));
  return EXEC(builder, rsqrt, EXEC(builder, add, variance, epsilon));
}

static Value *moving_average(Builder *builder, const Op *op, Value *old, Value *new) {
  double share = op_float(op, "exponential_avg_factor");
  if (share == 1) return new;
  Value *kept = EXEC(builder, mul, old, number(builder, old, 1 - share));
  return EXEC(builder, add, kept, EXEC(builder, mul, new, number(builder, new, share)));
}

// The variance of a sample of `x`'s size, corrected for its bias.
static Value *unbiased(Builder *builder, Value *variance, Value *x) {
  Value *size = exec_size(builder, x), *one = number(builder, variance, 1);
  Value *count = as_type_of(builder, EXEC(builder, div, size, exec_dim(builder, x, -1)), variance);
  Value *freedom = EXEC(builder, max, EXEC(builder, sub, count, one), one);
  return EXEC(builder, mul, variance, EXEC(builder, div, count, freedom));
}

PATTERN(batch_norm) {
  Value *x = normalised_operand(builder, op, "x"), *offset = op_named(op, "offset");
  Value *mean = op_named(op, "mean"), *variance = op_named(op, "variance");
  Value *next_mean = mean, *next_variance = variance;
  bool is_training = op_bool(op, "is_training");
  if (is_training) {
    mean = per_channel(builder, x, "mean");
    x = EXEC(builder, sub, x, mean);
    variance = per_channel(builder, EXEC(builder, mul, x, x), "mean");
    next_mean = moving_average(builder, op, next_mean, mean);
    next_variance = moving_average(builder, op, next_variance, unbiased(builder, variance, x));
  }
  Value *factor =
      EXEC(builder, mul, inverse_deviation(builder, op, variance), op_named(op, "scale"));
  if (may_fold_batch_mean(op))
    offset = EXEC(builder, sub, offset, EXEC(builder, mul, mean, factor));
  else if (!is_training)
    x = EXEC(builder, sub, x, mean);
  Value *y = EXEC(builder, add, EXEC(builder, mul, x, factor), offset);
  y = channels_back(builder, op, as_type_of(builder, y, op_result(op, 0)));
  Values results = VALUES(y, next_mean, next_variance, mean, variance, number(builder, mean, 0));
  return op_replace(op, SUBLIST(results, 0, op->results.count));
}

PATTERN(batch_norm_gradient) {
  Value *dy = normalised_operand(builder, op, "y_backprop"),
        *x = normalised_operand(builder, op, "x");
  Value *inverse = inverse_deviation(builder, op, op_named(op, "reserve_space_2"));
  Value *unit = EXEC(builder, mul, EXEC(builder, sub, x, op_named(op, "reserve_space_1")), inverse);
  Value *along_unit = EXEC(builder, mul, dy, unit), *dx = dy;
  if (op_bool(op, "is_training")) {
    dx = EXEC(builder, sub, dx, per_channel(builder, dy, "mean"));
    dx = EXEC(builder, sub, dx, EXEC(builder, mul, unit, per_channel(builder, along_unit, "mean")));
  }
  dx = EXEC(builder, mul, dx, EXEC(builder, mul, inverse, op_named(op, "scale")));
  dx = channels_back(builder, op, as_type_of(builder, dx, op_result(op, 0)));
  Value *scale = per_channel(builder, along_unit, "add"), *offset = per_channel(builder, dy, "add");
  Value *nothing = exec_fill(builder, scale, exec_int(builder, 0), 0);
  return op_replace(op, VALUES(dx, scale, offset, nothing, nothing));
}

static Value *sum_of_neighbours(Builder *builder, const Op *op, Value *x) {
  Context *context = builder->context;
  int64_t radius = op_int(op, op->info->dialect == &tfl_dialect ? "radius" : "depth_radius");
  int64_t width = dim_add(dim_multiply(radius, 2), 1);
  return build(builder, OP_EXEC_pool, VALUES(x), x->type,
               ATTRS({"combiner", attr_string(context, "add")},
                     {"window", attr_int_array(context, INTS(1, 1, 1, width))},
                     {"strides", attr_int_array(context, INTS(1, 1, 1, 1))},
                     {"padding", attr_string(context, "SAME")}));
}

static Value *response(Builder *builder, const Op *op, Value *x) {
  Value *sums = sum_of_neighbours(builder, op, EXEC(builder, mul, x, x));
  Value *scaled = EXEC(builder, mul, sums, number(builder, x, op_float(op, "alpha")));
  return EXEC(builder, add, scaled, number(builder, x, op_float(op, "bias")));
}

// The response to the power of minus beta. The usual values need only square roots.
static Value *damping(Builder *builder, const Op *op, Value *response) {
  double beta = op_float(op, "beta");
  if (beta != 0.5 && beta != 0.75)
    return EXEC(builder, pow, response, number(builder, response, -beta));
  Value *root = EXEC(builder, rsqrt, response);
  return beta == 0.5 ? root : EXEC(builder, mul, root, EXEC(builder, sqrt, root));
}

// The levels of a simulated quantization, moved so that one of them is 0.
typedef struct {
  Value *low, *high, *step, *levels_per_unit;
} Grid;

static Grid nudged_grid(Builder *builder, const Op *op, Value *min, Value *max) {
  Value *first = number(builder, min, op_bool(op, "narrow_range"));
  Value *last = number(builder, min, exp2((double)op_int(op, "num_bits")) - 1);
  Value *levels = EXEC(builder, sub, last, first), *span = EXEC(builder, sub, max, min);
  Grid grid = {.step = EXEC(builder, div, span, levels)};
  grid.levels_per_unit = EXEC(builder, div, levels, span);
  Value *zero = EXEC(builder, sub, first, EXEC(builder, div, min, grid.step));
  zero = EXEC(builder, max, EXEC(builder, min, zero, last), first);
  zero = EXEC(builder, floor, EXEC(builder, add, zero, number(builder, min, 0.5)));
  grid.low = EXEC(builder, mul, EXEC(builder, sub, first, zero), grid.step);
  grid.high = EXEC(builder, mul, EXEC(builder, sub, last, zero), grid.step);
  return grid;
}

static Value *fake_quantized(Builder *builder, const Op *op, Value *x, Value *min, Value *max) {
  Grid grid = nudged_grid(builder, op, min, max);
  Value *zero = number(builder, x, 0);
  Value *inside = EXEC(builder, max, EXEC(builder, min, x, grid.high), grid.low);
  Value *level = EXEC(builder, mul, EXEC(builder, sub, inside, grid.low), grid.levels_per_unit);
  level = EXEC(builder, floor, EXEC(builder, add, level, number(builder, x, 0.5)));
  Value *is_empty =
      EXEC(builder, and, EXEC(builder, equal, min, zero), EXEC(builder, equal, max, zero));
  return EXEC(builder, select, is_empty, zero,
              EXEC(builder, add, EXEC(builder, mul, level, grid.step), grid.low));
}

#include "convert/tf_to_exec/layers.rules.inc"
