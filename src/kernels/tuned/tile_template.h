// The template of a tile. To make its instances, a file expands DEFINE_TILES.
#pragma once

#include "kernels/tuned/tiles.h"

// Over row `r` and vector `v`.
#define FOR_TILE UNROLL for (int r = 0; r < rows; r++) UNROLL for (int v = 0; v < vectors; v++)

typedef uint64_t Uint64s __attribute__((vector_size(sizeof(Floats))));

INLINE Floats load_panel(Arithmetic arithmetic, const float *from) {
  return arithmetic == ARITHMETIC_F16 ? v_load_f16(from) : v_load(from);
}

// sums + a[0] * b
INLINE Floats multiply_add(Arithmetic arithmetic, const float *a, Floats b, Floats sums) {
  uint64_t wide = 0;
  memcpy(&wide, a, sizeof(float) * floats_in_number(arithmetic));
  switch (arithmetic) {
  case ARITHMETIC_BF16: return v_dot_pairs(v_splat(*a), b, sums);
  case ARITHMETIC_F64:
    return (Floats)v_fma_doubles((Doubles)((Uint64s){0} + wide), (Doubles)b, (Doubles)sums);
  case ARITHMETIC_I32: return (Floats)((Bits)sums + (uint32_t)wide * (Bits)b);
  case ARITHMETIC_I64: return (Floats)((Uint64s)sums + wide * (Uint64s)b);
  default: return v_fma(v_splat(*a), b, sums);
  }
}

INLINE Floats add_sums(Arithmetic arithmetic, Floats a, Floats b) {
  switch (arithmetic) {
  case ARITHMETIC_F64: return (Floats)((Doubles)a + (Doubles)b);
  case ARITHMETIC_I32: return (Floats)((Bits)a + (Bits)b);
  case ARITHMETIC_I64: return (Floats)((Uint64s)a + (Uint64s)b);
  default: return a + b;
  }
}

INLINE void multiply_tiles(Arithmetic arithmetic, int rows, int vectors, const Gemm *gemm,
                           int64_t row, int64_t column, int64_t count, Lookahead *lookahead) {
  const Panels b = gemm->b;
  const int64_t step = gemm->a_step ? gemm->a_step : floats_in_number(arithmetic);
  const bool has_f32_sums = arithmetic <= ARITHMETIC_BF16;
  const int64_t depth = gemm->depth, a_stride = gemm->a_stride, stride = gemm->output_stride;
  const int64_t run = gemm->run ? gemm->run : depth;
  const int64_t last_lanes = gemm->columns - column - (vectors - 1) * LANES;
  const float *panels = b.data + column / LANES * b.panel_stride;
  Lookahead ahead = *lookahead;
  for (; count; count--, row += rows) {
    Floats sums[TILE_ROWS][WIDE_VECTORS];
    const float *bias = has_f32_sums ? gemm->epilogue.bias : NULL;
    const float *residual = gemm->epilogue.residual;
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
      for (; upper < a + run * step; upper += step, lower += step, weights += b.depth_stride) {
        // Else the compiler keeps a pointer for each row, and runs out of registers.
        __asm__("" : "+r"(upper), "+r"(lower));
        if (rows > 1) __builtin_prefetch(ahead.next, 0, 2), ahead.next += ahead.step;
        if (rows > 1 && vectors == 3 && (int)LANES == LINE_FLOATS &&
            __builtin_expect(ahead.step > 64, 0))
          __builtin_prefetch(ahead.next - 64, 0, 2), __builtin_prefetch(ahead.next - 128, 0, 2);
        Floats loaded[WIDE_VECTORS];
        UNROLL for (int v = 0; v < vectors; v++) loaded[v] =
            load_panel(arithmetic, weights + v * b.panel_stride);
        FOR_TILE {
          const float *value = (r < TILE_ROWS / 2 ? upper : lower) + r % (TILE_ROWS / 2) * a_stride;
          sums[r][v] = multiply_add(arithmetic, value, loaded[v], sums[r][v]);
        }
      }
    }

    if (residual) {
      FOR_TILE {
        Floats term = v_load_part(residual + offset + r * stride + v * LANES,
                                  v == vectors - 1 ? last_lanes : LANES);
        sums[r][v] = add_sums(arithmetic, sums[r][v], term);
      }
    }
    Activation activation = gemm->epilogue.activation;
    if (has_f32_sums && activation.kind == ACTIVATION_CLAMP) {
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

// The file has defined ARITHMETIC.
#define DEFINE_TILE(rows, vectors)                                                                 \
  static void tile_##rows##x##vectors(const Gemm *gemm, int64_t row, int64_t column,               \
                                      int64_t count, Lookahead *lookahead) {                       \
    multiply_tiles(ARITHMETIC, rows, vectors, gemm, row, column, count, lookahead);                \
  }
#define LIST_TILE(rows, vectors) [(rows)-1][(vectors)-1] = tile_##rows##x##vectors,
#define TILES(X) TILE_SHAPES(X) X(1, 4) X(1, 8)
#define DEFINE_TILES(name) TILES(DEFINE_TILE) const TileKernels LEVEL(name) = {TILES(LIST_TILE)}
