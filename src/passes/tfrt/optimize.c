// Small rewrites of `tf` ops on the way to TFRT, most of which depend on where the ops are placed.
#include "dialects/tf/device_name.h"
#include "passes/tfrt/tfrt.h"

static bool run_assign_devices(PassRun *run) {
  Attr device = attr_string(run->context, option_string(run, "default-device"));
  FOR_NESTED_OPS(op, run->op)
    if (op_in_dialect(op, "tf") && !op_has_trait(op, TRAIT_TERMINATOR) && !tf_device(op).size)
      op_set_attr(op, "device", device);
  return true;
}

const Pass assign_devices_pass = {
    .name = "tf-simple-device-assignment",
    .summary = "Place the ops that have no device",
    .anchor = ON_FUNCTIONS,
    .options = PASS_OPTIONS(
        {"default-device", OPTION_STRING, DEFAULT_DEVICE, "Where to place them", NULL}),
    .run = run_assign_devices,
};

static bool is_on_device_of(const Value *value, const Op *op) {
  const Op *func = value->op ? NULL : block_parent(value->block);
  Attr placed = op_is(func, OP_FUNC_func) ? func_arg_attr(func, value->index, "tf.device") : NULL;
  Str device = value->op ? tf_device(value->op) : placed ? placed->text : str("");
  return !tf_device(op).size || str_equal(device, tf_device(op));
}

static bool run_drop_device_copies(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    if (op->id != OP_TF_Identity && op->id != OP_TF_IdentityN) continue;
    bool copies = op->operands.count != op->results.count;
    for (int i = 0; !copies && i < op->operands.count; i++)
      copies = !is_on_device_of(op_operand(op, i), op) ||
               !tf_can_stand_in(op_operand(op, i), op_result(op, i)) ||
               tf_is_ref(operand_type(op, i));
    if (!copies) op_replace(op, op->operands);
  }
  return true;
}

const Pass drop_device_copies_pass = {
    .name = "tf-tensor-device-copy",
    .summary = "Erase the identities that move nothing to another device",
    .anchor = ON_FUNCTIONS,
    .run = run_drop_device_copies,
};

static void fold_device_index(Op *op) {
  DeviceName device;
  if (!device_name_parse(tf_device(op), &device) || !device.type.size) return;
  Attrs names = op_attr(op, "device_names")->items;
  int index = 0;
  while (index < names.count && !str_equal(names.items[index]->text, device.type)) index++;
  Builder builder = builder_before(op);
  op_replace_with(
      op, tf_cast_if_needed(&builder, tf_const_int(&builder, DT_I32, index), result_type(op, 0)));
}

// Equal ops with a seed draw equal numbers. Those without one would not have.
static bool repeats(const Op *op, const Op *earlier, bool is_exact) {
  return earlier && earlier->block == op->block && earlier->attrs == op->attrs &&
         values_equal(earlier->operands, op->operands) &&
         result_type(earlier, 0) == result_type(op, 0) &&
         (!is_exact || op_int(op, "seed") || op_int(op, "seed2"));
}

static bool run_optimize(PassRun *run) {
  Op *last_draw = NULL;
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    if (op->id == OP_TF_DeviceIndex)
      fold_device_index(op);
    else if (op->id == OP_TF_Multinomial && repeats(op, last_draw, option_flag(run, "exact")))
      op_replace(op, last_draw->results);
    else if (op->id == OP_TF_Multinomial)
      last_draw = op;
  }
  return true;
}

const Pass optimize_for_tfrt_pass = {
    .name = "optimize-tf-for-tfrt",
    .summary = "Fold tf.DeviceIndex, and merge repeated draws of tf.Multinomial",
    .anchor = ON_FUNCTIONS,
    .options =
        PASS_OPTIONS({"exact", OPTION_FLAG, NULL, "Keep the draws that have no seed apart", NULL}),
    .run = run_optimize,
};
