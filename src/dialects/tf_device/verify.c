// Verifiers of the tf_device ops.
#include "dialects/func/func.h"
#include "dialects/tf/types.h"
#include "dialects/tf_device/hooks.h"
#include "dialects/tf_device/tf_device.h"

static bool verify_blocks_not_empty(const Op *op) {
  FOR_EACH(region, op->regions)
    if (!region->first->first) return op_error(op, "expects a non-empty block");
  return true;
}

bool verify_device_regions(Op *op) {
  if (!verify_blocks_not_empty(op)) return false;
  FOR_EACH(region, op->regions) {
    Op *terminator = region->first->last;
    if (terminator->id == OP_TF_DEVICE_return) continue;
    op_error(op, "expects regions to end with 'tf_device.return', found '%s'", op_name(terminator));
    return op_report(op, SEVERITY_NOTE,
                     "in custom textual format, the absence of terminator implies "
                     "'tf_device.return'");
  }
  return true;
}

bool verify_device_results(Op *op) {
  const Block *body = op_body(op, 0);
  if (body->args.count) return op_error(op, "expects a body without arguments");
  if (!op_is(body->last, OP_TF_DEVICE_return)) return true; // It has a check of its own.
  if (block_yields(body).count > op->results.count)
    return op_error(op, "has fewer results than its body returns");
  // TensorFlow allows further results, which nothing can use.
  for (int i = block_yields(body).count; i < op->results.count; i++)
    if (op_result(op, i)->uses)
      return op_error(op, "has a use of result #%d, which its body does not return", i);
  return true;
}

bool verify_cluster_func(Op *op) {
  return op_callee(op, "func") ||
         op_report(op, SEVERITY_ERROR, "'func' attribute refers to an undefined function: %s",
                   op_attr(op, "func")->text.data);
}

bool verify_parallel_execute(Op *op) {
  if (!op->regions.count) return op_error(op, "must have at least one region.");
  if (!verify_blocks_not_empty(op)) return false;
  int count = 0;
  FOR_EACH(region, op->regions) {
    FOR_EACH(output, region->first->last->operands) {
      if (count < op->results.count && output->type != result_type(op, count))
        return op_error(op, "output types must be a concatenated list of output types for each "
                            "regions.");
      count++;
    }
  }
  return count == op->results.count ||
         op_error(op,
                  "number of output types (%d) must match the total number of outputs from all "
                  "regions (%d).",
                  op->results.count, count);
}

static bool compatible(Type a, Type b) {
  return tf_elements_compatible(a, b) && type_is_shaped(a) == type_is_shaped(b) &&
         shapes_compatible(a, b);
}

static bool verify_replica_devices(const Op *op, int n) {
  Attr devices = op_attr(op, "devices");
  if (!devices) return true;
  FOR_EACH(entry, devices->entries) {
    if (!attr_is(entry.value, ATTR_ARRAY))
      return op_report(op, SEVERITY_ERROR,
                       "expects 'devices' to be a map between alias and device name list.");
    if (!attr_is_array_of(entry.value, ATTR_STRING, DT_INVALID))
      return op_error(op, "expects 'devices' to be a consists of string list as values.");
    if (entry.value->items.count != n)
      return op_error(op, "expects number of devices (%d) to be equal to 'n' (%d)",
                      entry.value->items.count, n);
  }
  return true;
}

static bool verify_replica_inputs(const Op *op, int n) {
  int replicated = op_operand_group(op, 0).count, packed = op_operand_group(op, 1).count;
  if (replicated % n)
    return op_error(op,
                    "expects number of replicated inputs (%d) to be evenly divisible by 'n' (%d)",
                    replicated, n);
  Values args = op_body(op, 0)->args;
  if (args.count != replicated / n + packed)
    return op_error(op,
                    "expects number of block arguments (%d) to be equal to number of replicated "
                    "inputs (%d) / 'n' (%d) + number of packed inputs (%d)",
                    args.count, replicated, n, packed);
  int position = 0;
  FOR_EACH(arg, args) {
    FOR_EACH(operand, replicate_arg_operands(op, arg->index)) {
      if (!compatible(operand->type, arg->type))
        return op_error(op,
                        "expects operand %d ('%s') and block argument %d ('%s') to have "
                        "compatible types",
                        position, type_text(operand->type), arg->index, type_text(arg->type));
      position++;
    }
  }
  return true;
}

bool verify_replicate(Op *op) {
  int n = (int)op_int(op, "n");
  if (!verify_blocks_not_empty(op) || !verify_replica_devices(op, n) ||
      !verify_replica_inputs(op, n))
    return false;
  Values returned = op_body(op, 0)->last->operands;
  if (op->results.count != (int64_t)n * returned.count)
    return op_error(op,
                    "expects number of results (%d) to be equal to 'n' * number of terminator "
                    "operands (%d * %d)",
                    op->results.count, n, returned.count);
  FOR_EACH(result, op->results)
    if (!compatible(result->type, returned.items[result->index / n]->type))
      return op_error(op, "incompatible types for result %d and terminator operand %d",
                      result->index, result->index / n);
  return true;
}
