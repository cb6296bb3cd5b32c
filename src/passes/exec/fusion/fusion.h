// What the fusion passes share.
#pragma once

#include "dialects/exec/fused.h"

// Makes one op of kind `id` whose steps are `ops`, which come in their order, in the place of the
// last. It takes over the uses of `results`, and the ops that have no other use are erased.
Op *fuse_steps(Arena *scratch, OpId id, Ops ops, Values results);

// Makes a layer of a convolution or a product of f32 by constant weights, if it can, and returns
// its result. The weights may be of a half type, and the op is then ill-typed meanwhile.
Value *form_layer(Op *op, Arena *scratch);

static inline bool is_reshaping_op(const Op *op) {
  return op_is(op, OP_EXEC_reshape) || op_is(op, OP_EXEC_expand_dims) || op_is(op, OP_EXEC_squeeze);
}
static inline bool is_product_op(const Op *op) {
  return op_is(op, OP_EXEC_matmul) || (op_is(op, OP_EXEC_einsum) && op->operands.count == 2);
}

// Whether `reshaped_to` can give it one more axis: a -1 stands for only one open dimension.
static inline bool can_split_an_axis(const Value *x) {
  int open = 0;
  FOR_EACH(dim, x->type->dims) open += dim == DYNAMIC ? 1 : dim ? 0 : 2;
  return x->type->rank >= 1 && x->type->rank < MAX_RANK && open <= 1;
}
static inline Value *reshaped_to(Builder *builder, Value *x, Ints dims) {
  return build(builder, OP_EXEC_reshape, VALUES(x, exec_ints(builder, dims)),
               type_with_dims(x->type, dims), NO_ATTRS);
}

// Erases the op that makes `value` if nothing uses it, and so on along the first operands.
static inline void erase_unused_source(Value *value) {
  for (Op *op; (op = value->op) && op->operands.count && op_is_pure(op) && op_is_unused(op);) {
    value = op_operand(op, 0);
    op_erase(op);
  }
}
