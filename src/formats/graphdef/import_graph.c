// Follows the edges between nodes, and builds each node after those that it depends on.
#include "dialects/func/func.h"
#include "dialects/tf_executor/tf_executor.h"
#include "formats/graphdef/importer.h"

typedef struct {
  NodeEntry *entry;
  ImportedNode imported;
  StrMap *feeds; // By the bytes of an output's index. NULL if none is fed.
  size_t visited_inputs;
  bool is_started, is_done;
} NodeState;
typedef Vec(NodeState *) NodeStates;

struct GraphBuilder {
  Importer *importer;
  NodeTable *table;
  Op *func, *graph;
  bool is_library; // Its edges are "node:output:index" and the names of arguments.
  Builder builder;
  PtrMap states;
  PtrMap groups; // For each layout, its groups of outputs by name.
  NodeStates path, open_loops;
  Values fetches, control_fetches;
  bool is_incomplete; // A fetch depends on an unknown op.
};

// "^node", "node", "node:1" or "node:output:1".
typedef struct {
  NodeState *node;
  Str output;
  int64_t index;
  bool is_control;
} Edge;

bool node_table_fill(Importer *importer, NodeTable *table, Str owner, uint32_t field) {
  *table = (NodeTable){.by_name = {{.arena = importer->arena}}};
  Strs nodes = {0};
  if (!proto_find_all(importer->arena, owner, field, &nodes, importer->error)) return false;
  FOR_EACH(bytes, nodes) {
    NodeEntry *entry = NEW(importer->arena, NodeEntry);
    entry->bytes = bytes;
    if (!proto_find(bytes, 1, &entry->name, importer->error)) return false;
    if (strmap_get(&table->by_name, entry->name))
      return fail(importer->error, "two nodes are named '%.*s'", STR_ARG(entry->name));
    strmap_put(&table->by_name, entry->name, entry);
    vec_push(importer->arena, &table->entries, entry);
  }
  return true;
}

Str node_op(const NodeEntry *entry) {
  Str op = {0};
  proto_find(entry->bytes, 2, &op, &(Error){0});
  return op;
}

const Tf__Node *node_proto(Importer *importer, NodeEntry *entry) {
  Arena *arena =
      entry->bytes.size >= LASTING_NODE_SIZE ? importer->context->arena : importer->arena;
  if (!entry->proto)
    entry->proto = proto_unpack(arena, &tf__node__descriptor, entry->bytes, importer->error);
  return entry->proto;
}

GraphBuilder *graph_begin(Importer *importer, NodeTable *table, Op *func, bool is_library) {
  Builder builder = builder_at_end(func_body(func), func->loc);
  Op *graph = build_graph(&builder, NO_TYPES);
  GraphBuilder state = {.importer = importer,
                        .table = table,
                        .func = func,
                        .graph = graph,
                        .is_library = is_library,
                        .builder = builder_at_end(op_body(graph, 0), func->loc),
                        .states = {.arena = importer->arena},
                        .groups = {.arena = importer->arena}};
  return arena_copy(importer->arena, &state, sizeof state);
}

static NodeState *state_of(GraphBuilder *graph, NodeEntry *entry) {
  NodeState *state = map_get(&graph->states, entry);
  if (state) return state;
  state = NEW(graph->importer->arena, NodeState);
  state->entry = entry;
  map_put(&graph->states, entry, state);
  return state;
}

static Str take_field(Str *text) {
  const char *colon = text->size ? memchr(text->data, ':', text->size) : NULL;
  Str field = {text->data, colon ? (size_t)(colon - text->data) : text->size};
  *text = str_slice(*text, field.size + (colon != NULL), text->size);
  return field;
}

Str edge_node(Str edge) {
  str_consume(&edge, "^");
  return take_field(&edge);
}

