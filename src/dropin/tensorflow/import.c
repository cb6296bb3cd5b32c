// Imports a GraphDef into a graph. Its nodes are rewritten first if the options ask for that.
#include "driver/job.h"
#include "dropin/tensorflow/handles.h"
#include "wire/proto.h"

typedef enum { PREFIX, DEVICE, MAPPING, DEPENDENCY, RETURN_OUTPUT, RETURN_OPERATION } RequestKind;

typedef struct {
  RequestKind kind;
  char *name;
  int index;
  TF_Output other;
} Request;

struct TF_ImportGraphDefOptions {
  Request *requests;
  int count;
  bool lacks_memory;
};

struct TF_ImportGraphDefResults {
  Outputs outputs; // Both are in the graph's arena.
  Operations operations;
};

TF_ImportGraphDefOptions *TF_NewImportGraphDefOptions(void) {
  return calloc(1, sizeof(TF_ImportGraphDefOptions));
}

void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions *options) {
  if (!options) return;
  for (int i = 0; i < options->count; i++) free(options->requests[i].name);
  free(options->requests);
  free(options);
}

static void add_request(TF_ImportGraphDefOptions *options, RequestKind kind, const char *name,
                        int index, TF_Output other) {
  Request *requests = realloc(options->requests, ((size_t)options->count + 1) * sizeof *requests);
  if (requests) options->requests = requests;
  char *copy = requests ? strdup(name) : NULL;
  if (copy) requests[options->count++] = (Request){kind, copy, index, other};
  options->lacks_memory |= !copy;
}

static int request_count(const TF_ImportGraphDefOptions *options, RequestKind kind) {
  int count = 0;
  for (int i = 0; i < options->count; i++) count += options->requests[i].kind == kind;
  return count;
}

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions *options, const char *prefix) {
  add_request(options, PREFIX, prefix, 0, (TF_Output){0});
}

void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions *options,
                                              const char *device) {
  add_request(options, DEVICE, device, 0, (TF_Output){0});
}

void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions *options, const char *name,
                                             int index, TF_Output replacement) {
  add_request(options, MAPPING, name, index, replacement);
}

void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions *options,
                                                    const char *name, TF_Operation *replacement) {
  add_request(options, MAPPING, name, WHOLE_NODE, (TF_Output){replacement, WHOLE_NODE});
}

void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions *options,
                                                  TF_Operation *operation) {
  add_request(options, DEPENDENCY, "", 0, (TF_Output){operation, WHOLE_NODE});
}

void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions *options, const char *name,
                                             int index) {
  add_request(options, RETURN_OUTPUT, name, index, (TF_Output){0});
}

void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions *options,
                                                const char *name) {
  add_request(options, RETURN_OPERATION, name, WHOLE_NODE, (TF_Output){0});
}

int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions *options) {
  return request_count(options, RETURN_OUTPUT);
}
int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions *options) {
  return request_count(options, RETURN_OPERATION);
}

void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions *options UNUSED,
                                              unsigned char enable UNUSED) {}
void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions *options UNUSED,
                                               unsigned char enable UNUSED) {}

typedef struct {
  TF_Graph *graph;
  Str graph_def;
  const TF_ImportGraphDefOptions *options;
  TF_ImportGraphDefResults results;

  Arena *arena;
  const char *prefix, *device;
  StrMap mappings; // From the text of an edge to its request.
  Vec(char *) dependencies;
} Import;

static char *edge_text(Arena *arena, const char *prefix, const char *node, int index) {
  if (index == WHOLE_NODE) return format(arena, "^%s%s", prefix, node);
  return index ? format(arena, "%s%s:%d", prefix, node, index)
               : format(arena, "%s%s", prefix, node);
}

static void read_options(Import *import) {
  Arena *arena = import->arena;
  for (int i = 0; import->options && i < import->options->count; i++) {
    const Request *request = &import->options->requests[i];
    Str name = str(request->name);
    if (request->kind == PREFIX)
      import->prefix =
          format(arena, "%s%s", name.data, !name.size || str_ends_with(name, "/") ? "" : "/");
    if (request->kind == DEVICE) import->device = name.data;
    if (request->kind == MAPPING)
      strmap_put(&import->mappings, str(edge_text(arena, "", name.data, request->index)), request);
    if (request->kind == DEPENDENCY)
      vec_push(arena, &import->dependencies,
               edge_text(arena, "", request->other.oper->name, WHOLE_NODE));
  }
}

static const Request *mapping_of(const Import *import, const char *node, int index) {
  return strmap_get(&import->mappings, str(edge_text(import->arena, "", node, index)));
}

