// What the bindings of `exec` ops to the kernels of src/kernels share.
#pragma once

#include "kernels/filter.h"
#include "kernels/image.h"
#include "runtime/kernel.h"
#include "runtime/tuned/fused.h"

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

// Reads the window parameters for the height and width, which are the items `first` and `first + 1`
// of their lists. Sets the output's height and width.
bool resolve_windows(const Param *params, int first, int64_t height, int64_t width,
                     ImageShape input, ImageShape *output, Sliding *y, Sliding *x, Error *error);

Activation call_activation(Call *call, const Param *params);

// Layers, in layers.c.

// The shape of an operand that holds weights of that type. It must be static, and not empty.
Ints call_weights(Call *call, int operand, DType dtype);
// The operand must have that many elements of that type, or none to say that it is absent.
void call_optional(Call *call, int operand, DType dtype, int64_t count);
static inline const void *optional_data(const Tensor *tensor) {
  return tensor_count(tensor) ? tensor->data : NULL;
}
// For `prepare`. The operands between the input and any residual must be constants.
void call_expect_constant_weights(Call *call);

// A layer's last operand, if it has one after its constants; else NULL.
static inline const Tensor *residual_of(const Call *call) {
  return (call->in_count - 1) % LAYER_CONSTANTS ? call->in[call->in_count - 1] : NULL;
}
// The shape of a convolution of the image.
Ints convolved_image(Call *call, const Param *params, Ints image, FilterShape filter);
// Gives the result its type, given the shape of the sums.
void layer_result(Call *call, Ints sums);
// The same for a layer with weights of bytes: a convolution, or a dense layer on the last axis.
void byte_layer_result(Call *call, FilterShape filter, bool is_dense);
// `weights` is the position of that operand, which the scale and the bias follow.
Epilogue call_epilogue(Call *call, const Param *params, int weights);

// If a layer's sums and its residual differ along the first axis, the layer runs once for each
// index of it. These are the steps from one such run to the next.
typedef struct {
  const Tensor *addend; // The residual, or NULL.
  int64_t count, input, residual, output;
} Runs;

Runs layer_runs(const Call *call);
// Points a layer on f32 at its data for one of the runs.
void bind_run(const Call *call, Runs runs, int64_t run, const float **input, Epilogue *epilogue,
              float **output);

// Packs `weights` as `source` describes them, once for all the instructions that ask alike.
Filter packed_filter(Call *call, FilterSource source, const Tensor *weights);
