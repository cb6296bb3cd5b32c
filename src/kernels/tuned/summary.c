// The extremes and sums of a matrix's columns, a few rows at a time.
#include "kernels/rows.h"
#include "kernels/tuned/vector.h"

enum { BLOCK_ROWS = 8 };

INLINE void add_rows(int rows, const SummaryF32 *summary, const float *input) {
  const int64_t columns = summary->columns;
  float *low = summary->output, *high = low + columns, *sum = high + columns;
  for (int64_t i = 0, left = columns; left > 0; i += LANES, left -= LANES) {
    Floats least = v_load_part(low + i, left), most = v_load_part(high + i, left), total = v_zero();
    UNROLL for (int row = 0; row < rows; row++) {
      Floats x = v_load_part(input + row * columns + i, left);
      least = v_min(x, least), most = v_max(x, most), total += x;
    }
    v_store_part(low + i, least, left);
    v_store_part(high + i, most, left);
    v_store_part(sum + i, v_load_part(sum + i, left) + total, left);
  }
}

void LEVEL(summary)(const Cpu *cpu UNUSED, const SummaryF32 *summary) {
  const SummaryF32 own = *summary; // So that no store can change it.
  fill_floats(own.output, 0, 3 * own.columns);
  int64_t row = 0;
  for (; row + BLOCK_ROWS <= own.rows; row += BLOCK_ROWS)
    add_rows(BLOCK_ROWS, &own, own.input + row * own.columns);
  for (; row < own.rows; row++) add_rows(1, &own, own.input + row * own.columns);
}
