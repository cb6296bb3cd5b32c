// Gathers, scatters, scans and searches in terms of simpler ops.
#include "convert/from_exec/from_exec.h"

// Each index moved to the nearest one from 0 to `size - 1`.
static Value *clamped(Builder *builder, Value *indices, Value *size) {
  Value *last = EXEC(builder, sub, size, exec_int(builder, 1));
  return exec_clamp(builder, EXEC(builder, min, indices, last), 0, INFINITY);
}

// Whether each position of an exec.gather_nd or an exec.scatter_nd has come through `clamped`.
static Value *is_unmoved(Builder *builder, Value *positions, Value *moved) {
  Value *is_same = EXEC(builder, equal, positions, moved);
  return exec_reduce(builder, is_same, exec_int(builder, -1), "min");
}

// Gathers at the nearest index, and then selects zeros where it was to be skipped.
PATTERN(gather_within_bounds) {
  Value *x = op_operand(op, 0), *indices = as_i64(builder, op_operand(op, 1));
  bool is_nd = op->id == OP_EXEC_gather_nd;
  int axis = 0, depth = is_nd ? (int)type_dim(indices->type, -1) : 1;
  if (!op_has_attr(op, "out_of_range") || !is_ranked(x) || !is_ranked(indices) || depth < 0 ||
      (!is_nd && !known_axis(op_operand(op, 2), x, &axis)) ||
      (op_int(op, "batch_dims") && op_int(op, "batch_dims") != axis))
    return false;
  Value *sizes =
      is_nd ? exec_join(builder, exec_dims(builder, x, 0, depth)) : exec_dim(builder, x, axis);
  Value *moved = clamped(builder, indices, sizes);
  Value *found =
      build(builder, op->id, is_nd ? VALUES(x, moved) : VALUES(x, moved, op_operand(op, 2)), NULL,
            ATTRS({"batch_dims", op_attr(op, "batch_dims")}));
  if (str_is(op_string(op, "out_of_range"), "clamp")) return op_replace_with(op, found);
  Value *is_inside =
      is_nd ? is_unmoved(builder, indices, moved) : EXEC(builder, equal, indices, moved);
  for (int i = axis + depth; i < x->type->rank; i++) is_inside = exec_column(builder, is_inside);
  return op_replace_with(op, EXEC(builder, select, is_inside, found, number(builder, x, 0)));
}

bool has_segments(const Op *scatter) {
  return is_ranked(op_operand(scatter, 0)) && is_ranked(op_operand(scatter, 1)) &&
         is_ranked(op_operand(scatter, 2)) && type_dim(operand_type(scatter, 1), -1) > 0;
}

static Value *segment_ids(Builder *builder, const Op *scatter, Value *positions, Value *sizes) {
  Str policy = op_string(scatter, "out_of_range");
  bool is_flat = type_dim(positions->type, 1) == 1;
  if (is_flat && (!policy.size || str_is(policy, "skip_negative")))
    return exec_flatten(builder, positions);
  Value *moved = policy.size ? clamped(builder, positions, sizes) : positions;
  Value *ids = is_flat
                   ? exec_flatten(builder, moved)
                   : exec_reduce(builder, EXEC(builder, mul, moved, exec_strides(builder, sizes)),
                                 exec_int(builder, 1), "add");
  if (!policy.size || str_is(policy, "clamp")) return ids;
  return EXEC(builder, select, is_unmoved(builder, positions, moved), ids, exec_int(builder, -1));
}

