// The `exec` ops that move elements, as StableHLO.
#include "convert/exec_to_stablehlo/from_exec.h"
#include "dialects/tf/slice_spec.h"

static Ints axes_of(Arena *scratch, const Value *list, const Value *x) {
  Ints axes = {0};
  FOR_EACH(axis, constant_ints(list))
    vec_push(scratch, &axes, axis < 0 ? axis + x->type->rank : axis);
  return axes;
}

static Ints sums(Arena *scratch, Ints a, Ints b) {
  Ints result = {0};
  for (int i = 0; i < a.count; i++) vec_push(scratch, &result, a.items[i] + b.items[i]);
  return result;
}

PATTERN(concat) {
  int rank = result_type(op, 0)->rank;
  Values parts = {0};
  FOR_EACH(part, op_group(op, "parts")) {
    if (!type_element_count(part->type)) continue;
    vec_push(scratch, &parts, part->type->rank ? part : hlo_reshape(builder, part, INTS(1)));
  }
  return op_replace_with(op, hlo_concat(builder, parts, constant_axis(op_operand(op, 0), rank)));
}

PATTERN(split) {
  Value *x = op_operand(op, 0);
  int axis = constant_axis(op_operand(op, 1), x->type->rank);
  int64_t start = 0;
  Values parts = {0};
  FOR_EACH(result, op->results) {
    int64_t end = dim_add(start, type_dim(result->type, axis));
    vec_push(scratch, &parts, hlo_slice_axis(builder, x, axis, start, end));
    start = end;
  }
  return op_replace(op, parts);
}

PATTERN(tile) {
  Value *x = op_operand(op, 0);
  Ints multiples = constant_ints(op_operand(op, 1)), dims = {0}, places = {0};
  for (int i = 0; i < x->type->rank; i++) {
    if (multiples.items[i] != 1) vec_push(scratch, &dims, multiples.items[i]);
    vec_push(scratch, &places, dims.count);
    vec_push(scratch, &dims, type_dim(x->type, i));
  }
  x = hlo_broadcast_along(builder, x, dims, places);
  return op_replace_with(op, hlo_reshape(builder, x, result_type(op, 0)->dims));
}

static Value *spread_scalar(Builder *builder, Value *x, Ints dims) {
  return hlo_broadcast(builder, hlo_reshape(builder, x, NO_INTS), dims);
}

PATTERN(range) {
  Type type = result_type(op, 0);
  Value *steps = hlo_iota(builder, type_dtype(type), type->dims, 0);
  steps = hlo_binary(builder, OP_STABLEHLO_multiply, steps,
                     spread_scalar(builder, op_operand(op, 2), type->dims));
  return op_replace_with(op, hlo_binary(builder, OP_STABLEHLO_add, steps,
                                        spread_scalar(builder, op_operand(op, 0), type->dims)));
}

static Value *mirror_axis(Builder *builder, Value *x, int axis, int64_t low, int64_t high,
                          int skipped) {
  int64_t end = type_dim(x->type, axis) - skipped;
  Value *parts[3];
  int count = 0;
  if (low)
    parts[count++] =
        hlo_reverse(builder, hlo_slice_axis(builder, x, axis, skipped, skipped + low), INTS(axis));
  parts[count++] = x;
  if (high)
    parts[count++] =
        hlo_reverse(builder, hlo_slice_axis(builder, x, axis, end - high, end), INTS(axis));
  return hlo_concat(builder, (Values){parts, count, 0}, axis);
}

PATTERN(pad) {
  Value *x = op_operand(op, 0);
  Ints pairs = constant_ints(op_operand(op, 1)), low = {0}, high = {0};
  for (int i = 0; i < pairs.count; i++) vec_push(scratch, i % 2 ? &high : &low, pairs.items[i]);
  if (!op_has_attr(op, "mode"))
    return op_replace_with(op, hlo_pad(builder, x, hlo_reshape(builder, op_operand(op, 2), NO_INTS),
                                       low, high, NO_INTS));
  for (int i = 0; i < low.count; i++)
    x = mirror_axis(builder, x, i, low.items[i], high.items[i],
                    str_is(op_string(op, "mode"), "REFLECT"));
  return op_replace_with(op, x);
}

