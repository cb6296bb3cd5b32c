// Lowers the StableHLO ops that move elements.
#include "convert/stablehlo_to_exec/patterns.h"

static Value *listed(Builder *builder, Attr list) {
  return exec_ints(builder, attr_ints(builder->context->arena, list));
}

static Attr as_list(Attr dense) {
  return hlo_list(dense->context, attr_ints(dense->context->arena, dense));
}

static Value *start_within(Builder *builder, Arena *scratch, Value *x, Values starts,
                           Value *sizes) {
  Values parts = {0};
  FOR_EACH(start, starts) vec_push(scratch, &parts, as_index(builder, start));
  return exec_clamp_start(builder, x, exec_join(builder, parts), sizes);
}

// Whether `part` has the type of one item along the first axis of `x`, which is static.
static bool is_one_item(const Value *part, const Value *x) {
  int rank = x->type->rank;
  return rank > 0 && has_rank(part, rank) && type_dim(part->type, 0) == 1 &&
         type_dim(x->type, 0) > 0 &&
         ints_equal(SUBLIST(part->type->dims, 1, rank - 1), SUBLIST(x->type->dims, 1, rank - 1));
}

// Writes `x` into every few places of an array full of `padding`.
static Value *pad_interior(Builder *builder, Arena *scratch, Value *x, Value *padding,
                           Ints interior) {
  Ints dims = {0}, steps = {0};
  for (int i = 0; i < interior.count; i++) {
    vec_push(scratch, &dims, padded_length(type_dim(x->type, i), 0, 0, interior.items[i]));
    vec_push(scratch, &steps, type_dim(x->type, i) > 1 ? interior.items[i] + 1 : 1);
  }
  Value *start = exec_ints(builder, ints_filled(scratch, dims.count, 0));
  return build_shaped(builder, OP_EXEC_strided_update,
                      VALUES(hlo_broadcast(builder, padding, dims), start, exec_ints(builder, dims),
                             exec_ints(builder, steps), x),
                      dims, NO_ATTRS);
}

static Attr gaps_between(Arena *scratch, Attr steps) {
  Ints gaps = {0};
  FOR_EACH(step, attr_ints(scratch, steps)) vec_push(scratch, &gaps, max_int(step, 0) - 1);
  return hlo_list(steps->context, gaps);
}

Value *pad_by_values(Builder *builder, Value *x, Value *padding, Value *low, Value *high,
                     Value *interior, Ints dims) {
  Arena *arena = builder->context->arena;
  Value *zero = exec_int(builder, 0), *one = exec_int(builder, 1), *shape = EXEC(builder, shape, x);
  Ints open = ints_filled(arena, dims.count, DYNAMIC);
  if (interior && !dense_is_all(value_dense(interior), 0)) {
    Value *gaps = as_i64(builder, interior),
          *start = exec_ints(builder, ints_filled(arena, dims.count, 0));
    shape =
        EXEC(builder, add, shape,
             EXEC(builder, mul, EXEC(builder, max, EXEC(builder, sub, shape, one), zero), gaps));
    Value *spread =
        build_shaped(builder, OP_EXEC_broadcast, VALUES(padding, shape), open, NO_ATTRS);
    x = build_shaped(builder, OP_EXEC_strided_update,
                     VALUES(spread, start, shape, EXEC(builder, add, gaps, one), x), open,
                     NO_ATTRS);
  }
  low = as_i64(builder, low), high = as_i64(builder, high);
  Value *pairs = EXEC(builder, concat, one, exec_column(builder, low), exec_column(builder, high));
  x = build_shaped(builder, OP_EXEC_pad, VALUES(x, EXEC(builder, max, pairs, zero), padding), open,
                   NO_ATTRS);
  Value *cut = EXEC(builder, max, EXEC(builder, neg, low), zero);
  Value *sizes = EXEC(builder, add, shape, EXEC(builder, add, low, high));
  return build_shaped(builder, OP_EXEC_slice, VALUES(x, cut, sizes), dims, NO_ATTRS);
}

static bool cuts_or_spreads_open_axis(Arena *scratch, const Op *op) {
  Ints high = op_ints(scratch, op, "edge_padding_high"), dims = operand_type(op, 0)->dims;
  if (!has_static_shape(op_operand(op, 0)) &&
      !ints_are_all(op_ints(scratch, op, "interior_padding"), 0))
    return true;
  for (int i = 0; i < dims.count; i++)
    if (dims.items[i] == DYNAMIC && high.items[i] < 0) return true;
  return false;
}

