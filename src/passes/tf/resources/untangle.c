// Makes resource handles easy to follow: a handle that comes out of an identity, a branch, a loop
// or a call is replaced by the one that went in.
#include "passes/tf/resources/lifting.h"

bool lifter_descend(Lifter *lifter, const Op *op) {
  return lifter->depth++ < MAX_CALL_DEPTH ||
         op_error(op, "nests calls more than %d deep, or is recursive", MAX_CALL_DEPTH);
}

static void bypass(Op *op) {
  FOR_EACH(result, op->results) {
    Value *input = op_operand(op, result->index);
    if (tf_is_ref(input->type)) return;
    if (tf_is_resource(input->type))
      value_replace_uses(result, input);
    else
      replace_uses_retyped(result, input, OP_TF_Cast);
  }
  op_erase(op);
}

static bool *unused_resource_results(Arena *arena, const Op *op) {
  bool *flags = NEW_ARRAY(arena, bool, op->results.count);
  FOR_EACH(result, op->results)
    flags[result->index] = tf_is_resource(result->type) && !result->uses;
  return flags;
}

// The argument that `func` returns as that result, or NULL.
static Value *returned_arg(const Op *func, int result) {
  Value *returned = op_operand(func_return(func), result);
  return returned->op ? NULL : returned;
}

static bool tie_to_argument(Value *result, Ops branches) {
  Op *op = result->op;
  int index = op->id == OP_TF_While ? result->index : -1;
  FOR_EACH(branch, branches) {
    Value *arg = returned_arg(branch, result->index);
    if (!arg)
      return op_error(op, "result #%d not tied to function argument for branch @%.*s",
                      result->index, STR_ARG(symbol_name(branch)));
    if (index >= 0 && index != arg->index)
      return op_error(op, "result #%d is not tied to the same argument across all branches",
                      result->index);
    index = arg->index;
  }
  value_replace_uses(result, tf_call_arguments(op).items[index]);
  return true;
}

bool passes_resources(const Op *op) {
  FOR_EACH(operand, op->operands) {
    if (tf_is_resource(operand->type)) return true;
  }
  return false;
}

static bool untangle_functional(Lifter *lifter, Op *op) {
  bool is_call = op->id != OP_TF_If && op->id != OP_TF_Case && op->id != OP_TF_While;
  bool has_handles = passes_resources(op);
  if (has_handles && !is_call && !own_callees(&lifter->functions, op)) return false;
  Ops callees = tf_callees(lifter->arena, op);
  FOR_EACH(callee, callees) {
    if (!untangle_handles(lifter, callee)) return false;
  }
  if (!has_handles) return true;
  if (!plain_callees(lifter->arena, op, &callees)) return false;
  if (op->id == OP_TF_While) callees = SUBLIST(callees, 1, 1);
  FOR_EACH(result, op->results) {
    if (!tf_is_resource(result->type)) continue;
    if (is_call && !returned_arg(callees.items[0], result->index)) continue;
    if (!tie_to_argument(result, callees)) return false;
  }
  if (is_call || op->id == OP_TF_While) return true;
  bool *erase = unused_resource_results(lifter->arena, op);
  FOR_EACH(branch, callees) func_erase_results(branch, erase);
  op_erase_results(op, erase);
  return true;
}

static bool untangle_branch_regions(Arena *arena, Op *op) {
  FOR_EACH(result, op->results) {
    if (!tf_is_resource(result->type)) continue;
    Value *handle = op_operand(op_body(op, 0)->last, result->index);
    FOR_EACH(region, op->regions) {
      if (op_operand(region->first->last, result->index) != handle ||
          value_block(handle) == region->first)
        return op_error(op, "result #%d is not tied to the same value across all regions",
                        result->index);
    }
    value_replace_uses(result, handle);
  }
  bool *erase = unused_resource_results(arena, op);
  FOR_EACH(region, op->regions) op_erase_operands(region->first->last, erase);
  op_erase_results(op, erase);
  return true;
}

static bool untangle_loop_regions(Arena *arena, Op *op) {
  Block *body = op_body(op, 1);
  FOR_EACH(result, op->results) {
    if (!tf_is_resource(result->type)) continue;
    Value *handle = op_operand(op, result->index), *next = op_operand(body->last, result->index);
    if (next != handle && next != block_arg(body, result->index))
      return op_error(op, "Result #%d is not tied to arg #%d of the body", result->index,
                      result->index);
    value_replace_uses(result, handle);
    FOR_EACH(region, op->regions)
      value_replace_uses(block_arg(region->first, result->index), handle);
  }
  erase_loop_variables(arena, op, unused_resource_results(arena, op));
  return true;
}

static bool untangle_op(Lifter *lifter, Op *op) {
  switch (op->id) {
  case OP_TF_Identity:
  case OP_TF_IdentityN: bypass(op); return true;
  case OP_TF_Cast:
    if (tf_is_resource(operand_type(op, 0))) bypass(op);
    return true;
  case OP_TF_IfRegion:
  case OP_TF_CaseRegion: return untangle_branch_regions(lifter->arena, op);
  case OP_TF_WhileRegion: return untangle_loop_regions(lifter->arena, op);
  default: return !tf_callees(lifter->arena, op).count || untangle_functional(lifter, op);
  }
}

bool untangle_handles(Lifter *lifter, Op *func) {
  if (!func_body(func) || !map_add(&lifter->untangled, func)) return true;
  if (!lifter_descend(lifter, func)) return false;
  FOR_EACH(op, ops_postorder(lifter->arena, func)) {
    if (!untangle_op(lifter, op)) return false;
  }
  func_update_type(func);
  lifter->depth--;
  return true;
}
