// Turns element-wise arithmetic into chains, which make one pass over memory.
//
//   %a = exec.slice(%x, %begin, %size)
//   %b = exec.mul(%a, %a)
//   %c = exec.reduce(%b, %axes)    =>    %c = exec.chain(%x, %begin, %size, %axes) {steps = [
//                                          ["exec.slice", 0, 1, 2], ["exec.mul", 4, 4],
//                                          ["exec.reduce", 5, 3]]}
//
// A chain grows backwards from its last op, which may be a reduction. An op joins it unless its
// result is broadcast there, and so would be computed many times. If the op has later users too,
// its result becomes a further one of the chain. A cheap op on one large operand is instead
// repeated in each chain that needs it. Slices, broadcasts and gathers join as the way that an
// operand is read.
#include "kernels/routines.h"
#include "passes/exec/fusion/fusion.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

// A tolerant comparison of shapes that cannot be broadcast has a result of another shape.
static bool may_need_tolerance(const Op *op) {
  if (!op_bool(op, "tolerant")) return false;
  const Value *x = op_operand(op, 0), *y = op_operand(op, 1);
  return !has_rank(x, 0) && !has_rank(y, 0) &&
         !(has_static_shape(x) && has_static_shape(y) && type_broadcast(x->type, y->type));
}

static bool has_loop_type(const Value *value) { return arithmetic_dtype(type_dtype(value->type)); }

// Whether the loop engine has the op, and the op cannot fail.
static bool is_arithmetic(const Op *op) {
  if (!op || (!op_has_trait(op, TRAIT_EXEC_ELEMENTWISE) && op->id != OP_EXEC_activate))
    return false;
  const Value *last = vec_last(op->operands);
  if (!has_loop_type(last) || !has_loop_type(op_result(op, 0))) return false;
  switch (op->id) {
  case OP_EXEC_cast: return !op_bool(op, "truncate");
  case OP_EXEC_equal:
  case OP_EXEC_not_equal: return !may_need_tolerance(op);
  case OP_EXEC_add:
  case OP_EXEC_sub:
  case OP_EXEC_mul:
  case OP_EXEC_neg:
  case OP_EXEC_abs:
  case OP_EXEC_conj:
  case OP_EXEC_real:
  case OP_EXEC_imag:
  case OP_EXEC_select: return true;
  case OP_EXEC_div:
  case OP_EXEC_rem:
  case OP_EXEC_floor_div:
  case OP_EXEC_floor_mod:
  case OP_EXEC_pow:
    if (has_integers(last)) return value_dense(last);
    break;
  case OP_EXEC_igamma:
  case OP_EXEC_igammac:
  case OP_EXEC_zeta:
  case OP_EXEC_betainc:
  case OP_EXEC_bessel_i0e:
  case OP_EXEC_bessel_i1e: return false;
  default: break;
  }
  return !dtype_is_complex(type_dtype(last->type)) || op->id == OP_EXEC_div;
}

static bool is_reduction(const Op *op) {
  return op_is(op, OP_EXEC_reduce) && value_dense(op_operand(op, 1)) &&
         has_loop_type(op_result(op, 0)) && !op_bool(op, "restarts_after_nan");
}

// A chain that has been made has already taken what it could.
static bool feeds_only_loops(const Value *value) {
  enum { MAX_USERS = 8 };
  int count = 0;
  FOR_USES(use, value)
    if (++count > MAX_USERS || (!is_arithmetic(use->op) && !is_reduction(use->op))) return false;
  return true;
}

static bool has_constant_parameters(const Op *op, int first) {
  for (int i = first; i < op->operands.count; i++)
    if (!value_dense(op_operand(op, i))) return false;
  return true;
}

static bool have_same_shape(const Value *a, const Value *b) {
  return a->type->rank == b->type->rank && ints_equal(a->type->dims, b->type->dims);
}

static bool is_small(const Value *value) {
  return has_static_shape(value) && type_element_count(value->type) <= 16;
}

typedef struct {
  Arena *arena;
  Op *root;
  const Value *whole; // It has the shape that the chain runs over.
  Ops ops, owned;     // All its steps; and those that no other op repeats.
  Ops waiting;        // They make an operand of one of the steps.
  Values results;
  Values inputs;
  Op *gather; // The first, whose errors the chain would report.
} Chain;

static bool contains(Ops ops, const Op *op) {
  FOR_EACH(own, ops)
    if (own == op) return true;
  return false;
}

