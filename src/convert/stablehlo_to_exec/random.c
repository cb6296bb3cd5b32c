// Lowers StableHLO's rng_bit_generator, as XLA computes it on the CPU, where the default is Philox.
//
// The state is a key and a counter of 64 or 128 bits. A counter of 64 has the key as its upper
// half.
#include "convert/stablehlo_to_exec/patterns.h"

static bool replace_with_philox(Builder *builder, Op *op, Value *shape) {
  Value *state = op_operand(op, 0), *bits = op_result(op, 1);
  int64_t length = type_element_count(state->type), width = dtype_bits(type_dtype(bits->type));
  if (!hlo_attr_is(op_attr(op, "rng_algorithm"), "rng_algorithm") ||
      hlo_has(op, "rng_algorithm", "THREE_FRY") || !has_dtype(state, DT_U64) ||
      !has_rank(state, 1) || length < 2 || length > 3 || !has_integers(bits) || width < 32)
    return false;
  Value *key = exec_items(builder, state, 0, 1), *low = exec_items(builder, state, 1, 2);
  Value *high = length == 3 ? exec_items(builder, state, 2, 3) : key, *first = exec_int(builder, 0);
  bits = build(builder, OP_EXEC_random, VALUES(shape, key, EXEC(builder, concat, first, low, high)),
               bits->type, ATTRS({"distribution", attr_string(op->context, "uniform")}));
  Value *count = exec_reduce_all(builder, as_i64(builder, shape), "mul");
  int64_t per_block = 128 / width;
  Value *blocks = EXEC(builder, div, EXEC(builder, add, count, exec_int(builder, per_block - 1)),
                       exec_int(builder, per_block));
  Value *next = EXEC(builder, add, low, as_type_of(builder, blocks, state));
  Value *carry = as_type_of(builder, EXEC(builder, less, next, low), state);
  state = length == 3 ? EXEC(builder, concat, first, key, next, EXEC(builder, add, high, carry))
                      : EXEC(builder, concat, first, key, next);
  return replace_custom_call(builder, op, VALUES(state, bits));
}

PATTERN(random_bits) {
  return replace_with_philox(builder, op, exec_ints(builder, result_type(op, 1)->dims));
}

PATTERN(dynamic_random_bits) {
  return str_is(op_string(op, "call_target_name"), "stablehlo.dynamic_rng_bit_generator") &&
         op->operands.count >= 2 && op->results.count == 2 && has_only_ranked_numbers(op) &&
         replace_with_philox(builder, op, op_operand(op, 1));
}

#include "convert/stablehlo_to_exec/random.rules.inc"
