// The kernels of the fused convolutions, dense layers and layer normalisation.
#include <float.h>
#include <math.h>

#include "dialects/exec/fused.h"
#include "kernels/matmul.h"
#include "kernels/rows.h"
#include "kernels/stack.h"
#include "runtime/tuned/tuned.h"

enum { TYPICAL_SIDE = 32 }; // Stands for an unknown height or width in the choice of a form.

static void require_prepared(Call *call) {
  require(call, call->prepared, "the op's attributes are malformed");
  for (int i = 0; i < call->in_count; i++)
    if (!is_f32(call->in[i])) call_refuse_dtype(call, call->in[i]->dtype);
}

static bool are_weights(Attr attr) {
  return attr_is(attr, ATTR_DENSE) && dense_dtype(attr) == DT_F32 && dense_count(attr) > 0;
}

static bool read_epilogue(Call *call, Attr attrs, int64_t channels, Epilogue *epilogue) {
  Activation *activation = &epilogue->activation;
  if (!activation_read(dict_get(attrs, "activation"), activation)) return false;
  if (attr_is_true(dict_get(attrs, "saturate")) && activation->kind <= ACTIVATION_CLAMP) {
    if (!activation->kind) *activation = (Activation){ACTIVATION_CLAMP, -FLT_MAX, FLT_MAX, 0};
    activation->low = fmaxf(activation->low, -FLT_MAX);
    activation->high = fminf(activation->high, FLT_MAX);
  }
  return read_floats(call, dict_get(attrs, "bias"), channels, &epilogue->bias);
}

bool plan_runs(Call *call, Ints dims, Runs *runs) {
  *runs = (Runs){.count = 1};
  if (call->in_count > 1 && !ints_equal(dims, dims_of(call->in[1]))) {
    Ints other = dims_of(call->in[1]), whole = call_broadcast_dims(call, dims, other);
    require(call,
            dims.count && dims.count == other.count &&
                ints_equal(SUBLIST(dims, 1, dims.count - 1), SUBLIST(other, 1, other.count - 1)),
            "the shapes %s and %s differ", dims_text(dims).text, dims_text(other).text);
    int64_t size = dims_product(SUBLIST(dims, 1, dims.count - 1));
    *runs =
        dims.items[0] == 1
            ? (Runs){whole.items[0], 0, size, size}
            : (Runs){whole.items[0], dim_divide(tensor_count(call->in[0]), dims.items[0]), 0, size};
    dims = whole;
  }
  call_result(call, 0, call->in[0]->dtype, dims);
  return tensor_count(call->out[0]) > 0;
}

static void bind_run(const Call *call, Runs runs, int64_t run, const float **input,
                     Epilogue *epilogue, float **output) {
  *input = (const float *)call->in[0]->data + run * runs.input;
  if (call->in_count > 1)
    epilogue->residual = (const float *)call->in[1]->data + run * runs.residual;
  *output = (float *)call->out[0]->data + run * runs.output;
}

// The attributes of each convolution.
static Attrs layers_of(const Op *op) {
  if (op->id == OP_EXEC_conv_stack) return op_attr(op, "layers")->items;
  return (Attrs){(Attr *)&op->attrs, 1, 0};
}

static bool resolve_conv(Arena *arena, Attr layer, ImageShape input, ConvF32 *conv, Error *error) {
  FilterShape shape = conv->filter.shape;
  if (input.channels != shape.inputs * shape.groups)
    return fail(error, "the image has %lld channels, but the filter takes %lld",
                (long long)input.channels, (long long)shape.inputs * shape.groups);
  conv->input_shape = input;
  conv->output_shape = (ImageShape){input.batch, .channels = shape.outputs};
  return resolve_windows(arena, layer, 0, shape.height, shape.width, input, &conv->output_shape,
                         &conv->y, &conv->x, error);
}

// `image` is what the types lead one to expect, and becomes the same for the next convolution.
static bool prepare_conv(Call *call, Attr layer, ImageShape *image, ConvF32 *conv) {
  if (!attr_is(layer, ATTR_DICT)) return false;
  Attr filter = dict_get(layer, "filter"), groups = dict_get(layer, "groups");
  if (!are_weights(filter) || filter->type->rank != 4 || !groups || groups->integer < 1)
    return false;
  Attr transposed = dict_get(layer, "transposed");
  bool outputs_first = transposed && transposed->integer;
  const int64_t *dims = filter->type->dims.items + outputs_first;
  FilterShape shape = conv->filter.shape =
      (FilterShape){dims[0], dims[1], dims[2], dims[outputs_first ? -1 : 3], groups->integer};
  if (shape.outputs % shape.groups) return false;
  FilterSource layout = (outputs_first ? filter_ohwi : filter_hwio)(shape, NULL);
  image->channels = shape.inputs * shape.groups;
  if (resolve_conv(call->arena, layer, *image, conv, &(Error){0})) {
    layout.form = conv_f32_best_form(call->cpu, conv);
    *image = conv->output_shape;
  }
  conv->filter = packed_weights(call, filter, dict_get(layer, "scale"), layout);
  return conv->filter.data && read_epilogue(call, layer, shape.outputs, &conv->epilogue);
}

// A type may claim any size. Past a few thousand, more of it does not change the best form.
static int64_t expected_size(Type type, int axis, int64_t typical) {
  return type_dim(type, axis) == DYNAMIC ? typical : min_int(type_dim(type, axis), 1 << 12);
}

