#include "analysis/aliases.h"

#include "analysis/functions.h"
#include "dialects/func/func.h"
#include "dialects/tf/tf.h"
#include "dialects/tf_device/tf_device.h"
#include "dialects/tf_executor/tf_executor.h"

// A handle that may be any of more resources counts as unknown, which keeps the analysis linear.
enum { MAX_RESOURCES_OF_HANDLE = 1024 };

const Resource unknown_resource = {0};
static const Resource *const only_unknown[] = {&unknown_resource};
#define UNKNOWN ((Resources){(const Resource **)only_unknown, 1, 0})

Resources aliases_of(const Aliases *aliases, const Value *handle) {
  const Resources *resources = map_get(&aliases->of_value, handle);
  return resources ? *resources : UNKNOWN;
}

bool handles_may_alias(const Aliases *aliases, const Value *a, const Value *b) {
  if (handle_is_unknown(aliases, a) || handle_is_unknown(aliases, b)) return true;
  FOR_EACH(mine, aliases_of(aliases, a))
    FOR_EACH(theirs, aliases_of(aliases, b))
      if (mine == theirs) return true;
  return false;
}

Resource *resource_named(Aliases *aliases, Attr name) {
  if (!map_has(&aliases->named, name))
    map_put(&aliases->named, name, NEW(aliases->arena, Resource));
  return map_get(&aliases->named, name);
}

static void bind(Aliases *aliases, const Value *handle, const Resource *resource) {
  Resources *resources = NEW(aliases->arena, Resources);
  vec_push(aliases->arena, resources, resource);
  map_put(&aliases->of_value, handle, resources);
}

// `handle` is one of `sources`. It stays unknown if there are none, or one is NULL.
static void bind_to_any(Aliases *aliases, const Value *handle, Values sources) {
  if (sources.count == 1 && sources.items[0]) {
    map_put(&aliases->of_value, handle, map_get(&aliases->of_value, sources.items[0]));
    return;
  }
  Resources *all = NEW(aliases->arena, Resources);
  PtrMap seen = {.arena = aliases->arena};
  FOR_EACH(source, sources) {
    if (!source || handle_is_unknown(aliases, source)) return;
    FOR_EACH(resource, aliases_of(aliases, source))
      if (map_add(&seen, resource)) vec_push(aliases->arena, all, resource);
    if (all->count > MAX_RESOURCES_OF_HANDLE) return;
  }
  if (all->count) map_put(&aliases->of_value, handle, all);
}

// The operand of a call that a result of `callee` hands back, or NULL.
static Value *handed_back(const Aliases *aliases, const Op *call, const Op *callee, int result) {
  const Ints *args = map_get(&aliases->forwarded, callee);
  Values operands = tf_call_arguments(call);
  int64_t arg = args && result < args->count ? args->items[result] : -1;
  return arg >= 0 && arg < operands.count ? operands.items[arg] : NULL;
}

static Value *yielded(const Region *region, int index) {
  Values operands = region->first->last->operands;
  return index < operands.count ? operands.items[index] : NULL;
}

// The value that a result is a copy of, or NULL.
static Value *copied_value(const Aliases *aliases, const Value *result) {
  Op *op = result->op;
  switch (op->id) {
  case OP_TF_Identity:
  case OP_TF_IdentityN:
  case OP_TF_Cast: return op_operand(op, result->index);
  case OP_TF_DEVICE_launch:
  case OP_TF_DEVICE_cluster:
  case OP_TF_EXECUTOR_island:
  case OP_TF_EXECUTOR_graph: return yielded(op_region(op, 0), result->index);
  default: break;
  }
  if (!tf_is_call(op) && op->id != OP_FUNC_call) return NULL;
  Ops callees = tf_callees(aliases->arena, op);
  return callees.count ? handed_back(aliases, op, callees.items[0], result->index) : NULL;
}

// For each of the values, the argument of `block` that it is a copy of, or -1.
static Ints *forwarded_args(const Aliases *aliases, const Block *block, Values values) {
  Ints *args = NEW(aliases->arena, Ints);
  FOR_EACH(value, values) {
    Value *origin = tf_is_resource(value->type) ? value : NULL;
    while (origin && origin->op) origin = copied_value(aliases, origin);
    vec_push(aliases->arena, args, origin && origin->block == block ? origin->index : -1);
  }
  return args;
}

