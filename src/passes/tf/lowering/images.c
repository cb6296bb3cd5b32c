// Lowers the ops that resize images, or trade their pixels for batch entries.
#include "passes/tf/lowering/lowering.h"

// For each of the new positions along an axis, the old one that it takes.
static Value *source_indices(Builder *builder, Value *old_size, Value *new_size) {
  Value *from = tf_cast_elements(builder, old_size, DT_F32),
        *to = tf_cast_elements(builder, new_size, DT_F32);
  Value *scale = tf_binary(builder, OP_TF_Div, from, to);
  Value *zero = scalar(builder, to, 0), *one = scalar(builder, to, 1);
  Value *positions = apply(builder, OP_TF_Range, VALUES(zero, to, one));
  return tf_cast_elements(builder, tf_binary(builder, OP_TF_Mul, positions, scale), DT_I32);
}

static Value *concatenate(Builder *builder, Arena *scratch, Values pieces) {
  vec_push(scratch, &pieces, tf_const_int(builder, DT_I64, 0));
  return apply(builder, OP_TF_ConcatV2, pieces);
}

// The shapes that tf.SpaceToBatchND goes through, with DYNAMIC where its operands do not tell.
typedef struct {
  Ints padded, tiled; // [batch, height, ...] and [batch, height / block, block, ...]
} BlockShapes;

static BlockShapes block_shapes(Arena *scratch, const Op *op, int block_rank) {
  Ints blocks, paddings;
  bool knows_blocks = value_ints(scratch, op_operand(op, 1), &blocks) && blocks.count == block_rank;
  bool knows_paddings =
      value_ints(scratch, op_operand(op, 2), &paddings) && paddings.count == 2 * block_rank;
  BlockShapes shapes = {ints_copy(scratch, operand_type(op, 0)->dims), {0}};
  for (int axis = 0; axis < shapes.padded.count; axis++) {
    int64_t *size = &shapes.padded.items[axis];
    if (axis == 0 || axis > block_rank) {
      vec_push(scratch, &shapes.tiled, *size);
      continue;
    }
    *size =
        knows_paddings
            ? dim_add(*size, dim_add(paddings.items[2 * axis - 2], paddings.items[2 * axis - 1]))
            : DYNAMIC;
    int64_t block = knows_blocks ? blocks.items[axis - 1] : DYNAMIC;
    vec_extend(scratch, &shapes.tiled, INTS(dim_divide(*size, block), block));
  }
  return shapes;
}

// From [batch, outer0, block0, outer1, block1, ...]
// to [block0, block1, batch, outer0, outer1, ...].
static Ints blocks_first(Arena *scratch, int block_rank, int tiled_rank) {
  Ints order = {0};
  for (int i = 1; i <= block_rank; i++) vec_push(scratch, &order, 2 * i);
  for (int axis = 0; axis < tiled_rank; axis++)
    if (axis == 0 || axis % 2 || axis > 2 * block_rank) vec_push(scratch, &order, axis);
  return order;
}

// A row of paddings for every axis of the input.
static Value *full_paddings(Builder *builder, Arena *scratch, const Op *op, int block_rank) {
  Value *given = tf_cast_elements(builder, op_operand(op, 2), DT_I64);
  Value *none = tf_const(builder, attr_splat_int(type_with_dims(given->type, INTS(1, 2)), 0));
  Values rows = {0};
  vec_extend(scratch, &rows, VALUES(none, given));
  for (int axis = 1 + block_rank; axis < operand_type(op, 0)->rank; axis++)
    vec_push(scratch, &rows, none);
  return concatenate(builder, scratch, rows);
}

PATTERN(move_blocks_to_batch) {
  Value *input = op_operand(op, 0);
  int block_rank = (int)type_dim(operand_type(op, 1), 0);
  if (!has_static_shape(input) || block_rank < 1 || !has_static_shape(op_operand(op, 2)) ||
      !holds_numbers(input))
    return false;
  BlockShapes shapes = block_shapes(scratch, op, block_rank);
  Value *paddings = full_paddings(builder, scratch, op, block_rank);
  Value *padded = build(builder, OP_TF_Pad, VALUES(input, paddings),
                        type_with_dims(input->type, shapes.padded), NO_ATTRS);
  Values sides = tf_unpack(builder, paddings, 1, 2);
  Value *growth = tf_binary(builder, OP_TF_AddV2, sides.items[0], sides.items[1]);
  Values sizes =
      tf_split_rows(builder, tf_binary(builder, OP_TF_AddV2, growth,
                                       tf_const_ints(builder, DT_I64, input->type->dims)));
  Values blocks = tf_split_rows(builder, tf_cast_elements(builder, op_operand(op, 1), DT_I64));

  Values tiled_shape = {0}, result_shape = {0};
  for (int axis = 0; axis < sizes.count; axis++) {
    Value *block = axis > 0 && axis <= block_rank ? blocks.items[axis - 1] : NULL;
    Value *size =
        block ? tf_binary(builder, OP_TF_Div, sizes.items[axis], block) : sizes.items[axis];
    vec_push(scratch, &result_shape, size);
    vec_push(scratch, &tiled_shape, size);
    if (!block) continue;
    vec_push(scratch, &tiled_shape, block);
    result_shape.items[0] = tf_binary(builder, OP_TF_Mul, result_shape.items[0], block);
  }
  Value *tiled =
      build(builder, OP_TF_Reshape, VALUES(padded, concatenate(builder, scratch, tiled_shape)),
            type_with_dims(input->type, shapes.tiled), NO_ATTRS);
  Value *moved =
      tf_transpose(builder, tiled, DT_I64, blocks_first(scratch, block_rank, tiled_shape.count));
  return replace_with_new(op, apply(builder, OP_TF_Reshape,
                                    VALUES(moved, concatenate(builder, scratch, result_shape))));
}

PATTERN(move_batch_to_blocks) {
  Value *input = op_operand(op, 0);
  Ints blocks, crops;
  if (!has_static_shape(input) || !value_ints(scratch, op_operand(op, 1), &blocks) ||
      !value_ints(scratch, op_operand(op, 2), &crops) || crops.count != 2 * blocks.count ||
      blocks.count >= input->type->rank)
    return false;
  int64_t area = dims_product(blocks);
  if (area <= 0 || type_dim(input->type, 0) % area) return false;
  Ints dims = dims_splice(scratch, input->type->dims, 0, 1, INTS(type_dim(input->type, 0) / area));
  Ints whole = ints_copy(scratch, dims), begin = ints_filled(scratch, dims.count, 0),
       size = ints_copy(scratch, dims);
  for (int i = 0; i < blocks.count; i++) {
    int64_t cropped = dim_add(crops.items[2 * i], crops.items[2 * i + 1]);
    whole.items[i + 1] = dim_multiply(dims.items[i + 1], blocks.items[i]);
    if (cropped == DYNAMIC || cropped > whole.items[i + 1]) return false;
    begin.items[i + 1] = crops.items[2 * i];
    size.items[i + 1] = whole.items[i + 1] - cropped;
  }
  Ints back =
      inverse_permutation(scratch, blocks_first(scratch, blocks.count, blocks.count + dims.count));
  Value *tiled =
      tf_transpose(builder, tf_reshape(builder, input, DT_I64, dims_concat(scratch, blocks, dims)),
                   DT_I64, back);
  return replace_with_new(
      op, tf_slice(builder, tf_reshape(builder, tiled, DT_I64, whole), begin, size));
}

#include "passes/tf/lowering/images.rules.inc"
