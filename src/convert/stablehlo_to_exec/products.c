// Lowers StableHLO's dots and convolutions.
#include "convert/stablehlo_to_exec/patterns.h"

// An operand in the type that the products are summed in.
static Value *factor(Builder *builder, const Op *op, int operand) {
  DType dtype = type_dtype(result_type(op, 0));
  return exec_cast(builder, op_operand(op, operand), dtype == DT_BOOL ? DT_I64 : dtype);
}

static bool replace_with_sums(Builder *builder, Op *op, Value *sums) {
  return op_replace_with(op, as_type_of(builder, sums, op_result(op, 0)));
}

static void append_letters(Buffer *equation, Ints letters, const char *ending) {
  FOR_EACH(letter, letters) buffer_putc(equation, (char)('a' + letter));
  buffer_puts(equation, ending);
}

static Str equation_of(Arena *scratch, const Op *op, DotAxes axes) {
  int left_rank = operand_type(op, 0)->rank, right_rank = operand_type(op, 1)->rank;
  Ints left = unlisted_axes(scratch, left_rank, NO_INTS), right = {0};
  for (int i = 0; i < right_rank; i++) vec_push(scratch, &right, left_rank + i);
  for (int i = 0; i < axes.batch[0].count; i++)
    right.items[axes.batch[1].items[i]] = axes.batch[0].items[i];
  for (int i = 0; i < axes.contracting[0].count; i++)
    right.items[axes.contracting[1].items[i]] = axes.contracting[0].items[i];
  Buffer equation = {.arena = scratch};
  append_letters(&equation, left, ",");
  append_letters(&equation, right, "->");
  append_letters(&equation, axes.batch[0], "");
  append_letters(&equation, dot_free_axes(scratch, axes, 0, left_rank), "");
  append_letters(&equation,
                 dims_permute(scratch, right, dot_free_axes(scratch, axes, 1, right_rank)), "");
  return buffer_str(&equation);
}

PATTERN(dot) {
  DotAxes axes = hlo_dot_axes(scratch, op);
  int left_rank = operand_type(op, 0)->rank, right_rank = operand_type(op, 1)->rank;
  if (max_int(left_rank, right_rank) > MAX_RANK) return false;
  Value *left = factor(builder, op, 0), *right = factor(builder, op, 1);
  bool is_layer = left_rank >= 2 && right_rank == 2 && !axes.batch[0].count &&
                  ints_equal(axes.contracting[0], INTS(left_rank - 1));
  NamedAttr attr =
      is_layer ? (NamedAttr){"transpose_b", attr_bool(op->context, axes.contracting[1].items[0])}
               : (NamedAttr){"equation", attr_str(op->context, equation_of(scratch, op, axes))};
  return replace_with_sums(builder, op,
                           build_shaped(builder, is_layer ? OP_EXEC_matmul : OP_EXEC_einsum,
                                        VALUES(left, right), result_type(op, 0)->dims,
                                        ATTRS(attr)));
}

// Convolutions. `x` is [batch, spatial..., features] and `kernel` [spatial..., inputs, outputs].

// Each group of the batch becomes a group of the features.
static Value *batch_into_features(Builder *builder, Arena *scratch, Value *x, int64_t groups) {
  Ints dims = ints_copy(scratch, x->type->dims);
  dims.items[0] /= groups;
  x = hlo_reshape(builder, x, dims_concat(scratch, INTS(groups), dims));
  Ints order = unlisted_axes(scratch, dims.count + 1, INTS(0));
  x = hlo_transpose(builder, x, dims_splice(scratch, order, dims.count - 1, 0, INTS(0)));
  vec_last(dims) *= groups;
  return hlo_reshape(builder, x, dims);
}

// The window of the strided convolution that one with a dilated input is the gradient of.
static bool find_forward_window(Arena *scratch, HloWindow window, HloWindow *forward) {
  if (ints_are_all(window.base_dilations, 1) || !ints_are_all(window.strides, 1)) return false;
  *forward = (HloWindow){.strides = window.base_dilations, .dilations = window.dilations};
  for (int i = 0; i < window.sizes.count; i++) {
    int64_t reach = (window.sizes.items[i] - 1) * window.dilations.items[i];
    int64_t low = window.low.items[i], high = window.high.items[i];
    if (low < 0 || high < 0 || low > reach || high - reach >= window.base_dilations.items[i])
      return false;
    vec_push(scratch, &forward->low, reach - low);
    vec_push(scratch, &forward->high, max_int(reach - high, 0));
  }
  return true;
}

