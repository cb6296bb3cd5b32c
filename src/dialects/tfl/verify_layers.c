// Verifiers of the layers of neural networks.
#include "dialects/tf/verify/common.h"
#include "dialects/tfl/hooks.h"
#include "dialects/tfl/tfl.h"

bool verify_tfl_conv_2d(Op *op) {
  Type input = operand_type(op, 0), filter = operand_type(op, 1);
  if (!type_is_ranked(input) || !type_is_ranked(filter) || (input->rank == 4 && filter->rank == 4))
    return true;
  return op_report(op, SEVERITY_ERROR, "Invalid ranks") || report_failed_inference(op);
}

static bool check_transpose_conv(Op *op, Arena *scratch) {
  Type output = result_type(op, 0);
  Ints dims;
  if (!dims_compatible(output->rank, type_dim(operand_type(op, 0), 0)))
    return op_error(op, "expect output type has rank = %" PRId64 ", got output type %s",
                    type_dim(operand_type(op, 0), 0), type_text(output));
  if (!value_ints(scratch, op_operand(op, 0), &dims)) return true;
  for (int i = 0; i < dims.count; i++) dims.items[i] = max_int(dims.items[i], DYNAMIC);
  Type expected = type_with_dims(output, dims);
  return shapes_compatible(output, expected) ||
         op_error(op, "expect output type %s, got %s", type_text(expected), type_text(output));
}

bool verify_tfl_transpose_conv(Op *op) { return verify_with_scratch(op, check_transpose_conv); }

bool verify_tfl_fully_connected(Op *op) {
  Type input = operand_type(op, 0), filter = operand_type(op, 1);
  if (!op->results.count) return op_error(op, "expected 1 or more results");
  if (!may_have_rank(filter, 2))
    return op_error(op, "expect 2d filter, got '%s'", type_text(filter));
  int64_t inputs = type_dim(filter, 1), outputs = type_dim(filter, 0);
  int64_t input_count = type_element_count(input),
          output_count = type_element_count(result_type(op, 0));
  if (input_count == DYNAMIC || inputs <= 0 || outputs <= 0) return true;
  if (input_count % inputs)
    return op_error(op, "expect 'input' num_elements %% %" PRId64 " == 0, got input type '%s'",
                    inputs, type_text(input));
  if (output_count == DYNAMIC || !attr_is_string(op_attr(op, "weights_format"), "DEFAULT"))
    return true;
  if (output_count % outputs)
    return op_error(op, "expect 'output' num_elements %% %" PRId64 " == 0, got '%s'", outputs,
                    type_text(result_type(op, 0)));
  return input_count / inputs == output_count / outputs ||
         op_error(op, "num_input_elements / z_in != num_output_elements / z_out");
}

bool verify_tfl_batch_matmul(Op *op) {
  Type x = operand_type(op, 0), y = operand_type(op, 1), output = result_type(op, 0);
  if (!type_is_ranked(x) || !type_is_ranked(y)) return true;
  for (int axis = -3; - axis <= x->rank && -axis <= y->rank; axis--) {
    int64_t a = type_dim(x, axis), b = type_dim(y, axis);
    if (a != 1 && b != 1 && !dims_compatible(a, b))
      return op_error(
          op, "found incompatible broadcast batch dimensions for lhs shape '%s' and rhs shape '%s'",
          type_text(x), type_text(y));
  }
  int rank = (int)max_int(x->rank, y->rank);
  if (!may_have_rank(output, rank))
    return op_error(op, "found invalid output rank, expected %d but got %d", rank, output->rank);
  int64_t rows = type_dim(x, op_bool(op, "adj_x") ? -1 : -2),
          columns = type_dim(y, op_bool(op, "adj_y") ? -2 : -1);
  if (!dims_compatible(rows, type_dim(output, -2)))
    return op_error(op,
                    "found invalid output dimension on row, expected %" PRId64 " but got %" PRId64,
                    rows, type_dim(output, -2));
  return dims_compatible(columns, type_dim(output, -1)) ||
         op_error(op,
                  "found invalid output dimension on col, expected %" PRId64 " but got %" PRId64,
                  columns, type_dim(output, -1));
}

bool verify_tfl_prelu(Op *op) {
  Type input = operand_type(op, 0), alpha = operand_type(op, 1);
  if (type_is_static(input) && type_is_static(alpha) && input->rank != alpha->rank + 1)
    return op_error(op, "'alpha' should have one less rank than 'input'.");
  return shapes_compatible(input, result_type(op, 0)) ||
         op_error(op, "'input' and 'output' should have the same shape.");
}

bool verify_tfl_lstm(Op *op) {
  Type input = operand_type(op, 0), weights = named_type(op, "input_to_output_weights");
  Type recurrent = named_type(op, "recurrent_to_output_weights");
  Type coefficients = named_type(op, "forget_layer_norm_coefficients");
  if (!type_is_static(input) || !type_is_static(weights) || !type_is_static(recurrent)) return true;
  int64_t cells = type_dim(weights, 0);
  if (type_dim(weights, 1) != type_dim(input, -1) || type_dim(recurrent, 0) != cells)
    return op_error(op, "inputs don't match with the dimensions.");
  return !type_is_static(coefficients) || ints_equal(coefficients->dims, INTS(cells)) ||
         op_error(op, "coefficient inputs have more than 2 dimensions or don't match the dimension "
                      "with input operand `input_to_output_weights`.");
}
