// Shape functions of the ops that stand for XLA's, and of those that shard tensors over devices.
#include <inttypes.h>

#include "dialects/tf/shapes/shapes.h"
#include "wire/proto.h"
#include "wire/xla.pb-c.h"

static void *dimension_numbers(Inference *in, const ProtobufCMessageDescriptor *descriptor) {
  Error error;
  void *numbers =
      proto_unpack(in->scratch, descriptor, op_string(in->op, "dimension_numbers"), &error);
  if (!numbers) op_error(in->op, "has malformed dimension_numbers: %s", error.message);
  return numbers;
}

#define LISTED(message, field) ((Ints){(message)->field, (int)(message)->n_##field, 0})

// XLA's windows, which dilate the input too, and whose padding may be negative.
typedef struct {
  Ints strides, padding, input_dilations, window_dilations;
} XlaWindow;

static bool read_window(Inference *in, int axes, const char *const names[4], XlaWindow *window) {
  Ints *lists[] = {&window->strides, &window->padding, &window->input_dilations,
                   &window->window_dilations};
  for (int i = 0; i < COUNT_OF(lists); i++) {
    if (!infer_ints(in, operand_index(in, names[i]), lists[i])) return false;
    if (lists[i]->count != (lists[i] == &window->padding ? 2 * axes : axes)) return false;
    FOR_EACH(value, *lists[i]) {
      if (value < INT32_MIN || value > INT32_MAX) return false;
    }
  }
  return true;
}

static int64_t dilated(int64_t size, int64_t dilation) {
  return padded_length(size, 0, 0, dilation - 1);
}

static int64_t window_output(const XlaWindow *window, int axis, int64_t input, int64_t size) {
  int64_t extent = dilated(size, window->window_dilations.items[axis]);
  int64_t padded = dilated(input, window->input_dilations.items[axis]);
  if (extent < 0 || padded < 0 || padded > INT64_MAX / 2) return DYNAMIC;
  padded += window->padding.items[2 * axis] + window->padding.items[2 * axis + 1];
  if (padded < extent) return 0;
  return dim_add(dim_divide(padded - extent, window->strides.items[axis]), 1);
}

static bool check_conv_ranks(Inference *in) {
  static const char *const nouns[] = {"input", "kernel"};
  for (int i = 0; i < COUNT_OF(nouns); i++)
    if (rank_of(in, i) <= 2)
      return op_error(in->op,
                      "%s tensor argument is %d which is invalid, since %s tensor argument must "
                      "has a rank greater than 2.",
                      nouns[i], rank_of(in, i), nouns[i]);
  return rank_of(in, 0) == rank_of(in, 1) ||
         op_error(in->op,
                  "both input tensor and kernel tensor must have same number of dimensions.");
}

static bool check_conv_groups(Inference *in, const Xla__ConvolutionDimensionNumbers *numbers,
                              int64_t groups, int64_t batch_groups) {
  Op *op = in->op;
  int64_t batch = dim_of(in, 0, numbers->input_batch_dimension);
  int64_t features = dim_of(in, 0, numbers->input_feature_dimension);
  int64_t inputs = dim_of(in, 1, numbers->kernel_input_feature_dimension);
  int64_t outputs = dim_of(in, 1, numbers->kernel_output_feature_dimension);
  if (groups <= 0)
    return op_error(op, "feature_group_count must be a positive number, got %" PRId64, groups);
  if (batch_groups <= 0)
    return op_error(op, "batch_group_count must be a positive number, got %" PRId64, batch_groups);
  if (groups > 1 && batch_groups > 1)
    return op_error(op,
                    "both feature_group_count and batch_group_count cannot be larger than 1. "
                    "Found %" PRId64 " and %" PRId64 " resp.",
                    groups, batch_groups);
  if (!dims_compatible(features, dim_multiply(inputs, groups)))
    return op_error(op,
                    "Expected the size of kernel_input_features (value %" PRId64
                    ") in rhs times feature_group_count (value %" PRId64
                    ") in lhs should equal the size of the z dimension (value %" PRId64 ") in lhs.",
                    inputs, groups, features);
  if (outputs > 0 && outputs % groups)
    return op_error(op,
                    "Expected output feature dimension (value %" PRId64
                    ") to be divisible by feature_group_count (value %" PRId64 ").",
                    outputs, groups);
  if (outputs > 0 && outputs % batch_groups)
    return op_error(op,
                    "Expected output feature dimension size (value %" PRId64
                    ") to be a multiple of batch group count %" PRId64 ".",
                    outputs, batch_groups);
  if (batch > 0 && batch % batch_groups)
    return op_error(op,
                    "Expected input batch dimension (value %" PRId64
                    " ) to be divisible by batch_group_count (value %" PRId64 ").",
                    batch, batch_groups);
  return true;
}

