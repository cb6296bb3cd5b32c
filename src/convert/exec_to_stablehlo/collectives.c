// TensorFlow's collectives among replicas, as StableHLO's.
#include "convert/exec_to_stablehlo/from_exec.h"
#include "dialects/tf/tf.h"

static bool is_in_range(Ints items, int64_t count) {
  FOR_EACH(item, items)
    if (item < 0 || item >= count) return false;
  return true;
}

// Whether no two of those at `first`, `first + step` and so on are the same.
static bool are_distinct(Ints items, int first, int step) {
  for (int i = first; i < items.count; i += step)
    for (int k = first; k < i; k += step)
      if (items.items[i] == items.items[k]) return false;
  return true;
}

bool has_collective_form(const Op *op, int64_t replicas) {
  if (op->id == OP_TF_XlaReplicaId) return true;
  if (!tf_is_collective(op) || !value_dense(op_operand(op, 1)) || operand_type(op, 1)->rank != 2)
    return false;
  Ints members = constant_ints(op_operand(op, 1));
  int64_t width = operand_type(op, 1)->dims.items[1];
  if (members.count > 2 * replicas || !is_in_range(members, replicas)) return false;
  if (op->id == OP_TF_CollectivePermute)
    return width == 2 && are_distinct(members, 0, 2) && are_distinct(members, 1, 2);
  if (op->id == OP_TF_AllToAll && op_int(op, "split_count") != width) return false;
  return members.count == replicas && are_distinct(members, 0, 1);
}

static Attr table_of(const Op *op) {
  Type type = type_tensor(type_of_dtype(op->context, DT_I64), operand_type(op, 1)->dims);
  return attr_dense_ints(type, constant_ints(op_operand(op, 1)));
}

static Value *all_reduce(Builder *builder, const Op *op) {
  Str name = op_string(op, "reduce_op");
  Value *x = op_operand(op, 0);
  Op *reduce = build_op(builder, OP_STABLEHLO_all_reduce, VALUES(x), TYPES(x->type),
                        ATTRS({"replica_groups", table_of(op)}));
  hlo_combine_in_region(reduce, 0,
                        str_is(name, "Min")   ? OP_STABLEHLO_minimum
                        : str_is(name, "Max") ? OP_STABLEHLO_maximum
                        : str_is(name, "Mul") ? OP_STABLEHLO_multiply
                                              : OP_STABLEHLO_add);
  if (!str_is(name, "Mean")) return op_result(reduce, 0);
  return hlo_with_number(builder, OP_STABLEHLO_divide, op_result(reduce, 0),
                         (double)operand_type(op, 1)->dims.items[1]);
}

static Value *all_to_all(Builder *builder, const Op *op) {
  Context *context = builder->context;
  Value *x = op_operand(op, 0);
  int rank = x->type->rank;
  int64_t count = op_int(op, "split_count");
  int64_t split = op_int(op, "split_dimension"), concat = op_int(op, "concat_dimension");
  split += split < 0 ? rank : 0;
  concat += concat < 0 ? rank : 0;
  if (!is_in_range(INTS(split, concat), rank) || count < 1 || x->type->dims.items[split] % count)
    return NULL;
  Ints dims = {0};
  vec_extend(context->arena, &dims, x->type->dims);
  dims.items[split] /= count;
  dims.items[concat] *= count;
  return build(builder, OP_STABLEHLO_all_to_all, VALUES(x),
               type_tensor(type_element(x->type), dims),
               ATTRS({"split_dimension", attr_i64(context, split)},
                     {"concat_dimension", attr_i64(context, concat)},
                     {"split_count", attr_i64(context, count)}, {"replica_groups", table_of(op)}));
}

Value *translate_collective(Builder *builder, const Op *op) {
  if (op->id == OP_TF_XlaReplicaId) {
    Type type = type_scalar_tensor(type_of_dtype(builder->context, DT_U32));
    return hlo_convert(builder, build(builder, OP_STABLEHLO_replica_id, NO_VALUES, type, NO_ATTRS),
                       DT_I32);
  }
  if (!value_dense(op_operand(op, 1)) || operand_type(op, 1)->rank != 2) return NULL;
  if (op->id == OP_TF_AllToAll) return all_to_all(builder, op);
  if (op->id != OP_TF_CollectivePermute) return all_reduce(builder, op);
  return build(builder, OP_STABLEHLO_collective_permute, VALUES(op_operand(op, 0)),
               operand_type(op, 0), ATTRS({"source_target_pairs", table_of(op)}));
}
