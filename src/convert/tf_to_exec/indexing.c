// Lowers gathers, scatters, segment reductions, counts and orderings.
#include "base/floats.h"
#include "convert/to_exec/patterns.h"

// The shape that puts `vector` on an axis before those of `x`.
static Value *leading_shape(Builder *builder, Value *vector, Value *x) {
  Value *rank = exec_rank(builder, x), *ones = exec_fill(builder, rank, rank, 1);
  return exec_join(builder, VALUES(exec_dim(builder, vector, 0), ones));
}

static Value *wrapped_rows(Builder *builder, Value *x, Value *rows) {
  return EXEC(builder, floor_mod, as_i64(builder, rows), exec_dim(builder, x, 0));
}

// The permutation that swaps `axis` of `x` with its last, or NULL.
static Attr swap_with_last(Arena *scratch, const Value *x, int64_t axis) {
  int resolved;
  if (!is_ranked(x) || !axis_resolve(axis, x->type->rank, &resolved)) return NULL;
  Ints order = unlisted_axes(scratch, x->type->rank, NO_INTS);
  order.items[resolved] = order.count - 1;
  vec_last(order) = resolved;
  return attr_int_vector(x->type->context, DT_I64, order);
}

PATTERN(roll) {
  int64_t count = type_element_count(operand_type(op, 2));
  if (count < 0 || count > MAX_NESTING) return false;
  Value *x = op_operand(op, 0), *shifts = exec_flatten(builder, as_i64(builder, op_operand(op, 1)));
  Value *axes = exec_flatten(builder, op_operand(op, 2));
  for (int64_t i = 0; i < count; i++) {
    Value *axis = as_i64(builder, exec_item(builder, axes, i)), *zero = exec_int(builder, 0);
    axis = EXEC(builder, floor_mod, axis, exec_rank(builder, x));
    Value *size = EXEC(builder, gather, EXEC(builder, shape, x), axis, zero),
          *own = exec_iota(builder, size);
    Value *sources = EXEC(builder, sub, own, exec_item(builder, shifts, i));
    x = EXEC(builder, gather, x, EXEC(builder, floor_mod, sources, size), axis);
  }
  return op_replace_with(op, x);
}

PATTERN(partition) {
  Value *x = op_operand(op, 0), *ids = op_operand(op, 1), *zero = number(builder, ids, 0);
  Value *is_valid = EXEC(builder, less, ids, number(builder, ids, op->results.count));
  exec_assert(builder, EXEC(builder, and, is_valid, EXEC(builder, less_equal, zero, ids)),
              "a partition is out of range");
  Values parts = {0};
  for (int i = 0; i < op->results.count; i++) {
    Value *places = EXEC(builder, where, EXEC(builder, equal, ids, number(builder, ids, i)));
    vec_push(scratch, &parts, EXEC(builder, gather_nd, x, places));
  }
  return op_replace(op, parts);
}

PATTERN(stitch) {
  Values indices = op_group(op, "indices"), parts = op_group(op, "data");
  Value *count = segment_count(builder, exec_join(builder, indices));
  Value *shape = segments_shape(builder, parts.items[0], indices.items[0], count);
  Value *whole = exec_fill(builder, parts.items[0], shape, 0);
  for (int i = 0; i < parts.count; i++)
    whole =
        EXEC(builder, scatter_nd, whole, exec_column(builder, indices.items[i]), parts.items[i]);
  return op_replace_with(op, whole);
}

static double largest_finite(DType dtype) {
  if (!dtype_is_float(dtype)) return INFINITY;
  return float_from_bits(dtype, float_to_bits(dtype, INFINITY) - 1);
}

static Value *segments(Builder *builder, Value *x, Value *ids, Value *count, const char *combiner) {
  Str name = str(combiner);
  double largest = largest_finite(type_dtype(x->type));
  double start = str_is(name, "min")   ? largest
                 : str_is(name, "max") ? -largest
                                       : str_is(name, "mul");
  Value *starts = exec_fill(builder, x, segments_shape(builder, x, ids, count), start);
  return exec_scatter(builder, starts, exec_column(builder, ids), x, combiner, "skip_negative");
}

