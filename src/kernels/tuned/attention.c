// Attention as one kernel. A task packs the keys and the values of one head, and then takes a block
// of queries at a time: their scores, their softmax and their share of the output, while the scores
// stay in the cache. The rows are divided by their sums last, where they are short.
//
// Keys at either end that the terms hide from a whole block are skipped, if that changes nothing:
// their weights would be exactly 0, and their values are finite. For the first, the terms are
// applied to the bounds of a score, which the lengths of the queries and keys give.
#include "kernels/attention.h"

#include "kernels/tuned/dots.h"
#include "kernels/tuned/functions.h"
#include "kernels/tuned/gemm.h"

enum { MAX_BLOCK_ROWS = 6 * TILE_ROWS, SCORES_SIZE = 96 << 10, MIN_SKIPPED_KEYS = 4 * LANES };
enum { SCORES_IN_L1 = 4 << 10 };
static const float HIDDEN = -2000;   // A score below this probably has no weight,
static const float NO_WEIGHT = -110; // and one so far below its row's largest has none.

typedef struct {
  const Attention *attention;
  bool has_dots, packs_values;
  int64_t block_rows, shares; // The blocks of a head are dealt out to that many tasks.
  int64_t scores_stride, values_offset, scores_offset, task_size;
  float *scratch;
} Blocking;

static Blocking choose_blocking(const Cpu *cpu, const Attention *attention, float *scratch) {
  int64_t queries = attention->query_count, keys = attention->key_count;
  Blocking blocking = {attention, .scores_stride = odd_lines(keys), .scratch = scratch};
  blocking.has_dots = queries <= MAX_DOT_ROWS && attention->keys.column_stride == 1;
  blocking.packs_values =
      queries > TILE_ROWS || attention->values.column_stride != 1 || attention->value_depth % LANES;
  int64_t most = min_int(max_int(SCORES_SIZE / keys, 2 * TILE_ROWS), MAX_BLOCK_ROWS);
  blocking.block_rows = min_int(even_step(queries, most, TILE_ROWS), MAX_BLOCK_ROWS);
  int64_t threads = thread_pool_size(cpu->pool), heads = shape_count(&attention->output.heads);
  blocking.shares = heads % threads && heads < 8 * threads ? threads : 1;
  blocking.shares = min_int(blocking.shares, divide_up(queries, blocking.block_rows));
  blocking.values_offset =
      blocking.has_dots ? 0 : round_up(panels_size(attention->depth, keys), 16);
  blocking.scores_offset = blocking.values_offset;
  if (blocking.packs_values)
    blocking.scores_offset += round_up(panels_size(keys, attention->value_depth), 16);
  blocking.task_size = blocking.scores_offset + blocking.block_rows * blocking.scores_stride;
  return blocking;
}

typedef struct {
  const Blocking *blocking;
  const float *queries, *keys, *values;
  float *output, *scores;
  const char *terms[MAX_SCORE_TERMS];
  Panels packed_keys, packed_values;
  bool may_skip, has_checked_values;
  float score_bound;
} Head;

static bool is_mask(const ScoreTerm *term) { return term->kind >= TERM_KEEP_WHERE; }

// One term, on the scores of those queries for those keys.
INLINE void apply_term(TermKind kind, const Head *head, int index, Span queries, Span keys,
                       float *scores) {
  const ScoreTerm *term = &head->blocking->attention->terms[index];
  const bool varies = term->operand.column_stride, masks = kind >= TERM_KEEP_WHERE;
  const int64_t row_size = term->operand.row_stride * (masks ? 1 : 4), count = span_size(keys);
  const int64_t stride = head->blocking->scores_stride;
  const Floats fill = v_splat(masks ? *term->fill : 0);
  const char *row = head->terms[index] + queries.start * row_size;
  for (; queries.start < queries.end; queries.start++, row += row_size, scores += stride) {
    Floats operand = masks ? (Floats)((Lanes){0} + *row) : v_splat(*(const float *)row);
    FOR_VECTORS(count, {
      if (varies)
        operand = masks ? v_load_bytes(row + keys.start + i, left)
                        : v_load_part((const float *)row + keys.start + i, left);
      Floats x = v_load(scores + i);
      v_store(scores + i, kind == TERM_ADD          ? x + operand
                          : kind == TERM_SUBTRACT   ? x - operand
                          : kind == TERM_MULTIPLY   ? x * operand
                          : kind == TERM_DIVIDE     ? x / operand
                          : kind == TERM_KEEP_WHERE ? v_select((Lanes)operand != 0, x, fill)
                                                    : v_select((Lanes)operand != 0, fill, x));
    });
  }
}

static void apply_terms(const Head *head, Span queries, Span keys, float *scores) {
  const Attention *attention = head->blocking->attention;
  for (int i = 0; i < attention->term_count; i++) switch (attention->terms[i].kind) {
#define CASE(kind)                                                                                 \
  case kind: apply_term(kind, head, i, queries, keys, scores); break;
      CASE(TERM_ADD)
      CASE(TERM_SUBTRACT)
      CASE(TERM_MULTIPLY)
      CASE(TERM_DIVIDE)
      CASE(TERM_KEEP_WHERE)
      CASE(TERM_FILL_WHERE)
    }
}