// The spatial axes are split in two, and the inner halves go to the front or before the last axes.
PATTERN(move_blocks) {
  bool in_batch = op->id == OP_EXEC_space_to_batch || op->id == OP_EXEC_batch_to_space;
  bool from_space = op->id == OP_EXEC_space_to_batch || op->id == OP_EXEC_space_to_depth;
  Ints block = constant_ints(op_operand(op, 1)), inner = {0};
  Ints split = (from_space ? operand_type(op, 0) : result_type(op, 0))->dims;
  for (int i = 0; i < block.count; i++) {
    Ints halves = INTS(split.items[2 * i + 1] / block.items[i], block.items[i]);
    split = dims_splice(scratch, split, 2 * i + 1, 1, halves);
    vec_push(scratch, &inner, 2 * i + 2);
  }
  Ints order = dims_splice(scratch, unlisted_axes(scratch, split.count, inner),
                           in_batch ? 0 : block.count + 1, 0, inner);
  Value *x = hlo_reshape(builder, op_operand(op, 0),
                         from_space ? split : dims_permute(scratch, split, order));
  x = hlo_transpose(builder, x, from_space ? order : inverse_permutation(scratch, order));
  return op_replace_with(op, hlo_reshape(builder, x, result_type(op, 0)->dims));
}

// Strided slices.

static const int64_t *known_items(const Value *list) {
  return value_dense(list) ? constant_ints(list).items : NULL;
}

static bool resolve_slice(Arena *scratch, const Op *op, StridedSlice *slice) {
  SliceSpec spec = tf_slice_spec(op, (int)type_element_count(operand_type(op, 1)));
  spec.begin = known_items(op_operand(op, 1));
  spec.end = known_items(op_operand(op, 2));
  spec.strides = known_items(op_operand(op, 3));
  return strided_slice_resolve(scratch, operand_type(op, 0)->dims, &spec, slice, &(Error){0});
}

// A strided slice with its ranges turned so that they all rise.
typedef struct {
  Ints starts, limits, steps, counts, reversed;
  Ints dims; // With the new axes, and without the shrunk ones.
} RisingSlice;

static RisingSlice rising_slice(Arena *scratch, const Op *op) {
  StridedSlice slice;
  resolve_slice(scratch, op, &slice);
  RisingSlice rising = {.dims = slice.dims};
  for (int i = 0; i < operand_type(op, 0)->rank; i++) {
    SliceRange range = slice.ranges[i];
    int64_t step = range.count > 1 ? range.step : 1, last = range.start + (range.count - 1) * step;
    vec_push(scratch, &rising.starts, min_int(range.start, last));
    vec_push(scratch, &rising.limits, max_int(range.start, last) + 1);
    vec_push(scratch, &rising.steps, step < 0 ? -step : step);
    vec_push(scratch, &rising.counts, range.count);
    if (step < 0) vec_push(scratch, &rising.reversed, i);
  }
  return rising;
}

PATTERN(strided_slice) {
  RisingSlice slice = rising_slice(scratch, op);
  Value *x = hlo_slice(builder, op_operand(op, 0), slice.starts, slice.limits, slice.steps);
  return op_replace_with(op,
                         hlo_reshape(builder, hlo_reverse(builder, x, slice.reversed), slice.dims));
}

// The new values are padded to the operand's shape, beside a mask of where they lie.
PATTERN(strided_update) {
  RisingSlice slice = rising_slice(scratch, op);
  Value *x = op_operand(op, 0), *value = op_operand(op, 4);
  if (!dims_product(slice.counts)) return op_replace_with(op, x);
  while (value->type->rank > slice.dims.count)
    value = hlo_reshape(builder, value, SUBLIST(value->type->dims, 1, value->type->rank - 1));
  value = hlo_reshape(builder, hlo_broadcast(builder, value, slice.dims), slice.counts);
  Ints high = {0}, interior = {0};
  for (int i = 0; i < x->type->rank; i++) {
    vec_push(scratch, &high, type_dim(x->type, i) - slice.limits.items[i]);
    vec_push(scratch, &interior, slice.steps.items[i] - 1);
  }
  value = hlo_pad(builder, hlo_reverse(builder, value, slice.reversed),
                  hlo_scalar(builder, type_dtype(x->type), 0), slice.starts, high, interior);
  Value *mask = hlo_broadcast(builder, hlo_scalar(builder, DT_BOOL, 1), slice.counts);
  mask = hlo_pad(builder, mask, hlo_scalar(builder, DT_BOOL, 0), slice.starts, high, interior);
  return op_replace_with(op, hlo_select(builder, mask, value, x));
}

// Slices that move.

static Value *scalar_item(Builder *builder, Value *list, int index) {
  return hlo_reshape(builder, hlo_slice_axis(builder, list, 0, index, index + 1), NO_INTS);
}

