// Lowers functions of `tf` ops to TFRT's dataflow. All tensors get one type, and each function
// takes and gives a chain, which the ops with side effects pass on in the order that those need.
//
//   %y = "tf.ReadVariableOp"(%v)
//     =>    %next, %y = tfrt_fallback_async.executeop.seq(%chain) key(0) ...
//     "tf.ReadVariableOp"(%v)
#include "analysis/dataflow.h"
#include "analysis/functions.h"
#include "analysis/side_effects.h"
#include "dialects/tf/device_name.h"
#include "dialects/tf/node_def.h"
#include "dialects/tf_type/attrs.h"
#include "formats/custom_ops/custom_ops.h"
#include "passes/mlrt/kernels.h"
#include "passes/mlrt/streams.h"
#include "passes/tfrt/tfrt.h"

typedef struct {
  PassRun *run;
  Arena *arena;
  const SideEffects *effects;
  Type chain, tensor, handle;
  PtrMap unordered_loops;
  PtrMap predicate_of; // By a loop's condition.
  PtrMap step_of;      // By the names of a loop's functions, and its parallel iterations.
  int name_clashes;
  Builder kernels; // In _tfrt_fallback_init.
  Value *last_kernel;
  int64_t key_count;

  Op *func;
  int64_t default_cost;
  Builder builder;
  PtrMap lowered;   // From the function's old values.
  PtrMap chains_of; // From an old op to Values: the chains that follow its effects.
} Lowering;

// `first`, unless it is NULL, and then `count` times `type`.
static Types types_after(const Lowering *lowering, Type first, Type type, int count) {
  Types types = {0};
  if (first) vec_push(lowering->arena, &types, first);
  for (int i = 0; i < count; i++) vec_push(lowering->arena, &types, type);
  return types;
}

static Types chain_and_tensors(const Lowering *lowering, int count) {
  return types_after(lowering, lowering->chain, lowering->tensor, count);
}

static Values operands_after(const Lowering *lowering, Values first, Values old) {
  Values operands = {0};
  vec_extend(lowering->arena, &operands, first);
  FOR_EACH(value, old) vec_push(lowering->arena, &operands, mapped(&lowering->lowered, value));
  return operands;
}

static void map_results(Lowering *lowering, const Op *op, Values results) {
  map_values(&lowering->lowered, op->results,
             SUBLIST(results, results.count - op->results.count, op->results.count));
}

// Chains.

// A return waits for each effect that nothing else does.
static Ops awaited_ops(const Lowering *lowering, const Op *op) {
  if (op->next) return effect_predecessors(lowering->effects, op);
  Ops sinks = {0};
  FOR_EACH(earlier, body_ops(lowering->arena, op->block))
    if (!effect_successors(lowering->effects, earlier).count)
      vec_push(lowering->arena, &sinks, earlier);
  return sinks;
}

static Values awaited_chains(const Lowering *lowering, const Op *op) {
  Values chains = {0};
  PtrMap seen = {.arena = lowering->arena};
  FOR_EACH(earlier, awaited_ops(lowering, op)) {
    const Values *theirs = map_get(&lowering->chains_of, earlier);
    FOR_EACH(chain, theirs ? *theirs : NO_VALUES)
      if (map_add(&seen, chain)) vec_push(lowering->arena, &chains, chain);
  }
  return chains;
}

static Value *merge(Lowering *lowering, Values values) {
  if (!values.count) return block_arg(lowering->builder.block, 0);
  if (values.count == 1 && is_chain(values.items[0])) return values.items[0];
  return build(&lowering->builder, OP_TFRT_merge_chains, values, lowering->chain, NO_ATTRS);
}

static Value *chain_before(Lowering *lowering, const Op *op) {
  return merge(lowering, awaited_chains(lowering, op));
}

static void set_chains(Lowering *lowering, const Op *op, Values chains) {
  Values *kept = NEW(lowering->arena, Values);
  vec_extend(lowering->arena, kept, chains);
  map_put(&lowering->chains_of, op, kept);
}

// The ops on a tensor array are ordered by its flow.
static bool is_tensor_array_op(const Op *op) {
  return str_starts_with(str(op_name(op)), "tf.TensorArray") && op->id != OP_TF_TensorArrayCloseV3;
}

