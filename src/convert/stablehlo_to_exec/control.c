// Lowers StableHLO's control flow, and its checks.
#include "convert/stablehlo_to_exec/patterns.h"
#include "dialects/check/ids.h"

PATTERN(adopt_regions) {
  FOR_EACH(region, op->regions) op_set_kind(region->first->last, OP_EXEC_yield);
  op_set_kind(op, op->id == OP_STABLEHLO_if     ? OP_EXEC_if
                  : op->id == OP_STABLEHLO_case ? OP_EXEC_case
                                                : OP_EXEC_while);
  return true;
}

PATTERN(pass_through) { return op_replace(op, op->operands); }

PATTERN(tuple_element) {
  Folded folded = {0};
  return op->info->hooks->fold(op, &folded) && op_replace_with(op, folded.value);
}

static bool replace_with_expect(Builder *builder, Op *op, Str name, NamedAttrs limits) {
  Value *expected =
      op->operands.count > 1 ? op_operand(op, 1) : exec_const(builder, op_attr(op, "value"));
  Op *expect =
      build_op(builder, OP_EXEC_expect, VALUES(op_operand(op, 0), expected), NO_TYPES, limits);
  op_set_attr(expect, "name", attr_str(op->context, name));
  return op_replace(op, NO_VALUES);
}

PATTERN(check) {
  Context *context = op->context;
  return replace_with_expect(
      builder, op, str(op_name(op)),
      ATTRS({"tolerance", op_attr(op, "tolerance")},
            {"min_ulps", attr_i64(context, op_int(op, "min_ulp_difference"))},
            {"max_ulps", attr_i64(context, op_int(op, "max_ulp_difference"))}));
}

// As calls, the checks have wider limits than as ops.
PATTERN(custom_call) {
  Str target = op_string(op, "call_target_name");
  if (str_is(target, "shape_assertion") && op->operands.count && !op->results.count) {
    build_op(builder, OP_EXEC_assert, op->operands, NO_TYPES,
             ATTRS({"message", attr_str(op->context, op_string(op, "error_message"))}));
    return op_replace(op, NO_VALUES);
  }
  if (op->operands.count != 2 || op->results.count) return false;
  if (str_is(target, "check.expect_almost_eq"))
    return replace_with_expect(builder, op, target,
                               ATTRS({"tolerance", attr_literal(op->context, "1.0e-3 : f64")}));
  if (str_is(target, "check.expect_close"))
    return replace_with_expect(builder, op, target, ATTRS({"max_ulps", attr_i64(op->context, 3)}));
  return str_is(target, "check.expect_eq") && replace_with_expect(builder, op, target, NO_ATTRS);
}

#include "convert/stablehlo_to_exec/control.rules.inc"
