// The kernel of convolutions and dense layers on 8-bit numbers.
#include "kernels/quantized.h"

#include <math.h>

#include "runtime/tuned/tuned.h"

// Whether the attribute has `count` numbers that the filter's type can hold.
static bool read_levels(Call *call, const char *name, int count, bool is_unsigned, int *levels) {
  Ints list = op_ints(call->arena, call->op, name);
  int least = is_unsigned ? 0 : INT8_MIN;
  for (int i = 0; i < count; i++) {
    if (list.count != count || list.items[i] < least || list.items[i] > least + UINT8_MAX)
      return false;
    levels[i] = (int)list.items[i];
  }
  return true;
}

static bool read_filter(Call *call, QuantizedLayer *layer) {
  Attr filter = op_attr(call->op, "filter");
  Tensor weights;
  if (!attr_is(filter, ATTR_DENSE) ||
      !dense_to_tensor(call->arena, filter, &weights, &(Error){0}) ||
      (weights.dtype != DT_I8 && weights.dtype != DT_U8) || !tensor_count(&weights))
    return false;
  const int64_t *dims = weights.shape.dims, groups = op_int(call->op, "groups");
  layer->weights = weights.data;
  layer->is_unsigned = weights.dtype == DT_U8;
  layer->outputs_last = op_bool(call->op, "depthwise");
  Ints dilations = op_ints(call->arena, call->op, "dilations");
  layer->is_dilated = dilations.count > 1 && dilations.items[1] != 1;
  if (weights.shape.rank == 2 && groups == 1 && !layer->outputs_last)
    layer->shape = (FilterShape){1, 1, dims[1], dims[0], 1};
  else if (weights.shape.rank == 4 && layer->outputs_last)
    layer->shape = (FilterShape){dims[1], dims[2], 1, dims[3], groups};
  else if (weights.shape.rank == 4)
    layer->shape = (FilterShape){dims[1], dims[2], dims[3], dims[0], groups};
  return layer->shape.groups > 0 && layer->shape.outputs % groups == 0;
}

static bool read_layer(Call *call, QuantizedLayer *layer) {
  int levels[5];
  Attr multipliers = op_attr(call->op, "multipliers");
  if (!read_filter(call, layer) || !read_levels(call, "levels", 5, layer->is_unsigned, levels) ||
      !attr_is(multipliers, ATTR_DENSE) || dense_dtype(multipliers) != DT_F64 ||
      (dense_count(multipliers) != 1 && dense_count(multipliers) != layer->shape.outputs))
    return false;
  layer->input_zero = levels[0], layer->weight_zero = levels[1], layer->output_zero = levels[2];
  layer->low = levels[3], layer->high = levels[4];
  double *each = NEW_ARRAY(call->arena, double, layer->shape.outputs);
  for (int64_t i = 0; i < layer->shape.outputs; i++) {
    each[i] = dense_float(multipliers, i % dense_count(multipliers));
    if (!isfinite(each[i]) || each[i] < 0) return false;
  }
  layer->multipliers = each;
  Tensor bias;
  bool fits = read_constant(call, op_attr(call->op, "bias"), DT_I32, layer->shape.outputs, &bias);
  layer->bias = bias.data;
  return fits;
}

const void *prepare_quantized_conv(Call *call) {
  QuantizedConv *conv = NEW(call->arena, QuantizedConv);
  if (!read_layer(call, &conv->layer)) return NULL;
  if (call->in_count > 1) {
    int levels[4];
    const float *factors;
    if (!read_levels(call, "sum_levels", 4, conv->layer.is_unsigned, levels) ||
        !read_floats(call, op_attr(call->op, "sum_factors"), 2, &factors) || !factors)
      return NULL;
    conv->sum =
        (QuantizedSum){NULL, factors[0], factors[1], levels[0], levels[1], levels[2], levels[3]};
  }
  void *packed = arena_alloc_data(call->arena, quantized_packed_size(call->cpu, &conv->layer));
  quantized_pack(call->cpu, &conv->layer, packed);
  conv->packed = packed;
  return conv;
}

typedef struct {
  Runs runs;
  QuantizedConv conv;
} Quantized;

static void quantized_step(Call *call) {
  Quantized *state = call->state;
  QuantizedConv *conv = &state->conv;
  for (int64_t run = 0; run < state->runs.count; run++) {
    conv->input = element_at(call->in[0], run * state->runs.input);
    if (call->in_count > 1)
      conv->sum.residual = element_at(call->in[1], run * state->runs.residual);
    conv->output = element_at(call->out[0], run * state->runs.output);
    quantized_conv(call->cpu, conv, call->scratch);
  }
}

void fused_quantized_conv(Call *call) {
  require(call, call->prepared, "the op's attributes are malformed");
  QuantizedConv conv = *(const QuantizedConv *)call->prepared;
  FilterShape shape = conv.layer.shape;
  DType dtype = call_common_dtype(call, 0, call->in_count);
  if (dtype != (conv.layer.is_unsigned ? DT_U8 : DT_I8)) call_refuse_dtype(call, dtype);
  bool is_dense = op_attr(call->op, "filter")->type->rank == 2;
  Ints x = dims_of(is_dense ? call_min_rank(call, 0, call->in_count) : call_ranked(call, 0, 4));
  call_same_dims(call, INTS(vec_last(x)), INTS(shape.inputs * shape.groups));

  Ints dims = dims_splice(call->arena, x, x.count - 1, 1, INTS(shape.outputs));
  if (is_dense) {
    // The first axis stands apart, as a residual may need.
    int first = call->in_count > 1;
    conv.input_shape =
        (ImageShape){first ? x.items[0] : 1, 1,
                     dims_product(SUBLIST(x, first, x.count - 1 - first)), shape.inputs};
    conv.output_shape = conv.input_shape;
    conv.output_shape.channels = shape.outputs;
    conv.y = conv.x = (Sliding){1, 1, 0};
  } else {
    conv.input_shape = image_of(x);
    conv.output_shape = image_of(dims);
    call_check(call, resolve_windows(call->arena, call->op->attrs, 0, shape.height, shape.width,
                                     conv.input_shape, &conv.output_shape, &conv.y, &conv.x,
                                     call_error(call)));
    dims.items[1] = conv.output_shape.height, dims.items[2] = conv.output_shape.width;
  }
  Quantized state = {.conv = conv};
  if (!plan_runs(call, dims, &state.runs)) return;
  call->operations = conv_operations(conv.output_shape, shape);
  if (state.runs.count > 1) state.conv.input_shape.batch = state.conv.output_shape.batch = 1;
  call_step(call, quantized_step, KEEP(call, state),
            quantized_conv_scratch(call->cpu, &state.conv));
}
