#include "passes/tfrt/hoist_invariant_ops.h"

#include "analysis/dataflow.h"
#include "analysis/functions.h"
#include "passes/tfrt/tfrt.h"

typedef struct {
  Arena *arena;
  PtrMap written; // The names of the resources that a call may change.
  Builder init;
  PtrMap copies; // From a hoisted value to the same in _tfrt_resource_init.
  int64_t count;
} Hoister;

static Attr resource_name_of(const Op *op) {
  return attr_array(op->context, ATTR_LIST(op_attr(op, "container"), op_attr(op, "shared_name")));
}

// It follows the handle into the functions that it is passed to.
static bool may_be_written(Arena *arena, Value *handle) {
  Values pending = {0};
  PtrMap seen = {.arena = arena};
  vec_push(arena, &pending, handle);
  while (pending.count) {
    const Value *value = vec_pop(&pending);
    FOR_USES(use, value) {
      Op *user = use->op, *batched = user->id == OP_TF_BatchFunction ? op_callee(user, "f") : NULL;
      Ops callees = batched ? LIST_OF(Ops, Op *, batched) : (Ops){0};
      if (!batched) callees = tf_callees(arena, user);
      bool passes_on = !user->next;
      FOR_EACH(result, user->results) passes_on |= tf_is_resource(result->type);
      if (passes_on || (!callees.count && !op_is_read_only(user))) return true;
      int index = use_index(use) - (user->id == OP_TF_If || user->id == OP_TF_Case);
      FOR_EACH(callee, callees) {
        const Block *body = func_body(callee);
        if (!body) return true;
        if (index >= 0 && index < body->args.count && map_add(&seen, block_arg(body, index)))
          vec_push(arena, &pending, block_arg(body, index));
      }
    }
  }
  return false;
}

static bool is_invariant(const Hoister *hoister, Op *op) {
  if (!op_in_dialect(op, "tf") || op->regions.count || op_symbol_uses(hoister->arena, op).count)
    return false;
  if (op->id == OP_TF_Const || names_a_resource(op)) return true;
  bool reads = false;
  FOR_EACH(operand, op->operands) {
    if (!map_has(&hoister->copies, operand)) return false;
    if (!tf_is_resource(operand->type)) continue;
    if (!names_a_resource(operand->op) || map_has(&hoister->written, resource_name_of(operand->op)))
      return false;
    reads = true;
  }
  return op->operands.count && op->results.count &&
         (reads ? op_is_read_only(op) : op_is_pure(op) && tf_can_duplicate(op));
}

static void append_to(Arena *arena, Op *op, const char *name, Attr item) {
  Attrs items = {0};
  vec_extend(arena, &items, op_attr(op, name)->items);
  vec_push(arena, &items, item);
  op_set_attr(op, name, attr_array(op->context, items));
}

static Op *build_read(Builder *builder, Attr device) {
  Attr none = attr_array(builder->context, (Attrs){0});
  return build_op(
      builder, OP_TF__TfrtGetResource, NO_VALUES, NO_TYPES,
      ATTRS({"device", device}, {"indices", none}, {"container", none}, {"shared_name", none}));
}

static void hoist_from(Hoister *hoister, Op *func, bool fuses_reads) {
  enum { MAX_FUSED_READS = 256 };
  Arena *arena = hoister->arena;
  Context *context = func->context;
  OpSet hoisted = op_set(arena);
  FOR_OPS(op, func_body(func))
    if (is_invariant(hoister, op)) {
      op_set_add(&hoisted, op);
      builder_insert(&hoister->init, op_clone(op, &hoister->copies));
    }
  Builder start = builder_at_start(func_body(func), func->loc);
  PtrMap reads = {.arena = arena};
  FOR_EACH(value, escaping_values(arena, hoisted.list)) {
    Attr device = device_or_default(value->op), index = attr_i64(context, hoister->count++);
    Value *copy = mapped(&hoister->copies, value);
    Builder after = builder_after(copy->op);
    build_op(&after, OP_TF__TfrtSetResource, VALUES(copy), NO_TYPES,
             ATTRS({"device", device}, {"index", index}));
    Op *read = map_get(&reads, device);
    if (!read || !fuses_reads || read->results.count == MAX_FUSED_READS)
      map_put(&reads, device, read = build_read(&start, device));
    append_to(arena, read, "indices", index);
    append_to(arena, read, "container", attr_str(context, op_string(value->op, "container")));
    append_to(arena, read, "shared_name", attr_str(context, op_string(value->op, "shared_name")));
    value_replace_uses(value, op_add_result(read, value->type));
  }
  while (hoisted.list.count) op_erase(vec_pop(&hoisted.list));
}

// Those that are compiled for a device, which cannot read the hoisted values.
static void add_compiled_funcs(Arena *arena, Op *module, PtrMap *funcs) {
  FOR_NESTED_OPS(op, module) {
    Op *root = op->id == OP_TF_TPUReplicateMetadata ? op_enclosing(op, OP_FUNC_func)
               : op->id == OP_TF_XlaLaunch || op->id == OP_TF_XlaLaunchV2 ? op
                                                                          : NULL;
    if (root)
      FOR_EACH(func, funcs_callees_first(arena, root)) map_add(funcs, func);
  }
}

void hoist_invariant_ops(Arena *arena, Op *module, bool fuses_reads) {
  Hoister hoister = {arena, {.arena = arena}, .copies = {.arena = arena}};
  PtrMap skipped = initialization_funcs(arena, module);
  Ops funcs = defined_funcs(arena, module);
  FOR_EACH(func, funcs)
    FOR_NESTED_OPS(op, func)
      if (names_a_resource(op) && (!map_has(&skipped, func) || !symbol_is_public(func)) &&
          may_be_written(arena, op_result(op, 0)))
        map_add(&hoister.written, resource_name_of(op));
  add_compiled_funcs(arena, module, &skipped);

  Op *init = func_create(module->context, NULL, str(RESOURCE_INIT_NAME), NO_TYPES, NO_TYPES);
  symbol_insert(module, init, op_body(module, 0)->first);
  symbol_set_public(init, true);
  hoister.init = builder_at_end(func_body(init), NULL);
  FOR_EACH(func, funcs)
    if (!map_has(&skipped, func) && func_return(func)) hoist_from(&hoister, func, fuses_reads);
  build_return(&hoister.init, NO_VALUES);
}
