// The shape functions of StableHLO's products, transforms, reductions and orderings.
#include "dialects/chlo/hooks.h"
#include "dialects/stablehlo/shapes.h"

static bool merge_paired_dims(Inference *inference, const Ints *pair, Ints *dims) {
  Op *op = inference->op;
  if (!check_length(op, "the right operand's list of dimensions", pair[1], pair[0].count))
    return false;
  *dims = dims_permute(inference->scratch, operand_type(op, 0)->dims, pair[0]);
  for (int i = 0; i < dims->count; i++)
    if (!dim_merge(&dims->items[i], type_dim(operand_type(op, 1), pair[1].items[i])))
      return op_error(op, "pairs axes of different sizes in '%s' and '%s'",
                      type_text(operand_type(op, 0)), type_text(operand_type(op, 1)));
  return true;
}

bool hlo_infer_dot(Inference *inference) {
  Op *op = inference->op;
  Arena *arena = inference->scratch;
  DotAxes axes = hlo_dot_axes(arena, op);
  Ints batch, contracted, free = {0};
  for (int i = 0; i < 2; i++) {
    Type type = operand_type(op, i);
    if (!check_axes(inference, "the batching and contracting dimensions",
                    dims_concat(arena, axes.batch[i], axes.contracting[i]), type->rank))
      return false;
    vec_extend(arena, &free,
               dims_permute(arena, type->dims, dot_free_axes(arena, axes, i, type->rank)));
  }
  return merge_paired_dims(inference, axes.batch, &batch) &&
         merge_paired_dims(inference, axes.contracting, &contracted) &&
         infer_own_dims(inference, 0, dims_concat(arena, batch, free));
}

// Turns the sizes of the axes into the numbers of windows along them.
static bool count_windows(Inference *inference, Ints *dims) {
  Op *op = inference->op;
  HloWindow window = hlo_window(inference->scratch, op);
  bool is_unpadded = op->id == OP_STABLEHLO_dynamic_conv && !window.low.count;
  if (!check_length(op, "the window", window.sizes, dims->count) ||
      !check_length(op, "the list of strides", window.strides, dims->count) ||
      !check_length(op, "the list of input dilations", window.base_dilations, dims->count) ||
      !check_length(op, "the list of window dilations", window.dilations, dims->count) ||
      (!is_unpadded && !(check_length(op, "the padding", window.low, dims->count) &&
                         check_length(op, "the padding", window.high, dims->count))))
    return false;
  *dims = ints_copy(inference->scratch, *dims);
  for (int i = 0; i < dims->count; i++) {
    int64_t size = window.sizes.items[i], *dim = &dims->items[i];
    if (window.strides.items[i] < 1 || window.base_dilations.items[i] < 1 ||
        window.dilations.items[i] < 1 || (op->regions.count && size < 1))
      return op_error(op, "requires positive sizes, strides and dilations of its window");
    int64_t extent = padded_length(size, 0, 0, window.dilations.items[i] - 1);
    if (is_unpadded || *dim == DYNAMIC || size == DYNAMIC) {
      *dim = DYNAMIC;
      continue;
    }
    int64_t length = padded_length(*dim, window.low.items[i], window.high.items[i],
                                   window.base_dilations.items[i] - 1);
    if (length == DYNAMIC || extent == DYNAMIC)
      return op_error(op, "has invalid padding or dilation along axis %d of its window", i);
    *dim = !length || extent > length ? 0 : (length - extent) / window.strides.items[i] + 1;
  }
  return true;
}

static bool divides(int64_t divisor, int64_t dim) { return dim == DYNAMIC || dim % divisor == 0; }

bool hlo_infer_convolution(Inference *inference) {
  Op *op = inference->op;
  Arena *arena = inference->scratch;
  ConvAxes axes = hlo_conv_axes(arena, op);
  int rank = operand_type(op, 0)->rank;
  if (operand_type(op, 1)->rank != rank || axes.input.count != rank || axes.kernel.count != rank ||
      axes.output.count != rank)
    return op_error(op, "requires one rank of its operands and its dimension numbers");
  Ints input = dims_permute(arena, operand_type(op, 0)->dims, axes.input);
  Ints kernel = dims_permute(arena, operand_type(op, 1)->dims, axes.kernel);
  int64_t groups = op_int(op, "feature_group_count"), batches = op_int(op, "batch_group_count");
  int64_t outputs = vec_last(kernel);
  if (groups < 1 || batches < 1 || (groups > 1 && batches > 1) || !divides(groups, outputs) ||
      !divides(batches, outputs) || !divides(batches, input.items[0]))
    return op_error(op, "has group counts that do not divide its dimensions");
  if (!divides(groups, vec_last(input)) ||
      !dims_compatible(dim_divide(vec_last(input), groups), kernel.items[rank - 2]))
    return op_error(op, "has a kernel '%s' that does not fit the features of '%s'",
                    type_text(operand_type(op, 1)), type_text(operand_type(op, 0)));
  Ints spatial = SUBLIST(input, 1, rank - 2), dims = INTS(dim_divide(input.items[0], batches));
  if (!count_windows(inference, &spatial) ||
      (op_has_attr(op, "window_reversal") &&
       !check_length(op, "window_reversal", op_ints(arena, op, "window_reversal"), rank - 2)))
    return false;
  vec_extend(arena, &dims, spatial);
  vec_push(arena, &dims, outputs);
  return infer_own_dims(inference, 0,
                        dims_permute(arena, dims, inverse_permutation(arena, axes.output)));
}

