// Verifies the ops that take arrays apart.
#include "dialects/tf/verify/common.h"

// Height or width: the input's size times the block's, less the crops.
static bool verify_uncropped_axis(Op *op, int axis) {
  static const char *const names[][3] = {{"height", "top", "bottom"}, {"width", "left", "right"}};
  const char *name = names[axis - 1][0], *before = names[axis - 1][1], *after = names[axis - 1][2];
  int64_t block = op_int(op, "block_size"), input = type_dim(operand_type(op, 0), axis);
  int64_t output = type_dim(result_type(op, 0), axis), whole = dim_multiply(input, block);
  if (whole == DYNAMIC || output == DYNAMIC) return true;
  Attr crops = value_dense(op_operand(op, 1));
  if (!crops || dense_count(crops) != 4)
    return output <= whole ||
           op_error(op,
                    "requires output %s (dimension %d) to be less than or equal to input %s "
                    "(dimension %d) * block_size, but got output %s %" PRId64 ", input %s %" PRId64
                    ", and block_size %" PRId64,
                    name, axis, name, axis, name, output, name, input, block);
  int64_t low = dense_int(crops, 2 * axis - 2), high = dense_int(crops, 2 * axis - 1);
  return dim_add(output, dim_add(low, high)) == whole ||
         op_error(op,
                  "requires output %s (dimension %d) to be equal to input %s (dimension %d) * "
                  "block_size - crop_%s - crop_%s, but got output %s %" PRId64 ", input %s %" PRId64
                  ", crop_%s %" PRId64 ", crop_%s %" PRId64 ", and block_size %" PRId64,
                  name, axis, name, axis, before, after, name, output, name, input, before, low,
                  after, high, block);
}

static bool verify_square_crops(Op *op) {
  Type crops = operand_type(op, 1);
  if (!may_have_rank(crops, 2))
    return op_error(op, "requires crops to be a 2D tensor, but got '%s'", type_text(crops));
  if (!dims_compatible(type_dim(crops, 0), 2) || !dims_compatible(type_dim(crops, 1), 2))
    return op_error(op, "requires crops to be a tensor<2x2>, but got '%s'", type_text(crops));
  Attr values = short_constant(op_operand(op, 1));
  for (int i = 0; values && i < dense_count(values); i++) {
    if (dense_int(values, i) < 0)
      return op_error(op, "requires all crop values to be nonnegative, but got %s",
                      attr_text(values));
  }
  return true;
}

bool tf_verify_batch_to_space(Op *op) {
  Type input = operand_type(op, 0), output = result_type(op, 0);
  int64_t block = op_int(op, "block_size"), area = dim_multiply(block, block);
  int64_t batch = type_dim(input, 0);
  if (!may_have_rank(input, 4))
    return op_error(op, "requires input to be a 4D tensor, but got '%s'", type_text(input));
  if (batch != DYNAMIC && batch % area)
    return op_error(op,
                    "requires input batch (dimension 0) to be evenly divisible by (block_size * "
                    "block_size), but got input batch %" PRId64 " and block_size %" PRId64,
                    batch, block);
  if (!verify_square_crops(op)) return false;
  if (!may_have_rank(output, 4))
    return op_error(op, "requires output to be a 4D tensor, but got '%s'", type_text(output));
  if (!dims_compatible(dim_divide(batch, area), type_dim(output, 0)))
    return op_error(op,
                    "requires output batch (dimension 0) to be equal to input batch (dimension 0) "
                    "/ (block_size * block_size), but got output batch %" PRId64
                    ", input batch %" PRId64 ", and block_size %" PRId64,
                    type_dim(output, 0), batch, block);
  if (!verify_uncropped_axis(op, 1) || !verify_uncropped_axis(op, 2)) return false;
  return dims_compatible(type_dim(input, 3), type_dim(output, 3)) ||
         op_error(op,
                  "requires output depth (dimension 3) to be equal to input depth (dimension 3), "
                  "but got output depth %" PRId64 " and input depth %" PRId64,
                  type_dim(output, 3), type_dim(input, 3));
}

bool tf_verify_batch_to_space_nd(Op *op) {
  Type block = operand_type(op, 1), crops = operand_type(op, 2);
  if (!type_is_static(block) || !type_is_static(crops)) return true;
  int64_t count = type_dim(block, 0);
  return ints_equal(crops->dims, INTS(count, 2)) ||
         op_error(op, "crops should have shape [%" PRId64 ", 2] given block_shape of size %" PRId64,
                  count, count);
}

