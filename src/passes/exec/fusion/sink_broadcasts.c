// Does element-wise arithmetic before a broadcast, not after it, and drops the broadcasts that an
// op makes by itself. Gradients and StableHLO spell many out.
//
//   %wide = exec.tile(%row, [8, 1])
//   %y = exec.div(%wide, %two)    =>    %y = exec.broadcast(exec.div(%row, %two), [8, 4])
#include "passes/exec/fusion/fusion.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

// What `value` is a broadcast of, or else itself.
static Value *before_broadcasts(Value *value) {
  const Op *op = value->op;
  if ((!op_is(op, OP_EXEC_broadcast) && !op_is(op, OP_EXEC_tile)) || !has_static_shape(value) ||
      !has_static_shape(op_operand(op, 0)) || !value_dense(op_operand(op, 1)))
    return value;
  Type own = operand_type(op, 0);
  for (int axis = 0; op->id == OP_EXEC_tile && axis < own->rank; axis++)
    if (type_dim(own, axis) != 1 && type_dim(own, axis) != type_dim(value->type, axis))
      return value;
  return op_operand(op, 0);
}

static void sink(Arena *arena, Op *op) {
  Value *result = op_result(op, 0);
  Ints dims = NO_INTS;
  bool has_broadcast = false;
  FOR_EACH(operand, op->operands) {
    Value *source = before_broadcasts(operand);
    has_broadcast |= source != operand;
    if (!has_static_shape(source) ||
        !dims_broadcast(arena, dims, source->type->dims, &dims, &(Error){0}))
      return;
  }
  if (!has_broadcast || !has_static_shape(result) || !type_element_count(result->type) ||
      op_bool(op, "tolerant"))
    return;
  for (int i = 0; i < op->operands.count; i++) {
    Value *old = op_operand(op, i);
    op_set_operand(op, i, before_broadcasts(old));
    if (op_operand(op, i) != old && no_uses(old)) op_erase(old->op);
  }
  Type type = result->type;
  if (ints_equal(dims, type->dims)) return;
  value_set_type(result, type_with_dims(type, dims));
  Builder builder = builder_after(op);
  Value *whole = build(&builder, OP_EXEC_broadcast, VALUES(result, exec_ints(&builder, type->dims)),
                       type, NO_ATTRS);
  value_replace_uses_except(result, whole, whole->op);
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op))
    if (!op->erased && op_has_trait(op, TRAIT_EXEC_ELEMENTWISE)) sink(run->scratch, op);
  return true;
}

const Pass exec_sink_broadcasts_pass = {
    .name = "exec-sink-broadcasts",
    .summary = "Do element-wise arithmetic before broadcasts, and drop those that it makes itself",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
