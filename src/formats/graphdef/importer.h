// Turns TensorFlow's nodes and functions into tf_executor graphs. Only what is asked for, and what
// that leads to, is unpacked. A function that returns false or NULL has set the importer's error.
#pragma once

#include "ir/ir.h"
#include "wire/graph.pb-c.h"
#include "wire/proto.h"

typedef struct {
  Str name, bytes;
  const Tf__Node *proto; // NULL until it is needed.
} NodeEntry;

// The nodes of one graph or function.
typedef struct {
  StrMap by_name;
  Vec(NodeEntry *) entries;
} NodeTable;

typedef struct LibraryFunction LibraryFunction;

typedef struct {
  Context *context;
  Arena *arena;
  Error *error;
  Op *module;      // NULL for a lone node.
  NodeTable nodes; // Of the main graph.
  StrMap functions, op_defs, op_layouts;
  Vec(LibraryFunction *) referenced; // Those from `imported_count` on have no body yet.
  int imported_count;
  Strs unknown_ops;
  int producer;
  bool trusts_output_shapes; // Editing a graph by hand leaves `_output_shapes` stale.
} Importer;

// `graph` is a GraphDef, and `op_list` declares ops beyond TensorFlow's own. The module is empty.
Importer *importer_create(Arena *arena, Context *context, Str graph, Str op_list, Error *error);
// Imports the functions that have been referred to, and names all the ops that nothing declares.
bool importer_finish(Importer *importer);

// A tensor of the main graph, such as "node:1", under the name that callers know it by.
typedef struct {
  Str edge;
  const char *name;
  Type type;    // Of a feed.
  Attr binding; // Of a feed: the symbol that it is bound to, or NULL if the caller passes it.
} Endpoint;
typedef Vec(Endpoint) Endpoints;

// Adds a function that computes `fetches` from `feeds`. A fetch such as "^node" gives no result.
Op *import_entry_point(Importer *importer, Str name, Endpoints feeds, Endpoints fetches);

// Sets the attributes of `state`, whose `info` is given, from a node that belongs to no graph. It
// keeps the derived ones, and takes the names of functions on trust.
bool import_lone_node(Arena *arena, Context *context, const Tf__Node *proto, OpState *state,
                      Error *error);

// The rest serves the importer's own files.

// `owner` is a GraphDef or a FunctionDef, whose nodes have that field number.
bool node_table_fill(Importer *importer, NodeTable *table, Str owner, uint32_t field);
// Without unpacking the node.
Str node_op(const NodeEntry *entry);
const Tf__Node *node_proto(Importer *importer, NodeEntry *entry);
// NULL if the list has no such attribute.
const Tf__AttrValue *find_attr_value(Tf__AttrEntry *const *entries, size_t count, const char *name);

// The function of the library with that name, whose body is imported later, or NULL.
Op *library_function(Importer *importer, Str name);
// NULL, without an error, if the library has no such function.
const Tf__OpDef *library_signature(Importer *importer, Str name);

// A tensor type, unranked if `shape` is NULL.
Type import_tensor_type(Importer *importer, Tf__DataType dtype, const Tf__TensorShape *shape);
// Appends the entries, with `prefix` before each name. `is_lasting` says that they live as long as
// the context, so tensors are not copied.
bool import_attrs(Importer *importer, Tf__AttrEntry *const *entries, size_t count,
                  const char *prefix, bool is_lasting, NamedAttrs *attrs);
// A node this large holds weights, and is unpacked where it lasts.
enum { LASTING_NODE_SIZE = 4096 };

// The body of one function, while it is built.
typedef struct GraphBuilder GraphBuilder;

// The function has an empty entry block, and gains an argument for each feed.
GraphBuilder *graph_begin(Importer *importer, NodeTable *table, Op *func, bool is_library);
Value *graph_feed(GraphBuilder *graph, Str text, Type type);
// Imports the node and all that it depends on.
bool graph_import(GraphBuilder *graph, NodeEntry *entry);
bool graph_fetch_edge(GraphBuilder *graph, Str edge);
bool graph_end(GraphBuilder *graph);
// An edge without its `^` and what follows its first colon.
Str edge_node(Str edge);

// What one node becomes.
typedef struct {
  Op *op;                  // In the graph. NULL if it, or one before it, has an unknown op.
  const OpInfo *layout;    // Names the groups of its outputs.
  const int *group_starts; // Where each group begins among the results, and where the last ends.
  int group_count;
} ImportedNode;

// In old graphs, a placeholder or a variable with an empty shape may have any.
static inline bool scalar_means_unknown(const Importer *importer) {
  return importer->producer <= 21;
}
// `builder` is NULL where an input is missing for an unknown op; the node is then only checked.
bool import_node(Importer *importer, Builder *builder, const NodeEntry *entry, Values inputs,
                 Values controls, ImportedNode *node);

// The types of a node's outputs, with the shapes that the node itself states.
bool node_output_types(Importer *importer, NodeEntry *entry, Types *types);

// Rewrites the TF1 reference variables of a function's graph into resource variables.
bool convert_ref_variables(Arena *arena, Op *func, Error *error);
// For an island with one output. It stays as an Identity if others wait for it.
void replace_node_by_argument(Op *node, Value *arg);
// Replaces the VarHandleOps of an entry point by arguments that are bound to global tensors.
// `globals` takes each variable's name to its global tensor, and gains those that are new.
void bind_variables(Arena *arena, Op *func, StrMap *globals);
// What tells the variable or table of an op from all others.
Str resource_name(Arena *arena, const Op *op);
