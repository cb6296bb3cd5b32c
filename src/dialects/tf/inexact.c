#include "dialects/tf/inexact.h"

#include <math.h>

#include "dialects/func/func.h"
#include "dialects/tf/tf.h"

static int64_t stored_count(Attr constant) {
  return constant->is_splat ? min_int(dense_count(constant), 1) : dense_count(constant);
}

bool is_presumed_finite(const Value *value) {
  if (!dtype_is_float(type_dtype(value->type))) return true;
  if (!value->op) return op_is(block_parent(value->block), OP_FUNC_func);
  Attr constant = value_dense(value);
  for (int64_t i = 0; constant && i < stored_count(constant); i++)
    if (!isfinite(dense_float(constant, i))) return false;
  return constant != NULL;
}

// For an op of `tf` or of `tfl`: whether the last digit of an operand may change its result by far
// more.
static bool is_step_function(const Op *op) {
  static const char *const names[] = {
      "tf.Floor",       "tf.Ceil",         "tf.Round",         "tf.Rint",       "tf.Cast",
      "tf.FloorMod",    "tf.Equal",        "tf.NotEqual",      "tf.Less",       "tf.LessEqual",
      "tf.Greater",     "tf.GreaterEqual", "tfl.floor",        "tfl.ceil",      "tfl.round",
      "tfl.cast",       "tfl.floor_mod",   "tfl.equal",        "tfl.not_equal", "tfl.less",
      "tfl.less_equal", "tfl.greater",     "tfl.greater_equal"};
  for (int i = 0; i < COUNT_OF(names); i++)
    if (!strcmp(op_name(op), names[i])) return true;
  return false;
}

bool may_multiply_by_reciprocal(const Value *quotient, Attr divisor) {
  bool must_be_exact = false;
  FOR_USES(use, quotient) must_be_exact |= is_step_function(use->op);
  for (int64_t i = 0; i < stored_count(divisor); i++) {
    double size = fabs(dense_float(divisor, i));
    if (size == 0 || !isfinite(size)) continue;
    if (!isnormal((float)(1 / size)) || (must_be_exact && frexp(size, &(int){0}) != 0.5))
      return false;
  }
  return true;
}

// How many positions the indices name, or DYNAMIC.
static int64_t position_count(const Value *indices) {
  Ints dims = indices->type->dims;
  return indices->type->rank < 1 ? DYNAMIC : dims_product(SUBLIST(dims, 0, dims.count - 1));
}

bool repeats_an_index(Arena *scratch, const Value *indices) {
  Attr constant = value_dense(indices);
  int64_t count = position_count(indices);
  if (!constant || count < 2) return false;
  if (constant->is_splat || !dense_count(constant)) return true;
  int64_t depth = dense_count(constant) / count;
  StrMap seen = {{.arena = scratch}};
  for (int64_t i = 0; i < count; i++) {
    Str position = {dense_element(constant, i * depth), depth * dtype_size(dense_dtype(constant))};
    if (strmap_get(&seen, position)) return true;
    strmap_put(&seen, position, constant);
  }
  return false;
}

bool has_distinct_indices(Arena *scratch, const Value *indices) {
  int64_t count = position_count(indices);
  return count == 0 || count == 1 || (value_dense(indices) && !repeats_an_index(scratch, indices));
}
