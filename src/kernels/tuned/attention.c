// Attention as one kernel. A task finds the keys that the queries of one head can see (scores.h),
// and packs those and their values. It then takes a block of queries at a time: their scores, their
// softmax and their share of the output, while the scores stay in the cache. The rows are divided
// by their sums last, where they are short.
#include "kernels/tuned/dots.h"
#include "kernels/tuned/functions.h"
#include "kernels/tuned/gemm.h"
#include "kernels/tuned/scores.h"

enum { SCORES_SIZE = 96 << 10, SCORES_IN_L1 = 4 << 10 };
static const float NO_WEIGHT = -110; // A score so far below its row's largest has none.

// The offsets are those of a task's memory, in floats. It starts with the keys.
typedef struct {
  const Attention *attention;
  // A few queries do not repay packing. Their products run along whichever axis is dense.
  bool has_dots, packs_keys, has_value_dots, packs_values;
  int64_t block_rows, shares; // The blocks of a head are dealt out to that many tasks.
  int64_t scores_stride, values_offset, scores_offset, visible_offset, task_size;
  float *scratch;
} Blocking;

// A block that spanned two groups of queries would see the keys of the first group's last.
static int64_t rows_in_a_block(const Attention *attention) {
  int64_t queries = attention->query_count, group = queries;
  for (int i = 0; i < attention->term_count; i++)
    if (attention->terms[i].operand.row_stride)
      group = min_int(group, attention->terms[i].head_rows);
  int64_t most =
      min_int(max_int(SCORES_SIZE / attention->key_count, 2 * TILE_ROWS), MAX_BLOCK_ROWS);
  for (int64_t rows = most / TILE_ROWS * TILE_ROWS; group < queries && 2 * rows > most;
       rows -= TILE_ROWS)
    if (group % rows == 0) return rows;
  return min_int(even_step(queries, most, TILE_ROWS), MAX_BLOCK_ROWS);
}

static Blocking choose_blocking(const Cpu *cpu, const Attention *attention, float *scratch) {
  int64_t queries = attention->query_count, keys = attention->key_count;
  Blocking blocking = {attention, .block_rows = rows_in_a_block(attention),
                       .scores_stride = odd_lines(keys), .scratch = scratch};
  const HeadMatrices *key_rows = &attention->keys, *value_rows = &attention->values;
  bool are_few = queries <= TILE_ROWS;
  blocking.has_dots = are_few && key_rows->column_stride == 1;
  blocking.packs_keys =
      !blocking.has_dots && (!are_few || key_rows->row_stride != 1 || keys % LANES);
  blocking.has_value_dots = are_few && value_rows->row_stride == 1;
  blocking.packs_values = !blocking.has_value_dots && (!are_few || value_rows->column_stride != 1 ||
                                                       attention->value_depth % LANES);
  int64_t threads = thread_pool_size(cpu->pool), heads = shape_count(&attention->output.heads);
  int64_t blocks = divide_up(queries, blocking.block_rows);
  blocking.shares = min_int(heads % threads && heads < 8 * threads ? threads : 1, blocks);
  blocking.values_offset =
      blocking.packs_keys ? round_up(panels_size(attention->depth, keys), 16) : 0;
  blocking.scores_offset = blocking.values_offset;
  if (blocking.packs_values)
    blocking.scores_offset += round_up(panels_size(keys, attention->value_depth), 16);
  blocking.visible_offset = blocking.scores_offset + blocking.block_rows * blocking.scores_stride;
  blocking.task_size = blocking.visible_offset +
                       round_up(blocks * (int64_t)(sizeof(VisibleKeys) / sizeof(float)), 16);
  return blocking;
}

typedef struct {
  const Blocking *blocking;
  int64_t index;
  const float *queries, *keys, *values;
  float *output, *scratch, *scores;
  Span packed; // The keys that the panels hold.
  Panels packed_keys, packed_values;
} Head;

INLINE void prefetch_rows(const float *data, int64_t stride, Span rows, int64_t columns) {
  for (int64_t row = rows.start; row < rows.end; row++)
    for (int64_t i = 0; i < columns; i += LINE_FLOATS)
      __builtin_prefetch(data + row * stride + i, 0, 2);
}

