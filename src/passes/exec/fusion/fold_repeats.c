// Folds a repeat along a batch axis into the product that reads it. Grouped-query attention repeats
// its keys and values for each head, which would copy the whole cache on every step.
//
//   %wide = exec.reshape(exec.tile(%k : [2, 1, S, D], [1, 4, 1, 1])) : [8, S, D]
//   %y = exec.einsum(%q, %wide) {equation = "htd,hsd->hts"}
//       =>    exec.einsum(exec.reshape(%q) : [2, 4, T, D], %k) {equation = "hgtd,hsd->hgts"}
#include "passes/exec/fusion/product.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

typedef struct {
  Value *source;
  int axis; // Of the repeated tensor.
  int64_t times;
} Repeat;

// Types do not tell whether an open dimension is repeated too.
static bool keeps_open_axis(Arena *arena, const Op *spread) {
  int axis = ints_position(result_type(spread, 0)->dims, DYNAMIC);
  Ints multiples;
  return axis < 0 ||
         (spread->id == OP_EXEC_tile && value_ints(arena, op_operand(spread, 1), &multiples) &&
          multiples.items[axis] == 1);
}

// A broadcast of one axis of size 1, which a reshape then merges with the axis before it.
static bool find_repeat(Arena *arena, const Value *value, Repeat *repeat) {
  const Op *merge = defined_by(value, OP_EXEC_reshape);
  const Op *spread = merge ? op_operand(merge, 0)->op : NULL;
  if (!op_is(spread, OP_EXEC_broadcast) && !op_is(spread, OP_EXEC_tile)) return false;
  Ints narrow = operand_type(spread, 0)->dims, wide = result_type(spread, 0)->dims;
  if (narrow.count != wide.count || !can_split_an_axis(value)) return false;
  for (int axis = 1; axis < wide.count; axis++) {
    int64_t before = wide.items[axis - 1], times = wide.items[axis];
    if (narrow.items[axis] != 1 || times < 2 || before < 1) continue;
    *repeat = (Repeat){op_operand(spread, 0), axis - 1, times};
    return ints_equal(wide, dims_splice(arena, narrow, axis, 1, INTS(times))) &&
           ints_equal(value->type->dims,
                      dims_splice(arena, wide, axis - 1, 2, INTS(before * times))) &&
           keeps_open_axis(arena, spread);
  }
  return false;
}

static bool fold_repeat(Arena *arena, Op *op, int side) {
  Product product;
  Repeat repeat;
  int broadcast_count;
  if (!find_repeat(arena, op_operand(op, side), &repeat) ||
      !read_product(arena, op, &product, &broadcast_count))
    return false;
  Ints dims = operand_type(op, side)->dims;
  int64_t letter = product.letters[side].items[repeat.axis], size = dims.items[repeat.axis];
  Ints split[3], halves = INTS(size / repeat.times, repeat.times);
  split[side] = dims_splice(arena, dims, repeat.axis, 1, SUBLIST(halves, 0, 1));
  for (int i = 0; i < 3; i++) {
    int axis = ints_position(product.letters[i], letter), count = 0;
    FOR_EACH(other, product.letters[i]) count += other == letter;
    const Value *value = product.values[i];
    if (count != 1 || type_dim(value->type, axis) != size || !can_split_an_axis(value))
      return false;
    if (i == side) continue;
    split[i] = dims_splice(arena, value->type->dims, axis, 1, halves);
    product.letters[i] = dims_splice(arena, product.letters[i], axis + 1, 0, INTS(MAX_LETTERS));
  }
  Builder builder = builder_before(op);
  while (is_reshaping_op(repeat.source->op) && !ints_equal(repeat.source->type->dims, split[side]))
    repeat.source = op_operand(repeat.source->op, 0);
  product.values[side] = repeat.source;
  for (int i = 0; i < RESULT; i++)
    if (!is_ranked(product.values[i]) || !ints_equal(product.values[i]->type->dims, split[i]))
      product.values[i] = reshaped_to(&builder, product.values[i], split[i]);
  Attr equation = write_equation(arena, &product, broadcast_count);
  if (!equation) return false;
  Value *grouped =
      build(&builder, OP_EXEC_einsum, VALUES(product.values[0], product.values[1]),
            type_with_dims(result_type(op, 0), split[RESULT]), ATTRS({"equation", equation}));
  Value *repeated = op_operand(op, side);
  op_replace_with(op, reshaped_to(&builder, grouped, result_type(op, 0)->dims));
  erase_unused_source(repeated);
  fold_transposes_around(arena, grouped->op);
  return true;
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op))
    if (!op->erased && is_product_op(op) && !fold_repeat(run->scratch, op, 1))
      fold_repeat(run->scratch, op, 0);
  return true;
}

const Pass exec_fold_repeats_pass = {
    .name = "exec-fold-repeats",
    .summary = "Let products share an operand that is repeated along a batch axis",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
