// The ops of TensorFlow's TensorLists.
#pragma once

#include "dialects/tf/tf.h"

static inline bool is_list_op(const Op *op) {
  return op->id == OP_TF_EmptyTensorList ||
         (op->id && str_starts_with(str(op_name(op)), "tf.TensorList"));
}
