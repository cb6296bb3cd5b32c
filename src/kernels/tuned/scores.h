// The terms of attention, and the keys that they hide.
//
// Keys at either end that the terms hide from a whole block of queries are skipped, if that changes
// nothing: their weights would be exactly 0, and their values are finite. For the first, the terms
// are applied to the bounds of a score, which the sizes of the queries and keys give.
#pragma once

#include "kernels/attention.h"
#include "kernels/geometry.h"
#include "kernels/tuned/vector.h"

enum { MAX_BLOCK_ROWS = 6 * TILE_ROWS };

INLINE const void *matrix_at(const HeadMatrices *matrices, int64_t head, int64_t item_size) {
  return (const char *)matrices->data +
         strided_offset(&matrices->heads, matrices->head_strides, head) * item_size;
}

INLINE Span span_union(Span a, Span b) {
  return (Span){min_int(a.start, b.start), max_int(a.end, b.end)};
}

// Each term's row for each query of a block.
typedef struct {
  const char *rows[MAX_SCORE_TERMS][MAX_BLOCK_ROWS];
} TermRows;

void LEVEL(find_term_rows)(const Attention *attention, int64_t head, Span queries, TermRows *terms);
// To the scores of those rows of the block, for those keys.
void LEVEL(apply_terms)(const Attention *attention, const TermRows *terms, Span rows, Span keys,
                        float *scores, int64_t stride);

typedef struct {
  Span keys;          // It starts at a multiple of LANES, and is not empty.
  float hidden_bound; // No other key has a larger score. The caller checks that it has no weight.
} VisibleKeys;

// For one head.
typedef struct {
  const Attention *attention;
  int64_t head;
  bool may_skip, has_finite_values;
  float score_bound;
  float *scores; // Room for one row.
} KeySearch;

KeySearch LEVEL(start_key_search)(const Attention *attention, int64_t head, float *scores);
VisibleKeys LEVEL(visible_keys)(KeySearch *search, Span block);
