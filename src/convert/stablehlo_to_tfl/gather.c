// stablehlo.gather, as tfl ops.
#include "convert/stablehlo_to_tfl/legalize_hlo.h"

enum { MAX_SLICES = 16 };

static Value *slice(Builder *builder, Value *x, Value *start, Value *size, Ints dims) {
  return build(builder, OP_TFL_slice, VALUES(x, start, size), type_with_dims(x->type, dims),
               NO_ATTRS);
}

// A few stretches of a matrix's rows are each copied whole.
PATTERN(gather_as_slices) {
  Value *x = op_operand(op, 0), *starts = op_operand(op, 1);
  IndexAxes axes = hlo_index_axes(scratch, op);
  Ints sizes = op_ints(scratch, op, "slice_sizes");
  int64_t count = type_dim(starts->type, 0);
  if (!type_is_static(x->type) || x->type->rank != 2 || starts->type->rank != 2 ||
      type_dtype(starts->type) != DT_I32 || count < 1 || count > MAX_SLICES ||
      axes.vector_axis != 1 || !ints_equal(axes.index_map, INTS(0, 1)) ||
      !ints_equal(axes.collapsed, INTS(0)) || !ints_equal(axes.window, INTS(1)))
    return false;
  Value *last = tfl_i32_vector(
      builder, INTS(type_dim(x->type, 0) - 1, type_dim(x->type, 1) - sizes.items[1]));
  starts = tfl_binary(builder, OP_TFL_maximum, starts, tfl_i32_vector(builder, INTS(0, 0)));
  starts = tfl_binary(builder, OP_TFL_minimum, starts, last);
  Value *size = tfl_i32_vector(builder, sizes);
  Values rows = {0};
  for (int i = 0; i < count; i++) {
    Value *start = starts;
    if (count > 1) {
      Value *position = tfl_i32_vector(builder, INTS(i, 0));
      start = slice(builder, starts, position, tfl_i32_vector(builder, INTS(1, 2)), INTS(1, 2));
    }
    start = build(builder, OP_TFL_squeeze, VALUES(start), size->type,
                  ATTRS({"squeeze_dims", attr_int_array(op->context, INTS(0))}));
    vec_push(scratch, &rows, slice(builder, x, start, size, sizes));
  }
  return op_replace_with(op, count > 1 ? concatenate(builder, rows, 0, result_type(op, 0))
                                       : rows.items[0]);
}

typedef struct {
  Builder *builder;
  Arena *scratch;
  IndexAxes axes;
  Ints sizes;
  // The operand's axes as [batch..., indexed..., others...], and the indices' as [batch...,
  // others...], without that of the vectors.
  Ints operand_order, index_order;
} Gather;

// Joins the leading axes that are batched into one.
static Value *flatten_batch(const Gather *gather, Value *value) {
  int count = gather->axes.operand_batch.count;
  if (!count) return value;
  Ints dims = value->type->dims, joined = INTS(dims_product(SUBLIST(dims, 0, count)));
  return reshape_to(gather->builder, value, dims_splice(gather->scratch, dims, 0, count, joined));
}

static Value *arrange_operand(const Gather *gather, Value *x) {
  Builder *builder = gather->builder;
  Ints dims = ints_copy(gather->scratch, gather->sizes);
  FOR_EACH(axis, dims_concat(gather->scratch, gather->axes.operand_batch, gather->axes.index_map)) {
    dims.items[axis] = type_dim(x->type, axis);
  }
  if (!ints_equal(dims, x->type->dims)) {
    Value *origin = tfl_i32_vector(builder, ints_filled(gather->scratch, dims.count, 0));
    x = slice(builder, x, origin, tfl_i32_vector(builder, dims), dims);
  }
  return flatten_batch(gather, transpose_by(builder, x, gather->operand_order));
}

// Gives each vector its batch's position as its first entry.
static Value *arrange_indices(const Gather *gather, Value *indices) {
  Builder *builder = gather->builder;
  Arena *scratch = gather->scratch;
  int64_t vector_axis = gather->axes.vector_axis;
  if (vector_axis == indices->type->rank)
    indices = reshape_to(builder, indices, dims_concat(scratch, indices->type->dims, INTS(1)));
  indices =
      transpose_by(builder, indices, dims_concat(scratch, gather->index_order, INTS(vector_axis)));
  if (!gather->axes.index_batch.count) return indices;
  indices = flatten_batch(gather, indices);
  Ints dims = ints_copy(scratch, indices->type->dims);
  vec_last(dims) = 1;
  Value *batch = iota_along(builder, indices->type->element, dims, 0);
  return concatenate(builder, VALUES(batch, indices), dims.count - 1, NULL);
}

