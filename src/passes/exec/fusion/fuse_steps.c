#include "passes/exec/fusion/fusion.h"

static int position_of(Values values, const Value *value) {
  for (int i = 0; i < values.count; i++)
    if (values.items[i] == value) return i;
  return -1;
}

static Attr step_attr(Arena *scratch, const Op *op, Values values) {
  Context *context = op->context;
  Attrs items = {0};
  vec_push(scratch, &items, attr_string(context, op_name(op)));
  FOR_EACH(operand, op->operands)
    vec_push(scratch, &items, attr_i64(context, position_of(values, operand)));
  NamedAttrs attrs = {0};
  for (int i = 0; i < op->info->attr_count; i++) {
    Attr attr = dict_get(op->attrs, op->info->attrs[i].name);
    if (attr) vec_push(scratch, &attrs, (NamedAttr){op->info->attrs[i].name, attr});
  }
  if (op->id == OP_EXEC_cast)
    vec_push(scratch, &attrs, (NamedAttr){"type", attr_type(type_element(result_type(op, 0)))});
  if (attrs.count) vec_push(scratch, &items, attr_dict(context, attrs));
  return attr_array(context, items);
}

Op *fuse_steps(Arena *scratch, OpId id, Ops ops, Values results) {
  Op *last = vec_last(ops);
  Context *context = last->context;
  Values own = {0}, values = {0};
  FOR_EACH(op, ops) vec_push(scratch, &own, op_result(op, 0));
  FOR_EACH(op, ops)
    FOR_EACH(operand, op->operands)
      if (position_of(own, operand) < 0 && position_of(values, operand) < 0)
        vec_push(scratch, &values, operand);
  int input_count = values.count;
  vec_extend(scratch, &values, own);

  Attrs steps = {0};
  Ints numbers = {0};
  FOR_EACH(op, ops) vec_push(scratch, &steps, step_attr(scratch, op, values));
  FOR_EACH(result, results) vec_push(scratch, &numbers, position_of(values, result));
  Builder builder = builder_before(last);
  Op *fused =
      build_op(&builder, id, SUBLIST(values, 0, input_count), types_of(scratch, results),
               ATTRS({"steps", attr_array(context, steps)},
                     {"results", results.count > 1 ? attr_int_array(context, numbers) : NULL}));
  for (int i = 0; i < results.count; i++) value_replace_uses(results.items[i], op_result(fused, i));
  for (int i = ops.count - 1; i >= 0; i--)
    if (op_is_unused(ops.items[i])) op_erase(ops.items[i]);
  return fused;
}
