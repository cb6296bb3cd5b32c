// Lowers functions of `tf` ops to what the MLRT interpreter runs. All tensors get one type, and ops
// become kernels that carry their NodeDef.
//
//   %y = tf.Abs(%x) : tensor<2xf32>    =>    %y = tf_mlrt.executeop(%x) {node_def = "..."}
//
// An asynchronous kernel gives futures. Each is awaited where its tensor is first needed, and those
// that nothing needs are awaited before the function returns.
#include "analysis/call_graph.h"
#include "formats/custom_ops/custom_ops.h"
#include "passes/mlrt/kernels.h"
#include "passes/mlrt/mlrt.h"

typedef struct {
  Arena *arena;
  CallGraph calls;
  Type tensor, future;
  PtrMap future_args;  // Arguments of streams that are handed a future of their tensor.
  PtrMap predicate_of; // By a loop's condition.
  PtrMap step_of;      // By a loop's body, to Step.
  int name_clashes;
  Op *func;
  Builder builder;
  PtrMap lowered; // From the function's old values.
} Lowering;

typedef struct {
  Op *cond, *func;
} Step;

static Type lowered_type(const Lowering *lowering, Type type) {
  return type_is_tensor(type) ? lowering->tensor : type;
}

static Types lowered_types(const Lowering *lowering, Types types) {
  Types lowered = {0};
  FOR_EACH(type, types) vec_push(lowering->arena, &lowered, lowered_type(lowering, type));
  return lowered;
}

static Types repeated(Arena *arena, Type type, int count) {
  Types types = {0};
  while (types.count < count) vec_push(arena, &types, type);
  return types;
}

static bool is_pending(const Lowering *lowering, Value *value) {
  return type_is_tensor(value->type) && is_future(mapped(&lowering->lowered, value));
}

static Value *ready_value(Lowering *lowering, Value *value) {
  if (is_pending(lowering, value))
    map_put(&lowering->lowered, value,
            build(&lowering->builder, OP_TF_MLRT_await, VALUES(mapped(&lowering->lowered, value)),
                  lowering->tensor, NO_ATTRS));
  return mapped(&lowering->lowered, value);
}

// `first`, unless it is NULL, and then the values.
static Values ready_values(Lowering *lowering, Value *first, Values values) {
  Values ready = {0};
  if (first) vec_push(lowering->arena, &ready, first);
  FOR_EACH(value, values) vec_push(lowering->arena, &ready, ready_value(lowering, value));
  return ready;
}

static Types result_types(const Lowering *lowering, const Op *op) {
  return lowered_types(lowering, types_of(lowering->arena, op->results));
}

static Types future_types(const Lowering *lowering, const Op *op) {
  return repeated(lowering->arena, lowering->future, op->results.count);
}

// Builds the op that stands for `op`. It may have further results.
static bool emit(Lowering *lowering, const Op *op, OpId id, Values operands, Types results,
                 NamedAttrs attrs) {
  Op *built = build_op(&lowering->builder, id, operands, results, attrs);
  map_values(&lowering->lowered, op->results, SUBLIST(built->results, 0, op->results.count));
  return true;
}

// The same for an op that changes only its kind and its types.
static bool emit_as(Lowering *lowering, const Op *op, OpId id, Types results) {
  NamedAttrs attrs = {0};
  const OpInfo *info = op_info_of(op->context, id);
  FOR_EACH(attr, op->attrs->entries)
    if (id == op->id || attr_decl(info, attr.name)) vec_push(lowering->arena, &attrs, attr);
  return emit(lowering, op, id, ready_values(lowering, NULL, op->operands), results, attrs);
}

// Kernels.

