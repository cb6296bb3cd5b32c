// Lowers the custom calls into LAPACK that JAX emits on the CPU, such as `lapack_sgetrf_ffi`.
//
// Their parameters are LAPACK's letters, and their leading axes are a batch. The last result of
// most is `info`, which is 0 here: a factorisation that fails gives NaN, as JAX makes it do. What
// LAPACK leaves in an array that it only used for its work is not reproduced.
#include "convert/stablehlo_to_exec/patterns.h"

typedef struct {
  Builder *builder;
  Arena *scratch;
  Op *op;
  Value *a; // The first operand.
} Routine;

static char letter(const Routine *call, const char *name) {
  Attr config = op_attr(call->op, "mhlo.backend_config");
  if (!attr_is(config, ATTR_DICT)) config = op_attr(call->op, "backend_config");
  Attr value = attr_is(config, ATTR_DICT) ? dict_get(config, name) : NULL;
  return attr_is(value, ATTR_INT) ? (char)value->integer : 0;
}

// Zeros with the shape of that result.
static Value *zeros_for(const Routine *call, int result) {
  Builder *builder = call->builder;
  Value *like = op_result(call->op, result), *shape = hlo_result_shape_operand(call->op, result);
  if (!shape || has_static_shape(like)) shape = exec_ints(builder, like->type->dims);
  return build(builder, OP_EXEC_broadcast, VALUES(number(builder, like, 0), shape), like->type,
               NO_ATTRS);
}

// Zeros stand for each NULL, and for the results after those given.
static bool finish(const Routine *call, Values given) {
  Values results = {0};
  FOR_EACH(result, call->op->results) {
    Value *value = result->index < given.count ? given.items[result->index] : NULL;
    vec_push(call->scratch, &results, value ? value : zeros_for(call, result->index));
  }
  return replace_custom_call(call->builder, call->op, results);
}

static Value *adjoint_if_upper(const Routine *call, Value *x) {
  return letter(call, "uplo") == 'U' ? matrix_adjoint(call->builder, x) : x;
}

static bool potrf(const Routine *call) {
  Value *lower = build(call->builder, OP_EXEC_cholesky, VALUES(adjoint_if_upper(call, call->a)),
                       type_of_rank(call->a->type->element, call->a->type->rank), NO_ATTRS);
  return finish(call, VALUES(adjoint_if_upper(call, lower)));
}

// Older files have a third operand, the factor of `b`, which is 1.
static bool trsm(const Routine *call) {
  Builder *builder = call->builder;
  Value *b = op_operand(call->op, 1);
  char transposes = letter(call, "trans_x");
  Value *x = solve_triangular(builder, call->a, b,
                              (TriangularSystem){.is_left = letter(call, "side") == 'L',
                                                 .is_lower = letter(call, "uplo") == 'L',
                                                 .has_unit_diagonal = letter(call, "diag") == 'U',
                                                 .transposes = transposes != 'N',
                                                 .conjugates = transposes == 'C'});
  Value *factor = call->op->operands.count > 2 ? op_operand(call->op, 2) : NULL;
  if (factor && has_rank(factor, 0) && have_same_element_type(factor, x))
    x = EXEC(builder, mul, x, factor);
  return finish(call, VALUES(x));
}

// `x` cut or padded with zeros to those sizes along its last two axes.
static Value *resized(const Routine *call, Value *x, Value *rows, Value *columns, bool grows) {
  Builder *builder = call->builder;
  Values sizes = exec_dims(builder, x, 0, x->type->rank - 2);
  vec_extend(call->scratch, &sizes, VALUES(rows, columns));
  Value *shape = exec_join(builder, sizes),
        *zeros = exec_ints(builder, ints_filled(call->scratch, sizes.count, 0));
  if (!grows) return build_sized(builder, OP_EXEC_slice, VALUES(x, zeros, shape), sizes);
  Value *more = EXEC(builder, sub, shape, EXEC(builder, shape, x));
  Value *pairs = EXEC(builder, concat, exec_int(builder, 1), exec_column(builder, zeros),
                      exec_column(builder, more));
  return build_sized(builder, OP_EXEC_pad, VALUES(x, pairs, number(builder, x, 0)), sizes);
}

