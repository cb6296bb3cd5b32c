// Quantized element types. A stored integer q stands for scale * (q - zero_point).
//
//   !quant.uniform<i8<-127:127>:f32, 0.5:3>        one scale and zero point
//   !quant.uniform<u8:f32:1, {0.5:3, 0.25}>        one for each index along axis 1
//   !quant.uniform<i4:f32:{0:1, 1:32}, {{0.5, 0.25}, {1.0, 2.0}}>
//                                                  blockwise: one for each 32 of a matrix's row
//   !quant.any<i8:f32>                             none chosen yet
//   !quant.calibrated<f32<-1.0:2.0>>               a float with a measured range
//
// The functions that read a type take a tensor type or a bare element type.
#pragma once

#include "ir/ir.h"

#define QUANT_UNIFORM "quant.uniform"
#define QUANT_BLOCKWISE "quant.blockwise"
#define QUANT_ANY "quant.any"
#define QUANT_CALIBRATED "quant.calibrated"

enum { PER_TENSOR = -1 };

typedef struct {
  bool is_signed;
  int bits;
  int64_t min, max; // Of the stored integers.
  Type expressed;   // The float type that it stands for. NULL is allowed with no scales.
  int axis;         // Or PER_TENSOR.
  int count;        // Of the scales and of the zero points. 0 for !quant.any, and for blocks.
  const double *scales;
  const int64_t *zero_points;
  // Blocks have no zero points, and so many scales that they stay as a file has them.
  int64_t block_size;
  Attr block_scales; // Of f16: [rows, blocks of a row]. NULL unless it is blockwise.
} Quantization;

static inline bool is_uniform_quantized(Type type) {
  return type_is_named(type_element(type), QUANT_UNIFORM);
}
static inline bool is_blockwise_quantized(Type type) {
  return type_is_named(type_element(type), QUANT_BLOCKWISE);
}
// Uniform, blockwise or any.
static inline bool is_quantized(Type type) {
  return is_uniform_quantized(type) || is_blockwise_quantized(type) ||
         type_is_named(type_element(type), QUANT_ANY);
}
static inline bool is_calibrated(Type type) {
  return type_is_named(type_element(type), QUANT_CALIBRATED);
}

// The whole range of a storage type, per tensor and with no scales.
Quantization quantization_storage(bool is_signed, int bits);
// The element type. The lists are copied.
Type quantized_type(Context *context, const Quantization *quantization);
// Of a type that `is_quantized`. The lists live as long as the context.
Quantization quantization_of(Type type);
// Whether it is quantized, with that storage.
bool is_quantized_as(Type type, bool is_signed, int bits);
bool is_quantized_per_axis(Type type);
// Whether a tensor type that is blockwise is a matrix with just one scale for each block.
bool blocks_fit(Type type);
// The same shape with the stored integer (i8, ui8), or with the float that it stands for. A type
// that is not quantized comes back as it is.
Type quantized_storage_type(Type type);
Type quantized_expressed_type(Type type);

Type calibrated_type(Type expressed, double min, double max);
void calibrated_range(Type type, double *min, double *max);
