// Rounding to 4 bits in blocks. Levels may pick different scales where two are about as good, so
// each is held to the definition, and to the reference's loss over all rows.
#include "kernels/block_rounding.h"

#include "operands.h"

static int64_t *random_order(Trial *trial, int64_t blocks, int64_t size) {
  Ints order = {0};
  FOR_EACH(block, random_permutation(trial, (int)blocks))
    FOR_EACH(column, random_permutation(trial, (int)size))
      vec_push(trial->arena, &order, block * size + column);
  return order.items;
}

static BlockRounding random_rounding(Trial *trial) {
  int64_t size = PICK_OF(trial, int64_t, 32, 32, 32, 64, 256);
  int64_t blocks = pick(trial, 1, size > 64 ? 1 : 3), columns = blocks * size;
  int64_t rows = pick(trial, 5, size == 32 && one_in(trial, 3) ? 100 : 18);
  int64_t stride = columns + size * pick(trial, 0, 1);
  float *importance = random_floats(trial, columns, 1);
  for (int64_t i = 0; i < columns; i++) importance[i] += 1.5F;
  return (BlockRounding){
      .rows = rows,
      .columns = columns,
      .block_size = size,
      .stride = stride,
      .weights = random_floats(trial, rows * stride, PICK_OF(trial, double, 1, 1e3, 1e-5)),
      .least_factor = 0.875F,
      .order = random_order(trial, blocks, size),
      .importance = importance,
      .feedback = one_in(trial, 2) ? random_floats(trial, columns * columns, 0.05) : NULL,
      .integers = guarded_bytes(trial, rows * stride),
      .scales = guarded_bytes(trial, rows * stride / size * sizeof(float)),
      .losses = guarded_bytes(trial, rows * sizeof(float))};
}

static void assert_exact_in(DType dtype, float scale) {
  assert_true(scale > 0 && float_from_bits(dtype, float_to_bits(dtype, scale)) == scale);
}

// The loss that follows from the row's integers and scales.
static double checked_loss(Trial *trial, const BlockRounding *rounding, int64_t row) {
  double loss = 0, *errors = NEW_ARRAY(trial->arena, double, rounding->columns);
  for (int64_t j = 0; j < rounding->columns; j++) {
    int64_t at = row * rounding->stride + rounding->order[j];
    float scale = rounding->scales[at / rounding->block_size];
    assert_exact_in(DT_F16, scale);
    assert_exact_in(DT_BF16, scale);
    double miss = errors[j] = rounding->weights[at] - (double)rounding->integers[at] * scale;
    for (int64_t i = 0; rounding->feedback && i < j; i++)
      miss += rounding->feedback[j * rounding->columns + i] * errors[i];
    assert_in_range(rounding->integers[at] - INT4_MIN, 0, INT4_MAX - INT4_MIN);
    assert_true(fabs(miss) <= 0.501 * scale ||
                rounding->integers[at] == (miss > 0 ? INT4_MAX : INT4_MIN));
    loss += rounding->importance[j] * miss * miss;
  }
  assert_true(fabs(rounding->losses[row] - loss) <= 1e-3 * loss);
  return loss;
}

static void round_matrix(Trial *trial) {
  BlockRounding rounding = random_rounding(trial);
  round_in_blocks(&trial->cpu, &rounding,
                  guarded_bytes(trial, block_rounding_scratch(&trial->cpu, &rounding)));
  double loss = 0;
  for (int64_t row = 0; row < rounding.rows; row++) loss += checked_loss(trial, &rounding, row);
  *make_output(trial, 1) = (float)loss;
  trial->tolerance = 0.02, trial->floor = 0;
}

TEST(levels_meet_the_definition) { compare_levels(30, round_matrix); }

static void round_odd_rows(Trial *trial) {
  static const float values[] = {0, NAN, INFINITY, -INFINITY, 3e38F};
  BlockRounding rounding = random_rounding(trial);
  float *weights = (float *)rounding.weights;
  memset(weights, 0, rounding.stride * sizeof *weights);
  for (int row = 0; row < COUNT_OF(values); row++) weights[row * rounding.stride] = values[row];
  round_in_blocks(&trial->cpu, &rounding,
                  guarded_bytes(trial, block_rounding_scratch(&trial->cpu, &rounding)));
  for (int64_t row = 0; row < rounding.rows; row++)
    if (row && row < COUNT_OF(values))
      assert_false(isfinite(rounding.losses[row]));
    else
      checked_loss(trial, &rounding, row);
}

TEST(a_row_that_no_scale_holds_spoils_only_its_own_loss) { compare_levels(6, round_odd_rows); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(levels_meet_the_definition),
      cmocka_unit_test(a_row_that_no_scale_holds_spoils_only_its_own_loss),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
