// Rewrites StableHLO ops into those that tfl-legalize-hlo takes, and takes exactly: convolutions
// and pools in tfl's layouts, gathers within bounds, quotients that cannot trap. An op that it
// would take only for tame operands, such as a remainder or a shift, becomes builtins by way of
// `exec`.
//
//   %0 = stablehlo.gather %x, %i    =>    %0 = stablehlo.gather %x, min(max(%i, 0), last)
#include "convert/exec_to_tfl/pass.h"
#include "convert/stablehlo_to_exec/patterns.h"
#include "convert/stablehlo_to_tfl/legalize_hlo.h"
#include "dialects/stablehlo/build.h"
#include "rewrite/pass.h"

typedef Value *(*Preparation)(Builder *builder, Op *op, Arena *scratch);
// Opens a function that gives the value to replace the op's, or NULL to leave the op as it is.
#define PREPARATION(name) static Value *name(Builder *builder UNUSED, Op *op, Arena *scratch UNUSED)

static Value *equals(Builder *builder, Value *x, double number) {
  return hlo_compare(builder, "EQ", x, hlo_filled(builder, x, number));
}

// LiteRT fails on a divisor of 0, for which XLA gives all ones, and on the lowest integer over -1.
static Value *integer_quotient(Builder *builder, Value *x, Value *y) {
  Attr splat = hlo_splat_of(y);
  if (splat && dense_int(splat, 0) > 0) return hlo_binary(builder, OP_STABLEHLO_divide, x, y);
  Value *is_zero = equals(builder, y, 0), *one = hlo_filled(builder, y, 1);
  Value *zero = hlo_filled(builder, y, 0), *all_ones = hlo_unary(builder, OP_STABLEHLO_not, zero);
  y = hlo_select(builder, is_zero, one, y);
  if (dtype_class(type_dtype(y->type)) == CLASS_SIGNED) {
    Value *negates = equals(builder, y, -1);
    x = hlo_select(builder, negates, hlo_unary(builder, OP_STABLEHLO_negate, x), x);
    y = hlo_select(builder, negates, one, y);
  }
  return hlo_select(builder, is_zero, all_ones, hlo_binary(builder, OP_STABLEHLO_divide, x, y));
}

// Those that LiteRT divides, in 32 bits.
static bool divides_narrow_integers(const Op *op) {
  DType dtype = type_dtype(result_type(op, 0));
  return dtype == DT_I32 || (dtype_is_integer(dtype) && dtype_bits(dtype) < 32);
}

PREPARATION(quotient) { return integer_quotient(builder, op_operand(op, 0), op_operand(op, 1)); }

// The lowest integer has no magnitude.
PREPARATION(integer_remainder) {
  Value *x = op_operand(op, 0), *y = op_operand(op, 1);
  Value *multiple = hlo_binary(builder, OP_STABLEHLO_multiply, integer_quotient(builder, x, y), y);
  return hlo_binary(builder, OP_STABLEHLO_subtract, x, multiple);
}

static Value *clamp_between(Builder *builder, Value *x, Value *low, Value *high) {
  x = hlo_binary(builder, OP_STABLEHLO_maximum, x, hlo_broadcast(builder, low, x->type->dims));
  return hlo_binary(builder, OP_STABLEHLO_minimum, x, hlo_broadcast(builder, high, x->type->dims));
}

PREPARATION(gather_within_bounds) {
  IndexAxes axes = hlo_index_axes(scratch, op);
  Value *indices = op_operand(op, 1);
  if (type_dtype(indices->type) != DT_I32) indices = hlo_convert(builder, indices, DT_I64);
  DType dtype = type_dtype(indices->type);
  Ints sizes = op_ints(scratch, op, "slice_sizes"), lasts = {0};
  FOR_EACH(axis, axes.index_map) {
    vec_push(scratch, &lasts, type_dim(operand_type(op, 0), axis) - sizes.items[axis]);
  }
  Value *last = hlo_constant(builder, attr_int_vector(op->context, dtype, lasts));
  if (lasts.count == 1)
    last = hlo_reshape(builder, last, NO_INTS);
  else
    last = hlo_broadcast_along(builder, last, indices->type->dims, INTS(axes.vector_axis));
  op_set_operand(op, 1, clamp_between(builder, indices, hlo_scalar(builder, dtype, 0), last));
  return NULL;
}

// Windows.

