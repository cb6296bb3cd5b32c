// Activations and the steps of chains are attributes: arrays of a name and some numbers.
#include "dialects/exec/fused.h"

static const char *const activation_names[ACTIVATION_COUNT] = {
    "none",  "clamp",        "leaky_relu", "sigmoid", "tanh",
    "swish", "hard_sigmoid", "hard_swish", "gelu",    "gelu_tanh"};

static const char *const step_names[CHAIN_OP_COUNT] = {
    "constant", "copy",         "negate",     "abs",        "sign",      "floor",
    "ceil",     "round",        "round_away", "saturate",   "sqrt",      "rsqrt",
    "exp",      "log",          "tanh",       "sigmoid",    "erf",       "erfc",
    "swish",    "hard_sigmoid", "hard_swish", "gelu",       "gelu_tanh", "add",
    "subtract", "multiply",     "divide",     "minimum",    "maximum",   "squared_difference",
    "equal",    "not_equal",    "less",       "less_equal", "select"};

// The position in `names` of the array's first item, or -1.
static int find_name(Attr attr, const char *const *names, int count) {
  if (!attr_is(attr, ATTR_ARRAY) || !attr->items.count) return -1;
  for (int i = 0; i < count; i++)
    if (attr_is_string(attr->items.items[0], names[i])) return i;
  return -1;
}

static int parameter_count(ActivationKind kind) {
  return kind == ACTIVATION_CLAMP ? 2 : kind == ACTIVATION_LEAKY_RELU;
}

Attr activation_attr(Context *context, Activation activation) {
  float first = activation.kind == ACTIVATION_CLAMP ? activation.low : activation.alpha;
  Attrs items = ATTR_LIST(attr_string(context, activation_names[activation.kind]),
                          attr_f32(context, first), attr_f32(context, activation.high));
  return attr_array(context, SUBLIST(items, 0, 1 + parameter_count(activation.kind)));
}

bool activation_read(Attr attr, Activation *activation) {
  *activation = (Activation){0};
  if (!attr) return true;
  int kind = find_name(attr, activation_names, ACTIVATION_COUNT);
  if (kind < 0 || attr->items.count != 1 + parameter_count(kind)) return false;
  activation->kind = kind;
  if (parameter_count(kind))
    activation->low = activation->alpha = (float)attr->items.items[1]->real;
  if (kind == ACTIVATION_CLAMP) activation->high = (float)attr->items.items[2]->real;
  return true;
}

static int operand_count(ChainOp op) {
  return (op >= CHAIN_COPY) + (op >= CHAIN_ADD) + (op >= CHAIN_SELECT);
}

Attr chain_steps_attr(Context *context, Arena *scratch, const ChainF32 *chain) {
  Attrs steps = {0};
  for (const ChainStep *step = chain->steps; step < chain->steps + chain->step_count; step++) {
    Attrs items = {0};
    vec_push(scratch, &items, attr_string(context, step_names[step->op]));
    if (step->op == CHAIN_CONSTANT) vec_push(scratch, &items, attr_f32(context, step->constant));
    for (int i = 0; i < operand_count(step->op); i++)
      vec_push(scratch, &items, attr_i64(context, step->operands[i]));
    vec_push(scratch, &steps, attr_array(context, items));
  }
  return attr_array(context, steps);
}

bool chain_steps_read(Attr attr, ChainF32 *chain) {
  if (!attr->items.count || attr->items.count > CHAIN_MAX_STEPS) return false;
  chain->step_count = 0;
  FOR_EACH(item, attr->items) {
    int op = find_name(item, step_names, CHAIN_OP_COUNT);
    if (op < 0 || item->items.count != 1 + max_int(operand_count(op), 1)) return false;
    ChainStep step = {op, .constant = (float)item->items.items[1]->real};
    for (int i = 0; i < operand_count(op); i++) {
      int64_t operand = item->items.items[i + 1]->integer;
      if (operand < 0 || operand >= chain->input_count + chain->step_count) return false;
      step.operands[i] = (int)operand;
    }
    chain_append(chain, step);
  }
  return true;
}

bool can_be_residual(Type residual, Type result) {
  return result->rank > 1 && ints_equal(residual->dims, result->dims) &&
         dims_product(SUBLIST(result->dims, 1, result->rank - 1)) != DYNAMIC;
}

bool pads_only_height_and_width(Ints amounts) {
  for (int i = 0; i < amounts.count; i++)
    if (amounts.items[i] < 0 || (amounts.items[i] && (i < 2 || i >= 6))) return false;
  return amounts.count == 8;
}
