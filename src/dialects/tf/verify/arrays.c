// Verifies the ops that join, reshape and measure arrays.
#include <stdio.h>

#include "dialects/tf/verify/common.h"

bool tf_verify_identity(Op *op) {
  Type input = operand_type(op, 0), output = result_type(op, 0);
  return tf_verify_same_shape(op) &&
         (tf_elements_compatible(input, output) ||
          tf_elements_compatible(tf_drop_ref(input), output) ||
          op_error(op, "requires all operands and results to have compatible element types"));
}

// The side with the narrower elements has one more dimension, for the parts of a wide one.
bool tf_verify_bitcast(Op *op) {
  Type input = operand_type(op, 0), output = result_type(op, 0);
  if (!type_is_static(input) || !type_is_static(output)) return true;
  int input_bits = dtype_bits(type_dtype(input)), output_bits = dtype_bits(type_dtype(output));
  if (input_bits == output_bits)
    return ints_equal(input->dims, output->dims) ||
           op_error(op, "output tensor shape shall be equal to input tensor shape");
  bool widens = input_bits < output_bits;
  int narrow_bits = widens ? input_bits : output_bits,
      wide_bits = widens ? output_bits : input_bits;
  if (!narrow_bits || wide_bits % narrow_bits)
    return op_error(op, "requires one element width to be a multiple of the other");
  const char *side = widens ? "input" : "output";
  int rank = input->rank + (widens ? -1 : 1);
  if (output->rank != rank)
    return op_error(
        op,
        "rank of input tensor is %d. rank of output tensor is expected to be %d, instead of %d.",
        input->rank, rank, output->rank);
  if (type_dim(widens ? input : output, -1) != wide_bits / narrow_bits)
    return op_error(op,
                    "%s rightmost dimension size is not equal to the divisor. the last dimension "
                    "of %s is expected to be %d",
                    side, side, wide_bits / narrow_bits);
  for (int i = 0; i < min_int(input->rank, rank); i++) {
    if (type_dim(input, i) != type_dim(output, i))
      return op_error(op,
                      "the %dth dim of output tensor is %" PRId64
                      ". It is not equal to the one in input tensor, which is %" PRId64,
                      i, type_dim(output, i), type_dim(input, i));
  }
  return true;
}

static bool verify_gradient_axes(Op *op, Arena *scratch) {
  Ints shapes[2], axes[2];
  if (!value_ints(scratch, op_operand(op, 0), &shapes[0]) ||
      !value_ints(scratch, op_operand(op, 1), &shapes[1]))
    return true;
  if (!tf_broadcast_gradient_axes(scratch, shapes, axes))
    return op_error(
        op, "requires broadcast compatible shape tensors for 's0' and 's1', but got %s and %s",
        attr_text(value_dense(op_operand(op, 0))), attr_text(value_dense(op_operand(op, 1))));
  for (int i = 0; i < 2; i++) {
    int64_t size = type_dim(result_type(op, i), 0);
    if (!dims_compatible(size, axes[i].count))
      return op_error(op, "requires dimension 0 size of 'r%d' to be %d but got %" PRId64, i,
                      axes[i].count, size);
  }
  return true;
}

bool tf_verify_broadcast_gradient_args(Op *op) {
  Type element = type_element(operand_type(op, 0));
  FOR_EACH(other, VALUES(op_operand(op, 1), op_result(op, 0), op_result(op, 1))) {
    if (type_element(other->type) != element)
      return op_error(op, "requires the same element type for all operands and results");
  }
  return verify_with_scratch(op, verify_gradient_axes);
}

// The shapes must agree, except along one axis if `may_differ_once`.
static bool verify_shapes_agree(Op *op, Values values, bool may_differ_once) {
  Type first = NULL;
  FOR_EACH(value, values) {
    if (!type_is_ranked(value->type)) continue;
    if (!first) first = value->type;
    if (value->type->rank != first->rank)
      return op_error(
          op, "operand type '%s' is not compatible with preceding operands; expected rank: %d",
          type_text(value->type), first->rank);
  }
  for (int axis = 0; first && axis < first->rank; axis++) {
    int64_t size = DYNAMIC;
    FOR_EACH(value, values) {
      if (dim_merge(&size, type_dim(value->type, axis))) continue;
      if (!may_differ_once)
        return op_error(op,
                        "operand type '%s' is not compatible with preceding operands; expected "
                        "dimension at index %d: %" PRId64,
                        type_text(value->type), axis, size);
      may_differ_once = false;
      break;
    }
  }
  return true;
}

