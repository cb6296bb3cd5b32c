#include "dialects/func/func.h"
#include "dialects/func/hooks.h"

static bool verify_port_attrs(const Op *op, const char *name, const char *noun, int count) {
  Attr dicts = op_attr(op, name);
  if (!dicts) return true;
  if (dicts->items.count != count)
    return op_error(op,
                    "expects %s attribute array to have the same number of elements as the number "
                    "of function %ss, got %d, but expected %d",
                    noun, noun, dicts->items.count, count);
  FOR_EACH(dict, dicts->items) {
    FOR_EACH(entry, dict->entries) {
      if (!strchr(entry.name, '.'))
        return op_error(op, "%ss may only have dialect attributes", noun);
    }
  }
  return true;
}

bool verify_func(Op *op) {
  Type type = func_type(op);
  if (!verify_port_attrs(op, "arg_attrs", "argument", type->inputs.count) ||
      !verify_port_attrs(op, "res_attrs", "result", type->results.count))
    return false;
  const Block *body = func_body(op);
  if (!body)
    return !symbol_is_public(op) ||
           op_error(op, "symbol declaration cannot have public visibility");
  if (body->args.count != type->inputs.count)
    return op_error(op, "entry block must have %d arguments to match function signature",
                    type->inputs.count);
  FOR_EACH(arg, body->args) {
    Type declared = type->inputs.items[arg->index];
    if (arg->type != declared)
      return op_error(op,
                      "type of entry block argument #%d('%s') must match the type of the "
                      "corresponding argument in function signature('%s')",
                      arg->index, type_text(arg->type), type_text(declared));
  }
  return true;
}

static bool ask_dialects(Op *op, Attr dicts, bool of_results) {
  for (int i = 0; dicts && i < dicts->items.count; i++) {
    FOR_EACH(entry, dicts->items.items[i]->entries) {
      const Dialect *dialect = dialect_of_attr(op->context, entry.name);
      if (!dialect) continue;
      bool (*hook)(Op *, int, NamedAttr) =
          of_results ? dialect->verify_result_attr : dialect->verify_arg_attr;
      if (hook && !hook(op, i, entry)) return false;
    }
  }
  return true;
}

bool verify_func_ports(Op *op) {
  return ask_dialects(op, op_attr(op, "arg_attrs"), false) &&
         ask_dialects(op, op_attr(op, "res_attrs"), true);
}

bool verify_return(Op *op) {
  if (!verify_parent(op, OP_FUNC_func)) return false;
  const Op *func = op_parent(op);
  Types results = func_type(func)->results;
  if (op->operands.count != results.count)
    return op_error(op, "has %d operands, but enclosing function (@%s) returns %d",
                    op->operands.count, symbol_name(func).data, results.count);
  for (int i = 0; i < results.count; i++)
    if (operand_type(op, i) != results.items[i])
      return op_report(op, SEVERITY_ERROR,
                       "type of return operand %d ('%s') doesn't match function result type ('%s') "
                       "in function @%s",
                       i, type_text(operand_type(op, i)), type_text(results.items[i]),
                       symbol_name(func).data);
  return true;
}

bool verify_call(Op *op) {
  const Op *callee = op_callee(op, "callee");
  if (!callee)
    return op_error(op, "'%s' does not reference a valid function",
                    op_attr(op, "callee")->text.data);
  Type type = func_type(callee);
  if (type->inputs.count != op->operands.count)
    return op_error(op, "incorrect number of operands for callee");
  for (int i = 0; i < op->operands.count; i++)
    if (operand_type(op, i) != type->inputs.items[i])
      return op_error(op,
                      "operand type mismatch: expected operand type '%s', but provided '%s' for "
                      "operand number %d",
                      type_text(type->inputs.items[i]), type_text(operand_type(op, i)), i);
  if (type->results.count != op->results.count)
    return op_error(op, "incorrect number of results for callee");
  for (int i = 0; i < op->results.count; i++)
    if (result_type(op, i) != type->results.items[i])
      return op_error(op, "result type mismatch at index %d", i);
  return true;
}
