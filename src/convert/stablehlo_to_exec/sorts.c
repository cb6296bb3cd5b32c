// Lowers StableHLO's sorts: the order of the positions along the last axis is found, and each input
// is gathered by it. Every sort is stable.
#include "convert/stablehlo_to_exec/patterns.h"

static Value *take_along_last(Builder *builder, Value *x, Value *positions) {
  int last = x->type->rank - 1;
  return build_shaped(builder, OP_EXEC_gather, VALUES(x, positions, exec_int(builder, last)),
                      positions->type->dims,
                      ATTRS({"batch_dims", attr_i64(builder->context, last)}));
}

static Value *order_of(Builder *builder, Value *keys, Ints dims, bool is_descending) {
  Type type = type_tensor(type_of_dtype(builder->context, DT_I64), dims);
  return build(builder, OP_EXEC_arg_sort, VALUES(keys, exec_int(builder, vec_last(dims))), type,
               ATTRS({"descending", attr_bool(builder->context, is_descending)}));
}

static Values interleaved(Arena *scratch, Values left, Values right) {
  Values both = {0};
  for (int i = 0; i < left.count; i++)
    vec_extend(scratch, &both, VALUES(left.items[i], right.items[i]));
  return both;
}

static Value *order_by_key(Builder *builder, Arena *scratch, const Op *compare, Values inputs) {
  Value *keys =
      compute_in_region(builder, scratch, compare->block, interleaved(scratch, inputs, inputs),
                        SUBLIST(compare->operands, 0, 1))
          .items[0];
  if (hlo_has(compare, "compare_type", "TOTALORDER")) keys = total_order_key(builder, keys);
  return order_of(builder, keys, keys->type->dims,
                  hlo_has(compare, "comparison_direction", "GT") ||
                      hlo_has(compare, "comparison_direction", "GE"));
}

// The stages of a bitonic network in which every exchange puts the lesser item first, so that it
// serves any length. A stage pairs each place with the one that differs from it by its mask.
static Ints network_masks(Arena *scratch, int64_t length) {
  Ints masks = {0};
  for (int64_t sorted = 1; sorted < length; sorted *= 2) {
    vec_push(scratch, &masks, 2 * sorted - 1);
    for (int64_t distance = sorted / 2; distance; distance /= 2)
      vec_push(scratch, &masks, distance);
  }
  return masks;
}

// Whether the item from position `a` goes before that from `b`, given which of them is less.
static Value *precedes(Builder *builder, Value *a, Value *b, Value *a_is_less, Value *b_is_less) {
  Value *is_tie = EXEC(builder, equal, a_is_less, b_is_less);
  return EXEC(builder, select, is_tie, EXEC(builder, less, a, b), a_is_less);
}

static Value *exchange(Builder *builder, Arena *scratch, const Block *comparator, Values inputs,
                       Value *mine, Value *mask) {
  int64_t length = type_dim(mine->type, -1);
  Value *place = hlo_iota(builder, DT_I64, INTS(length), 0);
  // LiteRT has no such op for i64.
  DType dtype = length <= INT32_MAX / 2 ? DT_I32 : DT_I64;
  Value *partner = as_i64(builder, EXEC(builder, xor, exec_cast(builder, place, dtype),
                                        exec_cast(builder, mask, dtype)));
  partner = EXEC(builder, select, EXEC(builder, less, partner, exec_int(builder, length)), partner,
                 place);
  Value *theirs = build(builder, OP_EXEC_gather, VALUES(mine, partner, exec_int(builder, -1)),
                        mine->type, NO_ATTRS);
  Values own = {0}, other = {0};
  FOR_EACH(input, inputs) {
    vec_push(scratch, &own, take_along_last(builder, input, mine));
    vec_push(scratch, &other, take_along_last(builder, input, theirs));
  }
  Value *is_less =
      apply_region(builder, scratch, comparator, interleaved(scratch, own, other)).items[0];
  Value *is_more =
      apply_region(builder, scratch, comparator, interleaved(scratch, other, own)).items[0];
  Value *stays = EXEC(builder, equal, precedes(builder, mine, theirs, is_less, is_more),
                      EXEC(builder, less, place, partner));
  return EXEC(builder, select, stays, mine, theirs);
}

static Value *order_by_network(Builder *builder, Arena *scratch, const Block *comparator,
                               Values inputs) {
  Ints dims = inputs.items[0]->type->dims, masks = network_masks(scratch, vec_last(dims));
  Value *order = hlo_iota(builder, DT_I64, dims, dims.count - 1);
  if (!masks.count) return order;
  CountedLoop loop = loop_open(builder, scratch, exec_int(builder, masks.count), VALUES(order));
  Builder *body = &loop.body;
  Value *mask =
      build_shaped(body, OP_EXEC_gather,
                   VALUES(exec_ints(body, masks), loop.step, exec_int(body, 0)), NO_INTS, NO_ATTRS);
  order = exchange(body, scratch, comparator, inputs, loop.state.items[0], mask);
  return loop_close(&loop, scratch, VALUES(order)).items[0];
}

PATTERN(sort) {
  if (!has_static_shapes(op) || type_element_count(result_type(op, 0)) == DYNAMIC ||
      !is_elementwise_region(op, 0))
    return false;
  int rank = operand_type(op, 0)->rank, axis;
  axis_resolve(op_int(op, "dimension"), rank, &axis);
  Ints layout = dims_concat(scratch, unlisted_axes(scratch, rank, INTS(axis)), INTS(axis));
  Values values = {0};
  FOR_EACH(input, op->operands) vec_push(scratch, &values, hlo_transpose(builder, input, layout));
  const Op *compare = hlo_key_comparison(op, 0);
  Value *order = compare && !has_complexes(op_operand(compare, 0))
                     ? order_by_key(builder, scratch, compare, values)
                     : order_by_network(builder, scratch, op_body(op, 0), values);
  for (int i = 0; i < values.count; i++)
    values.items[i] = hlo_transpose(builder, take_along_last(builder, values.items[i], order),
                                    inverse_permutation(scratch, layout));
  return op_replace(op, values);
}

PATTERN(top_k) {
  Value *x = op_operand(op, 0);
  Ints dims = ints_copy(scratch, x->type->dims);
  vec_last(dims) = op_int(op, "k");
  Value *order = order_of(builder, total_order_key(builder, x), dims, true);
  return op_replace(op,
                    VALUES(take_along_last(builder, x, order), exec_cast(builder, order, DT_I32)));
}

#include "convert/stablehlo_to_exec/sorts.rules.inc"
