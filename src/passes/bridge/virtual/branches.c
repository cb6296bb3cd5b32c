// Gives all that runs at once one form: the regions of a parallel_execute.
#include "analysis/dataflow.h"
#include "analysis/side_effects.h"
#include "dialects/func/func.h"
#include "passes/bridge/virtual/virtual.h"

static Op *build_branches(Builder builder, const Op *culprit, int64_t count, bool are_replicas) {
  if (count > MAX_VIRTUAL_DEVICES)
    return op_error(culprit, "needs %lld virtual devices, but at most %d can run", (long long)count,
                    MAX_VIRTUAL_DEVICES),
           NULL;
  Op *parallel = build_parallel_execute(&builder, (int)count);
  if (are_replicas) op_set_attr(parallel, REPLICAS_ATTR, attr_bool(builder.context, true));
  return parallel;
}

bool unroll_replicate(Arena *arena, Op *replicate) {
  int count = (int)op_int(replicate, "n");
  Op *parallel = build_branches(builder_before(replicate), replicate, count, true);
  if (!parallel) return false;
  Block *body = op_body(replicate, 0);
  Ops ops = body_ops(arena, body);
  for (int replica = 0; replica < count; replica++) {
    PtrMap mapping = {.arena = arena};
    FOR_EACH(arg, body->args)
      map_put(&mapping, arg, replicate_arg_operand(replicate, arg->index, replica));
    FOR_EACH(op, ops) op_move_before(op_clone(op, &mapping), op_body(parallel, replica)->last);
    for (int i = 0; i < block_yields(body).count; i++) {
      Value *result = op_result(replicate, (i * count) + replica);
      if (result->uses)
        value_replace_uses(result,
                           parallel_execute_yield(parallel, replica,
                                                  mapped(&mapping, block_yields(body).items[i])));
    }
  }
  op_erase(replicate);
  return true;
}

typedef struct {
  Str name;
  Ops ops;
  Ints branches; // Of each op.
  int64_t count;
} Group;
typedef Vec(Group *) Groups;

// The groups at that depth of the ids. A constant belongs to no branch: several may use it.
static bool find_groups(Arena *arena, const Block *block, int depth, Groups *groups) {
  StrMap by_name = {{.arena = arena}};
  FOR_OPS(op, block) {
    ParallelIds ids;
    if (!parallel_ids(arena, op, &ids)) return op_error(op, "has a malformed " PARALLEL_IDS_ATTR);
    if (ids.count <= depth || op_has_trait(op, TRAIT_CONSTANT | TRAIT_TERMINATOR)) continue;
    ParallelId id = ids.items[depth];
    if (id.branch < 0 || id.branch > INT32_MAX)
      return op_error(op, "has a malformed " PARALLEL_IDS_ATTR);
    if (!strmap_get(&by_name, id.group)) {
      vec_push(arena, groups, NEW(arena, Group));
      strmap_put(&by_name, id.group, vec_last(*groups));
    }
    Group *group = strmap_get(&by_name, id.group);
    group->name = id.group;
    group->count = max_int(group->count, id.branch + 1);
    vec_push(arena, &group->ops, op);
    vec_push(arena, &group->branches, id.branch);
  }
  return true;
}

static bool return_used_values(Op *parallel, int region) {
  Block *block = op_body(parallel, region);
  FOR_OPS(op, block) {
    FOR_EACH(value, op->results) {
      Value *result = NULL;
      FOR_USES(use, value) {
        if (op_ancestor_in(use->op, block)) continue;
        if (op_contains(parallel, use->op))
          return op_error(use->op, "uses a value of a branch that runs beside it");
        result = result ? result : parallel_execute_yield(parallel, region, value);
        op_set_operand(use->op, use_index(use), result);
      }
    }
  }
  return true;
}

static bool regroup(Arena *arena, const Block *block, int depth) {
  Groups groups = {0};
  if (!find_groups(arena, block, depth, &groups)) return false;
  FOR_EACH(group, groups) {
    Op *last = vec_last(ops_in_order(arena, group->ops));
    Op *parallel =
        build_branches(builder_after(last), last, group->count, str_starts_with(group->name, "r"));
    if (!parallel) return false;
    for (int i = 0; i < group->ops.count; i++)
      op_move_before(group->ops.items[i], op_body(parallel, (int)group->branches.items[i])->last);
    for (int i = 0; i < group->count; i++)
      if (!return_used_values(parallel, i)) return false;
    sink_users_below(arena, parallel);
    FOR_EACH(input, op_inputs(arena, parallel))
      if (!value_dominates(input, parallel))
        return op_error(last, "is in a branch that depends on itself");
    FOR_EACH(region, parallel->regions)
      if (!regroup(arena, region->first, depth + 1)) return false;
  }
  return true;
}

// An op in a region may repeat the ids of the op around it, and go on with groups of its own.
static int depth_of(Arena *arena, const Op *op) {
  ParallelIds ids;
  return parallel_ids(arena, op, &ids) ? ids.count : 0;
}

bool regroup_branches(Arena *arena, Op *func) {
  Ops ops = ops_preorder(arena, func);
  if (!regroup(arena, func_body(func), 0)) return false;
  FOR_EACH(op, ops) {
    FOR_EACH(region, op->regions)
      if (region->first && !regroup(arena, region->first, depth_of(arena, op))) return false;
  }
  FOR_NESTED_OPS(op, func) op_set_attr(op, PARALLEL_IDS_ATTR, NULL);
  return true;
}
