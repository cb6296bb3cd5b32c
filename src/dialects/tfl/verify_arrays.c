// Verifiers of the ops that move elements.
#include "dialects/tf/verify/common.h"
#include "dialects/tfl/hooks.h"
#include "dialects/tfl/tfl.h"

static bool check_reshape(Op *op, Arena *scratch) {
  Type input = operand_type(op, 0), shape = operand_type(op, 1), output = result_type(op, 0);
  if (!may_have_rank(shape, 1))
    return op_error(op, "requires 'shape' to be rank 1, but got %d", shape->rank);
  int64_t count = type_element_count(input), output_count = type_element_count(output);
  if (!dims_compatible(count, output_count))
    return op_error(
        op,
        "requires 'output' number of elements to match 'input' number of elements, but got %" PRId64
        " and %" PRId64,
        output_count, count);
  Ints request, dims;
  if (!value_ints(scratch, op_operand(op, 1), &request)) return true;
  if (!verify_requested_dims(op, request,
                             ". You need to set up the unspecified size(s) to avoid this problem, "
                             "for example,setting batch size in keras model or setting "
                             "unspecified input size(s) with fixed ones."))
    return false;
  Error error;
  if (!dims_reshape(scratch, count, request, &dims, &error))
    return op_error(op, "%s", error.message);
  Type expected = type_with_dims(output, dims);
  return shapes_compatible(output, expected) ||
         op_error(op, "requires 'output' type '%s' to be cast compatible with expected type '%s'",
                  type_text(output), type_text(expected));
}

bool verify_tfl_reshape(Op *op) { return verify_with_scratch(op, check_reshape); }

static bool check_transpose(Op *op, Arena *scratch) {
  Type input = operand_type(op, 0), output = result_type(op, 0);
  if (!dims_compatible(input->rank, type_dim(operand_type(op, 1), 0)))
    return op_error(op, "perm tensor elements size is not equal to input tensor rank");
  Ints perm;
  if (!value_ints(scratch, op_operand(op, 1), &perm)) return true;
  bool *is_taken = NEW_ARRAY(scratch, bool, perm.count);
  for (int i = 0, axis; i < perm.count; i++) {
    if (!axis_resolve(perm.items[i], perm.count, &axis))
      return op_error(op, "perm[%d] must be in [-rank, rank)", i);
    if (is_taken[axis]) return op_error(op, "perm[%d] cannot have duplicated axis", i);
    is_taken[axis] = true;
    perm.items[i] = axis;
  }
  if (input->rank == perm.count) {
    Type expected = type_with_dims(output, dims_permute(scratch, input->dims, perm));
    if (!shapes_compatible(output, expected))
      return op_error(op, "expect output type %s, got %s", type_text(expected), type_text(output));
  }
  if (!is_quantized_per_axis(input) || !is_quantized_per_axis(output)) return true;
  int axis = quantization_of(output).axis;
  return (axis < perm.count && perm.items[axis] == quantization_of(input).axis) ||
         op_error(op, "has mismatched quantized axes of input and output");
}

bool verify_tfl_transpose(Op *op) { return verify_with_scratch(op, check_transpose); }

static bool check_slice(Op *op, Arena *scratch) {
  Type input = operand_type(op, 0);
  if (!dims_compatible(input->rank, type_element_count(operand_type(op, 1))))
    return op_error(op, "begin tensor elements size is not equal to input tensor rank");
  if (!dims_compatible(input->rank, type_element_count(operand_type(op, 2))))
    return op_error(op, "size tensor elements size is not equal to input tensor rank");
  Ints begin, size;
  if (!value_ints(scratch, op_operand(op, 1), &begin)) begin = NO_INTS;
  if (!value_ints(scratch, op_operand(op, 2), &size)) size = NO_INTS;
  for (int i = 0; i < begin.count; i++)
    if (begin.items[i] < 0) return op_error(op, "begin[%d] cannot be negative", i);
  for (int i = 0; i < size.count; i++)
    if (size.items[i] < -1) return op_error(op, "size[%d] cannot be negative other than -1", i);
  for (int i = 0; i < begin.count && i < size.count; i++) {
    int64_t dim = type_dim(input, i);
    if (dim == DYNAMIC) continue;
    if (begin.items[i] > dim)
      return op_error(op, "begin[%d] cannot exceed dimension length: %" PRId64, i, dim);
    if (size.items[i] > dim - begin.items[i])
      return op_error(op, "begin[%d] + size[%d] cannot exceed dimension length: %" PRId64, i, i,
                      dim);
  }
  return true;
}

