// The runtime's collectives only move data, and ordinary ops compute on it. A large reduction is a
// reduce-scatter and an all-gather: each replica reduces one piece of all the values, and sends it
// to the others. A small one gathers the whole values. Either way all replicas get the same bits.
//
// Unlike the `tf` ops, the runtime's have effects: a replica takes part even if it ignores the
// result.
#include "dialects/exec/ids.h"
#include "passes/bridge/virtual/virtual.h"

enum { MIN_SCATTERED_COUNT = 4096 };

static Value *no_groups(Builder *builder) { return tf_const_ints(builder, DT_I32, NO_INTS); }

static Value *gather_group(Builder *builder, Value *x, Value *groups) {
  Type type =
      type_of_rank(type_element(x->type), type_is_ranked(x->type) ? x->type->rank + 1 : UNRANKED);
  return build(builder, OP_EXEC_all_gather, VALUES(x, groups), type, NO_ATTRS);
}

static Value *position(Builder *builder, Value *groups) {
  Type type = type_scalar_tensor(type_of_dtype(builder->context, DT_I64));
  return tf_cast_elements(
      builder, build(builder, OP_EXEC_position_in_group, VALUES(groups), type, NO_ATTRS), DT_I32);
}

static Value *reduce(Builder *builder, OpId kind, Value *x, Type type) {
  return build(builder, kind, VALUES(x, tf_const_int(builder, DT_I32, 0)), type, NO_ATTRS);
}

static Value *pick(Builder *builder, Value *stack, Value *index, Type type) {
  return build(builder, OP_TF_GatherV2, VALUES(stack, index, tf_const_int(builder, DT_I32, 0)),
               type, NO_ATTRS);
}

static OpId reduction_of(const Op *op) {
  Str name = op_string(op, "reduce_op");
  if (str_is(name, "Min")) return OP_TF_Min;
  if (str_is(name, "Max")) return OP_TF_Max;
  if (str_is(name, "Mul")) return OP_TF_Prod;
  return str_is(name, "Mean") ? OP_TF_Mean : OP_TF_Sum;
}

Value *reduce_rows(Builder *builder, const Op *collective, Value *stack, Type type) {
  return reduce(builder, reduction_of(collective), stack, type);
}

static Value *exchange_pieces(Builder *builder, Value *x, Value *groups) {
  return build(builder, OP_EXEC_all_to_all, VALUES(x, groups),
               type_of_rank(type_element(x->type), 2), NO_ATTRS);
}

static Value *reshape_like(Builder *builder, Value *x, Value *like) {
  return build(builder, OP_TF_Reshape, VALUES(x, tf_shape_of(builder, like, DT_I64)), like->type,
               NO_ATTRS);
}

static Value *lower_all_reduce(Builder *builder, const Op *op) {
  Value *x = op_operand(op, 0), *groups = op_operand(op, 1);
  if (type_is_static(x->type) && type_element_count(x->type) < MIN_SCATTERED_COUNT)
    return reduce_rows(builder, op, gather_group(builder, x, groups), result_type(op, 0));
  Type flat = type_of_rank(type_element(x->type), 1);
  Value *piece = reduce_rows(builder, op, exchange_pieces(builder, x, groups), flat);
  Value *padded = tf_reshape(builder, gather_group(builder, piece, groups), DT_I64, INTS(DYNAMIC));
  Value *count = tf_shape_of(builder, tf_reshape(builder, x, DT_I64, INTS(DYNAMIC)), DT_I64);
  Value *whole =
      build(builder, OP_TF_Slice, VALUES(padded, tf_const_ints(builder, DT_I64, INTS(0)), count),
            flat, NO_ATTRS);
  return tf_cast_if_needed(builder, reshape_like(builder, whole, x), result_type(op, 0));
}