const void *prepare_convs(Call *call) {
  Attrs layers = layers_of(call->op);
  if (!layers.count || layers.count > STACK_MAX_CONVS) return NULL;
  Type type = operand_type(call->op, 0);
  ImageShape image = {max_int(expected_size(type, 0, 1), 1), expected_size(type, 1, TYPICAL_SIDE),
                      expected_size(type, 2, TYPICAL_SIDE), 0};
  StackF32 *stack = NEW(call->arena, StackF32);
  FOR_EACH(layer, layers)
    if (!prepare_conv(call, layer, &image, &stack->convs[stack->count++])) return NULL;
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

void fused_convs(Call *call) {
  require_prepared(call);
  Convs state = {.stack = *(const StackF32 *)call->prepared};
  ConvF32 *conv = state.stack.convs;
  ImageShape image = image_of(dims_of(call_ranked(call, 0, 4)));
  FOR_EACH(layer, layers_of(call->op)) {
    call_check(call, resolve_conv(call->arena, layer, image, conv, call_error(call)));
    image = conv->output_shape;
    Ints dims = INTS(image.batch, image.height, image.width, image.channels);
    call_check(call, shape_from_dims(dims, &(Shape){0}, call_error(call)));
    call->operations += conv_operations(image, conv++->filter.shape);
  }
  if (!plan_runs(call, INTS(image.batch, image.height, image.width, image.channels), &state.runs))
    return;
  while (state.runs.count > 1 && conv-- > state.stack.convs)
    conv->input_shape.batch = conv->output_shape.batch = 1;
  call_step(call, convs_step, KEEP(call, state), stack_f32_scratch(call->cpu, &state.stack));
}

typedef struct {
  Runs runs;
  DenseF32 dense;
  Ints depth, columns; // The weights' dimensions.
} Dense;

const void *prepare_dense(Call *call) {
  Attr weights = op_attr(call->op, "weights");
  int64_t depth_rank = op_int(call->op, "depth_rank");
  if (!are_weights(weights) || depth_rank < 1 || depth_rank > weights->type->rank) return NULL;
  Ints dims = weights->type->dims;
  int column_rank = dims.count - (int)depth_rank;
  bool transposed = op_bool(call->op, "transposed");
  Dense *state = NEW(call->arena, Dense);
  state->depth = SUBLIST(dims, transposed ? column_rank : 0, (int)depth_rank);
  state->columns = SUBLIST(dims, transposed ? 0 : depth_rank, column_rank);
  int64_t columns = dims_product(state->columns);
  FilterSource layout = filter_matrix(dims_product(state->depth), columns, transposed, NULL);
  Sliding plain = {1, 1, 0};
  layout.form =
      conv_f32_best_form(call->cpu, &(ConvF32){.output_shape = {1, 1, TYPICAL_SIDE, columns},
                                               plain,
                                               plain,
                                               .filter.shape = layout.shape});
  state->dense.filter = packed_weights(call, weights, op_attr(call->op, "scale"), layout);
  bool fits = state->dense.filter.data &&
              read_epilogue(call, call->op->attrs, columns, &state->dense.epilogue);
  return fits ? state : NULL;
}

static void dense_step(Call *call) {
  Dense *state = call->state;
  DenseF32 *dense = &state->dense;
  for (int64_t run = 0; run < state->runs.count; run++) {
    bind_run(call, state->runs, run, &dense->input, &dense->epilogue, &dense->output);
    dense_f32(call->cpu, dense);
    dense->backwards = !dense->backwards;
  }
}

void fused_dense(Call *call) {
  require_prepared(call);
  Dense state = *(const Dense *)call->prepared;
  Ints x = dims_of(call_min_rank(call, 0, state.depth.count + (call->in_count > 1)));
  Ints rows = SUBLIST(x, 0, x.count - state.depth.count);
  require(call, ints_equal(SUBLIST(x, rows.count, state.depth.count), state.depth),
          "an operand of shape %s cannot be multiplied by weights that take %s", dims_text(x).text,
          dims_text(state.depth).text);
  if (!plan_runs(call, dims_concat(call->arena, rows, state.columns), &state.runs)) return;
  state.dense.rows = tensor_count(call->out[0]) / state.runs.count / dims_product(state.columns);
  call->operations = 2 * (double)tensor_count(call->out[0]) * (double)dims_product(state.depth);
  call_step(call, dense_step, KEEP(call, state), 0);
}

// `columns` is that of the scale and the bias, or 0 if there are none.
const void *prepare_layer_norm(Call *call) {
  Attr scale = op_attr(call->op, "scale"), bias = op_attr(call->op, "bias");
  LayerNormF32 *norm = NEW(call->arena, LayerNormF32);
  norm->epsilon = (float)op_float(call->op, "epsilon");
  if (scale || bias) norm->columns = type_element_count((scale ? scale : bias)->type);
  bool fits = read_floats(call, scale, norm->columns, &norm->scale) &&
              read_floats(call, bias, norm->columns, &norm->offset);
  return fits ? norm : NULL;
}

static void layer_norm_step(Call *call) {
  LayerNormF32 *norm = call->state;
  norm->input = call->in[0]->data;
  norm->output = call->out[0]->data;
  layer_norm_f32(call->cpu, norm);
}

void fused_layer_norm(Call *call) {
  require_prepared(call);
  LayerNormF32 norm = *(const LayerNormF32 *)call->prepared;
  Ints dims = dims_of(call_min_rank(call, 0, 1));
  if (norm.scale || norm.offset) call_same_dims(call, INTS(vec_last(dims)), INTS(norm.columns));
  call_result(call, 0, DT_F32, dims);
  norm.columns = vec_last(dims);
  norm.rows = dims_product(SUBLIST(dims, 0, dims.count - 1));
  call->may_overwrite = 1;
  call_step(call, layer_norm_step, KEEP(call, norm), 0);
}
