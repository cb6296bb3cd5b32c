// The model as a whole: its signatures, buffers and metadata.
#include "dialects/tf/ids.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "formats/signature.h"
#include "formats/tflite/archive.h"
#include "formats/tflite/reader.h"
#include "formats/tflite/tflite.h"

Str external_bytes(Reader *reader, FlatTable table, int offset_slot) {
  size_t offset = (size_t)flat_int(table, offset_slot, DT_U64, 0);
  size_t size = (size_t)flat_int(table, offset_slot + 1, DT_U64, 0);
  Str file = reader->file.bytes;
  if (offset <= 1) return (Str){0};
  if (offset <= file.size && size <= file.size - offset)
    return str_slice(file, offset, offset + size);
  reader->file.is_damaged = true;
  return (Str){0};
}

Str buffer_bytes(Reader *reader, int64_t index) {
  if (!index) return (Str){0};
  FlatTable buffer = flat_at(reader->buffers, index);
  Str bytes = flat_bytes(buffer, BUFFER_DATA, DT_U8);
  return bytes.size ? bytes : external_bytes(reader, buffer, BUFFER_OFFSET);
}

static Op *add_function(Reader *reader, Str name) {
  Op *func = func_create(reader->context, NULL, name, NO_TYPES, NO_TYPES);
  symbol_insert(reader->module, func, NULL);
  return func;
}

Op *subgraph_function(Reader *reader, int64_t index) {
  if (index < 0 || index >= reader->subgraphs.count) {
    fail(reader->error, "there is no subgraph %lld", (long long)index);
    return NULL;
  }
  if (!reader->functions[index]) {
    reader->functions[index] = add_function(reader, str("subgraph"));
    vec_push(reader->arena, &reader->pending, index);
  }
  return reader->functions[index];
}

bool call_once(Reader *reader, int64_t index) {
  Op *func = subgraph_function(reader, index);
  if (!func || !map_add(&reader->called_once, func)) return func != NULL;
  if (!reader->initializer) {
    reader->initializer = add_function(reader, str("initializer"));
    Builder end = builder_at_end(func_body(reader->initializer), NULL);
    build_op(&end, OP_FUNC_return, NO_VALUES, NO_TYPES, NO_ATTRS);
    add_initializer(reader->initializer, "init_op");
  }
  Builder builder = builder_before(func_return(reader->initializer));
  build_op(&builder, OP_TF_StatefulPartitionedCall, NO_VALUES, NO_TYPES,
           ATTRS({"f", symbol_ref(func)}));
  return true;
}

// The names that a signature gives to its inputs or to its outputs.
typedef struct {
  Ints tensors;
  Attrs dicts;
} PortNames;

static void add_port(Reader *reader, PortNames *ports, FlatTables all, int64_t tensor,
                     const Str *name) {
  Context *context = reader->context;
  Str own = flat_string(flat_at(all, tensor), TENSOR_NAME);
  Attr dict = named_port_dict(context, name ? *name : own);
  vec_push(reader->arena, &ports->tensors, tensor);
  vec_push(reader->arena, &ports->dicts,
           dict_with(dict, TFLITE_TENSOR_NAME, attr_str(context, own)));
}

// In the subgraph's order. `signature` may be absent.
static PortNames name_ports(Reader *reader, FlatTable subgraph, FlatTable signature, bool inputs) {
  Ints tensors =
      flat_ints(reader->arena, subgraph, inputs ? SUBGRAPH_INPUTS : SUBGRAPH_OUTPUTS, DT_I32);
  FlatTables entries = flat_tables(signature, inputs ? SIGNATURE_INPUTS : SIGNATURE_OUTPUTS);
  bool *is_taken = NEW_ARRAY(reader->arena, bool, entries.count);
  FlatTables all = flat_tables(subgraph, SUBGRAPH_TENSORS);
  // The entries of each tensor, as a list that ends in their count.
  Ints first = ints_filled(reader->arena, all.count, entries.count);
  Ints next = ints_filled(reader->arena, entries.count, entries.count);
  for (int at = entries.count - 1; at >= 0; at--) {
    int64_t tensor = flat_int(flat_at(entries, at), ENTRY_INDEX, DT_U32, 0);
    if (tensor >= all.count) continue;
    next.items[at] = first.items[tensor];
    first.items[tensor] = at;
  }
  PortNames ports = {0};
  FOR_EACH(tensor, tensors) {
    int64_t at = tensor >= 0 && tensor < all.count ? first.items[tensor] : entries.count;
    Str name = at < entries.count ? flat_string(flat_at(entries, at), ENTRY_NAME) : str("");
    if (at < entries.count) is_taken[at] = true, first.items[tensor] = next.items[at];
    if (at < entries.count || inputs || !signature.at)
      add_port(reader, &ports, all, tensor, at < entries.count ? &name : NULL);
  }
  for (int at = 0; !inputs && at < entries.count; at++) {
    FlatTable entry = flat_at(entries, at);
    Str name = flat_string(entry, ENTRY_NAME);
    if (!is_taken[at])
      add_port(reader, &ports, all, flat_int(entry, ENTRY_INDEX, DT_U32, 0), &name);
  }
  return ports;
}

