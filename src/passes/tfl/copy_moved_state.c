// Copies each value that a loop's body hands on unchanged to another place of its state. LiteRT
// moves the results into the arguments one by one, and would overwrite it before it is read.
//
//   ^bb0(%a, %b): "tfl.yield"(%sum, %a)    =>    %0 = "tfl.reshape"(%a, %shape_of_a)
//                                                "tfl.yield"(%sum, %0)
#include "passes/tfl/build.h"
#include "passes/tfl/lite.h"

static Value *copy_of(Builder *builder, Value *value) {
  Type type = value->type;
  Value *shape =
      type_is_static(type) ? tfl_i32_vector(builder, type->dims) : shape_of(builder, value, DT_I32);
  return build(builder, OP_TFL_reshape, VALUES(value, shape), type, NO_ATTRS);
}

static bool run(PassRun *run) {
  FOR_EACH(loop, ops_of_kind(run->scratch, run->op, OP_TFL_while)) {
    Block *body = op_body(loop, 1);
    Builder builder = builder_before(body->last);
    for (int i = 0; i < body->last->operands.count; i++) {
      Value *value = op_operand(body->last, i);
      if (value->block == body && value->index != i && type_dtype(value->type) != DT_RESOURCE)
        op_set_operand(body->last, i, copy_of(&builder, value));
    }
  }
  return true;
}

const Pass tfl_copy_moved_state_pass = {
    .name = "tfl-copy-moved-state",
    .summary = "Copy the values that a loop moves from one place of its state to another",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