// A decoding step has few queries, and waits for its cache to come from memory. So the next keys
// and the values are fetched meanwhile.
static void score_by_dots(const Head *head, Rows queries, Span keys) {
  enum { STEP = 8, KEYS_AHEAD = 2 * STEP };
  const Attention *attention = head->blocking->attention;
  const int64_t stride = attention->keys.row_stride;
  for (int64_t first = keys.start; first < keys.end; first += STEP) {
    Span own = span_at(first, STEP, keys.end);
    prefetch_rows(head->keys, stride, span_at(first + KEYS_AHEAD, STEP, keys.end),
                  attention->depth);
    if (attention->values.column_stride == 1)
      prefetch_rows(head->values, attention->values.row_stride, own, attention->value_depth);
    LEVEL(dot_products)
    (queries, (Rows){head->keys + first * stride, span_size(own), stride}, attention->depth,
     head->scores + first - keys.start, head->blocking->scores_stride, 1);
  }
}

static void compute_scores(const Head *head, Span queries, Span keys) {
  const Attention *attention = head->blocking->attention;
  Rows rows = {head->queries + queries.start * attention->queries.row_stride, span_size(queries),
               attention->queries.row_stride};
  if (head->blocking->has_dots) {
    score_by_dots(head, rows, keys);
    return;
  }
  Gemm gemm = {rows.count,
               attention->depth,
               round_up(span_size(keys), LANES),
               rows.data,
               head->packed_keys,
               head->scores,
               rows.stride,
               .output_stride = head->blocking->scores_stride};
  gemm.b.data += (keys.start - head->packed.start) / LANES * gemm.b.panel_stride;
  LEVEL(gemm)(&gemm);
}

// It fills the row up to a whole vector with scores that have no weight.
static float largest_score(float *scores, int64_t count) {
  float *last = scores + (count - 1) / LANES * LANES;
  Floats largest = v_keep_part(v_load(last), scores + count - last, -INFINITY), other = largest;
  v_store(last, largest);
  for (; scores < last; scores += 2 * LANES)
    largest = v_max(v_load(scores), largest), other = v_max(v_load(scores + LANES), other);
  return v_max_across(v_max(largest, other))[0];
}

// Turns a row of scores into weights that have yet to be divided by their sum, which it returns.
static float exponentiate(float *scores, int64_t count, float largest) {
  Floats total = v_zero();
  double earlier = 0;
  for (int64_t i = 0; i < count; i += LANES) {
    // A subnormal weight would slow the product down.
    Floats exponent = (v_load(scores + i) - largest) * (float)M_LOG2E;
    Floats power = v_select(exponent < -126, v_zero(), v_exp2(exponent));
    v_store(scores + i, power);
    accumulate(&total, &earlier, power, i);
  }
  return v_sum_across(total)[0] + (float)earlier;
}

// Fails if keys were skipped that matter after all.
static bool attend(const Head *head, Span queries, VisibleKeys visible) {
  const Span keys = visible.keys;
  const Attention *attention = head->blocking->attention;
  const int64_t stride = head->blocking->scores_stride,
                output_stride = attention->output.row_stride;
  compute_scores(head, queries, keys);
  TermRows terms;
  LEVEL(find_term_rows)(attention, head->index, queries, &terms);
  float largest[MAX_BLOCK_ROWS], sums[MAX_BLOCK_ROWS];
  // Short rows go through each stage together, so that none waits for its own maximum or sum.
  const int64_t step = max_int(SCORES_IN_L1 / span_size(keys), 2);
  for (int64_t first = 0; first < span_size(queries); first += step) {
    Span rows = span_at(first, step, span_size(queries));
    LEVEL(apply_terms)(attention, &terms, rows, keys, head->scores + first * stride, stride);
    for (int64_t i = rows.start; i < rows.end; i++) {
      largest[i] = largest_score(head->scores + i * stride, span_size(keys));
      if (span_size(keys) < attention->key_count &&
          !(visible.hidden_bound - largest[i] < NO_WEIGHT))
        return false;
    }
    for (int64_t i = rows.start; i < rows.end; i++)
      sums[i] = exponentiate(head->scores + i * stride, span_size(keys), largest[i]);
  }
  Gemm gemm = {span_size(queries),
               span_size(keys),
               attention->value_depth,
               head->scores,
               head->packed_values,
               head->output + queries.start * output_stride,
               stride,
               .output_stride = output_stride};
  gemm.b.data += (keys.start - head->packed.start) * gemm.b.depth_stride;
  Rows weights = {head->scores, gemm.rows, stride};
  Rows columns = {gemm.b.data, gemm.columns, attention->values.column_stride};
  if (head->blocking->has_value_dots)
    LEVEL(dot_products)(weights, columns, gemm.depth, gemm.output, output_stride, 1);
  else
    LEVEL(gemm)(&gemm);
  for (int64_t i = 0; i < gemm.rows; i++)
    for (int64_t j = 0; j < gemm.columns; j += LANES) {
      float *output = gemm.output + i * output_stride + j;
      v_store_part(output, v_load_part(output, gemm.columns - j) * (1 / sums[i]), gemm.columns - j);
    }
  return true;
}

