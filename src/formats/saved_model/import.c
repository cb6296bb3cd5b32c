#include "formats/saved_model/import.h"

#include <stdlib.h>

#include "base/file.h"
#include "dialects/tf/ids.h"
#include "dialects/tf_executor/tf_executor.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "formats/saved_model/anonymous_tables.h"
#include "formats/saved_model/restore.h"
#include "formats/signature.h"
#include "wire/saved_model.pb-c.h"
#include "wire/tensor_proto.h"

#define INIT_SIGNATURE "__saved_model_init_op"
#define TRAIN_SIGNATURE "__saved_model_train_op"

enum { SAVED_MODEL_META_GRAPH = 2 };
enum { META_INFO = 1, META_GRAPH_DEF = 2, META_OBJECT_GRAPH = 7 };
enum { INFO_OP_LIST = 2, INFO_TAGS = 4 };

typedef struct {
  Arena *arena;
  Context *context;
  Error *error;
  const char *folder;
  const LoadOptions *options;
  Str graph, op_list, object_graph;
  const Tf__MetaGraph *meta; // Without the three above.
  Importer *importer;
  Endpoints assets;
  Ops entry_points;
} Loader;

static bool has_just_tags(Strs tags, Strs wanted) {
  FOR_EACH(tag, wanted)
    if (strs_find(tags, tag) < 0) return false;
  FOR_EACH(tag, tags)
    if (strs_find(wanted, tag) < 0) return false;
  return true;
}

static bool choose_meta_graph(Loader *loader, Str content, Strs wanted, Str *chosen) {
  Strs graphs = {0};
  if (!proto_find_all(loader->arena, content, SAVED_MODEL_META_GRAPH, &graphs, loader->error))
    return false;
  if (!graphs.count) return fail(loader->error, "it holds no graph");
  Buffer offered = {.arena = loader->arena};
  Strs serve = LIST_OF(Strs, Str, str("serve"));
  FOR_EACH(graph, graphs) {
    Str info;
    Strs tags = {0};
    if (!proto_find(graph, META_INFO, &info, loader->error) ||
        !proto_find_all(loader->arena, info, INFO_TAGS, &tags, loader->error))
      return false;
    *chosen = graph;
    if (wanted.count ? has_just_tags(tags, wanted)
                     : graphs.count == 1 || has_just_tags(tags, serve))
      return proto_find(info, INFO_OP_LIST, &loader->op_list, loader->error);
    for (int i = 0; i < tags.count; i++)
      buffer_printf(&offered, "%s%.*s", i ? "," : offered.size ? "; " : "", STR_ARG(tags.items[i]));
  }
  return fail(loader->error, "no graph has %s; choose with --tags among: %s",
              wanted.count ? "those tags" : "just the tag 'serve'", buffer_str(&offered).data);
}

static bool read_meta_graph(Loader *loader, Str bytes) {
  if (!proto_find(bytes, META_GRAPH_DEF, &loader->graph, loader->error) ||
      !proto_find(bytes, META_OBJECT_GRAPH, &loader->object_graph, loader->error))
    return false;
  Str rest =
      proto_without(loader->arena, bytes, INTS(META_INFO, META_GRAPH_DEF, META_OBJECT_GRAPH));
  loader->meta = proto_unpack(loader->arena, &tf__meta_graph__descriptor, rest, loader->error);
  return loader->meta != NULL;
}

static const Tf__Collection *collection(const Loader *loader, const char *key) {
  for (size_t i = 0; i < loader->meta->n_collection_def; i++)
    if (!strcmp(loader->meta->collection_def[i]->key, key))
      return loader->meta->collection_def[i]->value;
  return NULL;
}

static void add_asset(Loader *loader, const Tf__AssetFileDef *def) {
  if (!def || !def->tensor_info) return;
  Context *context = loader->context;
  Builder builder = {.context = context};
  Op *asset = build_op(
      &builder, OP_TF_SAVED_MODEL_asset, NO_VALUES, NO_TYPES,
      ATTRS({"sym_name", attr_string(context, "asset")},
            {"filename", attr_string(context, format(loader->arena, "assets/%s", def->filename))}));
  symbol_insert(loader->importer->module, asset, NULL);
  vec_push(
      loader->arena, &loader->assets,
      (Endpoint){str(def->tensor_info->name), NULL, bound_input_type(asset), symbol_ref(asset)});
}

