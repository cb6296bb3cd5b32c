#include "kernels/tuned/scores.h"

#include "kernels/tuned/bytes.h"
#include "kernels/tuned/functions.h"

static const float HIDDEN = -2000; // A score below this probably has no weight.

static bool is_mask(const ScoreTerm *term) { return term->kind >= TERM_KEEP_WHERE; }

void LEVEL(find_term_rows)(const Attention *attention, int64_t head, Span queries,
                           TermRows *terms) {
  const int64_t first = head * attention->query_count + queries.start;
  for (int i = 0; i < attention->term_count; i++) {
    const ScoreTerm *term = &attention->terms[i];
    const int64_t size = is_mask(term) ? 1 : 4;
    int64_t own_head = first / term->head_rows, row = first % term->head_rows;
    for (int64_t done = 0; done < span_size(queries); own_head++, row = 0)
      for (const char *matrix = matrix_at(&term->operand, own_head, size);
           row < term->head_rows && done < span_size(queries); row++)
        terms->rows[i][done++] = matrix + row * term->operand.row_stride * size;
  }
}

INLINE void apply_term(TermKind kind, bool saturates, const ScoreTerm *term, const char *const *own,
                       Span rows, Span keys, float *scores, int64_t stride) {
  const bool varies = term->operand.column_stride, masks = kind >= TERM_KEEP_WHERE;
  const int64_t count = span_size(keys);
  const Floats fill = v_splat(masks ? *term->fill : 0);
  for (; rows.start < rows.end; rows.start++, scores += stride) {
    const char *row = own[rows.start];
    Floats operand = masks ? (Floats)((Lanes){0} + *row) : v_splat(*(const float *)row);
    FOR_VECTORS(count, {
      if (varies)
        operand = masks ? v_load_bytes(row + keys.start + i, left)
                        : v_load_part((const float *)row + keys.start + i, left);
      Floats x = v_load(scores + i);
      x = kind == TERM_ADD          ? x + operand
          : kind == TERM_SUBTRACT   ? x - operand
          : kind == TERM_MULTIPLY   ? x * operand
          : kind == TERM_DIVIDE     ? x / operand
          : kind == TERM_TANH       ? v_tanh(x)
          : kind == TERM_KEEP_WHERE ? v_select((Lanes)operand != 0, x, fill)
                                    : v_select((Lanes)operand != 0, fill, x);
      v_store(scores + i, !masks && saturates ? v_saturate(x) : x);
    });
  }
}

void LEVEL(apply_terms)(const Attention *attention, const TermRows *terms, Span rows, Span keys,
                        float *scores, int64_t stride) {
  for (int i = 0; i < attention->term_count; i++) {
    const ScoreTerm *term = &attention->terms[i];
    switch (term->kind) {
#define CASE(kind)                                                                                 \
  case kind:                                                                                       \
    if (term->saturates)                                                                           \
      apply_term(kind, true, term, terms->rows[i], rows, keys, scores, stride);                    \
    else                                                                                           \
      apply_term(kind, false, term, terms->rows[i], rows, keys, scores, stride);                   \
    break;
      CASE(TERM_ADD)
      CASE(TERM_SUBTRACT)
      CASE(TERM_MULTIPLY)
      CASE(TERM_DIVIDE)
      CASE(TERM_TANH)
      CASE(TERM_KEEP_WHERE)
      CASE(TERM_FILL_WHERE)
    }
  }
}

// It is not finite unless all the elements are.
static float largest_in_rows(const float *data, int64_t rows, int64_t columns, int64_t stride) {
  Floats largest = {0}; // As integers, infinity and NaN come after all else.
  for (int64_t row = 0; row < rows; row++)
    FOR_VECTORS(columns,
                largest = v_max_signed(largest, v_abs(v_load_part(data + row * stride + i, left))));
  return v_any((Lanes)largest >= 0x7f800000) ? INFINITY : v_max_across(largest)[0];
}

float LEVEL(largest_magnitude)(const float *data, int64_t count) {
  return largest_in_rows(data, 1, count, 0);
}

static float largest_in_head(const HeadMatrices *matrices, int64_t head, int64_t rows,
                             int64_t columns) {
  const float *data = matrix_at(matrices, head, 4);
  if (matrices->column_stride == 1)
    return largest_in_rows(data, rows, columns, matrices->row_stride);
  // NOLINTNEXTLINE(readability-suspicious-call-argument)
  return matrices->row_stride == 1 ? largest_in_rows(data, columns, rows, matrices->column_stride)
                                   : INFINITY;
}

