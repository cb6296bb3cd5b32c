// Folds transposes into the products next to them, which take their operands under any strides.
//
//   %heads = exec.transpose(%q, [0, 2, 1, 3])
//   %y = exec.matmul(%heads, %k)    =>    %y = exec.einsum(%q, %k) {equation =
//   "...cbe,...bed->...bcd"}
#include "base/einsum.h"
#include "passes/exec/fusion/fusion.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

enum { RESULT = 2 };

// The product's tensors, and a letter for each of their axes.
typedef struct {
  Value *values[3];
  Ints letters[3];
} Product;

static void label_matmul(Arena *arena, const Op *op, Product *product) {
  int rank = result_type(op, 0)->rank, row = rank - 2, column = rank - 1, depth = rank;
  bool flip_a = op_bool(op, "transpose_a"), flip_b = op_bool(op, "transpose_b");
  const int last[3][2] = {{flip_a ? depth : row, flip_a ? row : depth},
                          {flip_b ? column : depth, flip_b ? depth : column},
                          {row, column}};
  for (int i = 0; i < 3; i++)
    for (int at = rank - product->values[i]->type->rank; at < rank; at++)
      vec_push(arena, &product->letters[i], at < row ? at : last[i][at - row]);
}

// `broadcast_count` gets the number of the first letters, along which an operand may be broadcast.
static bool read_product(Arena *arena, Op *op, Product *product, int *broadcast_count) {
  *product = (Product){{op_operand(op, 0), op_operand(op, 1), op_result(op, 0)}, {{0}}};
  for (int i = 0; i < 3; i++)
    if (!has_rank_at_least(product->values[i], op->id == OP_EXEC_matmul ? 2 : 0)) return false;
  if (op->id == OP_EXEC_matmul) {
    label_matmul(arena, op, product);
    *broadcast_count = result_type(op, 0)->rank - 2;
    return true;
  }
  Einsum einsum;
  if (!einsum_resolve(arena, op_string(op, "equation"), 2,
                      (Ints[]){operand_type(op, 0)->dims, operand_type(op, 1)->dims}, &einsum,
                      &(Error){0}))
    return false;
  memcpy(product->letters, (Ints[]){einsum.inputs[0], einsum.inputs[1], einsum.output},
         sizeof product->letters);
  *broadcast_count = einsum.broadcast_count;
  return einsum.sizes.count <= 20;
}

static bool read_permutation(Arena *arena, const Op *op, const Value *value, Ints *order) {
  return op_is(op, OP_EXEC_transpose) && one_use(value) && is_ranked(op_operand(op, 0)) &&
         value_ints(arena, op_operand(op, 1), order) && order->count == operand_type(op, 0)->rank &&
         is_permutation(*order);
}

static int64_t size_along(const Product *product, int operand, int64_t letter) {
  int axis = ints_position(product->letters[operand], letter);
  return axis < 0 ? 0 : type_dim(product->values[operand]->type, axis);
}

// Only an ellipsis broadcasts, so it takes the first letters where all three have them first. Along
// any other, an operand of size 1 gets a letter of its own. NULL if that is not known.
static Attr write_equation(Arena *arena, Product *product, int broadcast_count) {
  int leading = 0;
  for (bool is_shared = true; is_shared && leading < broadcast_count; leading += is_shared)
    for (int i = 0; i < 3; i++) is_shared &= ints_position(product->letters[i], leading) == leading;
  for (int letter = leading; letter < broadcast_count; letter++) {
    int64_t sizes[] = {size_along(product, 0, letter), size_along(product, 1, letter)};
    if (!sizes[0] || !sizes[1]) continue;
    if (sizes[0] == DYNAMIC || sizes[1] == DYNAMIC) return NULL;
    Ints *letters = &product->letters[sizes[1] == 1];
    if (sizes[0] != sizes[1]) letters->items[ints_position(*letters, letter)] += 'A' - 'a';
  }
  Buffer text = {.arena = arena};
  for (int i = 0; i < 3; i++) {
    buffer_puts(&text, i == 1 ? "," : i == RESULT ? "->" : "");
    buffer_puts(&text, leading ? "..." : "");
    for (int axis = leading; axis < product->letters[i].count; axis++)
      buffer_putc(&text, (char)('a' + product->letters[i].items[axis]));
  }
  return attr_str(product->values[0]->type->context, buffer_str(&text));
}

// The one user of `value`, if that multiplies or divides it by a scalar. A transpose commutes with
// it.
static Op *sole_scaling(const Value *value) {
  Op *op = one_use(value) ? value->uses->op : NULL;
  return (op_is(op, OP_EXEC_mul) || op_is(op, OP_EXEC_div)) &&
                 has_rank(op_operand(op, 1 - use_index(value->uses)), 0)
             ? op
             : NULL;
}

// Whether the last axis is still one of a matrix, and not of the batch, in that order.
static bool keeps_columns_dense(const Product *product, Ints order) {
  if (order.count < 2) return false;
  int64_t letter = product->letters[RESULT].items[vec_last(order)];
  return vec_last(order) >= order.count - 2 ||
         ints_contain(product->letters[0], letter) != ints_contain(product->letters[1], letter);
}

static void fold_around(Arena *arena, Op *op) {
  Product product;
  int broadcast_count;
  if (!read_product(arena, op, &product, &broadcast_count)) return;
  Op *transposes[3] = {0};
  Ints order;
  for (int i = 0; i < RESULT; i++) {
    if (!read_permutation(arena, product.values[i]->op, product.values[i], &order)) continue;
    transposes[i] = product.values[i]->op;
    product.values[i] = op_operand(transposes[i], 0);
    product.letters[i] = dims_permute(arena, product.letters[i], inverse_permutation(arena, order));
  }
  Op *scaling = sole_scaling(product.values[RESULT]);
  Value *result = scaling ? op_result(scaling, 0) : product.values[RESULT];
  if (result->uses && read_permutation(arena, result->uses->op, result, &order) &&
      keeps_columns_dense(&product, order)) {
    transposes[RESULT] = result->uses->op;
    product.letters[RESULT] = dims_permute(arena, product.letters[RESULT], order);
  }
  Attr equation = transposes[0] || transposes[1] || transposes[RESULT]
                      ? write_equation(arena, &product, broadcast_count)
                      : NULL;
  if (!equation) return;
  Builder builder = builder_before(op);
  Type type = result_type(transposes[RESULT] ? transposes[RESULT] : op, 0);
  Value *folded = build(&builder, OP_EXEC_einsum, VALUES(product.values[0], product.values[1]),
                        type, ATTRS({"equation", equation}));
  op_replace_with(op, folded);
  if (transposes[RESULT]) {
    if (scaling) value_set_type(result, type);
    op_replace_with(transposes[RESULT], scaling ? result : folded);
  }
  for (int i = 0; i < RESULT; i++)
    if (transposes[i]) op_erase(transposes[i]);
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op))
    if (!op->erased && is_product_op(op)) fold_around(run->scratch, op);
  return true;
}

const Pass exec_fold_transposes_pass = {
    .name = "exec-fold-transposes",
    .summary = "Fold transposes into the products next to them",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
