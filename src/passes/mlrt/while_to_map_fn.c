// Finds the loops that tf.map_fn builds, whose iterations each fill one element of some lists, and
// lets those iterations run at once.
//
//   %list = tf.TensorListReserve(%shape, %n)
//   tf.While(0, 0, %list, %x)    =>    tf_mlrt.tf_map_fn(%n, %list, %x) {body_fn = @element}
#include "analysis/dataflow.h"
#include "analysis/functions.h"
#include "passes/mlrt/loops.h"
#include "passes/tf/control_flow/editing.h"

// The loop's variables by their roles.
typedef struct {
  Ints counters; // The iteration's number, and then the element's index.
  Ints lists, invariants;
  Ops writes; // One for each list.
} Roles;

static bool is_constant(Value *value, int64_t expected) {
  int64_t actual;
  return value_int(tf_skip_identities(value), &actual) && actual == expected;
}

static bool is_counter(const Loop *loop, int index) {
  Op *add = tf_skip_identities(loop->next.items[index])->op;
  return (op_is(add, OP_TF_AddV2) || op_is(add, OP_TF_Add)) &&
         tf_skip_identities(op_operand(add, 0)) == loop->args.items[index] &&
         is_constant(op_operand(add, 1), 1) && is_constant(op_operand(loop->op, index), 0);
}

// The one op that uses the value, past any identities.
static Op *consumer_of(Value *value) {
  Op *user = sole_user(value);
  while (op_is(user, OP_TF_Identity)) user = sole_user(op_result(user, 0));
  return user;
}

static Value *written_list(const Op *write) {
  return op_named(write, write->id == OP_TF_TensorListSetItem ? "input_handle" : "flow_in");
}

// The op that sets an element of the variable, if the body does nothing else with it.
static Op *write_to(const Loop *loop, int index) {
  Value *arg = loop->args.items[index];
  Op *write = tf_skip_identities(loop->next.items[index])->op;
  if (!op_is(write, OP_TF_TensorListSetItem) && !op_is(write, OP_TF_TensorArrayWriteV3))
    return NULL;
  bool is_alone =
      consumer_of(arg) == write && consumer_of(op_result(write, 0)) == write->block->last;
  return is_alone && tf_skip_identities(written_list(write)) == arg ? write : NULL;
}

static bool find_roles(Arena *arena, const Loop *loop, Roles *roles) {
  *roles = (Roles){0};
  for (int i = 0; i < loop->args.count; i++) {
    Op *write = write_to(loop, i);
    if (is_invariant(loop, i)) {
      vec_push(arena, &roles->invariants, i);
    } else if (write) {
      vec_push(arena, &roles->lists, i);
      vec_push(arena, &roles->writes, write);
    } else if (is_counter(loop, i) && !op_result(loop->op, i)->uses) {
      vec_push(arena, &roles->counters, i);
    } else {
      return false;
    }
  }
  if (roles->counters.count != 2 || !roles->lists.count) return false;
  FOR_EACH(write, roles->writes) {
    Value *index = tf_skip_identities(op_named(write, "index"));
    if (index->op || !ints_contain(roles->counters, index->index)) return false;
  }
  int array_writes = 0;
  FOR_OPS(op, func_body(loop->body)) array_writes += op->id == OP_TF_TensorArrayWriteV3;
  FOR_EACH(write, roles->writes) array_writes -= write->id == OP_TF_TensorArrayWriteV3;
  return !array_writes;
}

static Value *reserved_size(Value *list) {
  Op *producer = tf_skip_identities(list)->op;
  if (op_is(producer, OP_TF_TensorListReserve)) return op_named(producer, "num_elements");
  return op_is(producer, OP_TF_TensorArrayV3) ? op_named(producer, "size") : NULL;
}

// The n of a test `counter < n` in the condition, as a constant or as the loop's operand.
static Value *bound_of(const Loop *loop, const Roles *roles, Value *test) {
  Op *less = defined_by(tf_skip_identities(test), OP_TF_Less);
  if (!less) return NULL;
  Value *counter = tf_skip_identities(op_operand(less, 0));
  Value *bound = tf_skip_identities(op_operand(less, 1));
  if (counter->op || !ints_contain(roles->counters, counter->index)) return NULL;
  if (bound->op) return value_dense(bound) ? bound : NULL;
  return is_invariant(loop, bound->index) ? op_operand(loop->op, bound->index) : NULL;
}

// Whether the condition holds for exactly `count` iterations.
static bool runs_times(const Loop *loop, const Roles *roles, Value *count) {
  Value *test = tf_skip_identities(op_operand(func_return(loop->cond), 0));
  if (defined_by(test, OP_TF_ToBool)) test = tf_skip_identities(op_operand(test->op, 0));
  Values tests = defined_by(test, OP_TF_LogicalAnd) ? test->op->operands : (Values){&test, 1, 0};
  count = tf_skip_identities(count);
  bool is_reached = false;
  FOR_EACH(part, tests) {
    Value *bound = bound_of(loop, roles, part);
    if (!bound) return false;
    bound = tf_skip_identities(bound);
    int64_t limit = 0, wanted = 0;
    if (bound != count && !(value_int(bound, &limit) && value_int(count, &wanted))) return false;
    if (limit < wanted) return false;
    is_reached |= limit == wanted;
  }
  return is_reached;
}