static void declare_assets(Loader *loader) {
  for (size_t i = 0; i < loader->meta->n_asset_file_def; i++)
    add_asset(loader, loader->meta->asset_file_def[i]);
  const Tf__Collection *old = collection(loader, "saved_model_assets");
  for (size_t i = 0;
       !loader->meta->n_asset_file_def && old && old->any_list && i < old->any_list->n_value; i++)
    add_asset(loader, old->any_list->value[i]->value);
}

static bool read_asset(Loader *loader, Op *asset) {
  const char *name = op_string(asset, "filename").data;
  const char *path = format(loader->arena, "%s/%s", loader->folder, name);
  const char *folder = real_path(loader->arena, loader->folder);
  const char *file = real_path(loader->arena, path);
  if (!folder || !file) return fail(loader->error, "its asset '%s' is missing", name);
  if (!path_within(loader->arena, folder, file).size)
    return fail(loader->error, "its asset '%s' lies outside the model's folder", name);
  Str content;
  if (!regular_file_read(loader->arena, file, &content, loader->error)) return false;
  op_set_attr(asset, "content", attr_str(loader->context, content));
  return true;
}

// Every entry point is fed all the assets. Only those that it uses stay, and are read.
static bool keep_used_assets(Loader *loader) {
  FOR_EACH(func, loader->entry_points) {
    bool *unused = NEW_ARRAY(loader->arena, bool, func_body(func)->args.count);
    FOR_EACH(arg, func_body(func)->args) {
      Op *asset = bound_input(func, arg->index);
      unused[arg->index] = asset && !arg->uses;
      if (asset && arg->uses && !op_has_attr(asset, "content") && !read_asset(loader, asset))
        return false;
    }
    func_erase_args(func, unused);
  }
  FOR_EACH(feed, loader->assets) {
    Op *asset = symbol_lookup(loader->importer->module, feed.binding);
    if (!op_has_attr(asset, "content")) op_erase(asset);
  }
  return true;
}

static Op *add_entry_point(Loader *loader, const char *name, Endpoints feeds, Endpoints fetches) {
  vec_extend(loader->arena, &feeds, loader->assets);
  Op *func = import_entry_point(loader->importer, str(name), feeds, fetches);
  if (func) vec_push(loader->arena, &loader->entry_points, func);
  return func;
}

static int compare_endpoints(const void *a, const void *b) {
  return strcmp(((const Endpoint *)a)->name, ((const Endpoint *)b)->name);
}

static bool add_tensor(Loader *loader, const char *name, const char *edge, Tf__DataType dtype,
                       const Tf__TensorShape *shape, Endpoints *endpoints) {
  Type type = import_tensor_type(loader->importer, dtype, shape);
  if (!type) return fail_within(loader->error, "'%s'", name);
  if (!type->rank && scalar_means_unknown(loader->importer)) type = type_unranked(type->element);
  vec_push(loader->arena, endpoints, (Endpoint){str(edge), name, type, NULL});
  return true;
}

static bool add_sparse_tensor(Loader *loader, const char *name, const Tf__TensorInfo *info,
                              Endpoints *endpoints) {
  Arena *arena = loader->arena;
  const Tf__TensorInfo__Sparse *parts = info->coo_sparse;
  const Tf__TensorShape *shape = info->tensor_shape;
  int64_t rank = shape && shape->n_dim ? (int64_t)shape->n_dim : -1;
  return add_tensor(loader, format(arena, "%s_indices", name), parts->indices_tensor_name,
                    TF__DATA_TYPE__DT_INT64, dims_to_proto(arena, INTS(-1, rank)), endpoints) &&
         add_tensor(loader, format(arena, "%s_values", name), parts->values_tensor_name,
                    info->dtype, dims_to_proto(arena, INTS(-1)), endpoints) &&
         add_tensor(loader, format(arena, "%s_dense_shape", name), parts->dense_shape_tensor_name,
                    TF__DATA_TYPE__DT_INT64, dims_to_proto(arena, INTS(rank)), endpoints);
}

