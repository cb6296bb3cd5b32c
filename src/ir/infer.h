// What a shape function is given. It serves builders, shape inference and verifiers alike.
//
// A shape function sets `results` from the operands and attributes. It returns false only for an op
// that cannot be valid, after `op_error`; where it knows too little, it leaves a result as it is.
#pragma once

#include "ir/handles.h"

// Lets shape inference tell what it has worked out about values that are not constant ops.
typedef struct Knowledge {
  Attr (*constant)(struct Knowledge *, Value *value);
  bool (*partial_shape)(struct Knowledge *, Value *value, Arena *arena, Ints *dims);
} Knowledge;

struct Inference {
  Op *op;
  // On entry, the op's result types. Those of a new op are unranked, with the declared element
  // type.
  Type *results;
  Arena *scratch;
  Knowledge *knowledge; // May be NULL.
};

// The operand's dense constant, or NULL.
Attr infer_constant(Inference *inference, int operand);
// The elements of an integer operand, if they are all known.
bool infer_ints(Inference *inference, int operand, Ints *values);
// The value of an integer operand with one element, if it is known.
bool infer_int(Inference *inference, int operand, int64_t *value);
// An operand of rank 1 read as a shape, with DYNAMIC for each element that is negative or unknown.
// False if even its length is unknown.
bool infer_shape_operand(Inference *inference, int operand, Ints *dims);

// The types that the op's shape function gives, in `arena`. The op is not changed, and nothing is
// reported. False if it has no shape function, or is invalid.
bool op_infer_types(Arena *arena, Op *op, Knowledge *knowledge, Types *types);