static bool parse_edge(GraphBuilder *graph, Str text, Edge *edge) {
  Str rest = text;
  *edge = (Edge){.is_control = str_consume(&rest, "^")};
  Str name = take_field(&rest);
  NodeEntry *entry = strmap_get(&graph->table->by_name, name);
  if (!entry) return fail(graph->importer->error, "there is no node '%.*s'", STR_ARG(name));
  edge->node = state_of(graph, entry);
  if (graph->is_library) edge->output = take_field(&rest);
  if (rest.size && !(str_to_int(rest, &edge->index) && edge->index >= 0))
    return fail(graph->importer->error, "'%.*s' is not the name of a tensor", STR_ARG(text));
  return true;
}

static Value *fed_value(Edge edge) {
  Str key = {(const char *)&edge.index, sizeof edge.index};
  return edge.node->feeds ? strmap_get(edge.node->feeds, key) : NULL;
}

Value *graph_feed(GraphBuilder *graph, Str text, Type type) {
  Arena *arena = graph->importer->arena;
  if (graph->is_library) {
    NodeEntry *argument = arena_copy(arena, &(NodeEntry){.name = text}, sizeof(NodeEntry));
    strmap_put(&graph->table->by_name, text, argument);
  }
  Edge edge;
  if (!parse_edge(graph, text, &edge)) return NULL;
  Value *value = block_add_arg(func_body(graph->func), type);
  if (!edge.node->feeds)
    edge.node->feeds = arena_copy(arena, &(StrMap){{.arena = arena}}, sizeof(StrMap));
  Str key = {arena_copy(arena, &edge.index, sizeof edge.index), sizeof edge.index};
  if (!fed_value(edge)) strmap_put(edge.node->feeds, key, value);
  return value;
}

// A node that is fed has as good as run, so a control edge from it means nothing.
static bool is_fed(Edge edge) {
  return edge.is_control ? edge.node->feeds != NULL : fed_value(edge) != NULL;
}

// The position of a group of outputs, or their count if none has that name.
static int group_named(GraphBuilder *graph, const ImportedNode *node, Str name) {
  const ValueDecl *groups = node->layout->results;
  StrMap *by_name = map_get(&graph->groups, node->layout);
  if (!by_name) {
    by_name = NEW(graph->importer->arena, StrMap);
    by_name->pairs.arena = graph->importer->arena;
    for (int i = node->group_count - 1; i >= 0; i--)
      strmap_put(by_name, str(groups[i].name), &groups[i]);
    map_put(&graph->groups, node->layout, by_name);
  }
  const ValueDecl *group = strmap_get(by_name, name);
  return group ? (int)(group - groups) : node->group_count;
}

// Appends the edge's value. Sets `is_incomplete` if its node has none, for an unknown op.
static bool resolve_edge(GraphBuilder *graph, Str text, Values *data, Values *controls,
                         bool *is_incomplete) {
  Arena *arena = graph->importer->arena;
  Edge edge;
  if (!parse_edge(graph, text, &edge)) return false;
  const ImportedNode *node = &edge.node->imported;
  if (is_fed(edge)) {
    if (!edge.is_control) vec_push(arena, data, fed_value(edge));
  } else if (!node->op) {
    *is_incomplete = true;
  } else if (edge.is_control) {
    vec_push(arena, controls, node_control(node->op));
  } else {
    int first = 0, last = node->group_count;
    if (graph->is_library) {
      first = group_named(graph, node, edge.output);
      last = (int)min_int(last, first + 1);
    }
    if (edge.index >= node->group_starts[last] - node->group_starts[first])
      return fail(graph->importer->error, "there is no tensor '%.*s'", STR_ARG(text));
    vec_push(arena, data, op_result(node->op, node->group_starts[first] + (int)edge.index));
  }
  return true;
}

static bool resolve_inputs(GraphBuilder *graph, const Tf__Node *proto, Values *data,
                           Values *controls, bool *is_incomplete) {
  for (size_t i = 0; i < proto->n_input; i++)
    if (!resolve_edge(graph, str(proto->input[i]), data, controls, is_incomplete)) return false;
  return true;
}

// The inputs of a NextIteration go to its Sink, which is built last.
static bool closes_loop(const Tf__Node *proto) {
  return !strcmp(proto->op, "NextIteration") || !strcmp(proto->op, "RefNextIteration");
}