// The list with an item put before it and one after it.
static Ints framed(Arena *scratch, Ints list, int64_t item) {
  return dims_splice(scratch, INTS(item, item), 1, 0, list);
}

static Ints less_one(Arena *scratch, Ints list) {
  Ints result = {0};
  FOR_EACH(item, list) vec_push(scratch, &result, item - 1);
  return result;
}

static void prepend_unit_axis(Arena *scratch, HloWindow *window) {
  Ints *lists[] = {&window->sizes,          &window->strides, &window->dilations,
                   &window->base_dilations, &window->low,     &window->high};
  for (int i = 0; i < COUNT_OF(lists); i++)
    *lists[i] = dims_concat(scratch, INTS(i < 4), *lists[i]);
}

// `x` is [batch, spatial..., features] and `kernel` [spatial..., inputs, outputs].
static Value *convolve_images(Builder *builder, Arena *scratch, Value *x, Value *kernel,
                              HloWindow window, int64_t groups) {
  int rank = x->type->rank;
  Value *zero = hlo_scalar(builder, type_dtype(x->type), 0);
  HloWindow surplus = {0};
  if (rank == 4 && groups == 1 && !ints_are_all(window.base_dilations, 1) &&
      ints_are_all(window.strides, 1) && ints_are_all(window.dilations, 1)) {
    // tfl.transpose_conv gives every window that touches the input.
    surplus = window;
    surplus.base_dilations = window.strides;
    window.low = window.high = less_one(scratch, window.sizes);
    for (int i = 0; i < 2; i++) {
      surplus.low.items[i] -= window.low.items[i];
      surplus.high.items[i] -= window.high.items[i];
    }
  } else if (!ints_are_all(window.base_dilations, 1) ||
             !padding_name(window, SUBLIST(x->type->dims, 1, rank - 2))) {
    x = hlo_pad_for_window(builder, x, zero, &window);
  }
  ConvAxes axes = plain_conv_axes(scratch, rank);
  if (rank == 4) {
    bool is_depthwise = groups > 1 && groups == type_dim(x->type, -1);
    Ints order = is_depthwise ? INTS(2, 0, 1, 3) : INTS(3, 0, 1, 2);
    kernel = hlo_transpose(builder, kernel, order);
    axes.kernel = inverse_permutation(scratch, order);
  }
  Value *result = hlo_convolution(builder, x, kernel, axes, window, groups, 1);
  return surplus.low.count ? hlo_pad_for_window(builder, result, zero, &surplus) : result;
}

static Value *with_unit_axis(Builder *builder, Arena *scratch, Value *x, int axis) {
  return hlo_reshape(builder, x, dims_splice(scratch, x->type->dims, axis, 0, INTS(1)));
}

PREPARATION(convolution) {
  DType dtype = type_dtype(result_type(op, 0));
  if (op_int(op, "batch_group_count") != 1 || !dtype || !type_dtype(operand_type(op, 1)))
    return NULL;
  ConvAxes axes = hlo_conv_axes(scratch, op);
  HloWindow window = hlo_window(scratch, op);
  Value *x = hlo_transpose(builder, hlo_convert(builder, op_operand(op, 0), dtype), axes.input);
  Value *kernel =
      hlo_transpose(builder, hlo_convert(builder, op_operand(op, 1), dtype), axes.kernel);
  kernel = hlo_reverse(builder, kernel, hlo_reversed_axes(scratch, op));
  while (x->type->rank < 4) {
    x = with_unit_axis(builder, scratch, x, 1);
    kernel = with_unit_axis(builder, scratch, kernel, 0);
    prepend_unit_axis(scratch, &window);
  }
  x = convolve_images(builder, scratch, x, kernel, window, op_int(op, "feature_group_count"));
  x = hlo_reshape(builder, x, dims_permute(scratch, result_type(op, 0)->dims, axes.output));
  return hlo_transpose(builder, x, inverse_permutation(scratch, axes.output));
}

