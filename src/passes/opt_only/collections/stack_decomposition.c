// Turns each stack into two local variables, a buffer of its maximum size and its current size.
//
//   %s = "tf.StackV2"(%max)              %buffer = "tf.MlirLocalVarOp"(), assigned zeros
//   "tf.StackPushV2"(%s, %x)       =>    %size = "tf.MlirLocalVarOp"(), assigned 0
//                                        %buffer[%size] = %x; %size += 1
#include "passes/opt_only/collections/decomposer.h"

static bool is_stack_op(const Op *op) {
  return op->id == OP_TF_StackV2 || op->id == OP_TF_StackPushV2 || op->id == OP_TF_StackPopV2 ||
         op->id == OP_TF_StackCloseV2;
}

static Type pushed_type(Arena *arena, Value *stack) {
  FOR_EACH(use, handle_uses(arena, stack)) {
    if (use->op->id == OP_TF_StackPushV2 && type_is_static(operand_type(use->op, 1)))
      return operand_type(use->op, 1);
  }
  return NULL;
}

static bool create(Decomposer *decomposer, Builder *builder, Op *op) {
  Type element = pushed_type(decomposer->arena, op_result(op, 0));
  if (!element) return op_error(op, "cannot infer element shape of stack");
  Value *zeros = buffer_create(builder, op, element, op_operand(op, 0));
  if (!zeros) return false;
  Value *buffer = local_variable(builder, zeros->type);
  Value *size = local_variable(builder, type_tensor(type_of_dtype(op->context, DT_I32), INTS(1)));
  assign(builder, size, index_const(builder, 0));
  assign(builder, buffer, zeros);
  add_collection(decomposer, buffer, LIST_OF(Companions, Companion, {size, NULL}), false);
  return replace_with_collection(op, VALUES(buffer));
}

static bool rewrite(Decomposer *decomposer, Builder *builder, Op *op, Collection *stack) {
  if (op->id == OP_TF_StackV2) return create(decomposer, builder, op);
  if (op->id == OP_TF_StackCloseV2) return replace_results(op, NO_VALUES);
  Value *size_variable = stack->companions.items[0].value, *element;
  Value *buffer = tf_read_variable(builder, op_operand(op, 0));
  Value *size = tf_read_variable(builder, size_variable);
  if (op->id == OP_TF_StackPushV2) {
    element = op_operand(op, 1);
    assign(builder, op_operand(op, 0), buffer_set(builder, buffer, size, element));
    size = apply(builder, OP_TF_AddV2, VALUES(size, index_const(builder, 1)));
  } else {
    size = apply(builder, OP_TF_Sub, VALUES(size, index_const(builder, 1)));
    element = buffer_get(builder, buffer, size);
  }
  assign(builder, size_variable, size);
  return replace_results(op, VALUES(element));
}

static bool decompose_stacks(PassRun *run) {
  static const CollectionKind stacks = {"stack", "_stack_decomposed", true, is_stack_op, rewrite,
                                        NULL};
  return decompose_collections(run, &stacks);
}

const Pass tf_stack_ops_decomposition_pass = {
    .name = "tf-stack-ops-decomposition",
    .summary = "Turn stacks into local variables of a static size",
    .anchor = ON_MODULES,
    .run = decompose_stacks,
};
