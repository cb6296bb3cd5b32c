// Moves reads and writes of variables out of branches, loops, calls and clusters. A variable is
// read before the op, passed in as a value, given back if it is written, and assigned after the op.
#include "dialects/tf_device/ids.h"
#include "passes/tf/resources/lifting.h"

typedef Vec(Variable *) Variables;

static Value *read_variable(Builder *builder, Value *handle, Type type) {
  return build(builder, OP_TF_ReadVariableOp, VALUES(handle), type, NO_ATTRS);
}

// Ops with regions.

// A cluster is compiled for static shapes, so any access tells the shape of its variable.
static Type type_before(const Variable *variable, const Op *op) {
  Type type = variable_type(variable), accesses[] = {variable->read_type, variable->written_type};
  for (int i = 0; op->id == OP_TF_DEVICE_cluster && i < COUNT_OF(accesses); i++)
    if (accesses[i] && tf_cast_compatible(type, accesses[i]))
      type = tf_refined_type(type, accesses[i]);
  return type;
}

static bool needs_read(const Variable *variable, const Op *op) {
  return variable->needs_old_value || is_loop(op) || variable->writing_blocks < op->regions.count;
}

// Rewrites one region, in which the variables start out as `initial`.
static void thread_through(Op *op, Block *block, const PtrMap *by_handle, Variables variables,
                           Values initial) {
  bool is_condition = is_loop(op) && block == op_body(op, 0);
  bool yields_variables = !is_condition || forwarded_by_condition(op).count;
  for (int i = 0; i < variables.count; i++) {
    Variable *variable = variables.items[i];
    bool is_carried = is_loop(op) && variable->writing_blocks;
    variable->current =
        is_carried ? block_add_arg(block, initial.items[i]->type) : initial.items[i];
  }
  forward_values(block, by_handle);
  FOR_EACH(variable, variables) {
    if (variable->writing_blocks && yields_variables)
      op_add_operand(block->last, variable->current);
  }
}

static Type common_yielded_type(const Op *op, int index) {
  Type type = operand_type(op_body(op, 0)->last, index);
  FOR_EACH(region, op->regions)
    type = tf_common_type(type, operand_type(region->first->last, index));
  return type;
}

bool lift_from_regions(Lifter *lifter, Op *op) {
  Arena *arena = lifter->arena;
  PtrMap by_handle = {.arena = arena};
  Variables used = {0}, lifted = {0};
  FOR_EACH(handle, captured_values(arena, op->regions)) {
    if (!tf_is_resource(handle->type)) continue;
    vec_push(arena, &used, NEW(arena, Variable));
    vec_last(used)->handle = handle;
    map_put(&by_handle, handle, vec_last(used));
  }
  FOR_EACH(region, op->regions) {
    scan_variables(arena, region->first, &by_handle);
    FOR_EACH(variable, used) {
      if (is_loop(op) && variable->last_writer == op_body(op, 0))
        return op_error(op, "found resource write in loop condition.");
    }
  }

  Builder before = builder_before(op), after = builder_after(op);
  Values initial = {0};
  FOR_EACH(variable, used) {
    if (variable->is_opaque) continue;
    vec_push(arena, &lifted, variable);
    Type type = type_before(variable, op);
    vec_push(arena, &initial,
             needs_read(variable, op) ? read_variable(&before, variable->handle, type) : NULL);
  }
  FOR_EACH(region, op->regions) thread_through(op, region->first, &by_handle, lifted, initial);
  for (int i = 0; i < lifted.count; i++) {
    if (!lifted.items[i]->writing_blocks) continue;
    if (is_loop(op)) op_add_operand(op, initial.items[i]);
    Type type = is_loop(op) ? initial.items[i]->type : common_yielded_type(op, op->results.count);
    tf_assign_variable(&after, lifted.items[i]->handle, op_add_result(op, type));
  }
  return true;
}

// Ops with functions.

// What becomes of each argument of the functions that one op runs.
typedef struct {
  Variable *variables; // Opaque for those that are no resources.
  bool *is_unused;
  Type *types; // Of the values that take the handles' places.
  int count;
} Lifting;