static bool needs_chain(const Lowering *lowering, const Op *op) {
  return has_effects(lowering->effects, op) && !is_tensor_array_op(op) &&
         !map_has(&lowering->unordered_loops, op);
}

static void find_unordered_loops(Lowering *lowering) {
  PtrMap ordered = {.arena = lowering->arena};
  FOR_EACH(func, funcs_callees_first(lowering->arena, lowering->run->op))
    FOR_NESTED_OPS(op, func) {
      bool is_unordered = op->id == OP_TF_While;
      FOR_EACH(callee, tf_callees(lowering->arena, op))
        is_unordered &= func_body(callee) && !map_has(&ordered, callee);
      if (is_unordered) map_add(&lowering->unordered_loops, op);
      if (op->next && needs_chain(lowering, op)) map_add(&ordered, func);
    }
}

// Builds an op that gives a chain and then `op`'s results.
static bool emit_chained(Lowering *lowering, const Op *op, OpId id, Values operands,
                         NamedAttrs attrs) {
  Op *built = build_op(&lowering->builder, id, operands,
                       chain_and_tensors(lowering, op->results.count), attrs);
  if (needs_chain(lowering, op)) set_chains(lowering, op, VALUES(op_result(built, 0)));
  map_results(lowering, op, built->results);
  return true;
}

// The chain also waits for what nothing else uses.
static bool lower_return(Lowering *lowering, const Op *op) {
  Builder *builder = &lowering->builder;
  Values results = operands_after(lowering, NO_VALUES, op->operands),
         sinks = awaited_chains(lowering, op);
  if (!sinks.count) vec_push(lowering->arena, &sinks, block_arg(builder->block, 0));
  PtrMap returned = {.arena = lowering->arena};
  FOR_EACH(value, values_joined(lowering->arena, results, sinks)) map_add(&returned, value);
  Values awaited = {0};
  FOR_OPS(lowered, builder->block)
    FOR_EACH(result, lowered->results)
      if (!result->uses && !map_has(&returned, result)) vec_push(lowering->arena, &awaited, result);
  Value *chain = merge(lowering, values_joined(lowering->arena, awaited, sinks));
  build_op(builder, OP_TFRT_return, values_joined(lowering->arena, VALUES(chain), results),
           NO_TYPES, NO_ATTRS);
  return true;
}

// Kernels.

// The plain attributes, and those that name functions.
static void kernel_attrs(Arena *arena, const Op *op, Attr *plain, Attr *functions) {
  NamedAttrs values = {0}, names = {0};
  FOR_EACH(attr, node_attrs(arena, op)) {
    Attr ref =
        attr_is_dialect(attr.value, TF_FUNC_ATTR) ? tf_func_attr_symbol(attr.value) : attr.value;
    if (attr_is(ref, ATTR_SYMBOL))
      vec_push(arena, &names,
               (NamedAttr){attr.name, attr_str(op->context, library_name(op, ref->text))});
    else if (strcmp(attr.name, "_output_shapes") != 0)
      vec_push(arena, &values, (NamedAttr){attr.name, attr_to_corert(arena, attr.value)});
  }
  *plain = attr_dict(op->context, values);
  *functions = names.count ? attr_dict(op->context, names) : NULL;
}

static Values convert_tensors(Lowering *lowering, const Op *op, Values tensors, Type type) {
  OpId id = type == lowering->handle
                ? OP_TFRT_FALLBACK_ASYNC_fallback_tensor_to_corert_tensorhandle
                : OP_TFRT_FALLBACK_ASYNC_corert_tensorhandle_to_fallback_tensor;
  Values converted = {0};
  FOR_EACH(tensor, tensors)
    vec_push(lowering->arena, &converted,
             build(&lowering->builder, id, VALUES(tensor), type,
                   ATTRS({"device", device_or_default(op)})));
  return converted;
}

static bool runs_by_name(const Lowering *lowering, const Op *op) {
  bool selects_cores = option_flag(lowering->run, "target-tpurt") &&
                       option_flag(lowering->run, "tpu-use-core-selector");
  return device_has_type(tf_device(op), "GPU") ||
         (device_has_type(tf_device(op), "TPU") && selects_cores);
}

