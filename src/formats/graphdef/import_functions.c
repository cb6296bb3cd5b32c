// The functions of a module: those of the graph's library, and entry points cut from the graph.
#include "dialects/tf/types.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "formats/graphdef/importer.h"
#include "formats/signature.h"

enum { GRAPH_NODE = 1, GRAPH_LIBRARY = 2, GRAPH_VERSIONS = 4 };
enum { FUNCTION_SIGNATURE = 1, FUNCTION_NODE = 3 };

struct LibraryFunction {
  Str name, bytes;
  Op *func; // NULL until something refers to it.
};

static bool index_library(Importer *importer, Str graph) {
  Strs libraries = {0}, functions = {0};
  if (!proto_find_all(importer->arena, graph, GRAPH_LIBRARY, &libraries, importer->error))
    return false;
  FOR_EACH(library, libraries) {
    if (!proto_find_all(importer->arena, library, 1, &functions, importer->error)) return false;
  }
  FOR_EACH(bytes, functions) {
    LibraryFunction *function = NEW(importer->arena, LibraryFunction);
    function->bytes = bytes;
    Str signature;
    if (!proto_find(bytes, FUNCTION_SIGNATURE, &signature, importer->error) ||
        !proto_find(signature, 1, &function->name, importer->error))
      return false;
    if (function->name.size) strmap_put(&importer->functions, function->name, function);
  }
  return true;
}

static bool index_op_defs(Importer *importer, Str op_list) {
  Strs defs = {0};
  if (!proto_find_all(importer->arena, op_list, 1, &defs, importer->error)) return false;
  for (int i = 0; i < defs.count; i++) {
    Str name;
    if (!proto_find(defs.items[i], 1, &name, importer->error)) return false;
    strmap_put(&importer->op_defs, name, &defs.items[i]);
  }
  return true;
}

static bool import_versions(Importer *importer, Str graph) {
  Context *context = importer->context;
  Str bytes;
  if (!proto_find(graph, GRAPH_VERSIONS, &bytes, importer->error)) return false;
  Tf__Versions *versions =
      proto_unpack(importer->arena, &tf__versions__descriptor, bytes, importer->error);
  if (!versions) return false;
  importer->producer = versions->producer;
  Attrs bad = {0};
  for (size_t i = 0; i < versions->n_bad_consumers; i++)
    vec_push(importer->arena, &bad, attr_i32(context, versions->bad_consumers[i]));
  op_set_attr(importer->module, "tf.versions",
              attr_dict(context, ATTRS({"bad_consumers", attr_array(context, bad)},
                                       {"min_consumer", attr_i32(context, versions->min_consumer)},
                                       {"producer", attr_i32(context, versions->producer)})));
  return true;
}

Importer *importer_create(Arena *arena, Context *context, Str graph, Str op_list, Error *error) {
  Importer *importer = NEW(arena, Importer);
  *importer = (Importer){.context = context,
                         .arena = arena,
                         .error = error,
                         .module = module_create(context, NULL),
                         .functions = {{.arena = arena}},
                         .op_defs = {{.arena = arena}},
                         .op_layouts = {{.arena = arena}}};
  op_set_attr(importer->module, SAVED_MODEL_SEMANTICS, attr_unit(context));
  bool is_indexed = node_table_fill(importer, &importer->nodes, graph, GRAPH_NODE) &&
                    index_library(importer, graph) && index_op_defs(importer, op_list) &&
                    import_versions(importer, graph);
  return is_indexed ? importer : NULL;
}

static Op *add_function(Importer *importer, Str name) {
  Loc loc = loc_name(importer->context, name, NULL);
  Op *func = func_create(importer->context, loc, name, NO_TYPES, NO_TYPES);
  symbol_insert(importer->module, func, NULL);
  return func;
}

Op *library_function(Importer *importer, Str name) {
  LibraryFunction *function = strmap_get(&importer->functions, name);
  if (function && !function->func) {
    function->func = add_function(importer, name);
    vec_push(importer->arena, &importer->referenced, function);
  }
  return function ? function->func : NULL;
}

// The function without its nodes, which are unpacked one by one.
static const Tf__Function *function_header(Importer *importer, const LibraryFunction *function) {
  Str header = proto_without(importer->arena, function->bytes, INTS(FUNCTION_NODE));
  return proto_unpack(importer->arena, &tf__function__descriptor, header, importer->error);
}

const Tf__OpDef *library_signature(Importer *importer, Str name) {
  const LibraryFunction *function = strmap_get(&importer->functions, name);
  const Tf__Function *header = function ? function_header(importer, function) : NULL;
  return header ? header->signature : NULL;
}

static Type argument_type(Importer *importer, const Tf__OpDef__Arg *arg,
                          const Tf__Function__ArgAttrs *attrs) {
  const Tf__AttrValue *shapes =
      attrs ? find_attr_value(attrs->attr, attrs->n_attr, "_output_shapes") : NULL;
  bool has_shape =
      shapes && shapes->value_case == TF__ATTR_VALUE__VALUE_LIST && shapes->list->n_shape == 1;
  Type type = import_tensor_type(importer, arg->type, has_shape ? shapes->list->shape[0] : NULL);
  if (!type || !tf_is_resource(type) || arg->n_handle_data != 1) return type;
  Type held = import_tensor_type(importer, arg->handle_data[0]->dtype, arg->handle_data[0]->shape);
  return held ? tf_resource_type(held) : NULL;
}

