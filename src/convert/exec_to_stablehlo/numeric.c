// The reductions, products and transforms of `exec`, as StableHLO.
#include "base/einsum.h"
#include "convert/exec_to_stablehlo/from_exec.h"

OpId combiner_of(const Op *op) {
  static const struct {
    const char *name;
    OpId id;
  } combiners[] = {{"add", OP_STABLEHLO_add},      {"mean", OP_STABLEHLO_add},
                   {"sub", OP_STABLEHLO_subtract}, {"mul", OP_STABLEHLO_multiply},
                   {"div", OP_STABLEHLO_divide},   {"min", OP_STABLEHLO_minimum},
                   {"max", OP_STABLEHLO_maximum}};
  for (int i = 0; i < COUNT_OF(combiners); i++)
    if (str_is(op_string(op, "combiner"), combiners[i].name)) return combiners[i].id;
  return 0;
}

// What long sums are kept in.
static DType accumulator_for(DType dtype) {
  if (dtype_bits(dtype) >= 32 || dtype == DT_BOOL) return dtype;
  return dtype_is_float(dtype) ? DT_F32 : DT_I32;
}

PATTERN(reduce) {
  Value *x = op_operand(op, 0);
  Type type = result_type(op, 0);
  bool *is_reduced;
  axes_resolve(scratch, constant_ints(op_operand(op, 1)), x->type->rank, &is_reduced, &(Error){0});
  Ints axes = {0};
  for (int i = 0; i < x->type->rank; i++)
    if (is_reduced[i]) vec_push(scratch, &axes, i);
  int64_t count = dims_product(dims_permute(scratch, x->type->dims, axes));
  if (combiner_of(op) == OP_STABLEHLO_add)
    x = hlo_convert(builder, x, accumulator_for(type_dtype(type)));
  x = hlo_reduce(builder, combiner_of(op), x, axes);
  if (str_is(op_string(op, "combiner"), "mean") && (count || !has_integers(x)))
    x = hlo_with_number(builder, OP_STABLEHLO_divide, x, (double)count);
  return op_replace_with(
      op, hlo_reshape(builder, hlo_convert(builder, x, type_dtype(type)), type->dims));
}

// Makes a region that returns max(a, b) return log(e^a + e^b). Equal infinities are not subtracted.
static void add_smaller_logarithm(Op *end) {
  Builder body = builder_before(end);
  Value *a = block_arg(end->block, 0), *b = block_arg(end->block, 1), *larger = op_operand(end, 0);
  Value *gap = hlo_binary(&body, OP_STABLEHLO_subtract,
                          hlo_binary(&body, OP_STABLEHLO_minimum, a, b), larger);
  gap = hlo_select(&body, hlo_compare(&body, "EQ", a, b), hlo_filled(&body, a, 0), gap);
  Value *excess =
      hlo_unary(&body, OP_STABLEHLO_log_plus_one, hlo_unary(&body, OP_STABLEHLO_exponential, gap));
  op_set_operand(end, 0, hlo_binary(&body, OP_STABLEHLO_add, larger, excess));
}

PATTERN(scan) {
  Value *x = op_operand(op, 0);
  // The logarithm of an empty sum is where a maximum starts.
  bool adds_logarithms = !combiner_of(op);
  OpId combiner = adds_logarithms ? OP_STABLEHLO_maximum : combiner_of(op);
  int rank = x->type->rank, axis = constant_axis(op_operand(op, 1), rank);
  HloWindow window = {.sizes = ints_filled(scratch, rank, 1),
                      .low = ints_filled(scratch, rank, 0),
                      .high = ints_filled(scratch, rank, 0)};
  Ints behind = op_bool(op, "reverse") ? window.high : window.low;
  Ints ahead = op_bool(op, "reverse") ? window.low : window.high;
  if (op_bool(op, "exclusive")) {
    behind.items[axis] = 1;
    ahead.items[axis] = -1;
    Value *identity =
        hlo_constant(builder, hlo_identity(op->context, combiner, type_dtype(x->type)));
    x = hlo_pad(builder, x, identity, window.low, window.high, NO_INTS);
  }
  window.sizes.items[axis] = type_dim(x->type, axis);
  behind.items[axis] = type_dim(x->type, axis) - 1;
  ahead.items[axis] = 0;
  Value *totals = hlo_reduce_window(builder, combiner, x, window);
  if (adds_logarithms) add_smaller_logarithm(op_body(totals->op, 0)->last);
  return op_replace_with(op, totals);
}

