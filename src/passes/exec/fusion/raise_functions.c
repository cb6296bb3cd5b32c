// Finds the activations, means, softmaxes and normalisations that a model spells out in
// arithmetic.
//
//   %gate = exec.sigmoid(%x)
//   %y = exec.mul(%x, %gate)    =>    %y = exec.activate(%x) {activation = ["swish"]}
#include <math.h>

#include "dialects/exec/fused.h"
#include "kernels/routines.h"
#include "rewrite/greedy.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

static const double SIXTH = 1.0 / 6;

static bool is_f32(const Value *value) { return has_dtype(value, DT_F32); }
static float scalar(const Value *value) { return (float)dense_float(value_dense(value), 0); }

// A constant number that leaves the shape of `x` as it is.
static bool is_scalar_for(const Value *value, const Value *x) {
  Attr constant = value_dense(value);
  return constant && is_f32(value) && is_f32(x) && dense_count(constant) == 1 &&
         constant->type->rank <= max_int(x->type->rank, 0) && !isnan(scalar(value));
}

// Models write irrational numbers with more digits or fewer.
static bool is_near(double value, double wanted) {
  return fabs(value - wanted) <= 2e-7 * fabs(wanted);
}

static bool is_number(const Value *value, double wanted, const Value *x) {
  return is_scalar_for(value, x) && is_near(scalar(value), wanted);
}

static Attr named(Context *context, ActivationKind kind) {
  return activation_attr(context, (Activation){.kind = kind});
}
static Attr clamp(Context *context, float low, float high) {
  return activation_attr(context, (Activation){ACTIVATION_CLAMP, low, high, 0});
}
static Attr leaky(Context *context, float alpha) {
  return activation_attr(context, (Activation){ACTIVATION_LEAKY_RELU, .alpha = alpha});
}

static Attr merged_clamps(Attr first, Attr second) {
  Activation a, b;
  if (!activation_read(first, &a) || !activation_read(second, &b)) return NULL;
  if (a.kind != ACTIVATION_CLAMP || b.kind != ACTIVATION_CLAMP) return NULL;
  float low = fmaxf(a.low, b.low), high = fminf(a.high, b.high);
  return low <= high ? clamp(first->context, low, high) : NULL;
}

// GELU has too many spellings for rules, so its products are taken apart into a constant and the
// other factors.
enum { MAX_FACTORS = 4, MAX_PRODUCT_DEPTH = 5 };

typedef struct {
  double constant;
  int count; // Those past the limit are counted but not kept.
  Value *factors[MAX_FACTORS];
} Product;

static void add_factor(Product *product, Value *value, const Value *whole, int depth) {
  const Op *op = value != whole && depth < MAX_PRODUCT_DEPTH ? value->op : NULL;
  if (is_scalar_for(value, whole)) {
    product->constant *= scalar(value);
  } else if (op_is(op, OP_EXEC_mul)) {
    FOR_EACH(operand, op->operands) add_factor(product, operand, whole, depth + 1);
  } else if (op_is(op, OP_EXEC_neg)) {
    product->constant *= -1;
    add_factor(product, op_operand(op, 0), whole, depth + 1);
  } else if (op_is(op, OP_EXEC_div) && is_scalar_for(op_operand(op, 1), whole)) {
    product->constant /= scalar(op_operand(op, 1));
    add_factor(product, op_operand(op, 0), whole, depth + 1);
  } else if (op_is(op, OP_EXEC_pow) && is_number(op_operand(op, 1), 3, whole)) {
    for (int i = 0; i < 3; i++) add_factor(product, op_operand(op, 0), whole, depth + 1);
  } else if (product->count++ < MAX_FACTORS) {
    product->factors[product->count - 1] = value;
  }
}

// `whole` is not taken apart.
static Product product_of(Value *value, const Value *whole) {
  Product product = {.constant = 1};
  add_factor(&product, value, whole, 0);
  return product;
}

static bool is_monomial(Value *value, double constant, const Value *x, int power) {
  Product product = product_of(value, x);
  if (product.count != power || !is_near(product.constant, constant)) return false;
  for (int i = 0; i < power; i++)
    if (product.factors[i] != x) return false;
  return true;
}

// The other term, if `value` is a sum with one that is that monomial.
static Value *term_beside(const Value *value, double constant, const Value *x, int power) {
  const Op *sum = defined_by(value, OP_EXEC_add);
  for (int i = 0; sum && i < 2; i++)
    if (is_monomial(op_operand(sum, i), constant, x, power)) return op_operand(sum, 1 - i);
  return NULL;
}