bool tf_verify_concat(Op *op) {
  return require_max_rank(
             op, op->id == OP_TF_Concat ? "concat_dim" : "axis", 1,
             "requires axis to be of scalar type (or vector type for older versions)") &&
         verify_shapes_agree(op, op_group(op, "values"), true);
}

bool tf_verify_concat_offset(Op *op) {
  Values shapes = op_group(op, "shape");
  if (shapes.count < 2) return op_error(op, "requires N to be at least 2, got %d", shapes.count);
  if (shapes.count != op->results.count)
    return op_error(op, "requires sizes of shapes and offsets to be the same, got sizes %d and %d",
                    shapes.count, op->results.count);
  if (!may_have_rank(operand_type(op, 0), 0))
    return op_error(op, "requires concat_dim to be a scalar, got tensor of rank %d",
                    operand_type(op, 0)->rank);
  int64_t length = DYNAMIC;
  for (int i = 0; i < shapes.count; i++) {
    Type shape = shapes.items[i]->type;
    if (!shapes_compatible(shape, result_type(op, i)))
      return op_error(op, "requires operand and result %d to have compatible shapes", i);
    if (!may_have_rank(shape, 1))
      return op_error(op, "requires shape tensor operand %d to be of rank 1, got tensor of rank %d",
                      i, shape->rank);
    if (!dim_merge(&length, type_dim(shape, 0)))
      return op_error(op,
                      "requires shape tensor (rank 1) operand %d to be of length %" PRId64
                      ", got tensor (rank 1) of length %" PRId64,
                      i, length, type_dim(shape, 0));
  }
  return true;
}

// Merges into `item` the shape of the slices that one pair of indices and data contributes.
static bool merge_stitched_item(Op *op, Type indices, Type data, Type *item) {
  if (!type_is_ranked(indices) || !type_is_ranked(data)) return true;
  if (indices->rank > data->rank ||
      !shapes_compatible(indices, type_with_dims(data, SUBLIST(data->dims, 0, indices->rank))))
    return op_error(op,
                    "requires shape of data with type '%s' to have prefix matching with shape of "
                    "the corresponding index type '%s'",
                    type_text(data), type_text(indices));
  Type own = type_with_dims(data, SUBLIST(data->dims, indices->rank, data->rank - indices->rank));
  Type merged = *item ? type_refine_shape(*item, own) : own;
  if (!merged)
    return op_error(
        op, "inconsistent shaped data and index pairs; inferred item shapes %s and %s don't match",
        dims_text((*item)->dims).text, dims_text(own->dims).text);
  *item = merged;
  return true;
}

static bool verify_stitch(Op *op, Arena *scratch) {
  Values indices = op_group(op, "indices"), data = op_group(op, "data");
  Type item = NULL;
  Ints all_indices = {0};
  bool are_known = true;
  int64_t length = 0;
  for (int i = 0; i < indices.count; i++) {
    Ints own = {0};
    are_known &=
        all_indices.count < MAX_LISTED_ELEMENTS && value_ints(scratch, indices.items[i], &own);
    FOR_EACH(index, own) {
      if (index < 0)
        return op_error(op, "requires non-negative index values; found %" PRId64, index);
      length = max_int(length, dim_add(index, 1));
      vec_push(scratch, &all_indices, index);
    }
    if (!merge_stitched_item(op, indices.items[i]->type, data.items[i]->type, &item)) return false;
  }
  if (!are_known) return true;

  // With N indices, the first one that is missing is at most N.
  bool *is_given = NEW_ARRAY(scratch, bool, all_indices.count + 1);
  FOR_EACH(index, all_indices)
    is_given[min_int(index, all_indices.count)] |= index <= all_indices.count;
  for (int i = 0; i < length; i++)
    if (!is_given[i]) return op_error(op, "missing index %d", i);
  if (!item) return true;
  Type expected = type_with_dims(item, dims_concat(scratch, INTS(length), item->dims));
  return shapes_compatible(expected, result_type(op, 0)) ||
         op_error(op, "has invalid output type; should be compatible with inferred type '%s'",
                  type_text(expected));
}

