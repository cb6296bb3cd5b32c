// Makes the module valid again once its values have their refined types.
#include "dialects/tensor/ids.h"
#include "dialects/tf_device/ids.h"
#include "dialects/tf_executor/ids.h"
#include "dialects/tfl/ids.h"
#include "passes/tf/shapes/inferrer.h"

static bool is_sole_return(const Inferrer *inferrer, const Op *op) {
  const Function *function = op->id == OP_FUNC_return ? function_of(inferrer, op_parent(op)) : NULL;
  return function && function->sole_return;
}

// Whether the op stays valid when its operands know more. Calls are brought in line later.
static bool accepts_refined(const Inferrer *inferrer, const Op *op) {
  return op->info->dialect == &tf_dialect || op->info->dialect == &tf_executor_dialect ||
         op->info->dialect == &tfl_dialect || op->id == OP_TF_DEVICE_return ||
         (op->info->hooks->infer && op->id != OP_TENSOR_cast) || exact_callee(op) ||
         is_sole_return(inferrer, op);
}

static Value *cast_to(Builder *builder, Value *value, Type type) {
  if (value->type == type) return value;
  if (type_dtype(type) != DT_INVALID) return tf_cast(builder, value, type);
  return build(builder, OP_TENSOR_cast, VALUES(value), type, NO_ATTRS);
}

static void cast_back(Inferrer *inferrer, Value *value, Type original) {
  Value *cast = NULL;
  // Between the nodes of a graph there is no place for a cast.
  bool is_node_output = value->op && op_is(op_parent(value->op), OP_TF_EXECUTOR_graph);
  FOR_USES(use, value) {
    if (accepts_refined(inferrer, use->op)) continue;
    Builder builder = is_node_output ? builder_before(use->op)
                      : value->op    ? builder_after(value->op)
                                     : builder_at_start(value->block, value_loc(value));
    if (!cast || is_node_output) cast = cast_to(&builder, value, original);
    op_set_operand(use->op, use_index(use), cast);
  }
}

static bool is_only_returned(const Inferrer *inferrer, const Value *value) {
  FOR_USES(use, value) {
    if (accepts_refined(inferrer, use->op) && !is_sole_return(inferrer, use->op)) return false;
  }
  return true;
}

// A returned cast that changes nothing is passed over. One that no other op can take in its refined
// type is repeated for the return, which spares the cast back.
static void simplify_returned_cast(Inferrer *inferrer, Op *terminator, int index) {
  Value *result = op_operand(terminator, index);
  Op *cast = result->op;
  if (!op_is(cast, OP_TF_Cast) && !op_is(cast, OP_TENSOR_cast)) return;
  if (operand_type(cast, 0) == result->type) {
    op_set_operand(terminator, index, op_operand(cast, 0));
  } else if (cast->id == OP_TF_Cast && result->type != original_type(inferrer, result) &&
             is_only_returned(inferrer, result)) {
    Builder builder = builder_before(terminator);
    Value *copy = op_result(builder_insert(&builder, op_clone(cast, NULL)), 0);
    FOR_USES(use, result) {
      if (use->op == terminator) op_set_operand(terminator, use_index(use), copy);
    }
    value_set_type(result, original_type(inferrer, result));
  }
  if (!result->uses) op_erase(cast);
}

static void match_callee(Op *call, Type callee) {
  if (callee->inputs.count != call->operands.count || callee->results.count != call->results.count)
    return;
  Builder builder = builder_before(call);
  for (int i = 0; i < call->operands.count; i++)
    if (tf_cast_compatible(operand_type(call, i), callee->inputs.items[i]))
      op_set_operand(call, i, cast_to(&builder, op_operand(call, i), callee->inputs.items[i]));
  builder = builder_after(call);
  FOR_EACH(result, call->results) {
    Type type = result->type;
    if (type == callee->results.items[result->index]) continue;
    value_set_type(result, callee->results.items[result->index]);
    Value *cast = cast_to(&builder, result, type);
    value_replace_uses_except(result, cast, cast->op);
  }
}

static void commit_uses(Inferrer *inferrer, const Function *function) {
  Op *func = function->node->func;
  bool is_control_flow = false;
  FOR_EACH(use, function->node->uses) {
    OpId id = use.user->id;
    is_control_flow |= id == OP_TF_If || id == OP_TF_Case || id == OP_TF_While;
    if (exact_callee(use.user) == func) match_callee(use.user, func_type(func));
    if (id == OP_TF_XlaHostCompute) commit_host_compute(inferrer, use.user);
  }
  if (is_control_flow && function->has_unlike_uses)
    op_report(func, SEVERITY_WARNING,
              "expected control flow function @%.*s to have exactly 1 use, found %d.",
              STR_ARG(symbol_name(func)), function->node->uses.count);
}

void commit_types(Inferrer *inferrer) {
  int count = inferrer->calls.nodes.count;
  answer_list_queries(inferrer);
  for (int i = 0; i < count; i++) {
    Op *terminator = inferrer->functions[i].sole_return;
    for (int k = 0; terminator && k < terminator->operands.count; k++)
      simplify_returned_cast(inferrer, terminator, k);
  }
  FOR_EACH(change, inferrer->changes) {
    Value *value = change.value;
    if (change.old_type == original_type(inferrer, value) && value->type != change.old_type)
      cast_back(inferrer, value, change.old_type);
  }
  FOR_EACH(node, inferrer->calls.nodes) {
    if (func_body(node->func)) func_update_type(node->func);
  }
  for (int i = 0; i < count; i++) commit_uses(inferrer, &inferrer->functions[i]);
}