// Which GELU has `gate` as twice its distribution function of `x`, if any.
static ActivationKind gelu_with_gate(const Value *gate, const Value *x) {
  if (defined_by(gate, OP_EXEC_erfc))
    return is_monomial(op_operand(gate->op, 0), -M_SQRT1_2, x, 1) ? ACTIVATION_GELU : 0;
  const Value *odd = term_beside(gate, 1, x, 0);
  if (odd && defined_by(odd, OP_EXEC_erf))
    return is_monomial(op_operand(odd->op, 0), M_SQRT1_2, x, 1) ? ACTIVATION_GELU : 0;
  if (!odd || !defined_by(odd, OP_EXEC_activate) ||
      op_attr(odd->op, "activation") != named(odd->op->context, ACTIVATION_TANH))
    return ACTIVATION_NONE;
  Product argument = product_of(op_operand(odd->op, 0), x);
  if (argument.count != 1 || !is_near(argument.constant, sqrt(M_2_PI))) return ACTIVATION_NONE;
  Value *cubic = term_beside(argument.factors[0], 1, x, 1);
  return cubic && is_monomial(cubic, 0.044715, x, 3) ? ACTIVATION_GELU_TANH : ACTIVATION_NONE;
}

// x * gate(x) / 2, where x is an operand of the product or of one of its operands.
PATTERN(raise_gelu) {
  Values candidates = {0};
  FOR_EACH(operand, op->operands) {
    vec_push(scratch, &candidates, operand);
    if (defined_by(operand, OP_EXEC_mul)) vec_extend(scratch, &candidates, operand->op->operands);
  }
  FOR_EACH(x, candidates) {
    Product product = product_of(op_result(op, 0), x);
    if (product.count != 2 || product.constant != 0.5) continue;
    int position = product.factors[1] == x;
    if (product.factors[position] != x) continue;
    ActivationKind kind = gelu_with_gate(product.factors[1 - position], x);
    if (kind)
      return op_replace_with(op, build(builder, OP_EXEC_activate, VALUES(x), result_type(op, 0),
                                       ATTRS({"activation", named(op->context, kind)})));
  }
  return false;
}

static const Op *kept_reduction(const Value *value, const char *combiner) {
  const Op *op = defined_by(value, OP_EXEC_reduce);
  return op && is_f32(value) && attr_is_string(op_attr(op, "combiner"), combiner) &&
                 op_bool(op, "keep_dims")
             ? op
             : NULL;
}

// What `value` is a reduction of, along a last axis that it keeps; or NULL.
static Value *reduced_rows(const Value *value, const char *combiner) {
  const Op *op = kept_reduction(value, combiner);
  int64_t axis;
  if (!op || !value_int(op_operand(op, 1), &axis)) return NULL;
  int rank = operand_type(op, 0)->rank;
  return axis == -1 || (rank > 0 && axis == rank - 1) ? op_operand(op, 0) : NULL;
}

// What `value` was before a round trip through a half type, or else itself. Accepts NULL.
static const Value *unrounded(const Value *value) {
  const Op *widening = value ? defined_by(value, OP_EXEC_cast) : NULL;
  const Op *rounding = widening ? defined_by(op_operand(widening, 0), OP_EXEC_cast) : NULL;
  return rounding && is_half(type_dtype(result_type(rounding, 0))) &&
                 operand_type(rounding, 0) == value->type
             ? op_operand(rounding, 0)
             : value;
}

// JAX adds up halves in f32, and rounds on the way there and back.
static bool is_row_sum(const Value *total, const Value *x) {
  return unrounded(reduced_rows(unrounded(total), "add")) == x;
}

// For the axes of a reduction: how many of the last axes are the pixels, the groups and the
// channels of exec.layer_norm. NULL if they fall otherwise.
static Attr norm_ranks(const Op *reduction) {
  enum { MIN_PIXELS = 8 }; // Fewer do not repay the work for each channel.
  Type type = operand_type(reduction, 0);
  Attr axes = value_dense(op_operand(reduction, 1));
  if (!axes || dense_count(axes) < 1 || dense_count(axes) > MAX_RANK || type->rank > MAX_RANK)
    return NULL;
  if (dense_count(axes) == 1 && dense_int(axes, 0) == -1)
    return attr_int_array(type->context, INTS(0, 0, 1));
  bool is_reduced[MAX_RANK] = {0};
  for (int i = 0, axis; i < dense_count(axes); i++) {
    if (!type_is_ranked(type) || !axis_resolve(dense_int(axes, i), type->rank, &axis)) return NULL;
    is_reduced[axis] = true;
  }
  int64_t ranks[3] = {0}, rest = type->rank;
  for (int run = 2; run >= 0; run--)
    for (; rest && is_reduced[rest - 1] == (run != 1); rest--) ranks[run]++;
  for (int i = 0; i < rest; i++)
    if (is_reduced[i]) return NULL;
  int64_t pixels = dims_product(SUBLIST(type->dims, rest, (int)ranks[0]));
  if (!ranks[0])
    ranks[1] = 0;
  else if (pixels != DYNAMIC && pixels < MIN_PIXELS)
    return NULL;
  return attr_int_array(type->context, (Ints){ranks, COUNT_OF(ranks), 0});
}

static Attr ranks_of_mean(const Value *mean) { return norm_ranks(mean->op); }

// What `value` is a mean of, over axes that it keeps and that a normalisation may have; or NULL.
static Value *averaged_rows(const Value *value) {
  const Op *op = kept_reduction(value, "mean");
  return op && norm_ranks(op) ? op_operand(op, 0) : NULL;
}

static bool is_row_mean(const Value *mean, const Value *x) { return averaged_rows(mean) == x; }