Segments segments_of(Builder *builder, const Op *scatter) {
  Value *x = op_operand(scatter, 0), *indices = as_i64(builder, op_operand(scatter, 1));
  int depth = (int)type_dim(indices->type, -1), outer = indices->type->rank - 1;
  Value *positions = exec_merge_axes(builder, indices, 0, outer), *updates = op_operand(scatter, 2);
  Values sizes = exec_dims(builder, x, 0, depth);
  Value *ids = segment_ids(builder, scatter, positions, exec_join(builder, sizes));
  x = exec_merge_axes(builder, x, 0, depth);
  Values shape = exec_dims(builder, x, 0, x->type->rank);
  shape.items[0] = exec_dim(builder, positions, 0);
  updates = has_rank(updates, 0) ? EXEC(builder, broadcast, updates, exec_join(builder, shape))
                                 : exec_merge_axes(builder, updates, 0, outer);
  return (Segments){x, updates, exec_cast(builder, ids, DT_I32),
                    exec_cast(builder, exec_product(builder, sizes), DT_I32), sizes};
}

// Each row comes from `x` or from the last update for it, as in TensorFlow's CPU kernel. The
// updates are numbered after the rows of `x`, so the one that wins has the largest number.
Value *replace_rows_by_segments(Builder *builder, const Op *scatter, OpId segment_max) {
  Segments rows = segments_of(builder, scatter);
  Value *own = exec_cast(builder, exec_iota(builder, rows.count), DT_I32),
        *zero = exec_int(builder, 0);
  Value *offers = exec_cast(builder, exec_iota(builder, exec_dim(builder, rows.ids, 0)), DT_I32);
  offers = EXEC(builder, add, offers, rows.count);
  Value *winners =
      build(builder, segment_max, VALUES(offers, rows.ids, rows.count), NULL, NO_ATTRS);
  Value *all = EXEC(builder, concat, zero, rows.x, rows.updates);
  Value *found = EXEC(builder, gather, all, EXEC(builder, max, own, winners), zero);
  return unmerge_rows(builder, rows, found);
}

// Moves the elements `distance` places along an axis, backwards if that is negative. The identity
// of the op's combiner comes in.
static Value *shifted(Builder *builder, Arena *scratch, const Op *op, Value *x, int axis,
                      int64_t distance) {
  int rank = x->type->rank;
  Ints paddings = ints_filled(scratch, 2 * rank, 0), begin = ints_filled(scratch, rank, 0),
       size = ints_filled(scratch, rank, -1);
  paddings.items[2 * axis + (distance < 0)] = max_int(distance, -distance);
  begin.items[axis] = max_int(-distance, 0);
  size.items[axis] = type_dim(operand_type(op, 0), axis);
  x = EXEC(builder, pad, x, exec_ints(builder, paddings), neutral_element(builder, op));
  return EXEC(builder, slice, x, exec_ints(builder, begin), exec_ints(builder, size));
}

// The Hillis-Steele scan: each step doubles how far back the totals reach.
PATTERN(scan_by_doubling) {
  Value *x = op_operand(op, 0);
  int axis, direction = op_bool(op, "reverse") ? -1 : 1;
  if (!known_axis(op_operand(op, 1), x, &axis) || type_dim(x->type, axis) == DYNAMIC) return false;
  const char *name = format(scratch, "exec.%s", op_string(op, "combiner").data);
  OpId combiner = op_info_named(op->context, str(name))->id;
  if (op_bool(op, "exclusive")) x = shifted(builder, scratch, op, x, axis, direction);
  for (int64_t reach = 1; reach < type_dim(operand_type(op, 0), axis); reach *= 2) {
    Value *earlier = shifted(builder, scratch, op, x, axis, direction * reach);
    x = build(builder, combiner, VALUES(x, earlier), NULL, NO_ATTRS);
  }
  return op_replace_with(op, x);
}

Value *neutral_element(Builder *builder, const Op *op) {
  Str name = op_string(op, "combiner");
  const Value *x = op_operand(op, 0);
  if (str_is(name, "add") || str_is(name, "mean")) return number(builder, x, 0);
  if (has_dtype(x, DT_BOOL)) return number(builder, x, !str_is(name, "max"));
  return number(builder, x, str_is(name, "mul") ? 1 : str_is(name, "min") ? INFINITY : -INFINITY);
}

Value *descending_keys(Builder *builder, const Op *sort) {
  Value *keys = op_operand(sort, 0);
  if (op_bool(sort, "descending")) return keys;
  return has_floats(keys) ? EXEC(builder, neg, keys) : EXEC(builder, not, keys);
}

