// Element-wise `exec` ops, as StableHLO.
#include <float.h>

#include "convert/exec_to_stablehlo/from_exec.h"

static bool is_unsigned(const Value *x) {
  return dtype_class(type_dtype(x->type)) == CLASS_UNSIGNED;
}

static bool shapes_broadcast(const Value *x, const Value *y) {
  return type_broadcast(x->type, y->type) != NULL;
}

static Value *within_width(Builder *builder, Value *distance) {
  distance = hlo_with_number(builder, OP_STABLEHLO_maximum, distance, 0);
  return hlo_with_number(builder, OP_STABLEHLO_minimum, distance,
                         dtype_bits(type_dtype(distance->type)) - 1);
}

// Whether a division that left that remainder has rounded its quotient up.
static Value *rounds_up(Builder *builder, Value *remainder, Value *divisor) {
  Value *zero = number(builder, divisor, 0), *is_negative = EXEC(builder, less, remainder, zero);
  Value *differs = EXEC(builder, xor, is_negative, EXEC(builder, less, divisor, zero));
  return EXEC(builder, and, differs, EXEC(builder, not_equal, remainder, zero));
}

#include "convert/exec_to_stablehlo/math.rules.inc"