KeySearch LEVEL(start_key_search)(const Attention *attention, int64_t head, float *scores) {
  KeySearch search = {attention,
                      head,
                      may_skip_keys(attention) && isfinite(attention->value_bound),
                      attention->value_bound != 0,
                      INFINITY,
                      scores};
  if (!search.may_skip || !needs_key_bound(attention)) return search;
  float largest_key =
      attention->key_bound
          ? attention->key_bound
          : largest_in_head(&attention->keys, head, attention->key_count, attention->depth);
  search.score_bound =
      (float)attention->depth * largest_key *
      largest_in_head(&attention->queries, head, attention->query_count, attention->depth);
  return search;
}

// Whether the term is a mask that hides all those keys from the query.
static bool masks_all(const ScoreTerm *term, const char *row, Span keys) {
  const Lanes hiding = (Lanes)v_splat_byte(term->kind == TERM_FILL_WHERE);
  const int64_t size = sizeof(Floats);
  Lanes visible = {0};
  if (span_size(keys) < size) {
    for (int64_t i = keys.start; i < keys.end; i++) visible[0] |= row[i] ^ (char)hiding[0];
    return !visible[0];
  }
  // The last vector overlaps the one before it.
  for (int64_t i = keys.start; i < keys.end; i += size)
    visible |= (Lanes)v_load_byte_run(row + min_int(i, keys.end - size), size) ^ hiding;
  return !v_any(visible != 0);
}

// The queries of one block.
typedef struct {
  const KeySearch *search;
  TermRows terms;
  float hidden_bound;
} Queries;

// The largest score that the query can have for those keys, or NaN.
static float upper_bound(const Queries *queries, int64_t query, Span keys) {
  const KeySearch *search = queries->search;
  const Attention *attention = search->attention;
  const int last = attention->term_count - 1;
  const ScoreTerm *term = &attention->terms[last];
  if (is_mask(term) && term->operand.column_stride)
    return masks_all(term, queries->terms.rows[last][query], keys) ? *term->fill : NAN;
  Floats most = v_splat(-INFINITY);
  for (int sign = isinf(search->score_bound) ? 1 : -1; sign <= 1; sign += 2) {
    fill_floats(search->scores,
                isinf(search->score_bound) ? NAN : (float)sign * search->score_bound,
                round_up(span_size(keys), LANES));
    LEVEL(apply_terms)
    (attention, &queries->terms, (Span){query, query + 1}, keys, search->scores, 0);
    for (int64_t i = 0; i < span_size(keys); i += LANES)
      most =
          v_maximum(most, v_keep_part(v_load(search->scores + i), span_size(keys) - i, -INFINITY));
  }
  return v_any(v_is_nan(most)) ? NAN : v_max_across(most)[0];
}

// Whether those keys look hidden from the query. If so, raises the bound to their scores.
static bool are_hidden(Queries *queries, int64_t query, Span keys) {
  float own = span_size(keys) ? upper_bound(queries, query, keys) : -INFINITY;
  if (own < HIDDEN) queries->hidden_bound = fmaxf(queries->hidden_bound, own);
  return own < HIDDEN;
}

// From the first to the last vector of keys that the query may see, in large steps and then small.
static Span keys_of_query(Queries *queries, int64_t query) {
  Span keys = {0, queries->search->attention->key_count};
  for (int64_t step = 16 * LANES; step >= LANES; step /= 4) {
    for (int64_t last; (last = (keys.end - 1) / step * step) > keys.start &&
                       are_hidden(queries, query, (Span){last, keys.end});)
      keys.end = last;
    while (keys.start + step < keys.end &&
           are_hidden(queries, query, (Span){keys.start, keys.start + step}))
      keys.start += step;
  }
  return keys;
}

static bool has_terms_of_next(const Queries *queries, int64_t query) {
  for (int i = 0; i < queries->search->attention->term_count; i++)
    if (queries->terms.rows[i][query] != queries->terms.rows[i][query + 1]) return false;
  return true;
}

VisibleKeys LEVEL(visible_keys)(KeySearch *search, Span block) {
  const Attention *attention = search->attention;
  const Span all = {0, attention->key_count};
  if (!search->may_skip) return (VisibleKeys){all, 0};
  Queries queries;
  queries.search = search, queries.hidden_bound = -INFINITY;
  LEVEL(find_term_rows)(attention, search->head, block, &queries.terms);
  Span keys = keys_of_query(&queries, span_size(block) - 1);
  for (int64_t query = 0; query < span_size(block) - 1; query++)
    if (!has_terms_of_next(&queries, query) &&
        !(are_hidden(&queries, query, (Span){0, keys.start}) &&
          are_hidden(&queries, query, (Span){keys.end, all.end})))
      keys = span_union(keys, keys_of_query(&queries, query));
  if (span_size(keys) < all.end && !search->has_finite_values)
    search->may_skip = search->has_finite_values = isfinite(
        largest_in_head(&attention->values, search->head, all.end, attention->value_depth));
  return (VisibleKeys){search->may_skip ? keys : all, queries.hidden_bound};
}
