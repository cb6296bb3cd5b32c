// The checks that tf_executor.ops calls.
#pragma once

#include "ir/ir.h"

// Whether the first operand can be the given result, refs and subtypes aside.
bool passes_data_to(const Op *op, int result);
bool verify_controls_last(const Op *op);
