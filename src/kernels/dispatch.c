// The kernels' entry points: each sets empty outputs aside and calls the chosen level.
#include "kernels/level.h"

static const Level *level_of(const Cpu *cpu) {
  static const Level *const levels[ISA_COUNT] = {
      [ISA_REFERENCE] = &level_reference,
#ifdef __x86_64__
      [ISA_AVX2] = &level_avx2,
      [ISA_AVX512] = &level_avx512,
#elif defined(__aarch64__)
      [ISA_NEON] = &level_neon,
#endif
  };
  return levels[cpu->isa];
}

size_t filter_packed_size(const Cpu *cpu, FilterShape shape, FilterForm form) {
  return shape.outputs ? level_of(cpu)->filter_size(shape, form) : 0;
}

Filter filter_pack(const Cpu *cpu, const FilterSource *source, void *memory) {
  if (filter_packed_size(cpu, source->shape, source->form))
    level_of(cpu)->filter_pack(cpu, source, memory);
  return (Filter){source->shape, memory, source->form};
}

FilterForm conv_f32_best_form(const Cpu *cpu, const ConvF32 *conv) {
  return level_of(cpu)->conv_best_form(conv);
}

size_t conv_f32_scratch(const Cpu *cpu, const ConvF32 *conv) {
  return image_count(conv->output_shape) ? level_of(cpu)->conv_scratch(cpu, conv) : 0;
}

void conv_f32(const Cpu *cpu, const ConvF32 *conv, void *scratch) {
  if (image_count(conv->output_shape)) level_of(cpu)->conv(cpu, conv, scratch);
}

void dense_f32(const Cpu *cpu, const DenseF32 *dense) {
  if (!dense->rows || !dense->filter.shape.outputs) return;
  DenseF32 strided = *dense;
  if (!strided.input_stride) strided.input_stride = dense->filter.shape.inputs;
  if (!strided.output_stride) strided.output_stride = dense->filter.shape.outputs;
  level_of(cpu)->dense(cpu, &strided);
}

static bool matmul_is_empty(const MatmulF32 *matmul) {
  return !matmul->rows || !matmul->columns || !shape_count(&matmul->batch);
}

size_t matmul_f32_scratch(const Cpu *cpu, const MatmulF32 *matmul) {
  return matmul_is_empty(matmul) ? 0 : level_of(cpu)->matmul_scratch(cpu, matmul);
}

void matmul_f32(const Cpu *cpu, const MatmulF32 *matmul, void *scratch) {
  if (!matmul_is_empty(matmul)) level_of(cpu)->matmul(cpu, matmul, scratch);
}

void pooling_f32(const Cpu *cpu, const PoolingF32 *pooling) {
  if (image_count(pooling->output_shape)) level_of(cpu)->pooling(cpu, pooling);
}

void bilinear_f32(const Cpu *cpu, const BilinearF32 *resize) {
  if (image_count(resize->output_shape)) level_of(cpu)->bilinear(cpu, resize);
}

void mean_f32(const Cpu *cpu, int64_t outer, int64_t count, int64_t inner, const float *input,
              float *output) {
  if (outer && inner) level_of(cpu)->mean(cpu, &(MeanF32){outer, count, inner, input, output});
}

void softmax_f32(const Cpu *cpu, const SoftmaxF32 *softmax) {
  if (softmax->rows && softmax->columns) level_of(cpu)->softmax(cpu, softmax);
}

void layer_norm_f32(const Cpu *cpu, const LayerNormF32 *norm) {
  if (norm->rows && norm->columns) level_of(cpu)->layer_norm(cpu, norm);
}

ChainInput chain_input(const Shape *shape, const Shape *own, const void *data) {
  ChainInput input = {.data = data};
  int64_t stride = 1;
  for (int axis = own->rank - 1; axis >= 0; axis--) {
    if (own->dims[axis] != 1) input.strides[axis + shape->rank - own->rank] = stride;
    stride *= own->dims[axis];
  }
  return input;
}

void chain_f32(const Cpu *cpu, const ChainF32 *chain) {
  if (shape_count(&chain->shape)) level_of(cpu)->chain(cpu, chain);
}

void permute_32(const Cpu *cpu, const Shape *shape, const int64_t *permutation, const void *input,
                void *output) {
  if (!shape_count(shape)) return;
  Permute32 permute = {.shape.rank = shape->rank, .input = input, .output = output};
  for (int axis = 0; axis < shape->rank; axis++) {
    permute.shape.dims[axis] = shape->dims[permutation[axis]];
    permute.strides[axis] = shape_product(shape, (int)permutation[axis] + 1, shape->rank);
  }
  level_of(cpu)->permute(cpu, &permute);
}
