// A graph is the bytes of its GraphDef, with an index of its nodes and their edges.
#include "dialects/tf_executor/tf_executor.h"
#include "driver/job.h"
#include "dropin/tensorflow/handles.h"
#include "formats/graphdef/importer.h"
#include "rewrite/pipeline.h"
#include "wire/tensor_proto.h"

enum { NODE_INPUT = 3, NODE_DEVICE = 4, GRAPH_VERSIONS = 4 };

static trestle_status create_graph(Arena *scratch, void *result) {
  Arena *arena = arena_create(scratch);
  TF_Graph *graph = NEW(arena, TF_Graph);
  *graph = (TF_Graph){arena,
                      limits_current()->budget,
                      1,
                      PTHREAD_MUTEX_INITIALIZER,
                      {str(""), str(""), false},
                      .by_name = {{.arena = arena}}};
  arena_set_parent(arena, NULL);
  *(TF_Graph **)result = graph;
  return TRESTLE_OK;
}

// The arena's own memory keeps the budget.
TF_Graph *TF_NewGraph(void) {
  TF_Graph *graph = NULL;
  Budget *budget = budget_create(0);
  run_as_job(budget, 0, TF_INTERNAL, NULL, create_graph, (void *)&graph);
  budget_release(budget);
  return graph;
}

void TF_DeleteGraph(TF_Graph *graph) {
  if (graph && !--graph->references) arena_destroy(graph->arena);
}

bool with_graph(TF_Graph *graph, TF_Code code, TF_Status *status,
                trestle_status (*body)(Arena *, void *), void *argument) {
  pthread_mutex_lock(&graph->lock);
  bool succeeded = run_as_job(graph->budget, 0, code, status, body, argument);
  pthread_mutex_unlock(&graph->lock);
  return succeeded;
}

TensorName split_edge(Arena *arena, Str edge) {
  bool is_control = str_consume(&edge, "^");
  Str node = edge_node(edge), rest = str_slice(edge, node.size, edge.size);
  int64_t index = 0;
  if (str_consume(&rest, ":") && (!str_to_int(rest, &index) || index < 0 || index > INT32_MAX))
    node = edge;
  return (TensorName){str_copy(arena, node), is_control ? WHOLE_NODE : (int)index};
}

static void learn_shape(OperationOutput *output, Type type) {
  Shape shape = {UNRANKED, {0}};
  if (type_is_ranked(type) && open_shape_from_dims(type->dims, &shape, &(Error){0}))
    output->shape = shape;
}

static TF_Operation *new_operation(TF_Graph *graph, Importer *importer, NodeEntry *entry) {
  Arena *arena = graph->arena;
  Str device = {0};
  if (!node_proto(importer, entry)) return NULL;
  proto_find(entry->bytes, NODE_DEVICE, &device, &(Error){0});
  TF_Operation *operation = NEW(arena, TF_Operation);
  *operation = (TF_Operation){graph, str_copy(arena, entry->name), str_copy(arena, node_op(entry)),
                              str_copy(arena, device), .node_def = entry->bytes};
  // A node that is faulty fails the runs that need it.
  Types types = {0};
  if (!node_output_types(importer, entry, &types)) return operation;
  FOR_EACH(type, types) {
    int number = (int)type_dtype(type) + (type_element(type)->is_ref ? REF_DTYPE_OFFSET : 0);
    vec_push(arena, &operation->outputs,
             (OperationOutput){(TF_DataType)number, .shape = {.rank = UNRANKED}});
    learn_shape(&vec_last(operation->outputs), type);
  }
  return operation;
}

static trestle_status find_inputs(Arena *scratch, const StrMap *added, TF_Operation *operation) {
  TF_Graph *graph = operation->graph;
  Strs edges = {0};
  proto_find_all(scratch, operation->node_def, NODE_INPUT, &edges, &(Error){0});
  FOR_EACH(edge, edges) {
    TensorName name = split_edge(scratch, edge);
    TF_Operation *source = strmap_get(added, str(name.node));
    if (!source) source = strmap_get(&graph->by_name, str(name.node));
    if (!source)
      return job_fail(TRESTLE_FAILED, "node '%s': there is no node '%s'", operation->name,
                      name.node);
    if (name.index == WHOLE_NODE)
      vec_push(graph->arena, &operation->control_inputs, source);
    else
      vec_push(graph->arena, &operation->inputs, (TF_Output){source, name.index});
  }
  return TRESTLE_OK;
}

static void link_operation(TF_Operation *operation) {
  TF_Graph *graph = operation->graph;
  vec_push(graph->arena, &graph->operations, operation);
  strmap_put(&graph->by_name, str(operation->name), operation);
  FOR_EACH(source, operation->control_inputs)
    vec_push(graph->arena, &source->control_outputs, operation);
  for (int i = 0; i < operation->inputs.count; i++) {
    TF_Output input = operation->inputs.items[i];
    if (input.index < input.oper->outputs.count)
      vec_push(graph->arena, &input.oper->outputs.items[input.index].consumers,
               (TF_Input){operation, i});
  }
}

static Importer *graph_importer(Arena *scratch, SessionGraph source, Error *error) {
  Context *context = job_context(scratch, "the graph");
  Importer *importer = importer_create(scratch, context, source.nodes, source.op_list, error);
  if (importer) importer->trusts_output_shapes = source.trusts_output_shapes;
  return importer;
}

