#include "passes/mlrt/mlrt.h"

bool runs_as_kernel(const Op *op) {
  switch (op->id) {
  case OP_TF_Const:
  case OP_TF_If:
  case OP_TF_Case:
  case OP_TF_While:
  case OP_TF_PartitionedCall:
  case OP_TF_StatefulPartitionedCall:
  case OP_TF_LegacyCall:
  case OP_TF_BatchFunction:
  case OP_TF_TPUCompileMlirAndExecute:
  case OP_TF_IfrtRestoreVariableOp:
  case OP_TF__TfrtGetResource:
  case OP_TF__TfrtSetResource: return false;
  default: return str_starts_with(str(op_name(op)), "tf.") && !op->regions.count;
  }
}

Op *create_func_after(Arena *arena, Op *anchor, const Op *base, const char *suffix, Types inputs,
                      int *clashes) {
  const char *stem = format(arena, "%.*s%s", STR_ARG(symbol_name(base)), suffix);
  Str name = str(stem);
  while (symbol_find(op_parent(anchor), name))
    name = str(format(arena, "%s_%d", stem, (*clashes)++));
  Op *func = func_create(base->context, base->loc, name, inputs, NO_TYPES);
  symbol_insert(op_parent(anchor), func, anchor->next);
  return func;
}

void await_at_first_use(Value *value, Value *future) {
  if (!value->uses) return;
  Block *block = value_block(future);
  Op *first = block->last;
  FOR_USES(use, value) {
    Op *user = op_ancestor_in(use->op, block);
    if (user && op_is_before(user, first)) first = user;
  }
  Builder builder = builder_before(first);
  value_replace_uses(value, build_await(&builder, future, value->type));
}
