// Rows are independent, so a task transposes a panel of them and gives each a lane. The feedback
// from earlier blocks is one matrix product for each block. Within a block, several scales are
// tried side by side, which hides the latency of going from one column to the next.
#include "kernels/block_rounding.h"

#include "kernels/matmul.h"
#include "kernels/tuned/transpose.h"

enum { PANEL_ROWS = 48, TRIALS_AT_ONCE = 8 };

// Each has PANEL_ROWS numbers for a column.
typedef struct {
  const BlockRounding *rounding;
  float *values;  // In the matrix's order: the weights, which become the integers.
  float *errors;  // In the order of rounding.
  float *targets; // Of the present block.
} Panel;

typedef struct {
  Cpu cpu; // With one thread.
  const BlockRounding *rounding;
  char *scratch;
  size_t slot_size;
} Job;

static Floats nearest_scale(Floats scale) {
  // In this order of operands, a NaN becomes the least scale.
  scale = v_min(v_max(scale, v_splat(LEAST_BLOCK_SCALE)), v_splat(LARGEST_BLOCK_SCALE));
  Lanes bits = (Lanes)(v_round(scale / LEAST_BLOCK_SCALE) * LEAST_BLOCK_SCALE);
  return (Floats)((bits + 0x7fff + (bits >> 16 & 1)) & ~0xffff);
}

// Gives the loss with each of `count` scales, for the rows from `lane` on. A single one is final,
// and leaves its integers and errors in the panel.
INLINE void round_block(int count, bool has_feedback, const Panel *panel, int64_t start, int lane,
                        const Floats *scales, Floats *losses) {
  const BlockRounding *rounding = panel->rounding;
  Floats errors[MAX_BLOCK_SIZE][TRIALS_AT_ONCE], inverses[TRIALS_AT_ONCE], sums[TRIALS_AT_ONCE];
  UNROLL for (int t = 0; t < count; t++) inverses[t] = 1 / scales[t], sums[t] = v_zero();
  for (int64_t j = 0; j < rounding->block_size; j++) {
    Floats targets[TRIALS_AT_ONCE];
    UNROLL for (int t = 0; t < count; t++) targets[t] =
        v_load(panel->targets + j * PANEL_ROWS + lane);
    for (int64_t i = 0; has_feedback && i < j; i++) {
      Floats factor = v_splat(rounding->feedback[(start + j) * rounding->columns + start + i]);
      UNROLL for (int t = 0; t < count; t++) targets[t] = v_fma(factor, errors[i][t], targets[t]);
    }
    float *value = panel->values + rounding->order[start + j] * PANEL_ROWS + lane;
    Floats weight = v_load(value), importance = v_splat(rounding->importance[start + j]);
    UNROLL for (int t = 0; t < count; t++) {
      Floats whole = v_clamp(v_round(targets[t] * inverses[t]), INT4_MIN, INT4_MAX);
      Floats miss = v_fma(-whole, scales[t], targets[t]);
      sums[t] = v_fma(importance * miss, miss, sums[t]);
      if (has_feedback) errors[j][t] = v_fma(-whole, scales[t], weight);
      if (count == 1) v_store(value, whole);
    }
    if (count == 1 && has_feedback)
      v_store(panel->errors + (start + j) * PANEL_ROWS + lane, errors[j][0]);
  }
  UNROLL for (int t = 0; t < count; t++) losses[t] = sums[t];
}

// Returns the scale.
INLINE Floats round_with_best_scale(bool has_feedback, const Panel *panel, int64_t start, int lane,
                                    Floats *loss) {
  Floats low = v_zero(), high = v_zero();
  for (int64_t j = 0; j < panel->rounding->block_size; j++) {
    Floats target = v_load(panel->targets + j * PANEL_ROWS + lane);
    low = v_min(target, low), high = v_max(target, high);
  }
  Floats unclipped = v_max(low / (float)INT4_MIN, high / (float)INT4_MAX);
  Floats best = v_splat(LEAST_BLOCK_SCALE), least_loss = v_splat(INFINITY);
  for (int first = 0; first < SCALE_TRIALS; first += TRIALS_AT_ONCE) {
    Floats scales[TRIALS_AT_ONCE], losses[TRIALS_AT_ONCE];
    for (int t = 0; t < TRIALS_AT_ONCE; t++)
      scales[t] = nearest_scale(unclipped * trial_factor(panel->rounding, first + t));
    round_block(TRIALS_AT_ONCE, has_feedback, panel, start, lane, scales, losses);
    for (int t = 0; t < TRIALS_AT_ONCE; t++) {
      best = v_select(losses[t] < least_loss, scales[t], best);
      least_loss = v_min(losses[t], least_loss);
    }
  }
  round_block(1, has_feedback, panel, start, lane, &best, loss);
  return best;
}