// Of the rows of a matrix. It is not finite unless all the elements are.
static float largest_magnitude(const float *data, const HeadMatrices *matrix, int64_t rows,
                               int64_t columns) {
  int64_t stride = matrix->row_stride, swapped = rows;
  if (matrix->column_stride != 1) {
    if (stride != 1) return INFINITY;
    stride = matrix->column_stride, rows = columns, columns = swapped;
  }
  Lanes largest = {0}; // As integers, infinity and NaN come after all else.
  for (int64_t row = 0; row < rows; row++)
    for (int64_t i = 0; i < columns; i += LANES) {
      Lanes bits = (Lanes)v_abs(v_load_part(data + row * stride + i, columns - i));
      largest = (Lanes)v_select(bits > largest, (Floats)bits, (Floats)largest);
    }
  return v_any(largest >= 0x7f800000) ? INFINITY : v_max_across((Floats)largest)[0];
}

// Whether the term is a mask that hides all those keys from the query.
static bool masks_all(const ScoreTerm *term, const char *row, Span keys) {
  uint8_t visible = 0, hiding = term->kind == TERM_FILL_WHERE;
  _Pragma("omp simd reduction(| : visible)") for (int64_t i = keys.start; i < keys.end; i++)
      visible |= (row[i] != 0) ^ hiding;
  return !visible;
}

// The largest score that the query can have for those keys, or NaN. It overwrites the scores.
static float upper_bound(const Head *head, int64_t query, Span keys) {
  const Attention *attention = head->blocking->attention;
  const int last = attention->term_count - 1;
  const ScoreTerm *term = &attention->terms[last];
  if (is_mask(term) && term->operand.column_stride)
    return masks_all(term, head->terms[last] + query * term->operand.row_stride, keys) ? *term->fill
                                                                                       : NAN;
  Floats most = v_splat(-INFINITY);
  for (int sign = isinf(head->score_bound) ? 1 : -1; sign <= 1; sign += 2) {
    fill_floats(head->scores, isinf(head->score_bound) ? NAN : (float)sign * head->score_bound,
                round_up(span_size(keys), LANES));
    apply_terms(head, (Span){query, query + 1}, keys, head->scores);
    for (int64_t i = 0; i < span_size(keys); i += LANES)
      most = v_maximum(most, v_keep_part(v_load(head->scores + i), span_size(keys) - i, -INFINITY));
  }
  return v_any(v_is_nan(most)) ? NAN : v_max_across(most)[0];
}

// Whether those keys look hidden from the query. If so, raises `bound` to their scores.
static bool are_hidden(const Head *head, int64_t query, Span keys, float *bound) {
  float own = span_size(keys) ? upper_bound(head, query, keys) : -INFINITY;
  if (own < HIDDEN) *bound = fmaxf(*bound, own);
  return own < HIDDEN;
}

// The keys from the first to the last group that the query may see. There is at least one group.
static Span keys_of_query(const Head *head, int64_t query, float *bound) {
  Span keys = {0, head->blocking->attention->key_count};
  for (int64_t last; (last = (keys.end - 1) / MIN_SKIPPED_KEYS * MIN_SKIPPED_KEYS) &&
                     are_hidden(head, query, (Span){last, keys.end}, bound);)
    keys.end = last;
  while (keys.start + MIN_SKIPPED_KEYS < keys.end &&
         are_hidden(head, query, span_at(keys.start, MIN_SKIPPED_KEYS, keys.end), bound))
    keys.start += MIN_SKIPPED_KEYS;
  return keys;
}

static Span visible_keys(Head *head, Span queries, float *bound) {
  const Attention *attention = head->blocking->attention;
  const Span all = {0, attention->key_count};
  if (!head->may_skip) return all;
  bool rows_differ = false;
  for (int i = 0; i < attention->term_count; i++)
    rows_differ |= attention->terms[i].operand.row_stride;
  Span keys = keys_of_query(head, queries.end - 1, bound);
  for (int64_t query = queries.start; rows_differ && query < queries.end - 1; query++) {
    if (are_hidden(head, query, (Span){0, keys.start}, bound) &&
        are_hidden(head, query, (Span){keys.end, all.end}, bound))
      continue;
    Span own = keys_of_query(head, query, bound);
    keys = (Span){min_int(keys.start, own.start), max_int(keys.end, own.end)};
  }
  if (span_size(keys) < all.end && !head->has_checked_values) {
    head->has_checked_values = true;
    head->may_skip = isfinite(
        largest_magnitude(head->values, &attention->values, all.end, attention->value_depth));
  }
  return head->may_skip ? keys : all;
}