// Reading it later would keep its old value alive past an update, which would then need a copy.
static bool may_read_later(const Chain *chain, const Op *op) {
  enum { MAX_USERS = 64 };
  int count = 0;
  if (op->block != chain->root->block) return false;
  if (value_constant(op_operand(op, 0))) return true;
  FOR_USES(use, op_operand(op, 0))
    if (++count > MAX_USERS || use->op->id == OP_EXEC_scatter_nd ||
        use->op->id == OP_EXEC_strided_update)
      return false;
  return true;
}

static bool is_strided_read(const Chain *chain, const Op *op) {
  Ints order;
  if (op_is(op, OP_EXEC_transpose))
    return value_ints(chain->arena, op_operand(op, 1), &order) && order.count &&
           vec_last(order) == order.count - 1 && may_read_later(chain, op);
  return (op_is(op, OP_EXEC_slice) || op_is(op, OP_EXEC_strided_slice) ||
          op_is(op, OP_EXEC_reverse)) &&
         has_constant_parameters(op, 1) && may_read_later(chain, op);
}

// Its slices must be along the last axis alone, for the loop to find them in one piece.
static bool is_row_gather(const Chain *chain, const Op *op) {
  int64_t axis = 0, depth = 1;
  if (op_is(op, OP_EXEC_gather_nd) && is_ranked(op_operand(op, 1)))
    depth = type_dim(operand_type(op, 1), -1);
  else if (!op_is(op, OP_EXEC_gather) || !value_int(op_operand(op, 2), &axis))
    return false;
  Type source = operand_type(op, 0);
  return !axis && depth > 0 && source->rank == depth + 1 && type_dim(source, -1) >= 16 &&
         may_read_later(chain, op);
}

static bool is_worth_repeating(const Op *op) {
  int large = 0;
  FOR_EACH(operand, op->operands) large += have_same_shape(operand, op_result(op, 0));
  if (op->id == OP_EXEC_cast)
    return dtype_size(type_dtype(operand_type(op, 0))) <
               dtype_size(type_dtype(result_type(op, 0))) &&
           !is_arithmetic(op_operand(op, 0)->op);
  return (op->id == OP_EXEC_sub || op->id == OP_EXEC_add || op->id == OP_EXEC_mul) && large == 1 &&
         !is_arithmetic(op_operand(op, 0)->op) && !is_arithmetic(op_operand(op, 1)->op);
}

static void add_step(Chain *chain, Op *op, bool is_owned) {
  vec_push(chain->arena, &chain->ops, op);
  int count = 0;
  FOR_EACH(input, chain->inputs)
    if (input->op != op) chain->inputs.items[count++] = input;
  chain->inputs.count = count;
  FOR_EACH(operand, op->operands) {
    bool is_new = !contains(chain->ops, operand->op);
    FOR_EACH(input, chain->inputs) is_new &= input != operand;
    if (is_new) vec_push(chain->arena, &chain->inputs, operand);
  }
  if (is_owned) vec_push(chain->arena, &chain->owned, op);
}

static void add_producers(Chain *chain, Values values) {
  FOR_EACH(value, values)
    if (value->op && !contains(chain->waiting, value->op) && !contains(chain->ops, value->op))
      vec_push(chain->arena, &chain->waiting, value->op);
}

// Whether the op's users are in the chain, or else come after it, as `is_result` then says.
static bool may_move(const Chain *chain, const Op *op, bool *is_result) {
  *is_result = false;
  FOR_USES(use, op_result(op, 0)) {
    if (contains(chain->owned, use->op)) continue;
    const Op *user = op_ancestor_in(use->op, op->block);
    if (!user || !op_is_before(chain->root, user)) return false;
    *is_result = true;
  }
  return true;
}

// A variable is updated in place only by an op with one result. Integers may be shapes, which a
// plan must not lose sight of.
static bool may_add_result(const Chain *chain, const Value *value) {
  FOR_USES(use, op_result(chain->root, 0))
    if (use->op->id == OP_EXEC_assign) return false;
  return chain->results.count < MAX_CHAIN_RESULTS && has_floats(value) && is_ranked(value) &&
         !is_small(value);
}

