// A tensor has one scale, so its narrow channels get few of the steps. But where a layer makes the
// tensor and only layers use it, a factor for each channel can move from their weights into those
// of its maker, which have a scale for each channel anyway.
//
// Ops such as pooling, addition and concatenation carry the factors along. The channels that they
// connect form a class with one factor, the largest that keeps all of them within their tensors'
// ranges. Any other op holds the factors around it at 1.
#include <math.h>

#include "passes/quantize/distribution.h"

static const double LARGEST_FACTOR = 16;

typedef struct {
  int64_t parent;
  double factor;
} Class;

typedef struct {
  Arena *arena;
  const Distribution *distributions;
  PtrMap positions; // Among the activations.
  PtrMap owners;    // From weights to a layer that has them; or to the weights, if several do.
  int64_t *starts;  // Of each activation's channels among the classes.
  Range *reaches;   // Of each activation: the widest of those that share its scale.
  Class *classes;
} Equalizer;

// 0 for a value whose channels are not known.
static int64_t channels_of(const Equalizer *state, const Value *value) {
  int64_t position = map_get_index(&state->positions, value);
  if (position < 0 || value->type->rank < 2) return 0;
  const Distribution *distribution = &state->distributions[position];
  return distribution->channel_count == type_dim(value->type, -1) &&
                 isfinite(distribution->range.max - distribution->range.min)
             ? distribution->channel_count
             : 0;
}

static Class *class_of(const Equalizer *state, const Value *value, int64_t channel) {
  Class *classes = state->classes;
  int64_t index = state->starts[map_get_index(&state->positions, value)] + channel;
  while (classes[index].parent != index)
    index = classes[index].parent = classes[classes[index].parent].parent;
  return &classes[index];
}

static bool has_activation(const Op *op, const char *name) {
  return attr_is_string(op_attr(op, ACTIVATION), name);
}

// Whether a factor on the input gives the same factor on the result.
static bool has_linear_activation(const Op *op) {
  return tfl_is_unfused(op) || has_activation(op, "RELU");
}

// A layer whose weights and bias are its own to change.
static bool is_adjustable(const Equalizer *state, const Op *op) {
  const Layer *layer = layer_of(op);
  if (!layer || layer->bias < 0 || !is_quantizable(op) || op->results.count != 1) return false;
  Attr weights = value_dense(op_operand(op, layer->weights));
  const Value *bias = op_operand(op, layer->bias);
  return weights && !weights->is_splat && map_get(&state->owners, weights) == op &&
         weights->type->rank == (op->id == OP_TFL_fully_connected ? 2 : 4) &&
         (is_none(bias) || (value_dense(bias) && dense_count(value_dense(bias)) ==
                                                     type_dim(weights->type, layer->axis)));
}

static bool absorbs_input(const Equalizer *state, const Op *op, int index) {
  return is_adjustable(state, op) && index == layer_of(op)->input &&
         channels_of(state, op_operand(op, index)) == type_dim(operand_type(op, 1), -1);
}

static bool absorbs_result(const Equalizer *state, const Op *op) {
  return is_adjustable(state, op) && (has_linear_activation(op) || has_activation(op, "RELU6")) &&
         channels_of(state, op_result(op, 0)) == type_dim(operand_type(op, 1), layer_of(op)->axis);
}

static bool keeps_last_axis(const Equalizer *state, const Op *op) {
  Ints axes;
  if (!value_ints(state->arena, op_operand(op, 1), &axes)) return false;
  FOR_EACH(axis, axes)
    if (axis == -1 || axis == operand_type(op, 0)->rank - 1) return false;
  return true;
}

static bool joins_channels(const Op *op) {
  return op->id == OP_TFL_concatenation &&
         (op_int(op, "axis") == -1 || op_int(op, "axis") == result_type(op, 0)->rank - 1);
}

