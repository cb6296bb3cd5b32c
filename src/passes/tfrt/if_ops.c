// Makes the tf.If ops of a function fewer and smaller, since each call costs TFRT more than most
// kernels.
#include "analysis/dataflow.h"
#include "passes/tf/control_flow/editing.h"
#include "passes/tf/control_flow/extract.h"
#include "passes/tfrt/tfrt.h"
#include "rewrite/pipeline.h"

static const char *const branch_attrs[] = {"then_branch", "else_branch"};

// A function before that of `op`, which becomes one of its branches. The caller ends it with
// `end_branch`.
static Builder start_branch(Op *op, const char *name, Types inputs) {
  Op *owner = op_enclosing(op, OP_FUNC_func);
  Op *func = func_create(op->context, op->loc, str(name), inputs, NO_TYPES);
  symbol_insert(op_parent(owner), func, owner);
  return builder_at_end(func_body(func), op->loc);
}

static Attr end_branch(Builder *builder, Values results) {
  build_return(builder, results);
  func_update_type(block_parent(builder->block));
  return symbol_ref(block_parent(builder->block));
}

// The tf.If ops directly in the function, whose branches are known.
static Ops if_ops_of(Arena *arena, const Op *func) {
  Ops found = {0};
  FOR_EACH(op, func_return(func) ? body_ops(arena, func_body(func)) : (Ops){0}) {
    bool is_known = op->id == OP_TF_If;
    for (int i = 0; is_known && i < 2; i++)
      is_known = op_callee(op, branch_attrs[i]) && func_return(op_callee(op, branch_attrs[i]));
    if (is_known) vec_push(arena, &found, op);
  }
  return found;
}

static bool remove_constant_arguments(Arena *arena, Op *op, int number) {
  Values passed = tf_call_arguments(op), kept = {0};
  FOR_EACH(value, passed)
    if (!defined_by(value, OP_TF_Const)) vec_push(arena, &kept, value);
  if (kept.count == passed.count) return false;
  for (int i = 0; i < 2; i++) {
    const Op *branch = op_callee(op, branch_attrs[i]);
    Builder builder = start_branch(
        op, format(arena, "%s_removed_const_args_%d", symbol_name(branch).data, number),
        types_of(arena, kept));
    Values arguments = {0};
    int next = 0;
    FOR_EACH(value, passed)
      vec_push(arena, &arguments,
               defined_by(value, OP_TF_Const)
                   ? op_result(builder_insert(&builder, op_clone(value->op, NULL)), 0)
                   : block_arg(builder.block, next++));
    op_set_attr(op, branch_attrs[i],
                end_branch(&builder, call_function(&builder, branch, arguments)->results));
  }
  op_set_operands(op, values_joined(arena, VALUES(op_operand(op, 0)), kept));
  return true;
}

static bool run_remove_constant_arguments(PassRun *run) {
  int count = 0;
  FOR_EACH(func, module_funcs(run->scratch, run->op))
    FOR_EACH(op, if_ops_of(run->scratch, func))
      count += remove_constant_arguments(run->scratch, op, count);
  return true;
}

const Pass remove_if_constant_arguments_pass = {
    .name = "tfrt-remove-tf-if-const-args",
    .summary = "Move the constant arguments of tf.If into its branches",
    .anchor = ON_MODULES,
    .run = run_remove_constant_arguments,
};

// The first result that is the same as this one in both branches.
static int first_equal_result(const Op *op, int index) {
  const Op *ends[] = {func_return(op_callee(op, "then_branch")),
                      func_return(op_callee(op, "else_branch"))};
  int first = index;
  FOR_USES(use, op_operand(ends[0], index))
    if (use->op == ends[0] && use_index(use) < first &&
        result_type(op, use_index(use)) == result_type(op, index) &&
        op_operand(ends[1], use_index(use)) == op_operand(ends[1], index))
      first = use_index(use);
  return first;
}

