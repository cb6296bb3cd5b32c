// Shape functions of convolutions, pooling, normalisation, losses and recurrent cells.
#include "base/window.h"
#include "dialects/tf/data_format.h"
#include "dialects/tf/shapes/shapes.h"

// Each list has an entry for every axis of the image, or none.
typedef struct {
  int first_axis, axes; // The spatial ones.
  Ints sizes;           // Of the spatial axes only.
  Ints strides, dilations;
} Window;

static int64_t entry_or(Ints list, int index, int64_t fallback) {
  return index < list.count ? list.items[index] : fallback;
}

// Turns the image's spatial dimensions into those of the output.
static bool slide(Inference *in, const Window *window, Ints dims) {
  Padding padding;
  if (!padding_from_name(op_string(in->op, "padding"), &padding))
    return op_error(in->op, "has an unknown kind of padding");
  Ints pairs = op_ints(in->scratch, in->op, "explicit_paddings");
  for (int i = 0; i < window->axes; i++) {
    int at = window->first_axis + i;
    WindowAxis axis = {.input = dims.items[at],
                       .size = entry_or(window->sizes, i, DYNAMIC),
                       .stride = entry_or(window->strides, at, 0),
                       .dilation = entry_or(window->dilations, at, 1),
                       .padding = padding,
                       .pad_before = entry_or(pairs, 2 * at, 0),
                       .pad_after = entry_or(pairs, 2 * at + 1, 0)};
    Error error;
    if (!window_axis_resolve(&axis, &error)) return invalid(in, &error);
    dims.items[at] = axis.output;
  }
  return true;
}

static Window window_of(Inference *in, int axes, Ints sizes, const char *dilations) {
  return (Window){tf_spatial_axis(in->op, 0), axes, sizes, op_ints(in->scratch, in->op, "strides"),
                  op_ints(in->scratch, in->op, dilations)};
}

static bool is_vectorized(const Inference *in) {
  return str_is(op_string(in->op, "data_format"), "NCHW_VECT_C");
}

static bool convolve(Inference *in, int axes, const char *dilations, int64_t features) {
  int rank = axes + 2;
  if (is_vectorized(in)) return true;
  if (is_ranked(in, 0) && rank_of(in, 0) != rank) return invalid_rank(in, 0);
  Ints dims = dims_of_rank(in, 0, rank);
  if (!is_ranked(in, 1))
    return set_dims(in, 0,
                    dims_splice(in->scratch, unknown_dims(in, rank), 0, 1, INTS(dims.items[0])));
  Window window = window_of(in, axes, dims_of(in, 1), dilations);
  dims.items[tf_feature_axis(in->op, rank)] = features;
  return slide(in, &window, dims) && set_dims(in, 0, dims);
}

bool tf_infer_conv2d(Inference *in) { return convolve(in, 2, "dilations", dim_of(in, 1, 3)); }

bool tf_infer_conv3d(Inference *in) { return convolve(in, 3, "dilations", dim_of(in, 1, 4)); }

bool tf_infer_depthwise_conv2d(Inference *in) {
  int64_t channels = either_dim(dim_of(in, 1, 2), dim_of(in, 0, tf_feature_axis(in->op, 4)));
  return convolve(in, 2, "dilations", dim_multiply(channels, dim_of(in, 1, 3)));
}

bool tf_infer_dilation2d(Inference *in) {
  return convolve(in, 2, "rates", either_dim(dim_of(in, 1, 2), dim_of(in, 0, 3)));
}

// tf.Conv, whose strides and dilations count the batch dimensions as one.
bool tf_infer_conv(Inference *in) {
  if (!is_ranked(in, 0) || !is_ranked(in, 1)) return true;
  Ints dims = dims_of(in, 0);
  int axes = rank_of(in, 1) - 2, batch = dims.count - axes - 1;
  if (axes < 1 || batch < 1) return invalid_rank(in, 0);
  bool is_channels_first = str_is(op_string(in->op, "data_format"), "CHANNELS_FIRST");
  Window window = window_of(in, axes, dims_of(in, 1), "dilations");
  window.first_axis = is_channels_first ? 2 : 1;
  dims.items[is_channels_first ? batch : dims.count - 1] = dim_of(in, 1, -1);
  return slide(in, &window, dims_from(dims, batch - 1)) && set_dims(in, 0, dims);
}

// The sizes may name the spatial axes alone. The batch and the channels follow from the others.
static bool backprop_input(Inference *in, int rank, int64_t channels) {
  Ints sizes, dims = unknown_dims(in, rank);
  if (!infer_shape_operand(in, 0, &sizes)) sizes = NO_INTS;
  if (sizes.count == rank) {
    dims = sizes;
  } else if (sizes.count == rank - 2) {
    for (int i = 0; i < rank - 2; i++) dims.items[tf_spatial_axis(in->op, i)] = sizes.items[i];
    dims.items[tf_feature_axis(in->op, rank)] = channels;
  }
  dims.items[0] = either_dim(dims.items[0], dim_of(in, 2, 0));
  return set_dims(in, 0, dims);
}

bool tf_infer_conv2d_backprop_input(Inference *in) {
  return backprop_input(in, 4, dim_of(in, 1, 2));
}

bool tf_infer_conv3d_backprop_input(Inference *in) {
  return backprop_input(in, 5, dim_of(in, 1, 3));
}

bool tf_infer_from_second_operand(Inference *in) { return set_from_shape_operand(in, 0, 1); }

