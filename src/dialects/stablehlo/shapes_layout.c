// The shape functions of the StableHLO ops that move elements.
#include "dialects/stablehlo/shapes.h"

// Checks that each operand from `first` on has an item for each axis of the result.
static bool check_size_operands(const Op *op, int first) {
  for (int i = first; i < op->operands.count; i++)
    if (!dims_compatible(type_dim(operand_type(op, i), 0), result_type(op, 0)->rank))
      return op_error(op, "requires operand #%d to have an item for each axis of the result", i);
  return true;
}

// The result's dimensions, with all that a constant shape operand tells.
static Ints requested_dims(Inference *inference, int operand) {
  Type type = inference->results[0], refined;
  Ints dims;
  if (operand < inference->op->operands.count && infer_shape_operand(inference, operand, &dims) &&
      (refined = type_refine_shape(type, type_with_dims(type, dims))))
    return refined->dims;
  return type->dims;
}

bool hlo_infer_iota(Inference *inference) {
  Type *type = inference->results;
  *type = type_with_dims(*type, requested_dims(inference, 0));
  return check_size_operands(inference->op, 0) &&
         check_axes(inference, "iota_dimension", INTS(op_int(inference->op, "iota_dimension")),
                    (*type)->rank);
}

bool hlo_infer_broadcast(Inference *inference) {
  Op *op = inference->op;
  Ints axes, dims = requested_dims(inference, 1);
  if (!check_size_operands(op, 1) || !list_per_axis(inference, "broadcast_dimensions", &axes) ||
      !check_axes(inference, "broadcast_dimensions", axes, dims.count))
    return false;
  for (int i = 0; i < axes.count; i++) {
    int64_t dim = type_dim(operand_type(op, 0), i);
    if (dim != 1 && !dims_compatible(dim, dims.items[axes.items[i]]))
      return op_error(op, "cannot broadcast axis %d of '%s' to %s", i,
                      type_text(operand_type(op, 0)), dims_text(dims).text);
  }
  return infer_dims(inference, dims);
}

bool hlo_infer_reshape(Inference *inference) {
  Op *op = inference->op;
  Ints dims = requested_dims(inference, 1);
  if (!dims_compatible(dims_product(operand_type(op, 0)->dims), dims_product(dims)))
    return op_error(op, "cannot reshape '%s' to %s", type_text(operand_type(op, 0)),
                    dims_text(dims).text);
  return check_size_operands(op, 1) && infer_dims(inference, dims);
}

bool hlo_infer_transpose(Inference *inference) {
  Ints order, dims = operand_type(inference->op, 0)->dims;
  return list_per_axis(inference, "permutation", &order) &&
         check_axes(inference, "permutation", order, dims.count) &&
         infer_dims(inference, dims_permute(inference->scratch, dims, order));
}

bool hlo_infer_reverse(Inference *inference) {
  Ints dims = operand_type(inference->op, 0)->dims;
  return check_axes(inference, "dimensions",
                    op_ints(inference->scratch, inference->op, "dimensions"), dims.count) &&
         infer_dims(inference, dims);
}

bool hlo_infer_concatenate(Inference *inference) {
  Op *op = inference->op;
  if (!op->operands.count) return op_error(op, "requires an operand");
  Type first = operand_type(op, 0);
  int64_t axis = op_int(op, "dimension"), length = 0;
  if (!check_axes(inference, "dimension", INTS(axis), first->rank)) return false;
  Ints dims = ints_copy(inference->scratch, first->dims);
  FOR_EACH(part, op->operands) {
    bool fits = part->type->rank == first->rank;
    for (int i = 0; fits && i < dims.count; i++)
      fits = i == axis || dim_merge(&dims.items[i], type_dim(part->type, i));
    if (!fits)
      return op_error(op, "cannot join '%s' and '%s' along axis %d", type_text(first),
                      type_text(part->type), (int)axis);
    if (!check_same_element(op, first, part->type)) return false;
    length = dim_add(length, type_dim(part->type, axis));
  }
  dims.items[axis] = length;
  return infer_dims(inference, dims);
}

bool hlo_infer_dimension_size(Inference *inference) {
  inference->results[0] = type_with_dims(inference->results[0], NO_INTS);
  return check_axes(inference, "dimension", INTS(op_int(inference->op, "dimension")),
                    operand_type(inference->op, 0)->rank);
}

static bool is_within(int64_t size, int64_t dim) {
  return size >= 0 && (dim == DYNAMIC || size <= dim);
}

