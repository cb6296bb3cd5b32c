// The algorithms that conv.c and pack.c choose among.
//
// A depthwise filter is packed as [taps, channels]. Any other direct one has the panels of each
// group in turn, and a Winograd one has the panels of each point of the transform.
#pragma once

#include "kernels/conv.h"
#include "kernels/tuned/gemm.h"

INLINE int64_t filter_depth(FilterShape shape) { return shape.height * shape.width * shape.inputs; }
// One with very many taps counts as any other grouped filter, as the product keeps their digits.
INLINE bool is_depthwise(FilterShape shape) {
  return shape.inputs == 1 && shape.outputs == shape.groups && shape.groups > 1 &&
         filter_depth(shape) <= LONG_SUM;
}
INLINE int64_t group_outputs(FilterShape shape) { return shape.outputs / shape.groups; }
enum { MAX_GROUPED_TAPS = 128 };
// Whether it is for grouped.c. That never transposes, and the filter has no other form.
INLINE bool has_small_groups(FilterShape shape) {
  return shape.groups > 1 && shape.inputs > 1 && LANES % shape.inputs == 0 &&
         shape.outputs == shape.groups * shape.inputs && shape.outputs % LANES == 0 &&
         shape.height * shape.width <= MAX_GROUPED_TAPS;
}
// Of one panel, in vectors.
INLINE int64_t packed_depth(FilterShape shape, FilterForm form) {
  return form == FILTER_BF16 || form == FILTER_F16 ? pair_count(filter_depth(shape))
                                                   : filter_depth(shape);
}
INLINE Panels group_panels(const Filter *filter, int64_t group) {
  int64_t depth = packed_depth(filter->shape, filter->form);
  Panels panels =
      packed_panels(filter->data + group * panels_size(depth, group_outputs(filter->shape)), depth);
  if (filter->form == FILTER_BF16) panels.arithmetic = ARITHMETIC_BF16;
  if (filter->form == FILTER_F16) panels.arithmetic = ARITHMETIC_F16, panels.depth_stride /= 2;
  return panels;
}

// Whether sliding.c serves the convolution better than gathering its windows does.
bool LEVEL(prefers_sliding)(const ConvF32 *conv);
void LEVEL(pack_by_columns)(const FilterSource *source, float *packed);
size_t LEVEL(sliding_scratch)(const Cpu *cpu, const ConvF32 *conv);
void LEVEL(sliding)(const Cpu *cpu, const ConvF32 *conv, float *scratch);

void LEVEL(pack_small_groups)(const FilterSource *source, float *packed);
// The scratch holds one pixel.
void LEVEL(small_groups)(const Cpu *cpu, const ConvF32 *conv, float *scratch);

void LEVEL(depthwise)(const Cpu *cpu, const ConvF32 *conv);
void LEVEL(transposed)(const Cpu *cpu, const ConvF32 *conv);

INLINE int64_t winograd_points(FilterForm form) { return ((int64_t)form + 2) * (form + 2); }
INLINE int64_t tile_count(ImageShape out, int64_t size) {
  return out.batch * divide_up(out.height, size) * divide_up(out.width, size);
}
void LEVEL(winograd_pack)(const Cpu *cpu, const FilterSource *source, float *packed);
size_t LEVEL(winograd_scratch)(const Cpu *cpu, const ConvF32 *conv);
void LEVEL(winograd)(const Cpu *cpu, const ConvF32 *conv, float *scratch);

// The weights of one tap and input for the `left` outputs from `output` on, with their scale.
INLINE Floats load_weights(const FilterSource *source, int64_t offset, int64_t output,
                           int64_t left) {
  const float *first = source->data + offset + output * source->output_stride;
  Floats weights = v_zero();
  if (source->output_stride == 1)
    weights = v_load_part(first, left);
  else
    for (int i = 0; i < min_int(left, LANES); i++) weights[i] = first[i * source->output_stride];
  return source->scale ? weights * v_load_part(source->scale + output, left) : weights;
}
INLINE int64_t tap_offset(const FilterSource *source, int64_t tap) {
  return tap / source->shape.width * source->y_stride +
         tap % source->shape.width * source->x_stride;
}