// The writes come last, as only they wait for the iteration before.
static Op *create_element_func(Arena *arena, const Loop *loop, const Roles *roles, int *clashes) {
  Context *context = loop->op->context;
  Op *func = create_func_after(arena, loop->body, loop->body, "/MapFnBody", NO_TYPES, clashes);
  // The iterations are parallel already, so streams within one would only cost.
  op_set_attr(func, COST_THRESHOLD_ATTR, attr_i64(context, UINT32_MAX));
  Block *block = func_body(func);
  Attrs arg_attrs = {0};
  for (int i = 0; i < 2 * roles->lists.count; i++) {
    block_add_arg(block, mlrt_type(context, i % 2 ? MLRT_PROMISE : MLRT_FUTURE));
    vec_push(arena, &arg_attrs, context->empty_dict);
  }
  PtrMap mapping = {.arena = arena};
  Ints passed = ints_copy(arena, roles->counters);
  vec_extend(arena, &passed, roles->invariants);
  FOR_EACH(index, passed) {
    Value *arg = loop->args.items[index];
    map_put(&mapping, arg, block_add_arg(block, arg->type));
    vec_push(arena, &arg_attrs, func_arg_attrs(loop->body, (int)index));
  }

  Builder builder = builder_at_end(block, func->loc);
  OpSet writes = op_set_of(arena, roles->writes);
  FOR_EACH(op, body_ops(arena, func_body(loop->body))) {
    if (op->id == OP_TF_Identity)
      map_put(&mapping, op_result(op, 0), mapped(&mapping, op_operand(op, 0)));
    else if (!op_set_has(&writes, op))
      builder_insert(&builder, op_clone(op, &mapping));
  }
  for (int i = 0; i < roles->lists.count; i++) {
    Value *list = written_list(roles->writes.items[i]);
    map_put(&mapping, list, build_await(&builder, block_arg(block, 2 * i), list->type));
  }
  FOR_EACH(write, roles->writes) builder_insert(&builder, op_clone(write, &mapping));
  for (int i = 0; i < roles->lists.count; i++)
    build_promise(&builder, block_arg(block, 2 * i + 1),
                  mapped(&mapping, op_result(roles->writes.items[i], 0)));
  build_return(&builder, NO_VALUES);
  func_update_type(func);
  func_set_all_arg_attrs(func, arg_attrs);
  return func;
}

static void replace_loop(Arena *arena, Op *op, const Roles *roles, Value *count, Op *element) {
  Values operands = {0};
  Types types = {0};
  vec_push(arena, &operands, count);
  FOR_EACH(index, roles->lists) {
    vec_push(arena, &operands, op_operand(op, (int)index));
    vec_push(arena, &types, result_type(op, (int)index));
  }
  FOR_EACH(index, roles->invariants) vec_push(arena, &operands, op_operand(op, (int)index));
  Builder builder = builder_before(op);
  Op *map = build_op(&builder, OP_TF_MLRT_tf_map_fn, operands, types,
                     ATTRS({"body_fn", symbol_ref(element)},
                           {"num_tensor_list_or_flow_in", attr_i32(op->context, types.count)}));
  FOR_EACH(result, map->results)
    value_replace_uses(op_result(op, (int)roles->lists.items[result->index]), result);
  FOR_EACH(index, roles->invariants)
    replace_uses_retyped(op_result(op, (int)index), op_operand(op, (int)index), OP_TF_Cast);
  op_erase(op);
}

static bool convert_loops(PassRun *run) {
  Arena *arena = run->scratch;
  const SideEffects *effects = side_effects_analyze(arena, run->op);
  PtrMap element_of = {.arena = arena}; // By body.
  int clashes = 0;
  FOR_EACH(func, funcs_callees_first(arena, run->op)) {
    FOR_EACH(op, ops_of_kind(arena, func, OP_TF_While)) {
      Loop loop;
      Roles roles;
      if (!loop_of(op, &loop) || !find_roles(arena, &loop, &roles)) continue;
      Value *count = reserved_size(op_operand(op, (int)roles.lists.items[0]));
      if (!count || !runs_times(&loop, &roles, count) || !iterations_may_overlap(effects, &loop))
        continue;
      if (!map_has(&element_of, loop.body))
        map_put(&element_of, loop.body, create_element_func(arena, &loop, &roles, &clashes));
      replace_loop(arena, op, &roles, count, map_get(&element_of, loop.body));
    }
  }
  return true;
}

const Pass tf_mlrt_while_to_map_fn_pass = {
    .name = "tf-mlrt-while-to-map-fn",
    .summary = "Run at once the iterations of loops that only fill lists",
    .anchor = ON_MODULES,
    .run = convert_loops,
};