// A sparse or a composite tensor is its parts, under the names that `tf.saved_model.load` gives
// those of an input.
static bool add_endpoints(Loader *loader, const char *name, const Tf__TensorInfo *info,
                          Endpoints *endpoints) {
  if (info && *info->name)
    return add_tensor(loader, name, info->name, info->dtype, info->tensor_shape, endpoints);
  if (info && info->coo_sparse) return add_sparse_tensor(loader, name, info, endpoints);
  if (!info || !info->composite_tensor) return fail(loader->error, "'%s' names no tensor", name);
  for (size_t i = 0; i < info->composite_tensor->n_components; i++)
    if (!add_endpoints(loader, format(loader->arena, "%s_component_%zu", name, i),
                       info->composite_tensor->components[i], endpoints))
      return false;
  return true;
}

// The order of a map means nothing, so they are sorted by name.
static bool read_endpoints(Loader *loader, Tf__TensorInfoEntry *const *entries, size_t count,
                           Endpoints *endpoints) {
  for (size_t i = 0; i < count; i++)
    if (!add_endpoints(loader, entries[i]->key, entries[i]->value, endpoints)) return false;
  if (endpoints->count)
    qsort(endpoints->items, endpoints->count, sizeof(Endpoint), compare_endpoints);
  for (int i = 1; i < endpoints->count; i++)
    if (!compare_endpoints(&endpoints->items[i - 1], &endpoints->items[i]))
      return fail(loader->error, "two tensors have the name '%s'", endpoints->items[i].name);
  return true;
}

static bool import_signature(Loader *loader, const Tf__SignatureEntry *entry) {
  const Tf__Signature *signature = entry->value;
  Endpoints feeds = {0}, fetches = {0};
  return (read_endpoints(loader, signature->inputs, signature->n_inputs, &feeds) &&
          read_endpoints(loader, signature->outputs, signature->n_outputs, &fetches) &&
          add_entry_point(loader, entry->key, feeds, fetches)) ||
         fail_within(loader->error, "signature '%s'", entry->key);
}

static bool is_offered(const Tf__SignatureEntry *entry) {
  return entry->value && *entry->key && strcmp(entry->key, INIT_SIGNATURE) != 0 &&
         strcmp(entry->key, TRAIN_SIGNATURE) != 0;
}

static void list_signatures(const Loader *loader, Strs *names) {
  Arena *arena = loader->context->arena;
  for (size_t i = 0; i < loader->meta->n_signature_def; i++) {
    const Tf__SignatureEntry *entry = loader->meta->signature_def[i];
    if (is_offered(entry)) vec_push(arena, names, str(str_copy(arena, str(entry->key))));
  }
}

static bool import_signatures(Loader *loader, Strs wanted) {
  Vec(const Tf__SignatureEntry *) offered = {0};
  Strs names = {0};
  for (size_t i = 0; i < loader->meta->n_signature_def; i++) {
    const Tf__SignatureEntry *entry = loader->meta->signature_def[i];
    if (!is_offered(entry)) continue;
    vec_push(loader->arena, &offered, entry);
    vec_push(loader->arena, &names, str(entry->key));
  }
  if (!names.count && !loader->options->wants_all_variables)
    return fail(loader->error, "it has no signature; save it again with `signatures=`");
  bool *is_wanted = NEW_ARRAY(loader->arena, bool, names.count);
  FOR_EACH(name, wanted) {
    int position = signature_position(loader->arena, names, name, loader->error);
    if (position < 0) return false;
    is_wanted[position] = true;
  }
  for (int i = 0; i < names.count; i++)
    if ((is_wanted[i] || !wanted.count) && !import_signature(loader, offered.items[i]))
      return false;
  return true;
}

static Endpoints control_fetch(Loader *loader, const char *tensor) {
  Endpoints fetches = {0};
  Str edge = str(format(loader->arena, "^%.*s", STR_ARG(edge_node(str(tensor)))));
  vec_push(loader->arena, &fetches, (Endpoint){.edge = edge});
  return fetches;
}

static bool import_all_variables(Loader *loader) {
  Endpoints fetches = {0};
  FOR_EACH(entry, loader->importer->nodes.entries) {
    Str op = node_op(entry);
    if (str_is(op, "VarHandleOp") || str_is(op, "VariableV2") || str_is(op, "Variable"))
      vec_extend(loader->arena, &fetches,
                 control_fetch(loader, str_copy(loader->arena, entry->name)));
  }
  return add_entry_point(loader, "__saved_model_variables", (Endpoints){0}, fetches);
}

