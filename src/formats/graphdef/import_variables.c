// Gives the variables of a graph the one form that the passes know: resources that are bound to
// global tensors.
#include "dialects/tf/tf.h"
#include "dialects/tf_executor/tf_executor.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "dialects/tf_type/attrs.h"
#include "formats/graphdef/importer.h"

typedef struct {
  Arena *arena;
  PtrMap handles; // The values that were references to variables.
} RefConverter;

static void become_handle(RefConverter *converter, Op *node, int index, Type type) {
  Op *op = island_wrapped_op(node);
  if (op) value_set_type(op_result(op, index), type);
  value_set_type(op_result(node, index), type);
  map_add(&converter->handles, op_result(node, index));
}

static void convert_variable(RefConverter *converter, Op *node, Op *op) {
  op_set_kind(op, OP_TF_VarHandleOp);
  op_set_attr(op, "shape", NULL);
  become_handle(converter, node, 0, tf_resource_type(tf_drop_ref(result_type(op, 0))));
}

// The op that does to a resource what `op` does to a reference, or 0.
static OpId resource_form(Arena *arena, const Op *op) {
  if (op->id == OP_TF_Assign) return OP_TF_AssignVariableOp;
  if (op->id == OP_TF_AssignAdd) return OP_TF_AssignAddVariableOp;
  if (op->id == OP_TF_AssignSub) return OP_TF_AssignSubVariableOp;
  if (op->id == OP_TF_IsVariableInitialized) return OP_TF_VarIsInitializedOp;
  const char *name = format(arena, "tf.Resource%s", op_short_name(op));
  return op_info_named(op->context, str(name))->id;
}

// The resource form of an update has no result, so an Identity hands the variable on after it.
static void forward_updated_variable(RefConverter *converter, Op *node, Op *op) {
  Builder detached = {.context = op->context, .loc = op->loc}, builder = builder_after(node);
  Value *handle = op_operand(op, 0);
  Op *after = island_wrap(&builder, tf_identity(&detached, handle)->op, VALUES(node_control(node)));
  map_add(&converter->handles, op_result(after, 0));
  value_replace_uses(op_result(node, 0), op_result(after, 0));
  op_set_operands(island_yield(node), NO_VALUES);
  op_erase_results(op, (bool[]){true});
  op_erase_results(node, (bool[]){true, false});
}

// A reference is read when its user runs, not when it is made.
static void read_operand(Op *node, Op *user, int index) {
  Builder detached = {.context = node->context, .loc = node->loc}, builder = builder_before(node);
  Op *read = tf_read_variable(&detached, op_operand(user, index))->op;
  op_set_operand(user, index,
                 op_result(island_wrap(&builder, read, node_control_operands(node)), 0));
}

static bool convert_user(RefConverter *converter, Op *node, Op *op, Error *error) {
  const OpInfo *info = op->info;
  bool is_first_handle = op->operands.count && map_has(&converter->handles, op_operand(op, 0));
  // An Identity shares its input's memory, and so sees later updates too.
  bool forwards = op->id == OP_TF_Identity || op->id == OP_TF_RefIdentity ||
                  (op == node && op->results.count && tf_is_ref(result_type(op, 0)));
  if (is_first_handle && forwards) {
    if (op != node) op_set_kind(op, OP_TF_Identity);
    for (int i = 0; i < (op->id == OP_TF_EXECUTOR_Switch ? 2 : 1); i++)
      become_handle(converter, node, i, operand_type(op, 0));
  }
  bool takes_references = is_first_handle && !forwards && info->operand_count &&
                          info->operands[0].is_ref && op->results.count == 1;
  for (int i = is_first_handle && forwards; i < op->operands.count; i++) {
    bool stays = takes_references && i < info->operand_count && info->operands[i].is_ref;
    if (!stays && map_has(&converter->handles, op_operand(op, i))) read_operand(node, op, i);
  }
  if (!takes_references) return true;
  OpId id = resource_form(converter->arena, op);
  if (!id) return fail(error, "%s of a TF1 reference variable is not supported", op_name(op));
  op_set_kind(op, id);
  FOR_EACH(entry, op->attrs->entries) {
    if (attr_decl(info, entry.name) && !attr_decl(op->info, entry.name))
      op_set_attr(op, entry.name, NULL);
  }
  if (!op->info->result_count) forward_updated_variable(converter, node, op);
  return true;
}

bool convert_ref_variables(Arena *arena, Op *func, Error *error) {
  RefConverter converter = {arena, {.arena = arena}};
  Op *graph = func_graph(func);
  FOR_OPS(node, op_body(graph, 0)) {
    Op *op = island_wrapped_op(node);
    if ((op_is(op, OP_TF_VariableV2) || op_is(op, OP_TF_Variable)) && op->results.count == 1)
      convert_variable(&converter, node, op);
    else if (!convert_user(&converter, node, op ? op : node, error))
      return false;
  }
  FOR_EACH(result, graph->results) {
    value_set_type(result, operand_type(graph_fetch(graph), result->index));
  }
  func_update_type(func);
  return true;
}

Str resource_name(Arena *arena, const Op *op) {
  Str container = op_string(op, "container"), name = op_string(op, "shared_name");
  if (!container.size) return name;
  return str(format(arena, "%.*s:%.*s", STR_ARG(container), STR_ARG(name)));
}

static Op *add_global(Op *module, const Op *handle, Str name) {
  Context *context = module->context;
  Builder builder = {.context = context, .loc = handle->loc};
  Op *global =
      build_op(&builder, OP_TF_SAVED_MODEL_global_tensor, NO_VALUES, NO_TYPES,
               ATTRS({"is_mutable", attr_unit(context)}, {"sym_name", attr_str(context, name)},
                     {"type", attr_type(tf_subtype(result_type(handle, 0)))}));
  symbol_insert(module, global, NULL);
  return global;
}

static void become_identity(Op *node, Value *arg) {
  Op *op = island_wrapped_op(node);
  op_set_kind(op, OP_TF_Identity);
  op_set_attrs(op, op->context->empty_dict);
  op_set_operands(op, VALUES(arg));
}

void replace_node_by_argument(Op *node, Value *arg) {
  value_replace_uses(op_result(node, 0), arg);
  if (node_control(node)->uses)
    become_identity(node, arg);
  else
    op_erase(node);
}

void bind_variables(Arena *arena, Op *func, StrMap *globals) {
  PtrMap args = {.arena = arena};
  Attrs dicts = {0};
  FOR_EACH(arg, func_body(func)->args) vec_push(arena, &dicts, func_arg_attrs(func, arg->index));
  FOR_OPS(node, op_body(func_graph(func), 0)) {
    Op *op = island_wrapped_op(node);
    if (!op_is(op, OP_TF_VarHandleOp) || !tf_subtype(result_type(op, 0))) continue;
    Str name = resource_name(arena, op);
    Op *global = strmap_get(globals, name);
    if (!global) strmap_put(globals, name, global = add_global(op_parent(func), op, name));
    Value *arg = map_get(&args, global);
    if (!arg) {
      map_put(&args, global, arg = block_add_arg(func_body(func), bound_input_type(global)));
      vec_push(arena, &dicts,
               attr_dict(func->context, ATTRS({SAVED_MODEL_BOUND_INPUT, symbol_ref(global)})));
    }
    // What a handle waits for, its users wait for too.
    (node_control_operands(node).count ? become_identity : replace_node_by_argument)(node, arg);
  }
  func_update_type(func);
  func_set_all_arg_attrs(func, dicts);
}
