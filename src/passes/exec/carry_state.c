// Keeps a value in a variable that the caller would otherwise pass from one call to the next, such
// as a cache. It is then updated in place. It starts as zeros, and with size 0 along open
// dimensions.
//
//   func @step(%cache {exec.carried = "k"}) -> ({exec.carried = "k"}) {
//     %new = exec.strided_update(%cache, ...)
//     return %new
//       =>    %k = exec.resource() {name = "carried:k", initial = dense<0.0>}
//             %new = exec.strided_update(exec.read(%k), ...)
//             exec.assign(%k, %new)
#include "passes/exec/carry_state.h"

#include "dialects/exec/exec.h"
#include "dialects/func/func.h"
#include "rewrite/pass.h"

static Value *variable_for(Builder *builder, Arena *scratch, Attr name, Type type) {
  Context *context = builder->context;
  Ints dims = ints_copy(scratch, type->dims);
  for (int i = 0; i < dims.count; i++) dims.items[i] = max_int(dims.items[i], 0);
  return build(
      builder, OP_EXEC_resource, NO_VALUES, type_scalar_tensor(type_of_dtype(context, DT_RESOURCE)),
      ATTRS({"name", attr_string(context, format(scratch, "carried:%.*s", STR_ARG(name->text)))},
            {"initial", attr_splat_int(type_with_dims(type, dims), 0)}));
}

static bool run(PassRun *run) {
  Op *func = run->op, *end = func_return(func);
  if (!end) return true;
  Block *body = func_body(func);
  bool *args = NEW_ARRAY(run->scratch, bool, body->args.count);
  bool *results = NEW_ARRAY(run->scratch, bool, end->operands.count);
  PtrMap variables = {.arena = run->scratch};
  Builder builder = builder_before(body->first);
  FOR_EACH(arg, body->args) {
    Attr name = func_arg_attr(func, arg->index, EXEC_CARRIED);
    if (!attr_is(name, ATTR_STRING)) continue;
    if (!type_is_ranked(arg->type) || dtype_class(type_dtype(arg->type)) == CLASS_OTHER)
      return op_error(func, "cannot carry '%.*s', which is not numbers of a known rank",
                      STR_ARG(name->text));
    Value *variable = variable_for(&builder, run->scratch, name, arg->type);
    map_put(&variables, name, variable);
    value_replace_uses(arg, build(&builder, OP_EXEC_read, VALUES(variable), arg->type, NO_ATTRS));
    args[arg->index] = true;
  }
  if (!variables.used) return true;
  for (int i = 0; i < end->operands.count; i++) {
    Attr name = func_result_attr(func, i, EXEC_CARRIED);
    Value *variable = name ? map_get(&variables, name) : NULL, *value = op_operand(end, i);
    if (!variable) continue;
    // An update is made in place only if no other side effect comes before its assignment.
    builder = value->op && value->op->id != OP_EXEC_read && !value_constant(value)
                  ? builder_after(value->op)
                  : builder_before(end);
    build_op(&builder, OP_EXEC_assign, VALUES(variable, value), NO_TYPES, NO_ATTRS);
    results[i] = true;
  }
  func_erase_args(func, args);
  func_erase_results(func, results);
  return true;
}

const Pass exec_carry_state_pass = {
    .name = "exec-carry-state",
    .summary = "Keep in variables the inputs that --carry pairs with outputs",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
