// Warns of each path of control edges that the effects of the ops at its ends do not call for. Such
// a path keeps two ops from running side by side.
#include "analysis/dataflow.h"
#include "analysis/side_effects.h"
#include "dialects/func/func.h"
#include "dialects/tf/tf.h"
#include "passes/tf/executor/islands.h"
#include "rewrite/pass.h"

static bool only_passes_on(Op *node) {
  OpId id = unwrapped(node)->id;
  return id == OP_TF_NoOp || id == OP_TF_Identity || id == OP_TF_IdentityN;
}

static bool must_be_ordered(const AccessTable *table, const Op *first, const Op *second) {
  FOR_EACH(a, accesses_of(table, first))
    FOR_EACH(b, accesses_of(table, second))
      if (a.resource == &unknown_resource || b.resource == &unknown_resource ||
          (a.resource == b.resource && (a.kind == ACCESS_WRITE || b.kind == ACCESS_WRITE)))
        return true;
  return false;
}

static void report_path(Arena *arena, const PtrMap *reached_from, Op *target, int number) {
  Ops path = {0};
  for (Op *node = target; node; node = map_get(reached_from, node)) vec_push(arena, &path, node);
  for (int i = 0; i < path.count; i++)
    op_report(path.items[path.count - 1 - i], SEVERITY_WARNING,
              "unexpected control dependency path: path %d, node %d (%s)", number, i,
              !i                   ? "source"
              : i < path.count - 1 ? "intermediate"
                                   : "target");
}

// Depth first, and the latest user first.
static void check_paths_from(Arena *arena, const AccessTable *table, Op *source, int *paths) {
  PtrMap reached_from = {.arena = arena};
  Ops pending = {0};
  vec_push(arena, &pending, source);
  while (pending.count) {
    Op *node = vec_pop(&pending);
    if (node != source && !only_passes_on(node)) {
      if (!must_be_ordered(table, unwrapped(source), unwrapped(node)))
        report_path(arena, &reached_from, node, (*paths)++);
      continue;
    }
    Ops users = {0};
    FOR_USES(use, node_control(node))
      if (use->op->id == OP_TF_EXECUTOR_island && !map_has(&reached_from, use->op)) {
        map_put(&reached_from, use->op, node);
        vec_push(arena, &users, use->op);
      }
    vec_extend(arena, &pending, ops_in_order(arena, users));
  }
}

static bool run_check_control_dependencies(PassRun *run) {
  Ops funcs = module_funcs(run->scratch, run->op);
  FOR_EACH(func, funcs)
    if (func_body(func) && !check_island_per_op(func))
      return op_error(run->op, "not suitable for checking control dependencies");
  const AccessTable *table = accesses_analyze(run->scratch, run->op);
  FOR_EACH(func, funcs) {
    int paths = 0;
    FOR_EACH(node, ops_of_kind(run->scratch, func, OP_TF_EXECUTOR_island)) {
      Arena *arena = arena_create(run->scratch);
      if (!only_passes_on(node)) check_paths_from(arena, table, node, &paths);
      arena_destroy(arena);
    }
  }
  return true;
}

const Pass check_control_dependencies_pass = {
    .name = "tf-executor-check-control-dependencies",
    .summary = "Warn of the control edges that no effect calls for",
    .anchor = ON_MODULES,
    .run = run_check_control_dependencies,
};