// These two broadcast along the first axis of `x`.
static Value *segment_sizes(Builder *builder, Value *x, Value *ids, Value *count) {
  Value *one = exec_cast(builder, exec_int(builder, 1), DT_I32);
  return exec_along_axis(builder, exec_scatter_add(builder, one, ids, count), x, 0);
}

static Value *segment_divisors(Builder *builder, Value *x, Value *ids, Value *count, double power) {
  if (power == 0) return number(builder, x, 1);
  Value *sizes = segment_sizes(builder, x, ids, count);
  sizes = as_type_of(builder, exec_clamp(builder, sizes, 1, INFINITY), x);
  return power == 1 ? sizes : EXEC(builder, sqrt, sizes);
}

static bool is_empty(const Value *value) {
  return has_static_shape(value) && !type_element_count(value->type);
}

Value *bin_counts(Builder *builder, Value *values, Value *rows, Value *leading, Value *size,
                  Value *weights, bool is_binary) {
  Value *zero = exec_int(builder, 0), *one = number(builder, weights, 1);
  size = as_i64(builder, size);
  exec_assert(builder, EXEC(builder, less_equal, number(builder, values, 0), values),
              "a value to count is negative");
  Value *places = values; // The scatter skips those past the end of a single row.
  if (!is_empty(leading)) {
    values = as_i64(builder, values);
    places = EXEC(builder, add, EXEC(builder, mul, rows, size), values);
    places =
        EXEC(builder, select, EXEC(builder, less, values, size), places, exec_int(builder, -1));
  }
  places = exec_flatten(builder, places);
  Value *amounts = one;
  if (!is_binary && !is_empty(weights)) {
    Value *missing = exec_size(builder, values);
    missing = EXEC(builder, sub, missing, exec_size(builder, weights));
    Value *paddings = exec_join(builder, VALUES(zero, missing));
    amounts = EXEC(builder, pad, exec_flatten(builder, weights), paddings, one);
  }
  Value *shape = exec_join(builder, VALUES(leading, size));
  Value *bins = exec_flatten(builder, exec_fill(builder, weights, shape, 0));
  bins = exec_scatter(builder, bins, exec_column(builder, places), amounts, "add", "skip");
  if (is_binary) bins = EXEC(builder, min, bins, one);
  return EXEC(builder, reshape, bins, shape);
}

// TensorFlow compares a value with a float as C does, so it rounds an integer first.
static DType bucketed_dtype(const Value *x) { return has_dtype(x, DT_F64) ? DT_F64 : DT_F32; }

static Value *sorted_boundaries(Builder *builder, Arena *scratch, Attr list, DType dtype) {
  double *values = NEW_ARRAY(scratch, double, list->items.count);
  bool is_sorted = true;
  for (int i = 0; i < list->items.count; i++) {
    values[i] = list->items.items[i]->real;
    is_sorted &= !i || !(values[i] < values[i - 1]);
  }
  if (!is_sorted)
    exec_assert(builder, exec_cast(builder, exec_int(builder, 0), DT_BOOL),
                "the boundaries are not sorted");
  Type type = type_tensor(type_of_dtype(builder->context, dtype), INTS(list->items.count));
  return exec_const(builder, attr_dense_floats(type, values));
}

static Op *unique_slices(Builder *builder, Value *x, Value *axis) {
  return build_op(builder, OP_EXEC_unique, VALUES(x, axis), NO_TYPES, NO_ATTRS);
}

PATTERN(unique) {
  Value *x = op_operand(op, 0), *axis = exec_int(builder, 0);
  // An empty list stands for the only axis.
  if (op->operands.count > 1) axis = exec_reduce_all(builder, op_operand(op, 1), "add");
  Op *found = unique_slices(builder, x, axis);
  Value *firsts = op_result(found, 0), *groups = op_result(found, 1), *index = op_result(op, 1);
  Values results = {0};
  vec_push(scratch, &results, EXEC(builder, gather, x, firsts, axis));
  vec_push(scratch, &results, as_type_of(builder, groups, index));
  if (op->results.count > 2) {
    Value *shape = EXEC(builder, shape, firsts);
    vec_push(scratch, &results,
             exec_scatter_add(builder, number(builder, index, 1), groups, shape));
  }
  return op_replace(op, results);
}

#include "convert/tf_to_exec/indexing.rules.inc"
