// Dot products of small integers, which lie in the bits of `Floats`.
//
// A lane is a word of 2 or 4 operands. Where the processor has a dot product of bytes, an operand
// is a byte; elsewhere bytes are widened to 16 bits. The header of each architecture has:
//
//   Operand
//   HAS_UNSIGNED_INPUTS           whether the bytes of `inputs` count as unsigned, as on x86
//   v_dot_integers(inputs, weights, sums)           adds the products of each lane
//   v_load_operands(p, left, is_unsigned, offset)   bytes less `offset`, as operands
//   v_interleave_operands(rows)   in place: each lane gets an operand from each of the 2 or 4 rows
//   v_shuffle_bytes(x, indices)   within each 16 bytes
//   v_opaque(x)                   x. Without it, GCC keeps a loop's sums both as floats and as
//   integers
#pragma once

#include "kernels/integer_level.h"
#include "kernels/tuned/bytes.h"

#ifdef __x86_64__
#include "kernels/integer/dots_x86.h"
#else
#include "kernels/integer/dots_arm.h"
#endif

enum { PER_WORD = 4 / sizeof(Operand), PER_VECTOR = LANES * PER_WORD };

INLINE Floats v_splat_word(const char *from) {
  float word;
  memcpy(&word, from, sizeof word);
  return v_splat(word);
}

INLINE void store_operands(Operand *to, Floats operands) { memcpy(to, &operands, sizeof operands); }

// These two may write up to a vector more.
INLINE void make_operands(Operand *to, const char *from, int64_t count, bool is_unsigned,
                          int offset) {
  int64_t i = 0;
  for (; i + PER_VECTOR <= count; i += PER_VECTOR)
    store_operands(to + i, v_load_operands(from + i, PER_VECTOR, is_unsigned, offset));
  if (i < count) store_operands(to + i, v_load_operands(from + i, count - i, is_unsigned, offset));
}
INLINE void fill_operands(Operand *to, Floats operands, int64_t count) {
  for (int64_t i = 0; i < count; i += PER_VECTOR) store_operands(to + i, operands);
}

// A tile of sums is `rows` times `vectors` registers. One step adds the products of STEP_WORDS
// words of each row, from the byte `at` on, with `weights[word * vectors + v]`. `interleave_sums`
// is called before a tile's first step, and after its last.

#define FOR_TILE UNROLL for (int r = 0; r < rows; r++) UNROLL for (int v = 0; v < vectors; v++)

#ifdef __ARM_FEATURE_MATMUL_INT8
enum { STEP_WORDS = 2 };

// SMMLA multiplies two rows by two columns. So two rows share their two registers, each of which
// has half of the columns.
INLINE void interleave_sums(int rows, int vectors, Floats *sums) {
  FOR_TILE if (r % 2) {
    Doubles a = (Doubles)sums[(r - 1) * vectors + v], b = (Doubles)sums[r * vectors + v];
    sums[(r - 1) * vectors + v] = (Floats)vzip1q_f64(a, b);
    sums[r * vectors + v] = (Floats)vzip2q_f64(a, b);
  }
}

INLINE void multiply_step(int rows, int vectors, const char *const *inputs, int64_t at,
                          const Floats *weights, Floats *sums) {
  FOR_TILE {
    Floats first = weights[v], second = weights[vectors + v], *sum = &sums[r * vectors + v];
    if (r == rows - 1 && rows % 2) {
      *sum = v_dot_integers(v_splat_word(inputs[r] + at), first, *sum);
      *sum = v_dot_integers(v_splat_word(inputs[r] + at + 4), second, *sum);
      continue;
    }
    int8x16_t pair = vcombine_s8(vld1_s8((const int8_t *)inputs[r & ~1] + at),
                                 vld1_s8((const int8_t *)inputs[r | 1] + at));
    Floats columns = r % 2 ? v_zip_high(first, second) : v_zip_low(first, second);
    *sum = (Floats)vmmlaq_s32((int32x4_t)*sum, pair, (int8x16_t)columns);
  }
}
#else
enum { STEP_WORDS = 1 };

INLINE void interleave_sums(int rows UNUSED, int vectors UNUSED, const Floats *sums UNUSED) {}

INLINE void multiply_step(int rows, int vectors, const char *const *inputs, int64_t at,
                          const Floats *weights, Floats *sums) {
  FOR_TILE sums[r * vectors + v] =
      v_dot_integers(v_splat_word(inputs[r] + at), weights[v], sums[r * vectors + v]);
}
#endif
