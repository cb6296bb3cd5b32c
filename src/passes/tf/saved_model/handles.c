#include "passes/tf/saved_model/handles.h"

#include "dialects/tf/tf.h"
#include "dialects/tf_device/ids.h"
#include "dialects/tf_executor/ids.h"

static HandleClass *find_class(Handles *handles, const void *member) {
  HandleClass *class = map_get(&handles->classes, member);
  while (class && class->merged_into) {
    if (class->merged_into->merged_into) class->merged_into = class->merged_into->merged_into;
    class = class->merged_into;
  }
  return class;
}

static HandleClass *class_of(Handles *handles, const void *member) {
  if (!map_has(&handles->classes, member))
    map_put(&handles->classes, member, NEW(handles->arena, HandleClass));
  return find_class(handles, member);
}

HandleClass *global_handles(Handles *handles, const Op *global) {
  return find_class(handles, global);
}

static void unite(Handles *handles, const void *a, const void *b) {
  HandleClass *first = class_of(handles, a), *second = class_of(handles, b);
  if (first != second) second->merged_into = first;
}

// Notes that the operands of `op`, from `start` on, become `targets`.
static void pass_on(Handles *handles, const Op *op, int start, Values targets) {
  for (int i = 0; i < targets.count && start + i < op->operands.count; i++) {
    if (!tf_is_resource(targets.items[i]->type)) continue;
    unite(handles, op_operand(op, start + i), targets.items[i]);
    map_add(&handles->passed, &op->uses[start + i]);
    map_add(&handles->passed, targets.items[i]);
  }
}

static void trace_call(Handles *handles, Op *op) {
  Ops callees = tf_callees(handles->arena, op);
  int start = callees.count ? (int)(tf_call_arguments(op).items - op->operands.items) : 0;
  if (op->id == OP_TF_BatchFunction) vec_push(handles->arena, &callees, op_callee(op, "f"));
  FOR_EACH(callee, callees)
    if (!callee || !func_return(callee)) return;
  FOR_EACH(callee, callees) {
    if (op->operands.count) pass_on(handles, op, start, func_body(callee)->args);
    if (op->id != OP_TF_While || callee == vec_last(callees))
      pass_on(handles, func_return(callee), 0, op->results);
  }
  if (op->id == OP_TF_While) pass_on(handles, op, 0, op->results);
}

static void trace_op(Handles *handles, Op *op) {
  switch (op->id) {
  case OP_TF_Cast:
  case OP_TF_Identity:
  case OP_TF_IdentityN: pass_on(handles, op, 0, op->results); break;
  case OP_TF_WhileRegion:
    pass_on(handles, op, 0, op->results);
    FOR_EACH(region, op->regions) pass_on(handles, op, 0, region->first->args);
    pass_on(handles, op_body(op, 0)->last, 1, op->results);
    pass_on(handles, op_body(op, 1)->last, 0, op->results);
    break;
  case OP_TF_IfRegion:
  case OP_TF_CaseRegion:
  case OP_TF_DEVICE_launch:
  case OP_TF_DEVICE_cluster:
  case OP_TF_EXECUTOR_graph:
  case OP_TF_EXECUTOR_island:
    FOR_EACH(region, op->regions) pass_on(handles, region->first->last, 0, op->results);
    break;
  case OP_FUNC_func:
    for (int i = 0; func_body(op) && i < func_body(op)->args.count; i++) {
      Op *global = bound_input(op, i);
      if (!op_is(global, OP_TF_SAVED_MODEL_global_tensor)) continue;
      unite(handles, global, block_arg(func_body(op), i));
      map_add(&handles->passed, block_arg(func_body(op), i));
    }
    break;
  default: trace_call(handles, op);
  }
}

static bool only_reads(const Op *op) {
  return op->id == OP_TF_ReadVariableOp || op->id == OP_TF_ResourceGather ||
         op->id == OP_TF_ResourceGatherNd || op->id == OP_TF_VariableShape ||
         op->id == OP_TF_VarIsInitializedOp || op->id == OP_TF_DisableCopyOnRead;
}

