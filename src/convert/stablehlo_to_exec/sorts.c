// Lowers StableHLO's sorts: the order of the positions along the last axis is found, and each input
// is gathered by it. Every sort is stable.
#include "convert/stablehlo_to_exec/patterns.h"

static Value *take_along_last(Builder *builder, Value *x, Value *positions) {
  int last = x->type->rank - 1;
  return build_shaped(builder, OP_EXEC_gather, VALUES(x, positions, exec_int(builder, last)),
                      positions->type->dims,
                      ATTRS({"batch_dims", attr_i64(builder->context, last)}));
}

static Value *order_of(Builder *builder, Value *keys, Value *count, Ints dims, bool is_descending) {
  Type type = type_tensor(type_of_dtype(builder->context, DT_I64), dims);
  return build(builder, OP_EXEC_arg_sort, VALUES(keys, count), type,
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
  return order_of(builder, keys, exec_dim(builder, keys, -1), keys->type->dims,
                  hlo_has(compare, "comparison_direction", "GT") ||
                      hlo_has(compare, "comparison_direction", "GE"));
}

// The stages of a bitonic network in which every exchange puts the lesser item first, so that it
// serves any length. A stage pairs each place with the one that differs from it by its mask.
// `lengths` gets the length for each stage above which it is needed.
static Ints network_masks(Arena *scratch, int64_t length, Ints *lengths) {
  Ints masks = {0};
  for (int64_t sorted = 1; sorted < length; sorted *= 2) {
    vec_push(scratch, &masks, 2 * sorted - 1);
    for (int64_t distance = sorted / 2; distance; distance /= 2)
      vec_push(scratch, &masks, distance);
    while (lengths->count < masks.count) vec_push(scratch, lengths, sorted);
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
  Value *end = exec_dim(builder, mine, -1), *place = exec_iota(builder, end);
  // LiteRT has no such op for i64.
  DType dtype = length != DYNAMIC && length <= INT32_MAX / 2 ? DT_I32 : DT_I64;
  Value *partner = as_i64(builder, EXEC(builder, xor, exec_cast(builder, place, dtype),
                                        exec_cast(builder, mask, dtype)));
  partner = EXEC(builder, select, EXEC(builder, less, partner, end), partner, place);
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
  int64_t known = type_dim(inputs.items[0]->type, -1);
  Ints lengths = {0},
       masks = network_masks(scratch, known == DYNAMIC ? MAX_OPEN_LENGTH : known, &lengths);
  Value *length = exec_dim(builder, inputs.items[0], -1);
  Value *order = spread_like(builder, exec_iota(builder, length), inputs.items[0]);
  if (!masks.count) return order;
  CountedLoop loop =
      loop_open(builder, scratch, count_below(builder, lengths, length), VALUES(order));
  Builder *body = &loop.body;
  Value *mask =
      build_shaped(body, OP_EXEC_gather,
                   VALUES(exec_ints(body, masks), loop.step, exec_int(body, 0)), NO_INTS, NO_ATTRS);
  order = exchange(body, scratch, comparator, inputs, loop.state.items[0], mask);
  return loop_close(&loop, scratch, VALUES(order)).items[0];
}

PATTERN(sort) {
  if (is_too_large(result_type(op, 0)) || !is_elementwise_region(op, 0)) return false;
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

static bool replace_with_top_k(Builder *builder, Op *op, Value *k) {
  Value *x = op_operand(op, 0);
  Value *order = order_of(builder, total_order_key(builder, x), k, result_type(op, 0)->dims, true);
  return replace_custom_call(builder, op, VALUES(take_along_last(builder, x, order), order));
}

PATTERN(top_k) { return replace_with_top_k(builder, op, exec_int(builder, op_int(op, "k"))); }

PATTERN(dynamic_top_k) {
  return str_is(op_string(op, "call_target_name"), "stablehlo.dynamic_top_k") &&
         op->operands.count >= 2 && op->results.count == 2 && has_only_ranked_numbers(op) &&
         has_rank_at_least(op_operand(op, 0), 1) &&
         has_rank(op_result(op, 0), operand_type(op, 0)->rank) &&
         replace_with_top_k(builder, op, op_operand(op, 1));
}

#include "convert/stablehlo_to_exec/sorts.rules.inc"