bool tf_verify_dynamic_stitch(Op *op) {
  if (!op->operands.count) return op_error(op, "requires attribute N with value >= 1");
  if (result_type(op, 0)->rank == 0) return op_error(op, "requires non scalar output");
  return verify_with_scratch(op, verify_stitch);
}

bool tf_verify_one_hot(Op *op) {
  int64_t axis = op_int(op, "axis"), depth;
  Type indices = operand_type(op, 0);
  if (type_is_ranked(indices) && (axis < -1 || axis > indices->rank))
    return op_error(op, "expected axis (%" PRId64 ") to be -1 or between [0, %d]", axis,
                    indices->rank);
  if (axis < -1)
    return op_error(op, "expected axis (%" PRId64 ") to be -1 or between [0, rank(indices()))",
                    axis);
  if (value_int(op_named(op, "depth"), &depth) && depth < 0)
    return op_error(op, "depth must be non-negative, got: %" PRId64, depth);
  return true;
}

bool tf_verify_pack(Op *op) {
  if (!verify_shapes_agree(op, op->operands, false)) return false;
  int64_t axis = op_int(op, "axis");
  FOR_EACH(value, op->operands) {
    int rank = value->type->rank + 1, resolved;
    if (type_is_ranked(value->type) && !axis_resolve(axis, rank, &resolved))
      return op_error(op,
                      "attribute 'axis' should be within range [%d, %d); actual value: %" PRId64,
                      -rank, rank, axis);
  }
  return true;
}

// Checks a constant shape, and works out its -1 if the operand's size is known.
static bool resolve_requested_shape(Op *op, Ints dims) {
  if (!verify_requested_dims(op, dims, "")) return false;
  int unknown = -1;
  int64_t product = 1;
  for (int i = 0; i < dims.count; i++) {
    int64_t dim = dims.items[i];
    if (dim == -1) unknown = i;
    if (dim > 0) product = dim_multiply(product, dim);
  }
  Type input = operand_type(op, 0);
  if (unknown < 0 || !type_is_static(input)) return true;
  // A zero in the request stands for the zeros of the input.
  int64_t count = 1;
  FOR_EACH(dim, input->dims) {
    if (dim || !ints_contain(dims, 0)) count = dim_multiply(count, dim);
  }
  if (count == DYNAMIC || product == DYNAMIC) return true;
  if (count % product)
    return op_error(
        op, "requires 'tensor' number of elements be a multiple of %" PRId64 ", but got %" PRId64,
        product, count);
  dims.items[unknown] = count / product;
  return true;
}

static bool verify_reshape(Op *op, Arena *scratch) {
  Type shape = operand_type(op, 1), output = result_type(op, 0), expected = output;
  if (!may_have_rank(shape, 1))
    return op_error(op, "requires 'shape' to be rank 1, but got %d", shape->rank);
  Ints dims;
  int64_t rank = type_dim(shape, 0);
  if (value_ints(scratch, op_operand(op, 1), &dims)) {
    dims = ints_copy(scratch, dims);
    if (!resolve_requested_shape(op, dims)) return false;
    expected = type_with_dims(output, dims);
  } else if (rank != DYNAMIC && rank != output->rank && rank <= MAX_LISTED_ELEMENTS) {
    expected = type_of_rank(type_element(output), (int)rank);
  }
  int64_t input_count = type_element_count(operand_type(op, 0)),
          output_count = type_element_count(output);
  if (!dims_compatible(input_count, output_count))
    return op_error(op,
                    "requires 'output' number of elements to match 'tensor' number of elements, "
                    "but got %" PRId64 " and %" PRId64,
                    output_count, input_count);
  return shapes_compatible(expected, output) ||
         op_error(op, "requires 'output' type '%s' to be cast compatible with expected type '%s'",
                  type_text(output), type_text(expected));
}

bool tf_verify_reshape(Op *op) { return verify_with_scratch(op, verify_reshape); }

// Result `index` is the shape of a value of type `measured`.
static bool verify_shape_result(Op *op, Type measured, int index) {
  Type result = result_type(op, index);
  char number[16] = "";
  if (op->id == OP_TF_ShapeN) snprintf(number, sizeof number, " #%d", index);
  if (!may_have_rank(result, 1)) return op_error(op, "requires 1D type for result%s", number);
  int64_t length = type_dim(result, 0);
  if (length == DYNAMIC || length == measured->rank) return true;
  if (type_is_ranked(measured))
    return op_error(op, "requires dimension size of result%s to match rank of operand%s", number,
                    number);
  op_report(op, SEVERITY_WARNING, "has static shape result%s for unranked operand%s", number,
            number);
  return true;
}

