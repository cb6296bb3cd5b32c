// Builders and hooks of the `exec` dialect.
//
// The hooks here give a new op its element type. Shapes are the kernels' business: see
// `exec_result_types`.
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
  Type type = type_permuted(value->type, permutation);
  Value *order = exec_ints(builder, permutation);
  return build(builder, OP_EXEC_transpose, VALUES(value, order), type, NO_ATTRS);
}

Value *exec_clamp(Builder *builder, Value *value, double low, double high) {
  if (low > -INFINITY) value = EXEC(builder, max, value, exec_number(builder, value, low));
  return high < INFINITY ? EXEC(builder, min, value, exec_number(builder, value, high)) : value;
}

Value *exec_reduce_keeping(Builder *builder, Value *value, Ints axes, const char *combiner) {
  Context *context = builder->context;
  Type type = value->type;
  Ints dims = ints_copy(context->arena, type->dims);
  FOR_EACH(axis, axes)
    if (axis >= -dims.count && axis < dims.count)
      dims.items[axis < 0 ? axis + dims.count : axis] = 1;
  return build(
      builder, OP_EXEC_reduce, VALUES(value, exec_ints(builder, axes)),
      type_is_ranked(type) ? type_with_dims(type, dims) : type,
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

static bool infer_unranked(Inference *inference, int operand) {
  inference->results[0] = type_unranked(type_element(operand_type(inference->op, operand)));
  return true;
}

bool exec_infer_like_first(Inference *inference) { return infer_unranked(inference, 0); }

bool exec_infer_like_last(Inference *inference) {
  return infer_unranked(inference, inference->op->operands.count - 1);
}

static DType last_dtype(const Inference *inference) {
  return type_dtype(vec_last(inference->op->operands)->type);
}

static bool infer_broadcast(Inference *inference, DType dtype) {
  Type element = type_of_dtype(inference->op->context, dtype), type = type_scalar_tensor(element);
  FOR_EACH(operand, inference->op->operands) {
    if (type) type = type_broadcast(type, operand->type);
  }
  inference->results[0] = type ? type : type_unranked(element);
  return true;
}

bool exec_infer_elementwise(Inference *inference) {
  return infer_broadcast(inference, last_dtype(inference));
}

bool exec_infer_real(Inference *inference) {
  return infer_broadcast(inference, dtype_real_part(last_dtype(inference)));
}

bool exec_infer_comparison(Inference *inference) { return infer_broadcast(inference, DT_BOOL); }

bool exec_infer_complex(Inference *inference) {
  return infer_broadcast(inference, last_dtype(inference) == DT_F64 ? DT_C128 : DT_C64);
}

bool exec_infer_list(Inference *inference) {
  inference->results[0] = type_scalar_tensor(type_of_dtype(inference->op->context, DT_VARIANT));
  return true;
}

static bool verify_region(Op *op, int index, int argument_count, int yield_count) {
  const Block *block = op_body(op, index);
  if (block && block->args.count == argument_count && op_is(block->last, OP_EXEC_yield) &&
      block->last->operands.count == yield_count)
    return true;
  return op_error(op, "region #%d must take %d values and yield %d", index, argument_count,
                  yield_count);
}

bool exec_verify_branches(Op *op) {
  for (int i = 0; i < op->regions.count; i++)
    if (!verify_region(op, i, 0, op->results.count)) return false;
  return op->regions.count || op_error(op, "must have a branch");
}

bool exec_verify_while(Op *op) {
  int count = op->operands.count;
  if (op->results.count != count) return op_error(op, "must have a result for each operand");
  return verify_region(op, 0, count, 1) && verify_region(op, 1, count, count);
}
