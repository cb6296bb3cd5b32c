// The kernel of convolutions and dense layers on f32 whose weights stay integers.
#include "kernels/hybrid.h"

#include "runtime/state.h"
#include "runtime/tuned/tuned.h"

static bool is_dense(const Call *call) { return call->in[LAYER_WEIGHTS]->shape.rank == 2; }

// All but its pointers.
static HybridLayer read_layer(Call *call) {
  Ints dims = call_weights(call, LAYER_WEIGHTS, call->in[LAYER_WEIGHTS]->dtype);
  int64_t bits = param_int(call->params, "bits");
  require(call, bits == 8 || bits == 4 || bits == 2, "the weights must have 8, 4 or 2 bits");
  require(call, is_bytes(call->in[LAYER_WEIGHTS]) && (dims.count == 2 || dims.count == 4),
          "the weights must be bytes, of rank 2 or 4");
  HybridLayer layer = {{1, 1, vec_last(dims) * 8 / bits, dims.items[0], 1}, .bits = (int)bits};
  if (!is_dense(call)) layer.shape.height = dims.items[1], layer.shape.width = dims.items[2];
  if (param_entry(call->params, "asymmetric"))
    layer.rounding = param_bool(call->params, "asymmetric") ? INPUT_ASYMMETRIC : INPUT_SYMMETRIC;
  int64_t depth = hybrid_depth(&layer);
  require(call, depth <= MAX_HYBRID_DEPTH, "an output may have up to %d weights", MAX_HYBRID_DEPTH);

  bool has_blocks = call->in[LAYER_SCALE]->dtype == DT_F16;
  Ints scales = call_weights(call, LAYER_SCALE, has_blocks ? DT_F16 : DT_F32);
  require(call, scales.count == 1 + has_blocks && scales.items[0] == layer.shape.outputs,
          "there must be a scale for each output, or for each of its blocks");
  require(call, !has_blocks || bits < 8, "weights of 8 bits cannot have blocks");
  if (has_blocks) layer.block_size = depth / scales.items[1];
  require(call,
          !has_blocks ||
              (depth % scales.items[1] == 0 && layer.block_size % HYBRID_BLOCK_UNIT == 0),
          "the blocks must have a multiple of %d weights", HYBRID_BLOCK_UNIT);

  Ints zero_points = param_ints(call->params, "zero_points");
  bool is_weight_only = layer.rounding == INPUT_FLOAT;
  require(call,
          !zero_points.count ||
              (is_weight_only && !has_blocks && zero_points.count == layer.shape.outputs),
          "only a weight-only layer without blocks can have zero points, one for each output");
  require(call, !is_weight_only || (is_dense(call) && !param_bool(call->params, "gated")),
          "a weight-only layer must be dense, and have no gate");
  layer.zero_points = zero_points.count ? zero_points.items : NULL;
  return layer;
}

static void hybrid_shape(Call *call) {
  FilterShape filter = read_layer(call).shape;
  call_expect_dtype(call, 0, DT_F32);
  call_activation(call, call->params);
  call_optional(call, LAYER_BIAS, DT_F32, filter.outputs);
  byte_layer_result(call, filter, is_dense(call));
}

// Once for all the instructions that ask alike.
static const void *packed_weights(Call *call, const HybridLayer *layer) {
  int64_t key[] = {(intptr_t)layer->weights,
                   (intptr_t)call->in[LAYER_SCALE]->data,
                   layer->bits,
                   layer->shape.outputs,
                   hybrid_depth(layer),
                   layer->block_size,
                   layer->rounding == INPUT_FLOAT};
  Buffer name = {.arena = call->arena};
  buffer_append(&name, (Str){(char *)key, sizeof key});
  if (layer->zero_points)
    buffer_append(&name, (Str){(char *)layer->zero_points, layer->shape.outputs * sizeof(int64_t)});
  StrMap *packed = &call->program->packed_filters;
  void *memory = strmap_get(packed, buffer_str(&name));
  if (memory) return memory;
  memory = arena_alloc_data(call->arena, hybrid_packed_size(call->cpu, layer));
  hybrid_pack(call->cpu, layer, memory);
  strmap_put(packed, buffer_str(&name), memory);
  return memory;
}

static const void *prepare_hybrid(Call *call) {
  call_expect_constant_weights(call);
  HybridConv conv = {.layer = read_layer(call),
                     .epilogue = call_epilogue(call, call->params, LAYER_WEIGHTS),
                     .is_gated = param_bool(call->params, "gated")};
  conv.layer.weights = call->in[LAYER_WEIGHTS]->data;
  conv.layer.scales = call->in[LAYER_SCALE]->data;
  conv.layer.block_scales = call->in[LAYER_SCALE]->data;
  if (is_tuned(call->cpu)) {
    conv.packed = packed_weights(call, &conv.layer);
    call_packed(call, LAYER_WEIGHTS);
    call_packed(call, LAYER_SCALE);
  }
  return KEEP(call, conv);
}

typedef struct {
  Runs runs;
  HybridConv conv;
} Hybrid;

static void hybrid_step(Call *call) {
  Hybrid *state = call->state;
  HybridConv *conv = &state->conv;
  for (int64_t run = 0; run < state->runs.count; run++) {
    bind_run(call, state->runs, run, &conv->input, &conv->epilogue, &conv->output);
    hybrid_conv(call->cpu, conv, call->scratch);
  }
}

static void plan_hybrid(Call *call) {
  Hybrid state = {layer_runs(call), *(const HybridConv *)call->prepared};
  HybridConv *conv = &state.conv;
  FilterShape shape = conv->layer.shape;
  if (is_dense(call)) {
    int64_t rows = tensor_count(call->out[0]) / state.runs.count / shape.outputs;
    conv->input_shape = (ImageShape){rows, 1, 1, shape.inputs};
    conv->output_shape = (ImageShape){rows, 1, 1, shape.outputs};
    conv->y = conv->x = (Sliding){1, 1, 0};
  } else {
    conv->input_shape = image_of(dims_of(call->in[0]));
    if (state.runs.count > 1) conv->input_shape.batch = 1;
    conv->output_shape = (ImageShape){conv->input_shape.batch, .channels = shape.outputs};
    call_check(call, resolve_windows(call->params, 0, shape.height, shape.width, conv->input_shape,
                                     &conv->output_shape, &conv->y, &conv->x, call_error(call)));
  }
  call->operations = (double)state.runs.count * conv_operations(conv->output_shape, shape);
  call_step(call, hybrid_step, KEEP(call, state), hybrid_conv_scratch(call->cpu, conv));
}

const Kernel hybrid_kernels[] = {
    {"exec.hybrid_conv", hybrid_shape, .plan = plan_hybrid, prepare_hybrid, .takes_unranked = true},
    {0},
};
