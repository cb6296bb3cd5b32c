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

// A layer whose weights and bias are its own to change.
static bool is_adjustable(const Equalizer *state, const Op *op) {
  Attr weights = scalable_weights(op);
  return weights && map_get(&state->owners, weights) == op;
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

// In a feed-forward block behind a norm, a channel that the samples left quiet will be as large as
// the others on other inputs. So they all grow alike, until they match the outliers.
static double largest_factor(const Equalizer *state, const Value *value,
                             const Distribution *distribution) {
  int64_t count = channels_of(state, value);
  if (!count || !defined_by(value, OP_TFL_fully_connected) ||
      !is_made_in_float(op_operand(value->op, 0)))
    return LARGEST_FACTOR;
  double *sizes = NEW_ARRAY(state->arena, double, count);
  for (int64_t i = 0; i < count; i++) sizes[i] = magnitude(distribution->channels[i].range);
  double bound = outlier_bound(state->arena, sizes, count);
  return bound > 0 ? fmin(magnitude(distribution->range) / bound, LARGEST_FACTOR) : 1;
}

static void limit_factors(Equalizer *state, const Value *value, const Distribution *distribution) {
  bool meets_dense_weights = false, may_grow = is_free(state, value, &meets_dense_weights);
  Range room = *reach_of(state, value);
  double largest = may_grow ? largest_factor(state, value, distribution) : 1;
  for (int64_t i = 0, count = channels_of(state, value); i < count; i++) {
    Range reach = channel_reach(distribution, i);
    double factor = largest;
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
    if (is_adjustable(&state, layer))
      scale_channels(layer, factors_of(&state, op_operand(layer, layer_of(layer)->input)),
                     factors_of(&state, op_result(layer, 0)));
  return factors;
}
