#include "formats/saved_model/write.h"

#include "base/file.h"
#include "base/map.h"
#include "base/output.h"

// Links may lead in a circle.
enum { MAX_FOLDER_DEPTH = 16 };

static const char *const checkpoint_parts[] = {"checkpoint", "variables.index",
                                               "variables.data-00000-of-00001", NULL};

typedef struct {
  Arena *arena;
  SavedModelOrigin *origin;
  const Tensor *values;
  OutputFolder *output;
  Error *error;
} Writer;

static const char *origin_prefix(Arena *arena, const SavedModelOrigin *origin) {
  return format(arena, "%s/variables/variables", origin->folder);
}

Bundle *origin_checkpoint(Arena *arena, const SavedModelOrigin *origin, Error *error) {
  Bundle *bundle = bundle_open(arena, arena, origin_prefix(arena, origin), error);
  if (bundle && (!origin->digest || bundle_digest(bundle) == origin->digest)) return bundle;
  if (bundle) fail(error, "the checkpoint in %s has changed since it was loaded", origin->folder);
  fail_within(error, "it needs the SavedModel that was loaded");
  return NULL;
}

static bool holds_only(Arena *arena, const char *path, const char *const *parts, Error *error) {
  if (path_exists(path) && !path_is_folder(path))
    return fail(error, "cannot write %s: it is no folder", path);
  FOR_EACH(name, all_folder_entries(arena, path)) {
    const char *const *part = parts;
    while (*part && !str_is(name, *part)) part++;
    if (!*part) return fail(error, "cannot replace %s: that would lose '%s'", path, name.data);
  }
  return true;
}

// Several variables may each be a slice of one saved tensor.
static bool current_tensor(const Writer *writer, Bundle *bundle, Str key, const Ints *positions,
                           Tensor *tensor) {
  const SavedTensor *saved = writer->origin->tensors.items;
  if (positions && !saved[vec_last(*positions)].slice.size) {
    *tensor = writer->values[vec_last(*positions)];
    return true;
  }
  if (!bundle_read(bundle, key, str(""), tensor, writer->error)) return false;
  if (!positions) return true;
  tensor->data = arena_copy(writer->arena, tensor->data, tensor_size(tensor));
  FOR_EACH(at, *positions) {
    if (!bundle_replace_slice(writer->arena, tensor, saved[at].slice, &writer->values[at],
                              writer->error))
      return fail_within(writer->error, "variable '%s'", saved[at].resource.data);
  }
  return true;
}

static bool write_checkpoint(const Writer *writer, const char *prefix, uint64_t *digest) {
  Arena *arena = writer->arena;
  StrMap new_values = {{.arena = arena}}; // The positions of those of each key.
  for (int i = 0; i < writer->origin->tensors.count; i++) {
    if (!writer->values[i].dtype) continue;
    Str key = writer->origin->tensors.items[i].key;
    Ints *positions = strmap_get(&new_values, key);
    if (!positions) strmap_put(&new_values, key, positions = NEW(arena, Ints));
    vec_push(arena, positions, i);
  }
  Bundle *old = origin_checkpoint(arena, writer->origin, writer->error);
  BundleWriter *new = old ? bundle_writer_open(arena, prefix, writer->error) : NULL;
  if (!new) return false;
  FOR_EACH(key, bundle_keys(old)) {
    Tensor tensor;
    if (!current_tensor(writer, old, key, strmap_get(&new_values, key), &tensor)) return false;
    bundle_writer_add(new, key, &tensor);
  }
  return bundle_writer_commit(new, digest, writer->error);
}

static bool copy_file(const Writer *writer, const char *from, const char *name) {
  Arena *arena = arena_create(writer->arena);
  Str content;
  bool is_copied = regular_file_read(arena, from, &content, writer->error) &&
                   file_write(arena, format(arena, "%s/%s", writer->output->temporary, name),
                              content, writer->error);
  arena_destroy(arena);
  return is_copied;
}

// A model's links must not bring other files into what is saved.
static bool copy_part(const Writer *writer, const char *name, int depth) {
  Arena *arena = writer->arena;
  const char *from = format(arena, "%s/%s", writer->origin->folder, name);
  if (!path_within(arena, writer->origin->folder, from).size)
    return fail(writer->error, "'%s' lies outside the model's folder", name);
  if (!path_is_folder(from)) return copy_file(writer, from, name);
  if (depth == MAX_FOLDER_DEPTH || path_within(arena, from, writer->output->temporary).size)
    return fail(writer->error, "the model's folder '%s' would hold itself", name);
  if (!output_folder_add(writer->output, name, writer->error)) return false;
  FOR_EACH(entry, all_folder_entries(arena, from)) {
    if (!copy_part(writer, format(arena, "%s/%s", name, entry.data), depth + 1)) return false;
  }
  return true;
}

// Without the fingerprint, which covers the old values.
static bool write_model(const Writer *writer, uint64_t *digest) {
  static const char *const kept[] = {"assets", "assets.extra", "debug", "keras_metadata.pb"};
  Arena *arena = writer->arena;
  const SavedModelOrigin *origin = writer->origin;
  if (!copy_file(writer, format(arena, "%s/%s", origin->folder, origin->graph_file),
                 origin->graph_file))
    return false;
  for (int i = 0; i < COUNT_OF(kept); i++)
    if (path_exists(format(arena, "%s/%s", origin->folder, kept[i])) &&
        !copy_part(writer, kept[i], 0))
      return false;
  if (!origin->digest && !path_exists(format(arena, "%s.index", origin_prefix(arena, origin))))
    return true;
  return output_folder_add(writer->output, "variables", writer->error) &&
         write_checkpoint(
             writer, format(arena, "%s/variables/variables", writer->output->temporary), digest);
}

// With the file by which `tf.train.latest_checkpoint` finds it.
static bool write_checkpoint_alone(const Writer *writer, uint64_t *digest) {
  const char *folder = writer->output->temporary;
  return write_checkpoint(writer, format(writer->arena, "%s/variables", folder), digest) &&
         file_write(writer->arena, format(writer->arena, "%s/checkpoint", folder),
                    str("model_checkpoint_path: \"variables\"\n"), writer->error);
}

bool write_saved_model(Arena *arena, SavedModelOrigin *origin, const Tensor *values,
                       bool is_checkpoint_alone, const char *path, Error *error) {
  if (!holds_only(arena, path, is_checkpoint_alone ? checkpoint_parts : saved_model_parts, error))
    return false;
  Writer writer = {arena, origin, values, output_folder_open(arena, path, error), error};
  uint64_t digest = 0;
  if (!writer.output ||
      !(is_checkpoint_alone ? write_checkpoint_alone : write_model)(&writer, &digest) ||
      !output_folder_commit(writer.output, error))
    return false;
  const char *own =
      is_checkpoint_alone ? format(arena, "%s/variables", origin->folder) : origin->folder;
  if (!strcmp(writer.output->target, own)) origin->digest = digest;
  return true;
}