bool hlo_infer_slice(Inference *inference) {
  Op *op = inference->op;
  Ints starts, limits, strides, dims = ints_copy(inference->scratch, operand_type(op, 0)->dims);
  if (!list_per_axis(inference, "start_indices", &starts) ||
      !list_per_axis(inference, "limit_indices", &limits) ||
      !list_per_axis(inference, "strides", &strides))
    return false;
  for (int i = 0; i < dims.count; i++) {
    if (!is_within(limits.items[i], dims.items[i]) ||
        !is_within(starts.items[i], limits.items[i]) || strides.items[i] <= 0)
      return op_error(op, "has a range along axis %d that is not within '%s'", i,
                      type_text(operand_type(op, 0)));
    dims.items[i] = range_length(starts.items[i], limits.items[i], strides.items[i]);
  }
  return infer_dims(inference, dims);
}

// Checks that a slice of those sizes, which may be DYNAMIC, fits into the first operand.
static bool check_slice_sizes(const Op *op, Ints sizes) {
  Type type = operand_type(op, 0);
  bool fits = sizes.count == type->rank;
  for (int i = 0; fits && i < sizes.count; i++)
    fits = sizes.items[i] == DYNAMIC || is_within(sizes.items[i], type->dims.items[i]);
  return fits || op_error(op, "has slices of %s, which do not fit into '%s'", dims_text(sizes).text,
                          type_text(type));
}

static bool check_given_sizes(const Op *op, Ints sizes) {
  return ints_contain(sizes, DYNAMIC) ? op_error(op, "has a negative slice size")
                                      : check_slice_sizes(op, sizes);
}

static bool check_starts(const Op *op) {
  Values starts = op_group(op, "start_indices");
  FOR_EACH(start, starts) {
    if (!check_same_element(op, starts.items[0]->type, start->type)) return false;
  }
  return starts.count == operand_type(op, 0)->rank ||
         op_error(op, "requires a start index for each axis");
}

bool hlo_infer_dynamic_slice(Inference *inference) {
  Ints sizes = op_ints(inference->scratch, inference->op, "slice_sizes");
  return check_starts(inference->op) && check_given_sizes(inference->op, sizes) &&
         infer_dims(inference, sizes);
}

bool hlo_infer_dynamic_update_slice(Inference *inference) {
  Op *op = inference->op;
  return check_starts(op) && check_same_element(op, operand_type(op, 0), operand_type(op, 1)) &&
         check_slice_sizes(op, operand_type(op, 1)->dims) &&
         infer_dims(inference, operand_type(op, 0)->dims);
}

bool hlo_infer_pad(Inference *inference) {
  Op *op = inference->op;
  Ints low, high, interior, dims = ints_copy(inference->scratch, operand_type(op, 0)->dims);
  if (!check_same_element(op, operand_type(op, 0), operand_type(op, 1)) ||
      !list_per_axis(inference, "edge_padding_low", &low) ||
      !list_per_axis(inference, "edge_padding_high", &high) ||
      !list_per_axis(inference, "interior_padding", &interior))
    return false;
  for (int i = 0; i < dims.count; i++) {
    int64_t length = padded_length(dims.items[i], low.items[i], high.items[i], interior.items[i]);
    if (interior.items[i] < 0 || (length == DYNAMIC && dims.items[i] != DYNAMIC))
      return op_error(op, "has invalid padding along axis %d", i);
    dims.items[i] = length;
  }
  return infer_dims(inference, dims);
}

bool hlo_infer_same_rank(Inference *inference) {
  Op *op = inference->op;
  bool is_pad = op->id == OP_STABLEHLO_dynamic_pad;
  return check_size_operands(op, is_pad ? 2 : 1) &&
         (!is_pad || check_same_element(op, operand_type(op, 0), operand_type(op, 1))) &&
         infer_dims(inference, ints_filled(inference->scratch, operand_type(op, 0)->rank, DYNAMIC));
}

// Gathers and scatters.

static bool is_sorted(Ints list) {
  for (int i = 1; i < list.count; i++)
    if (list.items[i - 1] > list.items[i]) return false;
  return true;
}