bool verify_tfl_slice(Op *op) { return verify_with_scratch(op, check_slice); }

// That the operands agree on one axis that is not joined, with the output and among themselves.
static bool check_other_axis(const Op *op, int axis) {
  int64_t expected = type_dim(result_type(op, 0), axis);
  for (int i = 0, source = -1; i < op->operands.count; i++) {
    bool is_first = expected == DYNAMIC;
    int64_t dim = type_dim(operand_type(op, i), axis);
    if (!dim_merge(&expected, dim))
      return op_error(op,
                      "dimension size of dimension #%d of operand #%d must be equal to dimension "
                      "size of dimension #%d of %s, expected %" PRId64 ", got %" PRId64,
                      axis, i, axis,
                      source < 0 ? "output" : format(op->context->arena, "operand #%d", source),
                      expected, dim);
    if (is_first) source = i;
  }
  return true;
}

bool verify_tfl_concatenation(Op *op) {
  Type output = result_type(op, 0);
  int axis;
  if (!type_is_ranked(output)) return true;
  if (!axis_resolve(op_int(op, "axis"), output->rank, &axis))
    return op_error(op, "concatenation dimension must be in [-rank, rank)");
  int64_t total = 0;
  for (int i = 0; i < op->operands.count; i++) {
    if (!may_have_rank(operand_type(op, i), output->rank))
      return op_error(op,
                      "rank of operand #%d must be equal to rank of output, expected %d, got %d", i,
                      output->rank, operand_type(op, i)->rank);
    total = dim_add(total, type_dim(operand_type(op, i), axis));
  }
  for (int other = 0; other < output->rank; other++)
    if (other != axis && !check_other_axis(op, other)) return false;
  return dims_compatible(total, type_dim(output, axis)) ||
         op_error(op,
                  "dimension size of dimension #%d of output must be equal to the sum of dimension "
                  "sizes of dimension #%d, expected %" PRId64 ", got %" PRId64,
                  axis, axis, total, type_dim(output, axis));
}

bool verify_tfl_pack(Op *op) {
  if (op->operands.count != op_int(op, "values_count"))
    return op_error(op, "input count should match 'values_count' attribute");
  Type first = operand_type(op, 0);
  int axis;
  if (type_is_ranked(first) && !axis_resolve(op_int(op, "axis"), first->rank + 1, &axis))
    return op_error(op,
                    "attribute 'axis' should be in range [-rank - 1, rank + 1), got rank = %d, and "
                    "axis = %" PRId64,
                    first->rank, op_int(op, "axis"));
  FOR_EACH(operand, op->operands)
    if (!shapes_compatible(first, operand->type))
      return op_error(op, "operands should be of the same type. got '%s', '%s'", type_text(first),
                      type_text(operand->type));
  return true;
}

static bool check_unpack(Op *op, Arena *scratch) {
  Type input = operand_type(op, 0);
  int64_t count = op_int(op, "num");
  int axis = 0;
  if (type_is_ranked(input) && !axis_resolve(op_int(op, "axis"), input->rank, &axis))
    return op_error(op,
                    "attribute 'axis' should be in range [-rank, rank), got axis = %" PRId64
                    ", and rank = %d",
                    op_int(op, "axis"), input->rank) ||
           report_failed_inference(op);
  if (count != op->results.count || !dims_compatible(count, type_dim(input, axis)))
    return op_error(op, "output count should match 'num' attribute") || report_failed_inference(op);
  if (!type_is_ranked(input)) return true;

  Type part = type_with_dims(input, dims_splice(scratch, input->dims, axis, 1, NO_INTS));
  bool are_compatible = true;
  FOR_EACH(result, op->results) are_compatible &= shapes_compatible(result->type, part);
  if (are_compatible) return true;
  Buffer inferred = {.arena = scratch}, actual = {.arena = scratch};
  FOR_EACH(result, op->results) {
    buffer_printf(&inferred, "%s'%s'", result->index ? ", " : "", type_text(part));
    buffer_printf(&actual, "%s'%s'", result->index ? ", " : "", type_text(result->type));
  }
  return op_error(op, "inferred type(s) %s are incompatible with return type(s) of operation %s",
                  buffer_str(&inferred).data, buffer_str(&actual).data) ||
         report_failed_inference(op);
}

