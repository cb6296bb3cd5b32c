// Makes a function's variables part of its signature: as handles, or as the values that they hold
// before and after it.
//
//   func @main() {                                 func @main(%x {tf.resource_name = "x",
//     %v = "tf.VarHandleOp"() {shared_name = "x"}                 tf.aliasing_output = 0}) {
//     %0 = "tf.ReadVariableOp"(%v)            =>     %1 = "tf.Neg"(%x)
//     %1 = "tf.Neg"(%0)                              return %1
//     "tf.AssignVariableOp"(%v, %1)
#include <stdlib.h>

#include "passes/tf/resources/lifting.h"

static bool check_one_block(Op *func) {
  int blocks = 0;
  FOR_BLOCKS(block, op_region(func, 0)) blocks++;
  return blocks == 1 ||
         op_report(func, SEVERITY_ERROR, "expects function '%.*s' to have 1 block, got %d",
                   STR_ARG(symbol_name(func)), blocks);
}

static int compare_names(const void *a, const void *b) {
  return str_compare(*(const Str *)a, *(const Str *)b);
}

// The kinds of op that do more with the handle than read or write it in the function's own block,
// as a list for a message. NULL if there are none.
static const char *other_users(Arena *arena, const Value *handle) {
  Strs names = {0};
  FOR_USES(use, handle) {
    Op *user = use->op;
    if (user->id != OP_TF_ReadVariableOp && user->id != OP_TF_AssignVariableOp)
      vec_push(arena, &names, str(op_name(user)));
    else if (user->block != value_block(handle))
      vec_push(arena, &names, str(op_name(op_ancestor_in(user, value_block(handle)))));
  }
  if (!names.count) return NULL;
  qsort(names.items, names.count, sizeof *names.items, compare_names);
  Buffer list = {.arena = arena};
  for (int i = 0; i < names.count; i++)
    if (!i || !str_equal(names.items[i], names.items[i - 1]))
      buffer_printf(&list, "%s%.*s", i ? ", " : "", STR_ARG(names.items[i]));
  return buffer_str(&list).data;
}

#define PLAIN_USERS "to be 'tf.ReadVariableOp' or 'tf.AssignVariableOp', got [%s]"

static bool is_promoted_handle(const Op *op) {
  return op->id == OP_TF_VarHandleOp &&
         (!op_has_attr(op, "_is_initialized") || op_bool(op, "_is_initialized"));
}

static bool check_users(Arena *arena, Op *func) {
  FOR_EACH(arg, func_body(func)->args) {
    if (!tf_is_resource(arg->type)) continue;
    if (!tf_subtype(arg->type))
      return op_report(func, SEVERITY_ERROR,
                       "expects resource type of argument %d to have one subtype, got '%s'",
                       arg->index, type_text(type_element(arg->type)));
    const char *users = other_users(arena, arg);
    if (users)
      return op_report(func, SEVERITY_ERROR, "expects users of resource argument %d " PLAIN_USERS,
                       arg->index, users);
  }
  FOR_OPS(op, func_body(func)) {
    const char *users = is_promoted_handle(op) ? other_users(arena, op_result(op, 0)) : NULL;
    if (users) return op_error(op, "expects users " PLAIN_USERS, users);
  }
  return true;
}

// Returns the attributes of all the arguments.
static Attrs promote_handles(Arena *arena, Op *func) {
  Block *body = func_body(func);
  Attrs dicts = {0};
  FOR_EACH(arg, body->args) vec_push(arena, &dicts, func_arg_attrs(func, arg->index));
  PtrMap args_by_name = {.arena = arena};
  FOR_OPS(op, body) {
    if (!is_promoted_handle(op)) continue;
    Attr name = op_attr(op, "shared_name");
    if (!map_has(&args_by_name, name)) {
      map_put(&args_by_name, name, block_add_arg(body, result_type(op, 0)));
      vec_push(arena, &dicts, attr_dict(op->context, ATTRS({"tf.resource_name", name})));
    }
    op_replace_with(op, map_get(&args_by_name, name));
  }
  func_resync(arena, func);
  func_set_all_arg_attrs(func, dicts);
  return dicts;
}

// A new argument whose old value is not needed goes again, and its name moves to the result.
static void promote_values(Arena *arena, Op *func) {
  Block *body = func_body(func);
  int old_count = body->args.count;
  Attrs arg_dicts = promote_handles(arena, func), result_dicts = {0};
  for (int i = 0; i < body->last->operands.count; i++)
    vec_push(arena, &result_dicts, func_result_attrs(func, i));
  Variable *variables = NEW_ARRAY(arena, Variable, body->args.count);
  PtrMap by_arg = {.arena = arena};
  FOR_EACH(arg, body->args) {
    if (!tf_is_resource(arg->type)) continue;
    variables[arg->index] = (Variable){.handle = arg, .current = arg};
    map_put(&by_arg, arg, &variables[arg->index]);
  }
  scan_variables(arena, body, &by_arg);
  FOR_EACH(arg, body->args) {
    if (map_has(&by_arg, arg)) value_set_type(arg, tf_subtype(arg->type));
  }
  forward_values(body, &by_arg);

  bool *erase = NEW_ARRAY(arena, bool, body->args.count);
  for (int i = 0; i < body->args.count; i++) {
    erase[i] = i >= old_count && !variables[i].needs_old_value;
    if (!variables[i].written_type) continue;
    vec_push(arena, &result_dicts, erase[i] ? arg_dicts.items[i] : func->context->empty_dict);
    arg_dicts.items[i] = dict_with(arg_dicts.items[i], "tf.aliasing_output",
                                   attr_i64(func->context, body->last->operands.count));
    op_add_operand(body->last, variables[i].current);
  }
  func_resync(arena, func);
  func_set_all_arg_attrs(func, arg_dicts);
  func_set_all_result_attrs(func, result_dicts);
  func_erase_args(func, erase);
}

static bool promote_resources(PassRun *run) {
  Lifter lifter = lifter_for(run->scratch, run->op, false);
  Strs names = option_list(run, "functions");
  FOR_EACH(name, names) {
    Op *func = symbol_find(run->op, name);
    if (!op_is(func, OP_FUNC_func)) continue;
    if (!check_one_block(func)) return false;
    if (!func_return(func))
      return op_report(func, SEVERITY_ERROR, "expects function '%.*s' to have a MLIR ReturnOp",
                       STR_ARG(name));
    if (!untangle_handles(&lifter, func) || !lift_from_control_flow(&lifter, func_body(func)) ||
        !check_users(run->scratch, func))
      return false;
    promote_values(run->scratch, func);
  }
  return true;
}

static bool promote_var_handles(PassRun *run) {
  FOR_EACH(func, module_funcs(run->scratch, run->op)) {
    if (!func_body(func)) continue;
    if (!check_one_block(func)) return false;
    promote_handles(run->scratch, func);
  }
  return true;
}

const Pass tf_promote_resources_to_args_pass = {
    .name = "tf-promote-resources-to-args",
    .summary = "Turn the variables of functions into arguments and results that hold values",
    .anchor = ON_MODULES,
    .options = PASS_OPTIONS({"functions", OPTION_LIST, "main", "The functions to change", NULL}),
    .run = promote_resources,
};

const Pass tf_promote_var_handles_to_args_pass = {
    .name = "tf-promote-var-handles-to-args",
    .summary = "Turn the tf.VarHandleOp of functions into arguments",
    .anchor = ON_MODULES,
    .run = promote_var_handles,
};