// The shifts of a block's columns by the errors of all before it.
static Matmul feedback_product(const Panel *panel, int64_t start) {
  const BlockRounding *rounding = panel->rounding;
  return (Matmul){.dtype = DT_F32,
                  .rows = rounding->block_size,
                  .depth = start,
                  .columns = PANEL_ROWS,
                  .a_strides = {.row = rounding->columns, .column = 1},
                  .b_strides = {.row = PANEL_ROWS, .column = 1},
                  .output_strides = {.row = PANEL_ROWS, .column = 1},
                  .a = rounding->feedback + start * rounding->columns,
                  .b = panel->errors,
                  .output = panel->targets};
}

static void find_targets(const Job *job, const Panel *panel, int64_t start) {
  const BlockRounding *rounding = job->rounding;
  int64_t size = rounding->block_size * PANEL_ROWS;
  if (rounding->feedback && start) {
    Matmul product = feedback_product(panel, start);
    LEVEL(matmul)(&job->cpu, &product, panel->targets + size);
  } else {
    fill_floats(panel->targets, 0, size);
  }
  for (int64_t j = 0; j < rounding->block_size; j++) {
    const float *weights = panel->values + rounding->order[start + j] * PANEL_ROWS;
    SIMD for (int i = 0; i < PANEL_ROWS; i++) panel->targets[j * PANEL_ROWS + i] += weights[i];
  }
}

static void load_panel(const Panel *panel, int64_t first, int64_t rows) {
  const BlockRounding *rounding = panel->rounding;
  int64_t columns = rounding->columns;
  if (rows < PANEL_ROWS) fill_floats(panel->values, 0, columns * PANEL_ROWS);
  LEVEL(transpose)
  (rounding->weights + first * rounding->stride, rounding->stride, rows, columns, panel->values,
   PANEL_ROWS);
}

// The errors are no longer needed, so the transposed integers go in their place.
static void store_panel(const Panel *panel, int64_t first, int64_t rows) {
  int64_t columns = panel->rounding->columns;
  LEVEL(transpose)(panel->values, PANEL_ROWS, columns, rows, panel->errors, columns);
  for (int64_t row = 0; row < rows; row++) {
    int8_t *integers = panel->rounding->integers + (first + row) * panel->rounding->stride;
    const float *wholes = panel->errors + row * columns;
    for (int64_t i = 0; i < columns; i += LANES)
      v_store_bytes(integers + i, v_nearest_integers(v_load(wholes + i)), LANES);
  }
}

static void round_panel(void *context, int64_t task, int slot) {
  const Job *job = context;
  const BlockRounding *rounding = job->rounding;
  int64_t columns = rounding->columns, blocks = rounding->stride / rounding->block_size;
  int64_t first = task * PANEL_ROWS, rows = min_int(rounding->rows - first, PANEL_ROWS);
  float *values = (float *)(job->scratch + slot * job->slot_size);
  Panel panel = {rounding, values, values + columns * PANEL_ROWS,
                 values + 2 * columns * PANEL_ROWS};
  load_panel(&panel, first, rows);
  if (rows < PANEL_ROWS) fill_floats(panel.errors, 0, columns * PANEL_ROWS);
  Floats losses[PANEL_ROWS / LANES] = {0};
  for (int64_t start = 0; start < columns; start += rounding->block_size) {
    find_targets(job, &panel, start);
    float *scales =
        rounding->scales + first * blocks + rounding->order[start] / rounding->block_size;
    for (int lane = 0; lane < rows; lane += LANES) {
      Floats loss;
      Floats scale = rounding->feedback ? round_with_best_scale(true, &panel, start, lane, &loss)
                                        : round_with_best_scale(false, &panel, start, lane, &loss);
      losses[lane / LANES] += loss;
      for (int i = 0; i < min_int(LANES, rows - lane); i++) scales[(lane + i) * blocks] = scale[i];
    }
  }
  memcpy(rounding->losses + first, losses, (size_t)rows * sizeof(float));
  store_panel(&panel, first, rows);
}

static size_t slot_size(const Cpu *cpu, const BlockRounding *rounding) {
  int64_t size = rounding->block_size, for_products = 0;
  for (int64_t start = size; rounding->feedback && start < rounding->columns; start += size) {
    Matmul product = feedback_product(&(Panel){.rounding = rounding}, start);
    for_products =
        max_int(for_products, (int64_t)LEVEL(matmul_scratch)(&(Cpu){.isa = cpu->isa}, &product));
  }
  return (size_t)((2 * rounding->columns + size) * PANEL_ROWS) * sizeof(float) +
         (size_t)round_up(for_products, LINE_FLOATS * sizeof(float));
}

size_t LEVEL(block_rounding_scratch)(const Cpu *cpu, const BlockRounding *rounding) {
  int64_t tasks = divide_up(rounding->rows, PANEL_ROWS);
  return (size_t)min_int(thread_pool_size(cpu->pool), tasks) * slot_size(cpu, rounding);
}

void LEVEL(round_in_blocks)(const Cpu *cpu, const BlockRounding *rounding, void *scratch) {
  Job job = {{.isa = cpu->isa}, rounding, scratch, slot_size(cpu, rounding)};
  parallel_for(cpu->pool, divide_up(rounding->rows, PANEL_ROWS), round_panel, &job);
}
