// What a convolution or a matrix product does to its sums while they are still in cache.
#pragma once

typedef enum {
  ACTIVATION_NONE,
  ACTIVATION_CLAMP,        // min(max(x, low), high), which keeps NaN: ReLU, ReLU6...
  ACTIVATION_LEAKY_RELU,   // x > 0 ? x : alpha * x
  ACTIVATION_SIGMOID,      // 1 / (1 + exp(-x))
  ACTIVATION_TANH,         // tanh(x)
  ACTIVATION_SWISH,        // x * sigmoid(x)
  ACTIVATION_HARD_SIGMOID, // min(max(x + 3, 0), 6) / 6
  ACTIVATION_HARD_SWISH,   // x * hard_sigmoid(x)
  ACTIVATION_GELU,         // x * (1 + erf(x / sqrt(2))) / 2
  ACTIVATION_GELU_TANH,    // x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2
  ACTIVATION_COUNT
} ActivationKind;

typedef struct {
  ActivationKind kind;
  float low, high; // Of a clamp. They may be infinite.
  float alpha;     // Of a leaky ReLU.
} Activation;

// output = activation(sum + bias + residual). A zeroed one does nothing.
typedef struct {
  const float *bias;     // One for each output channel, or NULL.
  const float *residual; // Laid out as the output, which it does not overlap; or NULL.
  Activation activation;
} Epilogue;
