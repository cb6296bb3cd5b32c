// The kernel of element-wise chains. An activation by itself is a short one.
#include "runtime/tuned/tuned.h"

const char *const activation_names[ACTIVATION_COUNT] = {
    "none",  "clamp",        "leaky_relu", "sigmoid", "tanh",
    "swish", "hard_sigmoid", "hard_swish", "gelu",    "gelu_tanh"};

const char *const chain_op_names[CHAIN_OP_COUNT] = {
    "constant", "copy",         "negate",     "abs",        "sign",      "floor",
    "ceil",     "round",        "round_away", "saturate",   "sqrt",      "rsqrt",
    "exp",      "log",          "tanh",       "sigmoid",    "erf",       "erfc",
    "swish",    "hard_sigmoid", "hard_swish", "gelu",       "gelu_tanh", "add",
    "subtract", "multiply",     "divide",     "minimum",    "maximum",   "squared_difference",
    "equal",    "not_equal",    "less",       "less_equal", "select"};

// The position in `names` of the list's first item, or -1.
static int find_name(const Param *list, const char *const *names, int count) {
  for (int i = 0; list->count && i < count; i++)
    if (!strcmp(list->items[0].text.data, names[i])) return i;
  return -1;
}

bool activation_from_param(const Param *list, Activation *activation) {
  *activation = (Activation){0};
  if (!list) return true;
  int kind = find_name(list, activation_names, ACTIVATION_COUNT);
  if (kind < 0 || list->count != 1 + activation_arity(kind)) return false;
  activation->kind = kind;
  if (activation_arity(kind)) activation->low = activation->alpha = (float)list->items[1].real;
  if (kind == ACTIVATION_CLAMP) activation->high = (float)list->items[2].real;
  return true;
}

Activation call_activation(Call *call, const Param *params) {
  Activation activation;
  require(call, activation_from_param(param_entry(params, "activation"), &activation),
          "the activation is malformed");
  return activation;
}

static ChainStep read_step(Call *call, const Param *list, int value_count) {
  int op = find_name(list, chain_op_names, CHAIN_OP_COUNT);
  require(call, op >= 0 && list->count == 1 + max_int(chain_op_arity(op), 1),
          "a step is malformed");
  ChainStep step = {op, .constant = (float)list->items[1].real};
  for (int i = 0; i < chain_op_arity(op); i++) {
    int64_t operand = list->items[i + 1].integer;
    require(call, operand >= 0 && operand < value_count,
            "a step reads a value that it cannot have");
    step.operands[i] = (int)operand;
  }
  return step;
}

static ChainType chain_type(Call *call, DType dtype) {
  if (dtype == DT_BOOL || dtype == DT_U8) return CHAIN_U8;
  if (dtype == DT_I16) return CHAIN_I16;
  if (dtype != DT_F32 && dtype != DT_I8) call_refuse_dtype(call, dtype);
  return dtype == DT_F32 ? CHAIN_F32 : CHAIN_I8;
}

static ChainF32 *read_chain(Call *call) {
  const Param *steps = param_entry(call->params, "steps");
  require(call,
          call->in_count <= CHAIN_MAX_INPUTS &&
              (!steps || (steps->count && steps->count <= CHAIN_MAX_STEPS)),
          "a chain has at most %d inputs, and from 1 to %d steps", CHAIN_MAX_INPUTS,
          CHAIN_MAX_STEPS);
  ChainF32 *chain = NEW(call->arena, ChainF32);
  chain->input_count = call->in_count;
  if (!steps) chain_append_activation(chain, call_activation(call, call->params), 0);
  for (int i = 0; steps && i < steps->count; i++)
    chain_append(chain, read_step(call, &steps->items[i], call->in_count + i));
  for (int i = 0; i < call->in_count; i++)
    chain->inputs[i].type = chain_type(call, call->in[i]->dtype);
  chain->output.type = chain_type(call, call->result_dtypes[0]);
  return chain;
}

static void chain_shape(Call *call) {
  read_chain(call);
  call_result(call, 0, call->result_dtypes[0], call_broadcast_operands(call));
}

static void chain_step(Call *call) {
  ChainF32 *chain = call->state;
  for (int i = 0; i < call->in_count; i++) chain->inputs[i].data = call->in[i]->data;
  chain->output.data = call->out[0]->data;
  chain_f32(call->cpu, chain);
}

static void plan_chain(Call *call) {
  ChainF32 *chain = read_chain(call);
  chain->shape = call->out[0]->shape;
  for (int i = 0; i < call->in_count; i++) {
    ChainType type = chain->inputs[i].type;
    chain->inputs[i] = chain_input(&chain->shape, &call->in[i]->shape, NULL);
    chain->inputs[i].type = type;
    call->may_overwrite |= (uint32_t)(call->in[i]->dtype == call->out[0]->dtype) << i;
  }
  call_step(call, chain_step, chain, 0);
}

const Kernel chain_kernels[] = {
    {"exec.activate", chain_shape, .plan = plan_chain},
    {"exec.chain", chain_shape, .plan = plan_chain},
    {0},
};
