// A wide one-hot that is written out costs less as a fill and a scatter than as a comparison of
// every element. One that feeds arithmetic stays, as a chain never writes it out.
//
//   exec.select(exec.equal(%indices, [0, 1, 2, ...]), %on, %off)
//       =>    exec.scatter_nd(exec.broadcast(%off), %rows_and_indices, %on) {out_of_range = "skip"}
#include "passes/exec/fusion/fusion.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

enum { MIN_CLASSES = 32 };

// The length of a constant that counts from 0 along its last axis, or else 0.
static int64_t class_count(const Value *value) {
  Attr classes = value_dense(value);
  if (!classes || !has_integers(value) || !has_rank_at_least(value, 1) ||
      type_dim(value->type, -1) != dense_count(classes))
    return 0;
  for (int64_t i = 0; i < dense_count(classes); i++)
    if (dense_int(classes, i) != i) return 0;
  return dense_count(classes);
}

static void scatter_one_hot(Op *select) {
  const Op *equal = defined_by(op_operand(select, 0), OP_EXEC_equal);
  Value *result = op_result(select, 0), *on = op_operand(select, 1), *off = op_operand(select, 2);
  if (!equal || !has_rank(on, 0) || !has_rank(off, 0) || !has_rank_at_least(result, 1)) return;
  FOR_USES(use, result)
    if (op_has_trait(use->op, TRAIT_EXEC_ELEMENTWISE) || use->op->id == OP_EXEC_reduce) return;
  Value *indices = op_operand(equal, 0);
  int rank = result->type->rank;
  int64_t count = has_rank(indices, rank) && type_dim(indices->type, -1) == 1
                      ? class_count(op_operand(equal, 1))
                      : 0;
  if (count < MIN_CLASSES) return;

  Builder before = builder_before(select), *builder = &before;
  Value *zero = exec_int(builder, 0), *one = exec_int(builder, 1),
        *column = exec_ints(builder, INTS(-1, 1));
  Value *places = EXEC(builder, reshape, exec_cast(builder, indices, DT_I64), column);
  Value *shape = EXEC(builder, shape, places), *widths = exec_ints(builder, INTS(1, count));
  Value *rows =
      EXEC(builder, reshape,
           EXEC(builder, range, zero, EXEC(builder, gather, shape, zero, zero), one), column);
  Value *ones = build(builder, OP_EXEC_scatter_nd,
                      VALUES(EXEC(builder, broadcast, off, EXEC(builder, mul, shape, widths)),
                             EXEC(builder, concat, one, rows, places), on),
                      NULL, ATTRS({"out_of_range", attr_string(select->context, "skip")}));
  Value *dims = EXEC(builder, broadcast_shapes, EXEC(builder, shape, indices),
                     exec_ints(builder, INTS(count)));
  op_replace_with(select,
                  build(builder, OP_EXEC_reshape, VALUES(ones, dims), result->type, NO_ATTRS));
}

static bool run(PassRun *run) {
  FOR_EACH(select, ops_of_kind(run->scratch, run->op, OP_EXEC_select)) scatter_one_hot(select);
  return true;
}

const Pass exec_scatter_one_hots_pass = {
    .name = "exec-scatter-one-hots",
    .summary = "Write out a wide one-hot as a fill and a scatter",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
