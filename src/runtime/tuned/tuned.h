// The bindings of `exec` ops to the kernels of src/kernels, which kernels.c lists.
#pragma once

#include "kernels/filter.h"
#include "kernels/image.h"
#include "runtime/kernel.h"

// Of the fused ops. A `prepare` gives NULL for malformed attributes, which the kernel reports.
const void *prepare_convs(Call *call);
const void *prepare_dense(Call *call);
const void *prepare_layer_norm(Call *call);
const void *prepare_quantized_conv(Call *call);
const void *prepare_quantized_lstm(Call *call);
void fused_convs(Call *call);
void fused_dense(Call *call);
void fused_layer_norm(Call *call);
void fused_quantized_conv(Call *call);
void fused_quantized_lstm(Call *call);
void fused_byte_map(Call *call);
void fused_rounding(Call *call);
void fused_summary(Call *call);
void fused_chain(Call *call);

// Of the ops that have a plain kernel too.
const void *prepare_conv_input_grad(Call *call);
void tuned_conv(Call *call);
void tuned_conv_input_grad(Call *call);
void tuned_pool(Call *call);
void tuned_resize(Call *call);
void tuned_matmul(Call *call);
void tuned_einsum(Call *call);
void tuned_softmax(Call *call);
void tuned_reduce(Call *call);
void tuned_transpose(Call *call);
void tuned_table_gather(Call *call);

// A copy of a step's state that lasts as long as the plan.
#define KEEP(call, state) arena_copy((call)->arena, &(state), sizeof(state))

static inline bool is_f32(const Tensor *tensor) { return tensor->dtype == DT_F32; }
static inline bool is_bytes(const Tensor *tensor) {
  return tensor->dtype == DT_I8 || tensor->dtype == DT_U8;
}

// Of a shape of rank 4.
static inline ImageShape image_of(Ints dims) {
  return (ImageShape){dims.items[0], dims.items[1], dims.items[2], dims.items[3]};
}

static inline double conv_operations(ImageShape output, FilterShape filter) {
  return 2 * (double)image_count(output) * (double)(filter.height * filter.width * filter.inputs);
}

// Reads the window attributes in `attrs` for the height and width, which are the items `first` and
// `first + 1` of their lists. Sets the output's height and width.
bool resolve_windows(Arena *arena, Attr attrs, int first, int64_t height, int64_t width,
                     ImageShape input, ImageShape *output, Sliding *y, Sliding *x, Error *error);

// If a layer's sums and its residual differ along the first axis, the layer runs once for each
// index of it. These are the steps from one such run to the next.
typedef struct {
  int64_t count, input, residual, output;
} Runs;

// Shapes the result, given the shape of the sums. Returns whether there is anything to compute.
bool plan_runs(Call *call, Ints dims, Runs *runs);

// While preparing.

// Packs `weights`, which `layout` describes but for its pointers, once for all the ops that ask
// alike. `scale` may be NULL. The result has no data if either does not fit.
Filter packed_weights(Call *call, Attr weights, Attr scale, FilterSource layout);
// These fail unless `attr` has `count` elements of that type. If it is NULL, so is the data.
bool read_constant(Call *call, Attr attr, DType dtype, int64_t count, Tensor *tensor);
bool read_floats(Call *call, Attr attr, int64_t count, const float **floats);
