// StableHLO's element-wise ops, as tfl ops.
#include "convert/stablehlo_to_tfl/legalize_hlo.h"
#include "rewrite/rule.h"

static bool is_complex(const Value *value) { return dtype_is_complex(type_dtype(value->type)); }

static bool compares(const Value *value, const char *direction) {
  return defined_by(value, OP_STABLEHLO_compare) &&
         hlo_has(value->op, "comparison_direction", direction) &&
         !hlo_has(value->op, "compare_type", "TOTALORDER");
}

static bool is_op_on(const Value *value, OpId id, const Value *first) {
  return defined_by(value, id) && op_operand(value->op, 0) == first;
}

static Value *second_of(const Value *value) { return op_operand(value->op, 1); }

static bool is_positive_constant(const Value *value) {
  Attr dense = hlo_splat_of(value);
  if (!dense && defined_by(value, OP_STABLEHLO_broadcast_in_dim)) value = op_operand(value->op, 0);
  if (!dense && !(dense = value_dense(value))) return false;
  for (int64_t i = 0; i < (dense->is_splat ? 1 : dense_count(dense)); i++)
    if (!(dense_float(dense, i) > 0)) return false;
  return true;
}

static bool is_sign_of(const Value *sign, const Value *x) {
  return is_op_on(sign, OP_STABLEHLO_sign, x) || (hlo_is_all(sign, 1) && is_positive_constant(x));
}

// Whether it is (x - r) / y, for the remainder r of x and y.
static bool is_exact_quotient(const Value *quotient, const Value *remainder) {
  const Value *x = op_operand(remainder->op, 0), *y = second_of(remainder);
  bool multiplies = defined_by(quotient, OP_STABLEHLO_multiply);
  if (!multiplies && !defined_by(quotient, OP_STABLEHLO_divide)) return false;
  const Value *multiple = op_operand(quotient->op, 0);
  if (!is_op_on(multiple, OP_STABLEHLO_subtract, x) || second_of(multiple) != remainder)
    return false;
  if (!multiplies) return second_of(quotient) == y;
  return hlo_splat_of(y) && hlo_is_all(second_of(quotient), 1 / dense_float(hlo_splat_of(y), 0));
}

static bool is_one_less(const Value *lower, const Value *x) {
  return (is_op_on(lower, OP_STABLEHLO_add, x) && hlo_is_all(second_of(lower), -1)) ||
         (is_op_on(lower, OP_STABLEHLO_subtract, x) && hlo_is_all(second_of(lower), 1));
}

static bool tests_negative(const Value *test, const Value *x) {
  return compares(test, "LT") && op_operand(test->op, 0) == x && hlo_is_all(second_of(test), 0);
}

static bool tests_signs_differ(const Value *test, const Value *x, const Value *y) {
  if (tests_negative(test, x)) return is_positive_constant(y);
  if (!compares(test, "NE")) return false;
  const Value *left = op_operand(test->op, 0), *right = second_of(test);
  return (tests_negative(left, x) && tests_negative(right, y)) ||
         (tests_negative(left, y) && tests_negative(right, x));
}

static Value *as_constant_if_splat(Builder *builder, Value *value) {
  Attr splat = hlo_splat_of(value);
  return splat && !value_dense(value) && has_static_shape(value)
             ? arith_constant(builder, attr_splat(value->type, dense_data(splat)))
             : value;
}

static Value *all_ones(Builder *builder, const Value *like) {
  return arith_constant(builder, attr_splat_int(type_with_dims(like->type, NO_INTS), -1));
}

static OpId comparison_for(const Op *op) {
  static const struct {
    const char *direction;
    OpId id;
  } comparisons[] = {{"EQ", OP_TFL_equal},   {"NE", OP_TFL_not_equal},
                     {"LT", OP_TFL_less},    {"LE", OP_TFL_less_equal},
                     {"GT", OP_TFL_greater}, {"GE", OP_TFL_greater_equal}};
  for (int i = 0; i < COUNT_OF(comparisons); i++)
    if (compares(op_result(op, 0), comparisons[i].direction)) return comparisons[i].id;
  return 0;
}

// The tfl op for one with two operands, or 0.
static OpId binary_for(const Op *op) {
  bool is_logic = type_dtype(operand_type(op, 0)) == DT_BOOL;
  switch (op->id) {
  case OP_STABLEHLO_add: return is_logic ? OP_TFL_logical_or : OP_TFL_add;
  case OP_STABLEHLO_subtract: return OP_TFL_sub;
  case OP_STABLEHLO_multiply: return is_logic ? OP_TFL_logical_and : OP_TFL_mul;
  case OP_STABLEHLO_divide: return OP_TFL_div;
  case OP_STABLEHLO_minimum: return is_logic ? OP_TFL_logical_and : OP_TFL_minimum;
  case OP_STABLEHLO_maximum: return is_logic ? OP_TFL_logical_or : OP_TFL_maximum;
  case OP_STABLEHLO_power: return OP_TFL_pow;
  case OP_STABLEHLO_atan2: return OP_TFL_atan2;
  case OP_STABLEHLO_remainder: return OP_TFL_floor_mod;
  case OP_STABLEHLO_and: return is_logic ? OP_TFL_logical_and : 0;
  case OP_STABLEHLO_or: return is_logic ? OP_TFL_logical_or : 0;
  case OP_STABLEHLO_xor: return is_logic ? OP_TFL_not_equal : OP_TFL_bitwise_xor;
  case OP_STABLEHLO_compare: return comparison_for(op);
  default: return OP_TFL_right_shift;
  }
}

static bool replace_with_binary(Builder *builder, Op *op, Value *x, Value *y) {
  OpId id = binary_for(op);
  if (!id) return false;
  Value *result = tfl_binary(builder, id, x, y);
  value_set_type(result, result_type(op, 0));
  return op_replace_with(op, result);
}

PATTERN(binary) { return replace_with_binary(builder, op, op_operand(op, 0), op_operand(op, 1)); }

// What the value is a broadcast of, if NumPy's rules give the same broadcast. Else NULL.
static Value *numpy_source(Arena *scratch, const Value *value) {
  Op *broadcast = defined_by(value, OP_STABLEHLO_broadcast_in_dim);
  if (!broadcast) return NULL;
  Ints axes = op_ints(scratch, broadcast, "broadcast_dimensions");
  for (int i = 0; i < axes.count; i++)
    if (axes.items[i] != value->type->rank - axes.count + i) return NULL;
  return op_operand(broadcast, 0);
}

PATTERN(broadcast_implicitly) {
  Value *x = op_operand(op, 0), *y = op_operand(op, 1), *source;
  if ((source = numpy_source(scratch, y))) return replace_with_binary(builder, op, x, source);
  return (source = numpy_source(scratch, x)) && replace_with_binary(builder, op, source, y);
}

#include "convert/stablehlo_to_tfl/elementwise.rules.inc"
