#include "dialects/func/func.h"
#include "dialects/tf/hooks.h"
#include "dialects/tf/tf.h"

Value *tf_skip_identities(Value *value) {
  while (op_is(value->op, OP_TF_Identity) || op_is(value->op, OP_TF_IdentityN))
    value = op_operand(value->op, value->index);
  return value;
}

bool tf_is_call(const Op *op) {
  return op->id == OP_TF_PartitionedCall || op->id == OP_TF_StatefulPartitionedCall ||
         op->id == OP_TF_TPUPartitionedCall || op->id == OP_TF_LegacyCall;
}

Attrs tf_callee_refs(Arena *arena, const Op *op) {
  Attrs refs = {0};
  if (tf_is_call(op)) {
    vec_push(arena, &refs, op_attr(op, "f"));
  } else if (op->id == OP_FUNC_call) {
    vec_push(arena, &refs, op_attr(op, "callee"));
  } else if (op->id == OP_TF_If) {
    vec_extend(arena, &refs, ATTR_LIST(op_attr(op, "then_branch"), op_attr(op, "else_branch")));
  } else if (op->id == OP_TF_While) {
    vec_extend(arena, &refs, ATTR_LIST(op_attr(op, "cond"), op_attr(op, "body")));
  } else if (op->id == OP_TF_Case) {
    refs = op_attr(op, "branches")->items;
  }
  return refs;
}

Ops tf_callees(Arena *arena, const Op *op) {
  Ops callees = {0};
  FOR_EACH(ref, tf_callee_refs(arena, op)) {
    Op *callee = symbol_lookup(op, ref);
    if (callee) vec_push(arena, &callees, callee);
  }
  return callees;
}

Values tf_call_arguments(const Op *op) {
  int count = op->operands.count;
  if (op->id == OP_TF_If || op->id == OP_TF_Case) return SUBLIST(op->operands, 1, count - 1);
  if (op->id == OP_TF_TPUPartitionedCall) return SUBLIST(op->operands, 0, count - 1);
  return op->operands;
}

bool tf_calls_no_function(const Op *op) { return op_attr(op, "function_list")->items.count == 0; }

bool tf_may_have_effects(const Op *op) {
  if (op_is_pure(op)) return false;
  return !op_bool(op, "is_stateless");
}

bool tf_can_duplicate(const Op *op) {
  if (op->info->dialect == &tf_dialect && op_has_trait(op, TRAIT_TF_CANNOT_DUPLICATE)) return false;
  if (op_is_pure(op)) return true;
  if (op_has_attr(op, "is_stateless")) return op_bool(op, "is_stateless");
  return op->id != 0;
}

bool tf_broadcast_gradient_axes(Arena *arena, const Ints shapes[2], Ints axes[2]) {
  Ints full;
  Error ignored;
  if (!dims_broadcast(arena, shapes[0], shapes[1], &full, &ignored)) return false;
  axes[0] = axes[1] = NO_INTS;
  if (ints_equal(shapes[0], shapes[1])) return true;
  for (int i = 0; i < 2; i++) {
    int missing = full.count - shapes[i].count;
    for (int axis = 0; axis < full.count; axis++)
      if (axis < missing || shapes[i].items[axis - missing] == 1) vec_push(arena, &axes[i], axis);
  }
  return true;
}

bool tf_can_stand_in(const Value *value, const Value *result) {
  if (value->type == result->type) return true;
  FOR_USES(use, result) {
    if (use->op->info->dialect != &tf_dialect || use->op->id == OP_TF_Yield) return false;
  }
  return tf_cast_compatible(value->type, result->type);
}

bool tf_broadcasts_operand(const Op *user, int index, Type type) {
  bool compares = user->id == OP_TF_Equal || user->id == OP_TF_NotEqual;
  if (compares ? !op_bool(user, "incompatible_shape_error")
               : !op_has_trait(user, TRAIT_TF_BROADCASTABLE))
    return false;
  for (int i = 0; i < user->operands.count && type; i++)
    if (i != index) type = type_broadcast(type, operand_type(user, i));
  return type && type_is_static(type) && type_is_static(result_type(user, 0)) &&
         ints_equal(type->dims, result_type(user, 0)->dims);
}

Attr tf_declared_sharding(const Op *op) {
  if (!op) return NULL;
  Attr sharding =
      op_attr(op, op_has_attr(op, "_XlaShardingV2") ? "_XlaShardingV2" : "_XlaSharding");
  return attr_is(sharding, ATTR_STRING) ? sharding : NULL;
}

bool tf_is_collective(const Op *op) {
  return op->id == OP_TF_CrossReplicaSum || op->id == OP_TF_XlaAllReduce ||
         op->id == OP_TF_AllToAll || op->id == OP_TF_CollectivePermute;
}
