// Turns each TensorList of a bounded size into a buffer with a row for each element, and its size.
//
//   %0 = "tf.EmptyTensorList"(%shape, %max)          %0 = zeros, with %max rows; %size = 0
//   %1 = "tf.TensorListPushBack"(%0, %x)       =>    %1 = %0 with row %size = %x; %size + 1
//
// A list whose size is that of its buffer for good is marked.
#include "passes/opt_only/collections/decomposer.h"
#include "passes/tf/tensor_lists.h"

static bool works_on_lists(const Op *op) {
  if (op->id == OP_TF_AddN || op->id == OP_TF_ZerosLike) return tf_is_variant(result_type(op, 0));
  return is_list_op(op);
}

// `element` may be NULL.
static bool give_list(Decomposer *decomposer, Op *op, Value *buffer, Value *size, bool is_fixed,
                      Value *element) {
  add_collection(decomposer, buffer, LIST_OF(Companions, Companion, {size, NULL}), is_fixed);
  return replace_with_collection(op, VALUES(buffer, element));
}

static Type element_type(Arena *arena, const Op *op) {
  Type held = tf_subtype(result_type(op, 0));
  Ints dims;
  if (!held || type_is_static(held)) return held;
  if (operand_type(op, 0)->rank != 1 || !value_ints(arena, op_operand(op, 0), &dims)) return NULL;
  return dims_product(dims) > 0 ? type_with_dims(held, dims) : NULL;
}

static bool create(Decomposer *decomposer, Builder *builder, Op *op) {
  Type element = element_type(decomposer->arena, op);
  if (!element) return op_error(op, "unknown tensor list element shape");
  Value *buffer = buffer_create(builder, op, element, op_operand(op, 1));
  if (!buffer) return false;
  bool is_fixed = op->id == OP_TF_TensorListReserve;
  Value *size = is_fixed ? index_of_scalar(builder, op_operand(op, 1)) : index_const(builder, 0);
  return give_list(decomposer, op, buffer, size, is_fixed, NULL);
}

static bool from_tensor(Decomposer *decomposer, Builder *builder, Op *op) {
  Type type = operand_type(op, 0);
  if (!type_is_static(type) || !type->rank) return op_error(op, "input must have a static shape");
  Value *buffer = tf_identity(builder, op_operand(op, 0));
  return give_list(decomposer, op, buffer, index_const(builder, type_dim(type, 0)), true, NULL);
}

static bool push_or_pop(Decomposer *decomposer, Builder *builder, Op *op, const Collection *list) {
  bool is_push = op->id == OP_TF_TensorListPushBack;
  if (list->is_marked)
    return op_error(op, "cannot %s on a fixed-size tensor list", is_push ? "push" : "pop");
  Value *buffer = op_operand(op, 0), *size = list->companions.items[0].value;
  // A buffer stands for one list, so that a shorter list needs a value of its own.
  buffer =
      is_push ? buffer_set(builder, buffer, size, op_operand(op, 1)) : tf_identity(builder, buffer);
  size = apply(builder, is_push ? OP_TF_AddV2 : OP_TF_Sub, VALUES(size, index_const(builder, 1)));
  Value *element = is_push ? NULL : buffer_get(builder, buffer, size);
  return give_list(decomposer, op, buffer, size, false, element);
}

// The buffer after an op that keeps the size, or NULL for any other op.
static Value *updated(Builder *builder, Op *op) {
  Value *buffer = op_operand(op, 0);
  switch (op->id) {
  case OP_TF_TensorListSetItem:
    return buffer_set(builder, buffer, index_of_scalar(builder, op_operand(op, 1)),
                      op_operand(op, 2));
  case OP_TF_TensorListScatterIntoExistingList:
    return buffer_scatter(builder, buffer, op_operand(op, 2), op_operand(op, 1));
  case OP_TF_AddN:
  case OP_TF_ZerosLike: return build(builder, op->id, op->operands, buffer->type, NO_ATTRS);
  default: return NULL;
  }
}

// What an op reads from the list, or NULL for any other op.
static Value *read_from(Builder *builder, Op *op, const Collection *list) {
  Value *buffer = op_operand(op, 0);
  switch (op->id) {
  case OP_TF_TensorListGetItem:
    return buffer_get(builder, buffer, index_of_scalar(builder, op_operand(op, 1)));
  case OP_TF_TensorListGather: return buffer_gather(builder, buffer, op_operand(op, 1));
  case OP_TF_TensorListElementShape:
    return tf_const_ints(builder, type_dtype(result_type(op, 0)), row_type(buffer->type)->dims);
  case OP_TF_TensorListLength:
    if (list->is_marked) return tf_const_int(builder, DT_I32, type_dim(buffer->type, 0));
    return tf_reshape(builder, list->companions.items[0].value, DT_I32, NO_INTS);
  default: return NULL;
  }
}

static bool rewrite(Decomposer *decomposer, Builder *builder, Op *op, Collection *list) {
  if (op->id == OP_TF_EmptyTensorList || op->id == OP_TF_TensorListReserve)
    return create(decomposer, builder, op);
  if (op->id == OP_TF_TensorListFromTensor) return from_tensor(decomposer, builder, op);
  if (!list) return op_error(op, "has an operand that is not a tensor list");
  if (op->id == OP_TF_TensorListPushBack || op->id == OP_TF_TensorListPopBack)
    return push_or_pop(decomposer, builder, op, list);
  if (op->id == OP_TF_TensorListStack) {
    vec_push(decomposer->arena, &decomposer->views, op);
    return true;
  }
  Value *value = updated(builder, op);
  if (value)
    return give_list(decomposer, op, value, list->companions.items[0].value, list->is_marked, NULL);
  if (!(value = read_from(builder, op, list))) return op_error(op, "cannot be decomposed");
  return replace_results(op, VALUES(value));
}

static bool decompose_lists(PassRun *run) {
  static const CollectionKind lists = {
      "tensor list", "_tensorlist_decomposed", false, works_on_lists, rewrite, NULL};
  return decompose_collections(run, &lists);
}

const Pass tf_tensor_list_ops_decomposition_pass = {
    .name = "tf-tensor-list-ops-decomposition",
    .summary = "Turn TensorLists into buffers of a static size",
    .anchor = ON_MODULES,
    .run = decompose_lists,
};