// The window has a size and a stride for every axis, the channels included.
static bool pool(Inference *in, Ints sizes, Ints strides) {
  if (is_vectorized(in)) return true;
  if (is_ranked(in, 0) && rank_of(in, 0) != sizes.count) return invalid_rank(in, 0);
  Ints dims = dims_of_rank(in, 0, sizes.count);
  Window window = {.axes = dims.count, .sizes = sizes, .strides = strides};
  return slide(in, &window, dims) && set_all_dims(in, dims);
}

bool tf_infer_pool(Inference *in) {
  return pool(in, op_ints(in->scratch, in->op, "ksize"), op_ints(in->scratch, in->op, "strides"));
}

bool tf_infer_max_pool_v2(Inference *in) {
  Ints sizes, strides;
  if (infer_ints(in, 1, &sizes) && infer_ints(in, 2, &strides)) return pool(in, sizes, strides);
  return is_vectorized(in) || set_rank(in, 0, 4);
}

bool tf_infer_like_third(Inference *in) { return set_like(in, 0, operand_type(in->op, 2)); }

bool tf_infer_fractional_pool(Inference *in) {
  Ints dims = dims_of_rank(in, 0, 4);
  Attrs ratios = op_attr(in->op, "pooling_ratio")->items;
  for (int i = 0; i < dims.count; i++) {
    float ratio = (float)ratios.items[i]->real;
    bool is_known = dims.items[i] >= 0 && dims.items[i] <= INT32_MAX && ratio >= 1;
    dims.items[i] = is_known ? (int64_t)((float)dims.items[i] / ratio) : DYNAMIC;
  }
  return set_by_signature(in, "->_,?") && set_dims(in, 0, dims);
}

bool tf_infer_patches(Inference *in) {
  Ints sizes = op_ints(in->scratch, in->op, "ksizes");
  int axes = in->op->id == OP_TF_ExtractVolumePatches ? 3 : 2;
  if (sizes.count != axes + 2) return op_error(in->op, "requires a size for each axis");
  Ints dims = dims_of_rank(in, 0, axes + 2);
  Window window = window_of(in, axes, SUBLIST(sizes, 1, axes), "rates");
  vec_last(dims) = dim_multiply(vec_last(dims), dims_product(window.sizes));
  return slide(in, &window, dims) && set_dims(in, 0, dims);
}

static int64_t channels_of(const Inference *in, int operand) {
  int rank = rank_of(in, operand);
  return rank < 2 ? DYNAMIC : dim_of(in, operand, tf_feature_axis(in->op, rank));
}

// The first operand, with what `channels` knows.
static bool set_with_channels(Inference *in, int64_t channels) {
  if (rank_of(in, 0) < 2) return set_like(in, 0, operand_type(in->op, 0));
  Ints dims = dims_of(in, 0);
  dims.items[tf_feature_axis(in->op, dims.count)] = either_dim(channels_of(in, 0), channels);
  return set_dims(in, 0, dims);
}

bool tf_infer_bias_add(Inference *in) { return set_with_channels(in, dim_of(in, 1, 0)); }

bool tf_infer_bias_add_grad(Inference *in) { return set_dims(in, 0, INTS(channels_of(in, 0))); }

// The sizes of the reserved spaces depend on the device, unless they hold the statistics.
bool tf_infer_batch_norm(Inference *in) {
  int64_t channels = either_dim(channels_of(in, 0), dim_of(in, 1, 0));
  for (int i = 1; i <= 4; i++) set_dims(in, i, INTS(channels));
  return set_with_channels(in, channels);
}

bool tf_infer_batch_norm_grad(Inference *in) {
  int64_t channels = either_dim(channels_of(in, 0), dim_of(in, 2, 0));
  for (int i = 1; i <= 4; i++) set_dims(in, i, INTS(i <= 2 ? channels : 0));
  return set_with_channels(in, channels);
}

bool tf_infer_cross_entropy(Inference *in) {
  Type both = type_broadcast(operand_type(in->op, 0), operand_type(in->op, 1));
  if (!both) return op_error(in->op, "requires features and labels to be broadcast compatible");
  int64_t batch = type_dim(both, -2);
  return set_dims(in, 0, INTS(batch)) && set_dims(in, 1, INTS(batch, type_dim(both, -1)));
}

bool tf_infer_sparse_cross_entropy(Inference *in) { return set_by_signature(in, "bc,b->b,bc"); }

bool tf_infer_ctc_loss(Inference *in) { return set_by_signature(in, "tbc,_,_,b->b,tbc"); }

bool tf_infer_ctc_greedy_decoder(Inference *in) { return set_by_signature(in, "?b?,b->?2,?,2,b1"); }

bool tf_infer_ctc_beam_search_decoder(Inference *in) {
  int paths = in->op->results.count / 3;
  for (int i = 0; i < paths; i++) {
    set_dims(in, i, INTS(DYNAMIC, 2));
    set_rank(in, paths + i, 1);
    set_dims(in, 2 * paths + i, INTS(2));
  }
  return set_dims(in, 3 * paths, INTS(dim_of(in, 0, 1), paths));
}

bool tf_infer_lstm_cell(Inference *in) { return set_by_signature(in, "b?,bc,bc->bc"); }

bool tf_infer_block_lstm(Inference *in) { return set_by_signature(in, "_,tb?,bc,bc->tbc"); }

bool tf_infer_block_lstm_grad(Inference *in) {
  for (int i = 0; i < in->op->results.count; i++) set_like(in, i, operand_type(in->op, i + 1));
  return true;
}

bool tf_infer_gru_cell(Inference *in) { return set_by_signature(in, "b?,bc->bc"); }
