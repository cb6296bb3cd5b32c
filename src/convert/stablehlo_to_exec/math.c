// Lowers StableHLO's element-wise ops.
#include "base/floats.h"
#include "convert/stablehlo_to_exec/patterns.h"

static bool may_be_zero(const Value *x) { return !hlo_splat_of(x) || hlo_is_all(x, 0); }

static Value *is_zero(Builder *builder, Value *x) {
  return EXEC(builder, equal, x, number(builder, x, 0));
}

static Value *nonzero(Builder *builder, Value *x) {
  return EXEC(builder, select, is_zero(builder, x), number(builder, x, 1), x);
}

static int bits_of(const Value *x) { return dtype_bits(type_dtype(x->type)); }

static DType integer_dtype(Context *context, int bits, Signedness signedness) {
  return type_integer(context, bits, bits == 1 ? SIGNLESS : signedness)->dtype;
}

static Value *exact_int(Builder *builder, const Value *like, uint64_t bits) {
  return exec_const(builder, attr_splat_int(type_with_dims(like->type, NO_INTS), (int64_t)bits));
}

PATTERN(compare) {
  static const struct {
    const char *direction;
    OpId id;
    bool is_mirrored;
  } forms[] = {{"EQ", OP_EXEC_equal, false},      {"NE", OP_EXEC_not_equal, false},
               {"LT", OP_EXEC_less, false},       {"GT", OP_EXEC_less, true},
               {"LE", OP_EXEC_less_equal, false}, {"GE", OP_EXEC_less_equal, true}};
  Value *sides[2] = {op_operand(op, 0), op_operand(op, 1)};
  for (int i = 0; i < 2 && hlo_has(op, "compare_type", "TOTALORDER"); i++)
    sides[i] = total_order_key(builder, sides[i]);
  int form = 0;
  while (!hlo_has(op, "comparison_direction", forms[form].direction)) form++;
  int first = forms[form].is_mirrored;
  return op_replace_with(
      op, build(builder, forms[form].id, VALUES(sides[first], sides[!first]), NULL, NO_ATTRS));
}

// The distance has no sign, and shifts out every bit once it reaches the width.
PATTERN(shift) {
  Value *x = op_operand(op, 0);
  int bits = bits_of(x);
  DType natural = integer_dtype(op->context, bits, UNSIGNED);
  Value *distance = exec_cast(builder, op_operand(op, 1), natural), *result;
  Value *most = number(builder, distance, bits - 1);
  if (op->id == OP_STABLEHLO_shift_right_arithmetic) {
    Value *bounded = EXEC(builder, min, distance, most);
    Value *signed_x = exec_cast(builder, x, integer_dtype(op->context, bits, SIGNLESS));
    result = EXEC(builder, shift_right, signed_x, as_type_of(builder, bounded, signed_x));
  } else {
    OpId id = op->id == OP_STABLEHLO_shift_left ? OP_EXEC_shift_left : OP_EXEC_shift_right;
    result = build(builder, id, VALUES(exec_cast(builder, x, natural), distance), NULL, NO_ATTRS);
    Attr known = hlo_splat_of(op_operand(op, 1));
    if (!known || (uint64_t)dense_int(known, 0) >= (uint64_t)bits) {
      Value *is_gone = EXEC(builder, less, most, distance);
      result = EXEC(builder, select, is_gone, number(builder, result, 0), result);
    }
  }
  return op_replace_with(op, as_type_of(builder, result, x));
}

// Copies the highest set bit into all below it, and counts the others.
PATTERN(count_leading_zeros) {
  Value *x = op_operand(op, 0);
  Value *smeared = exec_cast(builder, x, integer_dtype(op->context, bits_of(x), UNSIGNED));
  for (int distance = 1; distance < bits_of(x); distance *= 2)
    smeared = EXEC(builder, or, smeared,
                   EXEC(builder, shift_right, smeared, number(builder, smeared, distance)));
  return op_replace_with(
      op, as_type_of(builder, EXEC(builder, popcount, EXEC(builder, not, smeared)), x));
}

// To nearest, and to even on a tie.
static Value *round_off_bits(Builder *builder, Value *bits, int64_t dropped) {
  uint64_t unit = UINT64_C(1) << dropped;
  Value *kept = EXEC(builder, shift_right, bits, number(builder, bits, (double)dropped));
  Value *is_odd = EXEC(builder, and, kept, number(builder, bits, 1));
  bits =
      EXEC(builder, add, bits, EXEC(builder, add, is_odd, exact_int(builder, bits, unit / 2 - 1)));
  return EXEC(builder, and, bits, exact_int(builder, bits, ~(unit - 1)));
}