// Nothing says what such an op does with the handles that its regions capture.
static bool is_in_unknown_op(const Op *user, const Value *handle) {
  for (const Op *op = user; op->block->region != value_block(handle)->region; op = op_parent(op))
    if (!op_parent(op)->id) return true;
  return false;
}

static void classify(Handles *handles, Values values) {
  FOR_EACH(value, values) {
    HandleClass *class = find_class(handles, value);
    if (!class) continue;
    class->has_other_source |= !map_has(&handles->passed, value);
    FOR_USES(use, value) {
      if (only_reads(use->op) && !is_in_unknown_op(use->op, value))
        vec_push(handles->arena, &class->readers, use->op);
      else if (!map_has(&handles->passed, use))
        class->writer = use->op;
    }
  }
}

Handles *trace_handles(Arena *arena, Op *module) {
  Handles *handles = NEW(arena, Handles);
  *handles = (Handles){module, arena, {.arena = arena}, {.arena = arena}};
  FOR_NESTED_OPS(op, module) trace_op(handles, op);
  FOR_NESTED_OPS(op, module) {
    HandleClass *class = find_class(handles, op);
    if (class) vec_push(arena, &class->globals, op);
    classify(handles, op->results);
    FOR_EACH(region, op->regions)
      FOR_BLOCKS(block, region) classify(handles, block->args);
  }
  return handles;
}

// A flag for each value, or NULL if none is discarded.
static bool *discarded_among(Handles *handles, Values values) {
  bool *flags = NULL;
  for (int i = 0; i < values.count; i++) {
    const HandleClass *class = find_class(handles, values.items[i]);
    if (!class || !class->is_discarded) continue;
    if (!flags) flags = NEW_ARRAY(handles->arena, bool, values.count);
    flags[i] = true;
  }
  return flags;
}

static void erase_from_signature(Handles *handles, Op *func) {
  bool *args = discarded_among(handles, func_body(func)->args);
  Attr shapes = op_attr(func, "tf._input_shapes");
  if (args && attr_is(shapes, ATTR_ARRAY) && shapes->items.count == func_body(func)->args.count) {
    Attrs kept = {0};
    for (int i = 0; i < shapes->items.count; i++)
      if (!args[i]) vec_push(handles->arena, &kept, shapes->items.items[i]);
    op_set_attr(func, "tf._input_shapes", attr_array(func->context, kept));
  }
  if (args) func_erase_args(func, args);
  bool *results = func_return(func) ? discarded_among(handles, func_return(func)->operands) : NULL;
  if (results) func_erase_results(func, results);
}

static void shrink_segments(Arena *arena, Op *op, const bool *erased) {
  Ints sizes = op_ints(arena, op, "operandSegmentSizes");
  for (int group = 0, operand = 0; group < sizes.count; group++)
    for (int64_t left = sizes.items[group]; left; left--) sizes.items[group] -= erased[operand++];
  op_set_attr(op, "operandSegmentSizes", attr_dense_int_array(op->context, DT_I32, sizes));
}

static void erase_from_op(Handles *handles, Op *op) {
  bool *operands = discarded_among(handles, op->operands);
  if (operands && op_has_trait(op, TRAIT_OPERAND_SEGMENTS))
    shrink_segments(handles->arena, op, operands);
  if (operands) op_erase_operands(op, operands);
  bool *results = discarded_among(handles, op->results);
  if (results) op_erase_results(op, results);
  if (results && !op->results.count && !op->regions.count && op_is_pure(op)) op_erase(op);
  if (op->id == OP_TF_WhileRegion && operands)
    FOR_EACH(region, op->regions) block_erase_args(region->first, operands);
}

void erase_discarded_handles(Handles *handles) {
  FOR_EACH(op, ops_preorder(handles->arena, handles->module)) {
    if (op->id != OP_FUNC_func)
      erase_from_op(handles, op);
    else if (func_body(op))
      erase_from_signature(handles, op);
  }
}
