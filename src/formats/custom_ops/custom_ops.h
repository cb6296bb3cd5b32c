// How a .tflite file holds `tf` ops that are no builtins: as a tfl.custom.
//
// A Flex op runs on TensorFlow's own kernels. Its code is "Flex" and the op's name, and its options
// are that name and a NodeDef. Any other custom op has the op's name, and a map of its attributes.
#pragma once

#include "dialects/tf/ids.h"
#include "dialects/tfl/tfl.h"

#define FLEX_PREFIX "Flex"

// Whether LiteRT has a custom op with the name of that `tf` op.
static inline bool litert_registers(OpId id) {
  return id == OP_TF_AudioSpectrogram || id == OP_TF_Mfcc;
}

// For the end of a message about an op: " (custom op 'NAME')" for a tfl.custom, and else "".
static inline const char *custom_op_note(const Op *op) {
  if (op->id != OP_TFL_custom) return "";
  return format(op->context->arena, " (custom op '%.180s')", op_string(op, "custom_code").data);
}

// These replace a `tf` op. They return false after they have reported an error.
bool replace_by_flex_op(Arena *scratch, Op *op);
bool replace_by_custom_op(Arena *scratch, Op *op);