bool tf_verify_shape(Op *op) {
  if (op->operands.count != op->results.count)
    return op_error(op, "requires %d result(s), got %d result(s)", op->operands.count,
                    op->results.count);
  for (int i = 0; i < op->operands.count; i++)
    if (!verify_shape_result(op, operand_type(op, i), i)) return false;
  return true;
}

bool tf_verify_variable_shape(Op *op) {
  Type input = operand_type(op, 0);
  if (!dims_compatible(type_element_count(input), 1))
    return op_error(op, "requires input to have one resource");
  if (tf_subtypes(input).count > 1)
    return op_error(op, "requires resource input type to have at most 1 subtype");
  return !tf_subtype(input) || verify_shape_result(op, tf_subtype(input), 0);
}

bool tf_verify_squeeze(Op *op) {
  int rank = operand_type(op, 0)->rank, resolved;
  FOR_EACH(axis, op_attr(op, "squeeze_dims")->items) {
    if (rank != UNRANKED && !axis_resolve(axis->integer, rank, &resolved))
      return op_error(op, "squeeze dimension %" PRId64 " not in [%d, %d)", axis->integer, -rank,
                      rank);
  }
  return true;
}

bool tf_verify_tile(Op *op) {
  Type input = operand_type(op, 0), multiples = operand_type(op, 1), output = result_type(op, 0);
  if (!may_have_rank(multiples, 1))
    return op_error(op, "expected multiples to be rank 1, got rank = %d", multiples->rank);
  if (!type_is_ranked(input)) return true;
  if (!dims_compatible(type_dim(multiples, 0), input->rank) &&
      (input->rank || type_dim(multiples, 0) != 1))
    return op_error(
        op,
        "expected size of multiples equal to rank of input, got multiples of size %" PRId64
        ", and input of rank %d",
        type_dim(multiples, 0), input->rank);
  if (!may_have_rank(output, input->rank))
    return op_error(op,
                    "expected rank of input to equal to rank of output, got input of rank %d, and "
                    "output of rank %d",
                    input->rank, output->rank);
  Attr values = value_dense(op_operand(op, 1));
  for (int i = 0; values && i < min_int(input->rank, dense_count(values)); i++) {
    int64_t multiple = dense_int(values, i), size = type_dim(input, i);
    if (multiple < 0)
      return op_error(op, "expected multiples to be non-negative, got multiples[%d] = %" PRId64, i,
                      multiple);
    if (!dims_compatible(dim_multiply(size, multiple), type_dim(output, i)))
      return op_error(op,
                      "requires input.shape[%d] (%" PRId64 ") * %" PRId64
                      " to be equal to output.shape[%d] (%" PRId64 ")",
                      i, size, multiple, i, type_dim(output, i));
  }
  return true;
}

bool tf_verify_transpose(Op *op) {
  Type x = operand_type(op, 0), order = operand_type(op, 1), y = result_type(op, 0);
  if (!may_have_rank(order, 1))
    return op_error(op, "expected perm to be a 1-D Tensor, got perm of rank %d", order->rank);
  if (!type_is_ranked(x)) return true;
  if (!may_have_rank(y, x->rank))
    return op_error(op, "x should be of the same rank with y, got x of rank %d, and y of rank %d",
                    x->rank, y->rank);
  if (!dims_compatible(type_dim(order, 0), x->rank))
    return op_error(
        op,
        "expected perm to be a 1-D Tensor of size equal to the rank of x, got perm of size %" PRId64
        ", and x of rank %d",
        type_dim(order, 0), x->rank);
  Attr values = value_dense(op_operand(op, 1));
  for (int i = 0, axis; values && i < min_int(x->rank, dense_count(values)); i++) {
    if (!axis_resolve(dense_int(values, i), x->rank, &axis))
      return op_error(op, "perm[%d]=%" PRId64 " must be in range [%d, %d)", i, dense_int(values, i),
                      -x->rank, x->rank);
    if (!dims_compatible(type_dim(y, i), type_dim(x, axis)))
      return op_error(
          op, "requires y.shape[%d] (%" PRId64 ") to be equal to x.shape[perm[%d]] (%" PRId64 ")",
          i, type_dim(y, i), axis, type_dim(x, axis));
  }
  return true;
}
