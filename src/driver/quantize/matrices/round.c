// Rounds each matrix to 4 bits (kernels/block_rounding.h), by what is known of its input.
//
// With samples, the error of a row e of weights costs e H e', where H is the input's moments. If
// H = L L' with the columns in the reverse order of rounding, that is the sum over j of
// (L[j][j] * (e[j] + sum over i > j of e[i] * L[i][j] / L[j][j]))^2, which gives the kernel its
// importance and its feedback. The columns that matter most are rounded first, while many are left
// to make up for them; those of a block stay together, so the file needs no permutation.
#include <math.h>
#include <stdlib.h>

#include "base/floats.h"
#include "driver/quantize/calibration.h"
#include "driver/quantize/matrices/matrices.h"
#include "ir/context.h"
#include "ir/packed.h"
#include "kernels/block_rounding.h"
#include "kernels/linalg.h"

// H is damped by a share of its diagonal, since samples never show all that inputs do. The share
// grows where there are few rows for the channels, up to 1.
static const double LEAST_DAMPING = 0.1;
static const double DAMPING_PER_CHANNEL = 0.3;
// Of the median channel's mean square. It is added to each, for those that the samples left idle,
// and far more so where rows are also looked up, as every element then counts alike.
static const double IDLE_SHARE = 0.02;
static const double LOOKUP_SHARE = 2;
// Scales are tried from this multiple of the one that clips nothing. To clip shrinks the largest
// weights, and unless feedback makes up for it, those errors add up instead of cancelling.
static const float LEAST_FACTOR = 62.0F / 64;
static const float LEAST_FACTOR_WITH_FEEDBACK = 55.0F / 64;

typedef struct {
  double size;
  int64_t index;
} Ranked;

static int by_falling_size(const void *a, const void *b) {
  const Ranked *first = a, *second = b;
  if (first->size != second->size) return first->size < second->size ? 1 : -1;
  return first->index < second->index ? -1 : 1;
}

// The indices of the sums of each `run` sizes, from the largest to the smallest.
static Ranked *ranked(Arena *arena, const double *sizes, int64_t count, int64_t run) {
  Ranked *list = NEW_ARRAY(arena, Ranked, count);
  for (int64_t i = 0; i < count; i++) {
    list[i].index = i;
    for (int64_t j = 0; j < run; j++) list[i].size += sizes[i * run + j];
  }
  qsort(list, (size_t)count, sizeof *list, by_falling_size);
  return list;
}

// The matrices of a group, or a table alone, while they are rounded.
typedef struct {
  const Cpu *cpu;
  Arena *arena;
  const InputGroup *group; // NULL for a table.
  int64_t columns, block_size;
  double *diagonal;         // Of the damped H, for the balanced input.
  Vec(BlockRounding) spans; // Without their weights and results.
  // Of the present matrix.
  uint8_t *nibbles;
  uint16_t *scales;
  double loss, power;
} Rounder;

static double damping_of(const Moments *moments) {
  double channels = (double)span_size(moments->channels, 0);
  return fmin(LEAST_DAMPING + DAMPING_PER_CHANNEL * channels / (double)moments->rows, 1);
}

static void find_diagonal(Rounder *rounder, bool has_lookups) {
  const InputGroup *group = rounder->group;
  int64_t columns = rounder->columns;
  double *diagonal = rounder->diagonal = NEW_ARRAY(rounder->arena, double, columns);
  for (int64_t i = 0; i < columns; i++) diagonal[i] = group ? group->mean_squares[i] : 1;
  if (!group) return;
  if (group->moments) {
    double median = ranked(rounder->arena, diagonal, columns, 1)[columns / 2].size;
    double floor = median * (has_lookups ? LOOKUP_SHARE : IDLE_SHARE);
    double damping = damping_of(group->moments);
    for (int64_t i = 0; i < columns; i++) diagonal[i] = diagonal[i] * (1 + damping) + floor;
  }
  for (int64_t i = 0; i < columns; i++) diagonal[i] /= group->factors[i] * group->factors[i];
}

