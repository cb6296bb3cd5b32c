// The kernels of fused convolutions and dense layers.
//
// Preparing packs the weights, with the scale folded in, into the form that suits the sizes which
// the IR leads one to expect. Planning adds the real sizes. The bias, the residual and the
// activation are the epilogue of the product, and are applied while its sums are in cache.
#include <float.h>
#include <math.h>

#include "kernels/matmul.h"
#include "kernels/routines.h"
#include "kernels/stack.h"
#include "runtime/reference/numbers.h"
#include "runtime/reference/window.h"
#include "runtime/state.h"
#include "runtime/tuned/tuned.h"

enum { TYPICAL_SIDE = 32 }; // Stands for an unknown height or width in the choice of a form.

// What all layers share.

Ints call_weights(Call *call, int operand, DType dtype) {
  const Tensor *weights = call->in[operand];
  call_expect_dtype(call, operand, dtype);
  require(call, is_static_tensor(weights) && tensor_count(weights),
          "the weights must have a static shape, and not be empty");
  return dims_of(weights);
}

void call_optional(Call *call, int operand, DType dtype, int64_t count) {
  const Tensor *tensor = call->in[operand];
  call_expect_dtype(call, operand, dtype);
  require(call,
          is_static_tensor(tensor) &&
              (!tensor_count(tensor) || dims_compatible(tensor_count(tensor), count)),
          "operand %d must have %lld elements, or none", operand, (long long)count);
}

void call_expect_constant_weights(Call *call) {
  for (int i = LAYER_WEIGHTS; i < call->in_count - (residual_of(call) != NULL); i++)
    require(call, call->in[i]->data, "operand %d of %s must be a constant", i, call->name);
}

void layer_result(Call *call, Ints sums) {
  const Tensor *residual = residual_of(call);
  if (residual) {
    call_expect_dtype(call, call->in_count - 1, call->in[0]->dtype);
    Ints other = call_ranked(call, call->in_count - 1, sums.count);
    call_same_dims(call, SUBLIST(sums, 1, sums.count - 1), SUBLIST(other, 1, other.count - 1));
    sums = call_broadcast_dims(call, sums, other);
  }
  call_result(call, 0, call->in[0]->dtype, sums);
}

void byte_layer_result(Call *call, FilterShape filter, bool is_dense) {
  if (!is_dense) {
    layer_result(call, convolved_image(call, call->params, call_ranked(call, 0, 4), filter));
  } else if (is_ranked_tensor(call->in[0])) {
    Ints x = call_min_rank(call, 0, 1 + (residual_of(call) != NULL));
    call_same_dims(call, INTS(vec_last(x)), INTS(filter.inputs));
    layer_result(call, dims_splice(call->arena, x, x.count - 1, 1, INTS(filter.outputs)));
  }
}

Runs layer_runs(const Call *call) {
  const Tensor *x = call->in[0], *residual = residual_of(call), *result = call->out[0];
  if (!residual || residual->shape.dims[0] == x->shape.dims[0]) return (Runs){residual, .count = 1};
  int64_t count = result->shape.dims[0], size = tensor_count(result) / count;
  return x->shape.dims[0] == 1 ? (Runs){residual, count, 0, size, size}
                               : (Runs){residual, count, tensor_count(x) / count, 0, size};
}

static const float *widened_weights(const Cpu *cpu, Arena *arena, const Tensor *weights) {
  Tensor wide = {DT_F32, weights->shape,
                 arena_alloc_data(arena, tensor_count(weights) * sizeof(float))};
  if (is_tuned(cpu))
    find_cast(cpu->isa, DT_F32, weights->dtype)(tensor_count(weights), wide.data, weights->data,
                                                NULL, NULL);
  else
    convert_elements(&wide, weights);
  return wide.data;
}