static bool is_lifted(const Lifting *lifting, int index) {
  return !lifting->variables[index].is_opaque && !lifting->is_unused[index];
}

static bool is_written(const Lifting *lifting, int index) {
  return is_lifted(lifting, index) && lifting->variables[index].writing_blocks;
}

static PtrMap variables_by_arg(Arena *arena, const Lifting *lifting, const Op *func) {
  PtrMap by_arg = {.arena = arena};
  FOR_EACH(arg, func_body(func)->args) {
    if (tf_is_resource(arg->type)) map_put(&by_arg, arg, &lifting->variables[arg->index]);
  }
  return by_arg;
}

static Lifting *decide_lifting(Arena *arena, Ops funcs) {
  Values args = func_body(funcs.items[0])->args;
  Lifting *lifting = NEW(arena, Lifting);
  *lifting = (Lifting){NEW_ARRAY(arena, Variable, args.count), NEW_ARRAY(arena, bool, args.count),
                       NEW_ARRAY(arena, Type, args.count), args.count};
  FOR_EACH(arg, args) {
    lifting->variables[arg->index] =
        (Variable){.handle = arg, .is_opaque = !tf_is_resource(arg->type)};
  }
  FOR_EACH(func, funcs) {
    PtrMap by_arg = variables_by_arg(arena, lifting, func);
    scan_variables(arena, func_body(func), &by_arg);
  }
  for (int i = 0; i < args.count; i++) {
    const Variable *variable = &lifting->variables[i];
    lifting->is_unused[i] = !variable->is_opaque && !variable->read_type && !variable->written_type;
    lifting->types[i] = variable_type(variable);
  }
  return lifting;
}

// A loop's body gives each variable back in the place of its handle; other functions append those
// that are written.
static void rewrite_function(Arena *arena, const Lifting *lifting, Op *func, bool is_loop_part) {
  PtrMap by_arg = variables_by_arg(arena, lifting, func);
  Op *terminator = func_return(func);
  FOR_EACH(arg, func_body(func)->args) {
    if (!is_lifted(lifting, arg->index)) continue;
    value_set_type(arg, lifting->types[arg->index]);
    lifting->variables[arg->index].current = arg;
  }
  forward_values(func_body(func), &by_arg);
  Builder builder = builder_before(terminator);
  for (int i = 0; i < lifting->count; i++) {
    if (!is_written(lifting, i)) continue;
    Value *last = tf_cast_if_needed(&builder, lifting->variables[i].current, lifting->types[i]);
    if (!is_loop_part)
      op_add_operand(terminator, last);
    else if (lifting->variables[i].last_writer == func_body(func))
      op_set_operand(terminator, i, last);
  }
  func_resync(arena, func);
  if (!is_loop_part) func_erase_args(func, lifting->is_unused);
}

// Two arguments for one variable would no longer see each other's writes.
static bool check_distinct(Arena *arena, const Lifting *lifting, const Op *op) {
  PtrMap first_use = {.arena = arena};
  Values handles = tf_call_arguments(op);
  for (int i = 0; i < lifting->count; i++) {
    if (!tf_is_resource(handles.items[i]->type) || lifting->is_unused[i]) continue;
    int other = (int)map_get_index(&first_use, handles.items[i]);
    if (other < 0) map_put_index(&first_use, handles.items[i], i);
    if (other >= 0 && (is_written(lifting, i) || is_written(lifting, other)))
      return op_error(op, "is passed a resource that it writes as both arguments #%d and #%d",
                      other, i);
  }
  return true;
}

static bool rewrite_caller(Arena *arena, const Lifting *lifting, Op *op) {
  if (!check_distinct(arena, lifting, op)) return false;
  Builder before = builder_before(op), after = builder_after(op);
  for (int i = 0; i < lifting->count; i++) {
    if (!is_lifted(lifting, i)) continue;
    Value *handle = op_operand(op, first_argument(op) + i);
    op_set_operand(op, first_argument(op) + i, read_variable(&before, handle, lifting->types[i]));
    if (is_loop(op)) value_set_type(op_result(op, i), lifting->types[i]);
    if (is_written(lifting, i))
      tf_assign_variable(&after, handle,
                         is_loop(op) ? op_result(op, i) : op_add_result(op, lifting->types[i]));
  }
  if (is_loop(op))
    erase_loop_variables(arena, op, lifting->is_unused);
  else
    erase_call_arguments(arena, op, lifting->is_unused);
  return true;
}