static bool import_arguments(Importer *importer, const Tf__Function *header, GraphBuilder *graph,
                             Op *func) {
  size_t count = header->signature->n_input_arg;
  const Tf__Function__ArgAttrs **attrs =
      NEW_ARRAY(importer->arena, const Tf__Function__ArgAttrs *, count);
  for (size_t i = 0; i < header->n_arg_attr; i++)
    if (header->arg_attr[i]->key < count)
      attrs[header->arg_attr[i]->key] = header->arg_attr[i]->value;
  Attrs dicts = {0};
  for (size_t i = 0; i < count; i++) {
    const Tf__OpDef__Arg *arg = header->signature->input_arg[i];
    Type type = argument_type(importer, arg, attrs[i]);
    NamedAttrs own = {0};
    if (!type || !graph_feed(graph, str(arg->name), type) ||
        (attrs[i] && !import_attrs(importer, attrs[i]->attr, attrs[i]->n_attr, "tf.", false, &own)))
      return fail_within(importer->error, "argument '%s'", arg->name);
    vec_push(importer->arena, &dicts,
             dict_with(attr_dict(importer->context, own), "tf._output_shapes", NULL));
  }
  func_set_all_arg_attrs(func, dicts);
  return true;
}

static bool import_results(Importer *importer, const Tf__Function *header, GraphBuilder *graph) {
  StrMap returned = {{.arena = importer->arena}};
  for (size_t i = 0; i < header->n_ret; i++)
    strmap_put(&returned, str(header->ret[i]->key), header->ret[i]->value);
  for (size_t i = 0; i < header->signature->n_output_arg; i++) {
    const char *name = header->signature->output_arg[i]->name;
    const char *edge = strmap_get(&returned, str(name));
    if (!edge) return fail(importer->error, "nothing gives its result '%s'", name);
    if (!graph_fetch_edge(graph, str(edge))) return false;
  }
  for (size_t i = 0; i < header->n_control_ret; i++)
    if (!graph_fetch_edge(graph,
                          str(format(importer->arena, "^%s", header->control_ret[i]->value))))
      return false;
  return true;
}

static bool import_function(Importer *importer, const LibraryFunction *function) {
  const Tf__Function *header = function_header(importer, function);
  Op *func = function->func;
  NodeTable table;
  NamedAttrs attrs = func->attrs->entries;
  if (!header || !node_table_fill(importer, &table, function->bytes, FUNCTION_NODE) ||
      !import_attrs(importer, header->attr, header->n_attr, "tf.", false, &attrs))
    return false;
  if (header->signature->is_stateful)
    vec_push(importer->arena, &attrs,
             (NamedAttr){"tf.signature.is_stateful", attr_unit(importer->context)});
  op_set_attrs(func, attr_dict(importer->context, attrs));
  GraphBuilder *graph = graph_begin(importer, &table, func, true);
  if (!import_arguments(importer, header, graph, func)) return false;
  FOR_EACH(entry, table.entries)
    if (!graph_import(graph, entry)) return false;
  return import_results(importer, header, graph) && graph_end(graph);
}

bool importer_finish(Importer *importer) {
  importer->trusts_output_shapes = true;
  while (importer->imported_count < importer->referenced.count) {
    const LibraryFunction *function = importer->referenced.items[importer->imported_count++];
    if (!import_function(importer, function))
      return fail_within(importer->error, "function '%.*s'", STR_ARG(function->name));
  }
  if (!importer->unknown_ops.count) return true;
  Buffer names = {.arena = importer->arena};
  FOR_EACH(name, importer->unknown_ops) {
    buffer_printf(&names, "%s%.*s", names.size ? ", " : "", STR_ARG(name));
  }
  return fail(importer->error, "it uses ops that TensorFlow does not have: %s",
              buffer_str(&names).data);
}

static Attr port_dict(Context *context, Endpoint endpoint) {
  if (endpoint.binding)
    return attr_dict(context, ATTRS({SAVED_MODEL_BOUND_INPUT, endpoint.binding}));
  return named_port_dict(context, str(endpoint.name));
}

Op *import_entry_point(Importer *importer, Str name, Endpoints feeds, Endpoints fetches) {
  Context *context = importer->context;
  Op *func = add_function(importer, name);
  export_function(func, name);
  GraphBuilder *graph = graph_begin(importer, &importer->nodes, func, false);
  Attrs args = {0}, results = {0};
  FOR_EACH(feed, feeds) {
    if (!graph_feed(graph, feed.edge, feed.type)) return NULL;
    vec_push(importer->arena, &args, port_dict(context, feed));
  }
  FOR_EACH(fetch, fetches) {
    if (!graph_fetch_edge(graph, fetch.edge)) return NULL;
    if (!str_starts_with(fetch.edge, "^"))
      vec_push(importer->arena, &results, port_dict(context, fetch));
  }
  if (!graph_end(graph)) return NULL;
  func_set_all_arg_attrs(func, args);
  func_set_all_result_attrs(func, results);
  // With an unknown op the graph has holes, and `importer_finish` will say so.
  bool is_whole = !importer->unknown_ops.count;
  return !is_whole || convert_ref_variables(importer->arena, func, importer->error) ? func : NULL;
}
