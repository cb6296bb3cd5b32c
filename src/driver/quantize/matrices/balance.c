// Activation-aware scaling of columns, after AWQ (Lin et al., 2023).
//
// All weights of a block get about the same error, whatever they are multiplied by. So a column is
// scaled up if its input is large or its weights are small, and the input is scaled down to match.
// The latter is folded into the constants that the input comes from: the gain of a norm, or the
// rows of the layer before. Where there are none, the columns stay as they are, so no op is added.
// This also shrinks the input's outliers, which the layer rounds to 8 bits with the rest of a row.
//
//   %h = "tfl.mul"(%x, gain)             =>   %h = "tfl.mul"(%x, gain / f)
//   %y = "tfl.fully_connected"(%h, w)         %y = "tfl.fully_connected"(%h, w * f)
//
// Without samples, the sizes of the input's channels are estimated from those same constants.
#include <math.h>

#include "driver/quantize/matrices/matrices.h"
#include "ir/lazy.h"

// A factor is (input's mean square)^input / (column's mean square)^weights.
typedef struct {
  double input, weights;
} Exponents;
static const Exponents MEASURED = {0.2, 0.2};
static const Exponents ESTIMATED = {0.25, 0.5};
// An estimate misses much, so this share of its mean is added to each channel.
static const double ESTIMATE_FLOOR = 0.3;
static const double LARGEST_FACTOR = 16, NEGLIGIBLE = 1e-3;
enum { MAX_DEPTH = 6 }; // Of the ops that are followed back from an input.

static double *ones(Arena *arena, int64_t count) {
  double *values = NEW_ARRAY(arena, double, count);
  for (int64_t i = 0; i < count; i++) values[i] = 1;
  return values;
}

// Makes the mean 1, and then adds `floor`. Values that tell nothing all become 1.
static void normalize(double *values, int64_t count, double floor) {
  double mean = 0;
  for (int64_t i = 0; i < count; i++) mean += values[i] / (double)count;
  for (int64_t i = 0; i < count; i++)
    values[i] = mean > 0 && isfinite(mean) ? values[i] / mean + floor : 1;
}

static bool has_channels(const Value *value, int64_t channels) {
  return is_real(value) && has_rank_at_least(value, 1) && type_dim(value->type, -1) == channels;
}

// A constant with one number for each channel, or NULL.
static Attr channel_constant(const Value *value, int64_t channels) {
  Attr constant = has_channels(value, channels) ? value_dense(value) : NULL;
  return constant && dense_count(constant) == channels ? constant : NULL;
}

// The matrix whose product is the value, or NULL.
static WeightMatrix *producer_of(const MatrixSet *weights, const Value *value) {
  return value->op && layer_of(value->op) ? map_get(&weights->by_layer, value->op) : NULL;
}

// Estimates.

typedef struct {
  int64_t columns;
  const double *input; // NULL to sum the squares of each column instead.
  double *sums;
} Squares;

static void add_squares(void *state, const float *rows, int64_t first, int64_t count) {
  const Squares own = *(const Squares *)state;
  for (int64_t i = 0; i < count; i++, rows += own.columns) {
    double sum = 0;
    if (own.input) {
#pragma omp simd reduction(+ : sum)
      for (int64_t j = 0; j < own.columns; j++) sum += own.input[j] * rows[j] * rows[j];
      own.sums[first + i] = sum;
    } else {
#pragma omp simd
      for (int64_t j = 0; j < own.columns; j++) own.sums[j] += (double)rows[j] * rows[j];
    }
  }
}

// Multiplies `squares` by the mean squares that the value would have, if all that is no product of
// constants were alike in each channel.
static void estimate(Arena *scratch, const MatrixSet *weights, const Value *value, int depth,
                     int64_t channels, double *squares) {
  Attr constant = channel_constant(value, channels);
  for (int64_t i = 0; constant && i < channels; i++) squares[i] *= pow(dense_float(constant, i), 2);
  if (!value->op || !has_channels(value, channels) || depth == MAX_DEPTH) return;
  const WeightMatrix *producer = producer_of(weights, value);
  if (producer && producer->group->mean_squares) {
    Squares rows = {producer->columns, producer->group->mean_squares,
                    NEW_ARRAY(scratch, double, channels)};
    visit_rows(producer, add_squares, &rows);
    for (int64_t i = 0; i < channels; i++) squares[i] *= rows.sums[i];
  }
  OpId id = value->op->id;
  if (id == OP_TFL_mul || id == OP_TFL_reshape || id == OP_TFL_relu || id == OP_TFL_gelu)
    FOR_EACH(operand, value->op->operands)
      estimate(scratch, weights, operand, depth + 1, channels, squares);
}

