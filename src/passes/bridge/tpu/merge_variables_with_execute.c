// Lets an execution read and write the variables of its own device in place.
//
//   %0 = "tf.ReadVariableOp"(%v)
//   %1 = "tf.TPUExecute"(%0, %key)    =>    "tf.TPUExecuteAndUpdateVariables"(%v, %key)
//   "tf.AssignVariableOp"(%v, %1)
#include "analysis/aliases.h"
#include "analysis/dataflow.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

typedef struct {
  Value *handle;
  Op *read, *assign; // NULL where the access is not merged.
  int input, output;
} Variable;

typedef struct {
  Arena *arena;
  const Aliases *aliases;
  Op *launch, *execute, *anchor; // The anchor is the launch, or the parallel_execute around it.
  Vec(Variable *) variables;
  PtrMap by_handle, by_access;
} Merge;

// The resources that the ops between an access and the execution touch.
typedef struct {
  PtrMap resources;
  bool any;
} Touched;

static void note_touched(const Merge *merge, Touched *touched, const Op *op) {
  FOR_EACH(input, op_inputs(merge->arena, op)) {
    if (!tf_is_resource(input->type)) continue;
    touched->any = true;
    FOR_EACH(resource, aliases_of(merge->aliases, input)) map_add(&touched->resources, resource);
  }
}

static bool is_touched(const Merge *merge, const Touched *touched, const Value *handle) {
  if (map_has(&touched->resources, &unknown_resource)) return true;
  FOR_EACH(resource, aliases_of(merge->aliases, handle))
    if (resource == &unknown_resource ? touched->any : map_has(&touched->resources, resource))
      return true;
  return false;
}

// In a replicate, a variable is on the device if it is read there.
static bool is_local(const Merge *merge, const Op *read) {
  if (read->block != merge->anchor->block) return false;
  if (op_is(op_parent(merge->anchor), OP_TF_DEVICE_replicate)) return true;
  Value *handle = op_operand(read, 0);
  return str_equal(handle->op ? tf_device(handle->op) : argument_device(handle),
                   tf_device(merge->launch));
}

static void find_reads(Merge *merge) {
  for (int i = 0; i < merge->execute->operands.count; i++) {
    Op *read = defined_by(op_operand(merge->execute, i), OP_TF_ReadVariableOp);
    if (!read || !is_local(merge, read)) continue;
    // An execution takes each variable once, and another operand must not see it change.
    Variable *earlier = map_get(&merge->by_handle, op_operand(read, 0));
    if (earlier) {
      earlier->read = NULL;
      continue;
    }
    Variable *variable = NEW(merge->arena, Variable);
    *variable = (Variable){op_operand(read, 0), read, NULL, i, -1};
    vec_push(merge->arena, &merge->variables, variable);
    map_put(&merge->by_handle, variable->handle, variable);
    map_put(&merge->by_access, read, variable);
  }
  Touched touched = {{.arena = merge->arena}, false};
  int left = merge->variables.count;
  for (Op *op = merge->anchor->previous; left; op = op->previous) {
    Variable *variable = map_get(&merge->by_access, op);
    left -= variable != NULL;
    if (variable && is_touched(merge, &touched, variable->handle)) variable->read = NULL;
    if (op->id != OP_TF_ReadVariableOp) note_touched(merge, &touched, op);
  }
}

static void find_writes(Merge *merge) {
  int left = 0;
  FOR_EACH(result, merge->launch->results) {
    Op *assign = sole_user(parallel_result_of(result));
    if (!op_is(assign, OP_TF_AssignVariableOp) || assign->block != merge->anchor->block) continue;
    Variable *variable = map_get(&merge->by_handle, op_operand(assign, 0));
    if (!variable || !variable->read) continue;
    if (variable->assign) {
      variable->read = NULL; // An execution updates a variable from one result only.
      continue;
    }
    variable->assign = assign;
    variable->output = result->index;
    map_put(&merge->by_access, assign, variable);
    left++;
  }
  Touched touched = {{.arena = merge->arena}, false};
  for (Op *op = merge->anchor->next; left; op = op->next) {
    Variable *variable = map_get(&merge->by_access, op);
    left -= variable != NULL;
    if (variable && (!variable->read || is_touched(merge, &touched, variable->handle)))
      variable->assign = NULL;
    if (!variable || !variable->assign) note_touched(merge, &touched, op);
  }
}

static void drop_outputs(const Merge *merge, const bool *merged) {
  if (merge->anchor != merge->launch) {
    bool *outer = NEW_ARRAY(merge->arena, bool, merge->anchor->results.count);
    Op *end = merge->launch->block->last;
    bool *returned = NEW_ARRAY(merge->arena, bool, end->operands.count);
    FOR_EACH(result, merge->launch->results)
      if (merged[result->index])
        outer[parallel_result_of(result)->index] = returned[use_index(result->uses)] = true;
    op_erase_results(merge->anchor, outer);
    op_erase_operands(end, returned);
  }
  op_erase_results(merge->launch, merged);
  op_erase_operands(merge->execute->next, merged);
  op_erase_results(merge->execute, merged);
}

static bool merge_variables(Merge *merge) {
  Op *execute = merge->execute;
  find_reads(merge);
  find_writes(merge);
  Ints reads = {0}, updates = {0};
  bool *merged = NEW_ARRAY(merge->arena, bool, execute->results.count);
  FOR_EACH(variable, merge->variables) {
    if (!variable->read) continue;
    vec_push(merge->arena, &reads, variable->input);
    vec_push(merge->arena, &updates, variable->assign ? variable->output : -1);
  }
  if (!reads.count) return true;
  for (int i = 0; i < execute->operands.count; i++)
    if (tf_is_resource(operand_type(execute, i)))
      return op_report(execute, SEVERITY_ERROR,
                       "operand #%d is a resource that was neither read nor written to", i);
  FOR_EACH(variable, merge->variables) {
    if (!variable->read) continue;
    op_set_operand(execute, variable->input, variable->handle);
    if (op_is_unused(variable->read)) op_erase(variable->read);
    if (!variable->assign) continue;
    merged[variable->output] = true;
    op_erase(variable->assign);
  }
  drop_outputs(merge, merged);
  op_set_kind(execute, OP_TF_TPUExecuteAndUpdateVariables);
  op_set_attr(execute, "device_var_reads_indices", attr_int_array(execute->context, reads));
  op_set_attr(execute, "device_var_updates_indices", attr_int_array(execute->context, updates));
  return true;
}

static bool run_merge_variables_with_execute(PassRun *run) {
  Arena *arena = run->scratch;
  Aliases *aliases = aliases_analyze(arena, run->op);
  FOR_EACH(execute, ops_of_kind(arena, run->op, OP_TF_TPUExecute)) {
    Op *launch = op_parent(execute);
    if (launch_wrapped_op(launch) != execute) continue;
    device_op_drop_surplus_results(arena, launch);
    Merge merge = {arena, aliases,          launch,          execute, parallel_or_self(launch),
                   {0},   {.arena = arena}, {.arena = arena}};
    if (!merge_variables(&merge)) return false;
  }
  return true;
}

const Pass merge_variables_with_execute_pass = {
    .name = "tf-tpu-merge-variables-with-execute",
    .summary = "Let TPU executions update their variables in place",
    .anchor = ON_MODULES,
    .run = run_merge_variables_with_execute,
};