// What the narrower exponent cannot hold as a normal number becomes 0 or infinite.
static Value *narrow_exponent(Builder *builder, Value *x, int64_t exponent_bits) {
  int largest = (1 << (exponent_bits - 1)) - 1;
  Value *size = EXEC(builder, abs, x);
  Value *is_large = EXEC(builder, less_equal, number(builder, x, ldexp(2, largest)), size);
  Value *is_small = EXEC(builder, less, size, number(builder, x, ldexp(2, -largest)));
  x = EXEC(builder, select, is_small, EXEC(builder, mul, x, number(builder, x, 0)), x);
  return EXEC(builder, select, is_large, EXEC(builder, mul, x, number(builder, x, INFINITY)), x);
}

PATTERN(reduce_precision) {
  Value *x = op_operand(op, 0), *result = x;
  DType dtype = type_dtype(x->type);
  if (bits_of(x) < 16) return false;
  int64_t dropped = float_precision(dtype) - 1 - op_int(op, "mantissa_bits");
  if (dropped > 0) {
    Value *bits = exec_bitcast(builder, x, integer_dtype(op->context, bits_of(x), UNSIGNED));
    result = exec_bitcast(builder, round_off_bits(builder, bits, dropped), dtype);
    // A format with no mantissa has no NaN.
    Value *nan = op_int(op, "mantissa_bits") ? x : number(builder, x, INFINITY);
    result = EXEC(builder, select, EXEC(builder, not_equal, x, x), nan, result);
  }
  if (op_int(op, "exponent_bits") < bits_of(x) - float_precision(dtype))
    result = narrow_exponent(builder, result, op_int(op, "exponent_bits"));
  return op_replace_with(op, result);
}

// Elements narrower than a byte each take a whole one here, so they are moved by shifts.
PATTERN(bitcast) {
  Value *x = op_operand(op, 0), *result = op_result(op, 0);
  int from = bits_of(x), to = bits_of(result), narrow = (int)min_int(from, to);
  if (narrow >= 8)
    return op_replace_with(op, build(builder, OP_EXEC_bitcast, VALUES(x), result->type, NO_ATTRS));
  DType source = integer_dtype(op->context, from, UNSIGNED);
  DType target = integer_dtype(op->context, to, UNSIGNED);
  if (!source || !target) return false;
  x = as_i64(builder,
             has_floats(x) ? exec_bitcast(builder, x, source) : exec_cast(builder, x, source));
  Value *step = exec_int(builder, narrow);
  Value *places =
      EXEC(builder, range, exec_int(builder, 0), exec_int(builder, max_int(from, to)), step);
  if (from > to) {
    x = EXEC(builder, shift_right, exec_column(builder, x), places);
    x = EXEC(builder, and, x, exec_int(builder, (1 << to) - 1));
  } else if (from < to) {
    x = exec_reduce(builder, EXEC(builder, shift_left, x, places), exec_int(builder, -1), "add");
  }
  x = exec_cast(builder, x, target);
  return op_replace_with(op, has_floats(result) ? exec_bitcast(builder, x, type_dtype(result->type))
                                                : as_type_of(builder, x, result));
}

PATTERN(batch_norm) {
  Value *x = op_operand(op, 0), *along[4];
  Ints dims = ints_filled(scratch, x->type->rank - (int)op_int(op, "feature_index"), 1);
  dims.items[0] = type_dim(operand_type(op, 1), 0);
  for (int i = 0; i < 4; i++)
    along[i] =
        build_shaped(builder, OP_EXEC_reshape,
                     VALUES(op_operand(op, i + 1), exec_ints(builder, dims)), dims, NO_ATTRS);
  Value *scale = along[0], *offset = along[1], *mean = along[2], *variance = along[3];
  variance = EXEC(builder, add, variance, number(builder, x, op_float(op, "epsilon")));
  scale = EXEC(builder, mul, scale, EXEC(builder, rsqrt, variance));
  return op_replace_with(
      op, EXEC(builder, add, EXEC(builder, mul, EXEC(builder, sub, x, mean), scale), offset));
}

#include "convert/stablehlo_to_exec/math.rules.inc"
