// The gathers, scatters and orderings of `exec`, as StableHLO. Where `exec` fails for an index that
// is out of range, a gather takes the nearest element and a scatter does nothing.
#include "convert/exec_to_stablehlo/from_exec.h"

static Ints axes_between(Arena *scratch, int start, int end) {
  Ints axes = {0};
  for (int axis = start; axis < end; axis++) vec_push(scratch, &axes, axis);
  return axes;
}

static Value *build_gather(Builder *builder, Arena *scratch, const Op *op, IndexAxes axes) {
  Ints sizes = ints_copy(scratch, operand_type(op, 0)->dims);
  FOR_EACH(axis, dims_concat(scratch, axes.collapsed, axes.operand_batch)) sizes.items[axis] = 1;
  return build(builder, OP_STABLEHLO_gather, SUBLIST(op->operands, 0, 2), result_type(op, 0),
               ATTRS({"dimension_numbers", hlo_index_attr(op->context, OP_STABLEHLO_gather, axes)},
                     {"slice_sizes", hlo_list(op->context, sizes)}));
}

static bool skips(const Op *op) { return str_starts_with(op_string(op, "out_of_range"), "skip"); }

// The indices, each brought within the size of its axis. `sizes` goes along their last axis.
static Value *clamped(Builder *builder, Value *indices, Ints sizes) {
  Value *last = hlo_constant(builder, attr_int_vector(builder->context, DT_I64, sizes));
  if (sizes.count == 1) last = hlo_reshape(builder, last, NO_INTS);
  last = hlo_broadcast(builder, hlo_with_number(builder, OP_STABLEHLO_subtract, last, 1),
                       indices->type->dims);
  indices =
      hlo_with_number(builder, OP_STABLEHLO_maximum, hlo_convert(builder, indices, DT_I64), 0);
  return hlo_binary(builder, OP_STABLEHLO_minimum, indices, last);
}

static Value *is_inside(Builder *builder, Value *indices, Ints sizes) {
  return hlo_compare(builder, "EQ", clamped(builder, indices, sizes),
                     hlo_convert(builder, indices, DT_I64));
}

static Value *zero_unless(Builder *builder, Value *x, Value *is_kept, Ints places) {
  is_kept = hlo_broadcast_along(builder, is_kept, x->type->dims, places);
  return hlo_select(builder, is_kept, x, hlo_filled(builder, x, 0));
}

PATTERN(gather) {
  Value *x = op_operand(op, 0), *indices = op_operand(op, 1);
  int rank = result_type(op, 0)->rank, axis = constant_axis(op_operand(op, 2), x->type->rank);
  int shared = (int)op_int(op, "batch_dims");
  if (shared < 0) shared += indices->type->rank;
  if (!type_element_count(x->type)) return false;
  Ints batch = axes_between(scratch, 0, shared);
  Ints places =
      dims_concat(scratch, batch, axes_between(scratch, axis, axis + indices->type->rank - shared));
  Value *result = build_gather(builder, scratch, op,
                               (IndexAxes){unlisted_axes(scratch, rank, places), INTS(axis), batch,
                                           batch, INTS(axis), indices->type->rank});
  if (skips(op))
    result = zero_unless(builder, result,
                         is_inside(builder, indices, INTS(type_dim(x->type, axis))), places);
  return op_replace_with(op, result);
}

static IndexAxes leading_axes(Arena *scratch, const Op *op) {
  int outer = operand_type(op, 1)->rank - 1, depth = (int)type_dim(operand_type(op, 1), -1);
  Ints indexed = axes_between(scratch, 0, depth);
  return (IndexAxes){axes_between(scratch, outer, outer + operand_type(op, 0)->rank - depth),
                     indexed, .index_map = indexed, .vector_axis = outer};
}

PATTERN(gather_nd) {
  if (!type_element_count(operand_type(op, 0))) return false;
  IndexAxes axes = leading_axes(scratch, op);
  Value *result = build_gather(builder, scratch, op, axes);
  if (skips(op)) {
    Ints sizes = SUBLIST(operand_type(op, 0)->dims, 0, axes.index_map.count);
    Value *is_kept =
        hlo_reduce(builder, OP_STABLEHLO_and, is_inside(builder, op_operand(op, 1), sizes),
                   INTS(axes.vector_axis));
    result = zero_unless(builder, result, is_kept, axes_between(scratch, 0, is_kept->type->rank));
  }
  return op_replace_with(op, result);
}

