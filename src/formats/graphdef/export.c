#include "formats/graphdef/export.h"

#include <ctype.h>

#include "dialects/tf/node_def.h"
#include "dialects/tf/tf.h"
#include "dialects/tf_executor/tf_executor.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "dialects/tf_type/attrs.h"
#include "formats/custom_ops/custom_ops.h"
#include "formats/signature.h"
#include "ir/weights.h"
#include "wire/proto_text.h"

// A GraphDef must say which version of TensorFlow's ops it is for. This one is of TensorFlow 2.15.
enum { DEFAULT_PRODUCER = 1645 };

typedef Vec(char *) Texts;

// The main graph, or one function.
typedef struct {
  Arena *arena;
  bool is_function;
  StrMap taken;   // The names in use, each with how often it has been asked for.
  PtrMap edges;   // For each value.
  PtrMap weights; // From the attributes of a large constant to the name of its node.
  Vec(Tf__Node *) nodes;
} Scope;

static Scope new_scope(Arena *arena, bool is_function) {
  return (Scope){arena, is_function, {{.arena = arena}}, {.arena = arena}, {.arena = arena}, {0}};
}

static char *claim_name(Scope *scope, const char *wish) {
  char *stem = format(scope->arena, "%s%s", isalnum((unsigned char)*wish) ? "" : "n", wish);
  for (char *at = stem; *at; at++)
    if (!isalnum((unsigned char)*at) && !strchr("_./-", *at)) *at = '_';
  char *name = stem;
  for (int *count = strmap_get(&scope->taken, str(stem)); strmap_get(&scope->taken, str(name));)
    name = format(scope->arena, "%s_%d", stem, ++*count);
  strmap_put(&scope->taken, str(name), NEW(scope->arena, int));
  return name;
}

static Tf__Node *add_node(Scope *scope, char *name, const char *op, Texts inputs,
                          AttrEntries attrs) {
  Tf__Node *node = PROTO_NEW(scope->arena, tf__node);
  node->name = name;
  node->op = (char *)op;
  node->input = inputs.items;
  node->n_input = (size_t)inputs.count;
  node->attr = attrs.items;
  node->n_attr = (size_t)attrs.count;
  vec_push(scope->arena, &scope->nodes, node);
  return node;
}

static const char *node_op_name(Arena *arena, const Op *op) {
  if (op->id == OP_TF_LegacyCall) return op_attr(op, "f")->text.data;
  if (op->id == OP_TF_EXECUTOR_NextIteration_Sink) return "NextIteration";
  const char *name = op_short_name(op);
  return op_bool(op, "is_stateless") ? format(arena, "Stateless%s", name) : name;
}

// "node:output:index" in a function, and "node:index" in the main graph.
static void name_outputs(Scope *scope, const Op *node, const Op *op, const char *name) {
  Arena *arena = scope->arena;
  int index = 0;
  bool is_grouped = scope->is_function && op->id && op->id != OP_TF_LegacyCall;
  for (int group = 0; is_grouped && group < op->info->result_count; group++)
    for (int i = 0, count = op_result_group(op, group).count; i < count; i++)
      map_put(&scope->edges, op_result(node, index++),
              format(arena, "%s:%s:%d", name, op->info->results[group].name, i));
  for (; index < node->results.count - 1; index++)
    map_put(&scope->edges, op_result(node, index),
            scope->is_function ? format(arena, "%s:output%d:0", name, index)
            : index            ? format(arena, "%s:%d", name, index)
                               : name);
  map_put(&scope->edges, node_control(node), format(arena, "^%s", name));
}

static void add_inputs(Scope *scope, Values values, Texts *inputs) {
  FOR_EACH(value, values) vec_push(scope->arena, inputs, map_get(&scope->edges, value));
}

static char *node_name(Scope *scope, const Op *op) {
  return claim_name(scope, loc_node_name(op->loc, op_short_name(op)));
}

