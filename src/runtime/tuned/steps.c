#include "runtime/tuned/steps.h"

#include "kernels/scalar.h"
#include "runtime/nested.h"
#include "runtime/runner.h"
#include "runtime/tuned/tuned.h"

// A step's last operands may be parameters, such as axes or sizes. A plan reads their values, so no
// step may compute them.
typedef struct {
  const char *name;
  int arity, parameters;
} StepForm;

// Its arity is 0 for an op that may not be a step.
static StepForm form_of(const Kernel *kernel) {
  static const StepForm others[] = {
      {"exec.activate", 1, 0},  {"exec.reduce", 2, 1},        {"exec.softmax", 1, 0},
      {"exec.reshape", 2, 1},   {"exec.expand_dims", 2, 1},   {"exec.squeeze", 1, 0},
      {"exec.broadcast", 2, 1}, {"exec.transpose", 2, 1},     {"exec.reverse", 2, 1},
      {"exec.slice", 3, 2},     {"exec.strided_slice", 4, 3}, {"exec.matmul", 2, 0},
      {"exec.einsum", 2, 0},    {"exec.gather", 3, 1},        {"exec.scatter_nd", 3, 0},
      {"exec.gather_nd", 2, 0}};
  for (int i = 0; !kernel->elementwise_arity && i < COUNT_OF(others); i++)
    if (!strcmp(kernel->name, others[i].name)) return others[i];
  return (StepForm){.arity = kernel->elementwise_arity};
}

bool is_reshaping(const FusedStep *step) {
  return step_is(step, "exec.reshape") || step_is(step, "exec.expand_dims") ||
         step_is(step, "exec.squeeze");
}

// `values` has room for the step's result after the `count` that it may read.
static void read_step(Call *call, const Param *list, Tensor **values, int count, FusedStep *step) {
  static const Param none;
  const Kernel *kernel = list->count ? find_kernel(list->items[0].text.data) : NULL;
  StepForm form = kernel ? form_of(kernel) : (StepForm){0};
  const int arity = form.arity;
  require(call, arity && list->count > arity && list->count <= arity + 2, "a step is malformed");
  Tensor **ports = NEW_ARRAY(call->arena, Tensor *, arity + 1);
  for (int i = 0; i < arity; i++) {
    int64_t operand = list->items[i + 1].integer;
    require(call, operand >= 0 && operand < (i < arity - form.parameters ? count : call->in_count),
            "a step reads a value that it cannot have");
    ports[i] = values[step->operands[i] = (int)operand];
  }
  const Param *params = list->count > arity + 1 ? &list->items[arity + 1] : &none;
  int64_t dtype = param_entry(params, "type") ? param_int(params, "type") : ports[0]->dtype;
  require(call, !params->integer && dtype > DT_INVALID && dtype < DT_COUNT, "a step is malformed");
  Tensor *result = ports[arity] = values[count] = NEW(call->arena, Tensor);
  result->dtype = (DType)dtype;
  step->call = (Call){kernel->name, kernel, params,         ports,       ports + arity,
                      arity,        1,      &result->dtype, call->arena, .failure = call->failure};
  call_infer(&step->call);
  call->lacks_values |= step->call.lacks_values;
}

static Steps read_steps(Call *call) {
  const Param *lists = param_entry(call->params, "steps");
  require(call, lists && lists->count && lists->count <= MAX_STEPS,
          "it must have from 1 to %d steps", MAX_STEPS);
  Steps steps = {NEW_ARRAY(call->arena, FusedStep, lists->count), lists->count,
                 param_ints(call->params, "results")};
  Tensor **values = NEW_ARRAY(call->arena, Tensor *, call->in_count + steps.count);
  for (int i = 0; i < call->in_count; i++) values[i] = call->in[i];
  for (int i = 0; i < steps.count; i++)
    read_step(call, &lists->items[i], values, call->in_count + i, &steps.steps[i]);
  if (!steps.results.count)
    steps.results = ints_filled(call->arena, 1, call->in_count + steps.count - 1);
  require(call, steps.results.count == call->out_count, "it must list each of its results");
  for (int i = 0; i < call->out_count; i++) {
    int64_t value = steps.results.items[i];
    require(call,
            value >= call->in_count && value < call->in_count + steps.count &&
                ints_position(steps.results, value) == i,
            "each result must be that of a step of its own");
  }
  return steps;
}

Steps plan_steps(Call *call) {
  Call brief = *call;
  brief.arena = call->runner->scratch;
  return read_steps(&brief);
}

static void steps_shape(Call *call) {
  Steps steps = read_steps(call);
  for (int i = 0; i < call->out_count; i++) {
    const Tensor *result = steps.steps[steps.results.items[i] - call->in_count].call.out[0];
    if (is_ranked_tensor(result)) call_result(call, i, result->dtype, dims_of(result));
  }
}

static void run_steps(Call *call) {
  Steps steps = read_steps(call);
  for (int i = 0; i < steps.count; i++) {
    const Call *step = &steps.steps[i].call;
    Tensor operands[MAX_STEP_OPERANDS];
    for (int k = 0; k < step->in_count; k++) operands[k] = *step->in[k];
    int result = ints_position(steps.results, call->in_count + i);
    *step->out[0] = call_op(call, step->name, step->params, (Tensors){operands, step->in_count, 0},
                            step->out[0]->dtype, result < 0 ? NULL : call->out[result]->data);
  }
}

// Activations. Their parameters are a list of a name and some numbers.

const char *const activation_names[ACTIVATION_COUNT] = {
    "none",  "clamp",        "leaky_relu", "sigmoid", "tanh",
    "swish", "hard_sigmoid", "hard_swish", "gelu",    "gelu_tanh"};

bool activation_from_param(const Param *list, Activation *activation) {
  *activation = (Activation){0};
  if (!list) return true;
  int kind = 0;
  while (list->count && kind < ACTIVATION_COUNT &&
         !str_is(list->items[0].text, activation_names[kind]))
    kind++;
  if (kind == ACTIVATION_COUNT || list->count != 1 + activation_arity(kind)) return false;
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

static void activate_shape(Call *call) {
  call_activation(call, call->params);
  call_expect_dtype(call, 0, DT_F32);
  call_result(call, 0, DT_F32, dims_of(call->in[0]));
}

static void activate(Call *call) {
  Activation activation = call_activation(call, call->params);
  const float *x = call->in[0]->data;
  float *y = call->out[0]->data;
  for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++)
    y[i] = plain_activate(activation, x[i]);
}

const Kernel step_kernels[] = {
    {"exec.activate", activate_shape, .run = activate},
    {"exec.chain", steps_shape, .run = run_steps},
    {"exec.attention", steps_shape, .run = run_steps},
    {"exec.embedding_bag", steps_shape, .run = run_steps},
    {0},
};
