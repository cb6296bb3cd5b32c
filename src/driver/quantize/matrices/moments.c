#include "driver/quantize/matrices/moments.h"

#include <math.h>

#include "base/limits.h"
#include "kernels/matmul.h"

enum { PENDING_ROWS = 256, STRIP = 192 };

Moments *moments_create(Arena *arena, const Cpu *cpu, int64_t channels) {
  Moments *moments = NEW(arena, Moments);
  Arena *own = arena_create(arena);
  *moments = (Moments){.arena = own,
                       .cpu = cpu,
                       .channels = channels,
                       .squares = NEW_ARRAY(own, double, channels),
                       .seen = {.arena = own}};
  if (!is_tuned(cpu)) return moments;
  moments->pending = arena_alloc_data(own, (size_t)(PENDING_ROWS * channels) * sizeof(float));
  moments->products = NEW_ARRAY(own, float *, divide_up(channels, MOMENT_SPAN));
  for (int64_t start = 0; start < channels; start += MOMENT_SPAN) {
    int64_t size = span_size(channels, start);
    moments->products[start / MOMENT_SPAN] = NEW_ARRAY(own, float, size *size);
  }
  return moments;
}

// A strip of the triangle at a time, which halves the work.
static void add_pending_span(const Moments *moments, int64_t start, Arena *scratch) {
  const Cpu *cpu = moments->cpu;
  int64_t size = span_size(moments->channels, start);
  for (int64_t first = 0; first < size; first += STRIP) {
    int64_t rows = min_int(STRIP, size - first), columns = first + rows;
    float *strip = arena_alloc_data(scratch, (size_t)(rows * columns) * sizeof *strip);
    Matmul product = {.dtype = DT_F32,
                      .rows = rows,
                      .depth = moments->pending_rows,
                      .columns = columns,
                      .a_strides = {.row = 1, .column = moments->channels},
                      .b_strides = {.row = moments->channels, .column = 1},
                      .output_strides = {.row = columns, .column = 1},
                      .a = moments->pending + start + first,
                      .b = moments->pending + start,
                      .output = strip};
    TUNED(cpu, matmul)
    (cpu, &product, arena_alloc_data(scratch, TUNED(cpu, matmul_scratch)(cpu, &product)));
    for (int64_t i = 0; i < rows; i++) {
      float *sums = moments->products[start / MOMENT_SPAN] + (first + i) * size;
#pragma omp simd
      for (int64_t j = 0; j < columns; j++) sums[j] += strip[i * columns + j];
    }
    arena_reset(scratch);
  }
}

static void add_pending(Moments *moments) {
  Arena *scratch = arena_create(moments->arena);
  for (int64_t start = 0; moments->pending_rows && start < moments->channels; start += MOMENT_SPAN)
    add_pending_span(moments, start, scratch);
  moments->pending_rows = 0;
  arena_destroy(scratch);
  limits_check();
}

static bool always(const void *member UNUSED, const void *key UNUSED) { return true; }

void moments_add(Moments *moments, const Tensor *input) {
  int64_t channels = moments->channels, rows = tensor_count(input) / channels;
  for (const float *row = input->data; rows-- > 0; row += channels) {
    uint64_t hash = hash_bytes(row, (size_t)channels * sizeof *row);
    if (set_find(&moments->seen, hash, always, NULL)) continue;
    set_insert(&moments->seen, hash, moments);
    moments->rows++;
#pragma omp simd
    for (int64_t i = 0; i < channels; i++) moments->squares[i] += (double)row[i] * row[i];
    if (!moments->products) continue;
    memcpy(moments->pending + moments->pending_rows++ * channels, row,
           (size_t)channels * sizeof *row);
    if (moments->pending_rows == PENDING_ROWS) add_pending(moments);
  }
}

bool moments_finish(Moments *moments) {
  add_pending(moments);
  double total = 0;
  for (int64_t i = 0; i < moments->channels; i++) total += moments->squares[i];
  return total > 0 && isfinite(total);
}