// Of two such means.
static bool have_same_axes(const Value *a, const Value *b) {
  return ranks_of_mean(a) == ranks_of_mean(b);
}

// Training needs the moments again, and a fused norm over pixels would compute them a second time.
static bool is_worth_fusing(const Value *mean, const Value *root) {
  return !ranks_of_mean(mean)->items.items[0]->integer || one_use(root);
}

// The `x` of `x - mean(x)`, or NULL.
static Value *uncentred(const Value *value) {
  const Op *op = defined_by(value, OP_EXEC_sub);
  return op && is_row_mean(op_operand(op, 1), op_operand(op, 0)) ? op_operand(op, 0) : NULL;
}

static bool is_square(const Value *value) {
  const Op *op = value ? defined_by(value, OP_EXEC_mul) : NULL;
  return op && op_operand(op, 0) == op_operand(op, 1);
}

static bool is_row_variance(const Value *variance, const Value *x) {
  const Value *squares = averaged_rows(variance);
  return is_square(squares) && uncentred(op_operand(squares->op, 0)) == x &&
         have_same_axes(variance, op_operand(op_operand(squares->op, 0)->op, 1));
}

static bool is_row_mean_square(const Value *mean_square, const Value *x) {
  const Value *squares = reduced_rows(mean_square, "mean");
  return is_square(squares) && op_operand(squares->op, 0) == x;
}

// Whether it is the mean of the squares of `x`, over any axes that a norm may have.
static bool is_second_moment(const Value *moment, const Value *x) {
  const Value *squares = averaged_rows(moment);
  return is_square(squares) && op_operand(squares->op, 0) == x;
}

// The product of the static sizes, if just one size is open. Else 0.
static int64_t size_around_open_axis(const Value *x) {
  int64_t size = 1, open = 0;
  FOR_EACH(dim, x->type->dims) {
    open += dim == DYNAMIC;
    if (dim != DYNAMIC) size = dim_multiply(size, dim);
  }
  return open == 1 ? max_int(size, 0) : 0;
}

// Such a reshape by a constant cannot fail.
static bool is_lone_open_axis_kept(const Value *x, const Value *reshaped) {
  return size_around_open_axis(x) && size_around_open_axis(x) == size_around_open_axis(reshaped) &&
         value_dense(op_operand(reshaped->op, 1));
}

static bool has_operand(const Op *op, const Value *value) {
  FOR_EACH(operand, op->operands)
    if (operand == value) return true;
  return false;
}

// A scalar need not be given the shape of `y` if it meets `y` within a few element-wise ops.
PATTERN(drop_broadcast) {
  enum { MAX_BETWEEN = 4 };
  const Value *shape = op_operand(op, 1);
  if (defined_by(shape, OP_EXEC_cast) && dtype_size(type_dtype(shape->type)) >= 4 &&
      has_integers(shape))
    shape = op_operand(shape->op, 0);
  if (!has_rank(op_operand(op, 0), 0) || !defined_by(shape, OP_EXEC_shape)) return false;
  Value *values[MAX_BETWEEN + 1] = {op_result(op, 0)};
  Type types[MAX_BETWEEN + 1] = {operand_type(op, 0)}; // What theirs become.
  int last = 0;
  for (;; last++) {
    if (!one_use(values[last])) return false;
    const Op *user = values[last]->uses->op;
    if (!op_has_trait(user, TRAIT_EXEC_ELEMENTWISE) || op_bool(user, "tolerant")) return false;
    if (has_operand(user, op_operand(shape->op, 0))) break;
    if (last == MAX_BETWEEN || user->operands.count != 2) return false;
    Type both = type_broadcast(types[last], operand_type(user, 1 - use_index(values[last]->uses)));
    if (!both) return false;
    values[last + 1] = op_result(user, 0);
    types[last + 1] = type_with_element(both, type_element(result_type(user, 0)));
  }
  for (int i = 1; i <= last; i++) value_set_type(values[i], types[i]);
  return op_replace_with(op, op_operand(op, 0));
}

// Once no op asks for its shape, a value may be fused away.
PATTERN(take_known_dims) {
  const Op *shape = defined_by(op_operand(op, 0), OP_EXEC_shape);
  int64_t first, count = has_rank(op_result(op, 0), 1) ? type_dim(result_type(op, 0), 0) : DYNAMIC;
  if (!shape || !value_int(op_operand(op, 1), &first) || !value_dense(op_operand(op, 2)) ||
      count < 0 || first < 0 || first > operand_type(shape, 0)->rank - count)
    return false;
  Ints dims = SUBLIST(operand_type(shape, 0)->dims, first, (int)count);
  return !ints_contain(dims, DYNAMIC) && op_replace_with(op, exec_ints(builder, dims));
}

#include "passes/exec/fusion/raise_functions.rules.inc"

static bool run(PassRun *run) {
  rewrite_greedily(run->op, (GreedyConfig){PATTERN_SETS(&raise_functions_rules), .top_down = true});
  return true;
}

const Pass exec_raise_functions_pass = {
    .name = "exec-raise-functions",
    .summary = "Find activations and layer normalisations in plain arithmetic",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
