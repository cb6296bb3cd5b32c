// Lowers the ops that make, reshape, cut and join arrays.
#include "convert/tf_to_exec/rows.h"
#include "convert/to_exec/lower.h"
#include "dialects/arith/ids.h"
#include "dialects/shape/ids.h"
#include "dialects/tensor/ids.h"

// `x` itself, unless `type` knows more of its shape.
static Value *retyped(Builder *builder, Value *x, Type type) {
  if (type_refine_shape(x->type, type) == x->type) return x;
  return build(builder, OP_EXEC_identity, VALUES(x), type, NO_ATTRS);
}

PATTERN(forward_operands) {
  Values values = {0};
  FOR_EACH(result, op->results) {
    vec_push(scratch, &values, retyped(builder, op_operand(op, result->index), result->type));
  }
  return op_replace(op, values);
}

PATTERN(shape_of_each) {
  Values shapes = {0};
  FOR_EACH(x, op->operands) {
    vec_push(scratch, &shapes, as_type_of(builder, EXEC(builder, shape, x), op_result(op, 0)));
  }
  return op_replace(op, shapes);
}

static Value *unpadded_shape(Builder *builder, Value *x, Value *paddings) {
  Value *sums = exec_reduce(builder, as_i64(builder, paddings), exec_int(builder, 1), "add");
  return EXEC(builder, sub, EXEC(builder, shape, x), sums);
}

// The margins of the spatial axes, with none for the batch and for the axes that remain.
static Value *over_all_axes(Builder *builder, Value *x, Value *margins) {
  Value *zero = exec_int(builder, 0), *one = exec_int(builder, 1), *rank = exec_rank(builder, x);
  Value *rest = EXEC(builder, sub, rank, EXEC(builder, add, exec_dim(builder, margins, 0), one));
  Value *paddings = exec_join(builder, VALUES(one, rest, zero, zero));
  return EXEC(builder, pad, as_i64(builder, margins), paddings, zero);
}

PATTERN(concat_offsets) {
  Value *first = op_operand(op, 1), *count = exec_dim(builder, first, 0);
  Value *given = as_i64(builder, op_operand(op, 0)), *axes = exec_iota(builder, count);
  Value *is_axis = EXEC(builder, or, EXEC(builder, equal, axes, given),
                        EXEC(builder, equal, EXEC(builder, sub, axes, count), given));
  exec_assert(builder, exec_reduce_all(builder, is_axis, "max"), "the axis is out of range");
  Value *mask = as_type_of(builder, is_axis, first);
  Value *offset = EXEC(builder, sub, first, first);
  Values results = {0};
  FOR_EACH(shape, op_group(op, "shape")) {
    exec_assert(builder, EXEC(builder, or, is_axis, EXEC(builder, equal, shape, first)),
                "the shapes differ beside the axis");
    vec_push(scratch, &results, offset);
    offset = EXEC(builder, add, offset, EXEC(builder, mul, shape, mask));
  }
  return op_replace(op, results);
}

// Joining would let the parts differ along the new axis only, where they all have size 1.
PATTERN(stack) {
  Value *axis = exec_int(builder, op_int(op, "axis"));
  Values operands = {0};
  vec_push(scratch, &operands, axis);
  FOR_EACH(part, op->operands) vec_push(scratch, &operands, EXEC(builder, expand_dims, part, axis));
  return op_replace_with(op, build(builder, OP_EXEC_concat, operands, NULL, NO_ATTRS));
}

PATTERN(unstack) {
  Value *x = op_operand(op, 0);
  Types types = {0};
  FOR_EACH(result, op->results) vec_push(scratch, &types, any_like(result));
  int64_t axis = op_int(op, "axis");
  Op *split = build_op(builder, OP_EXEC_split, VALUES(x, exec_int(builder, axis)), types, NO_ATTRS);
  Values parts = {0};
  FOR_EACH(part, split->results) {
    vec_push(scratch, &parts,
             build(builder, OP_EXEC_squeeze, VALUES(part), NULL,
                   ATTRS({"axes", attr_int_array(op->context, INTS(axis))})));
  }
  return op_replace(op, parts);
}

// Where each letter of the format `from` comes in `to`, or NULL. If `count` is two less than their
// length, the batch and the channels are left out of both.
static Attr letter_places(Arena *scratch, Attr from, Attr to, int64_t count) {
  const char *skipped = count >= 0 && (size_t)count + 2 == from->text.size ? "NC" : "";
  Ints letters = {0}, places = {0};
  if (from->text.size != to->text.size || to->text.size > MAX_RANK) return NULL;
  for (size_t i = 0; i < to->text.size; i++)
    if (!strchr(skipped, to->text.data[i])) vec_push(scratch, &letters, (uint8_t)to->text.data[i]);
  for (size_t i = 0; i < from->text.size; i++)
    if (!strchr(skipped, from->text.data[i]))
      vec_push(scratch, &places, ints_position(letters, (uint8_t)from->text.data[i]));
  return is_permutation(places) ? attr_int_vector(from->context, DT_I64, places) : NULL;
}

#include "convert/tf_to_exec/arrays.rules.inc"