// From the right, a NaN goes after all the elements.
static Value *comes_before(Builder *builder, const Op *op, Value *element, Value *value) {
  if (!op_bool(op, "right")) return EXEC(builder, less, element, value);
  return EXEC(builder, not, EXEC(builder, less, value, element));
}

// In a short row it takes fewer ops to compare each value with all the elements.
PATTERN(binary_search) {
  enum { MIN_LENGTH = 64 };
  Value *sorted = op_operand(op, 0), *values = op_operand(op, 1);
  int64_t length = type_dim(sorted->type, -1);
  if (length < MIN_LENGTH || length > INT32_MAX || !is_ranked(values)) return false;
  Attr batch_rank = attr_i64(op->context, sorted->type->rank - 1);
  Value *axis = exec_int(builder, batch_rank->integer),
        *zero = exec_cast(builder, exec_int(builder, 0), DT_I32);
  Value *start = build(builder, OP_EXEC_broadcast, VALUES(zero, EXEC(builder, shape, values)),
                       type_with_dims(zero->type, values->type->dims), NO_ATTRS);
  // The result lies within `length` places after `start`.
  for (int64_t half; length; length -= half) {
    half = max_int(length / 2, 1);
    Value *probe = EXEC(builder, add, start, number(builder, start, (double)half - 1));
    Value *element = build(builder, OP_EXEC_gather, VALUES(sorted, probe, axis), NULL,
                           ATTRS({"batch_dims", batch_rank}));
    Value *beyond = EXEC(builder, add, start, number(builder, start, (double)half));
    start = EXEC(builder, select, comes_before(builder, op, element, values), beyond, start);
  }
  return op_replace_with(op, as_i64(builder, start));
}

// Of each row of an exec.round_rows.
static Value *row_extreme(Builder *builder, Arena *scratch, const Op *op, Value *x,
                          const char *combiner) {
  Ints axes = {0};
  while (axes.count < min_int(op_int(op, "row_rank"), MAX_RANK))
    axes = dims_concat(scratch, INTS(-1 - axes.count), axes);
  return exec_reduce_keeping(builder, x, axes, combiner);
}

// 1 for a row of zeros, which any scale serves.
static Value *nonzero(Builder *builder, Value *range) {
  Value *is_zero = EXEC(builder, equal, range, number(builder, range, 0));
  return EXEC(builder, select, is_zero, number(builder, range, 1), range);
}

enum { MAX_HADAMARD_FACTOR = 16 };

static Value *hadamard_matrix(Builder *builder, int size, double scale) {
  double entries[MAX_HADAMARD_FACTOR * MAX_HADAMARD_FACTOR];
  for (int i = 0; i < size * size; i++)
    entries[i] = __builtin_parity((i / size) & (i % size)) ? -scale : scale;
  Type type = type_tensor(type_of_dtype(builder->context, DT_F32), INTS(size, size));
  return exec_const(builder, attr_dense_floats(type, entries));
}

// Its matrix is a Kronecker product of small ones, each of which is applied along its own axis.
PATTERN(hadamard_by_matrices) {
  int64_t size = op_int(op, "size");
  Value *x = op_operand(op, 0), *shape = EXEC(builder, shape, x);
  for (int64_t done = 1, factor; done < size; done *= factor) {
    factor = min_int(size / done, MAX_HADAMARD_FACTOR);
    Value *matrix = hadamard_matrix(builder, (int)factor, done == 1 ? 1 / sqrt((double)size) : 1);
    x = EXEC(builder, reshape, x,
             exec_ints(builder, done == 1 ? INTS(-1, factor) : INTS(-1, factor, done)));
    x = done == 1 ? EXEC(builder, matmul, x, matrix) : EXEC(builder, matmul, matrix, x);
  }
  return op_replace_with(op, EXEC(builder, reshape, x, shape));
}

#include "convert/from_exec/arrays.rules.inc"
