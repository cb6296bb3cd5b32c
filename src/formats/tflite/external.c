// Constants whose data are in other files. A model chooses their paths, so only files in its own
// folder are opened, and none that is hidden.
#include <libgen.h>

#include "base/file.h"
#include "formats/tflite/reader.h"
#include "formats/tflite/tflite.h"

enum { MODEL_EXTERNAL_GROUPS = 8, MODEL_EXTERNAL_BUFFERS };
enum { EXTERNAL_ID, EXTERNAL_GROUP, EXTERNAL_OFFSET, EXTERNAL_LENGTH };
enum { GROUP_NAME };

static const char *group_path(Arena *arena, const char *model_path, FlatTable group, Error *error) {
  Str name = flat_string(group, GROUP_NAME);
  char *model = real_path(arena, model_path);
  if (!model) return fail(error, "a model that is no file cannot have external buffers"), NULL;
  const char *folder = dirname(model);
  const char *path = str_starts_with(name, "/") ? str_copy(arena, name)
                                                : format(arena, "%s/%.*s", folder, STR_ARG(name));
  Str inside = path_within(arena, folder, path);
  if (inside.size && !strstr(inside.data, "/.")) return format(arena, "%s%s", folder, inside.data);
  fail(error, "its external file '%.*s' is missing, hidden, or outside the model's folder",
       STR_ARG(name));
  return NULL;
}

static Attr id_key(Reader *reader, int64_t id) { return attr_i64(reader->context, id); }

void index_external_buffers(Reader *reader, FlatTable model) {
  ExternalBuffers *external = &reader->external;
  external->groups = flat_tables(model, MODEL_EXTERNAL_GROUPS);
  external->buffers = flat_tables(model, MODEL_EXTERNAL_BUFFERS);
  external->by_id.arena = external->contents.pairs.arena = reader->arena;
  for (int i = 0; i < external->buffers.count; i++) {
    int64_t id = flat_int(flat_at(external->buffers, i), EXTERNAL_ID, DT_U32, 0);
    map_put_index(&external->by_id, id_key(reader, id), i);
  }
}

bool external_buffer_bytes(Reader *reader, int64_t id, Str *bytes) {
  ExternalBuffers *external = &reader->external;
  int64_t index = map_get_index(&external->by_id, id_key(reader, id));
  if (index < 0) return fail(reader->error, "there is no external buffer %lld", (long long)id);
  FlatTable buffer = flat_at(external->buffers, index);
  FlatTable group = flat_at(external->groups, flat_int(buffer, EXTERNAL_GROUP, DT_U32, 0));
  const char *path = group_path(reader->arena, reader->path, group, reader->error);
  if (!path) return false;
  Str *content = strmap_get(&external->contents, str(path));
  if (!content) {
    content = NEW(reader->arena, Str);
    if (!regular_file_read(reader->context->arena, path, content, reader->error)) return false;
    strmap_put(&external->contents, str(path), content);
    reader->file.allowance += (int64_t)content->size;
  }
  size_t offset = (size_t)flat_int(buffer, EXTERNAL_OFFSET, DT_U64, 0);
  size_t length = (size_t)flat_int(buffer, EXTERNAL_LENGTH, DT_U64, 0);
  if (offset > content->size || length > content->size - offset)
    return fail(reader->error, "its data lie beyond the end of %s", path);
  *bytes = str_slice(*content, offset, offset + length);
  return true;
}

Strs tflite_external_files(Arena *arena, const char *path) {
  char head[8];
  Str content;
  Strs files = {0};
  Error error;
  size_t size;
  if (!regular_file_size(path, &size, &error) || size < sizeof head ||
      !regular_file_copy(path, 0, sizeof head, head, &error) ||
      memcmp(head + 4, TFLITE_IDENTIFIER, 4) != 0)
    return files;
  Arena *scratch = arena_create(arena);
  FlatFile file;
  FlatTables groups = regular_file_read(scratch, path, &content, &error)
                          ? flat_tables(flat_root(&file, content), MODEL_EXTERNAL_GROUPS)
                          : (FlatTables){0};
  for (int i = 0; i < groups.count; i++) {
    const char *found = group_path(arena, path, flat_at(groups, i), &error);
    if (found) vec_push(arena, &files, str(found));
  }
  arena_destroy(scratch);
  return files;
}