static void consider(Chain *chain, Op *op) {
  Value *value = op->results.count == 1 ? op_result(op, 0) : NULL;
  bool is_result;
  if (!value || contains(chain->ops, op)) return;
  if (op->id == OP_EXEC_broadcast) {
    add_step(chain, op, false);
  } else if (is_strided_read(chain, op)) {
    if (feeds_only_loops(value)) add_step(chain, op, false);
  } else if (op->block != chain->root->block || !have_same_shape(value, chain->whole)) {
    return;
  } else if (is_row_gather(chain, op)) {
    if (!may_move(chain, op, &is_result) || is_result) return;
    add_step(chain, op, false);
    chain->gather = op;
  } else if (is_arithmetic(op)) {
    bool can_move = may_move(chain, op, &is_result);
    if (can_move && is_result && may_add_result(chain, value)) {
      vec_push(chain->arena, &chain->results, value);
      is_result = false;
    }
    if (can_move && !is_result) {
      add_step(chain, op, true);
      add_producers(chain, op->operands);
    } else if (is_worth_repeating(op) && feeds_only_loops(value)) {
      add_step(chain, op, false);
    }
  }
}

// The latest first, so that all of an op's users have been decided.
static Op *take_latest(Ops *ops) {
  int latest = 0;
  for (int i = 1; i < ops->count; i++)
    if (ops->items[i]->block == ops->items[latest]->block
            ? op_is_before(ops->items[latest], ops->items[i])
            : ops->items[latest]->id == OP_EXEC_broadcast ||
                  ops->items[latest]->id == OP_EXEC_const)
      latest = i;
  Op *op = ops->items[latest];
  ops->items[latest] = vec_last(*ops);
  ops->count--;
  return op;
}

// Adds the steps that `op` needs, and then the op.
static void order_steps(Chain *chain, Op *op, Ops *ordered) {
  if (!contains(chain->ops, op) || contains(*ordered, op)) return;
  FOR_EACH(operand, op->operands) order_steps(chain, operand->op, ordered);
  vec_push(chain->arena, ordered, op);
}

static void fuse_from(Op *root, Arena *arena) {
  bool reduces = root->id == OP_EXEC_reduce;
  Chain chain = {arena, root, .whole = reduces ? op_operand(root, 0) : op_result(root, 0)};
  if (!has_floats(chain.whole) && is_small(chain.whole)) return;
  vec_push(arena, &chain.results, op_result(root, 0));
  add_step(&chain, root, true);
  add_producers(&chain, root->operands);
  while (chain.waiting.count && chain.ops.count < MAX_STEPS &&
         chain.inputs.count + MAX_STEP_OPERANDS <= MAX_CHAIN_INPUTS)
    consider(&chain, take_latest(&chain.waiting));
  if (chain.ops.count == 1) return;
  Ops ordered = {0};
  order_steps(&chain, root, &ordered);
  Loc loc = (chain.gather ? chain.gather : root)->loc;
  fuse_steps(arena, OP_EXEC_chain, ordered, chain.results)->loc = loc;
}

// The parts of a split become slices, which chains can read.
static void slice_parts(Op *split, Arena *arena) {
  Value *x = op_operand(split, 0);
  int64_t listed;
  int axis;
  if (!is_ranked(x) || !value_int(op_operand(split, 1), &listed) ||
      !axis_resolve(listed, x->type->rank, &axis) || type_dim(x->type, axis) == DYNAMIC ||
      !has_constant_parameters(split, 1))
    return;
  FOR_EACH(part, split->results)
    if (!feeds_only_loops(part) || !is_ranked(part) || type_dim(part->type, axis) == DYNAMIC)
      return;
  Builder builder = builder_before(split);
  Ints begin = ints_filled(arena, x->type->rank, 0), size = ints_filled(arena, x->type->rank, -1);
  FOR_EACH(part, split->results) {
    size.items[axis] = type_dim(part->type, axis);
    if (part->uses)
      value_replace_uses(part,
                         build(&builder, OP_EXEC_slice,
                               VALUES(x, exec_ints(&builder, begin), exec_ints(&builder, size)),
                               part->type, NO_ATTRS));
    begin.items[axis] += size.items[axis];
  }
  op_erase(split);
}

static bool run(PassRun *run) {
  FOR_EACH(split, ops_of_kind(run->scratch, run->op, OP_EXEC_split))
    slice_parts(split, run->scratch);
  Ops ops = ops_preorder(run->scratch, run->op);
  Arena *arena = arena_create(run->scratch);
  while (ops.count) {
    Op *op = vec_pop(&ops);
    if (op->erased || (!is_arithmetic(op) && !is_reduction(op))) continue;
    fuse_from(op, arena);
    arena_reset(arena);
  }
  return true;
}

const Pass exec_fuse_chains_pass = {
    .name = "exec-fuse-chains",
    .summary = "Join element-wise arithmetic into chains that make one pass over memory",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