static bool lower_kernel(Lowering *lowering, const Op *op) {
  Arena *arena = lowering->arena;
  Context *context = op->context;
  Builder *builder = &lowering->builder;
  Attr plain, functions;
  kernel_attrs(arena, op, &plain, &functions);
  NamedAttrs attrs = {0};
  vec_extend(arena, &attrs,
             ATTRS({"op_name", attr_string(context, op_name(op))}, {"op_attrs", plain},
                   {"op_func_attrs", functions}));
  bool is_ordered = needs_chain(lowering, op), is_by_name = runs_by_name(lowering, op);
  Values operands = {0}, args = operands_after(lowering, NO_VALUES, op->operands);
  OpId id;
  if (is_by_name) {
    id = is_ordered ? OP_CORERT_executeop_seq : OP_CORERT_executeop;
    vec_push(arena, &operands,
             build(builder, OP_CORERT_get_op_handler, VALUES(block_arg(builder->block, 0)),
                   mlrt_type(context, CORERT_HANDLER),
                   ATTRS({"op_handler_name", device_or_default(op)})));
    args = convert_tensors(lowering, op, args, lowering->handle);
  } else {
    id = is_ordered ? OP_TFRT_FALLBACK_ASYNC_executeop_seq : OP_TFRT_FALLBACK_ASYNC_executeop;
    vec_extend(arena, &attrs,
               ATTRS({"op_key", attr_i64(context, lowering->key_count++)},
                     {"device", device_or_default(op)}));
    lowering->last_kernel = build(&lowering->kernels, OP_TFRT_FALLBACK_ASYNC_createop,
                                  VALUES(lowering->last_kernel), lowering->chain, attrs);
    op_set_attr(lowering->last_kernel->op, "num_args", attr_i64(context, args.count));
    vec_push(arena, &attrs,
             (NamedAttr){TFRT_COST_ATTR, attr_i64(context, op_cost(op, lowering->default_cost))});
  }
  if (is_ordered) vec_push(arena, &operands, chain_before(lowering, op));
  Op *kernel =
      build_op(builder, id, values_joined(arena, operands, args),
               types_after(lowering, is_ordered ? lowering->chain : NULL,
                           is_by_name ? lowering->handle : lowering->tensor, op->results.count),
               attrs);
  if (is_ordered) set_chains(lowering, op, VALUES(op_result(kernel, 0)));
  Values results = op_group(kernel, "results");
  map_results(lowering, op,
              is_by_name ? convert_tensors(lowering, op, results, lowering->tensor) : results);
  return true;
}

static bool emit_tensor(Lowering *lowering, const Op *op, OpId id, NamedAttrs attrs) {
  map_results(lowering, op,
              VALUES(build(&lowering->builder, id, NO_VALUES, lowering->tensor, attrs)));
  return true;
}

static bool lower_constant(Lowering *lowering, const Op *op) {
  Attr value = op_attr(op, "value");
  if (runs_by_name(lowering, op)) return lower_kernel(lowering, op);
  if (value->kind == ATTR_DENSE && type_element(value->type)->kind != TYPE_DIALECT)
    return emit_tensor(lowering, op, OP_TFRT_FALLBACK_ASYNC_const_dense_tensor,
                       ATTRS({"value", value}));
  if (value->kind == ATTR_DENSE && dense_dtype(value) == DT_STRING) {
    Attrs strings = {0};
    for (int64_t i = 0; i < min_int(dense_count(value), value->is_splat ? 1 : INT64_MAX); i++)
      vec_push(lowering->arena, &strings, attr_str(op->context, dense_string(value, i)));
    return emit_tensor(lowering, op, OP_TFRT_FALLBACK_ASYNC_const_string_tensor,
                       ATTRS({"shape", attr_int_array(op->context, value->type->dims)},
                             {"value", attr_array(op->context, strings)}));
  }
  Attr proto = tensor_proto_attr(lowering->arena, op);
  return proto && emit_tensor(lowering, op, OP_TFRT_FALLBACK_ASYNC_const_tensor_proto,
                              ATTRS({"tensor_proto", proto}));
}

