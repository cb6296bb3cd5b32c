// Carrying types and facts into functions, and back out of them.
#include "dialects/tf_device/ids.h"
#include "dialects/tf_type/attrs.h"
#include "passes/tf/shapes/inferrer.h"

// Calls that are nested deeper are left to the rounds, so that the stack stays small.
enum { MAX_ENTERED_DEPTH = 128 };

Function *function_of(const Inferrer *inferrer, const Op *func) {
  const CallNode *node = call_node(&inferrer->calls, func);
  return node ? &inferrer->functions[node->position] : NULL;
}

Values returned_values(const Function *function) {
  return function && function->sole_return ? function->sole_return->operands : NO_VALUES;
}

static uint64_t key_of(const Inferrer *inferrer, Values values) {
  uint64_t key = 0;
  FOR_EACH(value, values) {
    key = hash_pointer(hash_pointer(key, value->type), fact_of(inferrer, value));
  }
  return key;
}

static void visit_body(Inferrer *inferrer, Function *function) {
  Ops *pending = &inferrer->typed_by_uses;
  int first = pending->count;
  function->is_stale = false;
  FOR_BLOCKS(block, op_region(function->node->func, 0)) infer_block(inferrer, block);
  while (pending->count > first) function->is_stale |= refine_from_uses(inferrer, vec_pop(pending));
}

void infer_function(Inferrer *inferrer, Function *function) {
  Block *entry = func_body(function->node->func);
  uint64_t args_key = entry ? key_of(inferrer, entry->args) : 0;
  if (!function->is_stale && !inferrer->guesses && args_key == function->args_key) return;
  Function *caller = inferrer->current;
  inferrer->current = function;
  function->is_active = true;
  function->args_key = args_key;
  do visit_body(inferrer, function);
  while (function->is_stale && inferrer->fuel > 0);
  function->is_active = false;
  inferrer->current = caller;

  uint64_t results_key = key_of(inferrer, returned_values(function));
  if (results_key == function->results_key) return;
  function->results_key = results_key;
  FOR_EACH(node, function->node->callers) {
    Function *user = &inferrer->functions[node->position];
    user->is_stale |= !user->is_active;
  }
}

// A function that a model exports may be called with anything that its signature allows.
static bool has_known_callers(const Function *function) {
  return !op_has_attr(function->node->func, "tf_saved_model.exported_names");
}

bool enter_function(Inferrer *inferrer, Function *function, int arg_count) {
  if (!function || function->node->uses.count != 1 || function->is_active ||
      !has_known_callers(function) || inferrer->depth >= MAX_ENTERED_DEPTH)
    return false;
  Op *func = function->node->func;
  if (!func_return(func) || func_body(func)->args.count != arg_count) return false;
  function->is_entered = true;
  return true;
}

Op *exact_callee(const Op *op) {
  if (op->id == OP_FUNC_call) return op_callee(op, "callee");
  bool is_device_call = op->id == OP_TF_DEVICE_cluster_func || op->id == OP_TF_DEVICE_launch_func;
  return is_device_call ? op_callee(op, "func") : NULL;
}

// The functions of which one runs on the op's arguments and gives its results.
static Ops branches_of(Arena *arena, const Op *op) {
  Ops branches = {0};
  Op *callee =
      op->id == OP_TF_XlaHostCompute ? op_callee(op, "shape_inference_graph") : exact_callee(op);
  if (callee) vec_push(arena, &branches, callee);
  return callee || op->id == OP_TF_While ? branches : tf_callees(arena, op);
}

static void refine_call_result(Inferrer *inferrer, Value *result, Ops callees) {
  Values returned = {0};
  FOR_EACH(callee, callees) {
    Values values = returned_values(function_of(inferrer, callee));
    if (values.count != result->op->results.count) return;
    vec_push(inferrer->scratch, &returned, values.items[result->index]);
  }
  refine_as_any(inferrer, result, returned);
}