PATTERN(scatter_nd) {
  Value *x = op_operand(op, 0), *indices = op_operand(op, 1);
  IndexAxes axes = leading_axes(scratch, op);
  int depth = axes.index_map.count;
  Ints dims = dims_splice(scratch, x->type->dims, 0, depth,
                          SUBLIST(indices->type->dims, 0, indices->type->rank - 1));
  if (str_is(op_string(op, "out_of_range"), "clamp"))
    indices = clamped(builder, indices, SUBLIST(x->type->dims, 0, depth));
  Value *result =
      build(builder, OP_STABLEHLO_scatter,
            VALUES(x, indices, hlo_broadcast(builder, op_operand(op, 2), dims)), x->type,
            ATTRS({"scatter_dimension_numbers",
                   hlo_index_attr(op->context, OP_STABLEHLO_scatter, axes)}));
  if (op_has_attr(op, "combiner")) {
    hlo_combine_in_region(result->op, 0, combiner_of(op));
  } else {
    Builder body = hlo_open_region(result->op, 0, VALUES(x, x));
    hlo_return(&body, SUBLIST(body.block->args, 1, 1));
  }
  return op_replace_with(op, result);
}

// Orderings.

static Value *is_nan(Builder *builder, Value *x) { return hlo_compare(builder, "NE", x, x); }

// NaN is the largest value.
static Value *is_below(Builder *builder, Value *a, Value *b) {
  Value *is_less = hlo_compare(builder, "LT", a, b);
  if (!has_floats(a)) return is_less;
  Value *only_b_is_nan = hlo_compare(builder, "LT", is_nan(builder, a), is_nan(builder, b));
  return hlo_binary(builder, OP_STABLEHLO_or, is_less, only_b_is_nan);
}

PATTERN(arg_sort) {
  Value *x = op_operand(op, 0);
  int last = x->type->rank - 1, first = op_bool(op, "descending");
  Value *places = hlo_iota(builder, DT_I64, x->type->dims, last);
  Op *sort = build_op(builder, OP_STABLEHLO_sort, VALUES(x, places), TYPES(x->type, places->type),
                      ATTRS({"dimension", attr_i64(op->context, last)},
                            {"is_stable", attr_bool(op->context, true)}));
  Builder body = hlo_open_region(sort, 0, VALUES(x, x, places, places));
  hlo_return(&body,
             VALUES(is_below(&body, block_arg(body.block, first), block_arg(body.block, !first))));
  return op_replace_with(
      op, hlo_slice_axis(builder, op_result(sort, 1), last, 0, type_dim(result_type(op, 0), -1)));
}

// The first position of the extreme value. NaN never wins, unless there is nothing else.
PATTERN(arg_max) {
  Value *x = op_operand(op, 0);
  int rank = x->type->rank, axis = constant_axis(op_operand(op, 1), rank);
  Ints dims = x->type->dims;
  OpId combiner = op_bool(op, "smallest") ? OP_STABLEHLO_minimum : OP_STABLEHLO_maximum;
  if (has_floats(x)) {
    Value *loser = hlo_constant(builder, hlo_identity(op->context, combiner, type_dtype(x->type)));
    x = hlo_select(builder, is_nan(builder, x), hlo_broadcast(builder, loser, dims), x);
  }
  Value *best = hlo_broadcast_along(builder, hlo_reduce(builder, combiner, x, INTS(axis)), dims,
                                    unlisted_axes(scratch, rank, INTS(axis)));
  Value *places = hlo_iota(builder, DT_I64, dims, axis);
  places = hlo_select(builder, hlo_compare(builder, "EQ", x, best), places,
                      hlo_filled(builder, places, (double)dims.items[axis]));
  return op_replace_with(op, hlo_reduce(builder, OP_STABLEHLO_minimum, places, INTS(axis)));
}

#include "convert/exec_to_stablehlo/indexing.rules.inc"
