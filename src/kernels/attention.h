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
  TERM_KEEP_WHERE, // Of bools: the other scores become `fill`.
  TERM_FILL_WHERE,
} TermKind;

// What is done to the scores. Its rows are the queries, and its column stride is 0 or 1.
typedef struct {
  TermKind kind;
  HeadMatrices operand;
  const float *fill;
} ScoreTerm;

enum { MAX_SCORE_TERMS = 5 };

typedef struct {
  int64_t query_count, key_count, depth, value_depth;
  // A row is one query, key or value. Those of the queries and of the output are dense.
  HeadMatrices queries, keys, values, output;
  int term_count;
  ScoreTerm terms[MAX_SCORE_TERMS];
} Attention;

DECLARE_TUNED(size_t, attention_scratch, const Cpu *cpu, const Attention *attention);
DECLARE_TUNED(void, attention, const Cpu *cpu, const Attention *attention, void *scratch);
