// The definitions of the activations, one number at a time.
#pragma once

#include <float.h>
#include <math.h>

#include "base/vec.h"
#include "kernels/epilogue.h"

static inline float plain_maximum(float a, float b) { return a > b || isnan(a) ? a : b; }
static inline float plain_minimum(float a, float b) { return a < b || isnan(a) ? a : b; }
static inline float plain_clamp(float x, float low, float high) {
  return plain_minimum(plain_maximum(x, low), high);
}
static inline float plain_sigmoid(double x) { return (float)(1 / (1 + exp(-x))); }

static inline float plain_activate(Activation activation, float x) {
  switch (activation.kind) {
  case ACTIVATION_CLAMP: return plain_clamp(x, activation.low, activation.high);
  case ACTIVATION_LEAKY_RELU: return x > 0 ? x : activation.alpha * x;
  case ACTIVATION_SIGMOID: return plain_sigmoid(x);
  case ACTIVATION_TANH: return tanhf(x);
  case ACTIVATION_SWISH: return x * plain_sigmoid(x);
  case ACTIVATION_HARD_SIGMOID: return plain_clamp(x + 3, 0, 6) / 6;
  case ACTIVATION_HARD_SWISH: return x * (plain_clamp(x + 3, 0, 6) / 6);
  case ACTIVATION_GELU: return x * (float)(erfc(-x * M_SQRT1_2) / 2);
  case ACTIVATION_GELU_TANH:
    return x * plain_sigmoid(2 * sqrt(M_2_PI) * (x + 0.044715 * x * x * x));
  default: return x;
  }
}

// The value of the output at `offset`, which is in `channel`.
static inline float plain_finish(const Epilogue *epilogue, float sum, int64_t channel,
                                 int64_t offset) {
  if (epilogue->bias) sum += epilogue->bias[channel];
  if (epilogue->residual) sum += epilogue->residual[offset];
  return plain_activate(epilogue->activation, sum);
}

static inline float plain_saturate(float x) {
  return plain_minimum(plain_maximum(x, -FLT_MAX), FLT_MAX);
}
