// The kernel that calibration watches a tensor with, while the tensor is still in the cache.
#include "kernels/rows.h"
#include "runtime/tuned/tuned.h"

enum { MOST_CHANNELS = 1 << 14 };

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

static void summary_step(Call *call) {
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

void fused_summary(Call *call) {
  const Tensor *x = call->in[0];
  if (!is_f32(x)) call_refuse_dtype(call, x->dtype);
  int64_t channels = x->shape.rank ? x->shape.dims[x->shape.rank - 1] : 1;
  int64_t draws = min_int(max_int(op_int(call->op, "draws"), 0), tensor_count(x));
  call_result(call, 0, DT_F32, INTS(4, channels < 1 || channels > MOST_CHANNELS ? 1 : channels));
  call_result(call, 1, DT_F32, INTS(draws, 2));
  call_step(call, summary_step, NULL, 0);
}