static void set_entry(Ints dims, int64_t axis, int64_t size) {
  if (axis >= 0 && axis < dims.count) dims.items[axis] = size;
}

bool tf_infer_xla_conv(Inference *in) {
  if (!is_ranked(in, 0) || !is_ranked(in, 1)) return true;
  if (!check_conv_ranks(in)) return false;
  Xla__ConvolutionDimensionNumbers *numbers =
      dimension_numbers(in, &xla__convolution_dimension_numbers__descriptor);
  if (!numbers) return false;
  int64_t groups,
      batch_groups = in->op->id == OP_TF_XlaConv ? 1 : op_int(in->op, "batch_group_count");
  if (!infer_int(in, operand_index(in, "feature_group_count"), &groups))
    return set_rank(in, 0, rank_of(in, 0));
  if (!check_conv_groups(in, numbers, groups, batch_groups)) return false;

  static const char *const names[] = {"window_strides", "padding", "lhs_dilation", "rhs_dilation"};
  Ints dims = unknown_dims(in, rank_of(in, 0));
  Ints input = LISTED(numbers, input_spatial_dimensions);
  Ints kernel = LISTED(numbers, kernel_spatial_dimensions);
  Ints output = LISTED(numbers, output_spatial_dimensions);
  XlaWindow window;
  set_entry(dims, numbers->output_batch_dimension,
            dim_divide(dim_of(in, 0, numbers->input_batch_dimension), batch_groups));
  set_entry(dims, numbers->output_feature_dimension,
            dim_of(in, 1, numbers->kernel_output_feature_dimension));
  if (input.count == output.count && kernel.count == output.count &&
      read_window(in, output.count, names, &window))
    for (int i = 0; i < output.count; i++)
      set_entry(
          dims, output.items[i],
          window_output(&window, i, dim_of(in, 0, input.items[i]), dim_of(in, 1, kernel.items[i])));
  return set_dims(in, 0, dims);
}

bool tf_infer_xla_reduce_window(Inference *in) {
  static const char *const names[] = {"window_strides", "padding", "base_dilations",
                                      "window_dilations"};
  Ints dims = dims_of(in, 0), sizes;
  XlaWindow window;
  if (!is_ranked(in, 0) || !infer_ints(in, 2, &sizes) || sizes.count != dims.count ||
      !read_window(in, dims.count, names, &window))
    return set_rank(in, 0, rank_of(in, 0));
  for (int i = 0; i < dims.count; i++)
    dims.items[i] = window_output(&window, i, dims.items[i], sizes.items[i]);
  return set_dims(in, 0, dims);
}

// The dimensions whose axes are in neither list.
static Ints dims_except(Inference *in, Ints dims, Ints a, Ints b) {
  Ints rest = {0};
  for (int i = 0; i < dims.count; i++)
    if (!ints_contain(a, i) && !ints_contain(b, i)) vec_push(in->scratch, &rest, dims.items[i]);
  return rest;
}

bool tf_infer_xla_dot(Inference *in) {
  if (!is_ranked(in, 0) || !is_ranked(in, 1)) return true;
  Xla__DotDimensionNumbers *numbers =
      dimension_numbers(in, &xla__dot_dimension_numbers__descriptor);
  if (!numbers) return false;
  Ints dims = {0}, batch = LISTED(numbers, lhs_batch_dimensions);
  FOR_EACH(axis, batch) vec_push(in->scratch, &dims, dim_of(in, 0, axis));
  vec_extend(in->scratch, &dims,
             dims_except(in, dims_of(in, 0), batch, LISTED(numbers, lhs_contracting_dimensions)));
  vec_extend(in->scratch, &dims,
             dims_except(in, dims_of(in, 1), LISTED(numbers, rhs_batch_dimensions),
                         LISTED(numbers, rhs_contracting_dimensions)));
  return set_dims(in, 0, dims);
}

bool tf_infer_xla_gather(Inference *in) {
  Ints sizes;
  if (!is_ranked(in, 1) || !infer_shape_operand(in, 2, &sizes) || sizes.count > MAX_TF_RANK)
    return true;
  Xla__GatherDimensionNumbers *numbers =
      dimension_numbers(in, &xla__gather_dimension_numbers__descriptor);
  if (!numbers) return false;
  Ints offsets = dims_except(in, sizes, LISTED(numbers, collapsed_slice_dims),
                             LISTED(numbers, operand_batching_dims));
  Ints dims = dims_except(in, dims_of(in, 1), INTS(numbers->index_vector_dim), NO_INTS);
  Ints offset_axes = LISTED(numbers, offset_dims);
  if (offset_axes.count != offsets.count) return op_error(in->op, "has wrong offset_dims");
  for (int i = 0; i < offsets.count; i++) {
    int64_t axis = offset_axes.items[i];
    if (axis < 0 || axis > dims.count) return invalid_axis(in, axis, dims.count + 1);
    dims = dims_splice(in->scratch, dims, (int)axis, 0, SUBLIST(offsets, i, 1));
  }
  return set_dims(in, 0, dims);
}

