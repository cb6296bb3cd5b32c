// Lets the compiler choose the layout of the inputs that come from an iterator on the host, which
// then copies them to the device in that layout.
//
//   %x = "tf.IteratorGetNext"(%it)          %layout = "tf.TPUGetLayoutOp"(%key)
//   "tf.TPUExecute"(%x, %key)         =>    %copy = "tf.TPUCopyWithLayout"(%x, %layout)
//                                           "tf.TPUExecute"(%copy, %key)
#include "analysis/dataflow.h"
#include "dialects/tf/device_name.h"
#include "passes/bridge/device/markers.h"
#include "passes/bridge/tpu/compiled.h"
#include "rewrite/pass.h"
#include "wire/sharding.h"

static bool comes_from_host_iterator(const Value *value) {
  Op *next = defined_by(value, OP_TF_IteratorGetNext);
  if (!next) return false;
  Value *source = tf_skip_identities(op_operand(next, 0));
  if (source->op && source->op->operands.count) return false;
  return device_has_type(source->op ? tf_device(source->op) : argument_device(source), "CPU");
}

static Value *query_layout(Value *key, int index) {
  Builder builder = builder_after(key->op);
  return build(&builder, OP_TF_TPUGetLayoutOp, VALUES(key),
               type_of_rank(type_of_dtype(builder.context, DT_I64), 1),
               ATTRS({"index", attr_i64(builder.context, index)},
                     {"is_output", attr_bool(builder.context, false)}));
}

static void copy_operand(Op *user, int index, Op *anchor, Value *layout, Attr device) {
  Builder builder = builder_before(anchor);
  Value *value = op_operand(user, index);
  op_set_operand(user, index,
                 build(&builder, OP_TF_TPUCopyWithLayout, VALUES(value, layout), value->type,
                       ATTRS({"device", device})));
}

static bool relax_replicated(Op *replicate, const Value *arg, const Op *launch, Value *key,
                             int index) {
  Values inputs = replicate_arg_operands(replicate, arg->index);
  Attr devices = dict_get(op_attr(replicate, "devices"), tf_device(launch).data);
  if (!devices || op_contains(replicate, key->op)) return false;
  FOR_EACH(input, inputs)
    if (!comes_from_host_iterator(input)) return false;
  Value *layout = query_layout(key, index);
  int first = (int)(inputs.items - replicate->operands.items);
  for (int i = 0; i < inputs.count; i++)
    copy_operand(replicate, first + i, replicate, layout, devices->items.items[i]);
  return true;
}

// Returns whether the input's layout is now the compiler's to choose.
static bool relax(Op *execute, int index) {
  Op *launch = op_parent(execute), *replicate = op_enclosing(launch, OP_TF_DEVICE_replicate);
  Value *input = op_operand(execute, index), *key = vec_last(execute->operands);
  if (replicate && replicate_of_arg(input) == replicate)
    return relax_replicated(replicate, input, launch, key, index);
  if (!comes_from_host_iterator(input) || (replicate && !is_defined_above(input, replicate)))
    return false;
  copy_operand(execute, index, launch, query_layout(key, index), op_attr(launch, "device"));
  return true;
}

static bool is_on_core(Arena *arena, const Tf__CompileMetadata__Arg *arg, int core) {
  Sharding sharding;
  return !arg->sharding || (sharding_from_proto(arena, arg->sharding, &sharding) &&
                            sharding_uses_core(&sharding, core));
}

static bool relax_program(Arena *arena, Op *compile) {
  Op *launch = op_parent(compile);
  Ops executes = {0};
  for (int i = 1; i < launch->results.count; i++) {
    Op *execute = sole_user(op_result(launch, i));
    if (!op_is(execute, OP_TF_TPUExecute) || !launch_wrapped_op(op_parent(execute))) return true;
    vec_push(arena, &executes, execute);
  }
  Tf__CompileMetadata *metadata = read_metadata(arena, compile);
  if (!metadata) return false;
  for (int core = 0; core < executes.count; core++) {
    Op *execute = executes.items[core];
    int index = 0;
    for (size_t i = 0; i < metadata->n_args && index < execute->operands.count - 1; i++)
      if (is_on_core(arena, metadata->args[i], core) && relax(execute, index++))
        metadata->args[i]->unrestricted_layout = true;
  }
  write_metadata(arena, compile, metadata);
  return true;
}

static bool run_dynamic_layout(PassRun *run) {
  FOR_EACH(compile, ops_of_kind(run->scratch, run->op, OP_TF__TPUCompileMlir))
    if (launch_wrapped_op(op_parent(compile)) && !relax_program(run->scratch, compile))
      return false;
  return true;
}

const Pass dynamic_layout_pass = {
    .name = "tf-tpu-dynamic-layout-pass",
    .summary = "Let the compiler choose the layout of the host's inputs",
    .anchor = ON_MODULES,
    .run = run_dynamic_layout,
};