bool verify_tfl_unpack(Op *op) { return verify_with_scratch(op, check_unpack); }

// `axis` is DYNAMIC if it or the input's rank is unknown.
static bool check_split_axis(const Op *op, int *axis) {
  if (op->results.count != op_int(op, "num_splits"))
    return op_error(op, "output count should match 'num_splits' attribute");
  int64_t written;
  int rank = named_type(op, "value")->rank;
  *axis = DYNAMIC;
  return rank == UNRANKED || !value_int(op_named(op, "split_dim"), &written) ||
         axis_resolve(written, rank, axis) ||
         op_error(op, "'split_dim' should be in [-rank, rank)");
}

static bool check_parts(const Op *op, Arena *scratch, int axis, Ints sizes) {
  Ints dims = ints_copy(scratch, named_type(op, "value")->dims);
  FOR_EACH(result, op->results) {
    dims.items[axis] = sizes.items[result->index];
    Type expected = type_with_dims(result->type, dims);
    if (!shapes_compatible(result->type, expected))
      return op_error(op, "output #%d should be '%s' instead got '%s'", result->index,
                      type_text(expected), type_text(result->type));
  }
  return true;
}

static bool check_split(Op *op, Arena *scratch) {
  int axis = DYNAMIC, count = op->results.count;
  if (!check_split_axis(op, &axis)) return false;
  int64_t dim = axis == DYNAMIC ? DYNAMIC : type_dim(named_type(op, "value"), axis);
  if (dim == DYNAMIC) return true;
  if (dim % count) return op_error(op, "'num_splits' should evenly divide 'split_dim' axis");
  return check_parts(op, scratch, axis, ints_filled(scratch, count, dim / count));
}

bool verify_tfl_split(Op *op) { return verify_with_scratch(op, check_split); }

static bool check_split_v(Op *op, Arena *scratch) {
  int axis = DYNAMIC, rest = -1;
  if (!check_split_axis(op, &axis)) return false;
  int64_t dim = axis == DYNAMIC ? DYNAMIC : type_dim(named_type(op, "value"), axis), total = 0;
  Ints sizes;
  if (dim == DYNAMIC || operand_type(op, 1)->rank != 1 ||
      !value_ints(scratch, op_named(op, "size_splits"), &sizes))
    return true;
  if (sizes.count != op->results.count)
    return op_error(op, "'size_splits' should be '%s'",
                    type_text(type_with_dims(operand_type(op, 1), INTS(op->results.count))));
  for (int i = 0; i < sizes.count; i++) {
    if (sizes.items[i] < -1)
      return op_error(op, "elements of 'size_splits' should be greater than or equal to -1");
    if (sizes.items[i] == -1 && rest >= 0)
      return op_error(op, "'size_splits' can only have one -1");
    if (sizes.items[i] == -1)
      rest = i;
    else
      total = dim_add(total, sizes.items[i]);
  }
  if (rest < 0 && total != dim)
    return op_error(op, "sum of 'size_splits' should match the dimension size of 'split_dim' axis");
  if (total > dim || total == DYNAMIC)
    return op_error(op, "sum of non-negative elements of 'size_splits' is greater than the "
                        "dimension size of 'split_dim' axis");
  if (rest >= 0) sizes.items[rest] = dim - total;
  return check_parts(op, scratch, axis, sizes);
}

bool verify_tfl_split_v(Op *op) { return verify_with_scratch(op, check_split_v); }

bool verify_tfl_gather(Op *op) {
  Type params = operand_type(op, 0);
  return type_dtype(params) != DT_STRING || may_have_rank(params, 1) ||
         op_error(op, "expect 1d input when the given type is string, got '%s'", type_text(params));
}
