// Joins a gather of rows, perhaps weighted, with the segment sum that takes them. The rows are then
// never written out.
//
//   %rows = exec.gather(%table, %ids, %zero)
//   %y = exec.scatter_nd(%zeros, %segments, %rows) {combiner = "add"}
//       =>    %y = exec.embedding_bag(%table, %ids, %zero, %zeros, %segments) {steps = ...}
#include "passes/exec/fusion/fusion.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

static Op *sole_gather(const Value *value, const Op *scatter) {
  Op *gather = defined_by(value, OP_EXEC_gather);
  int64_t axis;
  return gather && one_use(value) && gather->block == scatter->block &&
                 value_int(op_operand(gather, 2), &axis) && !axis &&
                 !op_attr(gather, "out_of_range")
             ? gather
             : NULL;
}

static void form_bag(Arena *arena, Op *scatter) {
  const Value *terms = op_operand(scatter, 2);
  // The kernel copies the first operand, which a variable should be spared.
  if (!has_dtype(terms, DT_F32) || !attr_is_string(op_attr(scatter, "combiner"), "add") ||
      !(value_constant(op_operand(scatter, 0)) ||
        defined_by(op_operand(scatter, 0), OP_EXEC_broadcast)))
    return;
  Op *product = one_use(terms) ? defined_by(terms, OP_EXEC_mul) : NULL,
     *gather = sole_gather(terms, scatter);
  for (int i = 0; product && i < 2 && !gather; i++)
    if (has_rank(op_operand(product, 1 - i), 2) && type_dim(operand_type(product, 1 - i), 1) == 1)
      gather = sole_gather(op_operand(product, i), scatter);
  if (!gather) return;
  Ops ops =
      product ? LIST_OF(Ops, Op *, gather, product, scatter) : LIST_OF(Ops, Op *, gather, scatter);
  Loc loc = gather->loc;
  fuse_steps(arena, OP_EXEC_embedding_bag, ops, scatter->results)->loc = loc;
}

static bool run(PassRun *run) {
  FOR_EACH(scatter, ops_of_kind(run->scratch, run->op, OP_EXEC_scatter_nd))
    form_bag(run->scratch, scatter);
  return true;
}

const Pass exec_form_embedding_bags_pass = {
    .name = "exec-form-embedding-bags",
    .summary = "Join a gather of rows with the segment sum that takes them",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
