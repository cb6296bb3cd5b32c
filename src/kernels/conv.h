// Two-dimensional convolution on f32: dense, grouped, depthwise and transposed.
#pragma once

#include "kernels/epilogue.h"
#include "kernels/filter.h"
#include "kernels/image.h"

// The input has `inputs * groups` channels of the filter's shape, and the output `outputs`.
typedef struct {
  ImageShape input_shape, output_shape;
  Sliding y, x;
  // Exchanges the roles in Sliding: tap `t` of *input* `i` adds to output `i * stride + t *
  // dilation - padding`. The filter's `inputs` and `outputs` are still those of this operation.
  // It has one group, or is depthwise, and has no epilogue.
  bool transposed;
  Filter filter;
  Epilogue epilogue;
  const float *input;
  float *output;
} ConvF32;

// The quickest form of the filter for these shapes. It looks at no pointer.
FilterForm conv_f32_best_form(const Cpu *cpu, const ConvF32 *conv);
size_t conv_f32_scratch(const Cpu *cpu, const ConvF32 *conv);
void conv_f32(const Cpu *cpu, const ConvF32 *conv, void *scratch);

DECLARE_TUNED(FilterForm, conv_best_form, const Cpu *cpu, const ConvF32 *conv);
DECLARE_TUNED(size_t, conv_scratch, const Cpu *cpu, const ConvF32 *conv);
DECLARE_TUNED(void, conv, const Cpu *cpu, const ConvF32 *conv, void *scratch);

// The gradient of a depthwise filter with a multiplier of 1, from the convolution's input and the
// gradient of its output. Each band of rows gives a filter, and those have yet to be added up.
typedef struct {
  ConvF32 conv;
  const float *gradient;
  int64_t bands;
  float *filters;
} DepthwiseGradient;

DECLARE_TUNED(void, depthwise_gradient, const Cpu *cpu, const DepthwiseGradient *job);
