// Shape functions of element-wise ops, reductions, transforms and random numbers.
#include <math.h>

#include "dialects/tf/shapes/shapes.h"

bool tf_infer_broadcast(Inference *in) {
  Type common = operand_type(in->op, 0);
  FOR_EACH(operand, in->op->operands) {
    if (!(common = type_broadcast(common, operand->type)))
      return op_error(in->op, "operands don't have broadcast-compatible shapes");
  }
  return !type_is_ranked(common) || set_dims(in, 0, common->dims);
}

// Where unequal shapes are no error, they give a scalar.
bool tf_infer_equal(Inference *in) {
  if (op_bool(in->op, "incompatible_shape_error")) return tf_infer_broadcast(in);
  Type x = operand_type(in->op, 0), y = operand_type(in->op, 1);
  if (!type_broadcast(x, y)) return set_dims(in, 0, NO_INTS);
  bool is_certain = x->rank == 0 || y->rank == 0 || (type_is_static(x) && type_is_static(y));
  return !is_certain || tf_infer_broadcast(in);
}

bool tf_infer_select(Inference *in) {
  Type merged = type_refine_shape(operand_type(in->op, 1), operand_type(in->op, 2));
  if (!merged) return op_error(in->op, "requires t and e to have compatible shapes");
  Type condition = operand_type(in->op, 0);
  if (condition->rank > 1 && shapes_compatible(merged, condition))
    merged = type_refine_shape(merged, condition);
  return set_like(in, 0, merged);
}

static bool reduce(Inference *in, bool keep_dims) {
  if (!is_ranked(in, 0)) return true;
  Ints axes, dims = dims_of(in, 0);
  if (!infer_ints(in, 1, &axes)) {
    bool has_one_axis = type_element_count(operand_type(in->op, 1)) == 1;
    if (!keep_dims) return !has_one_axis || set_rank(in, 0, dims.count - 1);
    for (int i = 0; i < dims.count; i++)
      if (dims.items[i] != 1) dims.items[i] = DYNAMIC;
    return set_dims(in, 0, dims);
  }
  bool *is_reduced;
  Error error;
  if (!axes_resolve(in->scratch, axes, dims.count, &is_reduced, &error)) return invalid(in, &error);
  return set_dims(in, 0, dims_reduce(in->scratch, dims, is_reduced, keep_dims));
}

bool tf_infer_reduction(Inference *in) { return reduce(in, op_bool(in->op, "keep_dims")); }

// TensorFlow counts the steps in the element type.
static int64_t float_range_length(DType dtype, double start, double limit, double delta) {
  double steps =
      dtype == DT_F64 ? (limit - start) / delta : (double)((float)(limit - start) / (float)delta);
  bool is_exact = dtype == DT_F64 || dtype == DT_F32;
  return is_exact && steps >= 0 && steps < 0x1p53 ? (int64_t)ceil(steps) : DYNAMIC;
}

bool tf_infer_range(Inference *in) {
  Attr bounds[3];
  for (int i = 0; i < COUNT_OF(bounds); i++) {
    bounds[i] = infer_constant(in, i);
    if (!bounds[i] || dense_count(bounds[i]) != 1) return set_rank(in, 0, 1);
  }
  if (dense_is_all(bounds[2], 0)) return op_error(in->op, "requires a delta other than 0");
  DType dtype = dense_dtype(bounds[0]);
  int64_t length =
      dtype_is_integer(dtype)
          ? range_length(dense_int(bounds[0], 0), dense_int(bounds[1], 0), dense_int(bounds[2], 0))
          : float_range_length(dtype, dense_float(bounds[0], 0), dense_float(bounds[1], 0),
                               dense_float(bounds[2], 0));
  return set_dims(in, 0, INTS(length));
}

// Of the last axis, a transform of real numbers keeps the half that is not redundant.
static bool real_fft(Inference *in, int axes, bool is_inverse) {
  if (!is_ranked(in, 0)) return true;
  Ints dims = dims_of(in, 0), lengths;
  if (dims.count < axes) return invalid_rank(in, 0);
  if (!infer_shape_operand(in, 1, &lengths) || lengths.count != axes)
    lengths = unknown_dims(in, axes);
  if (!is_inverse && vec_last(lengths) > 0) vec_last(lengths) = vec_last(lengths) / 2 + 1;
  return set_dims(in, 0, dims_splice(in->scratch, dims, dims.count - axes, axes, lengths));
}

bool tf_infer_real_fft(Inference *in) {
  OpId id = in->op->id;
  int axes = id == OP_TF_RFFT3D || id == OP_TF_IRFFT3D   ? 3
             : id == OP_TF_RFFT2D || id == OP_TF_IRFFT2D ? 2
                                                         : 1;
  return real_fft(in, axes, id == OP_TF_IRFFT || id == OP_TF_IRFFT2D || id == OP_TF_IRFFT3D);
}

bool tf_infer_same_rank(Inference *in) { return set_rank(in, 0, rank_of(in, 0)); }

bool tf_infer_audio_spectrogram(Inference *in) {
  int64_t window = op_int(in->op, "window_size"), stride = op_int(in->op, "stride");
  if (window < 2 || window > INT32_MAX || stride < 1)
    return op_error(in->op, "window_size or stride is out of range");
  int64_t samples = dim_of(in, 0, 0), fft_length = 1;
  while (fft_length < window) fft_length *= 2;
  int64_t frames = samples < window ? min_int(samples, 0) : (samples - window) / stride + 1;
  return set_dims(in, 0, INTS(dim_of(in, 0, 1), frames, fft_length / 2 + 1));
}

bool tf_infer_mfcc(Inference *in) {
  int64_t coefficients = op_int(in->op, "dct_coefficient_count");
  return set_dims(in, 0, INTS(dim_of(in, 0, 0), dim_of(in, 0, 1), coefficients));
}

// `shape` samples for each of the parameters in the second operand.
bool tf_infer_samples(Inference *in) {
  Ints dims;
  return !infer_shape_operand(in, 0, &dims) || set_prefixed(in, 0, dims, operand_type(in->op, 1));
}

bool tf_infer_multinomial(Inference *in) {
  return set_dims(in, 0, INTS(dim_of(in, 0, 0), size_operand(in, 1)));
}

bool tf_infer_key_and_counter(Inference *in) { return set_by_signature(in, "->1,2,"); }

bool tf_infer_rng_state(Inference *in) { return set_by_signature(in, "->3"); }

bool tf_infer_quantize_gradient(Inference *in) {
  return set_by_signature(in, "_,*->*,_") && set_like(in, 1, operand_type(in->op, 2)) &&
         set_like(in, 2, operand_type(in->op, 3));
}
