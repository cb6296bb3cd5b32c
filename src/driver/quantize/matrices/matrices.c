#include "driver/quantize/matrices/matrices.h"

#include <stdlib.h>

#include "base/limits.h"
#include "ir/context.h"
#include "ir/lazy.h"
#include "kernels/block_rounding.h"

enum { MIN_ROWS = 4 }; // For LiteRT's own kernel.

static bool is_product(const Op *layer) {
  if (layer->id != OP_TFL_fully_connected) return is_pointwise_conv(layer);
  return layer->results.count == 1 && attr_is_string(op_attr(layer, "weights_format"), "DEFAULT");
}

// As a matrix. NULL if the layer has none that blocks suit.
static Attr matrix_of(const Op *layer) {
  if (op_has_attr(layer, KEEP_FLOAT) ||
      !(is_product(layer) || gathers_rows(layer) || layer->id == OP_TFL_embedding_lookup))
    return NULL;
  const Value *operand = op_operand(layer, matrix_index(layer));
  Attr weights = is_real(operand) ? value_dense(operand) : NULL;
  if (!weights || weights->is_splat || dense_count(weights) < MIN_QUANTIZED_WEIGHTS) return NULL;
  int64_t rows = type_dim(weights->type, 0), columns = type_dim(weights->type, -1);
  if (rows < MIN_ROWS || columns % MIN_BLOCK_SIZE ||
      weights->type->rank != (layer->id == OP_TFL_conv_2d ? 4 : 2))
    return NULL;
  return dense_reshape(weights, type_with_dims(weights->type, INTS(rows, columns)));
}

// If `block_size` does not divide a row, it gets the largest smaller block that does.
static WeightMatrix *new_matrix(Arena *arena, Attr weights, int64_t block_size) {
  WeightMatrix *matrix = NEW(arena, WeightMatrix);
  *matrix = (WeightMatrix){.weights = weights,
                           .rows = type_dim(weights->type, 0),
                           .columns = type_dim(weights->type, 1),
                           .block_size = block_size};
  while (matrix->columns % matrix->block_size) matrix->block_size /= 2;
  return matrix;
}

static const Value *input_of(const MatrixSet *weights, const WeightMatrix *matrix, int product) {
  return op_operand(weights->layers.items[matrix->products.items[product]], 0);
}

static bool have_same_inputs(const MatrixSet *weights, const WeightMatrix *a,
                             const WeightMatrix *b) {
  if (a->columns != b->columns || a->products.count != b->products.count) return false;
  for (int i = 0; i < a->products.count; i++)
    if (input_of(weights, a, i) != input_of(weights, b, i)) return false;
  return true;
}

static void form_groups(Arena *arena, MatrixSet *weights) {
  PtrMap by_input = {.arena = arena};
  FOR_EACH(matrix, weights->matrices) {
    if (!matrix->products.count) continue;
    InputGroup *group = map_get(&by_input, input_of(weights, matrix, 0));
    if (!group || !have_same_inputs(weights, group->members.items[0], matrix)) {
      group = NEW(arena, InputGroup);
      vec_push(arena, &weights->groups, group);
      map_put(&by_input, input_of(weights, matrix, 0), group);
    }
    vec_push(arena, &group->members, matrix);
    matrix->group = group;
  }
}

static MatrixSet *find_matrices(Arena *arena, Ops layers, int64_t block_size) {
  MatrixSet *weights = NEW(arena, MatrixSet);
  *weights = (MatrixSet){.layers = layers, .by_layer = {.arena = arena}};
  PtrMap by_constant = {.arena = arena};
  for (int i = 0; i < layers.count; i++) {
    Attr constant = matrix_of(layers.items[i]);
    if (!constant) continue;
    WeightMatrix *matrix = map_get(&by_constant, constant);
    if (!matrix) {
      matrix = new_matrix(arena, constant, block_size);
      map_put(&by_constant, constant, matrix);
      vec_push(arena, &weights->matrices, matrix);
    }
    vec_push(arena, is_product(layers.items[i]) ? &matrix->products : &matrix->lookups, i);
    map_put(&weights->by_layer, layers.items[i], matrix);
  }
  form_groups(arena, weights);
  return weights;
}

// For each layer, the moments that its input is to be added to, or NULL.
static Moments **watch_inputs(Arena *arena, const Cpu *cpu, const MatrixSet *weights) {
  Moments **watched = NEW_ARRAY(arena, Moments *, weights->layers.count + 1);
  FOR_EACH(group, weights->groups) {
    const WeightMatrix *first = group->members.items[0];
    group->moments = moments_create(arena, cpu, first->columns);
    FOR_EACH(layer, first->products)
      if (is_calibrated_layer(weights->layers.items[layer])) watched[layer] = group->moments;
  }
  return watched;
}

MatrixSet *calibrate_and_balance(Calibration *calibration, const Cpu *cpu, Ops layers,
                                 const Width *widths) {
  Arena *arena = calibration->arena;
  const char *block_size = calibration->options->block_size;
  for (int i = 0; i < layers.count; i++) set_keeps_float(layers.items[i], widths[i] != NARROW);
  MatrixSet *weights =
      find_matrices(arena, layers, block_size ? strtol(block_size, NULL, 10) : MIN_BLOCK_SIZE);
  if (calibration->options->calibration || calibration->fitted.count)
    calibration->moments = watch_inputs(arena, cpu, weights);
  if (calibration->samples.count && !calibrate(calibration)) return NULL;
  calibration->moments = NULL;
  balance_columns(arena, weights);
  return weights;
}

void visit_rows(const WeightMatrix *matrix, RowVisitor visit, void *state) {
  // The rounding kernel's panels divide it, and there are enough of them for several threads.
  enum { ROWS_AT_ONCE = 768 };
  Arena *scratch = arena_create(matrix->weights->context->arena);
  int64_t most = min_int(matrix->rows, ROWS_AT_ONCE);
  float *rows = arena_alloc_data(scratch, (size_t)(most * matrix->columns) * sizeof *rows);
  for (int64_t first = 0; first < matrix->rows; first += most) {
    int64_t count = min_int(most, matrix->rows - first);
    limits_check();
    dense_read(matrix->weights, first * matrix->columns, count * matrix->columns, rows);
    visit(state, rows, first, count);
  }
  arena_destroy(scratch);
}

static void use_matrix(const WeightMatrix *matrix, Op *layer) {
  if (layer->id == OP_TFL_gather) turn_into_lookup(layer);
  if (layer->id == OP_TFL_conv_2d) turn_into_dense_layer(layer);
  if (layer->id == OP_TFL_fully_connected)
    op_set_attr(layer, "asymmetric_quantize_inputs", attr_bool(layer->context, true));
  Builder builder = builder_before(layer);
  op_set_operand(layer, 1, build_stored_constant(&builder, matrix->stored, matrix->stored_type));
}

void use_blocks(const MatrixSet *weights, Ops copied_layers) {
  FOR_EACH(matrix, weights->matrices) {
    if (matrix->is_wide) continue;
    FOR_EACH(layer, matrix->products) use_matrix(matrix, copied_layers.items[layer]);
    FOR_EACH(layer, matrix->lookups) use_matrix(matrix, copied_layers.items[layer]);
  }
}