static bool build_node(GraphBuilder *graph, NodeState *node) {
  const Tf__Node *proto = node->entry->proto;
  Values data = {0}, controls = {0};
  bool is_incomplete = false;
  node->is_done = true;
  if (closes_loop(proto))
    vec_push(graph->importer->arena, &graph->open_loops, node);
  else if (!resolve_inputs(graph, proto, &data, &controls, &is_incomplete))
    return false;
  return import_node(graph->importer, is_incomplete ? NULL : &graph->builder, node->entry, data,
                     controls, &node->imported);
}

static bool start_node(GraphBuilder *graph, NodeState *node) {
  if (node->is_done) return true;
  if (node->is_started) return fail(graph->importer->error, "it depends on itself");
  node->is_started = true;
  vec_push(graph->importer->arena, &graph->path, node);
  return node_proto(graph->importer, node->entry) != NULL;
}

static bool start_edge(GraphBuilder *graph, Str text) {
  Edge edge;
  return parse_edge(graph, text, &edge) && (is_fed(edge) || start_node(graph, edge.node));
}

static bool fail_in_node(GraphBuilder *graph, const NodeState *node) {
  return fail_within(graph->importer->error, "node '%.*s'", STR_ARG(node->entry->name));
}

static bool finish_path(GraphBuilder *graph) {
  while (graph->path.count) {
    NodeState *node = vec_last(graph->path);
    const Tf__Node *proto = node->entry->proto;
    bool is_ready = node->visited_inputs == proto->n_input || closes_loop(proto);
    if (is_ready) graph->path.count--;
    if (is_ready ? !build_node(graph, node)
                 : !start_edge(graph, str(proto->input[node->visited_inputs++])))
      return fail_in_node(graph, node);
  }
  return true;
}

bool graph_import(GraphBuilder *graph, NodeEntry *entry) {
  return start_node(graph, state_of(graph, entry)) && finish_path(graph);
}

bool graph_fetch_edge(GraphBuilder *graph, Str edge) {
  return start_edge(graph, edge) && finish_path(graph) &&
         resolve_edge(graph, edge, &graph->fetches, &graph->control_fetches, &graph->is_incomplete);
}

static bool close_loop(GraphBuilder *graph, const NodeState *node) {
  const Tf__Node *proto = node->entry->proto;
  for (size_t i = 0; i < proto->n_input; i++)
    if (!start_edge(graph, str(proto->input[i])) || !finish_path(graph)) return false;
  Op *source = node->imported.op;
  if (!op_is(source, OP_TF_EXECUTOR_NextIteration_Source))
    return fail(graph->importer->error, "a function has the name of its op, '%s'", proto->op);
  Values operands = {0}, controls = {0};
  vec_push(graph->importer->arena, &operands, op_result(source, 1));
  if (!resolve_inputs(graph, proto, &operands, &controls, &graph->is_incomplete)) return false;
  vec_extend(graph->importer->arena, &operands, controls);
  Builder builder = builder_at_end(source->block, source->loc);
  build_op(&builder, OP_TF_EXECUTOR_NextIteration_Sink, operands, NO_TYPES, NO_ATTRS);
  return true;
}

bool graph_end(GraphBuilder *graph) {
  while (graph->open_loops.count) {
    NodeState *node = vec_pop(&graph->open_loops);
    if (!close_loop(graph, node)) return fail_in_node(graph, node);
  }
  FOR_EACH(fetch, graph->fetches) op_add_result(graph->graph, fetch->type);
  vec_extend(graph->importer->arena, &graph->fetches, graph->control_fetches);
  build_op(&graph->builder, OP_TF_EXECUTOR_fetch, graph->fetches, NO_TYPES, NO_ATTRS);
  Builder builder = builder_after(graph->graph);
  build_op(&builder, OP_FUNC_return, graph->graph->results, NO_TYPES, NO_ATTRS);
  func_update_type(graph->func);
  return true;
}
