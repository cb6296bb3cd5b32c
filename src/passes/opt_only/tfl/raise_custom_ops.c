// Wraps each op that nobody declares in a tfl.custom_tf, which passes leave alone.
//
//   %0 = "tf.MyOp"(%x) {size = 2}
// becomes
//   %0 = "tfl.custom_tf"(%x) ({
//   ^bb0(%y): %1 = "tf.MyOp"(%y) {size = 2}; "tfl.yield"(%1) }) {size = 2}
#include "passes/tfl/lite.h"

static void wrap(Op *op, Arena *scratch) {
  Builder builder = builder_before(op);
  Op *wrapper = build_op(&builder, OP_TFL_custom_tf, op->operands, types_of(scratch, op->results),
                         op->attrs->entries);
  Block *body =
      region_add_block(op->context, op_region(wrapper, 0), types_of(scratch, op->operands));
  FOR_EACH(result, op->results) value_replace_uses(result, op_result(wrapper, result->index));
  op_insert(op, body, NULL);
  op_set_operands(op, body->args);
  builder = builder_after(op);
  build_op(&builder, OP_TFL_yield, op->results, NO_TYPES, NO_ATTRS);
}

static bool run(PassRun *run) {
  Strs targets = option_list(run, "test-raise-tf-targets");
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    bool is_target = !op->id;
    FOR_EACH(name, targets) is_target |= str_is(name, op_name(op));
    if (is_target && !op->regions.count && !op_is(op_parent(op), OP_TFL_custom_tf))
      wrap(op, run->scratch);
  }
  return true;
}

const Pass tfl_raise_custom_ops_pass = {
    .name = "tfl-raise-custom-ops",
    .summary = "Wrap undeclared ops in tfl.custom_tf",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS(
        {"test-raise-tf-targets", OPTION_LIST, NULL, "Declared ops to wrap as well", NULL}),
    .run = run,
};
