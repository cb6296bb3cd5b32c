#include "passes/tf/control_flow/extract.h"

#include "analysis/dataflow.h"
#include "dialects/func/func.h"
#include "dialects/tf/tf.h"

Extracted extract_function(Arena *arena, Context *context, const char *name, Ops ops,
                           bool (*is_private)(const Op *)) {
  Extracted extracted = {0};
  OpSet members = op_set_of(arena, ops);
  PtrMap seen = {.arena = arena}, mapping = {.arena = arena};
  FOR_EACH(op, ops)
    FOR_EACH(input, op_inputs(arena, op))
      if (!op_set_has(&members, input->op) && map_add(&seen, input))
        vec_push(arena, &extracted.inputs, input);
  FOR_EACH(value, escaping_values(arena, ops))
    if (!is_private || !is_private(value->op)) vec_push(arena, &extracted.outputs, value);

  Op *func = extracted.func =
      func_create(context, ops.count ? ops.items[0]->loc : NULL, str(name),
                  types_of(arena, extracted.inputs), types_of(arena, extracted.outputs));
  map_values(&mapping, extracted.inputs, func_body(func)->args);
  Builder builder = builder_at_end(func_body(func), func->loc);
  FOR_EACH(op, ops) builder_insert(&builder, op_clone(op, &mapping));
  Values returned = {0};
  FOR_EACH(output, extracted.outputs) vec_push(arena, &returned, mapped(&mapping, output));
  build_op(&builder, OP_FUNC_return, returned, NO_TYPES, NO_ATTRS);
  return extracted;
}

Op *call_function(Builder *builder, const Op *callee, Values arguments) {
  return tf_partitioned_call(builder, OP_TF_StatefulPartitionedCall, symbol_ref(callee), arguments,
                             func_type(callee)->results);
}

Op *replace_by_call(Arena *arena, const char *name, Ops ops) {
  Op *last = vec_last(ops);
  Extracted extracted = extract_function(arena, last->context, name, ops, NULL);
  symbol_insert(symbol_table_of(last), extracted.func, NULL);
  Builder builder = builder_after(last);
  Op *call = call_function(&builder, extracted.func, extracted.inputs);
  for (int i = 0; i < call->results.count; i++)
    value_replace_uses(extracted.outputs.items[i], op_result(call, i));
  for (int i = ops.count - 1; i >= 0; i--) op_erase(ops.items[i]);
  return call;
}
