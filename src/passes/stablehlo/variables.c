// Turns the variables of each signature into arguments and results, and back.
//
//   func.func @f(%v {tf_saved_model.bound_input = @count})
//     <=>   func.func @f(%v {trestle.variable = "count", trestle.initial_value = dense<0>})
//             -> (tensor<i32> {trestle.variable = "count"})
#include "dialects/tf/tf.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "passes/tf/resources/lifting.h"
#include "rewrite/pass.h"

#define VARIABLE_ATTR "trestle.variable"
#define INITIAL_VALUE_ATTR "trestle.initial_value"

static Attr port_attrs(Attr name, Attr initial_value) {
  Context *context = name->context;
  return attr_dict(context, ATTRS({SAVED_MODEL_INDEX_PATH, attr_array(context, ATTR_LIST(name))},
                                  {VARIABLE_ATTR, name}, {INITIAL_VALUE_ATTR, initial_value}));
}

static bool check_plain_accesses(const Value *handle, const Op *global) {
  FOR_USES(use, handle) {
    if (use->op->block != handle->block ||
        (use->op->id != OP_TF_ReadVariableOp && use->op->id != OP_TF_AssignVariableOp))
      return op_report(use->op, SEVERITY_ERROR,
                       "'%s' cannot be written as StableHLO: it uses the variable '%s'",
                       op_name(use->op), symbol_name(global).data);
  }
  return attr_is(op_attr(global, "value"), ATTR_DENSE) ||
         op_report(global, SEVERITY_ERROR, "the variable '%s' has no value",
                   symbol_name(global).data);
}

static bool unbind_variables(Arena *arena, Op *func) {
  Block *body = func_body(func);
  PtrMap by_handle = {.arena = arena};
  Variable *variables = NEW_ARRAY(arena, Variable, body->args.count);
  Attrs arguments = {0}, results = {0};
  Values handles = {0}, returned = func_return(func)->operands;
  for (int i = 0; i < returned.count; i++) vec_push(arena, &results, func_result_attrs(func, i));
  FOR_EACH(argument, body->args) {
    const Op *global = bound_input(func, argument->index);
    vec_push(arena, &arguments, func_arg_attrs(func, argument->index));
    if (!op_is(global, OP_TF_SAVED_MODEL_global_tensor)) continue;
    if (!check_plain_accesses(argument, global)) return false;
    vec_last(arguments) = port_attrs(op_attr(global, "sym_name"), op_attr(global, "value"));
    vec_push(arena, &results, port_attrs(op_attr(global, "sym_name"), NULL));
    vec_push(arena, &handles, argument);
    variables[argument->index] = (Variable){.handle = argument, .current = argument};
    map_put(&by_handle, argument, &variables[argument->index]);
    value_set_type(argument, op_attr(global, "value")->type);
  }
  if (!handles.count) return true;
  forward_values(body, &by_handle);
  FOR_EACH(handle, handles) op_add_operand(body->last, variables[handle->index].current);
  func_update_type(func);
  func_set_all_arg_attrs(func, arguments);
  func_set_all_result_attrs(func, results);
  return true;
}

static bool run_unbind(PassRun *run) {
  Lifter lifter = lifter_for(run->scratch, run->op, true);
  FOR_EACH(func, module_funcs(run->scratch, run->op)) {
    if (!func_return(func) || !symbol_is_public(func)) continue;
    if (!untangle_handles(&lifter, func) || !lift_from_control_flow(&lifter, func_body(func)) ||
        !unbind_variables(run->scratch, func))
      return false;
  }
  FOR_EACH(global, ops_of_kind(run->scratch, run->op, OP_TF_SAVED_MODEL_global_tensor))
    op_erase(global);
  return true;
}

const Pass unbind_variables_pass = {
    .name = "stablehlo-unbind-variables",
    .summary = "Make each variable an argument and a result of the signatures that use it",
    .anchor = ON_MODULES,
    .run = run_unbind,
};

// `globals` has those that were made so far, by the names of their variables.
static Op *global_for(Op *func, Attr name, Attr value, PtrMap *globals) {
  Op *global = map_get(globals, name);
  if (global) return global;
  Builder detached = {func->context, .loc = func->loc};
  global = build_op(&detached, OP_TF_SAVED_MODEL_global_tensor, NO_VALUES, NO_TYPES,
                    ATTRS({"sym_name", name}, {"value", value}, {"type", attr_type(value->type)},
                          {"is_mutable", attr_unit(func->context)}));
  symbol_insert(op_parent(func), global, func);
  map_put(globals, name, global);
  return global;
}

static void bind_variables(Arena *arena, Op *func, PtrMap *globals) {
  Op *end = func_return(func);
  Builder start = builder_at_start(func_body(func), func->loc), finish = builder_before(end);
  PtrMap handles = {.arena = arena};
  Attrs arguments = {0};
  FOR_EACH(argument, func_body(func)->args) {
    Attr attrs = func_arg_attrs(func, argument->index);
    Attr name = dict_get(attrs, VARIABLE_ATTR), value = dict_get(attrs, INITIAL_VALUE_ATTR);
    vec_push(arena, &arguments, attrs);
    if (!attr_is(name, ATTR_STRING) || !attr_is(value, ATTR_DENSE) || value->type != argument->type)
      continue;
    Op *global = global_for(func, name, value, globals);
    Value *read = build(&start, OP_TF_ReadVariableOp, VALUES(argument), argument->type, NO_ATTRS);
    value_replace_uses_except(argument, read, read->op);
    value_set_type(argument, bound_input_type(global));
    vec_last(arguments) =
        attr_dict(func->context, ATTRS({SAVED_MODEL_BOUND_INPUT, symbol_ref(global)}));
    map_put(&handles, name, argument);
  }
  if (!handles.used) return;
  bool *is_state = NEW_ARRAY(arena, bool, end->operands.count);
  for (int i = 0; i < end->operands.count; i++) {
    Attr name = func_result_attr(func, i, VARIABLE_ATTR);
    Value *handle = name ? map_get(&handles, name) : NULL;
    is_state[i] = handle != NULL;
    if (handle)
      build_op(&finish, OP_TF_AssignVariableOp, VALUES(handle, op_operand(end, i)), NO_TYPES,
               NO_ATTRS);
  }
  func_update_type(func);
  func_set_all_arg_attrs(func, arguments);
  func_erase_results(func, is_state);
}

static bool run_bind(PassRun *run) {
  PtrMap globals = {.arena = run->scratch};
  FOR_EACH(func, module_funcs(run->scratch, run->op)) {
    if (is_exported(func) && func_return(func)) bind_variables(run->scratch, func, &globals);
  }
  return true;
}

const Pass bind_variables_pass = {
    .name = "stablehlo-bind-variables",
    .summary = "Make variables of the arguments and results that stand for them",
    .anchor = ON_MODULES,
    .run = run_bind,
};
