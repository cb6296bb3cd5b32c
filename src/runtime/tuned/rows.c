// The fused kernels that work along rows: layer normalisation, dynamic quantization, and the
// summary that calibration takes of a tensor while it is still in cache.
#include "kernels/rows.h"

#include "kernels/rounding.h"
#include "runtime/tuned/tuned.h"

static void layer_norm_shape(Call *call) {
  Ints dims = call_min_rank(call, 0, 1);
  call_expect_dtype(call, 0, DT_F32);
  for (int i = 1; i <= 2; i++) call_optional(call, i, DT_F32, vec_last(dims));
  call_result(call, 0, DT_F32, dims);
}

static void layer_norm_step(Call *call) {
  LayerNormF32 *norm = call->state;
  norm->input = call->in[0]->data;
  norm->scale = optional_data(call->in[1]);
  norm->offset = optional_data(call->in[2]);
  norm->output = call->out[0]->data;
  layer_norm_f32(call->cpu, norm);
}

static void plan_layer_norm(Call *call) {
  int64_t columns = vec_last(dims_of(call->in[0]));
  LayerNormF32 norm = {tensor_count(call->in[0]) / columns, columns,
                       .epsilon = (float)param_float(call->params, "epsilon")};
  call->may_overwrite = 1;
  call_step(call, layer_norm_step, KEEP(call, norm), 0);
}

static void rounding_shape(Call *call) {
  Ints dims = dims_of(call->in[0]);
  int64_t row_rank = param_int(call->params, "row_rank");
  call_expect_dtype(call, 0, DT_F32);
  require(call, row_rank >= 0 && row_rank <= dims.count, "the operand has too few axes");
  call_result(call, 0, DT_F32, dims);
}

static void rounding_step(Call *call) {
  RoundingF32 *rounding = call->state;
  rounding->input = call->in[0]->data;
  rounding->output = call->out[0]->data;
  rounding_f32(call->cpu, rounding);
}

static void plan_rounding(Call *call) {
  const Shape *shape = &call->in[0]->shape;
  int first = shape->rank - (int)param_int(call->params, "row_rank");
  RoundingF32 rounding = {shape_product(shape, 0, first), shape_product(shape, first, shape->rank),
                          .is_asymmetric = param_bool(call->params, "asymmetric")};
  call->may_overwrite = 1;
  call_step(call, rounding_step, KEEP(call, rounding), 0);
}

enum { MOST_CHANNELS = 1 << 14 };

static void summary_shape(Call *call) {
  Ints dims = dims_of(call->in[0]);
  call_expect_dtype(call, 0, DT_F32);
  int64_t channels = dims.count ? vec_last(dims) : 1;
  int64_t draws = min_int(max_int(param_int(call->params, "draws"), 0), dims_product(dims));
  call_result(call, 0, DT_F32, INTS(4, !channels || channels > MOST_CHANNELS ? 1 : channels));
  call_result(call, 1, DT_F32, INTS(draws, 2));
}

// Steps of the golden ratio fall into no rhythm with the tensor's axes.
static void draw(const Tensor *x, int64_t channels, uint64_t position, Tensor *drawn) {
  int64_t count = tensor_count(x), draws = drawn->shape.dims[0];
  float *pair = drawn->data;
  for (int64_t i = 0; i < draws; i++, pair += 2) {
    position += UINT64_C(0x9e3779b97f4a7c15);
    int64_t index = (int64_t)((double)(position >> 11) * 0x1p-53 * (double)count);
    index = draws == count ? i : min_int(index, count - 1);
    pair[0] = ((const float *)x->data)[index];
    pair[1] = (float)(index % channels);
  }
}

static void summarize(Call *call) {
  int64_t channels = call->out[0]->shape.dims[1], rows = tensor_count(call->in[0]) / channels;
  float *columns = call->out[0]->data;
  summary_f32(call->cpu, &(SummaryF32){rows, channels, call->in[0]->data, columns});
  uint64_t seed = 0; // It differs from one sample to the next, and so do the places of the draws.
  for (int64_t i = 0; i < channels; i++) {
    uint32_t bits;
    memcpy(&bits, &columns[2 * channels + i], sizeof bits);
    seed += bits;
    columns[3 * channels + i] = (float)rows;
  }
  draw(call->in[0], channels, seed * UINT64_C(0x2545f4914f6cdd1d), call->out[1]);
}

const Kernel row_kernels[] = {
    {"exec.layer_norm", layer_norm_shape, .plan = plan_layer_norm},
    {"exec.round_rows", rounding_shape, .plan = plan_rounding},
    {"exec.summarize", summary_shape, .run = summarize},
    {0},
};
