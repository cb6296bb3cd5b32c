#include "wire/arrays.h"

#include <zip.h>

#include "base/file.h"
#include "base/output.h"
#include "wire/npy.h"

#define SUFFIX ".npy"

static void discard_archive(void *object) {
  zip_t **archive = object;
  if (*archive) zip_discard(*archive);
}

static void free_source(void *source) { zip_source_free(source); }
static void close_member(void *member) { zip_fclose(member); }

// An archive in memory. The arena owns it and its source.
static zip_t **open_archive(Arena *arena, Str content, int flags, zip_source_t **source,
                            Error *error) {
  zip_t **archive = NEW(arena, zip_t *);
  *source = zip_source_buffer_create(content.data, content.size, 0, NULL);
  if (!*source) out_of_memory();
  arena_defer(arena, free_source, *source);
  arena_defer(arena, discard_archive, archive);
  *archive = zip_open_from_source(*source, flags, NULL);
  if (!*archive) {
    fail(error, "the archive is truncated or damaged");
    return NULL;
  }
  zip_source_keep(*source);
  return archive;
}

static bool read_member(Arena *arena, Arena *scratch, zip_t *archive, const zip_stat_t *status,
                        Tensor *tensor, Error *error) {
  zip_file_t *member = zip_fopen_index(archive, status->index, 0);
  if (!member) return fail(error, "%s", zip_strerror(archive));
  arena_defer(scratch, close_member, member);
  // Asking for a byte more reaches the end, where the checksum is compared.
  char *data = arena_alloc_data(arena, status->size + 1);
  size_t size = 0;
  zip_int64_t piece;
  do {
    piece = zip_fread(member, data + size, status->size + 1 - size);
    if (piece < 0) return fail(error, "%s", zip_file_strerror(member));
    size += (size_t)piece;
  } while (piece && size <= status->size);
  if (size != status->size) return fail(error, "its size is not what the archive says");
  return npy_decode(arena, (Str){data, size}, tensor, error);
}

static bool read_archive(Arena *arena, Arena *scratch, Str content, NamedTensors *arrays,
                         Error *error) {
  enum { BEST_DEFLATE_RATIO = 1032 };
  zip_source_t *source;
  zip_t **archive = open_archive(scratch, content, ZIP_RDONLY, &source, error);
  if (!archive) return false;
  uint64_t budget = content.size * BEST_DEFLATE_RATIO;
  Arena *member_scratch = arena_create(scratch);
  for (zip_int64_t i = 0; i < zip_get_num_entries(*archive, 0); i++) {
    zip_stat_t status;
    if (zip_stat_index(*archive, (zip_uint64_t)i, 0, &status) != 0 || status.size > budget)
      return fail(error, "the archive is damaged");
    budget -= status.size;
    Str name = str(status.name);
    if (str_ends_with(name, "/")) continue;
    if (str_ends_with(name, SUFFIX)) name.size -= strlen(SUFFIX);
    NamedTensor array = {.name = str_copy(arena, name)};
    bool read = read_member(arena, member_scratch, *archive, &status, &array.tensor, error);
    arena_reset(member_scratch);
    if (!read) return fail_within(error, "array '%s'", array.name);
    vec_push(arena, arrays, array);
  }
  return true;
}

// `holder` has the content. An array may borrow from it; the members of an archive do not.
static bool decode_arrays(Arena *arena, Arena *holder, Str content, NamedTensors *arrays,
                          Error *error) {
  if (npy_has_magic(content)) {
    NamedTensor array = {.name = ""};
    if (!npy_decode(arena, content, &array.tensor, error)) return false;
    vec_push(arena, arrays, array);
    return true;
  }
  if (!str_starts_with(content, "PK"))
    return fail(error, "%s; save arrays with numpy.save or numpy.savez",
                content.size ? "not a .npy or .npz file" : "the file is empty");
  bool read = read_archive(arena, holder, content, arrays, error);
  arena_destroy(holder);
  return read;
}