// The executor's own ops derive their attributes from the data that they pass on.
static void add_executor_attrs(Arena *arena, const Op *node, AttrEntries *attrs) {
  if (node->id == OP_TF_EXECUTOR_LoopCond || node->id == OP_TF_EXECUTOR_ControlTrigger) return;
  Values data = node_data_operands(node);
  Type type = data.items[node->id == OP_TF_EXECUTOR_NextIteration_Sink]->type;
  if (!op_has_attr(node, "T")) export_attr(arena, "T", attr_type(type_element(type)), attrs);
  if (node->id == OP_TF_EXECUTOR_Merge && !op_has_attr(node, "N"))
    export_attr(arena, "N", attr_i64(node->context, data.count), attrs);
}

static bool export_node(Scope *scope, const Op *node) {
  Arena *arena = scope->arena;
  const Op *op = node->id == OP_TF_EXECUTOR_island ? island_wrapped_op(node) : node;
  if (!op) return op_error(node, "must hold a single op to become a node");
  if (op->regions.count || (op != node && !op_in_dialect(op, "tf")))
    return op_error(op, "has no form in a GraphDef%s", custom_op_note(op));
  // Signatures share their weights. A constant with a control input may be within a frame.
  bool is_shared =
      op->id == OP_TF_Const && holds_weights(op_attr(op, "value")) && !node->operands.count;
  const char *earlier = is_shared ? map_get(&scope->weights, op->attrs) : NULL;
  if (earlier || node->id == OP_TF_EXECUTOR_NextIteration_Source) {
    name_outputs(scope, node, op, earlier ? earlier : node_name(scope, op));
    return true;
  }
  bool is_sink = node->id == OP_TF_EXECUTOR_NextIteration_Sink;
  char *name = is_sink ? (char *)map_get(&scope->edges, node_control(sink_source(node))) + 1
                       : node_name(scope, op);
  if (is_shared) map_put(&scope->weights, op->attrs, name);
  Texts inputs = {0};
  if (op != node) add_inputs(scope, op->operands, &inputs);
  add_inputs(scope, SUBLIST(node->operands, is_sink, node->operands.count - is_sink), &inputs);
  AttrEntries attrs = {0};
  if (!export_op_attrs(arena, op, &attrs)) return false;
  if (op == node) add_executor_attrs(arena, node, &attrs);
  add_node(scope, name, node_op_name(arena, op), inputs, attrs)->device =
      (char *)tf_device(op).data;
  if (!is_sink) name_outputs(scope, node, op, name);
  return true;
}

// Returns the graph's fetch, or NULL after an error.
static const Op *export_body(Scope *scope, const Op *func) {
  const Op *graph = func_graph(func);
  if (!graph || !values_equal(graph->results, func_return(func)->operands)) {
    op_error(func, "must hold a single tf_executor.graph to be exported");
    return NULL;
  }
  FOR_OPS(node, op_body(graph, 0)) {
    bool is_bare = node->id != OP_TF_EXECUTOR_island && node->next;
    if (is_bare && scope->is_function) op_error(node, "cannot be exported within a function");
    if ((is_bare && scope->is_function) || (node->next && !export_node(scope, node))) return NULL;
  }
  return graph_fetch(graph);
}

// The names of inputs and outputs are claimed before those of any other node.
static char **claim_port_names(Scope *scope, const char *prefix, Ports ports) {
  char **names = NEW_ARRAY(scope->arena, char *, ports.count);
  for (int i = 0; i < ports.count; i++)
    names[i] = claim_name(scope, format(scope->arena, "%s%s", prefix, ports.items[i].name));
  return names;
}

