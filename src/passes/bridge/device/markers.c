#include "passes/bridge/device/markers.h"

#include "dialects/func/func.h"
#include "dialects/tf/device_name.h"

bool check_compile_markers(const Op *op) {
  Attr replication = op_attr(op, REPLICATION_ATTR), type = op_attr(op, COMPILE_DEVICE_ATTR);
  if (replication && !type)
    return op_error(op, "is expected to have either both or none of '" REPLICATION_ATTR
                        "' and '" COMPILE_DEVICE_ATTR "' attributes");
  if (replication && !op_string(op, REPLICATION_ATTR).size)
    return op_error(op, "has an empty '" REPLICATION_ATTR "' attribute");
  Str name = op_string(op, COMPILE_DEVICE_ATTR);
  if (name.size && !str_is(name, "CPU") && !str_is(name, "GPU") && !str_is(name, "TPU"))
    return op_error(op, "has invalid '" COMPILE_DEVICE_ATTR "' value '%.*s'", STR_ARG(name));
  return true;
}

Str core_alias(Context *context, int64_t core) {
  return str(format(context->arena, "TPU_REPLICATED_CORE_%d", (int)core));
}

Str host_alias(Context *context, int64_t core) {
  return str(format(context->arena, "TPU_REPLICATED_HOST_%d", (int)core));
}

bool is_replicated_core(Str device) { return device_has_type(device, "TPU_REPLICATED_CORE"); }

bool is_embedding_enqueue(const Op *op) {
  return op->id == OP_TF_EnqueueTPUEmbeddingSparseTensorBatch ||
         op->id == OP_TF_EnqueueTPUEmbeddingRaggedTensorBatch ||
         op->id == OP_TF_EnqueueTPUEmbeddingArbitraryTensorBatch;
}

Str argument_device(const Value *value) {
  Op *func = block_parent(value->block);
  Attr device =
      op_is(func, OP_FUNC_func) ? func_arg_attr(func, value->index, ARG_DEVICE_ATTR) : NULL;
  return attr_is(device, ATTR_STRING) ? device->text : str("");
}

bool runs_outside(const Op *op) {
  while (op && !is_marked_outside(op)) op = op_parent(op);
  return op != NULL;
}
