// Lowers the ops that draw random numbers.
#include "convert/tf_to_exec/random.h"

// TensorFlow's numbers for its algorithms. On a CPU, its choice is Philox.
enum { PHILOX = 1, THREE_FRY = 2 };

void require_philox(Builder *builder, Value *algorithm) {
  exec_assert(builder, EXEC(builder, not_equal, algorithm, number(builder, algorithm, THREE_FRY)),
              "the ThreeFry generator is not supported");
}

Values random_blocks(Builder *builder, const Op *op, Value *blocks) {
  return build_op(builder, OP_EXEC_random_stream, VALUES(blocks), NO_TYPES,
                  ATTRS({"seed", op_attr(op, "seed")}, {"seed2", op_attr(op, "seed2")}))
      ->results;
}

Values random_stream(Builder *builder, const Op *op, Value *shape) {
  Value *count = exec_reduce_all(builder, as_i64(builder, shape), "mul");
  return random_blocks(builder, op, EXEC(builder, mul, count, exec_int(builder, 256)));
}

Value *blocks_for_words(Builder *builder, Value *count, int offset) {
  Value *padded = EXEC(builder, add, as_i64(builder, count), exec_int(builder, offset + 3));
  return EXEC(builder, div, padded, exec_int(builder, 4));
}

// Each row has whole blocks, and each sample two words.
static Values categories_stream(Builder *builder, const Op *op, Value *logits, Value *count) {
  Value *rows = exec_dim(builder, logits, 0), *blocks = blocks_for_words(builder, count, 0);
  return random_stream(builder, op, exec_join(builder, VALUES(rows, blocks, exec_int(builder, 8))));
}

Values scrambled_seed(Builder *builder, Value *seed) {
  return build_op(builder, OP_EXEC_random_key, VALUES(seed), NO_TYPES, NO_ATTRS)->results;
}

Value *drawn(Builder *builder, Value *shape, Values source, const char *distribution, DType dtype) {
  return build(builder, OP_EXEC_random, VALUES(shape, source.items[0], source.items[1]),
               type_unranked(type_of_dtype(builder->context, dtype)),
               ATTRS({"distribution", attr_string(builder->context, distribution)}));
}

Value *drawn_integers(Builder *builder, Value *shape, Values source, Value *low, Value *high) {
  exec_assert(builder, EXEC(builder, less, low, high), "the range of random integers is empty");
  Value *bits = drawn(builder, shape, source, "uniform", has_dtype(low, DT_I32) ? DT_U32 : DT_U64);
  Value *range = as_type_of(builder, EXEC(builder, sub, high, low), bits);
  return EXEC(builder, add, as_type_of(builder, EXEC(builder, rem, bits, range), low), low);
}

static Value *categories(Builder *builder, Value *logits, Value *shape, Values source) {
  Context *context = builder->context;
  Value *chances = EXEC(builder, softmax, exec_cast(builder, logits, DT_F64));
  Value *limits = build(builder, OP_EXEC_scan, VALUES(chances, exec_int(builder, 1)), NULL,
                        ATTRS({"combiner", attr_string(context, "add")}));
  Value *draws = drawn(builder, shape, source, "uniform", DT_F64);
  return build(builder, OP_EXEC_search_sorted, VALUES(limits, draws), NULL,
               ATTRS({"right", attr_bool(context, true)}));
}

#include "convert/tf_to_exec/random.rules.inc"
