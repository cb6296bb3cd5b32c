// Finds the values that may be the same list, and whether each such web can be lowered.
#include "analysis/call_graph.h"
#include "convert/tf_to_tfl/lists/lists.h"

Web *web_of(const Lists *lists, const void *member) {
  Web *web = map_get(&lists->webs, member);
  while (web && web->parent) {
    if (web->parent->parent) web->parent = web->parent->parent;
    web = web->parent;
  }
  return web;
}

Web *lowered_web(const Lists *lists, const void *member) {
  Web *web = web_of(lists, member);
  return web && web->is_list && !web->obstacle ? web : NULL;
}

static Web *add_member(Lists *lists, const void *member) {
  if (!map_has(&lists->webs, member)) map_put(&lists->webs, member, NEW(lists->arena, Web));
  return web_of(lists, member);
}

static void obstruct(Web *web, Op *op, const char *reason) {
  if (web->obstacle || !reason) return;
  web->obstacle = op;
  web->reason = reason;
}

static void unite(Lists *lists, const void *a, const void *b) {
  Web *kept = add_member(lists, a), *other = add_member(lists, b);
  if (kept == other) return;
  other->parent = kept;
  kept->is_list |= other->is_list;
  kept->origins += other->origins;
  kept->changes_length |= other->changes_length;
  kept->has_placeholders |= other->has_placeholders;
  obstruct(kept, other->obstacle, other->reason);
}

static void unite_pairs(Lists *lists, Values a, Values b) {
  for (int i = 0; i < min_int(a.count, b.count); i++)
    if (tf_is_variant(a.items[i]->type)) unite(lists, a.items[i], b.items[i]);
}

// Makes the op stand for its variants, and returns their web. NULL if it has none.
static Web *unite_all(Lists *lists, Op *op) {
  Values groups[] = {op->operands, op->results};
  for (int i = 0; i < COUNT_OF(groups); i++) {
    FOR_EACH(value, groups[i]) {
      if (tf_is_variant(value->type)) unite(lists, op, value);
    }
  }
  return web_of(lists, op);
}

static const char *list_op_obstacle(const Lists *lists, Op *op) {
  Value *item = op_named(op, "item") ? op_named(op, "item") : op_named(op, "tensor");
  if (item && tf_is_variant(item->type)) return "a list of lists is no tensor";
  switch (op->id) {
  case OP_TF_EmptyTensorList:
  case OP_TF_TensorListReserve: return creation_obstacle(lists, op);
  case OP_TF_TensorListConcat:
  case OP_TF_TensorListConcatV2:
    return result_type(op, 0)->rank < 1 ? "the rank of the elements is not known" : NULL;
  case OP_TF_TensorListConcatLists:
  case OP_TF_TensorListPushBackBatch:
  case OP_TF_TensorListSplit: return "it has no counterpart on tensors";
  default: return NULL;
  }
}

static void note_list_op(Lists *lists, Op *op) {
  Web *web = unite_all(lists, op);
  web->is_list = true;
  web->origins += !tf_is_variant(operand_type(op, 0));
  web->changes_length |= op->id == OP_TF_TensorListPushBack || op->id == OP_TF_TensorListPopBack ||
                         op->id == OP_TF_TensorListResize ||
                         op->id == OP_TF_TensorListScatterIntoExistingList ||
                         op_bool(op, "resize_if_index_out_of_bounds");
  obstruct(web, op, list_op_obstacle(lists, op));
  if (op->id == OP_TF_EmptyTensorList || op->id == OP_TF_TensorListReserve)
    web->has_placeholders |= needs_placeholders(lists, op);
}

// `block` is a function's or a region of the op, at that position among them.
static void note_block(Lists *lists, Op *op, Block *block, int position) {
  Values given = block->last->operands;
  unite_pairs(lists, op->id == OP_TF_IfRegion ? NO_VALUES : tf_call_arguments(op), block->args);
  if (is_loop(op)) unite_pairs(lists, op->operands, op->results);
  if (is_loop(op) && position == 0) given = SUBLIST(given, 1, given.count - 1);
  unite_pairs(lists, given, op->results);
}

static bool note_control_flow(Lists *lists, Op *op) {
  if (op->id == OP_TF_IfRegion || op->id == OP_TF_CaseRegion || op->id == OP_TF_WhileRegion) {
    for (int i = 0; i < op->regions.count; i++) note_block(lists, op, op_body(op, i), i);
    return true;
  }
  Ops callees = tf_callees(lists->arena, op);
  for (int i = 0; i < callees.count; i++) {
    if (!func_return(callees.items[i])) return false;
    note_block(lists, op, func_body(callees.items[i]), i);
  }
  return callees.count;
}

static void obstruct_all(Lists *lists, Op *op, Values values, const char *reason) {
  FOR_EACH(value, values) {
    if (tf_is_variant(value->type)) obstruct(add_member(lists, value), op, reason);
  }
}

static void note_op(Lists *lists, Op *op) {
  switch (op->id) {
  case OP_TF_Cast:
  case OP_TF_Identity:
  case OP_TF_IdentityN:
  case OP_TF_StopGradient: unite_pairs(lists, op->operands, op->results); break;
  case OP_TF_AddN:
  case OP_TF_ZerosLike: unite_all(lists, op); break;
  case OP_TF_Const:
    if (unite_all(lists, op)) web_of(lists, op)->origins++;
    break;
  case OP_TF_Yield:
  case OP_FUNC_return: break;
  default:
    if (is_list_op(op)) {
      note_list_op(lists, op);
    } else if (!note_control_flow(lists, op)) {
      obstruct_all(lists, op, op->operands, "this op needs a real list");
      obstruct_all(lists, op, op->results, "this op needs a real list");
    }
  }
}

static bool is_only_run_by_ops(Arena *arena, const CallNode *node) {
  FOR_EACH(use, node->uses) {
    if (!tf_callees(arena, use.user).count) return false;
  }
  return node->uses.count;
}

void find_webs(Lists *lists) {
  FOR_EACH(node, call_graph_of(lists->arena, lists->module).nodes) {
    Op *func = node->func;
    FOR_NESTED_OPS(op, func) note_op(lists, op);
    if (!func_body(func) || is_only_run_by_ops(lists->arena, node)) continue;
    obstruct_all(lists, func, func_body(func)->args, "a list is among its arguments");
    FOR_BLOCKS(block, op_region(func, 0)) {
      obstruct_all(lists, func, block->last->operands, "a list is among its results");
    }
  }
}
