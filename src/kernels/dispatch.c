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
  return level_of(cpu)->conv_best_form(cpu, conv);
}

size_t conv_f32_scratch(const Cpu *cpu, const ConvF32 *conv) {
  return image_count(conv->output_shape) ? level_of(cpu)->conv_scratch(cpu, conv) : 0;
}

void conv_f32(const Cpu *cpu, const ConvF32 *conv, void *scratch) {
  if (image_count(conv->output_shape)) level_of(cpu)->conv(cpu, conv, scratch);
}

void dense_f32(const Cpu *cpu, const DenseF32 *dense) {
  if (dense->rows && dense->filter.shape.outputs) level_of(cpu)->dense(cpu, dense);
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

void reduce_f32(const Cpu *cpu, const ReduceF32 *reduce) {
  if (reduce->outer && reduce->inner) level_of(cpu)->reduce(cpu, reduce);
}

void softmax_f32(const Cpu *cpu, const SoftmaxF32 *softmax) {
  if (softmax->rows && softmax->columns) level_of(cpu)->softmax(cpu, softmax);
}

void layer_norm_f32(const Cpu *cpu, const LayerNormF32 *norm) {
  if (norm->rows && norm->columns) level_of(cpu)->layer_norm(cpu, norm);
}

void summary_f32(const Cpu *cpu, const SummaryF32 *summary) {
  if (summary->columns) level_of(cpu)->summary(cpu, summary);
}

void rounding_f32(const Cpu *cpu, const RoundingF32 *rounding) {
  if (rounding->rows && rounding->columns) level_of(cpu)->rounding(cpu, rounding);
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

// AVX-512 multiplies bytes only with VNNI, and only weights that are signed ones as they stand.
static Cpu quantized_cpu(const Cpu *cpu, const QuantizedLayer *layer) {
  bool has_bytes = !layer->is_unsigned && !layer->weight_zero && processor_has_vnni();
  bool falls_back = cpu->isa == ISA_AVX512 && !has_bytes;
  return (Cpu){.isa = falls_back ? ISA_AVX2 : cpu->isa, .pool = cpu->pool};
}

// The tuned levels spell out the padding, which a far-flung window would make vast.
static bool is_mostly_padding(Sliding axis, int64_t taps, int64_t inputs, int64_t outputs) {
  double reach =
      (double)(outputs - 1) * (double)axis.stride + (double)(taps - 1) * (double)axis.dilation;
  return reach > 4 * (double)(inputs + outputs + taps) + 64;
}

static Cpu quantized_conv_cpu(const Cpu *cpu, const QuantizedConv *conv) {
  ImageShape in = conv->input_shape, out = conv->output_shape;
  if (!conv->layer.shape.inputs ||
      is_mostly_padding(conv->y, conv->layer.shape.height, in.height, out.height) ||
      is_mostly_padding(conv->x, conv->layer.shape.width, in.width, out.width))
    return (Cpu){.isa = ISA_REFERENCE, .pool = cpu->pool};
  return quantized_cpu(cpu, &conv->layer);
}

size_t quantized_packed_size(const Cpu *cpu, const QuantizedLayer *layer) {
  Cpu own = quantized_cpu(cpu, layer);
  return layer->shape.outputs ? level_of(&own)->quantized_size(layer) : 0;
}

void quantized_pack(const Cpu *cpu, const QuantizedLayer *layer, void *memory) {
  Cpu own = quantized_cpu(cpu, layer);
  if (layer->shape.outputs) level_of(&own)->quantized_pack(&own, layer, memory);
}

size_t quantized_conv_scratch(const Cpu *cpu, const QuantizedConv *conv) {
  Cpu own = quantized_conv_cpu(cpu, conv);
  return image_count(conv->output_shape) ? level_of(&own)->quantized_scratch(&own, conv) : 0;
}

void quantized_conv(const Cpu *cpu, const QuantizedConv *conv, void *scratch) {
  Cpu own = quantized_conv_cpu(cpu, conv);
  if (image_count(conv->output_shape)) level_of(&own)->quantized(&own, conv, scratch);
}

void byte_map(const Cpu *cpu, const ByteMap *map) {
  if (map->count) level_of(cpu)->byte_map(cpu, map);
}

void byte_pooling(const Cpu *cpu, const BytePooling *pooling) {
  if (image_count(pooling->output_shape)) level_of(cpu)->byte_pooling(cpu, pooling);
}
