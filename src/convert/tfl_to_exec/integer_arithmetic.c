// Sums and products of stored integers. They are worked out in steps of the result, and so land on
// an exact half wherever LiteRT's do. That matters: 1 - mask can be 0 or -1, and is then multiplied
// by 1e30.
#include "convert/tfl_to_exec/expander.h"

// (x - zero point) * factor
static Value *centred(const Expander *expander, Builder *builder, Value *x, double factor) {
  Stored stored = stored_of(expander, x);
  stored.type = with_scale(stored.type, factor, quantization_of(stored.type).zero_points[0]);
  return dequantized(builder, expander->arena, stored);
}

static double scale_of(const Expander *expander, Value *x) {
  return quantization_of(stored_of(expander, x).type).scales[0];
}

// It rounds twice, as `multiply_rounding` does.
static Value *rescaled(Builder *builder, Value *x, double factor) {
  int exponent;
  frexp(factor, &exponent);
  double shift = ldexp(1, (int)min_int(exponent, 0));
  x = EXEC(builder, mul, x, number(builder, x, factor / shift));
  x = EXEC(builder, floor, EXEC(builder, add, x, number(builder, x, 0.5)));
  return EXEC(builder, round_away, EXEC(builder, mul, x, number(builder, x, shift)));
}

static Value *product(Builder *builder, const Op *op, Value *x, Value *y) {
  if (op->id == OP_TFL_mul) return EXEC(builder, mul, x, y);
  Type type = type_with_element(result_type(op, 0), type_element(x->type));
  return op_result(rule_copy(builder, op, VALUES(x, y), TYPES(type), NO_ATTRS), 0);
}

static bool has_one_scale(const Expander *expander, Values values) {
  FOR_EACH(value, values) {
    Type type = stored_of(expander, value).type;
    if (!type || is_quantized_per_axis(type) || !(scale_of(expander, value) > 0)) return false;
  }
  return true;
}

void expand_arithmetic(Expander *expander, Op *op) {
  Value *x = op_operand(op, 0), *y = vec_last(op->operands), *result = op_result(op, 0), *steps;
  Type type = stored_of(expander, result).type;
  float low, high;
  if (!has_one_scale(expander, VALUES(x, y, result)) ||
      !tfl_stored_activation_range(op, type, &low, &high)) {
    expand_real(expander, op);
    return;
  }
  Builder builder = builder_before(op);
  double unit = scale_of(expander, result), factor = scale_of(expander, x) / unit;
  if (op->id == OP_TFL_quantize) {
    steps = rescaled(&builder, centred(expander, &builder, x, 1), factor);
  } else if (op->id == OP_TFL_mul || op->id == OP_TFL_batch_matmul) {
    x = centred(expander, &builder, x, 1);
    steps = product(&builder, op, x, centred(expander, &builder, y, 1));
    steps = rescaled(&builder, steps, factor * scale_of(expander, y));
  } else {
    double other = (op->id == OP_TFL_sub ? -1 : 1) * scale_of(expander, y) / unit;
    x = centred(expander, &builder, x, factor);
    steps =
        EXEC(&builder, round_away, EXEC(&builder, add, x, centred(expander, &builder, y, other)));
  }
  int64_t zero = quantization_of(type).zero_points[0];
  if (zero) steps = EXEC(&builder, add, steps, number(&builder, steps, (double)zero));
  replace_with_stored(
      expander, op,
      exec_cast(&builder, exec_clamp(&builder, steps, low, high), type_dtype(result->type)));
}
