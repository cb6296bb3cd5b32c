#include "dialects/func/func.h"
#include "dialects/mlrt/hooks.h"
#include "dialects/mlrt/mlrt.h"

static bool verify_call(Op *op, Attr ref, Values args, Values results) {
  Op *callee = symbol_lookup(op, ref);
  if (!op_is(callee, OP_FUNC_func))
    return op_error(op, "refers to %s, which is not a function", attr_text(ref));
  Type type = func_type(callee);
  if (type->inputs.count != args.count || type->results.count != results.count)
    return op_error(op, "has %d arguments and %d results, but %s has the type '%s'", args.count,
                    results.count, attr_text(ref), type_text(type));
  return true;
}

bool verify_async(Op *op) {
  return verify_call(op, op_attr(op, "callee"), op->operands, NO_VALUES);
}

bool verify_branching(Op *op) {
  for (int i = 0; i < op->info->attr_count; i++) {
    Attr attr = op_attr(op, op->info->attrs[i].name);
    Attrs refs = attr_is(attr, ATTR_ARRAY) ? attr->items : (Attrs){&attr, 1, 0};
    FOR_EACH(ref, refs)
      if (!verify_call(op, ref, op_group(op, "args"), op->results)) return false;
  }
  return true;
}

bool verify_allocation(Op *op) {
  int64_t count = op_int(op, "num_futures");
  if (op_group(op, "promises").count == count && op_group(op, "futures").count == count)
    return true;
  return op_error(op, "must give as many promises and futures as 'num_futures' says");
}
