// Activations of blocks in memory.
#include "kernels/tuned/activate.h"

#include "kernels/tuned/functions.h"

// Two rows at a time give the processor more to overlap. A single row is taken as its two halves.
#define MAP(expression)                                                                            \
  for (int64_t row = 0; row < rows; row += 2) {                                                    \
    float *upper = data + row * stride, *lower = upper + stride;                                   \
    int64_t paired = columns / LANES * LANES, i = 0;                                               \
    if (row + 1 == rows) paired = columns / (2 * LANES) * LANES, lower = upper + paired;           \
    for (; i < paired; i += LANES) {                                                               \
      Floats x = v_load(upper + i), first = expression;                                            \
      x = v_load(lower + i);                                                                       \
      v_store(lower + i, expression), v_store(upper + i, first);                                   \
    }                                                                                              \
    for (float *rest = upper; rest <= (row + 1 == rows ? upper : lower);                           \
         rest += max_int(stride, 1))                                                               \
      for (i = row + 1 == rows ? 2 * paired : paired; i < columns; i += LANES) {                   \
        Floats x = v_load_part(rest + i, columns - i);                                             \
        v_store_part(rest + i, expression, columns - i);                                           \
      }                                                                                            \
  }                                                                                                \
  break

void LEVEL(activate)(Activation activation, float *data, int64_t rows, int64_t columns,
                     int64_t stride) {
  if (columns == stride) columns *= rows, rows = 1;
  switch (activation.kind) {
  case ACTIVATION_CLAMP: MAP(v_clamp(x, activation.low, activation.high));
  case ACTIVATION_LEAKY_RELU: MAP(v_select(x > 0, x, x * activation.alpha));
  case ACTIVATION_SIGMOID: MAP(v_sigmoid(x));
  case ACTIVATION_TANH: MAP(v_tanh(x));
  case ACTIVATION_SWISH: MAP(v_swish(x));
  case ACTIVATION_HARD_SIGMOID: MAP(v_hard_sigmoid(x));
  case ACTIVATION_HARD_SWISH: MAP(v_hard_swish(x));
  case ACTIVATION_GELU: MAP(v_gelu(x));
  case ACTIVATION_GELU_TANH: MAP(v_gelu_tanh(x));
  default: break;
  }
}