// Two serialised messages, one after the other, are the two merged.
trestle_status graph_add(Arena *scratch, TF_Graph *graph, Str nodes) {
  SessionGraph source = graph->source;
  Buffer merged = {.arena = graph->arena};
  if (source.nodes.size) {
    buffer_append(&merged, source.nodes);
    buffer_append(&merged, nodes);
  }
  source.nodes = merged.size ? buffer_str(&merged) : nodes;
  Error error;
  Importer *importer = graph_importer(scratch, source, &error);
  if (!importer) return job_error(&error);
  Operations operations = {0};
  StrMap added = {{.arena = scratch}};
  for (int i = graph->operations.count; i < importer->nodes.entries.count; i++) {
    TF_Operation *operation = new_operation(graph, importer, importer->nodes.entries.items[i]);
    if (!operation) return job_error(&error);
    vec_push(scratch, &operations, operation);
    strmap_put(&added, str(operation->name), operation);
  }
  FOR_EACH(operation, operations)
    if (find_inputs(scratch, &added, operation) != TRESTLE_OK) return TRESTLE_FAILED;
  graph->source = source;
  graph->has_inferred_shapes = false;
  FOR_EACH(operation, operations) link_operation(operation);
  return TRESTLE_OK;
}

TF_Operation *TF_GraphOperationByName(TF_Graph *graph, const char *name) {
  pthread_mutex_lock(&graph->lock);
  TF_Operation *operation = strmap_get(&graph->by_name, str(name));
  pthread_mutex_unlock(&graph->lock);
  return operation;
}

TF_Operation *TF_GraphNextOperation(TF_Graph *graph, size_t *position) {
  pthread_mutex_lock(&graph->lock);
  Operations all = graph->operations;
  TF_Operation *operation = *position < (size_t)all.count ? all.items[(*position)++] : NULL;
  pthread_mutex_unlock(&graph->lock);
  return operation;
}

// If the graph cannot be imported whole, its nodes keep the shapes that they state.
static trestle_status infer_shapes(Arena *scratch, void *argument) {
  TF_Graph *graph = argument;
  if (graph->has_inferred_shapes) return TRESTLE_OK;
  graph->has_inferred_shapes = true;
  Importer *importer = graph_importer(scratch, graph->source, &(Error){0});
  Endpoints all = {0};
  FOR_EACH(operation, graph->operations)
    vec_push(scratch, &all, (Endpoint){.edge = str(format(scratch, "^%s", operation->name))});
  Op *func = importer ? import_entry_point(importer, str("all"), (Endpoints){0}, all) : NULL;
  if (!func || !importer_finish(importer) || !verify(importer->module) ||
      !run_passes(importer->module, "tf-shape-inference"))
    return TRESTLE_OK;
  FOR_OPS(node, op_body(func_graph(func), 0)) {
    TF_Operation *operation = strmap_get(&graph->by_name, str(loc_node_name(node->loc, "")));
    for (int i = 0; operation && i < operation->outputs.count && i < node->results.count; i++)
      if (type_dtype(result_type(node, i)) == (DType)operation->outputs.items[i].type)
        learn_shape(&operation->outputs.items[i], result_type(node, i));
  }
  return TRESTLE_OK;
}

static bool shape_of(TF_Graph *graph, TF_Output output, Shape *shape, TF_Status *status) {
  if (!check_index(status, "output", output.index, output.oper->outputs.count)) return false;
  if (output.oper->inputs.count && !with_graph(graph, TF_INTERNAL, status, infer_shapes, graph))
    return false;
  pthread_mutex_lock(&graph->lock);
  *shape = output.oper->outputs.items[output.index].shape;
  pthread_mutex_unlock(&graph->lock);
  return true;
}

int TF_GraphGetTensorNumDims(TF_Graph *graph, TF_Output output, TF_Status *status) {
  Shape shape;
  return shape_of(graph, output, &shape, status) ? shape.rank : UNRANKED;
}

void TF_GraphGetTensorShape(TF_Graph *graph, TF_Output output, int64_t *dims, int rank,
                            TF_Status *status) {
  Shape shape;
  if (!shape_of(graph, output, &shape, status)) return;
  if (shape.rank != rank)
    status_fail(status, TF_INVALID_ARGUMENT, "the rank is %d, not %d", shape.rank, rank);
  for (int i = 0; shape.rank == rank && i < rank; i++) dims[i] = shape.dims[i];
}

void TF_GraphToGraphDef(TF_Graph *graph, TF_Buffer *graph_def, TF_Status *status) {
  pthread_mutex_lock(&graph->lock);
  fill_buffer(graph_def, graph->source.nodes, status);
  pthread_mutex_unlock(&graph->lock);
}

void TF_GraphVersions(TF_Graph *graph, TF_Buffer *version_def, TF_Status *status) {
  Str versions = {0};
  pthread_mutex_lock(&graph->lock);
  proto_find(graph->source.nodes, GRAPH_VERSIONS, &versions, &(Error){0});
  pthread_mutex_unlock(&graph->lock);
  fill_buffer(version_def, versions, status);
}