// Moves the axes that the windows cross, if they are two at most, to the middle of four.
PREPARATION(pool) {
  OpId combiner = hlo_combiner(op, 0);
  Value *x = op_operand(op, 0);
  HloWindow window = hlo_window(scratch, op);
  int axis, rank = x->type->rank;
  bool is_reversed;
  if (!combiner || !hlo_is_identity(op_operand(op, 1), combiner) || !is_fixed_by_count(x->type) ||
      (combiner == OP_STABLEHLO_add && hlo_is_scan(scratch, op, &axis, &is_reversed)))
    return NULL;
  Ints crossed = {0};
  for (int i = 0; i < rank; i++)
    if (window.sizes.items[i] > 1 || window.strides.items[i] > 1 || window.low.items[i] ||
        window.high.items[i] || window.base_dilations.items[i] > 1)
      vec_push(scratch, &crossed, i);
  bool is_negated = combiner == OP_STABLEHLO_minimum;
  if (crossed.count > 2 || (rank == 4 && ints_equal(crossed, INTS(1, 2)) && !is_negated))
    return NULL;
  Ints others = unlisted_axes(scratch, rank, crossed);
  int batched = others.count > 0;
  Ints order = dims_splice(scratch, others, batched, 0, crossed);
  Ints *lists[] = {&window.sizes,          &window.strides, &window.dilations,
                   &window.base_dilations, &window.low,     &window.high};
  Ints missing = ints_filled(scratch, 2 - crossed.count, 1);
  for (int i = 0; i < COUNT_OF(lists); i++) {
    Ints spatial = dims_concat(scratch, ints_filled(scratch, missing.count, i < 4),
                               dims_permute(scratch, *lists[i], crossed));
    *lists[i] = framed(scratch, spatial, i < 4);
  }
  Ints rest = dims_permute(scratch, x->type->dims, others);
  Ints ends =
      INTS(batched ? rest.items[0] : 1, dims_product(SUBLIST(rest, batched, rest.count - batched)));
  Ints spatial = dims_concat(scratch, missing, dims_permute(scratch, x->type->dims, crossed));
  x = hlo_reshape(builder, hlo_transpose(builder, x, order),
                  dims_splice(scratch, ends, 1, 0, spatial));
  if (is_negated) x = hlo_unary(builder, OP_STABLEHLO_negate, x);
  x = hlo_reduce_window(builder, is_negated ? OP_STABLEHLO_maximum : combiner, x, window);
  if (is_negated) x = hlo_unary(builder, OP_STABLEHLO_negate, x);
  x = hlo_reshape(builder, x, dims_permute(scratch, result_type(op, 0)->dims, order));
  return hlo_transpose(builder, x, inverse_permutation(scratch, order));
}

PREPARATION(rfft_in_two_axes) {
  Ints lengths = op_ints(scratch, op, "fft_length");
  if (!hlo_has(op, "fft_type", "RFFT") || lengths.count != 1) return NULL;
  Value *x = with_unit_axis(builder, scratch, op_operand(op, 0), operand_type(op, 0)->rank - 1);
  x = build(builder, op->id, VALUES(x), NULL,
            ATTRS({"fft_type", op_attr(op, "fft_type")},
                  {"fft_length", hlo_list(op->context, INTS(1, lengths.items[0]))}));
  return hlo_reshape(builder, x, result_type(op, 0)->dims);
}

static bool has_static_operands(const Op *op) {
  FOR_EACH(operand, op->operands) {
    if (!type_is_static(operand->type)) return false;
  }
  return true;
}

static bool goes_via_exec(const Op *op) {
  // LiteRT cannot compute in u64, but JAX's counters of that type are constants, which fold there.
  FOR_EACH(value, op->operands.count ? op->operands : op->results)
    if (type_dtype(value->type) == DT_U64 && !op->regions.count)
      return !op_has_trait(op, TRAIT_TERMINATOR);
  DType dtype = op->operands.count ? type_dtype(vec_last(op->operands)->type) : DT_INVALID;
  switch (op->id) {
  case OP_STABLEHLO_cbrt:
  case OP_STABLEHLO_clamp:
  case OP_STABLEHLO_custom_call:
  case OP_STABLEHLO_exponential_minus_one:
  case OP_STABLEHLO_log_plus_one:
  case OP_STABLEHLO_reverse:
  case OP_STABLEHLO_round_nearest_afz:
  case OP_STABLEHLO_shift_right_arithmetic:
  case OP_STABLEHLO_shift_right_logical: return true;
  case OP_STABLEHLO_compare: return dtype == DT_BOOL;
  case OP_STABLEHLO_dynamic_slice: return dtype != DT_I32;
  case OP_STABLEHLO_reduce:
    return dtype == DT_I8 || dtype == DT_U8; // A builtin takes bytes for quantized ones.
  case OP_STABLEHLO_remainder: return !divides_narrow_integers(op) || !has_static_operands(op);
  default: return false;
  }
}

