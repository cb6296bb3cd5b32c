// Replaces an optional of one tensor by that tensor, where nothing asks whether it has a value. An
// empty one becomes zeros. The gradient of tf.cond passes its intermediate values that way.
#include "dialects/func/func.h"
#include "dialects/tf/tf.h"
#include "rewrite/pass.h"

typedef struct {
  Arena *arena;
  PtrMap links;   // From a value to Values: those that it becomes, or comes from.
  PtrMap passing; // The set of ops that only pass values on.
} Flow;

static void add_link(Flow *flow, Value *from, Value *to) {
  Values *links = map_get(&flow->links, from);
  if (!links) map_put(&flow->links, from, links = NEW(flow->arena, Values));
  vec_push(flow->arena, links, to);
}

static void link_each(Flow *flow, Values first, Values second) {
  for (int i = 0; i < min_int(first.count, second.count); i++) {
    if (!tf_is_variant(first.items[i]->type)) continue;
    add_link(flow, first.items[i], second.items[i]);
    add_link(flow, second.items[i], first.items[i]);
  }
}

static void link_op(Flow *flow, Op *op) {
  Ops callees = op->id == OP_TF_While ? (Ops){0} : tf_callees(flow->arena, op);
  bool passes = callees.count || op->id == OP_TF_Identity || op->id == OP_TF_IdentityN;
  if (passes && !callees.count) link_each(flow, op->operands, op->results);
  FOR_EACH(callee, callees) {
    if (!(passes &= func_return(callee) != NULL)) break;
    link_each(flow, tf_call_arguments(op), func_body(callee)->args);
    link_each(flow, func_return(callee)->operands, op->results);
  }
  if (passes) map_add(&flow->passing, op);
}

// The values that are one optional with `start`.
static Values linked_values(Flow *flow, Value *start, PtrMap *seen) {
  Values values = {0};
  if (map_add(seen, start)) vec_push(flow->arena, &values, start);
  for (int i = 0; i < values.count; i++) {
    const Values *links = map_get(&flow->links, values.items[i]);
    FOR_EACH(next, links ? *links : NO_VALUES)
      if (map_add(seen, next)) vec_push(flow->arena, &values, next);
  }
  return values;
}

static bool join_type(Type *common, Type type) {
  if (*common && type_element(*common) != type_element(type)) return false;
  *common = *common ? tf_common_type(*common, type) : type;
  return true;
}

// The type of the tensor that they hold, or NULL if they cannot do without being optionals.
static Type held_type(const Flow *flow, Values values, const PtrMap *opaque_funcs) {
  Type type = NULL;
  FOR_EACH(value, values) {
    const Op *op = value->op, *owner = block_parent(value_block(value));
    if (map_has(opaque_funcs, owner) || (!op && owner->id != OP_FUNC_func)) return NULL;
    if (op_is(op, OP_TF_OptionalFromValue)) {
      if (op->operands.count != 1 || !join_type(&type, operand_type(op, 0))) return NULL;
    } else if (op && op->id != OP_TF_OptionalNone && !map_has(&flow->passing, op)) {
      return NULL;
    }
    if (tf_subtype(value->type) && !join_type(&type, tf_subtype(value->type))) return NULL;
    FOR_USES(use, value) {
      const Op *user = use->op;
      if (user->id == OP_TF_OptionalGetValue
              ? user->results.count != 1 || !join_type(&type, result_type(user, 0))
              : user->id != OP_FUNC_return && !map_has(&flow->passing, user))
        return NULL;
    }
  }
  return type && dtype_class(type_dtype(type)) != CLASS_OTHER ? type : NULL;
}

static Value *build_zeros(Arena *arena, Builder *builder, Type type) {
  Ints dims = ints_copy(arena, type->dims);
  for (int i = 0; i < dims.count; i++) dims.items[i] = max_int(dims.items[i], 0);
  return tf_const(builder, attr_splat_int(type_with_dims(type, dims), 0));
}

static void decompose(Arena *arena, Values values, Type type) {
  FOR_EACH(value, values) value_set_type(value, type);
  FOR_EACH(value, values) {
    FOR_USES(use, value) {
      Op *user = use->op;
      Builder builder = builder_before(user);
      if (user->id == OP_TF_OptionalGetValue)
        op_replace_with(user, tf_cast_if_needed(&builder, value, result_type(user, 0)));
    }
    Op *op = value->op;
    if (!op_is(op, OP_TF_OptionalFromValue) && !op_is(op, OP_TF_OptionalNone)) continue;
    Builder builder = builder_before(op);
    Value *tensor = op->operands.count ? op_operand(op, 0) : build_zeros(arena, &builder, type);
    op_replace_with(op, tf_cast_if_needed(&builder, tensor, type));
  }
}

static bool run_decompose_optionals(PassRun *run) {
  Arena *arena = run->scratch;
  Flow flow = {arena, {.arena = arena}, {.arena = arena}};
  PtrMap seen = {.arena = arena}, opaque_funcs = {.arena = arena};
  Values starts = {0};
  FOR_NESTED_OPS(op, run->op) {
    link_op(&flow, op);
    if (op->id == OP_TF_OptionalGetValue) vec_push(arena, &starts, op_operand(op, 0));
    if (op->id == OP_TF_OptionalFromValue || op->id == OP_TF_OptionalNone)
      vec_push(arena, &starts, op_result(op, 0));
  }
  FOR_EACH(use, symbol_uses_within(arena, run->op))
    if (!map_has(&flow.passing, use.user) && symbol_lookup(use.user, use.ref))
      map_add(&opaque_funcs, symbol_lookup(use.user, use.ref));
  FOR_EACH(start, starts) {
    Values values = linked_values(&flow, start, &seen);
    Type type = held_type(&flow, values, &opaque_funcs);
    if (type) decompose(arena, values, type);
  }
  FOR_EACH(func, module_funcs(arena, run->op))
    if (func_return(func)) func_update_type(func);
  return true;
}

const Pass decompose_optionals_pass = {
    .name = "tf-decompose-optionals",
    .summary = "Replace optionals by the tensors that they hold",
    .anchor = ON_MODULES,
    .run = run_decompose_optionals,
};
