// A bottom-up summary analysis. Functions are visited before their callers, and ops in post-order.
// An op gets the strongest access to each resource that its handles may alias, and the accesses of
// its regions and callees. State without a handle, such as a channel or a queue, is a named
// resource. An op of unknown effect, or a recursive call, writes `unknown_resource`.
#include "analysis/accesses.h"

#include "analysis/functions.h"
#include "dialects/func/func.h"
#include "dialects/tf/tf.h"
#include "dialects/tf_device/tf_device.h"
#include "dialects/tf_executor/tf_executor.h"

typedef struct {
  AccessTable *table;
  Accesses list;
  PtrMap positions;
} Collector;

static Collector collector(AccessTable *table) {
  return (Collector){table, {0}, {.arena = table->aliases->arena}};
}

static void add(Collector *found, const Resource *resource, AccessKind kind) {
  int64_t at = map_get_index(&found->positions, resource);
  if (at < 0) {
    map_put_index(&found->positions, resource, found->list.count);
    vec_push(found->positions.arena, &found->list, (Access){resource, kind});
  } else if (kind > found->list.items[at].kind) {
    found->list.items[at].kind = kind;
  }
}

static void add_handle(Collector *found, const Value *handle, AccessKind kind) {
  FOR_EACH(resource, aliases_of(found->table->aliases, handle)) add(found, resource, kind);
}

static void add_those_of(Collector *found, const Op *op) {
  FOR_EACH(access, accesses_of(found->table, op)) add(found, access.resource, access.kind);
}

static void record(const Collector *found, const Op *op) {
  if (!found->list.count) return;
  map_put(&found->table->of_op, op,
          arena_copy(found->positions.arena, &found->list, sizeof found->list));
}

Accesses accesses_of(const AccessTable *table, const Op *op) {
  const Accesses *accesses = map_get(&table->of_op, op);
  return accesses ? *accesses : (Accesses){0};
}

// Its effects are those of the ops in its regions.
static bool is_container(const Op *op) {
  return op->id == OP_TF_DEVICE_launch || op->id == OP_TF_DEVICE_cluster ||
         op->id == OP_TF_EXECUTOR_island || op->id == OP_TF_EXECUTOR_graph ||
         op->id == OP_TF_IfRegion || op->id == OP_TF_CaseRegion || op->id == OP_TF_WhileRegion;
}

static Ops functions_run_by(Arena *arena, Op *op) {
  return op->id == OP_TF_XlaCallModule ? referenced_funcs(arena, op) : tf_callees(arena, op);
}

static bool may_have_effects(const AccessTable *table, Op *op) {
  Ops callees = tf_is_call(op) ? tf_callees(table->aliases->arena, op) : (Ops){0};
  if (callees.count && func_body(callees.items[0]))
    return !map_has(&table->pure_funcs, callees.items[0]);
  return is_container(op) ? !op_bool(op, "is_stateless") : tf_may_have_effects(op);
}

// Tells apart the pieces of state that ops of one kind touch without a handle: the channels of
// transfers, the queues of devices. NULL if this op touches none.
static Attr state_instance(const Op *op, Str kind) {
  Context *context = op->context;
  Attr device = attr_str(context, tf_device(op));
  if (str_is(kind, "MustExecute") || str_is(kind, "GlobalIterId")) return NULL;
  if (op->id == OP_TF_RandomUniform) return attr_i64(context, (intptr_t)op); // A generator each.
  if (str_is(kind, "CollectiveReduceOrdering"))
    return op_group(op, "ordering_token").count ? NULL : attr_unit(context);
  if (str_is(kind, "NcclAllReduceOrdering") || str_is(kind, "XlaLaunch")) return device;
  if (str_is(kind, "TPUEmbedding") && strstr(op_name(op), "Enqueue"))
    return attr_array(context, ATTR_LIST(device, attr_i64(context, op_int(op, "device_ordinal"))));
  Attr key = NULL;
  if (str_is(kind, "Send") || str_is(kind, "Recv"))
    key = op_has_attr(op, "key") ? op_attr(op, "key") : op_attr(op, "tensor_name");
  return key ? key : attr_unit(context);
}

static void add_hidden_state(Collector *found, const Op *op, Str kind, AccessKind access) {
  Attr instance = state_instance(op, kind);
  if (!instance) return;
  Attr name = attr_array(op->context, ATTR_LIST(attr_str(op->context, kind), instance));
  Resource *resource = resource_named(found->table->aliases, name);
  resource->is_solitary = str_is(kind, "Send") || str_is(kind, "Recv");
  add(found, resource, access);
}

static AccessKind access_kind(EffectKind effect) {
  if (effect == EFFECT_ALLOCATE) return ACCESS_ALLOCATE;
  return effect == EFFECT_READ ? ACCESS_READ : ACCESS_WRITE;
}