// How many of its first operands pass their channels on to the result.
static int carried_operands(const Equalizer *state, const Op *op) {
  int count = 0;
  switch (op->id) {
  case OP_TFL_add:
  case OP_TFL_sub:
  case OP_TFL_concatenation: count = op->operands.count; break;
  case OP_TFL_mean:
  case OP_TFL_sum:
  case OP_TFL_reduce_max: count = keeps_last_axis(state, op); break;
  case OP_TFL_average_pool_2d:
  case OP_TFL_max_pool_2d:
  case OP_TFL_resize_bilinear:
  case OP_TFL_resize_nearest_neighbor:
  case OP_TFL_pad:
  case OP_TFL_reshape:
  case OP_TFL_expand_dims:
  case OP_TFL_tile:
  case OP_TFL_relu:
  case OP_TFL_leaky_relu: count = 1; break;
  default: return 0;
  }
  int64_t channels = channels_of(state, op_result(op, 0));
  FOR_EACH(operand, SUBLIST(op->operands, 0, count)) {
    int64_t own = channels_of(state, operand);
    if (!own || (!joins_channels(op) && own != channels)) return 0;
    if (joins_channels(op)) channels -= own;
  }
  return has_linear_activation(op) && (!joins_channels(op) || !channels) ? count : 0;
}

static Range *reach_of(const Equalizer *state, const Value *value) {
  return &state->reaches[map_get_index(&state->positions, value)];
}

static void connect(Equalizer *state, const Op *op) {
  const Value *result = op_result(op, 0);
  int64_t start = 0;
  FOR_EACH(operand, SUBLIST(op->operands, 0, carried_operands(state, op))) {
    for (int64_t i = 0, count = channels_of(state, operand); i < count; i++)
      class_of(state, operand, i)->parent = class_of(state, result, start + i)->parent;
    if (joins_channels(op)) start += channels_of(state, operand);
  }
}

static void widen(Range *range, Range other) { *range = joined_ranges(*range, other); }

static void share_reach(Equalizer *state, const Op *op) {
  Range *common = reach_of(state, op_result(op, 0));
  Values operands = SUBLIST(op->operands, 0, has_same_scale(op) ? carried_operands(state, op) : 0);
  FOR_EACH(operand, operands) widen(common, *reach_of(state, operand));
  FOR_EACH(operand, operands) widen(reach_of(state, operand), *common);
}

static bool is_free(const Equalizer *state, const Value *value, bool *meets_dense_weights) {
  if (!value->op || !(absorbs_result(state, value->op) || carried_operands(state, value->op)))
    return false;
  FOR_USES(use, value) {
    const Op *user = use->op;
    if (user->id == OP_TFL_shape) continue;
    if (user->block != value->op->block) return false;
    if (absorbs_input(state, user, use_index(use)))
      *meets_dense_weights |= user->id != OP_TFL_depthwise_conv_2d;
    else if (use_index(use) >= carried_operands(state, user))
      return false;
  }
  return true;
}

static void limit_factors(Equalizer *state, const Value *value, const Distribution *distribution) {
  bool meets_dense_weights = false, may_grow = is_free(state, value, &meets_dense_weights);
  Range room = *reach_of(state, value);
  for (int64_t i = 0, count = channels_of(state, value); i < count; i++) {
    Range reach = channel_reach(distribution, i);
    double factor = may_grow ? LARGEST_FACTOR : 1;
    if (reach.max > 0) factor = fmin(factor, room.max / reach.max);
    if (reach.min < 0) factor = fmin(factor, room.min / reach.min);
    // Those weights shrink beside the others of their output, and then lose more to rounding.
    if (meets_dense_weights) factor = fmin(factor, 2 * sqrt(factor));
    // The bound stays where it is, so no value that was seen may cross it.
    if (may_grow && has_activation(value->op, "RELU6"))
      factor = fmin(factor, 6 / fmax(distribution->channels[i].range.max, 1e-9));
    Class *class = class_of(state, value, i);
    class->factor = fmin(class->factor, fmax(factor, 1));
  }
}

// NULL if all are 1.
static double *factors_of(const Equalizer *state, const Value *value) {
  int64_t count = channels_of(state, value);
  double *factors = NEW_ARRAY(state->arena, double, count);
  bool grows = false;
  for (int64_t i = 0; i < count; i++) grows |= (factors[i] = class_of(state, value, i)->factor) > 1;
  return grows ? factors : NULL;
}