static const char *init_op_name(const Loader *loader) {
  for (size_t i = 0; i < loader->meta->n_signature_def; i++) {
    const Tf__SignatureEntry *entry = loader->meta->signature_def[i];
    if (!strcmp(entry->key, INIT_SIGNATURE) && entry->value && entry->value->n_outputs &&
        entry->value->outputs[0]->value)
      return entry->value->outputs[0]->value->name;
  }
  const Tf__Collection *ops = collection(loader, "saved_model_main_op");
  if (!ops) ops = collection(loader, "legacy_init_op");
  return ops && ops->node_list && ops->node_list->n_value ? ops->node_list->value[0] : NULL;
}

static bool does_nothing(const Op *func) {
  FOR_NESTED_OPS(op, func)
    if (op_in_dialect(op, "tf") && op->id != OP_TF_NoOp) return false;
  return true;
}

static bool import_init_op(Loader *loader, Op **init) {
  const char *name = init_op_name(loader);
  if (!name) return true;
  *init = add_entry_point(loader, INIT_SIGNATURE, (Endpoints){0}, control_fetch(loader, name));
  if (!*init) return fail_within(loader->error, "the init op");
  if (does_nothing(*init)) {
    op_erase(vec_pop(&loader->entry_points));
    *init = NULL;
  }
  return true;
}

// The restore op is only looked at, so it goes into a module that is then dropped.
static bool restore(Loader *loader, const StrMap *globals) {
  const Tf__Saver *saver = loader->meta->saver_def;
  if (!saver || !*saver->restore_op_name) return true;
  Context *context = loader->context;
  Importer *importer =
      importer_create(loader->arena, context, loader->graph, loader->op_list, loader->error);
  if (!importer) return false;
  Op *func = import_entry_point(importer, str("restore"), (Endpoints){0},
                                control_fetch(loader, saver->restore_op_name));
  if (!func || !importer_finish(importer)) return fail_within(loader->error, "the restore op");
  name_anonymous_tables(loader->arena, func);

  Op *tables = func_create(context, NULL, str("__saved_model_restore_op"), NO_TYPES, NO_TYPES);
  Builder builder = builder_at_end(func_body(tables), NULL);
  const char *prefix = format(loader->arena, "%s/variables/variables", loader->folder);
  Restore job = {func,
                 prefix,
                 globals,
                 loader->entry_points,
                 loader->object_graph,
                 &builder,
                 loader->options->origin};
  if (!restore_variables(loader->arena, &job, loader->error)) return false;
  if (!builder.block->first) return true;
  build_op(&builder, OP_FUNC_return, NO_VALUES, NO_TYPES, NO_ATTRS);
  symbol_insert(loader->importer->module, tables, NULL);
  add_initializer(tables, "restore_op");
  return true;
}

Op *import_saved_model(Arena *scratch, Context *context, const char *folder, Str content,
                       const LoadOptions *options, Error *error) {
  Loader loader = {
      .arena = scratch, .context = context, .error = error, .folder = folder, .options = options};
  Str meta;
  if (!choose_meta_graph(&loader, content, options->tags, &meta) || !read_meta_graph(&loader, meta))
    return NULL;
  if (options->names_only) {
    list_signatures(&loader, options->names_only);
    return NULL;
  }
  for (size_t i = 0; options->origin && i < loader.meta->n_signature_def; i++)
    vec_push(options->origin->arena, &options->origin->signatures,
             proto_pack(options->origin->arena, &loader.meta->signature_def[i]->base));
  if (options->wants_all_variables)
    origin_set_graph(options->origin, meta, loader.graph, loader.op_list);
  loader.importer = importer_create(scratch, context, loader.graph, loader.op_list, error);
  if (!loader.importer) return NULL;
  loader.importer->trusts_output_shapes = true;
  declare_assets(&loader);
  Op *init = NULL;
  if (!import_signatures(&loader, options->signatures) || !import_init_op(&loader, &init) ||
      (options->wants_all_variables && !import_all_variables(&loader)) ||
      !importer_finish(loader.importer) || !keep_used_assets(&loader))
    return NULL;
  StrMap globals = {{.arena = scratch}};
  FOR_EACH(func, loader.entry_points) {
    bind_variables(scratch, func, &globals);
    name_anonymous_tables(scratch, func);
  }
  if (!restore(&loader, &globals)) return NULL;
  if (init) add_initializer(init, "init_op");
  return loader.importer->module;
}