static void deduplicate_results(Arena *arena, Op *op) {
  bool *is_repeated = NEW_ARRAY(arena, bool, op->results.count), any = false;
  FOR_EACH(result, op->results) {
    int first = first_equal_result(op, result->index);
    any |= is_repeated[result->index] = first != result->index;
    if (first != result->index) value_replace_uses(result, op_result(op, first));
  }
  if (!any) return;
  op_erase_results(op, is_repeated);
  Op *owner = op_enclosing(op, OP_FUNC_func);
  for (int i = 0; i < 2; i++) {
    Op *copy = op_clone(op_callee(op, branch_attrs[i]), NULL);
    op_set_attr(
        copy, "sym_name",
        attr_string(op->context, format(arena, "%s/tfrt_dedup_results", symbol_name(copy).data)));
    symbol_set_public(copy, false);
    func_erase_results(copy, is_repeated);
    symbol_insert(op_parent(owner), copy, owner);
    op_set_attr(op, branch_attrs[i], symbol_ref(copy));
  }
}

static bool run_deduplicate_results(PassRun *run) {
  FOR_EACH(func, module_funcs(run->scratch, run->op))
    FOR_EACH(op, if_ops_of(run->scratch, func)) deduplicate_results(run->scratch, op);
  return true;
}

const Pass deduplicate_if_results_pass = {
    .name = "tfrt-deduplicate-if-result",
    .summary = "Drop the results of tf.If that repeat another in both branches",
    .anchor = ON_MODULES,
    .run = run_deduplicate_results,
};

// The first of the ops takes over the others, which have the same operands.
static void merge_group(Arena *arena, Ops group, const char *prefix) {
  Op *first = group.items[0];
  Attr merged[2];
  for (int i = 0; i < 2; i++) {
    Builder builder = start_branch(first, format(arena, "%s_%s", prefix, i ? "else" : "then"),
                                   types_of(arena, tf_call_arguments(first)));
    Values results = {0};
    FOR_EACH(op, group)
      vec_extend(
          arena, &results,
          call_function(&builder, op_callee(op, branch_attrs[i]), builder.block->args)->results);
    merged[i] = end_branch(&builder, results);
  }
  for (int i = 0; i < 2; i++) op_set_attr(first, branch_attrs[i], merged[i]);
  FOR_EACH(op, SUBLIST(group, 1, group.count - 1)) {
    if (!op_bool(op, "is_stateless"))
      op_set_attr(first, "is_stateless", attr_bool(op->context, false));
    FOR_EACH(result, op->results) value_replace_uses(result, op_add_result(first, result->type));
    op_erase(op);
  }
}

// An op with effects joins a group only if it would pass no other such op.
static bool merge_in_function(Arena *arena, Op *func, int round) {
  OpSet candidates = op_set_of(arena, if_ops_of(arena, func));
  if (candidates.list.count < 2) return false;
  PtrMap by_operands = {.arena = arena};
  Vec(Ops *) groups = {0};
  const Op *last_effect = NULL;
  FOR_OPS(op, func_body(func)) {
    const Op *position = op;
    if (op_set_has(&candidates, op)) {
      Ints addresses = {0};
      FOR_EACH(operand, op->operands) vec_push(arena, &addresses, (intptr_t)operand);
      Attr key = attr_int_array(op->context, addresses);
      Ops *group = map_get(&by_operands, key);
      if (!group ||
          (tf_may_have_effects(op) && last_effect && op_is_before(group->items[0], last_effect))) {
        map_put(&by_operands, key, group = NEW(arena, Ops));
        vec_push(arena, &groups, group);
      }
      vec_push(arena, group, op);
      position = group->items[0];
    }
    if (tf_may_have_effects(op)) last_effect = position;
  }
  int count = 0;
  FOR_EACH(group, groups)
    if (group->count > 1)
      merge_group(arena, *group,
                  format(arena, "%s_merged_if_%d_%d", symbol_name(func).data, round, count++));
  return count;
}

// Inlining the old branches into the new ones may bring more ops together.
static bool run_merge_if_ops(PassRun *run) {
  enum { MAX_ROUNDS = 10 };
  for (int round = 0; round < MAX_ROUNDS; round++) {
    bool changed = false;
    FOR_EACH(func, module_funcs(run->scratch, run->op))
      changed |= merge_in_function(run->scratch, func, round);
    if (!changed) break;
    if (!run_passes(run->op, "inline{default-pipeline=\"canonicalize{exact}\"}, cse")) return false;
  }
  return true;
}

const Pass merge_if_ops_pass = {
    .name = "tfrt-merge-tf-if-ops",
    .summary = "Merge the tf.If ops that have the same operands",
    .anchor = ON_MODULES,
    .run = run_merge_if_ops,
};
