// Canonical forms of element-wise arithmetic and logic.
#include "dialects/tf/tf.h"
#include "rewrite/rule.h"

// Whether broadcasting `x` with `constant` to give `result` leaves its shape alone.
static bool keeps_shape(const Value *result, const Value *x, const Value *constant) {
  return has_rank(constant, 0) || have_same_static_shape(x, result);
}

// TensorFlow has no tf.Relu for 32-bit integers on a GPU.
static bool has_relu_kernel(const Op *op) {
  return !has_dtype(op_result(op, 0), DT_I32) || !tf_device(op).size ||
         !strstr(tf_device(op).data, "GPU");
}

static bool has_no_zero(Attr constant) {
  DType dtype = dense_dtype(constant);
  int64_t stored = constant->is_splat ? 1 : dense_count(constant);
  for (int64_t i = 0; i < stored; i++) {
    const void *parts = dense_element(constant, i);
    if (load_float(dtype_real_part(dtype), parts, 0) == 0 &&
        (!dtype_is_complex(dtype) || load_float(dtype_real_part(dtype), parts, 1) == 0))
      return false;
  }
  return true;
}

static bool are_scalars(const Value *a, const Value *b, const Value *c) {
  return has_rank(a, 0) && has_rank(b, 0) && has_rank(c, 0);
}

// A scalar is true unless it is 0 or "", and any other tensor is true unless it is empty.
PATTERN(expand_to_bool) {
  Value *input = op_operand(op, 0);
  Type type = result_type(op, 0);
  if (input->type->rank > 0) {
    bool is_empty = ints_contain(input->type->dims, 0);
    if (!is_empty && !has_static_shape(input)) return false;
    Attr truth = attr_int_scalar(op->context, DT_BOOL, !is_empty);
    return op_replace_with(op, build_constant(builder, &tf_dialect, truth, type));
  }
  if (input->type == type && has_rank(input, 0)) return op_replace_with(op, input);
  bool is_text = has_dtype(input, DT_STRING);
  if (!has_rank(input, 0) || (!is_text && dtype_class(type_dtype(input->type)) == CLASS_OTHER))
    return false;
  Value *zero =
      is_text ? tf_const_string(builder, str("")) : tf_const_scalar(builder, input->type, 0);
  Value *differs = build(builder, OP_TF_NotEqual, VALUES(input, zero), type,
                         ATTRS({"incompatible_shape_error", attr_bool(op->context, true)}));
  tf_copy_device_and_underscored_attrs(op, differs->op);
  return op_replace_with(op, differs);
}

#include "dialects/tf/canonical/arithmetic.rules.inc"