// A loop's result is its own input, or any input that the body moves to its place in time.
static Values loop_sources(const Aliases *aliases, const Op *loop, const Ints *forwarded, int at) {
  Values sources = {0};
  PtrMap seen = {.arena = aliases->arena};
  for (; at < 0 || map_add(&seen, &loop->uses[at]); at = (int)forwarded->items[at]) {
    if (at < 0 || !forwarded || at >= forwarded->count || sources.count > MAX_RESOURCES_OF_HANDLE)
      return NO_VALUES;
    vec_push(aliases->arena, &sources, op_operand(loop, at));
  }
  return sources;
}

// The values that a result may be a copy of. Empty if it may be anything.
static Values result_sources(Aliases *aliases, const Value *result) {
  Op *op = result->op;
  Arena *arena = aliases->arena;
  Values sources = {0};
  switch (op->id) {
  case OP_TF_TPUReplicatedInput: return op->operands;
  case OP_TF_While:
    return loop_sources(aliases, op, map_get(&aliases->forwarded, op_symbol(op, "body")),
                        result->index);
  case OP_TF_WhileRegion:
    if (!map_has(&aliases->forwarded, op))
      map_put(&aliases->forwarded, op,
              forwarded_args(aliases, op_body(op, 1), op_body(op, 1)->last->operands));
    return loop_sources(aliases, op, map_get(&aliases->forwarded, op), result->index);
  case OP_TF_If:
  case OP_TF_Case:
    FOR_EACH(branch, tf_callees(arena, op))
      vec_push(arena, &sources, handed_back(aliases, op, branch, result->index));
    return sources;
  case OP_TF_IfRegion:
  case OP_TF_CaseRegion:
    FOR_EACH(branch, op->regions) vec_push(arena, &sources, yielded(branch, result->index));
    return sources;
  default: vec_push(arena, &sources, copied_value(aliases, result)); return sources;
  }
}

// The resource that the op makes or looks up, or NULL if it is not such an op.
static const Resource *allocated_resource(Aliases *aliases, const Op *op) {
  Context *context = op->context;
  if (op->info->dialect != &tf_dialect) return NULL;
  if (op_has_trait(op, TRAIT_TF_UNIQUE_RESOURCE)) return NEW(aliases->arena, Resource);
  if (op->id == OP_TF_VarHandleOp || op->id == OP_TF_SummaryWriter) {
    Attr name = op_attr(op, "shared_name");
    if (attr_is_string(name, ANONYMOUS_NAME)) return NEW(aliases->arena, Resource);
    Attrs key = ATTR_LIST(op_attr(op, "container"), name, attr_str(context, tf_device(op)));
    return resource_named(aliases, attr_array(context, key));
  }
  // Of the others only the kind is known.
  for (int i = 0; i < op->info->effect_count; i++)
    if (op->info->effects[i].kind == EFFECT_ALLOCATE)
      return resource_named(aliases, attr_string(context, op->info->effects[i].resource));
  return NULL;
}

static void bind_args(Aliases *aliases, const Op *op) {
  FOR_EACH(region, op->regions) {
    if (!region->first) continue;
    FOR_EACH(arg, region->first->args) {
      if (!tf_is_resource(arg->type)) continue;
      Attr id = op->id == OP_FUNC_func ? func_arg_attr(op, arg->index, "tf._resource_arg_unique_id")
                                       : NULL;
      bind(aliases, arg,
           id ? resource_named(aliases, attr_array(op->context, ATTR_LIST(symbol_ref(op), id)))
              : NEW(aliases->arena, Resource));
    }
  }
}

static void analyze_func(Aliases *aliases, Op *func) {
  bind_args(aliases, func);
  FOR_NESTED_OPS(op, func) bind_args(aliases, op);
  FOR_EACH(op, ops_postorder(aliases->arena, func)) {
    FOR_EACH(result, op->results) {
      if (!tf_is_resource(result->type)) continue;
      const Resource *allocated = allocated_resource(aliases, op);
      if (allocated)
        bind(aliases, result, allocated);
      else
        bind_to_any(aliases, result, result_sources(aliases, result));
    }
  }
  Op *end = func_return(func);
  if (end)
    map_put(&aliases->forwarded, func, forwarded_args(aliases, func_body(func), end->operands));
}

Aliases *aliases_analyze(Arena *arena, Op *root) {
  Aliases *aliases = NEW(arena, Aliases);
  *aliases = (Aliases){arena,
                       {.arena = arena},
                       {.arena = arena},
                       {.arena = arena},
                       funcs_callees_first(arena, root)};
  FOR_EACH(func, aliases->funcs) analyze_func(aliases, func);
  return aliases;
}