bool hlo_infer_fft(Inference *inference) {
  Op *op = inference->op;
  Type type = operand_type(op, 0), element = type->element;
  Ints lengths = op_ints(inference->scratch, op, "fft_length");
  bool from_real = hlo_has(op, "fft_type", "RFFT"), to_real = hlo_has(op, "fft_type", "IRFFT");
  if (lengths.count < 1 || lengths.count > min_int(type->rank, 3) ||
      from_real == (element->kind == TYPE_COMPLEX))
    return op_error(op, "cannot transform '%s' in that way", type_text(type));
  Ints dims = ints_copy(inference->scratch, type->dims);
  int64_t length = vec_last(lengths), half = length ? length / 2 + 1 : 0;
  for (int i = 0; i < lengths.count; i++) {
    int64_t expected = to_real && i == lengths.count - 1 ? half : lengths.items[i];
    if (lengths.items[i] < 0 || !dims_compatible(type_dim(type, i - lengths.count), expected))
      return op_error(op, "has lengths that are not those of '%s'", type_text(type));
  }
  vec_last(dims) = from_real ? half : length;
  if (from_real) element = type_complex(element);
  inference->results[0] = type_tensor(to_real ? type_real_part(element) : element, dims);
  return true;
}

bool hlo_infer_cholesky(Inference *inference) {
  Type a = operand_type(inference->op, 0);
  if (a->rank < 2 || !dims_compatible(type_dim(a, -1), type_dim(a, -2)))
    return op_error(inference->op, "requires square matrices, not '%s'", type_text(a));
  return infer_dims(inference, a->dims);
}

bool hlo_infer_triangular_solve(Inference *inference) {
  Op *op = inference->op;
  Type a = operand_type(op, 0);
  if (!hlo_infer_cholesky(inference)) return false;
  Ints dims = ints_copy(inference->scratch, a->dims);
  dims.items[a->rank - (op_bool(op, "left_side") ? 1 : 2)] = DYNAMIC;
  inference->results[0] = operand_type(op, 1);
  return check_same_element(op, a, operand_type(op, 1)) &&
         merge_shape(op, inference->results, type_with_dims(a, dims));
}

bool hlo_infer_batch_norm(Inference *inference) {
  Op *op = inference->op;
  Type type = operand_type(op, 0);
  int64_t axis = op_int(op, "feature_index");
  if (!check_axes(inference, "feature_index", INTS(axis), type->rank)) return false;
  Type features = type_with_dims(type, INTS(type_dim(type, axis)));
  for (int i = 1; i < op->operands.count; i++)
    if (!check_same_element(op, type, operand_type(op, i)) ||
        !merge_shape(op, &features, operand_type(op, i)))
      return false;
  return infer_dims(inference, type->dims);
}

// The one shape of the op's inputs.
static bool input_dims(const Op *op, Ints *dims) {
  Values inputs = op_group(op, "inputs"), inits = op_group(op, "init_values");
  if (!inputs.count || (op->id != OP_STABLEHLO_map && inputs.count != op->results.count))
    return op_error(op, "requires inputs, and a result for each");
  Type type = inputs.items[0]->type;
  for (int i = 0; i < inputs.count; i++)
    if (!merge_shape(op, &type, inputs.items[i]->type) ||
        (inits.count && !check_same_element(op, inputs.items[i]->type, inits.items[i]->type)))
      return false;
  *dims = type->dims;
  return true;
}

static bool infer_all_dims(Inference *inference, Ints dims) {
  for (int i = 0; i < inference->op->results.count; i++) infer_own_dims(inference, i, dims);
  return true;
}

bool hlo_infer_map(Inference *inference) {
  Ints dims;
  return input_dims(inference->op, &dims) && infer_all_dims(inference, dims);
}

bool hlo_infer_reduce(Inference *inference) {
  Arena *arena = inference->scratch;
  Ints dims, axes = op_ints(arena, inference->op, "dimensions");
  return input_dims(inference->op, &dims) &&
         check_axes(inference, "dimensions", axes, dims.count) &&
         infer_all_dims(inference,
                        dims_permute(arena, dims, unlisted_axes(arena, dims.count, axes)));
}

bool hlo_infer_reduce_window(Inference *inference) {
  Ints dims;
  return input_dims(inference->op, &dims) && count_windows(inference, &dims) &&
         infer_all_dims(inference, dims);
}

bool hlo_infer_select_and_scatter(Inference *inference) {
  Op *op = inference->op;
  Type source = operand_type(op, 1);
  Ints dims = operand_type(op, 0)->dims, counts = dims;
  return count_windows(inference, &counts) &&
         merge_shape(op, &source, type_with_dims(source, counts)) &&
         check_same_element(op, source, operand_type(op, 2)) && infer_all_dims(inference, dims);
}

bool hlo_infer_sort(Inference *inference) {
  Op *op = inference->op;
  Ints dims;
  int axis;
  if (!input_dims(op, &dims)) return false;
  if (!axis_resolve(op_int(op, "dimension"), dims.count, &axis))
    return op_error(op, "sorts along an axis that its inputs lack");
  for (int i = 0; i < op->results.count; i++)
    inference->results[i] = type_with_dims(operand_type(op, i), dims);
  return true;
}

bool hlo_infer_top_k(Inference *inference) {
  Type type = operand_type(inference->op, 0);
  int64_t count = op_int(inference->op, "k"), length = type_dim(type, -1);
  if (!type->rank || count < 0 || (length != DYNAMIC && count > length))
    return op_error(inference->op, "cannot take %lld from the last axis of '%s'", (long long)count,
                    type_text(type));
  Ints dims = ints_copy(inference->scratch, type->dims);
  vec_last(dims) = count;
  inference->results[1] = type_with_dims(inference->results[1], dims);
  return infer_dims(inference, dims);
}