// Products.

Value *in_full_precision(Value *product) {
  Context *context = product->type->context;
  Attr highest = hlo_enum(context, &stablehlo_dialect, "precision", str("HIGHEST"));
  if (dtype_real_part(type_dtype(product->type)) == DT_F32)
    op_set_attr(product->op, "precision_config", attr_array(context, ATTR_LIST(highest, highest)));
  return product;
}

Value *hlo_dot(Builder *builder, Value *lhs, Value *rhs, DotAxes axes) {
  Attr numbers = hlo_dot_attr(builder->context, &stablehlo_dialect, axes);
  return in_full_precision(build(builder, OP_STABLEHLO_dot_general, VALUES(lhs, rhs), NULL,
                                 ATTRS({"dot_dimension_numbers", numbers})));
}

// A value whose axes have the labels of an einsum.
typedef struct {
  Value *value;
  Ints labels;
} Term;

static Term sum_over(Builder *builder, Arena *scratch, Term term, Ints axes) {
  Ints kept = unlisted_axes(scratch, term.labels.count, axes);
  Ints dims = dims_permute(scratch, term.value->type->dims, kept);
  bool is_trivial = ints_are_all(dims_permute(scratch, term.value->type->dims, axes), 1);
  return (Term){is_trivial ? hlo_reshape(builder, term.value, dims)
                           : hlo_reduce(builder, OP_STABLEHLO_add, term.value, axes),
                dims_permute(scratch, term.labels, kept)};
}

// Takes out the axes that are broadcast, and one of each two that run along a diagonal.
static Term with_plain_axes(Builder *builder, Arena *scratch, Term term, Ints sizes) {
  Ints dims = term.value->type->dims, gone = {0};
  for (int i = 0; i < dims.count; i++) {
    int first = ints_position(term.labels, term.labels.items[i]);
    if (first < i || dims.items[i] != sizes.items[term.labels.items[i]])
      vec_push(scratch, &gone, i);
    if (first == i) continue;
    Value *places = hlo_iota(builder, DT_I64, dims, i);
    Value *is_on = hlo_compare(builder, "EQ", places, hlo_iota(builder, DT_I64, dims, first));
    term.value = hlo_select(builder, is_on, term.value, hlo_filled(builder, term.value, 0));
  }
  return sum_over(builder, scratch, term, gone);
}

static Term keep_only(Builder *builder, Arena *scratch, Term term, Ints wanted) {
  Ints gone = {0};
  for (int i = 0; i < term.labels.count; i++)
    if (!ints_contain(wanted, term.labels.items[i])) vec_push(scratch, &gone, i);
  return sum_over(builder, scratch, term, gone);
}

static Term multiply(Builder *builder, Arena *scratch, Term left, Term right, Ints output) {
  left = keep_only(builder, scratch, left, dims_concat(scratch, output, right.labels));
  right = keep_only(builder, scratch, right, dims_concat(scratch, output, left.labels));
  DotAxes axes = {0};
  for (int i = 0; i < left.labels.count; i++) {
    int other = ints_position(right.labels, left.labels.items[i]);
    if (other < 0) continue;
    Ints *pair = ints_contain(output, left.labels.items[i]) ? axes.batch : axes.contracting;
    vec_push(scratch, &pair[0], i);
    vec_push(scratch, &pair[1], other);
  }
  Ints labels = dims_permute(
      scratch, left.labels,
      dims_concat(scratch, axes.batch[0], dot_free_axes(scratch, axes, 0, left.labels.count)));
  vec_extend(
      scratch, &labels,
      dims_permute(scratch, right.labels, dot_free_axes(scratch, axes, 1, right.labels.count)));
  return (Term){hlo_dot(builder, left.value, right.value, axes), labels};
}