// Each replica gets its own piece of every value, and joins them.
static bool lower_all_to_all(Arena *arena, Builder *builder, Op *op) {
  int64_t count = op_int(op, "split_count"), axis = op_int(op, "split_dimension");
  if (count < 1 || count > MAX_VIRTUAL_DEVICES)
    return op_error(op, "has a split_count out of range");
  if (axis < -MAX_RANK || axis >= MAX_RANK)
    return op_error(op, "has a split_dimension out of range");
  Type any = type_unranked(type_element(result_type(op, 0)));
  Types types = {0};
  while (types.count < count) vec_push(arena, &types, any);
  Value *where = tf_const_int(builder, DT_I32, axis);
  Value *pieces = tf_pack(
      builder,
      build_op(builder, OP_TF_Split, VALUES(where, op_operand(op, 0)), types, NO_ATTRS)->results);
  Value *rows = exchange_pieces(builder, pieces, op_operand(op, 1));
  Value *own =
      reshape_like(builder, tf_pack(builder, tf_unpack(builder, rows, 0, (int)count)), pieces);
  Values operands = {0};
  vec_push(arena, &operands, tf_const_int(builder, DT_I32, op_int(op, "concat_dimension")));
  vec_extend(arena, &operands, tf_unpack(builder, own, 0, (int)count));
  return op_replace_with(
      op, count == 1 ? operands.items[1]
                     : build(builder, OP_TF_Concat, operands, result_type(op, 0), NO_ATTRS));
}

// A replica that is no pair's target gets zeros.
static Value *lower_permute(Builder *builder, Value *x, Value *pairs, Type type) {
  Values columns = tf_unpack(builder, pairs, 1, 2);
  Value *is_target =
      tf_binary(builder, OP_TF_Equal, columns.items[1], position(builder, no_groups(builder)));
  Value *sources =
      tf_binary(builder, OP_TF_Mul, columns.items[0], tf_cast_elements(builder, is_target, DT_I32));
  Value *sent = pick(builder, gather_group(builder, x, no_groups(builder)),
                     reduce(builder, OP_TF_Sum, sources, NULL), type);
  Value *zeros = build(builder, OP_TF_ZerosLike, VALUES(x), x->type, NO_ATTRS);
  return build(builder, OP_TF_SelectV2,
               VALUES(reduce(builder, OP_TF_Any, is_target, NULL), sent, zeros), type, NO_ATTRS);
}

void build_send(Builder *builder, Values values, Attr key) {
  build_op(builder, OP_EXEC_send, values, NO_TYPES, ATTRS({"key", key}));
}

Values build_receive(Builder *builder, Types types, Attr key) {
  return build_op(builder, OP_EXEC_receive, NO_VALUES, types, ATTRS({"key", key}))->results;
}

static bool receive(Arena *arena, Builder *builder, Op *op, Attr key) {
  return op_replace(op, build_receive(builder, types_of(arena, op->results), key));
}

bool lower_traffic(Arena *arena, Op *op) {
  Builder here = builder_before(op), *builder = &here;
  switch (op->id) {
  case OP_TF_CrossReplicaSum:
  case OP_TF_XlaAllReduce: return op_replace_with(op, lower_all_reduce(builder, op));
  case OP_TF_AllToAll: return lower_all_to_all(arena, builder, op);
  case OP_TF_CollectivePermute:
    return op_replace_with(
        op, lower_permute(builder, op_operand(op, 0), op_operand(op, 1), result_type(op, 0)));
  case OP_TF_XlaReplicaId: return op_replace_with(op, position(builder, no_groups(builder)));
  case OP_TF__XlaHostComputeMlir:
    if (op_bool(op, "manual_sharding"))
      return op_error(op, "is mapped over cores, but has no operand that is sharded manually");
    if (op->operands.count) build_send(builder, op->operands, op_attr(op, "send_key"));
    return op->results.count ? receive(arena, builder, op, op_attr(op, "recv_key"))
                             : op_replace(op, NO_VALUES);
  case OP_TF_XlaSendToHost:
  case OP_TF__XlaSendFromHost:
  case OP_TF__XlaSendFromHostV2:
    build_send(builder, op_operand_group(op, 0), op_attr(op, "key"));
    return op_replace(op, NO_VALUES);
  case OP_TF_XlaRecvFromHost:
  case OP_TF__XlaRecvAtHost:
  case OP_TF__XlaRecvAtHostV2: return receive(arena, builder, op, op_attr(op, "key"));
  default: return true;
  }
}
