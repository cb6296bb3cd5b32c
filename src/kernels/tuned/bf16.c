// The matrix product with both operands rounded to bf16, and sums in f32. The weights are packed
// so, and the rows of `a` are rounded a block at a time.
#include "kernels/tuned/conv.h"
#include "kernels/tuned/tile_template.h"

#ifdef __AVX512F__

enum { BLOCK_PAIRS = 4 * TILE_ROWS * MAX_DEPTH_BLOCK / 2 };

#define ARITHMETIC ARITHMETIC_BF16
DEFINE_TILES(bf16_tiles);

static void round_row(const float *from, int64_t count, float *to) {
  for (; count > 0; count -= 2 * LANES, from += 2 * LANES, to += LANES)
    v_store(to,
            v_round_to_pairs(v_load_part(from, count),
                             count > LANES ? v_load_part(from + LANES, count - LANES) : v_zero()));
}

void LEVEL(bf16_gemm)(const Gemm *gemm) {
  _Alignas(64) float pairs[BLOCK_PAIRS];
  int64_t depth = pair_count(gemm->depth), stride = round_up(max_int(depth, 1), LANES);
  int64_t most = min_int(LEVEL(gemm_row_block)(depth, gemm->columns), BLOCK_PAIRS / stride);
  int64_t step =
      min_int(round_up(divide_up(gemm->rows, divide_up(gemm->rows, most)), TILE_ROWS), most);
  for (int64_t row = 0; row < gemm->rows; row += step) {
    Gemm block = LEVEL(gemm_block)(gemm, span_at(row, step, gemm->rows), (Span){0, gemm->columns});
    for (int64_t i = 0; i < block.rows; i++)
      round_row(block.a + i * block.a_stride, gemm->depth, pairs + i * stride);
    block.a = pairs;
    block.a_stride = stride;
    block.depth = depth;
    LEVEL(gemm_in_tiles)(&block);
  }
}

static Floats weights_at(const FilterSource *source, int64_t step, int64_t output, int64_t left) {
  int64_t inputs = source->shape.inputs;
  if (step == filter_depth(source->shape)) return v_zero();
  return load_weights(source,
                      tap_offset(source, step / inputs) + step % inputs * source->input_stride,
                      output, left);
}

void LEVEL(pack_pairs)(const FilterSource *source, Span columns, float *packed) {
  int64_t depth = pair_count(filter_depth(source->shape));
  for (int64_t pair = 0; pair < depth; pair++)
    for (int64_t output = columns.start; output < columns.end; output += LANES) {
      Floats even = weights_at(source, 2 * pair, output, columns.end - output);
      Floats odd = weights_at(source, 2 * pair + 1, output, columns.end - output);
      v_store(packed + (output - columns.start) * depth + pair * LANES,
              v_round_to_pairs(v_zip_low(even, odd), v_zip_high(even, odd)));
    }
}

#endif
