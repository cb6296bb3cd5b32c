// Slices lie anywhere in memory, so those that come soon are prefetched.
#include "kernels/indexing.h"

#include "kernels/tuned/moves.h"

enum { LOOKAHEAD = 12, LINE_SIZE = 64, MAX_PREFETCH = 512 };

INLINE void prefetch_slice(const void *slices, int64_t position, int64_t size, int64_t length) {
  const char *slice = (const char *)slices + max_int(position, 0) * size;
  for (int64_t i = 0; i < min_int(length, MAX_PREFETCH); i += LINE_SIZE)
    __builtin_prefetch(slice + i);
  __builtin_prefetch(slice + length - 1);
}

INLINE void gather_elements(int size, int64_t count, const int64_t *positions, char *to,
                            const char *from) {
  _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++) {
    if (__builtin_expect(positions[i] == SKIPPED, 0))
      memset(to + i * size, 0, size);
    else
      memcpy(to + i * size, from + positions[i] * size, size);
  }
}

static void gather(int64_t count, const int64_t *positions, int64_t size, int64_t length, void *to,
                   const void *from) {
  switch (length == size ? size : 0) {
  case 1: gather_elements(1, count, positions, to, from); return;
  case 2: gather_elements(2, count, positions, to, from); return;
  case 4: gather_elements(4, count, positions, to, from); return;
  case 8: gather_elements(8, count, positions, to, from); return;
  default: break;
  }
  for (int64_t i = 0; i < count; i++) {
    if (i + LOOKAHEAD < count) prefetch_slice(from, positions[i + LOOKAHEAD], size, length);
    if (positions[i] == SKIPPED)
      memset((char *)to + i * length, 0, length);
    else
      move_run((char *)to + i * length, (const char *)from + positions[i] * size, length);
  }
}

GatherRoutine LEVEL(gather_routine)(void) { return gather; }

INLINE void sum_slices(bool has_weights, bool is_scalar, SliceSums sums, int64_t first,
                       int64_t end) {
  const int64_t length = is_scalar ? 1 : sums.length, size = length * (int64_t)sizeof(float);
  for (int64_t i = 0; i < sums.count; i++) {
    if (!is_scalar && sums.sources && i + LOOKAHEAD < sums.count)
      prefetch_slice(sums.rows, sums.sources[i + LOOKAHEAD], size, size);
    if (sums.targets[i] < first || sums.targets[i] >= end) continue;
    const float *row = sums.rows + (sums.sources ? sums.sources[i] : i) * length;
    float *sum = sums.sums + sums.targets[i] * length;
    if (is_scalar) *sum += has_weights ? *row * sums.weights[i] : *row;
    for (int64_t k = 0; !is_scalar && k < length; k += LANES) {
      Floats term = v_load_part(row + k, length - k);
      if (has_weights) term *= sums.weights[i];
      Floats old = v_load_part(sum + k, length - k);
      v_store_part(sum + k, sums.takes_largest ? v_maximum(old, term) : old + term, length - k);
    }
  }
}

void LEVEL(sum_slices)(const SliceSums *sums, int64_t first, int64_t end) {
  if (sums->length == 1 && !sums->takes_largest)
    sum_slices(sums->weights, true, *sums, first, end);
  else if (sums->weights)
    sum_slices(true, false, *sums, first, end);
  else
    sum_slices(false, false, *sums, first, end);
}

INLINE void interpolate_row(int depth, const Interpolation *own, int64_t row) {
  enum { CORNERS = 1 << MAX_INTERPOLATION_DEPTH };
  const int corners = 1 << depth;
  const int64_t length = own->length;
  const float *table = own->table;
  float *output = own->output + row * length, shares[CORNERS];
  int64_t positions[CORNERS];
  UNROLL for (int k = 0; k < corners; k++) {
    positions[k] = own->positions[k][row];
    shares[k] = k ? own->shares[k][row] : 0;
  }
  FOR_VECTORS(length, {
    Floats nodes[2 * CORNERS];
    UNROLL for (int k = 0; k < corners; k++) nodes[corners + k] =
        positions[k] == SKIPPED ? v_zero() : v_load_part(table + positions[k] * length + i, left);
    UNROLL for (int k = corners - 1; k; k--) nodes[k] =
        nodes[2 * k] + (nodes[2 * k + 1] - nodes[2 * k]) * shares[k];
    v_store_part(output + i, nodes[1], left);
  });
}

static void interpolate_rows(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const Interpolation own = *(const Interpolation *)context;
  for (int64_t row = start; row < end; row++)
    if (own.mask && !own.mask[row])
      fill_floats(own.output + row * own.length, own.filler, own.length);
    else if (own.depth == 1)
      interpolate_row(1, &own, row);
    else if (own.depth == 2)
      interpolate_row(2, &own, row);
    else
      interpolate_row(3, &own, row);
}

void LEVEL(interpolate)(const Cpu *cpu, const Interpolation *interpolation) {
  parallel_ranges(cpu->pool, interpolation->count,
                  4 * interpolation->length << interpolation->depth, interpolate_rows,
                  (void *)interpolation);
}
