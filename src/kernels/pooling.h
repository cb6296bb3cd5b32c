// Pooling and resizing of images.
#pragma once

#include "base/dtype.h"
#include "kernels/image.h"
#include "kernels/level.h"

// Only an average keeps its digits in a window of any size.
typedef enum { POOLING_MAX, POOLING_AVERAGE, POOLING_SUM } PoolingKind;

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

// Each output of a line is the sum of the `taps` inputs from its own position on.
typedef struct {
  int64_t lines, inputs, outputs, taps;
  const float *input;
  float *output;
} LineSums;

DECLARE_TUNED(void, line_sums, const Cpu *cpu, const LineSums *sums);

// The flags are those of TensorFlow's ResizeBilinear. The input has at least one pixel.
typedef struct {
  ImageShape input_shape, output_shape;
  bool align_corners, half_pixel_centers;
  const float *input;
  float *output;
} BilinearF32;

DECLARE_TUNED(void, bilinear, const Cpu *cpu, const BilinearF32 *resize);

// For each output along an axis, from `starts[i]` up to `starts[i + 1]`, inputs and their weights.
typedef struct {
  const int64_t *starts, *inputs;
  const float *weights;
} BlendAxis;

typedef struct {
  ImageShape input_shape, output_shape;
  BlendAxis y, x;
  const float *input;
  float *output;
} BlendF32;

// The scratch has this many floats for each thread.
static inline int64_t blend_row_size(ImageShape input) {
  return round_up(input.width * input.channels, 64) + 16;
}
DECLARE_TUNED(void, blend, const Cpu *cpu, const BlendF32 *blend, void *scratch);

// One line of a pool's output, [outputs, channels], that gets the offset in the input of the first
// largest element of each window, or -1. The window's other axes give the `rows` that it reads.
typedef struct {
  Sliding axis;
  int64_t taps, inputs, outputs, channels, row_count;
  const int64_t *rows;
  const void *input;
  int64_t *offsets;
} PoolLine;

typedef void (*ArgMaxLine)(const PoolLine *line);
// NULL unless the type is real, and takes 4 bytes or more. The input has under 2^32 elements.
DECLARE_TUNED(ArgMaxLine, arg_max_line, DType dtype);