static void compute_scores(const Head *head, Span queries, Span keys) {
  const Attention *attention = head->blocking->attention;
  Rows rows = {head->queries + queries.start * attention->queries.row_stride, span_size(queries),
               attention->queries.row_stride};
  int64_t key_stride = attention->keys.row_stride;
  if (head->blocking->has_dots) {
    LEVEL(dot_products)
    (rows, (Rows){head->keys + keys.start * key_stride, span_size(keys), key_stride},
     attention->depth, head->scores, head->blocking->scores_stride, 1);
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
  gemm.b.data += keys.start / LANES * gemm.b.panel_stride;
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
static bool attend(const Head *head, Span queries, Span keys, float hidden_bound) {
  const Attention *attention = head->blocking->attention;
  const int64_t stride = head->blocking->scores_stride,
                output_stride = attention->output.row_stride;
  compute_scores(head, queries, keys);
  float largest[MAX_BLOCK_ROWS], sums[MAX_BLOCK_ROWS];
  // Short rows go through each stage together, so that none waits for its own maximum or sum.
  const int64_t step = max_int(SCORES_IN_L1 / span_size(keys), 2);
  for (int64_t first = 0; first < span_size(queries); first += step) {
    Span rows = span_at(first, step, span_size(queries));
    apply_terms(head, (Span){queries.start + rows.start, queries.start + rows.end}, keys,
                head->scores + first * stride);
    for (int64_t i = rows.start; i < rows.end; i++) {
      largest[i] = largest_score(head->scores + i * stride, span_size(keys));
      if (span_size(keys) < attention->key_count && !(hidden_bound - largest[i] < NO_WEIGHT))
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
  gemm.b.data += keys.start * gemm.b.depth_stride;
  LEVEL(gemm)(&gemm);
  for (int64_t i = 0; i < gemm.rows; i++)
    for (int64_t j = 0; j < gemm.columns; j += LANES) {
      float *output = gemm.output + i * output_stride + j;
      v_store_part(output, v_load_part(output, gemm.columns - j) * (1 / sums[i]), gemm.columns - j);
    }
  return true;
}

static const void *matrix_at(const HeadMatrices *matrices, int64_t head, int64_t size) {
  return (const char *)matrices->data +
         strided_offset(&matrices->heads, matrices->head_strides, head) * size;
}

static Panels pack(const float *data, int64_t depth, int64_t columns, int64_t depth_stride,
                   int64_t column_stride, float *to) {
  FilterSource source = {
      {1, 1, depth, columns, 1}, data, .input_stride = depth_stride, column_stride};
  LEVEL(pack_panels)(&source, (Span){0, columns}, to);
  return packed_panels(to, depth);
}

static Head open_head(const Blocking *blocking, int64_t index, float *scratch) {
  const Attention *attention = blocking->attention;
  const HeadMatrices *keys = &attention->keys, *values = &attention->values;
  Head head = {blocking,
               matrix_at(&attention->queries, index, 4),
               matrix_at(keys, index, 4),
               matrix_at(values, index, 4),
               (float *)matrix_at(&attention->output, index, 4),
               scratch + blocking->scores_offset,
               .score_bound = INFINITY};
  bool needs_bound = false;
  for (int i = 0; i < attention->term_count; i++) {
    const ScoreTerm *term = &attention->terms[i];
    head.terms[i] = matrix_at(&term->operand, index, is_mask(term) ? 1 : 4);
    head.may_skip |= term->operand.column_stride && attention->key_count >= 2 * MIN_SKIPPED_KEYS;
    if (term->operand.column_stride) needs_bound = !is_mask(term);
  }
  if (head.may_skip && needs_bound)
    head.score_bound = (float)attention->depth *
                       largest_magnitude(head.queries, &attention->queries, attention->query_count,
                                         attention->depth) *
                       largest_magnitude(head.keys, keys, attention->key_count, attention->depth);
  if (!blocking->has_dots)
    head.packed_keys = pack(head.keys, attention->depth, attention->key_count, keys->column_stride,
                            keys->row_stride, scratch);
  head.packed_values =
      blocking->packs_values
          ? pack(head.values, attention->key_count, attention->value_depth, values->row_stride,
                 values->column_stride, scratch + blocking->values_offset)
          : (Panels){head.values, LANES, values->row_stride, ARITHMETIC_F32};
  return head;
}

static void run_task(void *context, int64_t task, int slot) {
  const Blocking *blocking = context;
  const Attention *attention = blocking->attention;
  Head head =
      open_head(blocking, task / blocking->shares, blocking->scratch + slot * blocking->task_size);
  for (int64_t row = task % blocking->shares * blocking->block_rows; row < attention->query_count;
       row += blocking->shares * blocking->block_rows) {
    Span queries = span_at(row, blocking->block_rows, attention->query_count);
    float hidden_bound = -INFINITY;
    Span keys = visible_keys(&head, queries, &hidden_bound);
    if (!attend(&head, queries, keys, hidden_bound))
      attend(&head, queries, (Span){0, attention->key_count}, 0);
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