Filter packed_filter(Call *call, FilterSource source, const Tensor *weights) {
  FilterShape shape = source.shape;
  int64_t key[] = {(intptr_t)weights->data,
                   weights->dtype,
                   (intptr_t)source.scale,
                   shape.height,
                   shape.width,
                   shape.inputs,
                   shape.outputs,
                   shape.groups,
                   source.output_stride,
                   source.form};
  StrMap *packed = &call->program->packed_filters;
  const Filter *earlier = strmap_get(packed, (Str){(char *)key, sizeof key});
  if (earlier) return *earlier;
  void *memory = arena_alloc_data(call->arena, filter_packed_size(call->cpu, shape, source.form));
  Arena *scratch = arena_create(call->arena);
  source.data = is_f32(weights) ? weights->data : widened_weights(call->cpu, scratch, weights);
  Filter filter = filter_pack(call->cpu, &source, memory);
  arena_destroy(scratch);
  strmap_put(packed, (Str){KEEP(call, key), sizeof key}, KEEP(call, filter));
  return filter;
}

// Layers on f32. `weights` is the position of that operand, which the scale and the bias follow.

static void check_epilogue(Call *call, const Param *params, int weights, int64_t channels) {
  call_activation(call, params);
  for (int i = 1; i < LAYER_CONSTANTS; i++) call_optional(call, weights + i, DT_F32, channels);
}

Epilogue call_epilogue(Call *call, const Param *params, int weights) {
  Activation activation = call_activation(call, params);
  if (param_bool(params, "saturate") && activation.kind <= ACTIVATION_CLAMP) {
    if (!activation.kind) activation = (Activation){ACTIVATION_CLAMP, -FLT_MAX, FLT_MAX, 0};
    activation.low = fmaxf(activation.low, -FLT_MAX);
    activation.high = fminf(activation.high, FLT_MAX);
  }
  return (Epilogue){optional_data(call->in[weights + 2]), NULL, activation};
}

static Ints float_weights(Call *call, int operand) {
  DType dtype = call->in[operand]->dtype;
  return call_weights(call, operand, is_half(dtype) ? dtype : DT_F32);
}

// Weights of a half type stay so, unless a scale would round them again, or another form is
// quicker. `conv` has the expected sizes.
static Filter pack_weights(Call *call, int weights, FilterSource source, const ConvF32 *conv) {
  DType dtype = call->in[weights]->dtype;
  Cpu cpu = *call->cpu;
  source.scale = optional_data(call->in[weights + 1]);
  cpu.uses_bf16 |= dtype == DT_BF16 && !source.scale && isa_has_bf16(cpu.isa);
  if (conv) source.form = conv_f32_best_form(&cpu, conv);
  if (dtype == DT_F16 && !source.scale && source.form == FILTER_DIRECT && source.shape.groups == 1)
    source.form = FILTER_F16;
  Filter filter = packed_filter(call, source, call->in[weights]);
  call_packed(call, weights);
  return filter;
}

void bind_run(const Call *call, Runs runs, int64_t run, const float **input, Epilogue *epilogue,
              float **output) {
  *input = (const float *)call->in[0]->data + run * runs.input;
  if (runs.addend) epilogue->residual = (const float *)runs.addend->data + run * runs.residual;
  *output = (float *)call->out[0]->data + run * runs.output;
}

// Convolutions. One by itself is a stack of one.

static int conv_count(const Call *call) { return (call->in_count - 1) / LAYER_CONSTANTS; }
static int filter_operand(int conv) { return LAYER_WEIGHTS + conv * LAYER_CONSTANTS; }

static const Param *conv_params(const Call *call, int conv) {
  const Param *layers = param_entry(call->params, "layers");
  return layers ? &layers->items[conv] : call->params;
}

static FilterShape filter_shape(Call *call, int conv) {
  const Param *params = conv_params(call, conv);
  float_weights(call, filter_operand(conv));
  bool outputs_first = param_bool(params, "transposed");
  const int64_t *dims = call_ranked(call, filter_operand(conv), 4).items + outputs_first;
  FilterShape shape = {dims[0], dims[1], dims[2], dims[outputs_first ? -1 : 3],
                       param_int(params, "groups")};
  require(call, shape.groups > 0 && shape.outputs % shape.groups == 0,
          "the filter's outputs do not divide into its groups");
  return shape;
}

