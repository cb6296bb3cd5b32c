// Arithmetic in f64, which TensorFlow uses for `/` on integers. Its results often become sizes, so
// they must round as TensorFlow's do, and f32 will not serve.
//
// LiteRT can add, multiply and take extremes in f64, with the builtins that it has from StableHLO.
// It can also cast, and take a sign. All else is written with those.
#include "convert/exec_to_tfl/patterns.h"

static bool has_doubles(const Value *x) { return has_dtype(x, DT_F64); }
static Value *single(Builder *builder, Value *x) { return exec_cast(builder, x, DT_F32); }

// Those builtins do not broadcast.
static Value *stretched(Builder *builder, Value *x, Value *other) {
  if (has_rank(other, 0) || have_same_static_shape(x, other)) return x;
  Value *shape = EXEC(builder, shape, other);
  if (!has_rank(x, 0)) shape = EXEC(builder, broadcast_shapes, EXEC(builder, shape, x), shape);
  return build(builder, OP_EXEC_broadcast, VALUES(x, shape), type_broadcast(x->type, other->type),
               NO_ATTRS);
}

static Value *on_same_shapes(Builder *builder, OpId id, Value *x, Value *y) {
  Value *left = stretched(builder, x, y), *right = stretched(builder, y, x);
  return build(builder, id, VALUES(left, right), NULL, NO_ATTRS);
}

static Value *is_nan(Builder *builder, Value *x) {
  x = single(builder, x);
  return EXEC(builder, not_equal, x, x);
}

// Of x - y, in f32. It is 0 where that is NaN.
static Value *order_of(Builder *builder, Value *x, Value *y) {
  return single(builder, EXEC(builder, sign, EXEC(builder, sub, x, y)));
}

// Quotients and roots.

// Whether each element is 0, or so near to 1 that the products in a division stay in range.
static bool is_moderate(const Value *x) {
  Attr dense = value_dense(x);
  if (!dense) return defined_by(x, OP_TFL_cast) && has_integers(op_operand(x->op, 0));
  for (int64_t i = 0; i < (dense->is_splat ? 1 : dense_count(dense)); i++) {
    double size = fabs(dense_float(dense, i));
    if (size != 0 && !(size >= 0x1p-52 && size <= 0x1p63)) return false;
  }
  return true;
}

enum { EXPONENT_BIAS = 1023, FRACTION_BITS = 52 };

// In i32, and within [-1022, 1022].
static Value *exponent_of(Builder *builder, Arena *scratch, Value *x) {
  Type pairs = type_tensor(type_of_dtype(builder->context, DT_I32),
                           dims_concat(scratch, x->type->dims, INTS(2)));
  Value *words = build(builder, OP_EXEC_bitcast, VALUES(x), pairs, NO_ATTRS);
  Value *high =
      EXEC(builder, gather, words, exec_int(builder, 1), exec_int(builder, x->type->rank));
  high = EXEC(builder, shift_right, high, number(builder, high, FRACTION_BITS - 32));
  Value *biased = EXEC(builder, floor_mod, high, number(builder, high, 2048));
  return exec_clamp(builder, EXEC(builder, sub, biased, number(builder, high, EXPONENT_BIAS)),
                    -1022, 1022);
}

static Value *times_power_of_two(Builder *builder, Value *x, Value *exponent) {
  Value *biased =
      as_i64(builder, EXEC(builder, add, exponent, number(builder, exponent, EXPONENT_BIAS)));
  Value *bits = EXEC(builder, mul, biased, exec_int(builder, INT64_C(1) << FRACTION_BITS));
  return EXEC(builder, mul, x, exec_bitcast(builder, bits, DT_F64));
}

// Veltkamp's splitting into two numbers of 26 bits each.
static void split_in_halves(Builder *builder, Value *x, Value *halves[2]) {
  Value *scaled = EXEC(builder, mul, x, number(builder, x, 0x1p27 + 1));
  halves[0] = EXEC(builder, sub, scaled, EXEC(builder, sub, scaled, x));
  halves[1] = EXEC(builder, sub, x, halves[0]);
}

// a + x * y for a sum that is far smaller than its terms, without the product's rounding error.
// This is Dekker's product.
static Value *residual(Builder *builder, Value *a, Value *x, Value *y) {
  Value *left[2], *right[2];
  split_in_halves(builder, x, left);
  split_in_halves(builder, y, right);
  Value *product = EXEC(builder, mul, x, y), *error = EXEC(builder, neg, product);
  for (int i = 0; i < 4; i++)
    error = EXEC(builder, add, error, EXEC(builder, mul, left[i / 2], right[i % 2]));
  return EXEC(builder, add, EXEC(builder, add, a, product), error);
}

// `regular` where `rough` is finite and not 0, and else `rough`.
static Value *unless_special(Builder *builder, Value *regular, Value *rough) {
  Value *size = EXEC(builder, abs, single(builder, rough));
  Value *is_regular = EXEC(builder, less, number(builder, size, 0), size);
  is_regular =
      EXEC(builder, and, is_regular, EXEC(builder, less, size, number(builder, size, 0x1p120)));
  return EXEC(builder, select, is_regular, regular, rough);
}