static bool is_variadic_operand(const Op *op, const char *group) {
  for (int i = 0; i < op->info->operand_count; i++)
    if (!strcmp(op->info->operands[i].name, group))
      return op->info->operands[i].arity == ARITY_VARIADIC;
  return false;
}

// What an op that is no container touches other than through its handles.
static void add_hidden_accesses(Collector *found, Op *op) {
  Ops callees = functions_run_by(found->positions.arena, op);
  FOR_EACH(callee, callees) {
    if (func_body(callee))
      add_those_of(found, callee);
    else
      add(found, &unknown_resource, ACCESS_WRITE);
  }
  if (!callees.count && !op->info->effect_count) add(found, &unknown_resource, ACCESS_WRITE);
  // Programs use the tables of TPU embeddings.
  if (strstr(op_name(op), "LoadTPUEmbedding") || strstr(op_name(op), "RetrieveTPUEmbedding"))
    add_hidden_state(found, op, str("TPUExecute"), ACCESS_READ);
  for (int i = 0; i < op->info->effect_count; i++) {
    EffectDecl effect = op->info->effects[i];
    Value *handle = effect.group ? op_named(op, effect.group) : NULL;
    if (!effect.group ||
        (handle && !tf_is_resource(handle->type) && !is_variadic_operand(op, effect.group)))
      add_hidden_state(found, op, str(effect.resource), access_kind(effect.kind));
  }
}

// A handle that no effect is declared for may be written.
static void add_handle_accesses(Collector *found, const Op *op) {
  PtrMap declared = {.arena = found->positions.arena};
  for (int i = 0; i < op->info->effect_count; i++) {
    EffectDecl effect = op->info->effects[i];
    if (!effect.group) continue;
    FOR_EACH(value, op_group(op, effect.group)) {
      map_add(&declared, value);
      if (tf_is_resource(value->type)) add_handle(found, value, access_kind(effect.kind));
    }
  }
  Values lists[] = {op->operands, op->results};
  for (int i = 0; i < COUNT_OF(lists); i++)
    FOR_EACH(value, lists[i])
      if (tf_is_resource(value->type) && !map_has(&declared, value))
        add_handle(found, value, ACCESS_WRITE);
}

// A region's arguments are resources of their own inside it, so outside they stand for the op's.
static void add_region_accesses(Collector *found, const Op *op) {
  FOR_EACH(region, op->regions)
    FOR_OPS(nested, region->first)
      if (nested != region->first->last) add_those_of(found, nested);
  if (op->id != OP_TF_WhileRegion || !found->list.count) return;
  FOR_EACH(operand, op->operands)
    if (tf_is_resource(operand->type)) add_handle(found, operand, ACCESS_WRITE);
}

// A handle that a function looks up by name is none of its arguments, so its callers cannot see it.
static bool names_a_variable(const Op *op) { return op->id == OP_TF_VarHandleOp; }

static void analyze_func(AccessTable *table, Op *func) {
  Collector hidden = collector(table);
  bool is_pure = true;
  FOR_EACH(op, ops_postorder(table->aliases->arena, func)) {
    if (!may_have_effects(table, op)) continue;
    Collector found = collector(table);
    if (is_container(op)) {
      add_region_accesses(&found, op);
    } else if (op_has_trait(op, TRAIT_TERMINATOR)) {
      // An island or a graph is done only when all its effects are.
      add(&found, &unknown_resource, ACCESS_WRITE);
    } else {
      is_pure = false;
      add_hidden_accesses(&found, op);
      FOR_EACH(access, found.list) add(&hidden, access.resource, access.kind);
      if (names_a_variable(op)) add(&hidden, &unknown_resource, ACCESS_WRITE);
      add_handle_accesses(&found, op);
      if (!found.list.count && !op->info->effect_count)
        add(&found, &unknown_resource, ACCESS_WRITE);
    }
    record(&found, op);
  }
  map_put(&table->of_op, func, NULL);
  record(&hidden, func);
  if (is_pure) map_add(&table->pure_funcs, func);
}

AccessTable *accesses_analyze(Arena *arena, Op *root) {
  AccessTable *table = NEW(arena, AccessTable);
  *table = (AccessTable){aliases_analyze(arena, root), {.arena = arena}, {.arena = arena}};
  // Until a function is analysed, which matters only in a cycle, it may do anything.
  Collector anything = collector(table);
  add(&anything, &unknown_resource, ACCESS_WRITE);
  FOR_EACH(func, table->aliases->funcs) record(&anything, func);
  FOR_EACH(func, table->aliases->funcs) analyze_func(table, func);
  return table;
}
