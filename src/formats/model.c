#include "formats/model.h"

#include <libgen.h>

#include "base/file.h"
#include "base/file_log.h"
#include "dialects/stablehlo/stablehlo.h"
#include "formats/bytecode/bytecode.h"
#include "formats/bytecode/jax_export.h"
#include "formats/graphdef/import.h"
#include "formats/mlrt/read.h"
#include "formats/saved_model/import.h"
#include "formats/saved_model/origin.h"
#include "formats/signature.h"
#include "formats/sniff.h"
#include "formats/tflite/tflite.h"
#include "ir/ir.h"
#include "text/text.h"
#include "wire/chunked_proto.h"
#include "wire/proto_text.h"
#include "wire/riegeli.h"
#include "wire/saved_model.pb-c.h"

static const char *const graph_files[] = {"saved_model.pb", "saved_model.pbtxt", "saved_model.cpb"};

static const char *saved_model_file(Arena *arena, const char *folder) {
  for (int i = 0; i < COUNT_OF(graph_files); i++) {
    const char *file = format(arena, "%s/%s", folder, graph_files[i]);
    if (path_exists(file)) return file;
  }
  return NULL;
}

// A folder is a SavedModel, or holds numbered versions of one, of which the highest counts.
static const char *find_in_folder(Arena *arena, const char *folder, Error *error) {
  const char *file = saved_model_file(arena, folder);
  if (file) return file;
  int64_t latest = -1, version;
  bool has_checkpoint = false;
  FOR_EACH(name, folder_entries(arena, folder)) {
    has_checkpoint |= str_ends_with(name, ".index");
    if (!str_to_int(name, &version) || version <= latest) continue;
    const char *found = saved_model_file(arena, format(arena, "%s/%s", folder, name.data));
    if (found) {
      latest = version;
      file = found;
    }
  }
  if (!file)
    fail(error, has_checkpoint ? "it holds a checkpoint, which has no graph; export a SavedModel"
                               : "the folder has no saved_model.pb");
  return file;
}

static bool is_saved_model_file(const char *path) {
  for (int i = 0; i < COUNT_OF(graph_files); i++)
    if (str_ends_with(str(path), graph_files[i])) return true;
  return false;
}

static bool check_options(const LoadOptions *options, bool is_saved_model, bool is_graphdef,
                          Error *error) {
  if (options->tags.count && !is_saved_model) return fail(error, "only a SavedModel has tags");
  return !options->fetches.count || is_graphdef ||
         fail(error, "only a GraphDef has nodes to fetch; choose a signature instead");
}

// Returns NULL with an empty message if it has reported the error itself.
static Op *import_file(Arena *scratch, Context *context, const char *path, Str content,
                       const LoadOptions *options, Error *error) {
  if (is_riegeli(content) && !chunked_proto_join(scratch, content, &content, error)) return NULL;
  FileKind kind;
  if (!sniff_file(path, content, &kind, error)) return NULL;
  bool is_proto = kind == FILE_PROTO || kind == FILE_PROTO_TEXT;
  bool is_saved_model = is_proto && is_saved_model_file(path) && !starts_with_node(content, kind);
  if (!check_options(options, is_saved_model, is_proto && !is_saved_model, error)) return NULL;
  if (kind == FILE_MLIR) {
    Op *module = text_parse_module(context, content, path, 1);
    return module && read_program(scratch, module) ? module : NULL;
  }
  if (kind == FILE_BYTECODE) return read_bytecode(context, content, error);
  if (kind == FILE_JAX_EXPORT) return read_jax_export(scratch, context, content, error);
  if (kind == FILE_TFLITE) return read_tflite(scratch, context, path, content, error);
  const ProtobufCMessageDescriptor *message =
      is_saved_model ? &tf__saved_model__descriptor : &tf__graph__descriptor;
  if (kind == FILE_PROTO_TEXT && !proto_text_to_wire(scratch, message, content, &content, error))
    return NULL;
  if (!is_saved_model) return import_graphdef(scratch, context, content, options->fetches, error);
  const char *folder = dirname(str_copy(scratch, str(path)));
  if (options->origin) origin_set_files(options->origin, path, folder);
  return import_saved_model(scratch, context, folder, content, options, error);
}

// JAX leaves the reducers of its custom calls public, but they are no signatures.
static void hide_called_computations(Op *module) {
  FOR_NESTED_OPS(op, module) {
    Op *computation = op->id == OP_STABLEHLO_custom_call ? hlo_called_computation(op) : NULL;
    if (computation) symbol_set_public(computation, false);
  }
}

Op *load_model_content(Context *context, const char *path, Str content,
                       const LoadOptions *options) {
  Arena *scratch = arena_create(context->arena);
  Error error = {{0}};
  Op *module = import_file(scratch, context, path, content, options, &error);
  arena_destroy(scratch);
  // The files of a SavedModel are read one after another, and must all be of one version.
  const char *changed =
      module && is_saved_model_file(path) ? file_log_find_stale(file_log_current()) : NULL;
  if (changed) {
    fail_as_changed(&error, changed);
    module = NULL;
  }
  if (module && verify(module)) {
    hide_called_computations(module);
    if (module_keep_signatures(module, options->signatures, &error)) return module;
  }
  if (*error.message) emit_diagnostic(context, SEVERITY_ERROR, NULL, "%s", error.message);
  return NULL;
}

bool read_model_file(Context *context, const char **path, Str *content) {
  Error error;
  bool is_folder = path_is_folder(*path);
  if (is_folder) *path = find_in_folder(context->arena, *path, &error);
  if (*path && (is_folder ? regular_file_read : file_read)(context->arena, *path, content, &error))
    return true;
  emit_diagnostic(context, SEVERITY_ERROR, NULL, "%s", error.message);
  return false;
}

static void add_saved_model_parts(Arena *arena, const char *folder, Strs *parts) {
  for (int i = 0; saved_model_file(arena, folder) && saved_model_parts[i]; i++)
    vec_push(arena, parts, str(format(arena, "%s/%s", folder, saved_model_parts[i])));
}

Strs model_parts(Arena *arena, const char *path) {
  Strs parts = {0};
  if (path_is_folder(path)) {
    add_saved_model_parts(arena, path, &parts);
    FOR_EACH(name, folder_entries(arena, path)) {
      if (str_to_int(name, &(int64_t){0}))
        add_saved_model_parts(arena, format(arena, "%s/%s", path, name.data), &parts);
    }
  } else if (path_exists(path)) {
    vec_push(arena, &parts, str(path));
    vec_extend(arena, &parts, tflite_external_files(arena, path));
    if (is_saved_model_file(path))
      add_saved_model_parts(arena, dirname(str_copy(arena, str(path))), &parts);
  }
  return parts;
}
