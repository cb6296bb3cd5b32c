// Activations of blocks in memory.
#include "kernels/tuned/activate.h"

#include "kernels/tuned/functions.h"

#define MAP(expression)                                                                            \
  for (int64_t row = 0; row < rows; row++)                                                         \
    for (int64_t i = 0; i < columns; i += LANES) {                                                 \
      Floats x = v_load_part(data + row * stride + i, columns - i);                                \
      v_store_part(data + row * stride + i, expression, columns - i);                              \
    }                                                                                              \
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
