#include "kernels/tuned/operands.h"

#include "kernels/copy.h"
#include "kernels/tuned/moves.h"

ElementFormat LEVEL(element_format)(Isa isa, DType dtype) {
  DType sum = arithmetic_dtype(dtype);
  ElementFormat format = {isa, ARITHMETIC_F32, dtype, sum, .size = (int64_t)dtype_size(dtype)};
  if (dtype_real_part(sum) == DT_F64) format.arithmetic = ARITHMETIC_F64;
  if (dtype == DT_BF16 && isa_has_bf16(isa)) format.arithmetic = ARITHMETIC_BF16;
  if (dtype_is_integer(sum)) {
    format.arithmetic = format.size == 8 ? ARITHMETIC_I64 : ARITHMETIC_I32;
    if (format.size < 4) format.dtype = sum, format.sum_dtype = DT_I32;
  }
  format.sum_floats = (int64_t)(dtype_size(format.sum_dtype) / sizeof(float));
  if (format.size < 4) {
    format.narrow = find_cast(isa, format.dtype, format.sum_dtype);
    if (format.arithmetic != ARITHMETIC_BF16)
      format.widen = find_cast(isa, format.sum_dtype, format.dtype);
  }
  return format;
}

static int64_t padded_size(const ElementFormat *format, int64_t rows, int64_t columns) {
  int64_t copies = dtype_is_complex(format->dtype) ? 2 : 1;
  return copies * (rows + 1) * odd_lines(columns * format->sum_floats);
}

int64_t LEVEL(block_scratch)(const ElementFormat *format, int64_t rows, int64_t columns) {
  return max_int(2 * padded_size(format, rows, columns), padded_size(format, columns, rows));
}

// Copies the block into rows that lie `stride` elements apart.
static Block copied(const ElementFormat *format, Block block, void *to, int64_t stride) {
  Copy copy = copy_plan(format->isa, format->size, &(Shape){2, {block.rows, block.columns}},
                        (int64_t[]){stride, 1}, (int64_t[]){block.row_stride, block.column_stride});
  copy_run(&copy, to, block.data);
  return (Block){to, block.rows, block.columns, stride, 1};
}

// The block as dense rows of what the tiles read, counted in floats. `to` and `spare` are scratch.
static Block in_lanes(const ElementFormat *format, Block block, float *to, float *spare) {
  int64_t floats = block.columns * format->sum_floats, stride = odd_lines(floats);
  if (block.column_stride != 1 && block.columns > 1)
    block = format->widen ? copied(format, block, spare, block.columns)
                          : copied(format, block, to, stride / format->sum_floats);
  if (!format->widen)
    return (Block){block.data, block.rows, floats, block.row_stride * format->sum_floats, 1};
  for (int64_t row = 0; row < block.rows; row++)
    format->widen(block.columns, to + row * stride,
                  block.data + row * block.row_stride * format->size, NULL, NULL);
  return (Block){(char *)to, block.rows, floats, stride, 1};
}

void LEVEL(place_left)(const ElementFormat *format, Block a, float *scratch, Gemm *gemm) {
  gemm->rows = a.rows;
  if (format->arithmetic == ARITHMETIC_BF16) {
    gemm->a = scratch, gemm->a_stride = odd_lines(pair_count(a.columns));
    for (int64_t row = 0; row < a.rows; row++)
      scratch[row * gemm->a_stride + (a.columns - 1) / 2] = 0;
    copied(format, a, scratch, 2 * gemm->a_stride);
    return;
  }
  if (a.row_stride == 1 && a.column_stride != 1 && !format->widen &&
      !dtype_is_complex(format->dtype)) {
    // The tiles read it transposed, from a copy whose lines do not collide in the cache.
    gemm->a = scratch, gemm->a_stride = format->sum_floats;
    gemm->a_step = odd_lines(a.rows * format->sum_floats);
    copied(format, (Block){a.data, a.columns, a.rows, a.column_stride, 1}, scratch,
           gemm->a_step / format->sum_floats);
    return;
  }
  a = in_lanes(format, a, scratch, scratch + padded_size(format, a.rows, a.columns));
  gemm->a = (const float *)a.data, gemm->a_stride = a.row_stride;
}