static bool check_index_axes(Inference *inference, IndexAxes axes, Type operand, Type indices) {
  Op *op = inference->op;
  Arena *arena = inference->scratch;
  if (axes.vector_axis < 0 || axes.vector_axis > indices->rank)
    return op_error(op, "has an index_vector_dim beyond '%s'", type_text(indices));
  int64_t length = axes.vector_axis < indices->rank ? type_dim(indices, axes.vector_axis) : 1;
  if (!dims_compatible(length, axes.index_map.count))
    return op_error(op, "maps %d entries of index vectors that have %lld", axes.index_map.count,
                    (long long)length);
  Ints lacking = dims_concat(arena, axes.collapsed, axes.operand_batch);
  if (!check_axes(inference, "the collapsed and batching dimensions", lacking, operand->rank) ||
      !check_axes(inference, "the index map and the batching dimensions",
                  dims_concat(arena, axes.index_map, axes.operand_batch), operand->rank) ||
      !check_axes(inference, "the indices' batching dimensions", axes.index_batch, indices->rank) ||
      !check_length(op, "the list of the indices' batching dimensions", axes.index_batch,
                    axes.operand_batch.count) ||
      !check_length(op, "the list of window dimensions", axes.window,
                    operand->rank - lacking.count))
    return false;
  for (int i = 0; i < axes.index_batch.count; i++)
    if (axes.index_batch.items[i] == axes.vector_axis ||
        !dims_compatible(type_dim(indices, axes.index_batch.items[i]),
                         type_dim(operand, axes.operand_batch.items[i])))
      return op_error(op, "has batching dimensions that do not match");
  int rank = axes.window.count + indices->rank - (axes.vector_axis < indices->rank);
  return check_axes(inference, "the window dimensions", axes.window, rank) &&
         (is_sorted(axes.window) || op_error(op, "requires sorted window dimensions"));
}

// The shape of all the slices together. `window` has their sizes along `axes.window`.
static Ints slices_dims(Arena *arena, IndexAxes axes, Type indices, Ints window) {
  Ints batch = dims_permute(arena, indices->dims,
                            unlisted_axes(arena, indices->rank, INTS(axes.vector_axis)));
  Ints order = dims_concat(arena, unlisted_axes(arena, batch.count + window.count, axes.window),
                           axes.window);
  return dims_permute(arena, dims_concat(arena, batch, window), inverse_permutation(arena, order));
}

bool hlo_infer_gather(Inference *inference) {
  Op *op = inference->op;
  Arena *arena = inference->scratch;
  Type operand = operand_type(op, 0), indices = operand_type(op, 1);
  IndexAxes axes = hlo_index_axes(arena, op);
  Ints sizes;
  if (!check_index_axes(inference, axes, operand, indices)) return false;
  if (!hlo_slice_sizes(arena, op, &sizes))
    sizes = ints_filled(arena, operand->rank, DYNAMIC);
  else if (!check_given_sizes(op, sizes))
    return false;
  FOR_EACH(axis, dims_concat(arena, axes.collapsed, axes.operand_batch)) {
    if (sizes.items[axis] > 1)
      return op_error(op, "drops axis %d, along which its slices are longer than 1", (int)axis);
  }
  Ints window = dims_permute(arena, sizes, index_window_axes(arena, axes, operand->rank));
  return infer_dims(inference, slices_dims(arena, axes, indices, window));
}

bool hlo_infer_scatter(Inference *inference) {
  Op *op = inference->op;
  Arena *arena = inference->scratch;
  Values inputs = op_group(op, "inputs"), updates = op_group(op, "updates");
  if (!inputs.count || inputs.count != op->results.count)
    return op_error(op, "requires inputs, and a result for each");
  Type input = inputs.items[0]->type, update = updates.items[0]->type;
  for (int i = 0; i < inputs.count; i++)
    if (!merge_shape(op, &input, inputs.items[i]->type) ||
        !merge_shape(op, &update, updates.items[i]->type) ||
        !check_same_element(op, inputs.items[i]->type, updates.items[i]->type))
      return false;
  Type indices = op_named(op, "scatter_indices")->type;
  IndexAxes axes = hlo_index_axes(arena, op);
  if (!check_index_axes(inference, axes, input, indices)) return false;
  Ints unknown = ints_filled(arena, axes.window.count, DYNAMIC);
  if (!merge_shape(op, &update, type_with_dims(update, slices_dims(arena, axes, indices, unknown))))
    return false;
  Ints sizes = ints_filled(arena, input->rank, DYNAMIC);
  Ints along = index_window_axes(arena, axes, input->rank);
  for (int i = 0; i < along.count; i++)
    sizes.items[along.items[i]] = type_dim(update, axes.window.items[i]);
  for (int i = 0; i < inputs.count; i++) infer_own_dims(inference, i, input->dims);
  return check_slice_sizes(op, sizes);
}