static bool export_signature(Scope *scope, Signature signature, char **inputs, char **outputs,
                             Texts prerequisites) {
  Arena *arena = scope->arena;
  if (signature.inputs.count != func_body(signature.func)->args.count)
    return op_report(signature.func, SEVERITY_ERROR,
                     "the signature '%s' reads assets, which a GraphDef cannot hold",
                     signature.name);
  // A graph's inputs are the placeholders that its outputs depend on.
  Texts unused_inputs = {0};
  FOR_EACH(port, signature.inputs) {
    if (!block_arg(func_body(signature.func), port.index)->uses)
      vec_push(arena, &unused_inputs, format(arena, "^%s", inputs[port.index]));
    AttrEntries attrs = {0};
    export_attr(arena, "dtype", attr_type(type_element(port.type)), &attrs);
    export_attr(arena, "shape", tf_shape_attr_of(port.type), &attrs);
    add_node(scope, inputs[port.index], "Placeholder", (Texts){0}, attrs);
    map_put(&scope->edges, block_arg(func_body(signature.func), port.index), inputs[port.index]);
  }
  int first = scope->nodes.count;
  const Op *fetch = export_body(scope, signature.func);
  if (!fetch) return false;
  for (int i = first; i < scope->nodes.count; i++) {
    Tf__Node *node = scope->nodes.items[i];
    // All state is reached through a node without inputs, or through a dense table's.
    if (node->n_input ? strcmp(node->op, "MutableDenseHashTableV2") != 0
                      : !strcmp(node->op, "Const"))
      continue;
    Texts edges = {node->input, (int)node->n_input, 0};
    vec_extend(arena, &edges, prerequisites);
    node->input = edges.items;
    node->n_input = (size_t)edges.count;
  }
  Values controls = node_control_operands(fetch);
  FOR_EACH(port, signature.outputs) {
    Texts edges = {0};
    AttrEntries attrs = {0};
    add_inputs(scope, VALUES(op_operand(fetch, port.index)), &edges);
    add_inputs(scope, controls, &edges);
    vec_extend(arena, &edges, unused_inputs);
    export_attr(arena, "T", attr_type(type_element(port.type)), &attrs);
    add_node(scope, outputs[port.index], "Identity", edges, attrs);
  }
  return true;
}

// A GraphDef has no init op, so the initializers come before each run. Filling a table again does
// no harm, and a variable is set only if it has no value.
static bool export_initializers(Scope *scope, const Op *module, Texts *prerequisites) {
  FOR_EACH(func, initializer_funcs(scope->arena, module)) {
    if (func_body(func)->args.count)
      return op_report(func, SEVERITY_ERROR,
                       "the model's init op reads assets, which a GraphDef cannot hold");
    const Op *fetch = export_body(scope, func);
    if (!fetch) return false;
    add_inputs(scope, node_control_operands(fetch), prerequisites);
  }
  return true;
}

static bool export_main_graph(Scope *scope, const Op *module) {
  Arena *arena = scope->arena;
  Signatures signatures = module_signatures(arena, module);
  const Signature *main = signature_find(arena, signatures, str(""), &(Error){0});
  char ***names = NEW_ARRAY(arena, char **, 2 * signatures.count);
  for (int i = 0; i < signatures.count; i++) {
    const Signature *signature = &signatures.items[i];
    const char *prefix = signature == main ? "" : format(arena, "%s/", signature->name);
    names[2 * i] = claim_port_names(scope, prefix, signature->inputs);
    names[2 * i + 1] = claim_port_names(scope, prefix, signature->outputs);
  }
  Texts prerequisites = {0};
  if (!export_initializers(scope, module, &prerequisites)) return false;
  for (int i = 0; i < signatures.count; i++)
    if (!export_signature(scope, signatures.items[i], names[2 * i], names[2 * i + 1],
                          prerequisites))
      return false;
  return true;
}

static Tf__OpDef__Arg **export_ports(Scope *scope, const char *stem, Types types) {
  Tf__OpDef__Arg **args = NEW_ARRAY(scope->arena, Tf__OpDef__Arg *, types.count);
  for (int i = 0; i < types.count; i++) {
    args[i] = PROTO_NEW(scope->arena, tf__op_def__arg);
    args[i]->name = claim_name(scope, format(scope->arena, "%s%d", stem, i));
    args[i]->type = export_dtype(types.items[i]);
  }
  return args;
}

static Tf__StringEntry *string_entry(Arena *arena, char *key, char *value) {
  Tf__StringEntry *entry = PROTO_NEW(arena, tf__string_entry);
  entry->key = key;
  entry->value = value;
  return entry;
}

