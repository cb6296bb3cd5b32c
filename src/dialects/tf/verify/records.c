// Verifies the op that parses tf.Example records.
#include "dialects/tf/verify/common.h"

bool tf_verify_parse_example(Op *op) {
  int sparse_count = op_group(op, "sparse_values").count;
  if (op_group(op, "dense_values").count != op_group(op, "dense_defaults").count)
    return op_error(op, "output 'dense_values' should have same length as attribute 'Tdense'");
  if (op_int(op, "num_sparse") != sparse_count)
    return op_error(
        op, "attribute 'num_sparse' should be the same as the length of attribute 'sparse_types'");
  const char *const parts[] = {"sparse_indices", "sparse_shapes"};
  for (int i = 0; i < COUNT_OF(parts); i++) {
    if (op_group(op, parts[i]).count != sparse_count)
      return op_error(op, "output '%s' should have same length as attribute 'sparse_types'",
                      parts[i]);
  }
  return op_group(op, "ragged_values").count == op_group(op, "ragged_row_splits").count ||
         op_error(op, "attribute 'ragged_value_types' should have same length as attribute "
                      "'ragged_split_types'");
}
