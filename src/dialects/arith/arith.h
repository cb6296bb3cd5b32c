// Building the constants of the arith dialect.
#pragma once

#include "dialects/arith/ids.h"
#include "ir/ir.h"

static inline Value *arith_constant(Builder *builder, Attr value) {
  return build(builder, OP_ARITH_constant, NO_VALUES, value->type, ATTRS({"value", value}));
}
