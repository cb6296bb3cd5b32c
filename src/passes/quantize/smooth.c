// Moves outliers from activations into weights, as SmoothQuant does (Xiao et al., 2023).
//
// In a trained transformer a few channels are up to hundreds of times as large as the rest, and
// would take all the steps of a tensor's one scale. Where a layer meets ops that stay in float,
// such as a norm or a residual sum, a multiplication in float shrinks those channels before the
// input is rounded, or restores them after the result was. The weights make up for it.
//
//   %y = "tfl.fully_connected"(%x, w, b)   =>   %0 = "tfl.mul"(%x, f)
//                                               %1 = "tfl.fully_connected"(%0, w * g / f, b * g)
//                                               %y = "tfl.mul"(%1, 1 / g)
//
// Only outliers get a factor, and the other channels go on sharing one range. To fit each to its
// own range does better on the samples, and far worse on other inputs: a channel that the samples
// happened to leave quiet is then clipped.
#include <math.h>
#include <stdlib.h>

#include "passes/quantize/distribution.h"

// A channel is an outlier beyond MARGIN times the size that this share of the channels stay within.
static const double USUAL_SHARE = 0.9, MARGIN = 1.5;
// Outliers that exceed that bound by less than this factor are not worth a multiplication.
static const double LEAST_GAIN = 1.5;
// The exponents on an outlier's excess. The weights of an input channel grow beside the others of
// their row, and make its steps coarser, so they take only a part. A row has a scale of its own.
static const double INPUT_STRENGTH = 0.7, RESULT_STRENGTH = 1;
// Of an activation function, or of the ops that only move a tensor.
enum { MOST_OPS_BETWEEN = 16 };

typedef struct {
  Arena *arena;
  PtrMap *distributions;
} Smoother;