static bool read_signature(Reader *reader, FlatTable signature) {
  Str name = flat_string(signature, SIGNATURE_KEY);
  Op *func = add_function(reader, name.size ? name : str(DEFAULT_SIGNATURE));
  export_function(func, name.size ? name : str(DEFAULT_SIGNATURE));
  int64_t index = flat_int(signature, SIGNATURE_SUBGRAPH, DT_U32, 0);
  FlatTable subgraph = flat_at(reader->subgraphs, index);
  PortNames inputs = name_ports(reader, subgraph, signature, true);
  PortNames outputs = name_ports(reader, subgraph, signature, false);
  if (!read_subgraph(reader, index, NULL, outputs.tensors, func)) return false;
  func_set_all_arg_attrs(func, inputs.dicts);
  func_set_all_result_attrs(func, outputs.dicts);
  return true;
}

static bool read_signatures(Reader *reader, FlatTable model) {
  FlatTables signatures = flat_tables(model, MODEL_SIGNATURES);
  if (!signatures.count) return read_signature(reader, (FlatTable){model.file, 0});
  for (int i = 0; i < signatures.count; i++)
    if (!read_signature(reader, flat_at(signatures, i))) return false;
  return true;
}

static Attrs numbered_ports(Reader *reader, int count) {
  Attrs dicts = {0};
  for (int i = 0; i < count; i++)
    vec_push(reader->arena, &dicts,
             named_port_dict(reader->context, str(format(reader->arena, "%d", i))));
  return dicts;
}

static bool read_entries(Reader *reader) {
  FOR_EACH(entry, reader->view->entries) {
    Str name = str(format(reader->arena, "subgraph %d", entry.subgraph));
    Op *func = add_function(reader, name);
    export_function(func, name);
    const Shape *shapes = reader->view->shapes == FILE_SHAPES ? NULL : entry.inputs;
    if (!read_subgraph(reader, entry.subgraph, shapes, entry.outputs, func)) return false;
    func_set_all_arg_attrs(func, numbered_ports(reader, func_body(func)->args.count));
    func_set_all_result_attrs(func, numbered_ports(reader, entry.outputs.count));
  }
  return true;
}

// What describes the file's own layout or origin would be untrue of a file written from the module.
static bool outlives_file(Str name) {
  return name.size && !str_is(name, "min_runtime_version") && !str_is(name, "buffer_location") &&
         !str_is(name, "CONVERSION_METADATA") && !str_is(name, "OfflineMemoryAllocation") &&
         !str_is(name, "model_control_dependencies");
}

static void read_metadata(Reader *reader, FlatTable model) {
  Context *context = reader->context;
  FlatTables entries = flat_tables(model, MODEL_METADATA);
  NamedAttrs kept = {0};
  for (int i = 0; i < entries.count && reader->file.allowance >= 0; i++) {
    Str name = flat_string(flat_at(entries, i), ENTRY_NAME);
    if (!outlives_file(name)) continue;
    Str bytes = buffer_bytes(reader, flat_int(flat_at(entries, i), ENTRY_INDEX, DT_U32, 0));
    reader->file.allowance -= (int64_t)bytes.size;
    vec_push(reader->arena, &kept,
             (NamedAttr){str_copy(reader->arena, name), attr_str(context, bytes)});
  }
  if (kept.count) op_set_attr(reader->module, TFLITE_METADATA, attr_dict(context, kept));
  Str archive = archive_extract(reader->arena, reader->file.bytes);
  if (archive.size) op_set_attr(reader->module, TFLITE_ARCHIVE, attr_str(context, archive));
}

static bool read_model(Reader *reader, FlatTable model) {
  if (flat_int(model, MODEL_VERSION, DT_U32, 0) != TFLITE_VERSION)
    return fail(reader->error, "it is not of version %d of the .tflite format", TFLITE_VERSION);
  reader->codes = flat_tables(model, MODEL_CODES);
  reader->subgraphs = flat_tables(model, MODEL_SUBGRAPHS);
  reader->buffers = flat_tables(model, MODEL_BUFFERS);
  index_external_buffers(reader, model);
  reader->functions = NEW_ARRAY(reader->arena, Op *, reader->subgraphs.count);
  if (!(reader->view ? read_entries(reader) : read_signatures(reader, model))) return false;
  while (reader->pending.count) {
    int64_t index = vec_pop(&reader->pending);
    Ints outputs =
        flat_ints(reader->arena, flat_at(reader->subgraphs, index), SUBGRAPH_OUTPUTS, DT_I32);
    if (!read_subgraph(reader, index, NULL, outputs, reader->functions[index])) return false;
  }
  read_metadata(reader, model);
  if (reader->sparse.layouts.count)
    op_set_attr(reader->module, TFLITE_SPARSE_LAYOUTS,
                attr_array(reader->context, reader->sparse.layouts));
  return true;
}

bool check_tflite_file(const Reader *reader) {
  if (reader->file.allowance < 0)
    return fail(
        reader->error,
        "the .tflite file is damaged, or shares its parts beyond the limit of 4 times its size");
  return !reader->file.is_damaged ||
         fail(reader->error, "the .tflite file is truncated or damaged");
}

Op *read_tflite_view(Arena *scratch, Context *context, const char *path, Str content,
                     TfliteView *view, Error *error) {
  Reader reader = {.arena = scratch,
                   .context = context,
                   .error = error,
                   .path = path,
                   .module = module_create(context, NULL),
                   .constants = {.arena = scratch},
                   .called_once = {.arena = scratch},
                   .sparse = {.by_type = {.arena = scratch}},
                   .view = view};
  op_set_attr(reader.module, SAVED_MODEL_SEMANTICS, attr_unit(context));
  bool is_read = read_model(&reader, flat_root(&reader.file, content));
  return check_tflite_file(&reader) && is_read ? reader.module : NULL;
}

Op *read_tflite(Arena *scratch, Context *context, const char *path, Str content, Error *error) {
  return read_tflite_view(scratch, context, path, content, NULL, error);
}
