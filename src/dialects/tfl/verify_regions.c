// Verifiers of the ops that have regions.
#include "dialects/tfl/hooks.h"
#include "dialects/tfl/tfl.h"

static bool check_terminator(const Op *op, int region) {
  return op_is(op_body(op, region)->last, OP_TFL_yield) ||
         op_error(op, "expects regions to end with 'tfl.yield'");
}

static bool check_yields(const Op *op, int region, int count) {
  if (!check_terminator(op, region)) return false;
  const Op *last = op_body(op, region)->last;
  return last->operands.count == count ||
         op_error(op, "region #%d yields %d values, but %d are needed", region,
                  last->operands.count, count);
}

bool verify_tfl_while(Op *op) {
  Values tested = op_body(op, 0)->args, stepped = op_body(op, 1)->args;
  if (op->operands.count != op->results.count)
    return op_error(op, "number of operands does not match number of results (%d != %d)",
                    op->operands.count, op->results.count);
  if (tested.count != stepped.count)
    return op_error(op,
                    "number of arguments in condition function does not match number of arguments "
                    "in body function (%d != %d)",
                    tested.count, stepped.count);
  for (int i = 0; i < tested.count; i++)
    if (!shapes_compatible(tested.items[i]->type, stepped.items[i]->type))
      return op_error(op,
                      "condition function's argument type does not match body function's argument "
                      "type ('%s' != '%s')",
                      type_text(tested.items[i]->type), type_text(stepped.items[i]->type));
  if (tested.count != op->operands.count)
    return op_error(op, "has %d operands, but its regions take %d arguments", op->operands.count,
                    tested.count);
  return check_yields(op, 0, 1) && check_terminator(op, 1);
}

bool verify_tfl_if(Op *op) {
  if (!check_yields(op, 0, op->results.count)) return false;
  if (!op_body(op, 1))
    return !op->results.count || op_error(op, "must have an else block if defining values");
  if (!region_has_one_block(op_region(op, 1)))
    return op_error(op, "expects region #1 to have 0 or 1 blocks");
  return check_yields(op, 1, op->results.count);
}

bool verify_tfl_control_node(Op *op) {
  if (!check_yields(op, 0, op->results.count - 1)) return false;
  const Op *controlled = op_body(op, 0)->first, *yield = op_body(op, 0)->last;
  bool is_exact = controlled->next == yield && values_equal(controlled->results, yield->operands);
  for (int i = 0; is_exact && i < yield->operands.count; i++)
    is_exact = operand_type(yield, i) == result_type(op, i);
  return is_exact || op_error(op, "expects one op, and a yield of its results");
}
