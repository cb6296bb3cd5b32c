// Verifies the ops of XLA, of TPUs and of the host runtime.
#include "dialects/func/func.h"
#include "dialects/tf/verify/common.h"
#include "text/text.h"

bool tf_verify_ifrt_call(Op *op) {
  int64_t previous = -1;
  FOR_EACH(index, op_attr(op, "variable_arg_indices")->items) {
    if (index->integer < 0 || index->integer >= op->operands.count)
      return op_error(op, "variable_arg_indices has an index that is out of range: %" PRId64,
                      index->integer);
    if (index->integer <= previous)
      return op_error(op, "variable_arg_indices must be sorted in ascending order");
    previous = index->integer;
  }
  Values lists[] = {op->operands, op->results};
  for (int i = 0; i < 2; i++) {
    FOR_EACH(value, lists[i]) {
      if (tf_is_resource(value->type))
        return op_error(op, "does not support %s",
                        i ? "returning '!tf.resource' values as results"
                          : "passing '!tf.resource' values as arguments");
    }
  }
  return true;
}

bool tf_verify_get_resource(Op *op) {
  const char *const names[] = {"indices", "shared_name", "container"};
  for (int i = 0; i < COUNT_OF(names); i++) {
    int count = op_attr(op, names[i])->items.count;
    if (count != op->results.count)
      return op_error(op, "length of attribute arrays do not match: '%s' has %d for %d results",
                      names[i], count, op->results.count);
  }
  return true;
}

bool tf_verify_dimension_bounds(Op *op) {
  Type input = operand_type(op, 0), bounds = operand_type(op, 1);
  if (input->rank > 2)
    return op_error(
        op, "was used with an input tensor with rank > 2, only tensors of rank 1,2 are supported");
  if (!may_have_rank(bounds, 1)) return op_error(op, "static shape must be of rank 1 (vector)");
  return !type_is_ranked(input) || dims_compatible(type_dim(bounds, 0), input->rank) ||
         op_error(op, "static shape must have num_elements == rank of input tensor");
}

static bool verify_index_for_each_variable(Op *op, const char *name, int least) {
  int variables = 0;
  FOR_EACH(argument, op_group(op, "args")) variables += tf_is_resource(argument->type);
  Attrs indices = op_attr(op, name)->items;
  if (indices.count != variables)
    return op_error(op,
                    "requires '%s' to be the same size as number of resource handles in 'args' "
                    "(%d), but got %d",
                    name, variables, indices.count);
  for (int i = 0; i < indices.count; i++) {
    if (indices.items[i]->integer < least)
      return op_error(
          op, "requires '%s' to contain values of at least %d, but got %" PRId64 " at index %d",
          name, least, indices.items[i]->integer, i);
  }
  return true;
}

bool tf_verify_variable_indices(Op *op) {
  return verify_index_for_each_variable(op, "device_var_reads_indices", 0) &&
         verify_index_for_each_variable(op, "device_var_updates_indices", -1);
}

bool tf_verify_partitioned_input(Op *op) {
  Attrs dims = op_attr(op, "partition_dims")->items;
  int64_t count = 1;
  if (!op_bool(op, "is_packed")) {
    if (!dims.count) return true; // A replicated input has any number of copies.
    FOR_EACH(dim, dims) count = dim_multiply(count, dim->integer);
  }
  return count == op->operands.count ||
         op_error(op, "expected %" PRId64 " inputs, got %d", count, op->operands.count);
}

bool tf_verify_host_module(Op *op) {
  Str text = op_string(op, "host_mlir_module");
  if (!text.size) return true;
  op->context->muted++;
  Op *module = text_parse_module(op->context, text, "host_mlir_module", 1);
  op->context->muted--;
  if (!module) return op_error(op, "attribute 'host_mlir_module' can not be deserialized.");
  const Op *function = symbol_find(module, str("host_func"));
  // Nothing has verified this module.
  Attr signature = op_is(function, OP_FUNC_func) ? op_attr(function, "function_type") : NULL;
  Type type = attr_is(signature, ATTR_TYPE) ? signature->type : NULL;
  op_erase(module);
  if (!type)
    return op_error(
        op,
        "serialized module in attribute 'host_mlir_module' does not contain 'host_func' function.");
  if (type->inputs.count != op->operands.count)
    return op_error(op,
                    "'host_func' has %d inputs and '_XlaHostComputeMlir' has %d operands.  Number "
                    "of operands/inputs should be the same.",
                    type->inputs.count, op->operands.count);
  return type->results.count == op->results.count ||
         op_error(op,
                  "'host_func' has %d results and '_XlaHostComputeMlir' has %d results.  Number of "
                  "results should be the same.",
                  type->results.count, op->results.count);
}

static bool verify_broadcast_dims(Op *op) {
  int a = operand_type(op, 0)->rank, b = operand_type(op, 1)->rank;
  Attr dims = short_constant(op_operand(op, 2));
  if (!dims || a == UNRANKED || b == UNRANKED) return true;
  int64_t count = dense_count(dims), smaller = min_int(a, b);
  if (!count)
    return a == b || !smaller ||
           op_error(op, "if broadcast_dims is empty, both arguments must have equal rank or at "
                        "least one argument must be a scalar");
  if (count != smaller)
    return op_error(op, "broadcast_dims must have size equal to the smaller argument rank");
  for (int i = 0; i < count; i++) {
    if (dense_int(dims, i) < 0 || dense_int(dims, i) >= max_int(a, b))
      return op_error(op, "broadcast_dims has an axis that is out of range");
  }
  return true;
}