// Divides along the last axis, and multiplies along `axis`, which is the first or the last.
static void rescale(Op *op, int index, const double *divisors, const double *factors, int axis) {
  Attr constant = value_dense(op_operand(op, index));
  if (!constant || !dense_count(constant) || (!divisors && !factors)) return;
  int64_t count = dense_count(constant), last = type_dim(constant->type, -1);
  int64_t per_output = count / type_dim(constant->type, 0), step = !constant->is_splat;
  Arena *scratch = arena_create(op->context->arena);
  float *along = NEW_ARRAY(scratch, float, last), *values = NEW_ARRAY(scratch, float, count);
  for (int64_t i = 0; i < last; i++)
    along[i] = (float)((factors && axis ? factors[i] : 1) / (divisors ? divisors[i] : 1));
  const float *old = dense_data(constant);
  for (int64_t row = 0; row < count; row += last) {
    float factor = factors && !axis ? (float)factors[row / per_output] : 1;
    for (int64_t i = 0; i < last; i++) values[row + i] = old[(row + i) * step] * along[i] * factor;
  }
  Builder builder = builder_before(op);
  op_set_operand(op, index, arith_constant(&builder, attr_dense(constant->type, values)));
  arena_destroy(scratch);
}

static void adjust_layer(const Equalizer *state, Op *op) {
  const Layer *layer = layer_of(op);
  const double *factors = factors_of(state, op_result(op, 0));
  rescale(op, layer->weights, factors_of(state, op_operand(op, layer->input)), factors,
          layer->axis);
  rescale(op, layer->bias, NULL, factors, -1);
}

static Ops find_layers(Equalizer *state, Op *module) {
  Ops layers = {0};
  FOR_NESTED_OPS(op, module) {
    Attr weights = layer_of(op) ? value_dense(op_operand(op, layer_of(op)->weights)) : NULL;
    if (!weights) continue;
    map_put(&state->owners, weights, map_has(&state->owners, weights) ? (void *)weights : op);
    vec_push(state->arena, &layers, op);
  }
  return layers;
}

static void start_classes(Equalizer *state, Values activations) {
  int64_t total = 0;
  for (int i = 0; i < activations.count; i++) {
    map_put_index(&state->positions, activations.items[i], i);
    state->starts[i] = total;
    int64_t count = channels_of(state, activations.items[i]);
    for (int64_t channel = 0; channel < count; channel++)
      widen(&state->reaches[i], channel_reach(&state->distributions[i], channel));
    total += count;
  }
  state->classes = NEW_ARRAY(state->arena, Class, total);
  for (int64_t i = 0; i < total; i++) state->classes[i] = (Class){i, LARGEST_FACTOR};
}

double **equalize_channels(Arena *arena, Op *module, Values activations,
                           const Distribution *distributions) {
  int count = activations.count;
  Equalizer state = {arena,
                     distributions,
                     {.arena = arena},
                     {.arena = arena},
                     NEW_ARRAY(arena, int64_t, count),
                     NEW_ARRAY(arena, Range, count),
                     NULL};
  Ops layers = find_layers(&state, module);
  start_classes(&state, activations);
  FOR_EACH(value, activations) {
    if (!value->op || value->op->results.count > 1) continue;
    connect(&state, value->op);
    share_reach(&state, value->op);
  }
  for (int i = count; i-- > 0;)
    if (activations.items[i]->op && activations.items[i]->op->results.count == 1)
      share_reach(&state, activations.items[i]->op);
  for (int i = 0; i < count; i++) limit_factors(&state, activations.items[i], &distributions[i]);
  double **factors = NEW_ARRAY(arena, double *, count);
  for (int i = 0; i < count; i++) factors[i] = factors_of(&state, activations.items[i]);
  FOR_EACH(layer, layers)
    if (is_adjustable(&state, layer)) adjust_layer(&state, layer);
  return factors;
}