static bool lower_batch_function(Lowering *lowering, const Op *op) {
  Attr plain, functions;
  kernel_attrs(lowering->arena, op, &plain, &functions);
  Op *built = build_op(
      &lowering->builder, OP_TFRT_FALLBACK_ASYNC_batch_function,
      operands_after(lowering, NO_VALUES, op->operands),
      types_after(lowering, NULL, lowering->tensor, op->results.count),
      ATTRS({"device", device_or_default(op)}, {"f", op_attr(op, "f")}, {"op_attrs", plain}));
  map_results(lowering, op, built->results);
  return true;
}

// Control flow.

static Op *build_call(Builder *builder, const Op *callee, Values args, Types results) {
  return build_op(builder, OP_TFRT_call, args, results, ATTRS({"callee", symbol_ref(callee)}));
}

static Value *build_predicate(Builder *builder, Value *tensor) {
  return build(builder, OP_TFRT_FALLBACK_ASYNC_predicate, VALUES(tensor),
               type_of_dtype(builder->context, DT_BOOL), NO_ATTRS);
}

// A function that takes the loop's chain and variables, and a builder in it.
static Op *create_wrapper(Lowering *lowering, const Op *loop, const Op *wrapped, const char *suffix,
                          Builder *builder) {
  Op *func =
      create_func_after(lowering->arena, lowering->func, wrapped, suffix,
                        chain_and_tensors(lowering, loop->operands.count), &lowering->name_clashes);
  symbol_set_public(func, true);
  *builder = builder_at_end(func_body(func), func->loc);
  return func;
}

static void end_wrapper(Builder *builder, Op *func, Values results, Arena *arena) {
  build_op(builder, OP_TFRT_return, results, NO_TYPES, NO_ATTRS);
  func_set_type(func, func_type(func)->inputs, types_of(arena, results));
}

// Gives a chain and the condition's result as an i1.
static Op *predicate_for(Lowering *lowering, const Op *loop, const Op *cond) {
  Op *func = map_get(&lowering->predicate_of, cond);
  if (func) return func;
  Builder builder;
  func = create_wrapper(lowering, loop, cond, "/tfrt_predicate", &builder);
  Op *call = build_call(&builder, cond, func_body(func)->args, chain_and_tensors(lowering, 1));
  end_wrapper(&builder, func,
              VALUES(op_result(call, 0), build_predicate(&builder, op_result(call, 1))),
              lowering->arena);
  map_put(&lowering->predicate_of, cond, func);
  return func;
}

// Runs the body, and then the condition on its results.
static Op *step_for(Lowering *lowering, const Op *loop, const Op *predicate, Attr iterations) {
  Arena *arena = lowering->arena;
  Attr key = attr_array(loop->context,
                        ATTR_LIST(op_attr(loop, "cond"), op_attr(loop, "body"), iterations));
  Op *func = map_get(&lowering->step_of, key), *body = op_callee(loop, "body");
  if (func) return func;
  Builder builder;
  func = create_wrapper(lowering, loop, body,
                        format(arena, "/tfrt_body_%lld", (long long)iterations->integer), &builder);
  Values results = {0};
  vec_extend(arena, &results,
             build_call(&builder, body, func_body(func)->args, func_type(func)->inputs)->results);
  Op *next = build_call(&builder, predicate, results, func_type(predicate)->results);
  results.items[0] = op_result(next, 0);
  vec_push(arena, &results, op_result(next, 1));
  end_wrapper(&builder, func, results, arena);
  map_put(&lowering->step_of, key, func);
  return func;
}

static bool lower_while(Lowering *lowering, const Op *op) {
  const Op *cond = op_callee(op, "cond");
  if (!cond || !op_callee(op, "body"))
    return op_error(op, "refers to a function that does not exist");
  bool overlaps = option_flag(lowering->run, "enable-while-parallel-iterations");
  Attr iterations = attr_i64(op->context, overlaps ? op_int(op, "parallel_iterations") : 1);
  const Op *predicate = predicate_for(lowering, op, cond),
           *step = step_for(lowering, op, predicate, iterations);
  Op *first = build_call(&lowering->builder, predicate,
                         operands_after(lowering, VALUES(chain_before(lowering, op)), op->operands),
                         func_type(predicate)->results);
  return emit_chained(
      lowering, op, OP_TFRT_while,
      operands_after(lowering, VALUES(op_result(first, 1), op_result(first, 0)), op->operands),
      ATTRS({"body_fn", symbol_ref(step)}, {"parallel_iterations", iterations}));
}

