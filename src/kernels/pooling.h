// Pooling and bilinear resizing of f32 images.
#pragma once

#include "kernels/image.h"
#include "kernels/level.h"

typedef enum { POOLING_MAX, POOLING_AVERAGE } PoolingKind;

// Padding takes no part in a maximum or an average, as in TensorFlow. A window with no elements
// gives -infinity, or an average of NaN. A NaN in a window gives NaN.
typedef struct {
  PoolingKind kind;
  ImageShape input_shape, output_shape;
  int64_t window_height, window_width;
  Sliding y, x;
  const float *input;
  float *output;
  bool saturates; // No result is infinite.
  bool skips_nan; // A maximum passes over NaN, and is no less than the lowest float.
} PoolingF32;

DECLARE_TUNED(void, pooling, const Cpu *cpu, const PoolingF32 *pooling);

// The flags are those of TensorFlow's ResizeBilinear. The input has at least one pixel.
typedef struct {
  ImageShape input_shape, output_shape;
  bool align_corners, half_pixel_centers;
  const float *input;
  float *output;
} BilinearF32;

DECLARE_TUNED(void, bilinear, const Cpu *cpu, const BilinearF32 *resize);