bool tf_infer_xla_reduce(Inference *in) {
  if (!is_ranked(in, 0)) return true;
  Ints axes = op_ints(in->scratch, in->op, "dimensions_to_reduce");
  return set_all_dims(in, dims_except(in, dims_of(in, 0), axes, NO_INTS));
}

bool tf_infer_xla_pad(Inference *in) {
  Ints dims = dims_of(in, 0), low, high, interior;
  if (!is_ranked(in, 0) || !infer_ints(in, 2, &low) || !infer_ints(in, 3, &high) ||
      !infer_ints(in, 4, &interior) || low.count != dims.count || high.count != dims.count ||
      interior.count != dims.count)
    return set_rank(in, 0, rank_of(in, 0));
  for (int i = 0; i < dims.count; i++)
    dims.items[i] = padded_length(dims.items[i], low.items[i], high.items[i], interior.items[i]);
  return set_dims(in, 0, dims);
}

bool tf_infer_from_third_operand(Inference *in) { return set_from_shape_operand(in, 0, 2); }

bool tf_infer_xla_random_bits(Inference *in) {
  return set_like(in, 0, operand_type(in->op, 1)) && set_from_shape_operand(in, 1, 2);
}

// The first operand, with the axis that `axis_operand` names forgotten.
static bool forget_axis(Inference *in, int axis_operand) {
  Ints dims = dims_of(in, 0);
  int64_t axis;
  if (!is_ranked(in, 0) || !infer_int(in, axis_operand, &axis))
    return set_rank(in, 0, rank_of(in, 0));
  if (axis < 0 || axis >= dims.count) return invalid_axis(in, axis, dims.count);
  dims.items[axis] = DYNAMIC;
  return set_dims(in, 0, dims);
}

bool tf_infer_xla_dynamic_dimension(Inference *in) { return forget_axis(in, 1); }

bool tf_infer_reduce_scatter(Inference *in) { return forget_axis(in, 2); }

bool tf_infer_all_to_all(Inference *in) {
  if (!is_ranked(in, 0)) return true;
  Ints dims = dims_of(in, 0);
  int64_t count = op_int(in->op, "split_count"), split = op_int(in->op, "split_dimension");
  int64_t concat = op_int(in->op, "concat_dimension");
  if (split != concat) {
    set_entry(dims, split, dim_divide(dim_of(in, 0, split), count));
    set_entry(dims, concat, dim_multiply(dim_of(in, 0, concat), count));
  }
  return set_dims(in, 0, dims);
}

// The number of shards along each axis. An empty list, or an axis of -1, means replicas.
static Ints shard_counts(Inference *in, int rank, int shards) {
  static const char *const names[] = {"partition_dims", "num_splits", "num_concats"};
  for (int i = 0; i < COUNT_OF(names); i++) {
    Ints counts = op_ints(in->scratch, in->op, names[i]);
    if (counts.count) return counts.count >= rank ? counts : unknown_dims(in, rank);
  }
  Ints counts = ints_filled(in->scratch, rank, 1);
  if (attr_decl(in->op->info, "partition_dim"))
    set_entry(counts, op_int(in->op, "partition_dim"), shards);
  return counts;
}

static Type resharded(Inference *in, Type type, bool is_split) {
  if (!type || !type_is_ranked(type)) return NULL;
  Op *op = in->op;
  Ints dims = ints_copy(in->scratch, type->dims), paddings = op_ints(in->scratch, op, "paddings");
  Ints counts = shard_counts(in, dims.count, is_split ? op->results.count : op->operands.count);
  for (int i = 0; i < dims.count; i++) {
    int64_t *dim = &dims.items[i], padding = i < paddings.count ? paddings.items[i] : 0;
    *dim = is_split ? dim_divide(dim_add(*dim, padding), counts.items[i])
                    : max_int(dim_multiply(*dim, counts.items[i]) - max_int(padding, 0), DYNAMIC);
  }
  return type_with_dims(type, dims);
}

bool tf_infer_split_into_shards(Inference *in) {
  Type whole = operand_type(in->op, 0);
  if (in->op->id == OP_TF_ReadVariableXlaSplitND) whole = tf_subtype(whole);
  Type shard = resharded(in, whole, true);
  for (int i = 0; i < in->op->results.count; i++) set_like(in, i, shard);
  return true;
}

bool tf_infer_join_shards(Inference *in) {
  Type shard = operand_type(in->op, 0);
  if (!tf_is_resource(shard)) return set_like(in, 0, resharded(in, shard, false));
  Type held = resharded(in, tf_subtype(shard), false);
  return set_like(in, 0, tf_with_subtypes(shard, held ? TYPES(held) : NO_TYPES));
}