bool infer_call(Inferrer *inferrer, Op *op) {
  Ops callees = branches_of(inferrer->arena, op);
  Values arguments = tf_call_arguments(op);
  FOR_EACH(callee, callees) {
    Function *function = function_of(inferrer, callee);
    if (!enter_function(inferrer, function, arguments.count)) continue;
    FOR_EACH(arg, func_body(callee)->args) refine_as(inferrer, arg, arguments.items[arg->index]);
    infer_function(inferrer, function);
  }
  if (!callees.count) return false;
  arena_reset(inferrer->scratch);
  FOR_EACH(result, op->results) refine_call_result(inferrer, result, callees);
  return true;
}

// What one op passes for one argument. Each may be NULL.
typedef struct {
  Type type;
  Attr constant;
} Argument;

// The function of a dataset op takes the state of a reduction, then the components of an element of
// the input dataset, then the values that it captures.
static void dataset_arguments(Op *op, Values args, Argument *passed) {
  int states = op->id == OP_TF_ReduceDataset ? op->results.count : 0;
  Values captured = states ? SUBLIST(op->operands, 1 + states, op->operands.count - 1 - states)
                           : op_group(op, "other_arguments");
  int components = args.count - states - captured.count;
  if (components < 0 || captured.count < 0) return;
  for (int i = 0; i < states; i++)
    if (type_is_tensor(operand_type(op, 1 + i)))
      passed[i].type = tf_common_type(result_type(op, i), operand_type(op, 1 + i));
  for (int i = 0; i < captured.count; i++)
    passed[states + components + i].type = captured.items[i]->type;
  Op *source = tf_skip_identities(op_operand(op, 0))->op;
  Attr shapes = source ? op_attr(source, "output_shapes") : NULL;
  if (!attr_is(shapes, ATTR_ARRAY) || shapes->items.count != components) return;
  for (int i = 0; i < components; i++)
    if (attr_is_dialect(shapes->items.items[i], TF_SHAPE_ATTR))
      passed[states + i].type =
          tf_shape_attr_type(shapes->items.items[i], type_element(args.items[states + i]->type));
}

static Argument *arguments_at(Inferrer *inferrer, Op *op, Values args) {
  Argument *passed = NEW_ARRAY(inferrer->scratch, Argument, args.count);
  Values values = tf_call_arguments(op);
  switch (op->id) {
  case OP_TF_While:
    for (int i = 0; i < args.count && values.count == args.count; i++)
      passed[i].type = loop_variable_type(op, i);
    break;
  case OP_TF_FilterDataset:
  case OP_TF_FlatMapDataset:
  case OP_TF_MapDataset:
  case OP_TF_ParallelMapDataset:
  case OP_TF_ParallelMapDatasetV2:
  case OP_TF_ReduceDataset:
  case OP_TF_TakeWhileDataset: dataset_arguments(op, args, passed); break;
  case OP_TF_XlaReduceWindow:
  case OP_TF_XlaScatter:
  case OP_TF_XlaSelectAndScatter:
  case OP_TF_XlaVariadicReduceV2:
  case OP_TF_XlaVariadicSort:
    FOR_EACH(arg, args) passed[arg->index].type = type_scalar_tensor(type_element(arg->type));
    break;
  default:
    if (values.count != args.count || !branches_of(inferrer->scratch, op).count) break;
    for (int i = 0; i < args.count; i++) {
      Attr fact = fact_of(inferrer, values.items[i]);
      passed[i] = (Argument){values.items[i]->type, attr_is(fact, ATTR_DENSE) ? fact : NULL};
    }
  }
  return passed;
}

void refine_args_from_uses(Inferrer *inferrer, Function *function) {
  Block *entry = func_body(function->node->func);
  if (!entry || !function->node->uses.count || !has_known_callers(function)) return;
  arena_reset(inferrer->scratch);
  Argument *common = NULL;
  function->has_unlike_uses = false;
  FOR_EACH(use, function->node->uses) {
    Argument *passed = arguments_at(inferrer, use.user, entry->args);
    if (!common) common = passed;
    for (int i = 0; i < entry->args.count; i++) {
      Type a = common[i].type, b = passed[i].type;
      function->has_unlike_uses |= a != b;
      common[i].type = a && b ? tf_common_type(a, b) : NULL;
      if (common[i].constant != passed[i].constant) common[i].constant = NULL;
    }
  }
  FOR_EACH(arg, entry->args) {
    refine(inferrer, arg, common[arg->index].type);
    set_fact(inferrer, arg, common[arg->index].constant);
  }
}