bool tf_verify_xla_broadcast(Op *op) {
  return verify_broadcast_dims(op) || report_failed_inference(op);
}

bool tf_verify_xla_dynamic_dimension(Op *op) {
  int rank = operand_type(op, 0)->rank;
  int64_t axis;
  if (rank == UNRANKED || !value_int(op_operand(op, 1), &axis) || (axis >= 0 && axis < rank))
    return true;
  op_error(op, "dim_index (%" PRId64 ") is out of range [0, %d)", axis, rank);
  return report_failed_inference(op);
}

static bool verify_padding_matrix(Op *op) {
  Type padding = named_type(op, "padding");
  return (may_have_rank(padding, 2) && dims_compatible(type_dim(padding, 1), 2)) ||
         op_error(op, "expects padding to be a matrix with minor dimension 2, got %s",
                  tf_dims_spelling(op->context, padding->dims));
}

// The misspelling is part of the message that tests expect.
bool tf_verify_xla_convolution(Op *op) {
  FOR_EACH(parameter, SUBLIST(op->operands, 2, 5)) {
    if (!value_dense(parameter)) return true;
  }
  return require_rank(op, "window_strides", 1, "expects window_stride to be a vector") &&
         verify_padding_matrix(op) &&
         require_rank(op, "lhs_dilation", 1, "expects lhs_dilation to be a vecotr") &&
         require_rank(op, "rhs_dilation", 1, "expects rhs_dilation to be a vecotr") &&
         require_rank(op, "feature_group_count", 0, "expects feature_group_count to be a scalar");
}

// The `count` operands from `first` each have an entry for each axis of the input.
static bool verify_window_lists(Op *op, int first, int count) {
  int rank = operand_type(op, 0)->rank;
  for (int i = first; i < first + count; i++) {
    const char *name = op->info->operands[i].name;
    Attr list = value_dense(op_operand(op, i));
    if (!list) continue;
    if (list->type->rank != 1)
      return op_error(op, "expects the rank of %s to be 1, got %d", name, list->type->rank);
    if (rank != UNRANKED && dense_count(list) != rank)
      return op_error(op,
                      "expects the size of %s%sto be equal to the input rank (%" PRId64 " vs. %d)",
                      name, op->id == OP_TF_XlaReduceWindow ? " " : "", dense_count(list), rank);
  }
  return !value_dense(op_named(op, "padding")) || verify_padding_matrix(op);
}

static bool verify_binary_function(Op *op, const char *attr, const char *role) {
  const Op *function = op_callee(op, attr);
  if (!function) return op_error(op, "has no %s function specified", role);
  int count = func_type(function)->inputs.count;
  return count == 2 ||
         op_error(op, "expects %s function to take 2 parameters, but has %d parameter(s)", role,
                  count);
}

bool tf_verify_xla_reduce_window(Op *op) {
  return verify_window_lists(op, 2, 4) && verify_binary_function(op, "computation", "reduction");
}

bool tf_verify_xla_select_and_scatter(Op *op) {
  if (!verify_window_lists(op, 1, 2) || !verify_binary_function(op, "select", "select"))
    return false;
  Types results = func_type(op_callee(op, "select"))->results;
  if (results.count != 1 || type_dtype(results.items[0]) != DT_BOOL)
    return op_error(op, "expects select function to return a single boolean result but got '%s'",
                    results.count ? type_text(results.items[0]) : "");
  return verify_binary_function(op, "scatter", "scatter");
}

static bool verify_variadic_inputs(Op *op, const char *function) {
  Values inputs = op_group(op, "inputs");
  if (!inputs.count) return op_error(op, "No inputs");
  for (int i = 1; i < inputs.count; i++) {
    Type first = inputs.items[0]->type, own = inputs.items[i]->type;
    if (!shapes_compatible(first, own))
      return op_error(op, "inputs[%d] has shape %s different than the shape of inputs[0]: %s", i,
                      dims_text(own->dims).text, tf_dims_spelling(op->context, first->dims));
  }
  const Op *callee = op_callee(op, function);
  if (!callee) return op_error(op, "has no %s function specified", function);
  return region_has_one_block(op_region(callee, 0)) ||
         op_error(op, "expects %s function to have one block", function);
}

bool tf_verify_xla_reduce(Op *op) {
  Values inputs = op_group(op, "inputs"), initial = op_group(op, "init_values");
  if (inputs.count != initial.count)
    return op_error(op, "Number of inputs (%d) is different than number of init_values (%d)",
                    inputs.count, initial.count);
  for (int i = 0; i < initial.count; i++) {
    if (!may_have_rank(initial.items[i]->type, 0))
      return op_error(op, "init_values[%d] must be a scalar but got %s", i,
                      dims_text(initial.items[i]->type->dims).text);
    Type input = inputs.items[i]->type;
    if (type_is_ranked(input) && op_attr(op, "dimensions_to_reduce")->items.count > input->rank)
      return op_error(op, "Invalid dimensions_to_reduce argument to XlaVariadicReduceV2");
  }
  return verify_variadic_inputs(op, "reducer");
}

bool tf_verify_xla_sort(Op *op) {
  return require_rank(op, "dimension", 0, "dimension must be a scalar") &&
         verify_variadic_inputs(op, "comparator");
}
