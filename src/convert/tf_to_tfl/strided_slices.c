// Brings a tf.StridedSlice to its plain form: one entry for each axis, and no ellipsis or new axis.
#include "convert/tf_to_tfl/patterns.h"

enum { BEGIN, END, STRIDES, LIST_COUNT, MAX_ENTRIES = 31 };

static const char *const mask_names[] = {"begin_mask", "end_mask", "new_axis_mask",
                                         "shrink_axis_mask"};

static bool read_lists(Arena *arena, const Op *op, Ints lists[LIST_COUNT]) {
  for (int i = 0; i < LIST_COUNT; i++)
    if (!has_rank(op_operand(op, 1 + i), 1) ||
        !value_ints(arena, op_operand(op, 1 + i), &lists[i]) || lists[i].count != lists[0].count)
      return false;
  return is_ranked(op_operand(op, 0)) && operand_type(op, 0)->rank + lists[0].count <= MAX_ENTRIES;
}

static int64_t low_bits(int count) { return ((int64_t)1 << count) - 1; }

static void set_mask(Op *op, const char *name, int64_t mask) {
  op_set_attr(op, name, attr_i64(op->context, mask));
}

// Puts entries that take a whole axis, and have these `ends`, in the place of `removed` at `start`.
static void splice_whole_axes(Builder *builder, Op *op, Arena *arena, const Ints lists[LIST_COUNT],
                              int start, int removed, Ints ends) {
  Ints added[] = {ints_filled(arena, ends.count, 0), ends, ints_filled(arena, ends.count, 1)};
  for (int i = 0; i < LIST_COUNT; i++) {
    Ints list = dims_splice(arena, lists[i], start, removed, added[i]);
    op_set_operand(
        op, 1 + i,
        arith_constant(builder,
                       attr_int_vector(op->context, type_dtype(operand_type(op, 1 + i)), list)));
  }
  for (int i = 0; i < COUNT_OF(mask_names); i++) {
    int64_t mask = op_int(op, mask_names[i]) & low_bits(lists[0].count);
    int64_t moved = (mask & low_bits(start)) | mask >> (start + removed) << (start + ends.count);
    set_mask(op, mask_names[i], i <= END ? moved | low_bits(ends.count) << start : moved);
  }
  set_mask(op, "ellipsis_mask", 0);
}

PATTERN(spell_out_ellipsis) {
  int64_t ellipsis = op_int(op, "ellipsis_mask");
  Ints lists[LIST_COUNT];
  if (!ellipsis || !read_lists(scratch, op, lists)) return false;
  int count = lists[0].count, position = __builtin_ctzll(ellipsis);
  int new_axes = __builtin_popcountll(op_int(op, "new_axis_mask") & ~ellipsis & low_bits(count));
  int covered = operand_type(op, 0)->rank + new_axes - (count - 1);
  if (position >= count || covered < 0) return false;
  splice_whole_axes(builder, op, scratch, lists, position, 1, ints_filled(scratch, covered, 0));
  return true;
}

PATTERN(reshape_for_new_axes) {
  Value *input = op_operand(op, 0);
  int64_t count = type_element_count(operand_type(op, 1));
  if (op_int(op, "ellipsis_mask") || !is_ranked(input) || count < 0 || count > MAX_ENTRIES)
    return false;
  int64_t new_axes = op_int(op, "new_axis_mask") & low_bits((int)count), unknown = 0;
  Ints dims = input->type->dims;
  FOR_EACH(dim, dims) unknown += dim == DYNAMIC;
  if (!new_axes || unknown > 1) return false;
  for (int axis = 0; axis < count; axis++) {
    if (!(new_axes >> axis & 1)) continue;
    if (axis > dims.count) return false;
    dims = dims_splice(scratch, dims, axis, 0, INTS(1));
  }
  Value *shape = tfl_i32_vector(builder, dims);
  op_set_operand(op, 0,
                 build(builder, OP_TF_Reshape, VALUES(input, shape),
                       type_with_dims(input->type, dims), NO_ATTRS));
  set_mask(op, "begin_mask", op_int(op, "begin_mask") | new_axes);
  set_mask(op, "end_mask", op_int(op, "end_mask") | new_axes);
  set_mask(op, "shrink_axis_mask", op_int(op, "shrink_axis_mask") & ~new_axes);
  set_mask(op, "new_axis_mask", 0);
  return true;
}

PATTERN(cover_all_axes) {
  Ints lists[LIST_COUNT], dims = operand_type(op, 0)->dims;
  if (op_int(op, "ellipsis_mask") || op_int(op, "new_axis_mask") ||
      !read_lists(scratch, op, lists) || lists[0].count >= dims.count)
    return false;
  int count = lists[0].count;
  splice_whole_axes(builder, op, scratch, lists, count, 0,
                    SUBLIST(dims, count, dims.count - count));
  return true;
}

#include "convert/tf_to_tfl/strided_slices.rules.inc"