// LAPACK gives the row that each step exchanges with its own, counted from 1. This replays the
// steps that lead to `order`, and keeps track of the rows that are yet to be placed.
static Value *exchanges_for(const Routine *call, Value *order, Value *count) {
  Builder *builder = call->builder;
  Value *places = exec_iota(builder, exec_dim(builder, order, -1)), *last = exec_int(builder, -1);
  Value *unplaced = spread_like(builder, places, order),
        *exchanges = spread_like(builder, last, order);
  CountedLoop loop = loop_open(builder, call->scratch, count, VALUES(unplaced, exchanges));
  Builder *body = &loop.body;
  Value *step = exec_flatten(body, loop.step), *is_here = EXEC(body, equal, places, step);
  unplaced = loop.state.items[0];
  Value *is_pivot = EXEC(body, equal, unplaced, EXEC(body, gather, order, step, last));
  Value *pivot =
      EXEC(body, mul, as_i64(body, is_pivot), EXEC(body, add, places, exec_int(body, 1)));
  pivot = exec_reduce_keeping(body, pivot, INTS(-1), "max");
  unplaced = EXEC(body, select, is_pivot, EXEC(body, gather, unplaced, step, last), unplaced);
  Values next = VALUES(EXEC(body, select, is_here, last, unplaced),
                       EXEC(body, select, is_here, pivot, loop.state.items[1]));
  return EXEC(builder, gather, loop_close(&loop, call->scratch, next).items[1],
              exec_iota(builder, count), last);
}

// Zeros make the matrix square, and change no step.
static bool getrf(const Routine *call) {
  Builder *builder = call->builder;
  Value *a = call->a, *rows = exec_dim(builder, a, -2), *columns = exec_dim(builder, a, -1);
  bool is_square =
      type_dim(a->type, -1) != DYNAMIC && type_dim(a->type, -1) == type_dim(a->type, -2);
  Value *side = EXEC(builder, max, rows, columns);
  if (!is_square) a = resized(call, a, side, side, true);
  Op *lu = build_op(builder, OP_EXEC_lu, VALUES(a), TYPES(a->type, NULL, NULL), NO_ATTRS);
  Value *factors =
      is_square ? op_result(lu, 0) : resized(call, op_result(lu, 0), rows, columns, false);
  return finish(call, VALUES(factors, exchanges_for(call, op_result(lu, 1),
                                                    EXEC(builder, min, rows, columns))));
}

static bool geqrf(const Routine *call) {
  return finish(call,
                build_op(call->builder, OP_EXEC_householder_qr, VALUES(call->a), NO_TYPES, NO_ATTRS)
                    ->results);
}

static bool orgqr(const Routine *call) {
  return finish(call,
                VALUES(EXEC(call->builder, householder_product, call->a, op_operand(call->op, 1))));
}

static bool syevd(const Routine *call) {
  bool has_vectors = letter(call, "mode") != 'N';
  Op *eigh = build_op(call->builder, OP_EXEC_eigh, VALUES(adjoint_if_upper(call, call->a)),
                      NO_TYPES, ATTRS({"values_only", attr_bool(call->op->context, !has_vectors)}));
  Value *values = EXEC(call->builder, real, op_result(eigh, 0));
  return finish(call, VALUES(has_vectors ? op_result(eigh, 1) : NULL, values));
}

static bool gesdd(const Routine *call) {
  Context *context = call->op->context;
  char mode = letter(call, "mode");
  if (mode != 'A' && mode != 'S' && mode != 'N') return false;
  Op *svd = build_op(call->builder, OP_EXEC_svd, VALUES(call->a), NO_TYPES,
                     ATTRS({"full", attr_bool(context, mode == 'A')},
                           {"values_only", attr_bool(context, mode == 'N')}));
  Value *values = EXEC(call->builder, real, op_result(svd, 0));
  if (mode == 'N') return finish(call, VALUES(call->a, values));
  return finish(call, VALUES(call->a, values, op_result(svd, 1),
                             matrix_adjoint(call->builder, op_result(svd, 2))));
}

