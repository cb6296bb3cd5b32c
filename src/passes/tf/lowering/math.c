// Lowers element-wise mathematics.
#include <math.h>

#include "passes/tf/lowering/lowering.h"

static Value *equal(Builder *builder, Value *x, Value *y) {
  return build(builder, OP_TF_Equal, VALUES(x, y), NULL,
               ATTRS({"incompatible_shape_error", attr_bool(builder->context, true)}));
}

static Value *conjugate(Builder *builder, Value *x) {
  return dtype_is_complex(type_dtype(x->type)) ? apply(builder, OP_TF_Conj, VALUES(x)) : x;
}

// A balanced tree rounds less than a chain, and its sums can run side by side.
PATTERN(add_in_pairs) {
  if (op->operands.count < 2 || tf_is_variant(result_type(op, 0))) return false;
  Values terms = {0};
  vec_extend(scratch, &terms, op->operands);
  for (int gap = 1; gap < terms.count; gap *= 2) {
    for (int i = 0; i + gap < terms.count; i += 2 * gap)
      terms.items[i] = tf_binary(builder, OP_TF_AddV2, terms.items[i], terms.items[i + gap]);
  }
  return replace_with_new(op, terms.items[0]);
}

PATTERN(apply_in_turn) {
  Vec(OpId) ids = {0};
  FOR_EACH(name, op_attr(op, "op_names")->items) {
    const OpInfo *info = op_info_named(op->context, str(format(scratch, "tf.%s", name->text.data)));
    if (info->operand_count != 1 || info->result_count != 1) return false;
    vec_push(scratch, &ids, info->id);
  }
  Value *value = op_operand(op, 0);
  FOR_EACH(id, ids) value = build(builder, id, VALUES(value), result_type(op, 0), NO_ATTRS);
  return op_replace_with(op, value);
}

// Lanczos's approximation with g = 7, for x >= 1/2 and t = x + g - 1/2:
// log(sqrt(2 pi)) + (x - 1/2) log(t) - t + log(c0 + c1 / x + c2 / (x + 1) + ...)
static Value *lanczos_log_gamma(Builder *builder, Value *x) {
  static const double coefficients[] = {
      0.99999999999980993,  676.5203681218851,     -1259.1392167224028,
      771.32342877765313,   -176.61502916214059,   12.507343278686905,
      -0.13857109526572012, 9.9843695780195716e-6, 1.5056327351493116e-7};
  Value *series = scalar(builder, x, coefficients[0]);
  for (int i = 1; i < COUNT_OF(coefficients); i++) {
    Value *divisor = tf_binary(builder, OP_TF_AddV2, x, scalar(builder, x, i - 1));
    Value *term = tf_binary(builder, OP_TF_Div, scalar(builder, x, coefficients[i]), divisor);
    series = tf_binary(builder, OP_TF_AddV2, series, term);
  }
  Value *t = tf_binary(builder, OP_TF_AddV2, x, scalar(builder, x, 6.5));
  Value *exponent = tf_binary(builder, OP_TF_Sub, x, scalar(builder, x, 0.5));
  Value *sum = tf_binary(builder, OP_TF_Mul, exponent, apply(builder, OP_TF_Log, VALUES(t)));
  sum = tf_binary(builder, OP_TF_Sub, sum, t);
  sum = tf_binary(builder, OP_TF_AddV2, sum, apply(builder, OP_TF_Log, VALUES(series)));
  return tf_binary(builder, OP_TF_AddV2, sum, scalar(builder, x, log(2 * M_PI) / 2));
}

#include "passes/tf/lowering/math.rules.inc"
