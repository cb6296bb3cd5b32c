// Turns element-wise arithmetic on f32 into chains, which make one pass over memory. An op joins
// the chain that has all its users, unless its result is broadcast there and so would be computed
// many times.
//
//   %a = exec.mul(%x, %y)
//   %b = exec.exp(%a)    =>    %b = exec.chain(%x, %y) {steps = [["multiply", 0, 1], ["exp", 2]]}
#include "dialects/exec/fused.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

static bool is_scalar_constant(const Value *value) {
  return value_dense(value) && has_rank(value, 0) && has_dtype(value, DT_F32);
}

// The step that does the op's work, or CHAIN_CONSTANT if there is none. Truth is 1 or 0.
static ChainOp step_for(const Op *op) {
  switch (op->id) {
  case OP_EXEC_activate:
  case OP_EXEC_cast: return CHAIN_COPY;
  case OP_EXEC_and: return CHAIN_MULTIPLY;
  case OP_EXEC_or: return CHAIN_MAXIMUM;
  case OP_EXEC_neg: return CHAIN_NEGATE;
  case OP_EXEC_abs: return CHAIN_ABS;
  case OP_EXEC_sign: return CHAIN_SIGN;
  case OP_EXEC_floor: return CHAIN_FLOOR;
  case OP_EXEC_ceil: return CHAIN_CEIL;
  case OP_EXEC_round: return CHAIN_ROUND;
  case OP_EXEC_round_away: return CHAIN_ROUND_AWAY;
  case OP_EXEC_sqrt: return CHAIN_SQRT;
  case OP_EXEC_rsqrt: return CHAIN_RSQRT;
  case OP_EXEC_exp: return CHAIN_EXP;
  case OP_EXEC_log: return CHAIN_LOG;
  case OP_EXEC_tanh: return CHAIN_TANH;
  case OP_EXEC_sigmoid: return CHAIN_SIGMOID;
  case OP_EXEC_erf: return CHAIN_ERF;
  case OP_EXEC_erfc: return CHAIN_ERFC;
  case OP_EXEC_add: return CHAIN_ADD;
  case OP_EXEC_sub: return CHAIN_SUBTRACT;
  case OP_EXEC_mul: return CHAIN_MULTIPLY;
  case OP_EXEC_div: return CHAIN_DIVIDE;
  case OP_EXEC_min: return CHAIN_MINIMUM;
  case OP_EXEC_max: return CHAIN_MAXIMUM;
  case OP_EXEC_equal: return CHAIN_EQUAL;
  case OP_EXEC_not_equal: return CHAIN_NOT_EQUAL;
  case OP_EXEC_less: return CHAIN_LESS;
  case OP_EXEC_less_equal: return CHAIN_LESS_EQUAL;
  case OP_EXEC_select: return CHAIN_SELECT;
  default: return CHAIN_CONSTANT;
  }
}

static bool has_small_integers(const Value *value) {
  return has_dtype(value, DT_I8) || has_dtype(value, DT_U8) || has_dtype(value, DT_I16);
}

// A tolerant comparison of shapes that cannot be broadcast has a result, where a chain would fail.
static bool may_need_tolerance(const Op *op) {
  if (!op_bool(op, "tolerant")) return false;
  const Value *x = op_operand(op, 0), *y = op_operand(op, 1);
  return !has_rank(x, 0) && !has_rank(y, 0) &&
         !(has_static_shape(x) && has_static_shape(y) && type_broadcast(x->type, y->type));
}

static bool is_chainable(const Op *op) {
  if (!op || step_for(op) == CHAIN_CONSTANT) return false;
  if ((op->id == OP_EXEC_equal || op->id == OP_EXEC_not_equal) && may_need_tolerance(op))
    return false;
  if (op->id == OP_EXEC_cast) {
    const Value *from = op_operand(op, 0), *to = op_result(op, 0);
    if (has_dtype(from, DT_F32)) return has_small_integers(to);
    return has_dtype(to, DT_F32) && (has_small_integers(from) || has_dtype(from, DT_BOOL));
  }
  DType dtype = op->id == OP_EXEC_and || op->id == OP_EXEC_or ? DT_BOOL : DT_F32;
  for (int i = 0; i < op->operands.count; i++)
    if (!has_dtype(op_operand(op, i), op->id == OP_EXEC_select && !i ? DT_BOOL : dtype))
      return false;
  return op->id != OP_EXEC_activate || activation_read(op_attr(op, "activation"), &(Activation){0});
}