static bool lower_branch(Lowering *lowering, const Op *op) {
  Value *chain = chain_before(lowering, op),
        *selector = mapped(&lowering->lowered, op_operand(op, 0));
  if (op->id == OP_TF_If)
    return emit_chained(lowering, op, OP_TFRT_cond,
                        operands_after(lowering,
                                       VALUES(build_predicate(&lowering->builder, selector), chain),
                                       tf_call_arguments(op)),
                        ATTRS({"a_true_fn", op_attr(op, "then_branch")},
                              {"b_false_fn", op_attr(op, "else_branch")}));
  Value *index = build(&lowering->builder, OP_CORERT_tensorhandle_to_int32,
                       convert_tensors(lowering, op, VALUES(selector), lowering->handle),
                       type_of_dtype(op->context, DT_I32), NO_ATTRS);
  return emit_chained(lowering, op, OP_TFRT_case,
                      operands_after(lowering, VALUES(index, chain), tf_call_arguments(op)),
                      ATTRS({"branches", op_attr(op, "branches")}));
}

static bool lower_op(Lowering *lowering, const Op *op) {
  set_chains(lowering, op, awaited_chains(lowering, op));
  switch (op->id) {
  case OP_FUNC_return: return lower_return(lowering, op);
  case OP_TF_Const: return lower_constant(lowering, op);
  case OP_TF_BatchFunction: return lower_batch_function(lowering, op);
  case OP_TF_If:
  case OP_TF_Case: return lower_branch(lowering, op);
  case OP_TF_While: return lower_while(lowering, op);
  case OP_FUNC_call:
  case OP_TF_PartitionedCall:
  case OP_TF_StatefulPartitionedCall:
  case OP_TF_LegacyCall:
    return emit_chained(lowering, op, OP_TFRT_call,
                        operands_after(lowering, VALUES(chain_before(lowering, op)), op->operands),
                        ATTRS({"callee", op_attr(op, op->id == OP_FUNC_call ? "callee" : "f")}));
  case OP_TF__TfrtGetResource:
    return emit_chained(
        lowering, op, OP_TFRT_FALLBACK_ASYNC_get_resource,
        VALUES(build(&lowering->builder, OP_TFRT_new_chain, NO_VALUES, lowering->chain, NO_ATTRS)),
        ATTRS({"device", device_or_default(op)}, {"indices", op_attr(op, "indices")}));
  case OP_TF__TfrtSetResource:
    return emit_chained(lowering, op, OP_TFRT_FALLBACK_ASYNC_set_resource,
                        operands_after(lowering, VALUES(chain_before(lowering, op)), op->operands),
                        ATTRS({"device", device_or_default(op)}, {"index", op_attr(op, "index")}));
  default: break;
  }
  if (runs_as_kernel(op)) return lower_kernel(lowering, op);
  return op_error(op, "cannot be lowered to TFRT%s%s",
                  op->regions.count ? ": its regions must become functions first" : "",
                  custom_op_note(op));
}

// Functions.

static Attrs after_chain(Arena *arena, const Op *func, int count,
                         Attr (*attrs_of)(const Op *, int)) {
  Attrs dicts = {0};
  vec_push(arena, &dicts, func->context->empty_dict);
  for (int i = 0; i < count; i++) vec_push(arena, &dicts, attrs_of(func, i));
  return dicts;
}

static bool check_function(const Op *func) {
  Types lists[] = {func_type(func)->inputs, func_type(func)->results};
  for (int i = 0; i < COUNT_OF(lists); i++)
    FOR_EACH(type, lists[i])
      if (!type_is_tensor(type) || tf_is_ref(type))
        return op_report(func, SEVERITY_ERROR,
                         "failed to legalize operation 'func.func' that was explicitly marked "
                         "illegal: TFRT has no type for '%s'",
                         type_text(type));
  return !func_body(func) || func_return(func) ||
         op_error(func, "cannot be lowered to TFRT, as it has several blocks");
}

