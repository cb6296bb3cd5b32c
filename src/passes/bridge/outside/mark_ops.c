// Marks for the host the ops of a cluster that a device cannot run, if soft placement allows it.
//
//   "tf.StringToNumber"(%s)    =>    "tf.StringToNumber"(%s) {_xla_outside_compilation = "auto0"}
#include "analysis/dataflow.h"
#include "passes/bridge/device/markers.h"
#include "rewrite/pass.h"

static bool holds_strings(Type type) {
  FOR_EACH(subtype, tf_subtypes(type))
    if (holds_strings(subtype)) return true;
  return type_dtype(type) == DT_STRING;
}

static bool touches_host_state(const Op *op) {
  static const char *const kinds[] = {"LookupTable", "Summary", "Dataset", "GeneratorOp"};
  for (int i = 0; i < op->info->effect_count; i++)
    for (int k = 0; k < COUNT_OF(kinds); k++)
      if (str_starts_with(str(op->info->effects[i].resource), kinds[k])) return true;
  return strstr(op_name(op), "Dataset") || strstr(op_name(op), "PyFunc");
}

static bool is_compilable(const Op *op) {
  // The compiler drops assertions, with their messages.
  if (!is_tf_op(op) || op->id == OP_TF_Assert) return true;
  FOR_EACH(operand, op->operands)
    if (holds_strings(operand->type)) return false;
  FOR_EACH(result, op->results)
    if (holds_strings(result->type)) return false;
  return op->id && !touches_host_state(op);
}

static void mark(Op *op, int *count) {
  op_set_attr(op, OUTSIDE_ATTR,
              attr_string(op->context, format(op->context->arena, "auto%d", (*count)++)));
}

static bool mark_uncompilable(Op *cluster, int *count) {
  for (Op *op = walk_next(cluster, cluster); op;) {
    if (!is_marked_outside(op) && !op_has_trait(op, TRAIT_TERMINATOR) && !is_compilable(op)) {
      // Strings without soft placement may yet be folded away, or belong to an assertion.
      if (op_bool(cluster, "allow_soft_placement"))
        mark(op, count);
      else if (!op->id)
        return op_error(op, "isn't compilable for TPU device: enable soft device placement to run "
                            "it on the host");
    }
    op = is_marked_outside(op) ? walk_skip(op, cluster) : walk_next(op, cluster);
  }
  return true;
}

// A variant cannot travel between the host and a device, so both of its ends run on the host.
static void mark_variant_neighbours(Arena *arena, const Op *cluster, int *count) {
  Ops pending = {0};
  FOR_NESTED_OPS(op, cluster)
    if (is_marked_outside(op)) vec_push(arena, &pending, op);
  for (int i = 0; i < pending.count; i++) {
    Ops neighbours = {0};
    FOR_EACH(operand, op_inputs(arena, pending.items[i]))
      if (tf_is_variant(operand->type) && operand->op) vec_push(arena, &neighbours, operand->op);
    FOR_EACH(result, pending.items[i]->results)
      if (tf_is_variant(result->type))
        FOR_USES(use, result) vec_push(arena, &neighbours, use->op);
    FOR_EACH(op, neighbours) {
      if (!op_contains(cluster, op) || runs_outside(op) || op_has_trait(op, TRAIT_TERMINATOR))
        continue;
      mark(op, count);
      vec_push(arena, &pending, op);
    }
  }
}

static bool run_mark_ops(PassRun *run) {
  int count = 0;
  FOR_EACH(cluster, ops_of_kind(run->scratch, run->op, OP_TF_DEVICE_cluster)) {
    if (!mark_uncompilable(cluster, &count)) return false;
    mark_variant_neighbours(run->scratch, cluster, &count);
    FOR_NESTED_OPS(op, cluster)
      if (is_marked_outside(op) && runs_outside(op_parent(op))) op_set_attr(op, OUTSIDE_ATTR, NULL);
  }
  return true;
}

const Pass mark_ops_pass = {
    .name = "tf-mark-ops-for-outside-compilation",
    .summary = "Mark for the host the ops that a device cannot run",
    .anchor = ON_MODULES,
    .run = run_mark_ops,
};
