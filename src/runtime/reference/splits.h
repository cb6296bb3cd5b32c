// The row splits of a ragged tensor.
#pragma once

#include "runtime/reference/numbers.h"

// As i64, once it has checked that they rise from 0 to `value_count`.
const int64_t *call_splits(Call *call, const Tensor *splits, int64_t value_count);
// For a shape function: the number of rows that an operand splits, or DYNAMIC.
int64_t call_row_count(Call *call, int operand);
