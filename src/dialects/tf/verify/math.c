// Verifies reductions, products and the layers of neural networks.
#include <stdio.h>

#include "dialects/tf/verify/common.h"

bool tf_verify_reduction(Op *op) {
  int rank = operand_type(op, 0)->rank, axis;
  Attr axes = short_constant(op_operand(op, 1));
  for (int i = 0; axes && rank != UNRANKED && i < dense_count(axes); i++) {
    if (!axis_resolve(dense_int(axes, i), rank, &axis))
      return op_error(op, "%d-th dimension should be in the range of [%d, %d)", i, -rank, rank);
  }
  return true;
}

bool tf_verify_scan(Op *op) {
  int rank = operand_type(op, 0)->rank, resolved;
  int64_t axis;
  return rank == UNRANKED || !value_int(op_operand(op, 1), &axis) ||
         axis_resolve(axis, rank, &resolved) ||
         op_error(op, "axis operand should be within range [%d, %d)", -rank, rank);
}

static Type batch_shape(Type matrices) {
  return type_with_dims(matrices, SUBLIST(matrices->dims, 0, matrices->rank - 2));
}

bool tf_verify_batch_matmul(Op *op) {
  Type x = operand_type(op, 0), y = operand_type(op, 1), output = result_type(op, 0);
  if (!type_is_ranked(x) || !type_is_ranked(y)) return true;
  bool broadcasts = op->id != OP_TF_BatchMatMul;
  // Even the first version lets a plain matrix meet a batch.
  bool is_loose = broadcasts || x->rank == 2 || y->rank == 2;
  Type batch = (is_loose ? type_broadcast : type_refine_shape)(batch_shape(x), batch_shape(y));
  if (!batch)
    return op_error(op, "found %s batch dimensions for lhs shape '%s' and rhs shape '%s'",
                    broadcasts ? "incompatible broadcast" : "mismatching", type_text(x),
                    type_text(y));
  if (!type_is_ranked(output)) return true;
  if (output->rank != batch->rank + 2)
    return op_error(op, "found invalid output rank, expected %d but got %d", batch->rank + 2,
                    output->rank);
  for (int i = 0; i < batch->rank; i++) {
    if (!dims_compatible(type_dim(batch, i), type_dim(output, i)))
      return op_error(op,
                      "has mismatching input batch dimension %" PRId64
                      " and output batch dimension %" PRId64,
                      type_dim(batch, i), type_dim(output, i));
  }
  int64_t sizes[] = {type_dim(x, op_bool(op, "adj_x") ? -1 : -2),
                     type_dim(y, op_bool(op, "adj_y") ? -2 : -1)};
  for (int i = 0; i < 2; i++) {
    if (!dims_compatible(sizes[i], type_dim(output, i - 2)))
      return op_error(op,
                      "found invalid output dimension on %s, expected %" PRId64 " but got %" PRId64,
                      i ? "col" : "row", sizes[i], type_dim(output, i - 2));
  }
  return true;
}

bool tf_verify_band_part(Op *op) {
  Type input = operand_type(op, 0);
  if (type_is_ranked(input) && input->rank < 2)
    return op_error(op, "requires `input` to have rank of at least 2, but found '%s'",
                    type_text(input));
  for (int i = 1; i <= 2; i++) {
    if (!may_have_rank(operand_type(op, i), 0))
      return op_error(op, "requires `%s` to have 0 dimensions, but found '%s'",
                      op->info->operands[i].name, type_text(operand_type(op, i)));
  }
  return true;
}

bool tf_verify_select(Op *op) {
  Type condition = operand_type(op, 0),
       data = type_refine_shape(operand_type(op, 1), operand_type(op, 2));
  if (!data) return op_error(op, "requires t and e have compatible shapes");
  if (!type_is_ranked(data) || condition->rank <= 0 || condition->rank == data->rank) return true;
  if (condition->rank != 1)
    return op_error(
        op, "requires that pred is a scalar OR has the same rank as t and e OR is a vector");
  if (!data->rank) return op_error(op, "requires that t and e are nonscalar when pred is a vector");
  return dims_compatible(type_dim(condition, 0), type_dim(data, 0)) ||
         op_error(op, "requires that, when pred is a vector, the shape matches the first dimension "
                      "of t and e");
}

bool tf_verify_unsorted_segment(Op *op) {
  Type data = operand_type(op, 0), ids = operand_type(op, 1);
  if (type_is_ranked(data) && ids->rank > data->rank)
    return op_error(op, "requires segment ids rank to be less than or equal to data's rank");
  for (int i = 0; i < ids->rank; i++) {
    if (!dims_compatible(type_dim(ids, i), type_dim(data, i)))
      return op_error(op,
                      "requires segment ids shape to be a prefix of data shape, but dimension #%d "
                      "differs: %" PRId64 " vs. %" PRId64,
                      i, type_dim(ids, i), type_dim(data, i));
  }
  int64_t count;
  return !value_int(op_operand(op, 2), &count) || count >= 0 ||
         op_error(op, "num of segments cannot be negative");
}