static void rewrite_node(const Import *import, Tf__Node *node) {
  Arena *arena = import->arena;
  node->name = format(arena, "%s%s", import->prefix, node->name);
  if (!*node->device) node->device = (char *)import->device;
  bool has_imported_input = false;
  for (size_t i = 0; i < node->n_input; i++) {
    TensorName name = split_edge(arena, str(node->input[i]));
    const Request *mapping = mapping_of(import, name.node, name.index);
    node->input[i] = mapping ? edge_text(arena, "", mapping->other.oper->name, mapping->other.index)
                             : edge_text(arena, import->prefix, name.node, name.index);
    has_imported_input |= !mapping;
  }
  Vec(char *) inputs = {node->input, (int)node->n_input, 0};
  if (!has_imported_input) vec_extend(arena, &inputs, import->dependencies);
  node->input = inputs.items, node->n_input = (size_t)inputs.count;
  for (size_t i = 0; i < node->n_attr; i++) {
    Tf__AttrValue *value = node->attr[i]->value;
    if (!strcmp(node->attr[i]->key, "frame_name") && value &&
        value->value_case == TF__ATTR_VALUE__VALUE_S)
      value->s =
          str_bytes(str(format(arena, "%s%.*s", import->prefix, STR_ARG(bytes_str(value->s)))));
  }
}

static trestle_status gather_results(Import *import) {
  TF_Graph *graph = import->graph;
  for (int i = 0; import->options && i < import->options->count; i++) {
    Request request = import->options->requests[i];
    if (request.kind != RETURN_OUTPUT && request.kind != RETURN_OPERATION) continue;
    const char *name = edge_text(import->arena, import->prefix, request.name, 0);
    TF_Output output = {strmap_get(&graph->by_name, str(name)), request.index};
    if (!output.oper || output.index >= output.oper->outputs.count)
      return job_fail(TRESTLE_FAILED, "the GraphDef has no '%s'",
                      edge_text(import->arena, "", request.name, (int)max_int(request.index, 0)));
    const Request *mapping = mapping_of(import, request.name, request.index);
    if (request.kind == RETURN_OUTPUT)
      vec_push(graph->arena, &import->results.outputs, mapping ? mapping->other : output);
    else
      vec_push(graph->arena, &import->results.operations, output.oper);
  }
  return TRESTLE_OK;
}

static trestle_status import_nodes(Arena *scratch, void *argument) {
  Import *import = argument;
  Arena *lasting = import->graph->arena;
  if (import->options && import->options->lacks_memory) out_of_memory();
  import->arena = import->mappings.pairs.arena = scratch;
  read_options(import);
  Str nodes = import->graph_def;
  if (*import->prefix || *import->device || import->mappings.pairs.used ||
      import->dependencies.count) {
    Error error;
    Tf__Graph *unpacked = proto_unpack(scratch, &tf__graph__descriptor, nodes, &error);
    if (!unpacked) return job_error(&error);
    for (size_t i = 0; i < unpacked->n_node; i++) rewrite_node(import, unpacked->node[i]);
    nodes = proto_pack(lasting, &unpacked->base);
  } else {
    nodes.data = str_copy(lasting, nodes);
  }
  trestle_status status = graph_add(scratch, import->graph, nodes);
  return status == TRESTLE_OK ? gather_results(import) : status;
}

TF_ImportGraphDefResults *TF_GraphImportGraphDefWithResults(TF_Graph *graph,
                                                            const TF_Buffer *graph_def,
                                                            const TF_ImportGraphDefOptions *options,
                                                            TF_Status *status) {
  Import import = {graph, buffer_bytes(graph_def), options, .prefix = "", .device = ""};
  if (!with_graph(graph, TF_INVALID_ARGUMENT, status, import_nodes, &import)) return NULL;
  TF_ImportGraphDefResults *results = malloc(sizeof *results);
  if (results)
    *results = import.results;
  else
    status_fail(status, TF_RESOURCE_EXHAUSTED, "out of memory");
  return results;
}

void TF_GraphImportGraphDef(TF_Graph *graph, const TF_Buffer *graph_def,
                            const TF_ImportGraphDefOptions *options, TF_Status *status) {
  free(TF_GraphImportGraphDefWithResults(graph, graph_def, options, status));
}

void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph *graph, const TF_Buffer *graph_def,
                                             const TF_ImportGraphDefOptions *options,
                                             TF_Output *outputs, int count, TF_Status *status) {
  if (count != request_count(options, RETURN_OUTPUT)) {
    status_fail(status, TF_INVALID_ARGUMENT, "the options ask for %d outputs, not %d",
                request_count(options, RETURN_OUTPUT), count);
    return;
  }
  TF_ImportGraphDefResults *results =
      TF_GraphImportGraphDefWithResults(graph, graph_def, options, status);
  for (int i = 0; results && i < results->outputs.count; i++)
    outputs[i] = results->outputs.items[i];
  free(results);
}

void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults *results, int *count,
                                           TF_Output **outputs) {
  *count = results->outputs.count;
  *outputs = results->outputs.items;
}

void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults *results, int *count,
                                              TF_Operation ***operations) {
  *count = results->operations.count;
  *operations = results->operations.items;
}

void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults *results) { free(results); }