static bool has_open_shapes(const Op *op) {
  return !has_static_operands(op) || (op->results.count && !type_is_static(result_type(op, 0)));
}

// The preparation of a convolution may reshape it, for which only one size may be open.
static bool is_preparable_convolution(Arena *scratch, const Op *op) {
  Type x = operand_type(op, 0);
  if (!type_is_static(operand_type(op, 1))) return false;
  if (ints_are_all(hlo_window(scratch, op).base_dilations, 1))
    return is_fixed_by_count(x) || x->rank >= 4;
  return is_fixed_by_count(x) && type_dim(x, hlo_conv_axes(scratch, op).input.items[0]) == DYNAMIC;
}

// With open shapes, `exec` has more lowerings, and ones that spare most arithmetic on sizes. These
// ops are the exceptions.
static bool goes_via_exec_if_open(Arena *scratch, const Op *op) {
  switch (op->id) {
  case OP_STABLEHLO_convolution: return !is_preparable_convolution(scratch, op);
  case OP_STABLEHLO_dynamic_iota:
  case OP_STABLEHLO_dynamic_update_slice: return false;
  // CHLO's functions stay for now, as they may be part of an activation.
  default:
    return !op_in_dialect(op, "chlo") && !op->regions.count && !op_has_trait(op, TRAIT_TERMINATOR);
  }
}

static Preparation preparation_for(const Op *op) {
  switch (op->id) {
  case OP_STABLEHLO_divide:
    return divides_narrow_integers(op) && has_static_operands(op) ? quotient : NULL;
  case OP_STABLEHLO_remainder: return divides_narrow_integers(op) ? integer_remainder : NULL;
  case OP_STABLEHLO_gather: return gather_within_bounds;
  case OP_STABLEHLO_convolution: return convolution;
  case OP_STABLEHLO_reduce_window: return pool;
  case OP_STABLEHLO_fft: return rfft_in_two_axes;
  default: return NULL;
  }
}

// Each branch but the last gets an `if`, whose other side holds the rest.
static void case_to_ifs(Op *op, Arena *scratch) {
  Builder builder = builder_before(op);
  Types types = types_of(scratch, op->results);
  Values results = {0};
  for (int i = 0; i + 1 < op->regions.count; i++) {
    Op *branch = build_op(&builder, OP_STABLEHLO_if, VALUES(equals(&builder, op_operand(op, 0), i)),
                          types, NO_ATTRS);
    region_take_blocks(op_region(branch, 0), op_region(op, i));
    if (i)
      hlo_return(&builder, branch->results);
    else
      results = branch->results;
    if (i + 2 == op->regions.count)
      region_take_blocks(op_region(branch, 1), op_region(op, i + 1));
    else
      builder = hlo_open_region(branch, 1, NO_VALUES);
  }
  op_replace(op, results);
}

static bool run(PassRun *run) {
  enum { MAX_BRANCHES = 64 };
  Ops inexact = {0};
  FOR_NESTED_OPS(op, run->op) {
    if (!is_hlo_op(op) || !hlo_is_on_tensors(op)) continue;
    if (goes_via_exec(op) || (has_open_shapes(op) && goes_via_exec_if_open(run->scratch, op)))
      vec_push(run->scratch, &inexact, op);
  }
  tfl_legalize_via_exec(run->scratch, inexact);
  FOR_EACH(op, ops_postorder(run->scratch, run->op)) {
    if (op->id == OP_STABLEHLO_case && op->regions.count > 1 && op->regions.count <= MAX_BRANCHES) {
      case_to_ifs(op, run->scratch);
      continue;
    }
    Preparation prepare = preparation_for(op);
    if (!prepare || !hlo_is_on_tensors(op)) continue;
    if (!has_static_operands(op) && goes_via_exec_if_open(run->scratch, op))
      return op_error(op,
                      "needs static shapes in a .tflite file; fix them with --shape or --batch");
    Builder builder = builder_before(op);
    Value *result = prepare(&builder, op, run->scratch);
    if (result) op_replace_with(op, result);
  }
  return true;
}

const Pass prepare_hlo_pass = {
    .name = "tfl-prepare-hlo",
    .summary = "Bring StableHLO ops into the forms that tfl-legalize-hlo takes",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
