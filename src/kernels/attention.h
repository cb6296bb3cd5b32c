// Attention on f32: output = softmax(terms(queries * keys^T)) * values, for a batch of heads.
#pragma once

#include "base/tensor.h"
#include "kernels/level.h"

// A matrix for each head. All operands have as many heads, though perhaps under other axes.
typedef struct {
  const void *data;
  Shape heads;
  int64_t head_strides[MAX_RANK], row_stride, column_stride;
} HeadMatrices;

typedef enum {
  TERM_ADD,
  TERM_SUBTRACT,
  TERM_MULTIPLY,
  TERM_DIVIDE,
  TERM_TANH,       // As a soft cap has. Its operand is any single number, and is not used.
  TERM_KEEP_WHERE, // Of bools: the other scores become `fill`.
  TERM_FILL_WHERE,
} TermKind;

// What is done to the scores. The operand has as many rows in all as they have, in the same order,
// but may have its own number in each head: grouped queries share their keys. Its column stride is
// 0 or 1.
typedef struct {
  TermKind kind;
  HeadMatrices operand;
  int64_t head_rows;
  const float *fill;
  bool saturates; // An infinite result becomes the largest float of its sign.
} ScoreTerm;

enum { MAX_SCORE_TERMS = 6 };

typedef struct {
  int64_t query_count, key_count, depth, value_depth;
  // A row is one query, key or value. Those of the queries and of the output are dense.
  HeadMatrices queries, keys, values, output;
  // No key, and no value, is larger than these. 0 if it is not known: the kernel then reads them
  // all before it skips any.
  float key_bound, value_bound;
  int term_count;
  ScoreTerm terms[MAX_SCORE_TERMS];
} Attention;

enum { MIN_KEYS_TO_SKIP = 128 };

// Whether there are enough keys for that to pay, and a term that could hide some.
static inline bool may_skip_keys(const Attention *attention) {
  bool varies = false;
  for (int i = 0; i < attention->term_count; i++)
    varies |= attention->terms[i].operand.column_stride;
  return varies && attention->key_count >= MIN_KEYS_TO_SKIP;
}

// Whether the size of a score decides if it is hidden, as with a mask that is added.
static inline bool needs_key_bound(const Attention *attention) {
  bool needs = false;
  for (int i = 0; i < attention->term_count; i++)
    if (attention->terms[i].operand.column_stride)
      needs = attention->terms[i].kind < TERM_KEEP_WHERE;
  return needs;
}

// It is infinite unless all the numbers are finite.
DECLARE_TUNED(float, largest_magnitude, const float *data, int64_t count);
DECLARE_TUNED(size_t, attention_scratch, const Cpu *cpu, const Attention *attention);
DECLARE_TUNED(void, attention, const Cpu *cpu, const Attention *attention, void *scratch);
