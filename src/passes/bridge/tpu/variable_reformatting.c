// Lets a training loop keep its mirrored variables in the format that its program prefers. They are
// converted before each step, which costs nothing after the first, and back after the loop.
//
//   "tf.WhileRegion"                              "tf.WhileRegion"
//     "tf.TPUExecuteAndUpdateVariables"(%v)  =>     "tf.TPUReshardVariables"(%v, %key, %state)
//                                                   "tf.TPUExecuteAndUpdateVariables"(%v)
//                                                 "tf.TPUReshardVariables"(%v, %default, %state)
#include "analysis/dataflow.h"
#include "passes/bridge/device/markers.h"
#include "passes/bridge/tpu/compiled.h"
#include "rewrite/pass.h"

typedef struct {
  Arena *arena;
  Op *loop, *replicate, *execute;
  Values handles; // The execution's operands that are reformatted,
  Values args;    // and the replicate's arguments that they are.
} Reformat;

static Op *only_op(Arena *arena, const Op *root, OpId kind) {
  Ops ops = ops_of_kind(arena, root, kind);
  return ops.count == 1 ? ops.items[0] : NULL;
}

// What the value is behind identities, or NULL if the loop has another use for it on the way.
static Value *exclusive_source(const Op *loop, Value *value) {
  for (;; value = op_operand(value->op, 0)) {
    Op *user = NULL;
    FOR_USES(use, value) {
      if (!op_contains(loop, use->op)) continue;
      if (user && user != use->op) return NULL;
      user = use->op;
    }
    if (is_defined_above(value, loop) || !defined_by(value, OP_TF_Identity)) return value;
  }
}

static bool can_reformat(const Reformat *reformat, const Value *arg, Ints mirrored) {
  Type held = arg ? tf_subtype(arg->type) : NULL;
  if (!held || replicate_of_arg(arg) != reformat->replicate ||
      !ints_contain(mirrored, arg->index) || dtype_bits(type_dtype(held)) == 64)
    return false;
  FOR_EACH(input, replicate_arg_operands(reformat->replicate, arg->index)) {
    Value *source = exclusive_source(reformat->loop, input);
    if (!source || !is_defined_above(source, reformat->loop)) return false;
  }
  return true;
}

static void choose_variables(Reformat *reformat, Tf__CompileMetadata *metadata) {
  Arena *arena = reformat->arena;
  Ints mirrored = op_ints(arena, reformat->replicate, MIRRORED_ATTR);
  Ints reads = op_ints(arena, reformat->execute, "device_var_reads_indices");
  Ints updates = op_ints(arena, reformat->execute, "device_var_updates_indices");
  for (int i = 0; i < reads.count && i < updates.count; i++) {
    int64_t index = reads.items[i];
    if (index < 0 || index >= reformat->execute->operands.count ||
        index >= (int64_t)metadata->n_args)
      continue;
    Value *handle = op_operand(reformat->execute, (int)index);
    Value *arg = exclusive_source(reformat->loop, handle);
    if (!can_reformat(reformat, arg, mirrored)) continue;
    metadata->args[index]->enable_xla_sharding = TF__COMPILE_METADATA__SHARDING_POLICY__ALLOWED;
    metadata->args[index]->retval_index_for_sharding = (int32_t)updates.items[i];
    vec_push(arena, &reformat->handles, handle);
    vec_push(arena, &reformat->args, arg);
  }
}

// One variable on each device, which remembers the current format.
static Values build_states(const Reformat *reformat, Attr devices, int *count) {
  Builder builder = builder_before(reformat->loop);
  Context *context = builder.context;
  Type type = tf_resource_type(type_tensor(type_of_dtype(context, DT_STRING), INTS(2)));
  Values states = {0};
  FOR_EACH(device, devices->items) {
    Attr name =
        attr_string(context, format(reformat->arena, "VariablesFormatState_%d", (*count)++));
    vec_push(reformat->arena, &states,
             build(&builder, OP_TF_VarHandleOp, NO_VALUES, type,
                   ATTRS({"container", attr_string(context, "")}, {"shared_name", name},
                         {"device", device})));
  }
  return states;
}

static void build_reshard(const Reformat *reformat, Builder builder, Values handles, Value *key,
                          Value *state) {
  vec_extend(reformat->arena, &handles, VALUES(key, state));
  launch_wrap(build_op(&builder, OP_TF_TPUReshardVariables, handles, NO_TYPES, NO_ATTRS),
              tf_device(op_parent(reformat->execute)));
}

static void restore_after_loop(const Reformat *reformat, Values states) {
  Builder builder = builder_after(reformat->loop);
  Value *usual = tf_const_strings(&builder, LIST_OF(Strs, Str, str(""), str(""), str("")));
  Op *replicate = build_replicate(&builder, states.count);
  op_set_attr(replicate, "devices", op_attr(reformat->replicate, "devices"));
  Values handles = {0};
  FOR_EACH(arg, reformat->args) {
    Values sources = {0};
    FOR_EACH(input, replicate_arg_operands(reformat->replicate, arg->index))
      vec_push(reformat->arena, &sources, exclusive_source(reformat->loop, input));
    vec_push(reformat->arena, &handles, replicate_add_arg(replicate, sources, arg->type));
  }
  build_reshard(reformat, builder_before_end(op_body(replicate, 0)), handles, usual,
                replicate_add_arg(replicate, states, states.items[0]->type));
}

static bool reformat_loop(Arena *arena, Op *loop, int *state_count) {
  Op *replicate = only_op(arena, loop, OP_TF_DEVICE_replicate);
  Op *execute = replicate ? only_op(arena, replicate, OP_TF_TPUExecuteAndUpdateVariables) : NULL;
  if (!execute || !launch_wrapped_op(op_parent(execute)) ||
      op_enclosing(replicate, OP_TF_WhileRegion) != loop)
    return true;
  Value *key = tf_skip_identities(vec_last(execute->operands));
  Op *compile = launch_wrapped_op(key->op);
  Attr devices = dict_get(op_attr(replicate, "devices"), core_alias(loop->context, 0).data);
  if (!op_is(compile, OP_TF__TPUCompileMlir) || !devices) return true;
  Tf__CompileMetadata *metadata = read_metadata(arena, compile);
  if (!metadata) return false;
  Reformat reformat = {arena, loop, replicate, execute, {0}, {0}};
  choose_variables(&reformat, metadata);
  if (!reformat.handles.count) return true;
  write_metadata(arena, compile, metadata);
  Values states = build_states(&reformat, devices, state_count);
  restore_after_loop(&reformat, states);
  build_reshard(&reformat, builder_before(op_parent(execute)), reformat.handles, key,
                replicate_add_arg(replicate, states, states.items[0]->type));
  return true;
}

static bool run_variable_reformatting(PassRun *run) {
  int state_count = 0;
  FOR_EACH(loop, ops_of_kind(run->scratch, run->op, OP_TF_WhileRegion))
    if (!reformat_loop(run->scratch, loop, &state_count)) return false;
  return true;
}

const Pass variable_reformatting_pass = {
    .name = "tf-tpu-variable-runtime-reformatting",
    .summary = "Keep the variables of a training loop in their program's format",
    .anchor = ON_MODULES,
    .run = run_variable_reformatting,
};