static bool lower_kernel(Lowering *lowering, const Op *op) {
  Attr node_def = node_def_attr(lowering->arena, op);
  if (!node_def) return false;
  Value *device = NULL;
  if (op_has_attr(op, TPU_HOST_ATTR))
    device = build(&lowering->builder, OP_TF_MLRT_TPU_get_tpu_host_device, NO_VALUES,
                   mlrt_type(op->context, TF_MLRT_DEVICE), NO_ATTRS);
  Values operands = ready_values(lowering, device, op->operands);
  if (op->id == OP_TF_BatchFunction)
    return emit(lowering, op, device ? OP_TF_MLRT_batch_function_device : OP_TF_MLRT_batch_function,
                operands, future_types(lowering, op),
                ATTRS({"f", op_attr(op, "f")}, {"node_def", node_def}));

  if (!op_has_attr(op, OP_KEY_ATTR))
    return op_error(op, "has no '" OP_KEY_ATTR "': run tf-mlrt-assign-op-key first");
  NamedAttrs attrs =
      ATTRS({"node_def", node_def}, {"op_key", attr_i32(op->context, op_int(op, OP_KEY_ATTR))});
  if (is_async_kernel(op))
    return emit(lowering, op,
                device ? OP_TF_MLRT_async_executeop_device : OP_TF_MLRT_async_executeop, operands,
                future_types(lowering, op), attrs);
  return emit(lowering, op, device ? OP_TF_MLRT_executeop_device : OP_TF_MLRT_executeop, operands,
              result_types(lowering, op), attrs);
}

static bool lower_constant(Lowering *lowering, const Op *op) {
  Attr proto = tensor_proto_attr(lowering->arena, op);
  return proto && emit(lowering, op, OP_TF_MLRT_constop, NO_VALUES, TYPES(lowering->tensor),
                       ATTRS({"tensor_proto", proto}));
}

static bool lower_tpu_program(Lowering *lowering, const Op *op) {
  Types types = future_types(lowering, op);
  types.items[0] = lowering->tensor;
  return emit_as(lowering, op, OP_TF_MLRT_TPU_compile_and_execute, types);
}

// Control flow.

static Op *build_call(Builder *builder, const Op *callee, Values args, Types results) {
  return build_op(builder, OP_FUNC_call, args, results, ATTRS({"callee", symbol_ref(callee)}));
}

static Value *build_predicate(Builder *builder, Value *tensor) {
  return build(builder, OP_TF_MLRT_predicate, VALUES(tensor),
               type_of_dtype(builder->context, DT_BOOL), NO_ATTRS);
}

static Value *call_predicate(Builder *builder, const Op *predicate, Values args) {
  return op_result(build_call(builder, predicate, args, func_type(predicate)->results), 0);
}

// A function that takes what `wrapped` does, and a builder in it.
static Op *create_wrapper(Lowering *lowering, const Op *wrapped, const char *suffix,
                          Builder *builder) {
  Types inputs = lowered_types(lowering, func_type(wrapped)->inputs);
  Op *func = create_func_after(lowering->arena, lowering->func, wrapped, suffix, inputs,
                               &lowering->name_clashes);
  symbol_set_public(func, symbol_is_public(wrapped));
  *builder = builder_at_end(func_body(func), func->loc);
  return func;
}

// Gives the condition's result as an i1.
static Op *predicate_for(Lowering *lowering, Op *cond) {
  Op *func = map_get(&lowering->predicate_of, cond);
  if (func) return func;
  Builder builder;
  func = create_wrapper(lowering, cond, "/tf_mlrt_predicate", &builder);
  Op *call = build_call(&builder, cond, func_body(func)->args, TYPES(lowering->tensor));
  build_return(&builder, VALUES(build_predicate(&builder, op_result(call, 0))));
  func_update_type(func);
  map_put(&lowering->predicate_of, cond, func);
  return func;
}

// Runs the body, and then the condition on its results.
static Op *step_for(Lowering *lowering, Op *body, Op *cond) {
  Step *step = map_get(&lowering->step_of, body);
  if (step && step->cond == cond) return step->func;
  Op *predicate = predicate_for(lowering, cond);
  Builder builder;
  Op *func = create_wrapper(lowering, body, "/tf_mlrt_body", &builder);
  Values results = {0};
  vec_extend(lowering->arena, &results,
             build_call(&builder, body, func_body(func)->args, func_type(func)->inputs)->results);
  vec_push(lowering->arena, &results, call_predicate(&builder, predicate, results));
  build_return(&builder, results);
  func_update_type(func);
  step = NEW(lowering->arena, Step);
  *step = (Step){cond, func};
  map_put(&lowering->step_of, body, step);
  return func;
}