static bool lift_from_branches(Arena *arena, Op *op, Ops funcs) {
  Lifting *lifting = decide_lifting(arena, funcs);
  for (int i = 0; is_loop(op) && i < lifting->count; i++)
    if (is_written(lifting, i) && (lifting->variables[i].writing_blocks > 1 ||
                                   lifting->variables[i].last_writer == func_body(funcs.items[0])))
      return op_error(op, "found resource write in loop condition.");
  FOR_EACH(func, funcs) rewrite_function(arena, lifting, func, is_loop(op));
  return rewrite_caller(arena, lifting, op);
}

// A callee may have other callers, so its calls go to one copy that takes values.
typedef struct {
  Op *func;
  Lifting *lifting;
  bool *is_handle_result;
} LiftedCopy;

static LiftedCopy *lifted_copy(Lifter *lifter, Op *callee) {
  LiftedCopy *copy = map_get(&lifter->lifted_copies, callee);
  if (copy) return copy;
  Arena *arena = lifter->arena;
  Values returned = func_return(callee)->operands;
  copy = NEW(arena, LiftedCopy);
  copy->is_handle_result = NEW_ARRAY(arena, bool, returned.count);
  for (int i = 0; i < returned.count; i++) {
    copy->is_handle_result[i] = tf_is_resource(returned.items[i]->type);
    if (!copy->is_handle_result[i] || !returned.items[i]->op) continue;
    op_error(callee, "unsupported function call: resource return value does not alias an input.");
    return NULL;
  }
  if (!(copy->func = copy_function(&lifter->functions, callee, "_resource_lifted"))) return NULL;
  func_erase_results(copy->func, copy->is_handle_result);
  copy->lifting = decide_lifting(arena, LIST_OF(Ops, Op *, copy->func));
  rewrite_function(arena, copy->lifting, copy->func, false);
  map_put(&lifter->lifted_copies, callee, copy);
  return copy;
}

static bool lift_from_call(Lifter *lifter, Op *op, Op *callee) {
  LiftedCopy *copy = lifted_copy(lifter, callee);
  if (!copy) return false;
  redirect_reference(&lifter->functions, op, callee, copy->func);
  op_erase_results(op, copy->is_handle_result);
  return rewrite_caller(lifter->arena, copy->lifting, op);
}

static bool lift_in_function(Lifter *lifter, Op *func) {
  if (!func_return(func) || !map_add(&lifter->lifted, func)) return true;
  if (!lifter_descend(lifter, func) || !lift_from_control_flow(lifter, func_body(func)))
    return false;
  lifter->depth--;
  return true;
}

static bool lift_from_op(Lifter *lifter, Op *op) {
  if (op->id == OP_TF_IfRegion || op->id == OP_TF_CaseRegion || op->id == OP_TF_WhileRegion) {
    FOR_EACH(region, op->regions) {
      if (!lift_from_control_flow(lifter, region->first)) return false;
    }
    return lift_from_regions(lifter, op);
  }
  Ops callees = tf_callees(lifter->arena, op);
  FOR_EACH(callee, callees) {
    if (!lift_in_function(lifter, callee)) return false;
  }
  if (!callees.count || !passes_resources(op)) return true;
  if (tf_is_call(op) || op->id == OP_FUNC_call) return lift_from_call(lifter, op, callees.items[0]);
  return lift_from_branches(lifter->arena, op, callees);
}

bool lift_from_control_flow(Lifter *lifter, Block *block) {
  FOR_OPS(op, block) {
    if (op->id == OP_TF_VarIsInitializedOp && lifter->assumes_initialized) {
      Builder builder = builder_before(op);
      replace_uses_retyped(op_result(op, 0), tf_const_int(&builder, DT_BOOL, true), OP_TF_Cast);
      op_erase(op);
    } else if (!lift_from_op(lifter, op)) {
      return false;
    }
  }
  forward_stores(lifter->arena, block);
  return true;
}