Ints convolved_image(Call *call, const Param *params, Ints image, FilterShape filter) {
  int64_t channels = filter.inputs * filter.groups;
  require(call, dims_compatible(image.items[3], channels),
          "the image has %lld channels, but the filter takes %lld", (long long)image.items[3],
          (long long)channels);
  Ints sides =
      call_windows(call, params, SUBLIST(image, 1, 2), INTS(filter.height, filter.width)).output;
  return ints_copy(call->arena,
                   INTS(image.items[0], sides.items[0], sides.items[1], filter.outputs));
}

static void convs_shape(Call *call) {
  const Param *layers = param_entry(call->params, "layers");
  int count = conv_count(call);
  require(call,
          count && count <= STACK_MAX_CONVS && count == (layers ? layers->count : 1) &&
              call->in_count <= filter_operand(count) + 1,
          "a stack has from 1 to %d layers, and three constants for each", STACK_MAX_CONVS);
  call_expect_dtype(call, 0, DT_F32);
  Ints image = call_ranked(call, 0, 4);
  for (int i = 0; i < count; i++) {
    FilterShape filter = filter_shape(call, i);
    check_epilogue(call, conv_params(call, i), filter_operand(i), filter.outputs);
    image = convolved_image(call, conv_params(call, i), image, filter);
    call_check(call, open_shape_from_dims(image, &(Shape){0}, call_error(call)));
  }
  layer_result(call, image);
}

static bool place_conv(const Param *params, ImageShape input, ConvF32 *conv, Error *error) {
  FilterShape shape = conv->filter.shape;
  conv->input_shape = input;
  conv->output_shape = (ImageShape){input.batch, .channels = shape.outputs};
  return resolve_windows(params, 0, shape.height, shape.width, input, &conv->output_shape, &conv->y,
                         &conv->x, error);
}

// A type may claim any size. Past a few thousand, more of it does not change the best form.
static int64_t expected_size(const Tensor *x, int axis, int64_t typical) {
  bool is_known = is_ranked_tensor(x) && x->shape.dims[axis] != DYNAMIC;
  return is_known ? min_int(x->shape.dims[axis], 1 << 12) : typical;
}

static const void *prepare_convs(Call *call) {
  const Tensor *x = call->in[0];
  call_expect_constant_weights(call);
  ImageShape image = {max_int(expected_size(x, 0, 1), 1), expected_size(x, 1, TYPICAL_SIDE),
                      expected_size(x, 2, TYPICAL_SIDE), 0};
  StackF32 *stack = NEW(call->arena, StackF32);
  stack->count = conv_count(call);
  for (int i = 0; i < stack->count; i++) {
    const Param *params = conv_params(call, i);
    ConvF32 *conv = &stack->convs[i];
    FilterShape shape = conv->filter.shape = filter_shape(call, i);
    FilterSource source =
        (param_bool(params, "transposed") ? filter_ohwi : filter_hwio)(shape, NULL);
    image.channels = shape.inputs * shape.groups;
    bool is_placed = place_conv(params, image, conv, &(Error){0});
    if (is_placed) image = conv->output_shape;
    conv->filter = pack_weights(call, filter_operand(i), source, is_placed ? conv : NULL);
    conv->epilogue = call_epilogue(call, params, filter_operand(i));
  }
  return stack;
}

typedef struct {
  Runs runs;
  StackF32 stack;
} Convs;

static void convs_step(Call *call) {
  Convs *state = call->state;
  ConvF32 *first = state->stack.convs, *last = first + state->stack.count - 1;
  for (int64_t run = 0; run < state->runs.count; run++) {
    bind_run(call, state->runs, run, &first->input, &last->epilogue, &last->output);
    stack_f32(call->cpu, &state->stack, call->scratch);
  }
}