static void order_by_size(const Rounder *rounder, const double *sizes, int64_t count,
                          int64_t *order) {
  int64_t size = rounder->block_size;
  const Ranked *blocks = ranked(rounder->arena, sizes, count / size, size);
  for (int64_t block = 0; block < count / size; block++) {
    int64_t start = blocks[block].index * size;
    const Ranked *columns = ranked(rounder->arena, sizes + start, size, 1);
    for (int64_t i = 0; i < size; i++) *order++ = start + columns[i].index;
  }
}

// The lower triangle of a span's H, with the columns in the reverse of `order`.
static void fill_hessian(const Rounder *rounder, int64_t start, const BlockRounding *span,
                         float *hessian) {
  const Moments *moments = rounder->group->moments;
  const float *products = moments->products[start / MOMENT_SPAN];
  int64_t size = span->columns, last = size - 1;
  double mean = 0, *weights = NEW_ARRAY(rounder->arena, double, size);
  for (int64_t i = 0; i < moments->channels; i++)
    mean += moments->squares[i] / (double)moments->channels;
  for (int64_t i = 0; i < size; i++)
    weights[i] = 1 / (rounder->group->factors[start + i] * sqrt(mean));
  for (int64_t i = 0; i < size; i++) {
    int64_t a = span->order[last - i];
    for (int64_t j = 0; j < i; j++) {
      int64_t b = span->order[last - j];
      hessian[i * size + j] =
          (float)(products[max_int(a, b) * size + min_int(a, b)] * weights[a] * weights[b]);
    }
    hessian[i * size + i] = (float)rounder->diagonal[start + a];
  }
}

// Leaves the span without feedback if H has no factor, as when its sums have overflowed.
static void add_feedback(const Rounder *rounder, int64_t start, BlockRounding *span,
                         float *importance) {
  const Cpu *cpu = rounder->cpu;
  int64_t size = span->columns, last = size - 1;
  Arena *scratch = arena_create(rounder->arena);
  float *hessian = NEW_ARRAY(scratch, float, size *size);
  float *factor = arena_alloc_data(scratch, (size_t)(size * size) * sizeof *factor);
  fill_hessian(rounder, start, span, hessian);
  Linalg cholesky = {LINALG_CHOLESKY, DT_F32, 1, .in = {{hessian, size, size}},
                     .out = {{factor, size, size}}};
  if (!TUNED(cpu, linalg)(cpu, &cholesky,
                          arena_alloc_data(scratch, TUNED(cpu, linalg_scratch)(cpu, &cholesky))))
    unwind();
  if (isfinite(factor[last * size + last])) {
    // It takes the place of the moments, which are not read again.
    float *feedback = rounder->group->moments->products[start / MOMENT_SPAN];
    for (int64_t j = 0; j < size; j++) {
      const float *column = factor + last * size + last - j;
      float pivot = column[-j * size];
      importance[j] = pivot * pivot;
      for (int64_t i = 0; i < j; i++) feedback[j * size + i] = column[-i * size] / pivot;
    }
    span->feedback = feedback;
    span->least_factor = LEAST_FACTOR_WITH_FEEDBACK;
  }
  arena_destroy(scratch);
}

static void plan_span(Rounder *rounder, int64_t start) {
  int64_t size = span_size(rounder->columns, start);
  int64_t *order = NEW_ARRAY(rounder->arena, int64_t, size);
  float *importance = NEW_ARRAY(rounder->arena, float, size);
  order_by_size(rounder, rounder->diagonal + start, size, order);
  for (int64_t i = 0; i < size; i++) importance[i] = (float)rounder->diagonal[start + order[i]];
  BlockRounding span = {.columns = size,
                        .stride = rounder->columns,
                        .block_size = rounder->block_size,
                        .least_factor = LEAST_FACTOR,
                        .order = order,
                        .importance = importance};
  if (rounder->group && rounder->group->moments && rounder->group->moments->products)
    add_feedback(rounder, start, &span, importance);
  vec_push(rounder->arena, &rounder->spans, span);
}

