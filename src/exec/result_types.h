// The kernels as shape functions.
#pragma once

#include "base/error.h"
#include "ir/handles.h"

// The types of the results of a pure `exec` op whose operands have static shapes. It fails if the
// operands don't fit the op, or if a shape depends on the values of one that is no constant.
bool exec_result_types(Arena *arena, const Op *op, Types *types, Error *error);