static bool lower_function(Lowering *lowering, Op *func) {
  if (!check_function(func)) return false;
  Type type = func_type(func);
  Types inputs = chain_and_tensors(lowering, type->inputs.count);
  Block *old = func_body(func);
  if (old) {
    Block *block = region_add_block(func->context, op_region(func, 0), inputs);
    lowering->func = func;
    lowering->default_cost = default_op_cost(old);
    map_values(&lowering->lowered, old->args, SUBLIST(block->args, 1, old->args.count));
    FOR_OPS(op, old) {
      lowering->builder = builder_at_end(block, op->loc);
      if (!lower_op(lowering, op)) return false;
    }
    block_erase(old);
  }
  Attrs args = after_chain(lowering->arena, func, type->inputs.count, func_arg_attrs);
  Attrs results = after_chain(lowering->arena, func, type->results.count, func_result_attrs);
  func_set_type(func, inputs, chain_and_tensors(lowering, type->results.count));
  func_set_all_arg_attrs(func, args);
  func_set_all_result_attrs(func, results);
  if (symbol_is_public(func) && !op_has_attr(func, COST_THRESHOLD_ATTR))
    op_set_attr(func, TFRT_SIGNATURE_ATTR, attr_type(type));
  return true;
}

static bool lower_module(PassRun *run) {
  Arena *arena = run->scratch;
  Context *context = run->context;
  if (op_has_attr(run->op, "tf_saved_model.semantics"))
    return op_error(run->op, "must go through tfrt-lower-tf-savedmodel first");
  PtrMap empty = {.arena = arena};
  Lowering lowering = {run,
                       arena,
                       side_effects_analyze(arena, run->op),
                       mlrt_type(context, TFRT_CHAIN),
                       mlrt_type(context, FALLBACK_TENSOR),
                       mlrt_type(context, CORERT_TENSOR),
                       .unordered_loops = empty,
                       .predicate_of = empty,
                       .step_of = empty,
                       .lowered = empty,
                       .chains_of = empty};
  find_unordered_loops(&lowering);
  Ops funcs = module_funcs(arena, run->op);
  Op *init = func_create(context, NULL, str("_tfrt_fallback_init"), TYPES(lowering.chain),
                         TYPES(lowering.chain));
  symbol_insert(run->op, init, op_body(run->op, 0)->first);
  symbol_set_public(init, true);
  lowering.kernels = builder_at_end(func_body(init), NULL);
  lowering.last_kernel = block_arg(func_body(init), 0);
  FOR_EACH(func, funcs)
    if (!lower_function(&lowering, func)) return false;
  build_op(&lowering.kernels, OP_TFRT_return, VALUES(lowering.last_kernel), NO_TYPES, NO_ATTRS);
  op_set_attr(run->op, COST_THRESHOLD_ATTR,
              attr_i64(context, option_int(run, "tfrt-cost-threshold")));
  op_set_attr(run->op, "tfrt.merge_inter_dependent_streams",
              attr_bool(context, option_flag(run, "tfrt-merge-inter-dependent-streams")));
  return true;
}

const Pass tf_to_tfrt_pass = {
    .name = "tf-to-tfrt",
    .summary = "Lower tf ops to the kernels, chains and control flow of TFRT",
    .anchor = ON_MODULES,
    .options = PASS_OPTIONS(
        {"target-tpurt", OPTION_FLAG, NULL, "The runtime has a handler for TPUs", NULL},
        {"tpu-use-core-selector", OPTION_FLAG, "true", "That handler runs a TPU's ops by name",
         NULL},
        {"enable-while-parallel-iterations", OPTION_FLAG, NULL,
         "Let the iterations of loops overlap", NULL},
        {"tfrt-cost-threshold", OPTION_INT, "1", "The least cost that earns a stream of its own",
         NULL},
        {"tfrt-merge-inter-dependent-streams", OPTION_FLAG, NULL, "Tell the runtime to merge those",
         NULL}),
    .run = lower_module,
};