static void settle_mean_squares(Arena *arena, Arena *scratch, const MatrixSet *weights,
                                InputGroup *group) {
  const WeightMatrix *first = group->members.items[0];
  int64_t channels = first->columns;
  double *squares = ones(arena, channels);
  if (group->moments && !moments_finish(group->moments)) {
    arena_destroy(group->moments->arena);
    group->moments = NULL;
  }
  if (group->moments)
    memcpy(squares, group->moments->squares, (size_t)channels * sizeof *squares);
  else
    estimate(scratch, weights, op_operand(weights->layers.items[first->products.items[0]], 0), 0,
             channels, squares);
  // A channel that a few rows have left quiet need not always be.
  normalize(squares, channels,
            group->moments ? NEGLIGIBLE + 1 / (double)group->moments->rows : ESTIMATE_FLOOR);
  group->mean_squares = squares;
  group->factors = ones(arena, channels);
}

// Where factors can go.

typedef struct {
  Op *op;
  int index;
} Operand;

typedef struct {
  Arena *arena;
  const MatrixSet *weights;
  int64_t channels;
  Vec(Operand) vectors; // Constants to divide.
  Ops producers;        // Layers whose rows to divide.
} Sources;

static bool commutes_with_scaling(const Op *op) {
  return tfl_is_unfused(op) || attr_is_string(op_attr(op, ACTIVATION), "RELU");
}

static bool find_sources(Sources *sources, const Value *value, int depth);

static bool find_operand_sources(Sources *sources, Op *op, int index, int depth) {
  const Value *operand = op_operand(op, index);
  if (channel_constant(operand, sources->channels)) {
    vec_push(sources->arena, &sources->vectors, (Operand){op, index});
    return true;
  }
  return one_use(operand) && find_sources(sources, operand, depth + 1);
}

// Adds the constants that, if divided by factors, divide the value's channels by them and change
// nothing else. If there are none, it leaves the lists as they were.
static bool find_sources(Sources *sources, const Value *value, int depth) {
  Op *op = value->op;
  if (!op || !has_channels(value, sources->channels) || depth == MAX_DEPTH) return false;
  if (op->id == OP_TFL_reshape || op->id == OP_TFL_relu)
    return find_operand_sources(sources, op, 0, depth);
  if (op->id == OP_TFL_mul && commutes_with_scaling(op))
    return find_operand_sources(sources, op, 1, depth) ||
           find_operand_sources(sources, op, 0, depth);
  Sources tried = *sources;
  if (producer_of(sources->weights, value)) {
    if (!is_none(op_operand(op, 2)) && !find_operand_sources(&tried, op, 2, depth)) return false;
    vec_push(tried.arena, &tried.producers, op);
  } else if ((op->id != OP_TFL_add && op->id != OP_TFL_sub) ||
             !find_operand_sources(&tried, op, 0, depth) ||
             !find_operand_sources(&tried, op, 1, depth)) {
    return false;
  }
  if (!commutes_with_scaling(op)) return false;
  *sources = tried;
  return true;
}

static bool feeds_only(const MatrixSet *weights, const Value *input, const InputGroup *group) {
  FOR_USES(use, input) {
    const WeightMatrix *matrix = map_get(&weights->by_layer, use->op);
    if (!matrix || matrix->group != group || !layer_of(use->op) || use_index(use)) return false;
  }
  return true;
}

// A matrix is stored once, so all of its layers must want the same factors.
static bool find_group_sources(Sources *sources, const InputGroup *group) {
  const MatrixSet *weights = sources->weights;
  FOR_EACH(matrix, group->members)
    if (matrix->lookups.count) return false;
  PtrMap seen = {.arena = sources->arena};
  FOR_EACH(layer, group->members.items[0]->products) {
    const Value *input = op_operand(weights->layers.items[layer], 0);
    if (map_add(&seen, input) &&
        !(feeds_only(weights, input, group) && find_sources(sources, input, 0)))
      return false;
  }
  FOR_EACH(producer, sources->producers) map_add(&seen, producer);
  FOR_EACH(producer, sources->producers) {
    const WeightMatrix *matrix = map_get(&weights->by_layer, producer);
    if (matrix->lookups.count) return false;
    if (map_add(&seen, matrix))
      FOR_EACH(layer, matrix->products)
        if (!map_has(&seen, weights->layers.items[layer])) return false;
  }
  return true;
}