static void plan_convs(Call *call) {
  Convs state = {layer_runs(call), *(const StackF32 *)call->prepared};
  ImageShape image = image_of(dims_of(call->in[0]));
  if (state.runs.count > 1) image.batch = 1;
  for (int i = 0; i < state.stack.count; i++) {
    ConvF32 *conv = &state.stack.convs[i];
    call_check(call, place_conv(conv_params(call, i), image, conv, call_error(call)));
    image = conv->output_shape;
    call->operations += (double)state.runs.count * conv_operations(image, conv->filter.shape);
  }
  call_step(call, convs_step, KEEP(call, state), stack_f32_scratch(call->cpu, &state.stack));
}

// Dense layers.

// The dimensions of the weights, in their two halves.
typedef struct {
  Ints depth, columns;
} DenseShape;

static DenseShape split_weights(Call *call) {
  Ints dims = float_weights(call, LAYER_WEIGHTS);
  int64_t depth_rank = param_int(call->params, "depth_rank");
  require(call, depth_rank >= 1 && depth_rank <= dims.count, "depth_rank is out of range");
  int column_rank = dims.count - (int)depth_rank;
  bool transposed = param_bool(call->params, "transposed");
  return (DenseShape){SUBLIST(dims, transposed ? column_rank : 0, (int)depth_rank),
                      SUBLIST(dims, transposed ? 0 : depth_rank, column_rank)};
}

static void dense_shape(Call *call) {
  DenseShape weights = split_weights(call);
  check_epilogue(call, call->params, LAYER_WEIGHTS, dims_product(weights.columns));
  call_expect_dtype(call, 0, DT_F32);
  if (!is_ranked_tensor(call->in[0])) return;
  Ints x = call_min_rank(call, 0, weights.depth.count + (residual_of(call) != NULL));
  Ints rows = SUBLIST(x, 0, x.count - weights.depth.count);
  for (int i = 0; i < weights.depth.count; i++)
    require(call, dims_compatible(x.items[rows.count + i], weights.depth.items[i]),
            "an operand of shape %s cannot be multiplied by weights that take %s",
            dims_text(x).text, dims_text(weights.depth).text);
  layer_result(call, dims_concat(call->arena, rows, weights.columns));
}

static const void *prepare_dense(Call *call) {
  call_expect_constant_weights(call);
  DenseShape weights = split_weights(call);
  int64_t columns = dims_product(weights.columns);
  FilterSource source = filter_matrix(dims_product(weights.depth), columns,
                                      param_bool(call->params, "transposed"), NULL);
  Sliding plain = {1, 1, 0};
  ConvF32 like = {
      .output_shape = {1, 1, TYPICAL_SIDE, columns}, plain, plain, .filter.shape = source.shape};
  DenseF32 dense = {.filter = pack_weights(call, LAYER_WEIGHTS, source, &like),
                    .epilogue = call_epilogue(call, call->params, LAYER_WEIGHTS)};
  return KEEP(call, dense);
}

typedef struct {
  Runs runs;
  DenseF32 dense;
} Dense;

static void dense_step(Call *call) {
  Dense *state = call->state;
  DenseF32 *dense = &state->dense;
  for (int64_t run = 0; run < state->runs.count; run++) {
    bind_run(call, state->runs, run, &dense->input, &dense->epilogue, &dense->output);
    dense_f32(call->cpu, dense);
    dense->backwards = !dense->backwards;
  }
}

static void plan_dense(Call *call) {
  Dense state = {layer_runs(call), *(const DenseF32 *)call->prepared};
  FilterShape shape = state.dense.filter.shape;
  state.dense.rows = tensor_count(call->out[0]) / state.runs.count / shape.outputs;
  call->operations = 2 * (double)tensor_count(call->out[0]) * (double)shape.inputs;
  call_step(call, dense_step, KEEP(call, state), 0);
}

const Kernel layer_kernels[] = {
    {"exec.fused_conv", convs_shape, .plan = plan_convs, prepare_convs, .takes_unranked = true},
    {"exec.conv_stack", convs_shape, .plan = plan_convs, prepare_convs, .takes_unranked = true},
    {"exec.fused_dense", dense_shape, .plan = plan_dense, prepare_dense, .takes_unranked = true},
    {0},
};
