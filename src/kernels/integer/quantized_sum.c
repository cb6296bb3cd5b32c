// The addition after a convolution on 8-bit numbers, while its output is still in the cache.
//
// Both sides become floats, are rescaled by two multiply-adds, and are rounded once. All three zero
// points are folded into one constant.
#include "kernels/integer/quantized.h"

typedef struct {
  Levels levels;
  Floats own_factor, factor;
} Addition;

INLINE Floats load_reals(bool is_unsigned, const char *from, int64_t left) {
  if (left <= 0) return v_zero();
  Floats integers = v_load_signed_bytes(from, left, v_splat_byte(is_unsigned ? 128 : 0));
  return __builtin_convertvector((Lanes)integers, Floats);
}

INLINE void add_vector(bool is_unsigned, const Addition *addition, char *own, const char *other,
                       int64_t count) {
  Floats reals[MOST_VECTORS];
  UNROLL for (int v = 0; v < MOST_VECTORS; v++) {
    Floats x = load_reals(is_unsigned, own + v * LANES, count - v * LANES);
    Floats y = load_reals(is_unsigned, other + v * LANES, count - v * LANES);
    reals[v] = v_fma(x, addition->own_factor, v_fma(y, addition->factor, addition->levels.zero));
  }
  store_levels(MOST_VECTORS, &addition->levels, reals, own, count);
}

INLINE void add_run(bool is_unsigned, const QuantizedConv *conv, int64_t offset, int64_t count) {
  const QuantizedSum *sum = &conv->sum;
  Addition addition = {levels_of(is_unsigned, sum->zero, sum->low, sum->high),
                       v_splat(sum->own_factor), v_splat(sum->factor)};
  int shift = is_unsigned ? 128 : 0;
  addition.levels.zero -= (float)(conv->layer.output_zero - shift) * sum->own_factor +
                          (float)(sum->residual_zero - shift) * sum->factor;
  char *own = (char *)conv->output + offset;
  const char *other = (const char *)sum->residual + offset;
  int64_t i = 0, step = sizeof(Floats);
  for (; i + step <= count; i += step) add_vector(is_unsigned, &addition, own + i, other + i, step);
  if (i < count) add_vector(is_unsigned, &addition, own + i, other + i, count - i);
}

void INTEGER_LEVEL(add_residual)(const QuantizedConv *conv, int64_t offset, int64_t count) {
  if (!conv->sum.residual) return;
  if (conv->layer.is_unsigned)
    add_run(true, conv, offset, count);
  else
    add_run(false, conv, offset, count);
}
