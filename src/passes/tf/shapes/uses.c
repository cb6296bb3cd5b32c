// The types that only a value's uses tell: what a new TensorList or variable will hold, and what a
// checkpoint gives for a variable.
#include "dialects/tf_executor/ids.h"
#include "passes/tf/control_flow/editing.h"
#include "passes/tf/shapes/inferrer.h"

static bool is_new_list(const Op *op) {
  return op->id == OP_TF_EmptyTensorList || op->id == OP_TF_TensorListReserve ||
         op->id == OP_TF_TensorListFromTensor;
}

bool is_typed_by_uses(const Op *op) {
  if (op->id == OP_TF_RestoreV2 || op->id == OP_TF_Restore) return true;
  if (!is_new_list(op) && op->id != OP_TF_VarHandleOp) return false;
  Type held = tf_subtype(result_type(op, 0));
  return held && !type_is_static(held);
}

// Follows a list through all the values that it becomes.
typedef struct {
  Inferrer *inferrer;
  Values pending;
  PtrMap seen;
  Type stored; // What all the stored elements have in common, or NULL.
  Ops queries;
} ListWalk;

static void follow(ListWalk *walk, Values values, int index) {
  if (index >= 0 && index < values.count && map_add(&walk->seen, values.items[index]))
    vec_push(walk->inferrer->scratch, &walk->pending, values.items[index]);
}

static void store(ListWalk *walk, Type element) {
  walk->stored = walk->stored ? tf_common_type(walk->stored, element) : element;
}

static void store_rows(ListWalk *walk, Type rows) {
  store(walk, rows->rank > 0 ? row_type(rows) : rows);
}

// Into the functions or regions that the op runs, where its operand becomes argument `index`.
static bool follow_inward(ListWalk *walk, Op *op, int index) {
  Ops callees = tf_callees(walk->inferrer->scratch, op);
  FOR_EACH(callee, callees) {
    if (!func_body(callee)) return false;
    follow(walk, func_body(callee)->args, index);
  }
  FOR_EACH(region, op->regions) follow(walk, region->first->args, index);
  if (is_loop(op)) follow(walk, op->results, index);
  return callees.count || op->regions.count;
}

// Out of a function or region of `op`, which hands the list back as its result `index`.
static bool follow_outward(ListWalk *walk, Op *op, int index) {
  if (is_loop(op)) return follow_inward(walk, op, index);
  follow(walk, op->results, index);
  return op->id == OP_TF_IfRegion || op->id == OP_TF_CaseRegion ||
         op->id == OP_TF_EXECUTOR_island || op->id == OP_TF_EXECUTOR_graph ||
         tf_callees(walk->inferrer->scratch, op).count;
}

static bool follow_return(ListWalk *walk, Op *func, int index) {
  SymbolUses callers = function_of(walk->inferrer, func)->node->uses;
  FOR_EACH(caller, callers) {
    if (!follow_outward(walk, caller.user, index)) return false;
  }
  return callers.count;
}

// False if the user might store anything in the list.
static bool follow_use(ListWalk *walk, Op *user, int index) {
  switch (user->id) {
  case OP_TF_TensorListGather:
  case OP_TF_TensorListGetItem:
  case OP_TF_TensorListLength:
  case OP_TF_TensorListStack: return true;
  case OP_TF_TensorListElementShape:
    vec_push(walk->inferrer->scratch, &walk->queries, user);
    return true;
  case OP_TF_TensorListPushBack: store(walk, operand_type(user, 1)); break;
  case OP_TF_TensorListSetItem: store(walk, operand_type(user, 2)); break;
  case OP_TF_TensorListScatterIntoExistingList: store_rows(walk, operand_type(user, 1)); break;
  case OP_TF_Identity:
  case OP_TF_StopGradient:
  case OP_TF_TensorListPopBack:
  case OP_TF_TensorListResize: break;
  case OP_TF_IdentityN: follow(walk, user->results, index); return true;
  case OP_FUNC_return: return follow_return(walk, op_parent(user), index);
  case OP_TF_Yield:
    if (op_parent(user)->id == OP_TF_WhileRegion && user->block == op_body(op_parent(user), 0))
      index--;
    return follow_outward(walk, op_parent(user), index);
  case OP_TF_EXECUTOR_fetch:
  case OP_TF_EXECUTOR_yield: return follow_outward(walk, op_parent(user), index);
  default:
    if (user->regions.count && user->id != OP_TF_WhileRegion) return false;
    return follow_inward(walk, user, index - first_argument(user));
  }
  follow(walk, user->results, 0);
  return index == 0;
}