static int by_size(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double outlier_bound(Arena *arena, const double *sizes, int64_t count) {
  double *sorted = arena_copy(arena, sizes, (size_t)count * sizeof *sizes);
  qsort(sorted, (size_t)count, sizeof *sorted, by_size);
  return MARGIN * sorted[(int64_t)(USUAL_SHARE * (double)count)];
}

// The factors that shrink the outliers of all those values alike, or NULL if there are none.
static double *shrinking_factors(const Smoother *state, Values values, int64_t channels,
                                 double strength) {
  double *sizes = NEW_ARRAY(state->arena, double, channels), largest = 0;
  FOR_EACH(value, values) {
    const Distribution *distribution = map_get(state->distributions, value);
    if (!distribution || !channels || distribution->channel_count != channels ||
        type_dim(value->type, -1) != channels)
      return NULL;
    largest = fmax(largest, magnitude(distribution->range));
    for (int64_t i = 0; i < channels; i++)
      sizes[i] = fmax(sizes[i], magnitude(distribution->channels[i].range));
  }
  double bound = isfinite(largest) ? outlier_bound(state->arena, sizes, channels) : 0;
  if (bound == 0 || largest < LEAST_GAIN * bound) return NULL;
  for (int64_t i = 0; i < channels; i++) sizes[i] = pow(bound / fmax(sizes[i], bound), strength);
  return sizes;
}

// Where layers meet floats.

static bool only_moves(const Op *op) {
  return op &&
         ints_contain(INTS(OP_TFL_reshape, OP_TFL_expand_dims, OP_TFL_squeeze, OP_TFL_transpose,
                           OP_TFL_slice, OP_TFL_strided_slice, OP_TFL_split, OP_TFL_split_v),
                      op->id);
}

static Value *before_moves(Value *value) {
  for (int i = 0; i < MOST_OPS_BETWEEN && only_moves(value->op); i++)
    value = op_operand(value->op, value->op->id == OP_TFL_split);
  return value;
}

bool is_made_in_float(Value *value) {
  const Op *maker = before_moves(value)->op;
  return maker && !is_quantizable(maker) && maker->id != OP_TFL_dequantize;
}

static bool moves_on_to_floats(const Value *value, int depth) {
  FOR_USES(use, value) {
    const Op *user = use->op;
    if (reads_only_shape(user)) continue;
    if (only_moves(user) && depth < MOST_OPS_BETWEEN) {
      FOR_EACH(result, user->results)
        if (!moves_on_to_floats(result, depth + 1)) return false;
    } else if (is_quantizable(user) || user->id == OP_TFL_quantize ||
               op_has_trait(user, TRAIT_TERMINATOR)) {
      return false;
    }
  }
  return true;
}

bool is_used_in_float(const Value *value) { return moves_on_to_floats(value, 0); }

static bool is_elementwise(const Op *op) {
  return ints_contain(INTS(OP_TFL_add, OP_TFL_sub, OP_TFL_mul, OP_TFL_div, OP_TFL_gelu, OP_TFL_tanh,
                           OP_TFL_logistic, OP_TFL_hard_swish, OP_TFL_relu, OP_TFL_leaky_relu,
                           OP_TFL_elu),
                      op->id);
}

// Gathers the integer arithmetic that makes the value. False unless all of it starts from floats or
// from layers that take floats, as in a feed-forward block behind a norm.
static bool gather_arithmetic(Arena *arena, Value *value, Ops *arithmetic) {
  if (!is_real(value) || value_dense(value) || is_made_in_float(value)) return true;
  Op *maker = before_moves(value)->op;
  if (!maker) return false;
  if (layer_of(maker)) return scalable_weights(maker) && is_made_in_float(op_operand(maker, 0));
  if (!is_elementwise(maker) || arithmetic->count == MOST_OPS_BETWEEN) return false;
  vec_push(arena, arithmetic, maker);
  FOR_EACH(operand, maker->operands)
    if (!gather_arithmetic(arena, operand, arithmetic)) return false;
  return true;
}

// Factors do not pass through an activation function, so it has to compute in float.
static void float_activation_function(const Smoother *state, Op *layer) {
  Value *input = op_operand(layer, 0);
  Ops arithmetic = {0};
  if (gather_arithmetic(state->arena, input, &arithmetic) && arithmetic.count &&
      shrinking_factors(state, VALUES(input), type_dim(operand_type(layer, 1), -1), INPUT_STRENGTH))
    FOR_EACH(op, arithmetic) set_keeps_float(op, true);
}

// The rewrite.

static Attr vector_of(Context *context, const double *factors, int64_t count) {
  return attr_dense_floats(type_tensor(type_of_dtype(context, DT_F32), INTS(count)), factors);
}

static Value *multiply(Value *value, Attr factors, const Op *layer) {
  Context *context = layer->context;
  Builder builder = builder_after_value(value);
  const char *name = format(context->arena, "%s/smoothing", loc_node_name(layer->loc, "layer"));
  builder.loc = loc_name(context, str(name), NULL);
  return build(&builder, OP_TFL_mul, VALUES(value, arith_constant(&builder, factors)), value->type,
               ATTRS({ACTIVATION, attr_string(context, "NONE")}, {KEEP_FLOAT, attr_unit(context)},
                     {SMOOTHING, attr_unit(context)}));
}

static void record_scaled(const Smoother *state, const Value *value, const Value *original,
                          const double *factors) {
  map_put(state->distributions, value,
          scaled_distribution(state->arena, map_get(state->distributions, original), factors));
}

// Layers that take the same value, as those of queries, keys and values do, share the product.
static void shrink_input(const Smoother *state, Op *layer, const double *factors) {
  Value *input = op_operand(layer, 0), *shrunk = NULL;
  Attr vector = vector_of(layer->context, factors, type_dim(input->type, -1));
  FOR_USES(use, input)
    if (op_has_attr(use->op, SMOOTHING) && value_dense(op_operand(use->op, 1)) == vector)
      shrunk = op_result(use->op, 0);
  if (!shrunk) {
    shrunk = multiply(input, vector, layer);
    record_scaled(state, shrunk, input, factors);
  }
  op_set_operand(layer, 0, shrunk);
}

static void restore_result(const Smoother *state, Op *layer, const double *factors) {
  Value *result = op_result(layer, 0);
  int64_t count = type_dim(result->type, -1);
  double *inverses = NEW_ARRAY(state->arena, double, count);
  for (int64_t i = 0; i < count; i++) inverses[i] = 1 / factors[i];
  Value *restored = multiply(result, vector_of(layer->context, inverses, count), layer);
  value_replace_uses_except(result, restored, restored->op);
  map_put(state->distributions, restored, map_get(state->distributions, result));
  record_scaled(state, result, restored, factors);
}

// Layers with the same weights get the same factors, so that they still share them.
static void smooth_layers(const Smoother *state, Ops layers) {
  Type weights = operand_type(layers.items[0], 1);
  Values inputs = {0}, results = {0};
  FOR_EACH(layer, layers) {
    if (!scalable_weights(layer) ||
        (layer->id != OP_TFL_fully_connected && layer->id != OP_TFL_conv_2d))
      return;
    if (is_made_in_float(op_operand(layer, 0)))
      vec_push(state->arena, &inputs, op_operand(layer, 0));
    if (has_linear_activation(layer) && is_used_in_float(op_result(layer, 0)))
      vec_push(state->arena, &results, op_result(layer, 0));
  }
  const double *of_inputs = NULL, *of_results = NULL;
  if (inputs.count == layers.count)
    of_inputs = shrinking_factors(state, inputs, type_dim(weights, -1), INPUT_STRENGTH);
  if (results.count == layers.count)
    of_results = shrinking_factors(state, results, type_dim(weights, 0), RESULT_STRENGTH);
  FOR_EACH(layer, layers) {
    scale_channels(layer, of_inputs, of_results);
    if (of_inputs) shrink_input(state, layer, of_inputs);
    if (of_results) restore_result(state, layer, of_results);
  }
}

// The layer's weights, or the table that it looks rows up in; else NULL.
static Attr constant_of(const Op *op) {
  if (is_table(op)) return value_dense(op_operand(op, op->id == OP_TFL_embedding_lookup));
  return layer_of(op) ? value_dense(op_operand(op, layer_of(op)->weights)) : NULL;
}

void smooth_outliers(Arena *arena, Ops layers, PtrMap *distributions) {
  Smoother state = {arena, distributions};
  PtrMap by_constant = {.arena = arena};
  Vec(Ops *) groups = {0};
  FOR_EACH(layer, layers) {
    Attr constant = constant_of(layer);
    if (!constant) continue;
    if (!map_has(&by_constant, constant)) {
      vec_push(arena, &groups, NEW(arena, Ops));
      map_put(&by_constant, constant, groups.items[groups.count - 1]);
    }
    Ops *group = map_get(&by_constant, constant);
    vec_push(arena, group, layer);
    if (layer->id == OP_TFL_fully_connected && scalable_weights(layer))
      float_activation_function(&state, layer);
  }
  FOR_EACH(group, groups) smooth_layers(&state, *group);
}