bool tf_verify_bias(Op *op) {
  Type value = operand_type(op, 0);
  bool is_channels_first = tf_is_channels_first(op);
  if (type_is_ranked(value) && value->rank < 2 + is_channels_first)
    return op_error(op, "requires %s operand to have rank at least %s data format",
                    op->info->operands[0].name,
                    is_channels_first ? "three with `NCHW`" : "two with `NHWC`");
  if (op->id == OP_TF_BiasAddGrad) return true;
  if (!require_rank(op, "bias", 1, "requires bias operand to have rank exactly one")) return false;
  int64_t features = type_dim(value, tf_feature_axis(op, value->rank)),
          biases = type_dim(operand_type(op, 1), 0);
  return dims_compatible(features, biases) ||
         op_error(op,
                  "requires channel dimension and feature dimension to match; found %" PRId64
                  " and %" PRId64 ", respectively",
                  features, biases);
}

static int convolution_rank(const Op *op) { return op->id == OP_TF_Conv3D ? 5 : 4; }

static bool verify_steps(Op *op, const char *name) {
  Attrs steps = op_attr(op, name)->items;
  if (steps.count != convolution_rank(op))
    return op_error(op, "requires %s attribute length to be %d", name, convolution_rank(op));
  FOR_EACH(step, steps) {
    if (step->integer <= 0) return op_error(op, "requires positive %s", name);
  }
  return true;
}

bool tf_verify_window(Op *op) {
  if (attr_is_string(op_attr(op, "padding"), "EXPLICIT")) {
    if (!op_has_attr(op, "explicit_paddings"))
      return op_error(op, "requires attribute 'explicit_paddings' with 'EXPLICIT' padding mode");
    Attrs paddings = op_attr(op, "explicit_paddings")->items;
    if (paddings.count != 2 * convolution_rank(op))
      return op_error(op, "requires explicit_paddings attribute length to be %d; actual length %d",
                      2 * convolution_rank(op), paddings.count);
    FOR_EACH(padding, paddings) {
      if (padding->integer < 0) return op_error(op, "requires non negative explicit paddings");
    }
  }
  return verify_steps(op, "strides") && verify_steps(op, "dilations");
}

bool tf_verify_convolution(Op *op) {
  Type input = operand_type(op, 0), filter = operand_type(op, 1);
  int rank = convolution_rank(op);
  if (!may_have_rank(input, rank) || !may_have_rank(filter, rank))
    return op_error(op, "requires operands to be %dD tensor", rank);
  if (!tf_verify_window(op)) return false;
  int64_t channels = type_dim(input, tf_feature_axis(op, rank)), group_size = type_dim(filter, -2);
  return channels == DYNAMIC || group_size <= 0 || channels % group_size == 0 ||
         op_error(op,
                  "requires the number of input channels to be divisible by the number of filter "
                  "input channels; found %" PRId64 " and %" PRId64 ", respectively",
                  channels, group_size);
}

bool tf_verify_format_vector(Op *op) {
  Type input = operand_type(op, 0);
  if (!type_is_ranked(input)) return true;
  if (input->rank != 1 && input->rank != 2) return op_error(op, "requires input of rank 1 or 2");
  // It has an entry for each axis of the format, or for the spatial ones alone.
  int64_t length = type_dim(input, 0), axes = (int64_t)op_string(op, "src_format").size;
  if (!dims_compatible(length, axes) && length != axes - 2)
    return op_error(op, "requires %s of size %" PRId64 " or size %" PRId64,
                    input->rank == 1 ? "1D input" : "first dimensions of 2D input to be", axes,
                    axes - 2);
  return dims_compatible(type_dim(input, 1), 2) ||
         op_error(op, "requires second dimensions of 2D input to be of size 2");
}

bool tf_verify_cross_entropy(Op *op) {
  Type both = type_broadcast(operand_type(op, 0), operand_type(op, 1));
  return (both && may_have_rank(both, 2)) ||
         op_error(op, "requires features and labels to be broadcast compatible to rank two");
}

bool tf_verify_channel_ranges(Op *op) {
  int64_t channels = type_dim(operand_type(op, 0), -1);
  return (dim_merge(&channels, type_dim(operand_type(op, 1), 0)) &&
          dim_merge(&channels, type_dim(operand_type(op, 2), 0))) ||
         op_error(op, "requires min and max to have same size as last dimension of inputs");
}

static bool verify_scales(Op *op, Type scales, Type zero_points, bool is_per_channel) {
  if (!may_have_rank(scales, is_per_channel) || !may_have_rank(zero_points, is_per_channel))
    return op_error(
        op, "quantization_axis is %s-1, %s must have %d rank.", is_per_channel ? "not " : "",
        may_have_rank(scales, is_per_channel) ? "zero_points" : "scales", is_per_channel);
  return shapes_compatible(scales, zero_points) ||
         op_error(op, "scales and zero points must have same number of elements.");
}

// Each operand Xscales is followed by its zero points, and has an attribute Xquantization_axis.
bool tf_verify_uniform_quantization(Op *op) {
  for (int i = 0; i < op->operands.count; i++) {
    Str name = str(op->info->operands[i].name);
    if (!str_ends_with(name, "scales")) continue;
    char axis[64];
    snprintf(axis, sizeof axis, "%.*squantization_axis", (int)(name.size - strlen("scales")),
             name.data);
    if (!verify_scales(op, operand_type(op, i), operand_type(op, i + 1), op_int(op, axis) != -1))
      return false;
  }
  return true;
}