static bool refine_held(Inferrer *inferrer, Value *handle, Type held) {
  return held && refine(inferrer, handle, tf_with_subtypes(handle->type, TYPES(held)));
}

static bool refine_list(Inferrer *inferrer, Op *op) {
  ListWalk walk = {.inferrer = inferrer, .seen = {.arena = inferrer->scratch}};
  if (op->id == OP_TF_TensorListFromTensor) store_rows(&walk, operand_type(op, 0));
  follow(&walk, op->results, 0);
  while (walk.pending.count) {
    Value *list = vec_pop(&walk.pending);
    FOR_USES(use, list) {
      if (--inferrer->fuel < 0 || !follow_use(&walk, use->op, use_index(use))) return false;
    }
  }
  if (!refine_held(inferrer, op_result(op, 0), walk.stored)) return false;
  FOR_EACH(query, walk.queries) {
    Op *other = map_get(&inferrer->queried_lists, query);
    if (!other) vec_push(inferrer->arena, &inferrer->list_queries, query);
    // A query that may be about several lists is marked with itself.
    map_put(&inferrer->queried_lists, query, !other || other == op ? op : query);
  }
  return true;
}

// A list reports the element shape that it was made with, which its type no longer shows.
void answer_list_queries(Inferrer *inferrer) {
  FOR_EACH(query, inferrer->list_queries) {
    Op *list = map_get(&inferrer->queried_lists, query);
    Value *shape = op_named(list, "element_shape");
    if (!shape || !op_ancestor_in(query, list->block) || !value_dominates(shape, query)) continue;
    Builder builder = builder_before(query);
    Type type = type_with_element(shape->type, result_type(query, 0)->element);
    if (op_enclosing(query, OP_TF_EXECUTOR_graph) == NULL)
      op_replace_with(query, tf_cast_if_needed(&builder, shape, type));
  }
}

static bool refine_variable(Inferrer *inferrer, Op *op) {
  Type common = NULL;
  if (map_get_index(&inferrer->handle_counts, op_attr(op, "shared_name")) > 1) return false;
  FOR_USES(use, op_result(op, 0)) {
    Op *user = use->op;
    if (user->id != OP_TF_AssignVariableOp && user->id != OP_TF_ReadVariableOp) return false;
    Type type = user->id == OP_TF_ReadVariableOp ? result_type(user, 0) : operand_type(user, 1);
    common = common ? tf_common_type(common, type) : type;
  }
  return refine_held(inferrer, op_result(op, 0), common);
}

static bool refine_restored(Inferrer *inferrer, Value *restored) {
  Value *value = restored;
  while (value_has_one_use(value) && value->uses->op->id == OP_TF_Identity)
    value = op_result(value->uses->op, 0);
  if (!value_has_one_use(value) || value->uses->op->id != OP_TF_AssignVariableOp) return false;
  return refine(inferrer, restored, tf_subtype(operand_type(value->uses->op, 0)));
}

bool refine_from_uses(Inferrer *inferrer, Op *op) {
  arena_reset(inferrer->scratch);
  if (is_new_list(op)) return refine_list(inferrer, op);
  if (op->id == OP_TF_VarHandleOp) return refine_variable(inferrer, op);
  bool has_changed = false;
  FOR_EACH(result, op->results) has_changed |= refine_restored(inferrer, result);
  return has_changed;
}