static bool lower_while(Lowering *lowering, const Op *op) {
  Op *cond = op_callee(op, "cond"), *body = op_callee(op, "body");
  if (!cond || !body) return op_error(op, "refers to a function that does not exist");
  Op *step = step_for(lowering, body, cond);
  Value *first = call_predicate(&lowering->builder, predicate_for(lowering, cond),
                                ready_values(lowering, NULL, op->operands));
  return emit(lowering, op, OP_MLRT_while, ready_values(lowering, first, op->operands),
              func_type(step)->results, ATTRS({"body_fn", symbol_ref(step)}));
}

static bool lower_branch(Lowering *lowering, const Op *op) {
  Value *tensor = ready_value(lowering, op_operand(op, 0));
  if (op->id == OP_TF_If) {
    Value *cond = build_predicate(&lowering->builder, tensor);
    return emit(lowering, op, OP_MLRT_cond, ready_values(lowering, cond, tf_call_arguments(op)),
                result_types(lowering, op),
                ATTRS({"a_true_fn", op_attr(op, "then_branch")},
                      {"b_false_fn", op_attr(op, "else_branch")}));
  }
  Value *index = build(&lowering->builder, OP_TF_MLRT_tensor_to_int32, VALUES(tensor),
                       type_of_dtype(op->context, DT_I32), NO_ATTRS);
  return emit(lowering, op, OP_MLRT_case, ready_values(lowering, index, tf_call_arguments(op)),
              result_types(lowering, op), ATTRS({"branches", op_attr(op, "branches")}));
}

// Streams.

// A stream that only this op starts does the waiting for its arguments itself.
static bool lower_async(Lowering *lowering, const Op *op) {
  const CallNode *callee = call_node(&lowering->calls, op_callee(op, "callee"));
  bool may_wait = callee && callee->uses.count == 1 && !callee->is_recursive &&
                  !symbol_is_public(callee->func) && func_body(callee->func);
  Values args = {0};
  for (int i = 0; i < op->operands.count; i++) {
    Value *arg = op_operand(op, i);
    if (may_wait && is_pending(lowering, arg))
      map_add(&lowering->future_args, block_arg(func_body(callee->func), i));
    else
      ready_value(lowering, arg);
    vec_push(lowering->arena, &args, mapped(&lowering->lowered, arg));
  }
  return emit(lowering, op, op->id, args, result_types(lowering, op), op->attrs->entries);
}

static bool lower_promise(Lowering *lowering, const Op *op) {
  Value *promise = ready_value(lowering, op_operand(op, 0));
  Value *value = mapped(&lowering->lowered, op_operand(op, 1));
  return emit(lowering, op, is_future(value) ? OP_TF_MLRT_promise_future : OP_TF_MLRT_promise,
              VALUES(promise, value), NO_TYPES, NO_ATTRS);
}

