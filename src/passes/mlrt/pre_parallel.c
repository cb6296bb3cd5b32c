// Records what is known of a TPU program's arguments, while their producers are still in sight.
//
//   %w = tf.ReadVariableOp(%v)
//   tf.TPUCompileMlirAndExecute(%x, %w)
//     =>  tf_mlrt.tf_tpu_compile_and_execute(%x, %w) {constant_operand_indices = array<i32: 1>}
#include "analysis/side_effects.h"
#include "passes/mlrt/mlrt.h"

// The runtime keeps these on the TPU from one request to the next.
static bool is_weight(const Value *value) {
  return defined_by(value, OP_TF_Const) || defined_by(value, OP_TF_ReadVariableOp) ||
         defined_by(value, OP_TF__TfrtGetResource);
}

static bool feeds_tpu(const Value *value) {
  FOR_USES(use, value)
    if (use->op->id == OP_TF_TPUCompileMlirAndExecute) return true;
  return false;
}

static bool batches_for_tpu(const Op *batch) {
  Op *callee = op_callee(batch, "f");
  int count = op_group(batch, "in_tensors").count;
  if (!callee || !func_body(callee) || func_body(callee)->args.count < count) return false;
  for (int i = 0; i < count; i++)
    if (!feeds_tpu(block_arg(func_body(callee), i))) return false;
  return true;
}

static void convert_program(Arena *arena, Op *op, bool use_tpu_host) {
  Context *context = op->context;
  Values args = op_group(op, "args");
  Ints weights = {0};
  for (int i = 0; i < args.count; i++) {
    Op *producer = args.items[i]->op;
    if (is_weight(args.items[i]))
      vec_push(arena, &weights, i);
    else if (use_tpu_host && producer && runs_as_kernel(producer))
      op_set_attr(producer, TPU_HOST_ATTR, attr_unit(context));
  }
  Ints bounded = op_ints(arena, op, "operands_with_static_shape");
  Builder builder = builder_before(op);
  Op *converted = build_op(
      &builder, OP_TF_MLRT_tf_tpu_compile_and_execute, op->operands, types_of(arena, op->results),
      ATTRS({"constant_operand_indices", attr_dense_int_array(context, DT_I32, weights)},
            {"metadata", op_attr(op, "metadata")}, {"mlir_module", op_attr(op, "mlir_module")},
            {"num_operands", attr_i32(context, args.count)},
            {"operands_with_static_shape", attr_dense_int_array(context, DT_I32, bounded)},
            {"producer_name", op_attr(op, "producer_name")}));
  op_replace(op, converted->results);
}

static bool pre_parallel(PassRun *run) {
  Arena *arena = run->scratch;
  FOR_NESTED_OPS(op, run->op) {
    bool is_control_flow = op->id == OP_TF_If || op->id == OP_TF_Case || op->id == OP_TF_While;
    if (is_control_flow && op_has_attr(op, PARALLEL_IDS_ATTR))
      return op_error(op,
                      "is control flow on the host beside a TPU program, which MLRT cannot hold");
  }
  bool use_tpu_host = option_flag(run, "use-tpu-host-allocator-for-inputs");
  FOR_EACH(batch, ops_of_kind(arena, run->op, OP_TF_BatchFunction))
    if (use_tpu_host && batches_for_tpu(batch))
      op_set_attr(batch, TPU_HOST_ATTR, attr_unit(run->context));
  FOR_EACH(op, ops_of_kind(arena, run->op, OP_TF_TPUCompileMlirAndExecute))
    convert_program(arena, op, use_tpu_host);
  return true;
}

const Pass pre_parallel_tf_to_mlrt_pass = {
    .name = "pre-parallel-tf-to-mlrt",
    .summary = "Record which arguments of TPU programs are weights, before streams are formed",
    .anchor = ON_MODULES,
    .options =
        PASS_OPTIONS({"use-tpu-host-allocator-for-inputs", OPTION_FLAG, NULL,
                      "Compute the other arguments in memory that the TPU reads directly", NULL}),
    .run = pre_parallel,
};
