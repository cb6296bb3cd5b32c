// Each lane runs the generator on a counter of its own, and threads share the stream by position.
#include "kernels/random.h"

#include <sleef.h>

#include "base/floats.h"
#include "kernels/routines.h"
#include "kernels/tuned/functions.h"

enum { BLOCKS = 128, WORDS = 4 * BLOCKS };

static void draw_words(const RandomDraw *draw, uint64_t first_block, int64_t blocks,
                       uint32_t *words) {
  const uint64_t start = draw->counter[0] + first_block;
  const uint32_t first = (uint32_t)start, second = (uint32_t)(start >> 32);
  SIMD for (uint32_t i = 0; i < (uint32_t)round_up(blocks, LANES); i++) {
    uint32_t x0 = first + i, x1 = second + (x0 < first);
    uint32_t x2 = (uint32_t)draw->counter[1], x3 = (uint32_t)(draw->counter[1] >> 32);
    uint32_t low = (uint32_t)draw->key, high = (uint32_t)(draw->key >> 32);
    UNROLL for (int round = 0; round < PHILOX_ROUNDS; round++)
        PHILOX_ROUND(x0, x1, x2, x3, low, high);
    uint32_t *block = words + 4 * (size_t)i;
    block[0] = x0, block[1] = x1, block[2] = x2, block[3] = x3;
  }
}

// Box and Muller's method. Each pair of uniform numbers gives a radius and an angle.
static void make_normal(float *numbers, int64_t count) {
  const Lanes evens = 2 * v_lane_indices() & (LANES - 1), is_low = v_lane_indices() < LANES / 2;
  for (int64_t i = 0; i < count; i += 2 * LANES) {
    Floats a = v_load(numbers + i), b = v_load(numbers + i + LANES);
    Floats first = v_select(is_low, v_permute(a, evens), v_permute(b, evens));
    Floats second = v_select(is_low, v_permute(a, evens + 1), v_permute(b, evens + 1));
    Floats radius = v_sqrt(-2 * v_log(v_max(v_splat(1e-7F), first)));
    // 2 pi comes in two parts, as TensorFlow multiplies in double precision.
    Floats angle = v_fma(second, v_splat(6.28318548F), second * -1.74845553e-7F);
    __auto_type both = SLEEF_FLOATS(sincos, u35)(angle);
    v_store(numbers + i, v_zip_low(radius * both.x, radius * both.y));
    v_store(numbers + i + LANES, v_zip_high(radius * both.x, radius * both.y));
  }
}

typedef struct {
  Isa isa;
  const RandomDraw *draw;
} Drawing;

static void draw_range(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const RandomDraw *draw = ((const Drawing *)context)->draw;
  const DType dtype = draw->dtype;
  const int64_t size = (int64_t)dtype_size(dtype), words_each = size == 8 ? 2 : 1,
                each = WORDS / words_each;
  const Routine narrow =
      find_cast(((const Drawing *)context)->isa, is_half(dtype) ? dtype : arithmetic_dtype(dtype),
                dtype_is_float(dtype) ? DT_F32 : DT_U32);
  _Alignas(64) uint32_t words[WORDS];
  _Alignas(64) float numbers[WORDS];
  for (int64_t part = start; part < end; part++) {
    int64_t count = min_int(each, draw->count - part * each),
            padded = round_up(count * words_each, 4 * LANES);
    void *output = (char *)draw->output + part * each * size;
    draw_words(draw, part * BLOCKS, padded / 4, words);
    if (dtype == DT_F64) {
      SIMD for (int64_t i = 0; i < count; i++)((double *)output)[i] =
          (double)(int32_t)(words[2 * i] & 0xfffff) * 0x1p-20 + (double)words[2 * i + 1] * 0x1p-52;
    } else if (dtype_is_float(dtype)) {
      int32_t range = 1 << (float_precision(draw->is_normal ? DT_F32 : dtype) - 1);
      float unit = 1 / (float)range;
      SIMD for (int64_t i = 0; i < padded; i++) numbers[i] =
          (float)((int32_t)words[i] & (range - 1)) * unit;
      if (draw->is_normal) make_normal(numbers, padded);
      narrow(count, output, numbers, NULL, NULL);
    } else if (size == 8) {
      memcpy(output, words, count * size);
    } else {
      narrow(count, output, words, NULL, NULL);
    }
  }
}

void LEVEL(draw_random)(const Cpu *cpu, const RandomDraw *draw) {
  int64_t words = draw->count * (dtype_size(draw->dtype) == 8 ? 2 : 1);
  parallel_ranges(cpu->pool, divide_up(words, WORDS), 32 * WORDS, draw_range,
                  &(Drawing){cpu->isa, draw});
}
