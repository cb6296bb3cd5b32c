#include "dialects/builtin/hooks.h"
#include "dialects/builtin/ids.h"
#include "ir/ir.h"

bool verify_module(Op *op) {
  if (op_body(op, 0)->args.count) return op_error(op, "region should have no arguments");
  FOR_EACH(entry, op->attrs->entries) {
    if (!strchr(entry.name, '.') && !attr_decl(op->info, entry.name))
      return op_error(op, "can only contain attributes with dialect-prefixed names, found: '%s'",
                      entry.name);
  }
  return true;
}

static bool fold_to(const Op *op, Values values, Folded *results) {
  if (values.count != op->results.count || !values.count) return false;
  for (int i = 0; i < values.count; i++)
    if (values.items[i]->type != result_type(op, i)) return false;
  for (int i = 0; i < values.count; i++) results[i].value = values.items[i];
  return true;
}

// A cast to the same types, or back to the types that an earlier cast started from.
bool fold_unrealized_cast(Op *op, Folded *results) {
  if (fold_to(op, op->operands, results)) return true;
  const Op *earlier = op->operands.count ? defined_by(op_operand(op, 0), op->id) : NULL;
  return earlier && values_equal(earlier->results, op->operands) &&
         fold_to(op, earlier->operands, results);
}
