#include "passes/bridge/tpu/tiles.h"

#include "passes/bridge/device/markers.h"

// The type of one of `count` equal pieces along an axis. The last may need padding.
static Type piece_type(Arena *arena, Type type, int axis, int64_t count) {
  if (type_dim(type, axis) == DYNAMIC) return type;
  Ints dims = ints_copy(arena, type->dims);
  dims.items[axis] = divide_up(dims.items[axis], count);
  return type_with_dims(type, dims);
}

static Type tile_type(Arena *arena, Type type, Ints tiles) {
  for (int axis = 0; axis < tiles.count; axis++)
    type = piece_type(arena, type, axis, tiles.items[axis]);
  return type;
}

Types core_types(Arena *arena, Types whole, const Sharding *shardings, int core) {
  Types types = {0};
  for (int i = 0; i < whole.count; i++)
    if (sharding_uses_core(&shardings[i], core))
      vec_push(arena, &types, tile_type(arena, whole.items[i], shardings[i].tiles));
  return types;
}

static Value *inherit_marker(Value *value, const Value *source) {
  if (source->op)
    op_set_attr(value->op, BROADCAST_MARKER_ATTR, op_attr(source->op, BROADCAST_MARKER_ATTR));
  return value;
}

static Value *pad_for_split(Arena *arena, Builder *builder, Value *value, int axis, int64_t count) {
  int64_t size = type_dim(value->type, axis);
  if (size == DYNAMIC || size % count == 0) return value;
  Ints paddings = ints_filled(arena, 2 * value->type->rank, 0),
       dims = ints_copy(arena, value->type->dims);
  int64_t missing = count - size % count;
  dims.items[axis] = dim_add(size, missing);
  paddings.items[(2 * axis) + 1] = missing;
  Type table = type_tensor(type_of_dtype(builder->context, DT_I64), INTS(dims.count, 2));
  Value *amounts = tf_const(builder, attr_dense_ints(table, paddings));
  return inherit_marker(build(builder, OP_TF_Pad, VALUES(value, amounts),
                              type_with_dims(value->type, dims), NO_ATTRS),
                        value);
}

static Values split(Arena *arena, Builder *builder, Value *value, int axis, int64_t count) {
  Types types = {0};
  while (types.count < count) vec_push(arena, &types, piece_type(arena, value->type, axis, count));
  Value *padded = pad_for_split(arena, builder, value, axis, count);
  Value *where = inherit_marker(tf_const_int(builder, DT_I32, axis), value);
  Op *op = build_op(builder, OP_TF_Split, VALUES(where, padded), types, NO_ATTRS);
  op_set_attr(op, "num_split", attr_i32(builder->context, count));
  inherit_marker(op_result(op, 0), value);
  return op->results;
}

Values split_into_tiles(Arena *arena, Builder *builder, Value *value, Ints tiles) {
  Values pieces = {0};
  vec_push(arena, &pieces, value);
  for (int axis = 0; axis < tiles.count; axis++) {
    if (tiles.items[axis] == 1) continue;
    Values finer = {0};
    FOR_EACH(piece, pieces)
      vec_extend(arena, &finer, split(arena, builder, piece, axis, tiles.items[axis]));
    pieces = finer;
  }
  return pieces;
}

static Value *concat(Arena *arena, Builder *builder, Values pieces, int axis) {
  Values operands = {0};
  vec_push(arena, &operands, tf_const_int(builder, DT_I32, axis));
  vec_extend(arena, &operands, pieces);
  Type type = pieces.items[0]->type;
  if (type_dim(type, axis) != DYNAMIC) {
    Ints dims = ints_copy(arena, type->dims);
    dims.items[axis] = dim_multiply(dims.items[axis], pieces.count);
    type = type_with_dims(type, dims);
  }
  return build(builder, OP_TF_Concat, operands, type, NO_ATTRS);
}

Value *join_tiles(Arena *arena, Builder *builder, Values pieces, Ints tiles, Type type) {
  for (int axis = tiles.count - 1; axis >= 0; axis--) {
    int count = (int)tiles.items[axis];
    if (count == 1) continue;
    Values coarser = {0};
    for (int i = 0; i < pieces.count; i += count)
      vec_push(arena, &coarser, concat(arena, builder, SUBLIST(pieces, i, count), axis));
    pieces = coarser;
  }
  Value *whole = pieces.items[0];
  if (whole->type == type || !type_is_ranked(type)) return whole;
  Value *begin = tf_const_ints(builder, DT_I64, ints_filled(arena, type->rank, 0));
  Ints sizes = {0};
  FOR_EACH(dim, type->dims) vec_push(arena, &sizes, dim == DYNAMIC ? -1 : dim);
  return build(builder, OP_TF_Slice, VALUES(whole, begin, tf_const_ints(builder, DT_I64, sizes)),
               type, NO_ATTRS);
}
