// Creates ops at a place in a block.
#pragma once

#include "ir/op.h"

struct Builder {
  Context *context;
  Block *block; // NULL builds detached ops.
  Op *before;   // NULL for the block's end.
  Loc loc;      // Given to the new ops.
};

// These two take the op's location.
Builder builder_before(Op *op);
Builder builder_after(Op *op);
Builder builder_at_start(Block *block, Loc loc);
Builder builder_at_end(Block *block, Loc loc);

// Inserts a detached op, and returns it.
Op *builder_insert(Builder *builder, Op *op);

// The op gets an empty region for each that it declares, variadic ones aside. A result type that is
// NULL is inferred (infer.h); to give only its element type, pass the derived attribute.
// NO_TYPES stands for a NULL for each result that the op must have.
Op *build_op(Builder *builder, OpId id, Values operands, Types results, NamedAttrs attrs);
// `given`, and a NULL for each further result that the op must have. `room` may hold the list.
Types padded_result_types(const OpInfo *info, Types given, Type room[UINT8_MAX]);
// An op with one result, and that result.
Value *build(Builder *builder, OpId id, Values operands, Type type, NamedAttrs attrs);
// A constant by the dialect's `materialize` hook, or NULL if it has none for that value.
Value *build_constant(Builder *builder, const Dialect *dialect, Attr value, Type type);
