// Builders and hooks of the `exec` dialect. Those that give and check types are in types.c.
#include "dialects/exec/exec.h"

#include <math.h>

#include "dialects/exec/hooks.h"

Value *exec_const(Builder *builder, Attr value) {
  return build(builder, OP_EXEC_const, NO_VALUES, value->type, ATTRS({"value", value}));
}

Value *exec_number(Builder *builder, const Value *like, double value) {
  DType dtype = type_dtype(like->type);
  Type type = type_scalar_tensor(type_of_dtype(builder->context, dtype));
  if (dtype_class(dtype) == CLASS_OTHER)
    return exec_const(builder, attr_splat(type, &(Str){"", 0}));
  return exec_const(builder, attr_splat_float(type, value));
}

Value *exec_int(Builder *builder, int64_t value) {
  return exec_const(builder, attr_int_scalar(builder->context, DT_I64, value));
}

Value *exec_ints(Builder *builder, Ints values) {
  return exec_const(builder, attr_int_vector(builder->context, DT_I64, values));
}

Value *exec_cast(Builder *builder, Value *value, DType dtype) {
  if (type_dtype(value->type) == dtype) return value;
  Type type = type_with_element(value->type, type_of_dtype(builder->context, dtype));
  return build(builder, OP_EXEC_cast, VALUES(value), type, NO_ATTRS);
}

Value *exec_transpose(Builder *builder, Value *value, Ints permutation) {
  return EXEC(builder, transpose, value, exec_ints(builder, permutation));
}

// By Horner's rule.
Value *exec_polynomial(Builder *builder, Value *x, const double *coefficients) {
  Value *sum = exec_number(builder, x, *coefficients);
  while (!isnan(*++coefficients)) {
    Value *product = EXEC(builder, mul, x, sum);
    sum = EXEC(builder, add, product, exec_number(builder, x, *coefficients));
  }
  return sum;
}

Value *exec_clamp(Builder *builder, Value *value, double low, double high) {
  if (low > -INFINITY) value = EXEC(builder, max, value, exec_number(builder, value, low));
  return high < INFINITY ? EXEC(builder, min, value, exec_number(builder, value, high)) : value;
}

Value *exec_reduce_keeping(Builder *builder, Value *value, Ints axes, const char *combiner) {
  Context *context = builder->context;
  return build(
      builder, OP_EXEC_reduce, VALUES(value, exec_ints(builder, axes)), NULL,
      ATTRS({"combiner", attr_string(context, combiner)}, {"keep_dims", attr_bool(context, true)}));
}

Op *exec_materialize_constant(Builder *builder, Attr value, Type type) {
  if (value->kind != ATTR_DENSE) return NULL;
  return build(builder, OP_EXEC_const, NO_VALUES, type, ATTRS({"value", value}))->op;
}

// A constant may outgrow its operands by this much.
enum { FOLD_ALLOWANCE = 1 << 20, MAX_FOLDED_RESULTS = 16 };

bool exec_fold(Op *op, Folded *results) {
  bool (*evaluate)(Op *, Attrs, int64_t, Attr *) = op->context->registry->evaluate;
  if (!evaluate || !op->operands.count || op->results.count > MAX_FOLDED_RESULTS) return false;
  FOR_EACH(operand, op->operands) {
    if (!value_dense(operand)) return false;
  }
  Attrs operands = {0};
  int64_t max_bytes = FOLD_ALLOWANCE;
  FOR_EACH(operand, op->operands) {
    vec_push(op->context->arena, &operands, value_dense(operand));
    max_bytes += 4 * (int64_t)value_dense(operand)->size;
  }
  Attr values[MAX_FOLDED_RESULTS];
  if (!evaluate(op, operands, max_bytes, values)) return false;
  for (int i = 0; i < op->results.count; i++) results[i] = (Folded){.attr = values[i]};
  return true;
}

bool exec_has_results(const Op *op) { return op->results.count > 0; }

bool holds_data(Attr dense) {
  return dense_dtype(dense) != DT_STRING || type_dtype(dense->type) == DT_STRING;
}