// tfl.gather_nd takes one element along each indexed axis, so a longer slice needs a vector for
// each of its positions.
static Value *spread_indices(const Gather *gather, Value *indices) {
  Builder *builder = gather->builder;
  Arena *scratch = gather->scratch;
  Ints lengths = {0}, entries = {0};
  int64_t width = type_dim(indices->type, -1), entry = width - gather->axes.index_map.count;
  FOR_EACH(axis, gather->axes.index_map) {
    if (gather->sizes.items[axis] != 1) {
      vec_push(scratch, &lengths, gather->sizes.items[axis]);
      vec_push(scratch, &entries, entry);
    }
    entry++;
  }
  int outer = indices->type->rank - 1, rank = outer + lengths.count + 1;
  indices = reshape_to(
      builder, indices,
      dims_splice(scratch, indices->type->dims, outer, 0, ints_filled(scratch, lengths.count, 1)));
  for (int i = 0; i < lengths.count; i++) {
    Ints line = ints_filled(scratch, rank, 1);
    Ints low = ints_filled(scratch, rank, 0), high = ints_filled(scratch, rank, 0);
    line.items[outer + i] = lengths.items[i];
    vec_last(low) = entries.items[i];
    vec_last(high) = width - entries.items[i] - 1;
    Value *steps = iota_along(builder, indices->type->element, line, outer + i);
    steps = pad_edges(builder, steps, number_like(builder, steps, 0), low, high);
    indices = tfl_binary(builder, OP_TFL_add, indices, steps);
  }
  return indices;
}

// The result's axis for each of those that tfl.gather_nd gives.
static Ints result_places(const Gather *gather, int rank) {
  Arena *scratch = gather->scratch;
  IndexAxes axes = gather->axes;
  Ints batch = unlisted_axes(scratch, rank, axes.window), places = {0};
  FOR_EACH(axis, gather->index_order) {
    vec_push(scratch, &places, batch.items[axis - (axis > axes.vector_axis)]);
  }
  Ints along = index_window_axes(scratch, axes, gather->sizes.count);
  FOR_EACH(axis, gather->operand_order) {
    for (int i = 0; i < along.count; i++)
      if (along.items[i] == axis) vec_push(scratch, &places, axes.window.items[i]);
  }
  return places;
}

static Ints listed_first(Arena *scratch, Ints first, Ints left_out, int rank) {
  return dims_concat(scratch, first,
                     unlisted_axes(scratch, rank, dims_concat(scratch, first, left_out)));
}

PATTERN(gather_as_gather_nd) {
  Value *x = op_operand(op, 0), *indices = op_operand(op, 1);
  Type type = result_type(op, 0);
  IndexAxes axes = hlo_index_axes(scratch, op);
  Ints sizes = op_ints(scratch, op, "slice_sizes");
  // Reshapes need the dimensions.
  bool is_direct = !axes.index_batch.count && axes.vector_axis < indices->type->rank;
  FOR_EACH(axis, axes.index_map) is_direct &= ints_contain(axes.collapsed, axis);
  if (!type_is_static(x->type) || !(is_direct || type_is_static(indices->type)) ||
      !axes.index_map.count)
    return false;
  Ints indexed = dims_concat(scratch, axes.operand_batch, axes.index_map);
  Gather gather = {
      builder,
      scratch,
      axes,
      sizes,
      listed_first(scratch, indexed, NO_INTS, sizes.count),
      listed_first(scratch, axes.index_batch, INTS(axes.vector_axis), indices->type->rank)};
  if (type_dtype(indices->type) == DT_U32)
    indices = build(builder, OP_TFL_cast, VALUES(indices),
                    type_with_element(indices->type, type_of_dtype(op->context, DT_I64)), NO_ATTRS);
  x = arrange_operand(&gather, x);
  indices = spread_indices(&gather, arrange_indices(&gather, indices));
  int width = (int)type_dim(indices->type, -1);
  Ints dims = dims_splice(scratch, x->type->dims, 0, width,
                          SUBLIST(indices->type->dims, 0, indices->type->rank - 1));
  x = build(builder, OP_TFL_gather_nd, VALUES(x, indices), type_with_dims(type, dims), NO_ATTRS);
  Ints places = result_places(&gather, type->rank);
  x = reshape_to(builder, x, dims_permute(scratch, type->dims, places));
  return op_replace_with(op, transpose_by(builder, x, inverse_permutation(scratch, places)));
}

#include "convert/stablehlo_to_tfl/gather.rules.inc"
