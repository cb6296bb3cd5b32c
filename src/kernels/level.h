// The kernels of one instruction set, which dispatch.c chooses among.
//
// `plain/` is compiled once and `tuned/` once for each instruction set, each time with its own
// LEVEL_NAME, which LEVEL() appends to the names that leave a file.
#pragma once

#include "kernels/bytes.h"
#include "kernels/chain.h"
#include "kernels/conv.h"
#include "kernels/matmul.h"
#include "kernels/permute.h"
#include "kernels/pooling.h"
#include "kernels/quantized.h"
#include "kernels/rounding.h"
#include "kernels/rows.h"

// A dense output, and the input's stride along each of its axes.
typedef struct {
  Shape shape;
  int64_t strides[MAX_RANK];
  const uint32_t *input;
  uint32_t *output;
} Permute32;

// These are called only for outputs that have elements.
typedef struct {
  size_t (*filter_size)(FilterShape shape, FilterForm form);
  void (*filter_pack)(const Cpu *cpu, const FilterSource *source, float *packed);
  FilterForm (*conv_best_form)(const Cpu *cpu, const ConvF32 *conv);
  size_t (*conv_scratch)(const Cpu *cpu, const ConvF32 *conv);
  void (*conv)(const Cpu *cpu, const ConvF32 *conv, void *scratch);
  void (*dense)(const Cpu *cpu, const DenseF32 *dense); // Its strides are not 0.
  size_t (*matmul_scratch)(const Cpu *cpu, const MatmulF32 *matmul);
  void (*matmul)(const Cpu *cpu, const MatmulF32 *matmul, void *scratch);
  void (*pooling)(const Cpu *cpu, const PoolingF32 *pooling);
  void (*bilinear)(const Cpu *cpu, const BilinearF32 *resize);
  void (*reduce)(const Cpu *cpu, const ReduceF32 *reduce);
  void (*softmax)(const Cpu *cpu, const SoftmaxF32 *softmax);
  void (*layer_norm)(const Cpu *cpu, const LayerNormF32 *norm);
  void (*summary)(const Cpu *cpu, const SummaryF32 *summary);
  void (*rounding)(const Cpu *cpu, const RoundingF32 *rounding);
  void (*chain)(const Cpu *cpu, const ChainF32 *chain);
  void (*permute)(const Cpu *cpu, const Permute32 *permute);
  size_t (*quantized_size)(const QuantizedLayer *layer);
  void (*quantized_pack)(const Cpu *cpu, const QuantizedLayer *layer, void *memory);
  size_t (*quantized_scratch)(const Cpu *cpu, const QuantizedConv *conv);
  void (*quantized)(const Cpu *cpu, const QuantizedConv *conv, void *scratch);
  void (*byte_map)(const Cpu *cpu, const ByteMap *map);
  void (*byte_pooling)(const Cpu *cpu, const BytePooling *pooling);
} Level;

extern const Level level_reference, level_neon, level_avx2, level_avx512;

#ifdef LEVEL_NAME
#define LEVEL_JOINED(name, level) name##_##level
#define LEVEL_EXPANDED(name, level) LEVEL_JOINED(name, level)
#define LEVEL(name) LEVEL_EXPANDED(name, LEVEL_NAME)

size_t LEVEL(filter_size)(FilterShape shape, FilterForm form);
void LEVEL(filter_pack)(const Cpu *cpu, const FilterSource *source, float *packed);
FilterForm LEVEL(conv_best_form)(const Cpu *cpu, const ConvF32 *conv);
size_t LEVEL(conv_scratch)(const Cpu *cpu, const ConvF32 *conv);
void LEVEL(conv)(const Cpu *cpu, const ConvF32 *conv, void *scratch);
void LEVEL(dense)(const Cpu *cpu, const DenseF32 *dense);
size_t LEVEL(matmul_scratch)(const Cpu *cpu, const MatmulF32 *matmul);
void LEVEL(matmul)(const Cpu *cpu, const MatmulF32 *matmul, void *scratch);
void LEVEL(pooling)(const Cpu *cpu, const PoolingF32 *pooling);
void LEVEL(bilinear)(const Cpu *cpu, const BilinearF32 *resize);
void LEVEL(reduce)(const Cpu *cpu, const ReduceF32 *reduce);
void LEVEL(softmax)(const Cpu *cpu, const SoftmaxF32 *softmax);
void LEVEL(layer_norm)(const Cpu *cpu, const LayerNormF32 *norm);
void LEVEL(summary)(const Cpu *cpu, const SummaryF32 *summary);
void LEVEL(rounding)(const Cpu *cpu, const RoundingF32 *rounding);
void LEVEL(chain)(const Cpu *cpu, const ChainF32 *chain);
void LEVEL(permute)(const Cpu *cpu, const Permute32 *permute);
size_t LEVEL(quantized_size)(const QuantizedLayer *layer);
void LEVEL(quantized_pack)(const Cpu *cpu, const QuantizedLayer *layer, void *memory);
size_t LEVEL(quantized_scratch)(const Cpu *cpu, const QuantizedConv *conv);
void LEVEL(quantized)(const Cpu *cpu, const QuantizedConv *conv, void *scratch);
void LEVEL(byte_map)(const Cpu *cpu, const ByteMap *map);
void LEVEL(byte_pooling)(const Cpu *cpu, const BytePooling *pooling);
#endif
