// The template of a tile. To make its instances, a file defines HAS_PAIRS and expands TILES.
#pragma once

#include "kernels/tuned/tiles.h"

// Over row `r` and vector `v`.
#define FOR_TILE UNROLL for (int r = 0; r < rows; r++) UNROLL for (int v = 0; v < vectors; v++)

INLINE void multiply_tiles(bool has_pairs, int rows, int vectors, const Gemm *gemm, int64_t row,
                           int64_t column, int64_t count, Lookahead *lookahead) {
  const Panels b = gemm->b;
  const int64_t depth = gemm->depth, a_stride = gemm->a_stride, stride = gemm->output_stride;
  const int64_t run = gemm->run ? gemm->run : depth;
  const int64_t last_lanes = gemm->columns - column - (vectors - 1) * LANES;
  const float *panels = b.data + column / LANES * b.panel_stride;
  Lookahead ahead = *lookahead;
  for (; count; count--, row += rows) {
    Floats sums[TILE_ROWS][WIDE_VECTORS];
    const float *bias = gemm->epilogue.bias, *residual = gemm->epilogue.residual;
    FOR_TILE {
      int64_t left = v == vectors - 1 ? last_lanes : LANES;
      sums[r][v] = r ? sums[0][v] : bias ? v_load_part(bias + column + v * LANES, left) : v_zero();
    }

    int64_t offset = row * stride + column;
    if (residual) {
      FOR_TILE __builtin_prefetch(residual + offset + r * stride + v * LANES);
    }

    const float *a = gemm->a + row * a_stride, *weights = panels;
    for (int64_t done = 0; done < depth; done += run, a += gemm->run_stride) {
      const float *upper = a, *lower = a + TILE_ROWS / 2 * a_stride * (rows > TILE_ROWS / 2);
      for (; upper < a + run; upper++, lower++, weights += b.depth_stride) {
        // Else the compiler keeps a pointer for each row, and runs out of registers.
        __asm__("" : "+r"(upper), "+r"(lower));
        if (rows > 1) __builtin_prefetch(ahead.next, 0, 2), ahead.next += ahead.step;
        Floats loaded[WIDE_VECTORS];
        UNROLL for (int v = 0; v < vectors; v++) loaded[v] = v_load(weights + v * b.panel_stride);
        FOR_TILE {
          Floats value =
              v_splat((r < TILE_ROWS / 2 ? upper : lower)[r % (TILE_ROWS / 2) * a_stride]);
          sums[r][v] = has_pairs ? v_dot_pairs(value, loaded[v], sums[r][v])
                                 : v_fma(value, loaded[v], sums[r][v]);
        }
      }
    }

    if (residual) {
      FOR_TILE {
        sums[r][v] += v_load_part(residual + offset + r * stride + v * LANES,
                                  v == vectors - 1 ? last_lanes : LANES);
      }
    }
    Activation activation = gemm->epilogue.activation;
    if (activation.kind == ACTIVATION_CLAMP) {
      FOR_TILE sums[r][v] = v_clamp(sums[r][v], activation.low, activation.high);
    }
    float *output = gemm->output + offset;
    FOR_TILE {
      v_store_part(output + r * stride + v * LANES, sums[r][v],
                   v == vectors - 1 ? last_lanes : LANES);
    }
  }
  *lookahead = ahead;
}

#define DEFINE_TILE(rows, vectors)                                                                 \
  static void tile_##rows##x##vectors(const Gemm *gemm, int64_t row, int64_t column,               \
                                      int64_t count, Lookahead *lookahead) {                       \
    multiply_tiles(HAS_PAIRS, rows, vectors, gemm, row, column, count, lookahead);                 \
  }
#define LIST_TILE(rows, vectors) [(rows)-1][(vectors)-1] = tile_##rows##x##vectors,
#define TILES(X) TILE_SHAPES(X) X(1, 4) X(1, 8)