static bool verify_blocks_divide(Op *op) {
  Attr block = short_constant(op_operand(op, 1)), paddings = short_constant(op_operand(op, 2));
  for (int i = 0; block && i < dense_count(block); i++) {
    if (dense_int(block, i) < 1)
      return op_error(op, "requires all values of block_shape to be >= 1; failed for dimension %d",
                      i);
  }
  for (int i = 0; paddings && i < dense_count(paddings); i++) {
    if (dense_int(paddings, i) < 0)
      return op_error(op, "requires all values of paddings to be >= 0; failed for dimension %d",
                      i / 2);
  }
  if (!block || !paddings) return true;
  for (int i = 0; i < min_int(dense_count(block), dense_count(paddings) / 2); i++) {
    int64_t padding = dim_add(dense_int(paddings, 2 * i), dense_int(paddings, 2 * i + 1));
    int64_t size = dim_add(type_dim(operand_type(op, 0), i + 1), padding);
    if (size != DYNAMIC && size % dense_int(block, i))
      return op_error(op,
                      "requires block_shape[i] divides input_shape[i + 1] + paddings[i, 0] + "
                      "paddings[i, 1]; failed for i=%d",
                      i);
  }
  return true;
}

bool tf_verify_space_to_batch_nd(Op *op) {
  Type input = operand_type(op, 0), block = operand_type(op, 1), paddings = operand_type(op, 2);
  if (!may_have_rank(block, 1))
    return op_error(op, "requires rank of block_shape = 1; got %d", block->rank);
  if (!may_have_rank(paddings, 2))
    return op_error(op, "requires rank of paddings = 2; got %d", paddings->rank);
  if (!dims_compatible(type_dim(paddings, 1), 2))
    return op_error(op, "requires paddings.shape[1] to be 2; got %" PRId64, type_dim(paddings, 1));
  int64_t block_rank = type_dim(block, 0);
  if (!dim_merge(&block_rank, type_dim(paddings, 0)))
    return op_error(op, "requires block_shape.shape[0] must equal paddings.shape[0]");
  if (type_is_ranked(input) && input->rank <= block_rank)
    return op_error(op, "requires rank of input >= 1 + rank of block");
  return verify_blocks_divide(op);
}

bool tf_verify_gather(Op *op) {
  int64_t batch_dims = op_int(op, "batch_dims"), axis;
  int rank = operand_type(op, 1)->rank;
  if (rank != UNRANKED) {
    if (batch_dims > rank || batch_dims < -rank)
      return op_error(op, "batch_dims (%" PRId64 ") must be in range [%d, %d)", batch_dims, -rank,
                      rank + 1);
    if (batch_dims < 0) batch_dims += rank;
  }
  if (!value_int(op_operand(op, 2), &axis)) return true;
  rank = operand_type(op, 0)->rank;
  if (rank != UNRANKED) {
    if (axis >= rank || axis < -rank)
      return op_error(op, "axis (%" PRId64 ") must be in range [%d, %d)", axis, -rank, rank);
    if (axis < 0) axis += rank;
  }
  return axis < 0 || axis >= batch_dims ||
         op_error(op,
                  "requires axis (%" PRId64 ") to be greater than or equal to batch_dims (%" PRId64
                  ")",
                  axis, batch_dims);
}

static bool verify_slice_bounds(Op *op) {
  Attr begins = short_constant(op_operand(op, 1)), sizes = short_constant(op_operand(op, 2));
  for (int i = 0; (begins || sizes) && i < dense_count(begins ? begins : sizes); i++) {
    int64_t whole = type_dim(operand_type(op, 0), i), output = type_dim(result_type(op, 0), i);
    int64_t size = sizes && i < dense_count(sizes) ? dense_int(sizes, i) : DYNAMIC;
    if (!begins) {
      if (whole != DYNAMIC && size > whole)
        return op_error(op, "requires size[i] <= Di, even if begin[i] is unknown at compile time");
      continue;
    }
    int64_t begin = dense_int(begins, i);
    if (begin < 0 || (whole != DYNAMIC && max_int(size, 0) > whole - begin))
      return op_error(op, "requires 0 <= begin[i] <= begin[i] + size[i] <= Di");
    if (sizes && size == -1 && whole != DYNAMIC) size = whole - begin;
    if (!dims_compatible(size, output))
      return op_error(op,
                      "requires output size to have the same size of slice, got slice size %" PRId64
                      " and output size %" PRId64,
                      size, output);
  }
  return true;
}