static void round_rows(void *state, const float *rows, int64_t first, int64_t count) {
  Rounder *rounder = state;
  Arena *scratch = arena_create(rounder->arena);
  int64_t columns = rounder->columns, blocks = columns / rounder->block_size, start = 0;
  int8_t *integers = arena_alloc_data(scratch, (size_t)(count * columns));
  float *scales = NEW_ARRAY(scratch, float, count *blocks);
  FOR_EACH(span, rounder->spans) {
    span.rows = count;
    span.weights = rows + start;
    span.integers = integers + start;
    span.scales = scales + start / span.block_size;
    span.losses = NEW_ARRAY(scratch, float, count);
    round_in_blocks(rounder->cpu, &span,
                    arena_alloc_data(scratch, block_rounding_scratch(rounder->cpu, &span)));
    for (int64_t i = 0; i < count; i++) rounder->loss += span.losses[i];
    start += span.columns;
  }
  uint8_t *nibbles = rounder->nibbles + first * columns / 2;
#pragma omp simd
  for (int64_t i = 0; i < count * columns / 2; i++)
    nibbles[i] = (uint8_t)((integers[2 * i] & 15) | (integers[2 * i + 1] & 15) << 4);
  for (int64_t i = 0; i < count * blocks; i++)
    rounder->scales[first * blocks + i] = (uint16_t)float_to_bits(DT_F16, scales[i]);
  const double *diagonal = rounder->diagonal;
  double power = 0;
  for (int64_t i = 0; i < count; i++, rows += columns) {
#pragma omp simd reduction(+ : power)
    for (int64_t j = 0; j < columns; j++) power += diagonal[j] * rows[j] * rows[j];
  }
  rounder->power += power;
  arena_destroy(scratch);
}

static void round_matrix(Rounder *rounder, WeightMatrix *matrix) {
  Context *context = matrix->weights->context;
  int64_t blocks = matrix->columns / matrix->block_size;
  rounder->nibbles = arena_alloc_data(context->arena, (size_t)dense_count(matrix->weights) / 2);
  rounder->scales = arena_alloc_data(context->arena, (size_t)(matrix->rows * blocks) * 2);
  rounder->loss = rounder->power = 0;
  visit_rows(matrix, round_rows, rounder);
  matrix->error = sqrt(rounder->loss / rounder->power);

  Type type = matrix->weights->type;
  Quantization form = quantization_storage(true, 4);
  form.expressed = type_element(type);
  form.block_size = matrix->block_size;
  form.block_scales = attr_dense_borrowed(
      type_tensor(type_of_dtype(context, DT_F16), INTS(matrix->rows, blocks)), rounder->scales);
  matrix->stored_type = type_with_element(type, quantized_type(context, &form));
  matrix->stored = attr_dense_packed(quantized_storage_type(matrix->stored_type), rounder->nibbles);
}

static void round_together(const Cpu *cpu, WeightMatrices matrices) {
  const WeightMatrix *first = matrices.items[0];
  Rounder rounder = {.cpu = cpu,
                     .arena = arena_create(first->weights->context->arena),
                     .group = first->group,
                     .columns = first->columns,
                     .block_size = first->block_size};
  bool has_lookups = false;
  FOR_EACH(matrix, matrices) has_lookups |= matrix->lookups.count > 0;
  find_diagonal(&rounder, has_lookups);
  for (int64_t start = 0; start < rounder.columns; start += MOMENT_SPAN) plan_span(&rounder, start);
  FOR_EACH(matrix, matrices) round_matrix(&rounder, matrix);
  arena_destroy(rounder.arena);
  if (first->group && first->group->moments) arena_destroy(first->group->moments->arena);
}

void round_matrices(const Cpu *cpu, MatrixSet *weights, const trestle_options *options) {
  for (int i = 0; i < weights->matrices.count; i++) {
    const WeightMatrix *matrix = weights->matrices.items[i];
    if (!matrix->stored)
      round_together(cpu,
                     matrix->group ? matrix->group->members : SUBLIST(weights->matrices, i, 1));
    show_progress(options, "rounding weights", i + 1, weights->matrices.count);
  }
}
