// Finds the activations that multiply x by a gate, in whatever order their factors are written.
//
//   hard_swish(x) = x relu6(x + 3) / 6
//   gelu(x) = x (1 + erf(x / sqrt 2)) / 2 = x erfc(-x / sqrt 2) / 2
//           ~ x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2
#include <math.h>

#include "dialects/chlo/ids.h"
#include "passes/tfl/optimize/optimize.h"

enum { MAX_FACTORS = 3, MAX_DEPTH = 4 };

typedef struct {
  double coefficient;
  Value *factors[MAX_FACTORS];
  int count; // Above MAX_FACTORS if there are too many.
} Product;

// Looks through the ops that nothing else needs.
static void multiply(Product *product, Value *value, int depth, bool is_root) {
  double number;
  const Op *op = value->op;
  bool is_inner = op && depth < MAX_DEPTH && (is_root || one_use(value)) && unfused(value);
  OpId id = is_inner ? op->id : 0;
  if (is_uniform(value, &number)) {
    product->coefficient *= number;
  } else if (id == OP_TFL_mul) {
    FOR_EACH(operand, op->operands) multiply(product, operand, depth + 1, false);
  } else if (id == OP_TFL_neg || (id == OP_TFL_div && is_uniform(op_operand(op, 1), &number))) {
    product->coefficient /= id == OP_TFL_neg ? -1 : number;
    multiply(product, op_operand(op, 0), depth + 1, false);
  } else if (id == OP_TFL_square ||
             (id == OP_TFL_pow && dense_is_all(value_dense(op_operand(op, 1)), 3))) {
    for (int i = 0; i < (id == OP_TFL_square ? 2 : 3); i++)
      multiply(product, op_operand(op, 0), MAX_DEPTH, false);
  } else if (product->count++ < MAX_FACTORS) {
    product->factors[product->count - 1] = value;
  }
}

static Product product_of(Value *value, bool is_root) {
  Product product = {.coefficient = 1};
  multiply(&product, value, 0, is_root);
  return product;
}

// To the precision that such constants are written with.
static bool is_near(double value, double expected) {
  return fabs(value - expected) <= 1e-5 * fabs(expected);
}

static bool is_power(Value *value, double coefficient, const Value *x, int exponent) {
  Product product = product_of(value, false);
  if (product.count != exponent || !is_near(product.coefficient, coefficient)) return false;
  for (int i = 0; i < exponent; i++)
    if (product.factors[i] != x) return false;
  return true;
}

// The op that defines the value if it is of that kind, has no activation and no other user.
static const Op *inner_op(const Value *value, OpId id) {
  return defined_by(value, id) && one_use(value) && unfused(value) ? value->op : NULL;
}

// For `term + number`, the term; else NULL.
static Value *added_to(const Op *sum, double number) {
  for (int i = 0; op_is(sum, OP_TFL_add) && i < 2; i++)
    if (dense_is_all(value_dense(op_operand(sum, i)), number)) return op_operand(sum, 1 - i);
  return NULL;
}

static bool is_hard_gate(const Value *gate, const Value *x) {
  return added_to(gate->op, 3) == x && attr_is_string(op_attr(gate->op, ACTIVATION), "RELU6");
}

static bool is_error_gate(const Value *gate, const Value *x) {
  if (inner_op(gate, OP_TF_Erfc) || inner_op(gate, OP_CHLO_erfc))
    return is_power(op_operand(gate->op, 0), -M_SQRT1_2, x, 1);
  const Value *term = added_to(inner_op(gate, OP_TFL_add), 1);
  return term && (inner_op(term, OP_TF_Erf) || inner_op(term, OP_CHLO_erf)) &&
         is_power(op_operand(term->op, 0), M_SQRT1_2, x, 1);
}

static bool is_tanh_gate(const Value *gate, const Value *x) {
  const Value *term = added_to(inner_op(gate, OP_TFL_add), 1);
  if (!term || !inner_op(term, OP_TFL_tanh)) return false;
  Product argument = product_of(op_operand(term->op, 0), false);
  const Op *sum = argument.count == 1 ? inner_op(argument.factors[0], OP_TFL_add) : NULL;
  if (!sum || !is_near(argument.coefficient, sqrt(M_2_PI))) return false;
  int cube = op_operand(sum, 0) == x;
  return op_operand(sum, 1 - cube) == x && is_power(op_operand(sum, cube), 0.044715, x, 3);
}

PATTERN(raise_gated_activation) {
  Value *root = op_result(op, 0);
  if (!has_dtype(root, DT_F32)) return false;
  Product product = product_of(root, true);
  for (int i = 0; product.count == 2 && i < 2; i++) {
    Value *x = product.factors[i], *gate = product.factors[1 - i];
    if (x->type != root->type) continue;
    if (is_near(product.coefficient, 1.0 / 6) && is_hard_gate(gate, x))
      return op_replace_with(op, build(builder, OP_TFL_hard_swish, VALUES(x), x->type, NO_ATTRS));
    bool is_approximate = is_tanh_gate(gate, x);
    if (product.coefficient == 0.5 && (is_approximate || is_error_gate(gate, x)))
      return op_replace_with(op,
                             build(builder, OP_TFL_gelu, VALUES(x), x->type,
                                   ATTRS({"approximate", attr_bool(op->context, is_approximate)})));
  }
  return false;
}

#include "passes/tfl/optimize/composites.rules.inc"