bool tf_verify_slice(Op *op) {
  Type input = operand_type(op, 0), output = result_type(op, 0);
  int64_t count = type_dim(operand_type(op, 1), 0);
  if (!dim_merge(&count, type_dim(operand_type(op, 2), 0)))
    return op_error(op, "requires begin and size operands to have the same number of elements");
  if (type_is_ranked(input) && !dims_compatible(count, input->rank))
    return op_error(op, "requires number of elements in begin and size are equal to input rank");
  if (type_is_ranked(input) && !may_have_rank(output, input->rank))
    return op_error(
        op,
        "requires output to have the same rank as input, but got input rank %d and output rank %d",
        input->rank, output->rank);
  return verify_slice_bounds(op);
}

// `whole` is the size of the axis that is split.
static bool verify_split_sizes(Op *op, int64_t whole) {
  Type type = named_type(op, "size_splits");
  if (!may_have_rank(type, 1) || !dims_compatible(type_dim(type, 0), op->results.count))
    return op_error(op, "split sizes should be a 1D tensor of %d elements", op->results.count);
  Attr sizes = short_constant(op_named(op, "size_splits"));
  if (!sizes || whole == DYNAMIC) return true;
  int64_t total = 0;
  bool has_rest = false;
  for (int i = 0; i < dense_count(sizes); i++) {
    int64_t size = dense_int(sizes, i);
    if (size == -1 && has_rest)
      return op_error(op, "cannot have more than one dynamic dimension in split sizes");
    has_rest |= size == -1;
    if (size != -1) total = dim_add(total, size);
  }
  return (has_rest ? total <= whole : total == whole) ||
         op_error(
             op,
             "split sizes must sum up to %sthe dimension size along split dimension, found %" PRId64
             " vs %" PRId64,
             has_rest ? "be less than or equal to " : "", total, whole);
}

bool tf_verify_split(Op *op) {
  Type input = named_type(op, "value");
  int64_t requested, whole = DYNAMIC;
  int axis = 0;
  if (type_is_ranked(input) && value_int(op_named(op, "split_dim"), &requested)) {
    if (!axis_resolve(requested, input->rank, &axis))
      return op_error(op, "split dimension must be in range [%d, %d)", -input->rank, input->rank);
    whole = type_dim(input, axis);
  }
  if (!op->results.count) return op_error(op, "requires at least one result");
  if (op->id == OP_TF_SplitV) return verify_split_sizes(op, whole);
  return whole == DYNAMIC || whole % op->results.count == 0 ||
         op_error(op, "dimension #%d not divisible by the number of result tensors", axis);
}

bool tf_verify_strided_slice(Op *op) {
  if (op->id == OP_TF_StridedSliceGrad && !may_have_rank(operand_type(op, 0), 1))
    return op_error(op, "'shape' operand must be 1D tensor, but got %dD tensor",
                    operand_type(op, 0)->rank);
  int64_t count = DYNAMIC;
  FOR_EACH(list, SUBLIST(op->operands, 1, 3)) {
    Attr constant = value_dense(list);
    Type type = constant ? constant->type : list->type;
    if (!may_have_rank(type, 1))
      return op_error(op, "requires begin, end and strides to be 1D tensors");
    if (type_dim(type, 0) >= 32)
      return op_error(op, "requires begin, end and strides operands with less than 32 elements");
    if (!dim_merge(&count, type_dim(type, 0)))
      return op_error(op, "requires begin, end and strides to have the same number of elements");
  }
  Attr strides = value_dense(op_operand(op, 3));
  for (int i = 0; strides && i < dense_count(strides); i++)
    if (!dense_int(strides, i)) return op_error(op, "requires non-zero strides");
  return __builtin_popcountll(op_int(op, "ellipsis_mask")) <= 1 ||
         op_error(op, "cannot have multiple ellipses");
}

bool tf_verify_tensor_scatter(Op *op) {
  Type tensor = operand_type(op, 0);
  return !type_is_ranked(tensor) || type_dim(operand_type(op, 1), -1) <= tensor->rank ||
         op_error(op, "requires tensor operand with rank greater than or equal to the indices "
                      "operand's last dimensions");
}

bool tf_verify_unpack(Op *op) {
  Type input = operand_type(op, 0);
  int axis;
  if (!type_is_ranked(input)) return true;
  if (!axis_resolve(op_int(op, "axis"), input->rank, &axis))
    return op_error(op, "axis attribute must be in the range of [%d, %d)", -input->rank,
                    input->rank);
  return dims_compatible(type_dim(input, axis), op->results.count) ||
         op_error(op, "result count must be equal to %" PRId64, type_dim(input, axis));
}
