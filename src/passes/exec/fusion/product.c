#include "passes/exec/fusion/product.h"

#include "base/einsum.h"
#include "rewrite/rule.h"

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

bool read_product(Arena *arena, Op *op, Product *product, int *broadcast_count) {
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
  return einsum.sizes.count <= MAX_LETTERS;
}

static int64_t size_along(const Product *product, int operand, int64_t letter) {
  int axis = ints_position(product->letters[operand], letter);
  return axis < 0 ? 0 : type_dim(product->values[operand]->type, axis);
}

// Only an ellipsis broadcasts, so it takes the first letters where all three have them first. Along
// any other, an operand of size 1 gets a letter of its own.
Attr write_equation(Arena *arena, Product *product, int broadcast_count) {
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
