// TPU embeddings on virtual devices. The tables are variables of their own, which all replicas
// share.
//
// A batch waits in a queue for its replica, as three vectors for each feature, with an entry for
// each id: the id, the row of the activations that it adds to, and its weight over the combiner's
// divisor.
#pragma once

#include "dialects/exec/ids.h"
#include "dialects/tf/tf.h"
#include "wire/tpu_embedding.pb-c.h"

typedef struct {
  Arena *arena;
  Builder *builder;
  const Tf__EmbeddingConfig *config;
} Engine;

typedef struct {
  Value *ids, *rows, *weights;
} Entries;

// The batch of this replica: the next one, or `again` the one that it took last. One for each
// feature.
Entries *take_batch(const Engine *engine, bool again);
// The handle of a table's "parameters" or "accumulators".
Value *table_variable(const Engine *engine, const Tf__EmbeddingConfig__Table *table,
                      const char *slot);
// Replaces an op that sends gradients.
bool lower_gradients(const Engine *engine, Op *op);

// An op whose result has elements of that type. Its shape is inferred later.
static inline Value *engine_op(const Engine *engine, OpId id, DType dtype, Values operands) {
  Type type = type_unranked(type_of_dtype(engine->builder->context, dtype));
  return build(engine->builder, id, operands, type, NO_ATTRS);
}
#define TF_OP(engine, name, dtype, ...) engine_op(engine, OP_TF_##name, dtype, VALUES(__VA_ARGS__))

static inline Value *engine_int(const Engine *engine, int64_t value) {
  return tf_const_int(engine->builder, DT_I32, value);
}

// Each row of `matrix`, times its entry's weight.
static inline Value *weighted(const Engine *engine, Value *matrix, Value *weights) {
  return TF_OP(engine, Mul, DT_F32, matrix,
               tf_reshape(engine->builder, weights, DT_I32, INTS(DYNAMIC, 1)));
}