// The ops of a chain. Each comes after all its users.
typedef struct {
  int count;
  Op *ops[CHAIN_MAX_STEPS + 1];
  Value *inputs[3 * (CHAIN_MAX_STEPS + 1)];
  ChainF32 chain;
} Group;

static int position_of(const Group *group, const Op *op) {
  for (int i = 0; i < group->count; i++)
    if (group->ops[i] == op) return i;
  return -1;
}

// The number of an input, which is added if it is new.
static int input_number(Group *group, Value *value) {
  for (int i = 0; i < group->chain.input_count; i++)
    if (group->inputs[i] == value) return i;
  group->inputs[group->chain.input_count] = value;
  return group->chain.input_count++;
}

// Writes the group's inputs and steps, and says whether they fit in a chain.
static bool encode(Group *group) {
  ChainF32 *chain = &group->chain;
  chain->input_count = chain->step_count = 0;
  for (int i = group->count - 1; i >= 0; i--)
    FOR_EACH(operand, group->ops[i]->operands)
      if (position_of(group, operand->op) < 0 && !is_scalar_constant(operand))
        input_number(group, operand);

  int numbers[CHAIN_MAX_STEPS + 1] = {0};
  for (int i = group->count - 1; i >= 0; i--) {
    const Op *op = group->ops[i];
    ChainStep step = {.op = step_for(op)};
    for (int j = 0; j < op->operands.count; j++) {
      Value *operand = op_operand(op, j);
      int position = position_of(group, operand->op);
      if (is_scalar_constant(operand))
        step.operands[j] =
            chain_append_constant(chain, (float)dense_float(value_dense(operand), 0));
      else
        step.operands[j] = position >= 0 ? numbers[position] : input_number(group, operand);
    }
    Activation activation;
    if (op->id == OP_EXEC_activate && activation_read(op_attr(op, "activation"), &activation))
      numbers[i] = chain_append_activation(chain, activation, step.operands[0]);
    else
      numbers[i] = chain_append(chain, step);
    if (op_bool(op, "saturate"))
      numbers[i] = chain_append(chain, (ChainStep){CHAIN_SATURATE, .operands = {numbers[i]}});
  }
  return chain->input_count <= CHAIN_MAX_INPUTS && chain->step_count <= CHAIN_MAX_STEPS;
}

static bool may_join(const Group *group, const Value *value) {
  const Op *root = group->ops[0];
  Type type = result_type(root, 0);
  // Only storing a number as an integer cuts it to one.
  if (!is_chainable(value->op) || has_small_integers(value) || value->op->block != root->block ||
      type_with_element(value->type, type_element(type)) != type ||
      position_of(group, value->op) >= 0)
    return false;
  FOR_USES(use, value)
    if (position_of(group, use->op) < 0) return false;
  return true;
}

static void fuse_from(Op *root, Arena *scratch, bool joins) {
  Group group = {.count = 1, .ops = {root}};
  for (int i = 0; joins && i < group.count; i++)
    FOR_EACH(operand, group.ops[i]->operands) {
      if (!may_join(&group, operand)) continue;
      group.ops[group.count++] = operand->op;
      if (!encode(&group)) group.count--;
    }
  encode(&group);
  Builder builder = builder_before(root);
  Attr steps = chain_steps_attr(root->context, scratch, &group.chain);
  op_replace_with(root,
                  build(&builder, OP_EXEC_chain, (Values){group.inputs, group.chain.input_count, 0},
                        result_type(root, 0), ATTRS({"steps", steps})));
  for (int i = 1; i < group.count; i++) op_erase(group.ops[i]);
}

static bool run(PassRun *run) {
  Ops ops = ops_preorder(run->scratch, run->op);
  bool joins = !option_flag(run, "single-ops");
  while (ops.count) {
    Op *op = vec_pop(&ops);
    if (!op->erased && is_chainable(op) && !has_dtype(op_result(op, 0), DT_BOOL))
      fuse_from(op, run->scratch, joins);
  }
  return true;
}

const Pass exec_fuse_chains_pass = {
    .name = "exec-fuse-chains",
    .summary = "Join element-wise arithmetic into chains that make one pass over memory",
    .anchor = ON_FUNCTIONS,
    .options =
        PASS_OPTIONS({"single-ops", OPTION_FLAG, NULL, "Make each op a chain of its own", NULL}),
    .run = run,
};