void LEVEL(place_windows)(const ElementFormat *format, const WindowMatrix *windows,
                          const char *image, Span rows, Span depth, float *scratch, Gemm *gemm) {
  Span pixels = windows->is_transposed ? depth : rows, taps = windows->is_transposed ? rows : depth;
  const int64_t size = format->size, run = windows->run_length, last = windows->pixels.rank - 1;
  const int64_t stride = odd_lines(span_size(taps) * format->sum_floats);
  const int64_t width = windows->pixels.dims[last], step = windows->pixel_strides[last] * size;
  for (int64_t pixel = pixels.start, count; pixel < pixels.end; pixel += count) {
    count = min_int(width - pixel % width, pixels.end - pixel);
    const char *corner =
        image + strided_offset(&windows->pixels, windows->pixel_strides, pixel) * size;
    for (int64_t tap = taps.start, index = tap / run, length; tap < taps.end;
         tap += length, index++) {
      length = min_int((index + 1) * run, taps.end) - tap;
      const char *from = corner + (windows->run_offsets[index] + tap - index * run) * size;
      char *to = (char *)(scratch + (pixel - pixels.start) * stride) + (tap - taps.start) * size;
      for (int64_t i = 0; i < count; i++)
        move_run(to + i * stride * sizeof(float), from + i * step, length * size);
    }
  }
  gemm->rows = span_size(rows), gemm->a = scratch;
  gemm->a_stride = windows->is_transposed ? format->sum_floats : stride;
  gemm->a_step = windows->is_transposed ? stride : 0;
}

// Each lane gets a number from two neighbouring rows.
static Block in_pairs(const ElementFormat *format, Block b, float *to) {
  int64_t pairs = b.rows / 2, stride = odd_lines(b.columns);
  if (pairs) {
    Copy copy =
        copy_plan(format->isa, 2, &(Shape){3, {pairs, b.columns, 2}}, (int64_t[]){2 * stride, 2, 1},
                  (int64_t[]){2 * b.row_stride, b.column_stride, b.row_stride});
    copy_run(&copy, to, b.data);
  }
  for (int64_t i = 0; b.rows % 2 && i < b.columns; i++) {
    uint32_t lane = ((const uint16_t *)b.data)[(b.rows - 1) * b.row_stride + i * b.column_stride];
    memcpy(to + pairs * stride + i, &lane, sizeof lane);
  }
  return (Block){(char *)to, pair_count(b.rows), b.columns, stride, 1};
}

#define TIMES_I(T)                                                                                 \
  SIMD for (int64_t i = 0; i < count; i++) {                                                       \
    ((T *)to)[2 * i] = -((const T *)from)[2 * i + 1]; /* NOLINT(bugprone-macro-parentheses) */     \
    ((T *)to)[2 * i + 1] = ((const T *)from)[2 * i];  /* NOLINT(bugprone-macro-parentheses) */     \
  }

static void times_i(DType dtype, int64_t count, void *to, const void *from) {
  if (dtype == DT_C64) {
    TIMES_I(float)
  } else {
    TIMES_I(double)
  }
}

static Block with_rotated_rows(const ElementFormat *format, Block b, float *to) {
  for (int64_t row = 0; row < b.rows; row++) {
    const float *from = (const float *)b.data + row * b.row_stride;
    memcpy(to + 2 * row * b.columns, from, b.columns * sizeof(float));
    times_i(format->dtype, b.columns / format->sum_floats, to + (2 * row + 1) * b.columns, from);
  }
  return (Block){(char *)to, 2 * b.rows, b.columns, b.columns, 1};
}

void LEVEL(place_right)(const ElementFormat *format, Block b, bool is_read_once, float *scratch,
                        Gemm *gemm) {
  float *panels = scratch, *rows = scratch + padded_size(format, b.rows, b.columns);
  if (format->arithmetic == ARITHMETIC_BF16)
    b = in_pairs(format, b, rows);
  else if (dtype_is_complex(format->dtype))
    b = with_rotated_rows(format, in_lanes(format, b, panels, NULL), rows);
  else if (format->dtype != DT_F32)
    b = in_lanes(format, b, rows, panels);
  gemm->depth = b.rows, gemm->columns = b.columns;
  if (is_read_once && b.column_stride == 1 && b.columns % LANES == 0) {
    gemm->b = (Panels){(const float *)b.data, LANES, b.row_stride, format->arithmetic};
    return;
  }
  FilterSource source = {.shape = {1, 1, b.rows, b.columns, 1},
                         .data = (const float *)b.data,
                         .input_stride = b.row_stride,
                         .output_stride = b.column_stride};
  LEVEL(pack_panels)(&source, (Span){0, b.columns}, panels);
  gemm->b = packed_panels(panels, b.rows);
  gemm->b.arithmetic = format->arithmetic;
}