static Panels pack(const float *data, int64_t depth, int64_t columns, int64_t depth_stride,
                   int64_t column_stride, float *to) {
  FilterSource source = {
      {1, 1, depth, columns, 1}, data, .input_stride = depth_stride, column_stride};
  LEVEL(pack_panels)(&source, (Span){0, columns}, to);
  return packed_panels(to, depth);
}

static void pack_keys(Head *head, Span span) {
  const Blocking *blocking = head->blocking;
  const Attention *attention = blocking->attention;
  const HeadMatrices *keys = &attention->keys, *values = &attention->values;
  const float *first_value = head->values + span.start * values->row_stride;
  head->packed = span;
  const float *first_key = head->keys + span.start * keys->row_stride;
  head->packed_keys = blocking->packs_keys
                          ? pack(first_key, attention->depth, span_size(span), keys->column_stride,
                                 keys->row_stride, head->scratch)
                          : (Panels){first_key, LANES, keys->column_stride, ARITHMETIC_F32};
  head->packed_values =
      blocking->packs_values
          ? pack(first_value, span_size(span), attention->value_depth, values->row_stride,
                 values->column_stride, head->scratch + blocking->values_offset)
          : (Panels){first_value, LANES, values->row_stride, ARITHMETIC_F32};
}

static void run_task(void *context, int64_t task, int slot) {
  const Blocking *blocking = context;
  const Attention *attention = blocking->attention;
  const int64_t index = task / blocking->shares, step = blocking->shares * blocking->block_rows;
  const int64_t first = task % blocking->shares * blocking->block_rows,
                end = attention->query_count;
  float *scratch = blocking->scratch + slot * blocking->task_size;
  Head head = {blocking,
               index,
               matrix_at(&attention->queries, index, 4),
               matrix_at(&attention->keys, index, 4),
               matrix_at(&attention->values, index, 4),
               (float *)matrix_at(&attention->output, index, 4),
               scratch,
               .scores = scratch + blocking->scores_offset};
  const VisibleKeys all = {{0, attention->key_count}, 0};
  VisibleKeys *visible = (VisibleKeys *)(scratch + blocking->visible_offset);
  KeySearch search = LEVEL(start_key_search)(attention, index, head.scores);
  Span seen = {all.keys.end, 0};
  for (int64_t row = first, i = 0; row < end; row += step, i++) {
    visible[i] = LEVEL(visible_keys)(&search, span_at(row, blocking->block_rows, end));
    seen = span_union(seen, visible[i].keys);
  }
  pack_keys(&head, seen);
  for (int64_t row = first; row < end; row += step) {
    Span queries = span_at(row, blocking->block_rows, end);
    if (attend(&head, queries, *visible++)) continue;
    if (span_size(head.packed) < attention->key_count) pack_keys(&head, all.keys);
    attend(&head, queries, all);
  }
}

size_t LEVEL(attention_scratch)(const Cpu *cpu, const Attention *attention) {
  Blocking blocking = choose_blocking(cpu, attention, NULL);
  int64_t tasks = shape_count(&attention->output.heads) * blocking.shares;
  return min_int(thread_pool_size(cpu->pool), tasks) * blocking.task_size * sizeof(float);
}

void LEVEL(attention)(const Cpu *cpu, const Attention *attention, void *scratch) {
  Blocking blocking = choose_blocking(cpu, attention, scratch);
  int64_t heads = shape_count(&attention->output.heads);
  ThreadPool *pool = LEVEL(grid)(cpu->pool, heads * attention->query_count,
                                 attention->depth + attention->value_depth, attention->key_count, 1)
                         .pool;
  parallel_for(pool, heads * blocking.shares, run_task, &blocking);
}