static bool lower_op(Lowering *lowering, const Op *op) {
  Types types = result_types(lowering, op);
  switch (op->id) {
  case OP_TF_Const: return lower_constant(lowering, op);
  case OP_TF_BatchFunction: return lower_kernel(lowering, op);
  case OP_TF_If:
  case OP_TF_Case: return lower_branch(lowering, op);
  case OP_TF_While: return lower_while(lowering, op);
  case OP_TF_PartitionedCall:
  case OP_TF_StatefulPartitionedCall:
  case OP_TF_LegacyCall:
    return emit(lowering, op, OP_FUNC_call, ready_values(lowering, NULL, op->operands), types,
                ATTRS({"callee", op_attr(op, "f")}));
  case OP_TF__TfrtGetResource: return emit_as(lowering, op, OP_TF_MLRT_get_resource, types);
  case OP_TF__TfrtSetResource: return emit_as(lowering, op, OP_TF_MLRT_set_resource, types);
  case OP_TF_IfrtRestoreVariableOp:
    return emit_as(lowering, op, OP_TF_MLRT_ifrt_restore_variable, types);
  case OP_TF_TPUCompileMlirAndExecute:
    return op_error(op, "must go through pre-parallel-tf-to-mlrt first");
  case OP_MLRT_async: return lower_async(lowering, op);
  case OP_TF_MLRT_tf_promise: return lower_promise(lowering, op);
  case OP_TF_MLRT_tf_await: return emit_as(lowering, op, OP_TF_MLRT_await, types);
  case OP_TF_MLRT_tf_map_fn: return emit_as(lowering, op, OP_TF_MLRT_map_fn, types);
  case OP_TF_MLRT_tf_async_while: return emit_as(lowering, op, OP_TF_MLRT_async_while, types);
  case OP_TF_MLRT_tf_ifrt_load_variable:
    return emit_as(lowering, op, OP_TF_MLRT_ifrt_load_variable, future_types(lowering, op));
  case OP_TF_MLRT_tf_tpu_compile_and_execute: return lower_tpu_program(lowering, op);
  default: break;
  }
  if (runs_as_kernel(op)) return lower_kernel(lowering, op);
  if (op_in_dialect(op, "func") || op_in_dialect(op, "mlrt") || op_in_dialect(op, "tf_mlrt") ||
      op_in_dialect(op, "tf_mlrt_tpu"))
    return emit_as(lowering, op, op->id, types);
  return op_error(op, "cannot be lowered to MLRT%s%s",
                  op->regions.count ? ": its regions must become functions first" : "",
                  custom_op_note(op));
}

static void await_unused_futures(Arena *arena, Block *block) {
  Values unused = {0};
  FOR_EACH(arg, block->args)
    if (is_future(arg) && !arg->uses) vec_push(arena, &unused, arg);
  FOR_OPS(op, block)
    FOR_EACH(result, op->results)
      if (is_future(result) && !result->uses) vec_push(arena, &unused, result);
  Builder builder = builder_before(block->last);
  if (unused.count) build_op(&builder, OP_MLRT_await_all_control, unused, NO_TYPES, NO_ATTRS);
}

static bool lower_function(Lowering *lowering, Op *func) {
  Type type = func_type(func);
  Types inputs = lowered_types(lowering, type->inputs);
  Block *old = func_body(func);
  if (old) {
    if (old->next) return op_error(func, "cannot be lowered to MLRT, as it has several blocks");
    FOR_EACH(arg, old->args)
      if (map_has(&lowering->future_args, arg)) inputs.items[arg->index] = lowering->future;
    Block *block = region_add_block(func->context, op_region(func, 0), inputs);
    lowering->func = func;
    map_values(&lowering->lowered, old->args, block->args);
    FOR_OPS(op, old) {
      lowering->builder = builder_at_end(block, op->loc);
      if (!lower_op(lowering, op)) return false;
    }
    block_erase(old);
    await_unused_futures(lowering->arena, block);
  }
  func_set_type(func, inputs, lowered_types(lowering, type->results));
  return true;
}

static bool lower_module(PassRun *run) {
  Arena *arena = run->scratch;
  Lowering lowering = {
      .arena = arena,
      .calls = call_graph_of(arena, run->op),
      .tensor = mlrt_type(run->context, TF_MLRT_TENSOR),
      .future = mlrt_type(run->context, MLRT_FUTURE),
      .future_args = {.arena = arena},
      .predicate_of = {.arena = arena},
      .step_of = {.arena = arena},
      .lowered = {.arena = arena},
  };
  FOR_EACH(node, lowering.calls.nodes)
    if (!lower_function(&lowering, node->func)) return false;
  return true;
}

const Pass tf_to_mlrt_pass = {
    .name = "tf-to-mlrt",
    .summary = "Lower tf ops to the kernels and control flow of the MLRT interpreter",
    .anchor = ON_MODULES,
    .run = lower_module,
};