static bool replace_with_einsum(Builder *builder, Arena *scratch, Op *op, Str equation) {
  Ints shapes[2] = {operand_type(op, 0)->dims, vec_last(op->operands)->type->dims}, order = {0};
  Einsum einsum;
  if (!einsum_resolve(scratch, equation, op->operands.count, shapes, &einsum, &(Error){0}))
    return false;
  Term terms[2] = {{0}};
  for (int i = 0; i < op->operands.count; i++)
    terms[i] = with_plain_axes(builder, scratch, (Term){op_operand(op, i), einsum.inputs[i]},
                               einsum.sizes);
  Term result = terms[1].value ? multiply(builder, scratch, terms[0], terms[1], einsum.output)
                               : keep_only(builder, scratch, terms[0], einsum.output);
  FOR_EACH(label, einsum.output) vec_push(scratch, &order, ints_position(result.labels, label));
  return is_permutation(order) && op_replace_with(op, hlo_transpose(builder, result.value, order));
}

PATTERN(einsum) { return replace_with_einsum(builder, scratch, op, op_string(op, "equation")); }

PATTERN(matmul) {
  const char *equation =
      format(scratch, "...%s,...%s->...ik", op_bool(op, "transpose_a") ? "ji" : "ij",
             op_bool(op, "transpose_b") ? "kj" : "jk");
  return replace_with_einsum(builder, scratch, op, str(equation));
}

// Transforms and solvers.

PATTERN(fft) {
  Value *x = op_operand(op, 0);
  Ints lengths = constant_ints(op_operand(op, 1));
  bool is_inverse = op_bool(op, "inverse"), to_real = !has_complexes(op_result(op, 0));
  if (lengths.count > 3 || !dims_product(lengths)) return false;
  Ints none = ints_filled(scratch, x->type->rank, 0), high = ints_copy(scratch, none);
  for (int i = 1; i <= lengths.count; i++) {
    int64_t length = lengths.items[lengths.count - i];
    high.items[high.count - i] =
        (to_real && i == 1 ? length / 2 + 1 : length) - type_dim(x->type, -i);
  }
  x = hlo_pad(builder, x, hlo_scalar(builder, type_dtype(x->type), 0), none, high, NO_INTS);
  const char *kind = to_real ? "IRFFT" : !has_complexes(x) ? "RFFT" : is_inverse ? "IFFT" : "FFT";
  return op_replace_with(
      op,
      build(builder, OP_STABLEHLO_fft, VALUES(x), result_type(op, 0),
            ATTRS({"fft_type", hlo_enum(op->context, &stablehlo_dialect, "fft_type", str(kind))},
                  {"fft_length", hlo_list(op->context, lengths)})));
}

PATTERN(triangular_solve) {
  Context *context = op->context;
  Type type = result_type(op, 0);
  Ints square = ints_copy(scratch, type->dims);
  vec_last(square) = type_dim(type, -2);
  Value *a = hlo_broadcast(builder, op_operand(op, 0), square);
  Attr plain = hlo_enum(context, &stablehlo_dialect, "transpose", str("NO_TRANSPOSE"));
  return op_replace_with(
      op, build(builder, OP_STABLEHLO_triangular_solve,
                VALUES(a, hlo_broadcast(builder, op_operand(op, 1), type->dims)), type,
                ATTRS({"left_side", attr_bool(context, true)},
                      {"lower", attr_bool(context, op_bool(op, "lower"))},
                      {"unit_diagonal", attr_bool(context, op_bool(op, "unit_diagonal"))},
                      {"transpose_a", plain})));
}

// StableHLO leaves the other triangle undefined.
PATTERN(cholesky) {
  Type type = result_type(op, 0);
  Value *factor = build(builder, OP_STABLEHLO_cholesky, op->operands, type,
                        ATTRS({"lower", attr_bool(op->context, true)}));
  Value *rows = hlo_iota(builder, DT_I64, type->dims, type->rank - 2);
  Value *is_lower =
      hlo_compare(builder, "GE", rows, hlo_iota(builder, DT_I64, type->dims, type->rank - 1));
  return op_replace_with(op, hlo_select(builder, is_lower, factor, hlo_filled(builder, factor, 0)));
}

#include "convert/exec_to_stablehlo/numeric.rules.inc"