// Applying them.

static void choose_factors(Arena *scratch, InputGroup *group) {
  int64_t channels = group->members.items[0]->columns;
  double *columns = NEW_ARRAY(scratch, double, channels), mean = 0;
  FOR_EACH(matrix, group->members) {
    Squares own = {channels, NULL, NEW_ARRAY(scratch, double, channels)};
    visit_rows(matrix, add_squares, &own);
    normalize(own.sums, channels, NEGLIGIBLE);
    for (int64_t i = 0; i < channels; i++) columns[i] += own.sums[i];
  }
  Exponents exponents = group->moments ? MEASURED : ESTIMATED;
  double *factors = group->factors;
  for (int64_t i = 0; i < channels; i++) {
    factors[i] =
        exponents.input * log(group->mean_squares[i]) - exponents.weights * log(columns[i]);
    mean += factors[i] / (double)channels;
  }
  for (int64_t i = 0; i < channels; i++)
    factors[i] = (float)fmin(fmax(exp(factors[i] - mean), 1 / LARGEST_FACTOR), LARGEST_FACTOR);
}

// The inputs are a matrix, a vector, and whether that is for its rows. Else it is for its columns.
static void scale_elements(Attrs inputs, int64_t first, int64_t count, void *elements) {
  int64_t columns = type_dim(inputs.items[0]->type, 1);
  Attr vector = inputs.items[1];
  dense_read(inputs.items[0], first, count, elements);
  for (int64_t done = 0, length; done < count; done += length) {
    int64_t row = (first + done) / columns, column = (first + done) % columns;
    float *values = (float *)elements + done;
    length = min_int(columns - column, count - done);
    if (inputs.items[2]->integer || vector->is_splat) {
      float factor = (float)dense_float(vector, row);
#pragma omp simd
      for (int64_t i = 0; i < length; i++) values[i] *= factor;
    } else {
      const float *factors = dense_element(vector, column);
#pragma omp simd
      for (int64_t i = 0; i < length; i++) values[i] *= factors[i];
    }
  }
}

static void set_constant(Operand operand, Attr constant) {
  Builder builder = builder_before(operand.op);
  Type type = operand_type(operand.op, operand.index);
  op_set_operand(operand.op, operand.index,
                 arith_constant(&builder, dense_reshape(constant, type)));
}

static void scale_matrix(const MatrixSet *weights, WeightMatrix *matrix, const double *factors,
                         bool by_rows) {
  Type type = matrix->weights->type;
  Attr vector = attr_dense_floats(
      type_with_dims(type, INTS(by_rows ? matrix->rows : matrix->columns)), factors);
  matrix->weights = attr_dense_lazy(
      type, scale_elements, ATTR_LIST(matrix->weights, vector, attr_bool(type->context, by_rows)));
  FOR_EACH(layer, matrix->products)
    set_constant((Operand){weights->layers.items[layer], 1}, matrix->weights);
}

static void apply_factors(const Sources *sources, const InputGroup *group) {
  double *values = NEW_ARRAY(sources->arena, double, sources->channels);
  FOR_EACH(operand, sources->vectors) {
    Attr vector = value_dense(op_operand(operand.op, operand.index));
    for (int64_t i = 0; i < sources->channels; i++)
      values[i] = dense_float(vector, i) / group->factors[i];
    set_constant(operand, attr_dense_floats(vector->type, values));
  }
  for (int64_t i = 0; i < sources->channels; i++) values[i] = 1 / group->factors[i];
  PtrMap seen = {.arena = sources->arena};
  FOR_EACH(producer, sources->producers) {
    WeightMatrix *matrix = map_get(&sources->weights->by_layer, producer);
    if (map_add(&seen, matrix)) scale_matrix(sources->weights, matrix, values, true);
  }
  FOR_EACH(matrix, group->members) scale_matrix(sources->weights, matrix, group->factors, false);
}

void balance_columns(Arena *arena, MatrixSet *weights) {
  Arena *scratch = arena_create(arena);
  FOR_EACH(group, weights->groups) {
    settle_mean_squares(arena, scratch, weights, group);
    arena_reset(scratch);
  }
  FOR_EACH(group, weights->groups) {
    Sources sources = {
        .arena = scratch, .weights = weights, .channels = group->members.items[0]->columns};
    if (find_group_sources(&sources, group)) {
      choose_factors(scratch, group);
      apply_factors(&sources, group);
    }
    arena_reset(scratch);
  }
  arena_destroy(scratch);
}
