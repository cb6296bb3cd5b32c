#include "kernels/peak.h"

#include <math.h>

#include "base/clock.h"
#include "kernels/matmul.h"

enum { ROWS = 24, DEPTH = 96, COLUMNS = 48, TRIES = 2000 };

double measure_peak_speed(Isa isa, Arena *scratch) {
  const Cpu cpu = {.isa = isa};
  const float *zeros = NEW_ARRAY(scratch, float, DEPTH *COLUMNS);
  FilterSource source = filter_matrix(DEPTH, COLUMNS, false, zeros);
  void *packed = arena_alloc_data(scratch, filter_packed_size(&cpu, source.shape, FILTER_DIRECT));
  DenseF32 dense = {ROWS, filter_pack(&cpu, &source, packed), .input = zeros,
                    .output = arena_alloc_data(scratch, sizeof(float[ROWS][COLUMNS]))};
  double best = INFINITY;
  for (int i = 0; i < TRIES; i++) {
    double start = clock_seconds();
    dense_f32(&cpu, &dense);
    best = fmin(best, clock_seconds() - start);
  }
  return 2.0 * ROWS * DEPTH * COLUMNS / best;
}
