// Element-wise f32 arithmetic: a short program, run over pieces that stay in L1.
//
// The values of a chain are numbered: its inputs first, then the result of each step in turn.
//
//   x * sigmoid(y) + 1:   inputs x (0), y (1)
//                         2: {CHAIN_SIGMOID, {1}}    3: {CHAIN_MULTIPLY, {0, 2}}
//                         4: {CHAIN_CONSTANT, .constant = 1}    5: {CHAIN_ADD, {3, 4}}
#pragma once

#include "base/tensor.h"
#include "kernels/epilogue.h"
#include "kernels/level.h"

// Whoever builds chains splits longer ones.
enum { CHAIN_MAX_INPUTS = 12, CHAIN_MAX_STEPS = 36 };

// Results are within a few units in the last place, and follow C's on NaN and infinities. The
// error of a GELU is that small beside its operand.
typedef enum {
  CHAIN_CONSTANT,
  // One operand.
  CHAIN_COPY,
  CHAIN_NEGATE,
  CHAIN_ABS,
  CHAIN_SIGN,
  CHAIN_FLOOR,
  CHAIN_CEIL,
  CHAIN_ROUND,      // Ties go to even.
  CHAIN_ROUND_AWAY, // Ties go away from zero.
  CHAIN_SATURATE,   // An infinity becomes the largest finite number of its sign.
  CHAIN_SQRT,
  CHAIN_RSQRT,
  CHAIN_EXP,
  CHAIN_LOG,
  CHAIN_TANH,
  CHAIN_SIGMOID,
  CHAIN_ERF,
  CHAIN_ERFC,
  CHAIN_SWISH, // These five as in epilogue.h.
  CHAIN_HARD_SIGMOID,
  CHAIN_HARD_SWISH,
  CHAIN_GELU,
  CHAIN_GELU_TANH,
  // Two operands.
  CHAIN_ADD,
  CHAIN_SUBTRACT,
  CHAIN_MULTIPLY,
  CHAIN_DIVIDE,
  CHAIN_MINIMUM, // NaN if either operand is, as is the maximum.
  CHAIN_MAXIMUM,
  CHAIN_SQUARED_DIFFERENCE,
  CHAIN_EQUAL, // Comparisons give 1 or 0.
  CHAIN_NOT_EQUAL,
  CHAIN_LESS,
  CHAIN_LESS_EQUAL,
  // Three operands.
  CHAIN_SELECT, // a != 0 ? b : c
  CHAIN_OP_COUNT
} ChainOp;

typedef struct {
  ChainOp op;
  int operands[3]; // Earlier values. Those that the op does not use are 0.
  float constant;
} ChainStep;

// Bools are unsigned bytes. A value that is stored as an integer is cut to a whole number and
// saturates, and NaN gives 0.
typedef enum { CHAIN_F32, CHAIN_U8, CHAIN_I8, CHAIN_I16 } ChainType;

// It has a stride for each axis of the chain's shape: 0 broadcasts, and others take a slice or a
// transpose.
typedef struct {
  const void *data;
  ChainType type;
  int64_t strides[MAX_RANK];
} ChainInput;

static inline float chain_element(const ChainInput *input, int64_t offset) {
  switch (input->type) {
  case CHAIN_F32: return ((const float *)input->data)[offset];
  case CHAIN_U8: return ((const uint8_t *)input->data)[offset];
  case CHAIN_I8: return ((const int8_t *)input->data)[offset];
  default: return ((const int16_t *)input->data)[offset];
  }
}

// It gets the result of the last step, and is dense with the chain's shape. It may be the same
// memory as a dense input of that shape and type.
typedef struct {
  void *data;
  ChainType type;
} ChainOutput;

typedef struct {
  Shape shape;
  int input_count, step_count; // There is at least one step.
  ChainInput inputs[CHAIN_MAX_INPUTS];
  ChainStep steps[CHAIN_MAX_STEPS];
  ChainOutput output;
} ChainF32;

// The input for dense floats of shape `own`, broadcast to `shape` as NumPy does.
ChainInput chain_input(const Shape *shape, const Shape *own, const void *data);
// These return the number of the new value. Steps that don't fit are counted but not stored.
int chain_append(ChainF32 *chain, ChainStep step);
int chain_append_constant(ChainF32 *chain, float value);
int chain_append_activation(ChainF32 *chain, Activation activation, int operand);

void chain_f32(const Cpu *cpu, const ChainF32 *chain);
DECLARE_TUNED(void, chain, const Cpu *cpu, const ChainF32 *chain);
