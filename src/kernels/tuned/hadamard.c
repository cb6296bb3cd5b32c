// Each stage of the transform replaces the pairs of elements at one distance with their sums and
// differences. The stages within a vector are permutations, and a pass over a run does up to three
// of the others in registers.
#include "kernels/hadamard.h"

#include "kernels/tuned/vector.h"

enum { MAX_RADIX = 8 };

// The stages at distances below both `size` and LANES.
INLINE Floats mix_lanes(Floats x, int64_t size) {
  UNROLL for (int distance = 1; distance < LANES; distance *= 2) {
    if (distance >= size) break;
    Floats signs = v_select((v_lane_indices() & distance) != 0, v_splat(-1), v_splat(1));
    x = v_fma(x, signs, v_permute(x, v_lane_indices() ^ distance));
  }
  return x;
}

// Mixes the groups of `radix` vectors that lie `distance` apart. The first pass also scales them.
INLINE void mix_vectors(const float *from, float *to, int64_t size, int64_t distance, int radix,
                        bool is_first, float scale) {
  for (int64_t group = 0; group < size; group += radix * distance) {
    for (int64_t at = group; at < group + distance; at += LANES) {
      Floats x[MAX_RADIX];
      UNROLL for (int i = 0; i < radix; i++) {
        x[i] = v_load(from + at + i * distance);
        if (is_first) x[i] = mix_lanes(x[i] * scale, LANES);
      }
      UNROLL for (int stage = 0; stage < __builtin_ctz(radix); stage++) {
        UNROLL for (int i = 0; i < radix; i++) {
          int other = i | 1 << stage;
          if (other == i) continue;
          Floats sum = x[i] + x[other];
          x[other] = x[i] - x[other];
          x[i] = sum;
        }
      }
      UNROLL for (int i = 0; i < radix; i++) v_store(to + at + i * distance, x[i]);
    }
  }
}

INLINE void pass(const float *from, float *to, int64_t size, int64_t distance, bool is_first,
                 float scale) {
  if (size >= MAX_RADIX * distance)
    mix_vectors(from, to, size, distance, MAX_RADIX, is_first, scale);
  else if (size == 4 * distance)
    mix_vectors(from, to, size, distance, 4, is_first, scale);
  else
    mix_vectors(from, to, size, distance, 2, is_first, scale);
}

static void transform_runs(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const HadamardF32 *transform = context;
  const int64_t size = transform->size;
  const float scale = 1 / sqrtf((float)size), *input = transform->input + start * size;
  float *output = transform->output + start * size;
  if (size <= LANES) {
    FOR_VECTORS(
        (end - start) * size,
        v_store_part(output + i, mix_lanes(v_load_part(input + i, left) * scale, size), left));
    return;
  }
  for (; start < end; start++, input += size, output += size) {
    pass(input, output, size, LANES, true, scale);
    for (int64_t distance = MAX_RADIX * LANES; distance < size; distance *= MAX_RADIX)
      pass(output, output, size, distance, false, 1);
  }
}

void LEVEL(hadamard)(const Cpu *cpu, const HadamardF32 *transform) {
  parallel_ranges(cpu->pool, transform->count / transform->size, 8 * transform->size,
                  transform_runs, (void *)transform);
}