bool arrays_read(Arena *arena, const char *path, NamedTensors *arrays, Error *error) {
  Arena *holder = arena_create(arena);
  Str content;
  if (!file_read(holder, path, &content, error)) return false;
  return decode_arrays(arena, holder, content, arrays, error) || fail_within(error, "%s", path);
}

static bool add_member(Arena *arena, zip_t *archive, const NamedTensor *array, Error *error) {
  enum { FIRST_DOS_DATE = 1 << 5 | 1 };
  const char *name = format(arena, "%s" SUFFIX, array->name);
  if (name[0] == '/' || name[0] == '\\' || strstr(name, "../") || strstr(name, "..\\"))
    return fail(error, "unpacking an archive with this name would write outside its folder");
  NpyParts parts;
  if (!npy_encode(arena, &array->tensor, &parts, error)) return false;
  zip_buffer_fragment_t fragments[] = {{(zip_uint8_t *)parts.header.data, parts.header.size},
                                       {(zip_uint8_t *)parts.data.data, parts.data.size}};
  zip_source_t *source = zip_source_buffer_fragment(archive, fragments, parts.data.size ? 2 : 1, 0);
  zip_int64_t index = source ? zip_file_add(archive, name, source, ZIP_FL_ENC_UTF_8) : -1;
  if (index < 0) zip_source_free(source);
  if (index < 0 || zip_set_file_compression(archive, (zip_uint64_t)index, ZIP_CM_STORE, 0) != 0 ||
      zip_file_set_dostime(archive, (zip_uint64_t)index, 0, FIRST_DOS_DATE, 0) != 0)
    return fail(error, "%s", zip_strerror(archive));
  return true;
}

static bool write_archive(Arena *arena, FILE *stream, NamedTensors arrays, Error *error) {
  if (!arrays.count) { // libzip writes nothing for an empty archive.
    static const char end_of_directory[22] = "PK\5\6";
    fwrite(end_of_directory, 1, sizeof end_of_directory, stream);
    return true;
  }
  zip_source_t *source;
  zip_t **archive = open_archive(arena, (Str){0}, ZIP_TRUNCATE, &source, error);
  if (!archive) return false;
  FOR_EACH(array, arrays) {
    if (!add_member(arena, *archive, &array, error))
      return fail_within(error, "array '%s'", array.name);
  }
  if (zip_close(*archive) != 0) return fail(error, "%s", zip_strerror(*archive));
  *archive = NULL;
  if (zip_source_open(source) != 0) out_of_memory();
  char piece[1 << 14];
  for (zip_int64_t size; (size = zip_source_read(source, piece, sizeof piece)) > 0;)
    fwrite(piece, 1, (size_t)size, stream);
  zip_source_close(source);
  return true;
}

static bool write_array(Arena *arena, FILE *stream, NamedTensors arrays, Error *error) {
  NpyParts parts;
  if (!npy_encode(arena, &arrays.items[0].tensor, &parts, error)) return false;
  fwrite(parts.header.data, 1, parts.header.size, stream);
  if (parts.data.size) fwrite(parts.data.data, 1, parts.data.size, stream);
  return true;
}

static bool write_with(bool (*write)(Arena *, FILE *, NamedTensors, Error *), Arena *arena,
                       const char *path, NamedTensors arrays, Error *error) {
  Arena *scratch = arena_create(arena);
  OutputFile *output = output_open(scratch, path, error);
  bool written = output && (write(scratch, output->stream, arrays, error)
                                ? output_commit(output, error)
                                : fail_within(error, "cannot write %s", path));
  arena_destroy(scratch);
  return written;
}

bool npz_write(Arena *arena, const char *path, NamedTensors arrays, Error *error) {
  return write_with(write_archive, arena, path, arrays, error);
}

bool npy_write(Arena *arena, const char *path, const Tensor *tensor, Error *error) {
  NamedTensors arrays = LIST_OF(NamedTensors, NamedTensor, {"", *tensor});
  return write_with(write_array, arena, path, arrays, error);
}