// Gives each column the length 1, and makes its largest element real.
static Value *normalized_columns(Builder *builder, Value *x) {
  Value *sizes = EXEC(builder, abs, x), *axis = exec_int(builder, -2);
  Value *rows = exec_column(builder, exec_iota(builder, exec_dim(builder, x, -2)));
  Value *row = EXEC(builder, expand_dims, EXEC(builder, arg_max, sizes, axis), axis);
  Value *largest = EXEC(builder, select, EXEC(builder, equal, rows, row), x, number(builder, x, 0));
  Value *phase = EXEC(builder, sign, exec_reduce_keeping(builder, largest, INTS(-2), "add"));
  Value *length =
      EXEC(builder, sqrt,
           exec_reduce_keeping(builder, EXEC(builder, mul, sizes, sizes), INTS(-2), "add"));
  return EXEC(builder, div, x, EXEC(builder, mul, phase, as_type_of(builder, length, x)));
}

// The values of a real matrix come as two results. The left vectors are the inverse of the right.
static bool geev(const Routine *call) {
  Builder *builder = call->builder;
  bool is_real = !has_complexes(call->a);
  bool has_left = letter(call, "compute_left") == 'V',
       has_right = letter(call, "compute_right") == 'V';
  Value *like = op_result(call->op, 2);
  if (!has_complexes(like) || call->op->results.count != 4 + is_real) return false;
  Op *eig = build_op(builder, OP_TF_Eig, VALUES(call->a), TYPES(any_like(like), any_like(like)),
                     ATTRS({"compute_v", attr_bool(builder->context, has_left || has_right)}));
  Value *values = op_result(eig, 0), *left = NULL, *right = op_result(eig, 1);
  if (has_left)
    left =
        normalized_columns(builder, build(builder, OP_TF_MatrixInverse, VALUES(right), right->type,
                                          ATTRS({"adjoint", attr_bool(builder->context, true)})));
  right = has_right ? normalized_columns(builder, right) : NULL;
  return finish(
      call, is_real ? VALUES(EXEC(builder, real, values), EXEC(builder, imag, values), left, right)
                    : VALUES(values, left, right));
}

// The operands are the diagonals, the lowest first, and the right-hand sides.
static bool gtsv(const Routine *call) {
  Builder *builder = call->builder;
  Value *axis = exec_int(builder, -2), *rows[3];
  for (int i = 0; i < 3; i++) rows[i] = EXEC(builder, expand_dims, op_operand(call->op, i), axis);
  Value *bands = EXEC(builder, concat, axis, rows[2], rows[1], rows[0]);
  Value *x = build(builder, OP_EXEC_banded_solve,
                   VALUES(bands, op_operand(call->op, 3), exec_int(builder, 1)), NULL,
                   ATTRS({"pivots", attr_bool(builder->context, true)}));
  return finish(call, VALUES(NULL, NULL, NULL, x));
}

static const struct {
  const char *name;
  int operand_count, result_count; // Further operands give the shapes of the results.
  bool (*lower)(const Routine *call);
} routines[] = {
    {"potrf", 1, 2, potrf}, {"trsm", 2, 1, trsm},   {"getrf", 1, 3, getrf}, {"geqrf", 1, 2, geqrf},
    {"orgqr", 2, 1, orgqr}, {"ungqr", 2, 1, orgqr}, {"syevd", 1, 3, syevd}, {"heevd", 1, 3, syevd},
    {"gesdd", 1, 5, gesdd}, {"gesvd", 1, 5, gesdd}, {"geev", 1, 5, geev},   {"geev", 1, 4, geev},
    {"gtsv", 4, 5, gtsv},
};

PATTERN(lapack_call) {
  Str name = op_string(op, "call_target_name");
  // A letter for the element type follows.
  if (!str_consume(&name, "lapack_") || !str_ends_with(name, "_ffi") ||
      name.size <= strlen("_ffi") || !has_only_ranked_numbers(op))
    return false;
  name = str_slice(name, 1, name.size - strlen("_ffi"));
  for (int i = 0; i < COUNT_OF(routines); i++) {
    if (!str_is(name, routines[i].name) || op->operands.count < routines[i].operand_count ||
        op->results.count != routines[i].result_count ||
        !has_rank_at_least(op_operand(op, routines[i].lower == gtsv ? 3 : 0), 2))
      continue;
    if (!has_floats(op_operand(op, 0)) && !has_complexes(op_operand(op, 0))) return false;
    if (routines[i].lower == trsm && !has_rank_at_least(op_operand(op, 1), 2)) return false;
    return routines[i].lower(&(Routine){builder, scratch, op, op_operand(op, 0)});
  }
  return false;
}

#include "convert/stablehlo_to_exec/lapack.rules.inc"
