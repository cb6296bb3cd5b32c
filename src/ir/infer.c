#include "ir/infer.h"

#include "ir/context.h"
#include "ir/dense.h"
#include "ir/op.h"

Attr infer_constant(Inference *inference, int operand) {
  Value *value = op_operand(inference->op, operand);
  Attr attr = value_constant(value);
  if (!attr && inference->knowledge)
    attr = inference->knowledge->constant(inference->knowledge, value);
  return attr_is(attr, ATTR_DENSE) ? attr : NULL;
}

bool infer_ints(Inference *inference, int operand, Ints *values) {
  return dense_ints(inference->scratch, infer_constant(inference, operand), values);
}

bool infer_int(Inference *inference, int operand, int64_t *value) {
  return dense_single_int(infer_constant(inference, operand), value);
}

bool infer_shape_operand(Inference *inference, int operand, Ints *dims) {
  Value *value = op_operand(inference->op, operand);
  Knowledge *knowledge = inference->knowledge;
  if (infer_ints(inference, operand, dims)) {
    // A scalar -1 is TensorFlow's way to say that the rank is unknown.
    if (value->type->rank == 0 && dims->items[0] < 0) return false;
  } else if (!knowledge || !knowledge->partial_shape(knowledge, value, inference->scratch, dims)) {
    int64_t rank = value->type->rank == 1 ? type_dim(value->type, 0) : DYNAMIC;
    if (rank == DYNAMIC || rank > MAX_LISTED_ELEMENTS) return false;
    *dims = ints_filled(inference->scratch, (int)rank, DYNAMIC);
  }
  for (int i = 0; i < dims->count; i++)
    if (dims->items[i] < 0) dims->items[i] = DYNAMIC;
  return true;
}

bool op_infer_types(Arena *arena, Op *op, Knowledge *knowledge, Types *types) {
  if (!op->info->hooks->infer) return false;
  *types = types_of(arena, op->results);
  op->context->muted++;
  bool is_valid = op->info->hooks->infer(&(Inference){op, types->items, arena, knowledge});
  op->context->muted--;
  return is_valid;
}