static Value *convolve(Builder *builder, Arena *scratch, Value *x, Value *kernel, HloWindow window,
                       Ints dims) {
  int rank = dims.count;
  Ints kernel_dims = ints_copy(scratch, kernel->type->dims);
  int64_t features = type_dim(x->type, -1), inputs = kernel_dims.items[rank - 2];
  HloWindow forward;
  bool has_known_image =
      has_static_shape(kernel) && !ints_contain(SUBLIST(dims, 1, rank - 1), DYNAMIC);
  if (features == inputs && has_known_image && find_forward_window(scratch, window, &forward)) {
    Ints spatial = unlisted_axes(scratch, rank - 2, NO_INTS);
    kernel = hlo_transpose(builder, hlo_reverse(builder, kernel, spatial),
                           dims_concat(scratch, spatial, INTS(rank - 1, rank - 2)));
    Value *shape = dims.items[0] != DYNAMIC
                       ? exec_ints(builder, dims)
                       : exec_join(builder, VALUES(exec_dim(builder, x, 0),
                                                   exec_ints(builder, SUBLIST(dims, 1, rank - 1))));
    return build_shaped(builder, OP_EXEC_conv_input_grad, VALUES(x, kernel, shape), dims,
                        window_attrs(builder->context, scratch, forward));
  }
  x = pad_unless_plain(builder, x, number(builder, x, 0), &window);
  NamedAttrs attrs = window_attrs(builder->context, scratch, window);
  if (inputs == 1 && features > 1 && has_static_shape(kernel)) {
    kernel_dims.items[rank - 2] = features;
    vec_last(kernel_dims) /= features;
    kernel = hlo_reshape(builder, kernel, kernel_dims);
    vec_push(scratch, &attrs, (NamedAttr){"depthwise", attr_bool(builder->context, true)});
  }
  return build_shaped(builder, OP_EXEC_conv, VALUES(x, kernel), dims, attrs);
}

// Applies padding that is known only at run time, and the dilation of the input.
static Value *pad_by_operand(Builder *builder, Arena *scratch, Value *x, Value *pairs,
                             HloWindow *window) {
  int count = window->sizes.count;
  Value *zero = exec_int(builder, 0), *one = exec_int(builder, 1), *sides[2];
  for (int i = 0; i < 2; i++)
    sides[i] =
        exec_join(builder, VALUES(zero, EXEC(builder, gather, pairs, i ? one : zero, one), zero));
  Ints interior = ints_filled(scratch, count + 2, 0);
  for (int i = 0; i < count; i++) interior.items[i + 1] = window->base_dilations.items[i] - 1;
  window->low = window->high = ints_filled(scratch, count, 0);
  window->base_dilations = ints_filled(scratch, count, 1);
  return pad_by_values(
      builder, x, number(builder, x, 0), sides[0], sides[1], exec_ints(builder, interior),
      dims_splice(scratch, x->type->dims, 1, count, ints_filled(scratch, count, DYNAMIC)));
}

PATTERN(convolution) {
  ConvAxes axes = hlo_conv_axes(scratch, op);
  HloWindow window = hlo_window(scratch, op);
  int64_t batch_groups = op_int(op, "batch_group_count");
  bool is_grouped = batch_groups > 1 || op_int(op, "feature_group_count") > 1;
  if ((is_grouped && !has_static_shape(op_operand(op, 1))) ||
      (batch_groups > 1 && !has_static_shapes(op)) || !op_is_valid(op))
    return false;
  if (!type_element_count(operand_type(op, 0)) || !type_element_count(operand_type(op, 1)))
    return has_static_shapes(op) && op_replace_with(op, hlo_filled(builder, op_result(op, 0), 0));
  Value *x = hlo_transpose(builder, factor(builder, op, 0), axes.input);
  Value *kernel = hlo_transpose(builder, factor(builder, op, 1), axes.kernel);
  kernel = hlo_reverse(builder, kernel, hlo_reversed_axes(scratch, op));
  if (batch_groups > 1) x = batch_into_features(builder, scratch, x, batch_groups);
  if (window.low.count != window.sizes.count)
    x = pad_by_operand(builder, scratch, x, op_operand(op, 2), &window);
  x = convolve(builder, scratch, x, kernel, window,
               dims_permute(scratch, result_type(op, 0)->dims, axes.output));
  return replace_with_sums(builder, op,
                           hlo_transpose(builder, x, inverse_permutation(scratch, axes.output)));
}

// Linear algebra.

static Value *transposed(Builder *builder, Value *x) {
  int rank = x->type->rank;
  Arena *arena = builder->context->arena;
  return hlo_transpose(
      builder, x,
      dims_concat(arena, unlisted_axes(arena, rank - 2, NO_INTS), INTS(rank - 1, rank - 2)));
}

Value *matrix_adjoint(Builder *builder, Value *x) {
  return exec_conjugate(builder, transposed(builder, x));
}

// x a = b is the transpose of a' x' = b'.
Value *solve_triangular(Builder *builder, Value *a, Value *b, TriangularSystem system) {
  Context *context = builder->context;
  bool flips = system.transposes == system.is_left;
  if (system.conjugates) a = exec_conjugate(builder, a);
  if (flips) a = transposed(builder, a);
  if (!system.is_left) b = transposed(builder, b);
  Value *x = build(builder, OP_EXEC_triangular_solve, VALUES(a, b), b->type,
                   ATTRS({"lower", attr_bool(context, system.is_lower != flips)},
                         {"unit_diagonal", attr_bool(context, system.has_unit_diagonal)}));
  return system.is_left ? x : transposed(builder, x);
}

PATTERN(triangular_solve) {
  TriangularSystem system = {
      op_bool(op, "left_side"), op_bool(op, "lower"), op_bool(op, "unit_diagonal"),
      !hlo_has(op, "transpose_a", "NO_TRANSPOSE"), hlo_has(op, "transpose_a", "ADJOINT")};
  return op_replace_with(op,
                         solve_triangular(builder, op_operand(op, 0), op_operand(op, 1), system));
}

#include "convert/stablehlo_to_exec/products.rules.inc"