static Tf__Function *export_library_function(Arena *arena, const Op *func) {
  Scope scope = new_scope(arena, true);
  Type type = func_type(func);
  Tf__Function *function = PROTO_NEW(arena, tf__function);
  Tf__OpDef *def = function->signature = PROTO_NEW(arena, tf__op_def);
  def->name = (char *)symbol_name(func).data;
  def->input_arg = export_ports(&scope, "input", type->inputs);
  def->n_input_arg = (size_t)type->inputs.count;
  def->output_arg = export_ports(&scope, "output", type->results);
  def->n_output_arg = function->n_ret = (size_t)type->results.count;
  FOR_EACH(arg, func_body(func)->args) map_put(&scope.edges, arg, def->input_arg[arg->index]->name);
  FOR_NESTED_OPS(op, func) def->is_stateful |= op_in_dialect(op, "tf") && tf_may_have_effects(op);
  const Op *fetch = export_body(&scope, func);
  if (!fetch) return NULL;
  function->node_def = scope.nodes.items;
  function->n_node_def = (size_t)scope.nodes.count;

  function->ret = NEW_ARRAY(arena, Tf__StringEntry *, type->results.count);
  for (int i = 0; i < type->results.count; i++)
    function->ret[i] =
        string_entry(arena, def->output_arg[i]->name, map_get(&scope.edges, op_operand(fetch, i)));
  Values controls = node_control_operands(fetch);
  function->control_ret = NEW_ARRAY(arena, Tf__StringEntry *, controls.count);
  def->control_output = NEW_ARRAY(arena, char *, controls.count);
  FOR_EACH(control, controls) {
    char *name = (char *)map_get(&scope.edges, control) + 1;
    def->control_output[def->n_control_output++] = name;
    function->control_ret[function->n_control_ret++] = string_entry(arena, name, name);
  }
  AttrEntries attrs = {0};
  FOR_EACH(entry, func->attrs->entries) {
    if (str_starts_with(str(entry.name), "tf._") && strcmp(entry.name, "tf._input_shapes") != 0 &&
        !export_attr(arena, entry.name + strlen("tf."), entry.value, &attrs))
      attrs.count--;
  }
  function->attr = attrs.items;
  function->n_attr = (size_t)attrs.count;
  return function;
}

bool export_graphdef(Op *module, bool as_text, ByteSink *out) {
  Arena *scratch = arena_create(module->context->arena);
  Scope scope = new_scope(scratch, false);
  if (!export_main_graph(&scope, module)) return false;
  Vec(Tf__Function *) functions = {0};
  FOR_EACH(func, module_funcs(scratch, module)) {
    if (symbol_is_public(func) || !func_body(func)) continue;
    vec_push(scratch, &functions, export_library_function(scratch, func));
    if (!vec_last(functions)) return false;
  }
  Tf__Library library = TF__LIBRARY__INIT;
  library.function = functions.items;
  library.n_function = (size_t)functions.count;
  Attr producer = dict_get(op_attr(module, "tf.versions"), "producer");
  Tf__Versions versions = TF__VERSIONS__INIT;
  // Older versions read an empty shape as an unknown one.
  versions.producer =
      producer && producer->integer > 21 ? (int32_t)producer->integer : DEFAULT_PRODUCER;
  Tf__Graph graph = TF__GRAPH__INIT;
  graph.node = scope.nodes.items;
  graph.n_node = (size_t)scope.nodes.count;
  graph.library = functions.count ? &library : NULL;
  graph.versions = &versions;
  if (protobuf_c_message_get_packed_size(&graph.base) > INT32_MAX)
    return op_report(module, SEVERITY_ERROR, "a GraphDef holds at most 2 GiB");
  if (as_text) {
    Buffer text = {.arena = scratch};
    proto_print_text(&text, &graph.base);
    sink_write(out, buffer_str(&text));
  } else {
    proto_write(out, &graph.base);
  }
  arena_destroy(scratch);
  return true;
}
