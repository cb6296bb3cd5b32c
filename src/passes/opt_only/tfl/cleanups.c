// Small passes of TensorFlow's converter.
#include <math.h>

#include "analysis/dataflow.h"
#include "dialects/stablehlo/ids.h"
#include "dialects/tfl/tfl.h"
#include "rewrite/pass.h"

static double largest_finite(DType dtype) {
  switch (dtype) {
  case DT_F16: return 65504;
  case DT_BF16: return 0x1.fep127;
  case DT_F32: return 0x1.fffffep127;
  case DT_F64: return 0x1.fffffffffffffp1023;
  default: return 0;
  }
}

static void clamp_infinities(Arena *arena, Op *op) {
  Attr value = op_attr(op, "value");
  double limit = attr_is(value, ATTR_DENSE) ? largest_finite(dense_dtype(value)) : 0;
  if (!limit) return;
  int64_t count = value->is_splat ? 1 : dense_count(value);
  double *elements = NEW_ARRAY(arena, double, count);
  bool any = false;
  for (int64_t i = 0; i < count; i++) {
    double element = dense_float(value, i);
    any |= isinf(element);
    elements[i] = isinf(element) ? copysign(limit, element) : element;
  }
  if (any)
    op_set_attr(op, "value",
                value->is_splat ? attr_splat_float(value->type, *elements)
                                : attr_dense_floats(value->type, elements));
}

static bool run_canonicalize_boundary_value(PassRun *run) {
  FOR_NESTED_OPS(op, run->op) {
    if (!op_has_trait(op, TRAIT_CONSTANT)) continue;
    Arena *arena = arena_create(run->scratch);
    clamp_infinities(arena, op);
    arena_destroy(arena);
  }
  return true;
}

const Pass canonicalize_boundary_value_pass = {
    .name = "tfl-canonicalize-boundary-value",
    .summary = "Replace the infinities in constants by the largest finite numbers",
    .run = run_canonicalize_boundary_value,
};

static bool run_cleanup_optimization_barrier(PassRun *run) {
  FOR_EACH(op, ops_of_kind(run->scratch, run->op, OP_STABLEHLO_optimization_barrier))
    op_replace(op, op->operands);
  return true;
}

const Pass cleanup_optimization_barrier_pass = {
    .name = "tfl-cleanup-optimization-barrier",
    .summary = "Erase stablehlo.optimization_barrier",
    .run = run_cleanup_optimization_barrier,
};

// A variable is needed by the condition, by an op with effects, after the loop, or by one that is.
static bool *find_dead_variables(Arena *arena, const Op *loop) {
  const Block *body = op_body(loop, 1);
  Values pending = {0};
  PtrMap needed = {.arena = arena};
  FOR_EACH(arg, body->args)
    if (block_arg(op_body(loop, 0), arg->index)->uses || op_result(loop, arg->index)->uses)
      vec_push(arena, &pending, arg);
  FOR_EACH(op, body_ops(arena, body))
    if (!op_is_pure(op)) vec_extend(arena, &pending, op_inputs(arena, op));
  while (pending.count) {
    Value *value = vec_pop(&pending);
    if (value_block(value) != body || !map_add(&needed, value)) continue;
    if (value->op)
      vec_extend(arena, &pending, op_inputs(arena, value->op));
    else
      vec_push(arena, &pending, op_operand(body->last, value->index));
  }
  bool *is_dead = NEW_ARRAY(arena, bool, body->args.count);
  FOR_EACH(arg, body->args) is_dead[arg->index] = !map_has(&needed, arg);
  return is_dead;
}

static bool run_reduce_while(PassRun *run) {
  FOR_EACH(loop, ops_postorder(run->scratch, run->op)) {
    if (loop->id != OP_TFL_while) continue;
    Block *cond = op_body(loop, 0), *body = op_body(loop, 1);
    int count = loop->operands.count;
    if (loop->results.count != count || cond->args.count != count || body->args.count != count ||
        body->last->operands.count != count)
      continue;
    const bool *is_dead = find_dead_variables(run->scratch, loop);
    op_erase_operands(body->last, is_dead);
    FOR_OPS_REVERSED(op, body)
      if (op->next && op_is_unused(op) && op_is_pure(op)) op_erase(op);
    block_erase_args(body, is_dead);
    block_erase_args(cond, is_dead);
    op_erase_operands(loop, is_dead);
    op_erase_results(loop, is_dead);
  }
  return true;
}

const Pass reduce_while_pass = {
    .name = "tfl-reduce-while",
    .summary = "Drop the variables of tfl.while that nothing needs",
    .anchor = ON_FUNCTIONS,
    .run = run_reduce_while,
};