static Value *dynamic_slice(Builder *builder, Arena *scratch, Value *x, Values starts, Ints sizes) {
  Values operands = VALUES(x);
  vec_extend(scratch, &operands, starts);
  return build(builder, OP_STABLEHLO_dynamic_slice, operands, NULL,
               ATTRS({"slice_sizes", hlo_list(builder->context, sizes)}));
}

static bool fits_within(Ints sizes, Type type) {
  for (int i = 0; i < sizes.count; i++)
    if (sizes.items[i] < 0 || sizes.items[i] > type_dim(type, i)) return false;
  return sizes.count == type->rank;
}

// A size of -1 is taken to be what the result's type says.
PATTERN(moving_slice) {
  Value *x = op_operand(op, 0), *begin = op_operand(op, 1);
  Ints sizes = value_dense(op_operand(op, 2)) ? constant_ints(op_operand(op, 2)) : NO_INTS;
  if (type_is_static(result_type(op, 0))) sizes = result_type(op, 0)->dims;
  if (!fits_within(sizes, x->type) || !ints_equal(begin->type->dims, INTS(sizes.count)))
    return false;
  Values starts = {0};
  for (int i = 0; i < sizes.count; i++) vec_push(scratch, &starts, scalar_item(builder, begin, i));
  return op_replace_with(op, dynamic_slice(builder, scratch, x, starts, sizes));
}

// Finds where a strided slice of steps of 1 starts, and its size along each axis of the operand.
// `dims` is the shape of the slice, as far as it is known.
static bool place_moving_slice(Builder *builder, Arena *scratch, const Op *op, Type shaped,
                               Values *starts, Ints *sizes, Ints *dims) {
  Value *x = op_operand(op, 0), *begin = op_operand(op, 1);
  StridedSlice slice;
  if (!value_dense(op_operand(op, 3)) || !ints_are_all(constant_ints(op_operand(op, 3)), 1) ||
      op_int(op, "new_axis_mask") || begin->type->rank != 1 ||
      !resolve_slice(scratch, op, &slice) ||
      !(shaped = type_refine_shape(type_with_dims(x->type, slice.dims), shaped)))
    return false;
  *dims = shaped->dims;
  int64_t ellipsis = op_int(op, "ellipsis_mask"),
          skipped = x->type->rank - type_dim(begin->type, 0);
  for (int axis = 0, kept = 0; axis < x->type->rank; axis++) {
    SliceRange range = slice.ranges[axis];
    vec_push(scratch, sizes, range.is_shrunk ? 1 : dims->items[kept++]);
    int entry = (int)(ellipsis && axis > __builtin_ctzll(ellipsis) ? axis - skipped : axis);
    Value *start = hlo_scalar(builder, type_dtype(begin->type), 0);
    if (!range.is_whole && (range.is_shrunk || !(op_int(op, "begin_mask") >> entry & 1))) {
      Value *given = scalar_item(builder, begin, entry);
      Value *wrapped =
          hlo_with_number(builder, OP_STABLEHLO_add, given, (double)type_dim(x->type, axis));
      start = hlo_select(builder, hlo_compare(builder, "LT", given, start), wrapped, given);
    }
    vec_push(scratch, starts, start);
  }
  return fits_within(*sizes, x->type);
}

PATTERN(moving_strided_slice) {
  Values starts = {0};
  Ints sizes = {0}, dims;
  if (!place_moving_slice(builder, scratch, op, result_type(op, 0), &starts, &sizes, &dims))
    return false;
  Value *slice = dynamic_slice(builder, scratch, op_operand(op, 0), starts, sizes);
  return op_replace_with(op, hlo_reshape(builder, slice, dims));
}

PATTERN(moving_update) {
  Value *value = op_operand(op, 4);
  Values starts = {0}, operands = {0};
  Ints sizes = {0}, dims;
  Type shaped = value->type->rank ? value->type : any_like(value);
  if (!place_moving_slice(builder, scratch, op, shaped, &starts, &sizes, &dims)) return false;
  value = hlo_reshape(builder, hlo_broadcast(builder, value, dims), sizes);
  vec_extend(scratch, &operands, VALUES(op_operand(op, 0), value));
  vec_extend(scratch, &operands, starts);
  return op_replace_with(
      op, build(builder, OP_STABLEHLO_dynamic_update_slice, operands, NULL, NO_ATTRS));
}

#include "convert/exec_to_stablehlo/layout.rules.inc"
