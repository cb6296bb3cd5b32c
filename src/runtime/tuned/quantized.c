// The kernel of convolutions and dense layers on 8-bit numbers.
#include "kernels/quantized.h"

#include <math.h>

#include "runtime/tuned/tuned.h"

// `count` numbers that the layer's type can hold.
static const int64_t *read_levels(Call *call, const char *name, int count) {
  Ints levels = param_ints(call->params, name);
  int least = call->in[0]->dtype == DT_U8 ? 0 : INT8_MIN;
  bool fits = levels.count == count;
  FOR_EACH(level, levels) fits &= level >= least && level <= least + UINT8_MAX;
  require(call, fits, "'%s' must have %d numbers that fit a byte", name, count);
  return levels.items;
}

static bool is_dense(const Call *call) { return call->in[LAYER_WEIGHTS]->shape.rank == 2; }

// All but its pointers.
static QuantizedLayer read_layer(Call *call) {
  DType dtype = call->in[0]->dtype;
  if (!is_bytes(call->in[0])) call_refuse_dtype(call, dtype);
  Ints filter = call_weights(call, LAYER_WEIGHTS, dtype);
  Ints dilations = param_ints(call->params, "dilations");
  const int64_t *dims = filter.items, *levels = read_levels(call, "levels", 5);
  int64_t groups = param_int(call->params, "groups");
  QuantizedLayer layer = {.is_unsigned = dtype == DT_U8,
                          .outputs_last = param_bool(call->params, "depthwise"),
                          .is_dilated = dilations.count > 1 && dilations.items[1] != 1,
                          .input_zero = (int)levels[0],
                          .weight_zero = (int)levels[1],
                          .output_zero = (int)levels[2],
                          .low = (int)levels[3],
                          .high = (int)levels[4]};
  if (is_dense(call) && groups == 1 && !layer.outputs_last)
    layer.shape = (FilterShape){1, 1, dims[1], dims[0], 1};
  else if (filter.count == 4 && layer.outputs_last)
    layer.shape = (FilterShape){dims[1], dims[2], 1, dims[3], groups};
  else if (filter.count == 4)
    layer.shape = (FilterShape){dims[1], dims[2], dims[3], dims[0], groups};
  require(call, layer.shape.groups > 0 && layer.shape.outputs % groups == 0,
          "a filter of shape %s does not fit the op", dims_text(filter).text);
  return layer;
}

static QuantizedSum read_sum(Call *call) {
  if (!residual_of(call)) return (QuantizedSum){0};
  const int64_t *levels = read_levels(call, "sum_levels", 4);
  const Param *factors = param_entry(call->params, "sum_factors");
  require(call, factors && factors->count == 2, "'sum_factors' must have 2 numbers");
  return (QuantizedSum){NULL,
                        (float)factors->items[0].real,
                        (float)factors->items[1].real,
                        (int)levels[0],
                        (int)levels[1],
                        (int)levels[2],
                        (int)levels[3]};
}

static void quantized_shape(Call *call) {
  FilterShape filter = read_layer(call).shape;
  read_sum(call);
  int64_t scales = dims_product(call_weights(call, LAYER_SCALE, DT_F64));
  require(call, scales == 1 || scales == filter.outputs,
          "there must be one multiplier, or one for each output");
  call_optional(call, LAYER_BIAS, DT_I32, filter.outputs);
  byte_layer_result(call, filter, is_dense(call));
}

static const double *read_multipliers(Call *call, int64_t outputs) {
  const Tensor *given = call->in[LAYER_SCALE];
  double *each = NEW_ARRAY(call->arena, double, outputs);
  for (int64_t i = 0, count = tensor_count(given); i < outputs; i++) {
    each[i] = ((const double *)given->data)[i % count];
    require(call, isfinite(each[i]) && each[i] >= 0, "a multiplier is negative or not finite");
  }
  return each;
}

// The weights stay as they are too, for the convolutions that the tuned levels leave alone.
static const void *prepare_quantized(Call *call) {
  call_expect_constant_weights(call);
  QuantizedConv *conv = NEW(call->arena, QuantizedConv);
  *conv = (QuantizedConv){.layer = read_layer(call), .sum = read_sum(call)};
  conv->layer.weights = call->in[LAYER_WEIGHTS]->data;
  conv->layer.multipliers = read_multipliers(call, conv->layer.shape.outputs);
  conv->layer.bias = optional_data(call->in[LAYER_BIAS]);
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
    if (state->runs.addend)
      conv->sum.residual = element_at(state->runs.addend, run * state->runs.residual);
    conv->output = element_at(call->out[0], run * state->runs.output);
    quantized_conv(call->cpu, conv, call->scratch);
  }
}

static void plan_quantized(Call *call) {
  Quantized state = {layer_runs(call), *(const QuantizedConv *)call->prepared};
  QuantizedConv *conv = &state.conv;
  FilterShape shape = conv->layer.shape;
  Ints x = dims_of(call->in[0]);
  if (is_dense(call)) {
    // The first axis stands apart, as a residual may need.
    int first = residual_of(call) != NULL;
    conv->input_shape =
        (ImageShape){first ? x.items[0] : 1, 1,
                     dims_product(SUBLIST(x, first, x.count - 1 - first)), shape.inputs};
    conv->output_shape = conv->input_shape;
    conv->output_shape.channels = shape.outputs;
    conv->y = conv->x = (Sliding){1, 1, 0};
  } else {
    conv->input_shape = image_of(x);
    conv->output_shape = image_of(dims_of(call->out[0]));
    call_check(call, resolve_windows(call->params, 0, shape.height, shape.width, conv->input_shape,
                                     &conv->output_shape, &conv->y, &conv->x, call_error(call)));
  }
  call->operations = conv_operations(conv->output_shape, shape);
  if (state.runs.count > 1) conv->input_shape.batch = conv->output_shape.batch = 1;
  call_step(call, quantized_step, KEEP(call, state), quantized_conv_scratch(call->cpu, conv));
}

const Kernel quantized_kernels[] = {
    {"exec.quantized_conv", quantized_shape, .plan = plan_quantized, prepare_quantized,
     .takes_unranked = true},
    {0},
};
