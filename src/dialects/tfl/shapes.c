// The shape functions that differ from those of the matching `tf` ops.
#include "dialects/tf/shapes/shapes.h"

#include "base/window.h"
#include "dialects/tfl/hooks.h"

// The result of sliding a window of that height and width over the image in operand 0.
static bool set_windowed(Inference *in, int64_t height, int64_t width, int64_t channels) {
  static const char *const strides[] = {"stride_h", "stride_w"};
  static const char *const dilations[] = {"dilation_h_factor", "dilation_w_factor"};
  Ints dims = INTS(dim_of(in, 0, 0), height, width, channels);
  for (int i = 0; i < 2; i++) {
    WindowAxis axis = {
        dim_of(in, 0, 1 + i), dims.items[1 + i], .stride = op_int(in->op, strides[i]),
        .dilation = op_has_attr(in->op, dilations[i]) ? op_int(in->op, dilations[i]) : 1};
    Error error;
    padding_from_name(op_string(in->op, "padding"), &axis.padding);
    if (!window_axis_resolve(&axis, &error)) return invalid(in, &error);
    dims.items[1 + i] = axis.output;
  }
  return set_dims(in, 0, dims);
}

bool infer_tfl_conv_2d(Inference *in) {
  if (rank_of(in, 0) != 4 || rank_of(in, 1) != 4) return true;
  int outputs_axis = op_has_attr(in->op, "depth_multiplier") ? 3 : 0;
  return set_windowed(in, dim_of(in, 1, 1), dim_of(in, 1, 2), dim_of(in, 1, outputs_axis));
}

bool infer_tfl_pool_2d(Inference *in) {
  return rank_of(in, 0) != 4 || set_windowed(in, op_int(in->op, "filter_height"),
                                             op_int(in->op, "filter_width"), dim_of(in, 0, 3));
}

bool infer_tfl_fully_connected(Inference *in) {
  if (op_bool(in->op, "keep_num_dims")) return set_by_signature(in, "*?,o?->*o");
  int64_t rows = rank_of(in, 0) == 2 && dim_of(in, 0, 1) == dim_of(in, 1, 1)
                     ? dim_of(in, 0, 0)
                     : dim_divide(type_element_count(operand_type(in->op, 0)), dim_of(in, 1, 1));
  return set_dims(in, 0, INTS(rows, dim_of(in, 1, 0)));
}

bool infer_tfl_sequence_lstm(Inference *in) {
  int64_t outputs = dim_of(in, operand_index(in, "input_activation_state"), -1);
  return rank_of(in, 0) != 3 || set_dims(in, 0, INTS(dim_of(in, 0, 0), dim_of(in, 0, 1), outputs));
}

bool infer_tfl_strided_slice(Inference *in) {
  return op_bool(in->op, "offset") || tf_infer_strided_slice(in);
}

bool infer_tfl_dilate(Inference *in) {
  Ints steps;
  if (!value_ints(in->scratch, op_operand(in->op, 1), &steps) || steps.count != rank_of(in, 0))
    return true;
  Ints dims = {0};
  for (int axis = 0; axis < steps.count; axis++)
    vec_push(in->scratch, &dims, padded_length(dim_of(in, 0, axis), 0, 0, steps.items[axis] - 1));
  return set_dims(in, 0, dims);
}
