// An op that is mapped over the cores sees one core's rows of each value.
#include "analysis/dataflow.h"
#include "dialects/tf_type/attrs.h"
#include "passes/bridge/outside/transfers.h"
#include "passes/bridge/tpu/replication.h"

#define ABOUT "A map_outside_compilation op's "

static Type shard_type(const HostSide *host, const Op *op, Type type) {
  int64_t cores = cores_per_replica(host->cluster);
  const char *fault = NULL;
  if (!type_is_ranked(type))
    fault = "must be ranked";
  else if (!type->rank)
    fault = "must have rank at least one";
  else if (cores < 1 || type_dim(type, 0) == DYNAMIC || type_dim(type, 0) % cores)
    fault = "must have a first dimension that is divisible by num_cores_per_replica";
  if (fault) return op_error(op, ABOUT "inputs and outputs %s", fault), NULL;
  Ints dims = ints_copy(host->arena, type->dims);
  dims.items[0] /= cores;
  return type_with_dims(type, dims);
}

static NamedAttrs conversion_attrs(Context *context, Attr sharding, Attr full_shape) {
  return attr_dict(context, ATTRS({"manual_sharding", sharding}, {"full_shape", full_shape},
                                  {"dim", attr_i64(context, -1)},
                                  {"unspecified_dims", attr_int_array(context, NO_INTS)}))
      ->entries;
}

static bool shard_operands(const HostSide *host, Op *op, Attr *sharding) {
  Builder builder = builder_before(op);
  for (int i = 0; i < op->operands.count; i++) {
    Value *operand = op_operand(op, i);
    Op *conversion = defined_by(operand, OP_TF_XlaSpmdShardToFullShape);
    Type type = shard_type(host, op, operand->type);
    if (!type) return false;
    Attr own =
        operand->op ? op_attr(operand->op, conversion ? "manual_sharding" : "_XlaSharding") : NULL;
    if (!own) return op_error(op, ABOUT "input should have an explicit sharding");
    if (*sharding && own != *sharding)
      return op_error(op, ABOUT "inputs and outputs should have the same sharding");
    *sharding = own;
    op_set_operand(op, i,
                   conversion ? op_operand(conversion, 0)
                              : build(&builder, OP_TF_XlaSpmdFullToShardShape, VALUES(operand),
                                      type, conversion_attrs(op->context, own, NULL)));
    if (conversion && op_is_unused(conversion)) op_erase(conversion);
  }
  return true;
}

static bool shard_results(const HostSide *host, Op *op, Attr sharding) {
  Builder builder = builder_after(op);
  FOR_EACH(result, op->results) {
    Type full = result->type, type = shard_type(host, op, full);
    if (!type) return false;
    if (!sharding) return op_error(op, ABOUT "input should have an explicit sharding");
    value_set_type(result, type);
    Value *whole = build(&builder, OP_TF_XlaSpmdShardToFullShape, VALUES(result), full,
                         conversion_attrs(op->context, sharding, tf_shape_attr_of(full)));
    value_replace_uses_except(result, whole, whole->op);
  }
  return true;
}

bool shard_mapped_ops(HostSide *host) {
  Op *plain = NULL;
  Attr sharding = NULL;
  FOR_EACH(op, ops_preorder(host->arena, host->cluster)) {
    if (!is_marked_outside(op)) continue;
    if (!op_has_attr(op, MAP_OUTSIDE_ATTR))
      plain = op;
    else if (shard_operands(host, op, &sharding) && shard_results(host, op, sharding))
      host->is_mapped = true;
    else
      return false;
  }
  return !plain || !host->is_mapped ||
         op_error(plain, "cannot share a cluster with map_outside_compilation");
}
