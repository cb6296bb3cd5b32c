// Lowers the builtins that LiteRT has taken from StableHLO.
#include "convert/tfl_to_exec/patterns.h"

// A constant list with a number for each axis, or NULL.
static Attr window_list_of(Arena *scratch, const Value *list) {
  Ints values;
  return value_ints(scratch, list, &values) ? attr_int_array(list->type->context, values) : NULL;
}

static Value *word(Builder *builder, int64_t value) {
  return exec_const(builder, attr_int_scalar(builder->context, DT_U32, value));
}

// Threefry-2x32 with 20 rounds (Salmon et al., 2011), for the `count` counters from `first`. It
// gives [count, 2] words.
static Value *threefry(Builder *builder, Value *key, Value *first, Value *count) {
  static const int rotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  Value *counters =
      EXEC(builder, add, as_type_of(builder, exec_iota(builder, count), first), first);
  Value *half = number(builder, key, 32), *keys[3], *x[2];
  for (int i = 0; i < 2; i++) {
    keys[i] = exec_cast(builder, i ? EXEC(builder, shift_right, key, half) : key, DT_U32);
    x[i] = exec_cast(builder, i ? EXEC(builder, shift_right, counters, half) : counters, DT_U32);
    x[i] = EXEC(builder, add, x[i], keys[i]);
  }
  keys[2] = EXEC(builder, xor, EXEC(builder, xor, keys[0], keys[1]), word(builder, 0x1BD11BDA));
  for (int round = 1; round <= 20; round++) {
    int distance = rotations[(round - 1) % COUNT_OF(rotations)], injection = round / 4;
    x[0] = EXEC(builder, add, x[0], x[1]);
    Value *high = EXEC(builder, shift_left, x[1], word(builder, distance));
    Value *low = EXEC(builder, shift_right, x[1], word(builder, 32 - distance));
    x[1] = EXEC(builder, xor, EXEC(builder, or, high, low), x[0]);
    if (round % 4) continue;
    x[0] = EXEC(builder, add, x[0], keys[injection % 3]);
    x[1] = EXEC(builder, add, x[1],
                EXEC(builder, add, keys[(injection + 1) % 3], word(builder, injection)));
  }
  Value *left = exec_column(builder, x[0]), *right = exec_column(builder, x[1]);
  return EXEC(builder, concat, exec_int(builder, 1), left, right);
}

// The state is a key, a counter and perhaps the upper half of Philox's counter, for which the key
// stands in otherwise. The result takes the generator's words in order.
PATTERN(random_bits) {
  Value *state = op_operand(op, 0);
  Type type = result_type(op, 1);
  bool is_philox = !attr_is_string(op_attr(op, "algorithm"), "THREEFRY");
  int64_t length = type_dim(state->type, 0), width = dtype_bits(type_dtype(type)) / 32;
  int64_t count = dim_multiply(type_element_count(type), width);
  if (count == DYNAMIC || !width || !has_rank(state, 1) || length < 2 || length > 2 + is_philox)
    return false;
  Value *key = exec_items(builder, state, 0, 1), *words;
  Value *blocks = exec_int(builder, divide_up(count, is_philox ? 4 : 2));
  if (is_philox) {
    Value *counter = EXEC(builder, gather, state, exec_ints(builder, INTS(1, length == 3 ? 2 : 0)),
                          exec_int(builder, 0));
    words = build(builder, OP_EXEC_random, VALUES(exec_ints(builder, INTS(count)), key, counter),
                  type_tensor(type_of_dtype(op->context, DT_U32), INTS(count)),
                  ATTRS({"distribution", attr_string(op->context, "uniform")}));
  } else {
    words = threefry(builder, key, exec_items(builder, state, 1, 2), blocks);
    words = exec_items(builder, exec_flatten(builder, words), 0, count);
  }
  Ints dims = width > 1 ? dims_concat(scratch, type->dims, INTS(width)) : type->dims;
  words = EXEC(builder, reshape, words, exec_ints(builder, dims));
  Value *steps = EXEC(builder, mul, exec_ints(builder, SUBLIST(INTS(0, 1, 0), 0, length)), blocks);
  Value *next = EXEC(builder, add, state, as_type_of(builder, steps, state));
  return op_replace(op,
                    VALUES(next, build(builder, OP_EXEC_bitcast, VALUES(words), type, NO_ATTRS)));
}

#include "convert/tfl_to_exec/stablehlo.rules.inc"