// Newton's method refines a reciprocal from f32. The quotient that it gives is corrected by its
// exact remainder, which leaves an error of 2^-100 before the last rounding.
static Value *moderate_quotient(Builder *builder, Value *a, Value *b) {
  Value *divisor = single(builder, b);
  Value *inverse =
      exec_cast(builder, EXEC(builder, div, number(builder, divisor, 1), divisor), DT_F64);
  Value *negated = EXEC(builder, neg, b), *two = number(builder, b, 2);
  for (int i = 0; i < 2; i++)
    inverse =
        EXEC(builder, mul, inverse, EXEC(builder, add, two, EXEC(builder, mul, negated, inverse)));
  Value *quotient = EXEC(builder, mul, a, inverse);
  Value *remainder = residual(builder, a, quotient, negated);
  quotient = EXEC(builder, add, quotient, EXEC(builder, mul, remainder, inverse));
  // Subtracting bits from those of infinity gives a rough reciprocal, also of 0, infinity and NaN.
  Value *bits = EXEC(builder, sub, exec_int(builder, INT64_C(0x7FF) << FRACTION_BITS),
                     exec_bitcast(builder, b, DT_I64));
  return unless_special(builder, quotient,
                        EXEC(builder, mul, a, exec_bitcast(builder, bits, DT_F64)));
}

// Operands of any size are first scaled to about 1.
PATTERN(divide) {
  Value *a = op_operand(op, 0), *b = op_operand(op, 1);
  if (!has_doubles(a) || !is_ranked(a) || !is_ranked(b)) return false;
  if (is_moderate(a) && is_moderate(b))
    return op_replace_with(op, moderate_quotient(builder, a, b));
  Value *above = exponent_of(builder, scratch, a), *below = exponent_of(builder, scratch, b);
  a = times_power_of_two(builder, a, EXEC(builder, neg, above));
  b = times_power_of_two(builder, b, EXEC(builder, neg, below));
  Value *exponent = EXEC(builder, sub, above, below);
  Value *half = EXEC(builder, shift_right, exponent, number(builder, exponent, 1));
  Value *scaled = times_power_of_two(builder, moderate_quotient(builder, a, b), half);
  return op_replace_with(op,
                         times_power_of_two(builder, scaled, EXEC(builder, sub, exponent, half)));
}

// Newton's method from a root in f32, with the slope that it has there.
PATTERN(square_root) {
  Value *x = op_operand(op, 0);
  if (!has_doubles(x) || !is_ranked(x)) return false;
  Value *exponent = exponent_of(builder, scratch, x);
  exponent = EXEC(builder, shift_right, exponent, number(builder, exponent, 1));
  x = times_power_of_two(builder, x, EXEC(builder, mul, exponent, number(builder, exponent, -2)));
  Value *rough = EXEC(builder, sqrt, single(builder, x));
  Value *slope = exec_cast(builder, EXEC(builder, div, number(builder, rough, 0.5), rough), DT_F64);
  Value *root = exec_cast(builder, rough, DT_F64), *start = root;
  for (int i = 0; i < 3; i++) {
    Value *step = EXEC(builder, mul, residual(builder, x, root, EXEC(builder, neg, root)), slope);
    root = EXEC(builder, add, root, step);
  }
  return op_replace_with(
      op, times_power_of_two(builder, unless_special(builder, root, start), exponent));
}

// Reductions.

// One window covers the reduced axes, whose sizes must be known.
PATTERN(reduce_in_one_window) {
  static const struct {
    const char *combiner, *function;
    bool drops_nan;
  } forms[] = {{"add", "ADD", false},
               {"mean", "ADD", false},
               {"mul", "MUL", false},
               {"min", "MINIMUM", true},
               {"max", "MAXIMUM", true}};
  Value *x = op_operand(op, 0);
  Ints axes;
  bool *is_reduced;
  if (!has_doubles(x) || !is_ranked(x) || !value_ints(scratch, op_operand(op, 1), &axes) ||
      !axes_resolve(scratch, axes, x->type->rank, &is_reduced, &(Error){0}))
    return false;
  if (!axes.count) return op_replace_with(op, x);
  Ints ones = ints_filled(scratch, x->type->rank, 1), window = ints_copy(scratch, ones);
  Values kept = {0};
  for (int axis = 0; axis < x->type->rank; axis++) {
    if (is_reduced[axis]) window.items[axis] = type_dim(x->type, axis);
    if (!is_reduced[axis] || op_bool(op, "keep_dims"))
      vec_push(scratch, &kept,
               is_reduced[axis] ? exec_int(builder, 1) : exec_dim(builder, x, axis));
  }
  int form = 0;
  while (!str_is(op_string(op, "combiner"), forms[form].combiner)) form++;
  if (dims_product(window) < 1) return false;
  Value *operands[] = {x, neutral_element(builder, op), exec_ints(builder, window),
                       exec_ints(builder, ones), exec_ints(builder, ones)};
  Value *y = build(builder, OP_TFL_reduce_window, (Values){operands, COUNT_OF(operands), 0},
                   type_with_dims(x->type, dims_reduce(scratch, x->type->dims, is_reduced, true)),
                   ATTRS({"reduce_function", attr_string(op->context, forms[form].function)}));
  if (forms[form].drops_nan)
    y = EXEC(builder, select, exec_reduce_keeping(builder, is_nan(builder, x), axes, "max"),
             number(builder, x, NAN), y);
  if (str_is(op_string(op, "combiner"), "mean"))
    y = EXEC(builder, div, y, number(builder, y, (double)dims_product(window)));
  return op_replace_with(op, exec_reshape(builder, y, kept));
}

#include "convert/exec_to_tfl/doubles.rules.inc"