// Negative padding is cut off after the rest is added.
PATTERN(pad) {
  Value *x = op_operand(op, 0), *padding = op_operand(op, 1);
  Ints low = op_ints(scratch, op, "edge_padding_low"), cut = {0};
  Ints high = op_ints(scratch, op, "edge_padding_high");
  Ints interior = op_ints(scratch, op, "interior_padding");
  if (!op_is_valid(op)) return false;
  bool cuts = false;
  for (int i = 0; i < low.count; i++) {
    cuts |= low.items[i] < 0 || high.items[i] < 0;
    vec_push(scratch, &cut, -max_int(min_int(low.items[i], 0), -INT64_MAX));
    low.items[i] = max_int(low.items[i], 0);
    high.items[i] = max_int(high.items[i], 0);
  }
  bool spreads = !ints_are_all(interior, 0);
  if (cuts_or_spreads_open_axis(scratch, op))
    return op_replace_with(
        op, pad_by_values(builder, x, padding, listed(builder, op_attr(op, "edge_padding_low")),
                          listed(builder, op_attr(op, "edge_padding_high")),
                          exec_ints(builder, interior), result_type(op, 0)->dims));
  if (spreads) x = pad_interior(builder, scratch, x, padding, interior);
  if (!ints_are_all(low, 0) || !ints_are_all(high, 0))
    x = EXEC(builder, pad, x, exec_const(builder, hlo_padding(op->context, low, high)), padding);
  // An open size is -1, which takes the rest.
  if (cuts)
    x = EXEC(builder, slice, x, exec_ints(builder, cut),
             exec_ints(builder, result_type(op, 0)->dims));
  return op_replace_with(op, x);
}

// The op's own, or its last operand for one of the dynamic ops.
static Value *result_shape(Builder *builder, const Op *op) {
  Type type = result_type(op, 0);
  return type_is_static(type) ? exec_ints(builder, type->dims) : vec_last(op->operands);
}

// `places` has the result's axis for each of `x`, in rising order. If `x` has all the elements of
// the result, it is only reshaped.
static Value *spread(Builder *builder, Arena *scratch, const Op *op, Value *x, Ints places,
                     bool is_whole) {
  Type type = result_type(op, 0);
  is_whole |= has_static_shape(x) && type_element_count(x->type) == type_element_count(type);
  int first = is_whole ? 0 : places.count ? (int)places.items[0] : type->rank;
  Ints dims = ints_filled(scratch, type->rank - first, 1);
  for (int i = 0; i < places.count; i++) dims.items[places.items[i] - first] = type_dim(x->type, i);
  if (is_fixed_by_count(x->type)) {
    x = hlo_reshape(builder, x, dims);
  } else {
    FOR_EACH(axis, unlisted_axes(scratch, type->rank, places)) {
      if (axis >= first) x = EXEC(builder, expand_dims, x, exec_int(builder, axis - first));
    }
  }
  return is_whole ? x
                  : build(builder, OP_EXEC_broadcast, VALUES(x, result_shape(builder, op)), type,
                          NO_ATTRS);
}

// Whether a broadcast only adds axes of size 1.
static bool repeats_nothing(Arena *scratch, const Op *op) {
  Ints axes = op_ints(scratch, op, "broadcast_dimensions"), dims = result_type(op, 0)->dims;
  Ints kept = op_ints(scratch, op, "known_nonexpanding_dimensions");
  for (int axis = 0; axis < dims.count; axis++) {
    int source = ints_position(axes, axis);
    int64_t size = source < 0 ? 1 : type_dim(operand_type(op, 0), source);
    if (size != dims.items[axis] || (size == DYNAMIC && !ints_contain(kept, source))) return false;
  }
  return true;
}

PATTERN(broadcast) {
  Ints places;
  Ints order = broadcast_order(scratch, op, &places);
  Value *x = op_operand(op, 0);
  bool is_whole = repeats_nothing(scratch, op);
  // With open shapes, nothing could merge the two broadcasts later.
  if (!has_static_shape(x) && is_lowered_broadcast(x) &&
      operand_type(x->op, 0)->rank <= x->type->rank) {
    Value *source = op_operand(x->op, 0);
    while (source->type->rank && source->type->rank < x->type->rank)
      source = EXEC(builder, expand_dims, source, exec_int(builder, 0));
    if (!source->type->rank) order = places = NO_INTS;
    x = source, is_whole = false;
  }
  return op_replace_with(
      op, spread(builder, scratch, op, hlo_transpose(builder, x, order), places, is_whole));
}

PATTERN(count_along) {
  Type type = result_type(op, 0);
  int64_t axis = op_int(op, "iota_dimension");
  Value *line = exec_iota(builder, exec_item(builder, result_shape(builder, op), axis));
  value_set_type(line, type_with_dims(line->type, INTS(type_dim(type, axis))));
  line = as_type_of(builder, line, op_result(op, 0));
  return op_replace_with(op, spread(builder, scratch, op, line, INTS(axis), type->rank == 1));
}

#include "convert/stablehlo_to_exec/layout.rules.inc"
