#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/file_log.h"
#include "base/fork.h"
#include "base/limits.h"
#include "base/system.h"

typedef struct InputFile {
  Arena *arena; // It lives in this, by itself.
  const char *path;
  int descriptor;
  struct stat status;
  void *mapping; // May be NULL.
  bool stays_in_its_arena;
  LIST_ENTRY(InputFile) link;
} InputFile;

// All that are mapped, by any thread.
static LIST_HEAD(, InputFile) mapped_files;

static size_t size_of(const InputFile *input) { return (size_t)input->status.st_size; }

static bool fail_with_errno(Error *error, const char *path) {
  return fail(error, "%s: %s", path, strerror(errno));
}

static void close_input(InputFile *input) {
  if (input->descriptor >= 0) close(input->descriptor);
  input->descriptor = -1;
}

static void release_input(void *object) {
  InputFile *input = object;
  close_input(input);
  if (!input->mapping) return;
  process_lock();
  LIST_REMOVE(input, link);
  process_unlock();
  munmap(input->mapping, size_of(input));
}

static bool open_input(InputFile *input, Error *error) {
  input->descriptor = open(input->path, O_RDONLY | O_CLOEXEC);
  if (input->descriptor >= 0 && fstat(input->descriptor, &input->status) == 0) return true;
  return fail_with_errno(error, input->path);
}

static bool read_stream(Arena *arena, const InputFile *input, Str *content, Error *error) {
  enum { PIECE = 64 << 10 };
  Buffer buffer = {.arena = arena};
  for (ssize_t size; (size = read(input->descriptor, buffer_reserve(&buffer, PIECE), PIECE));) {
    if (size < 0 && errno != EINTR) return fail_with_errno(error, input->path);
    if (size > 0) buffer.size += (size_t)size;
    limits_check();
  }
  *content = buffer_str(&buffer);
  return true;
}

static bool copy_part(const InputFile *input, size_t offset, size_t size, char *to, Error *error) {
  for (size_t done = 0; done < size;) {
    ssize_t piece = pread(input->descriptor, to + done, size - done, (off_t)(offset + done));
    if (piece < 0 && errno != EINTR) return fail_with_errno(error, input->path);
    if (!piece) return fail_as_changed(error, input->path);
    if (piece > 0) done += (size_t)piece;
  }
  struct stat now;
  if (fstat(input->descriptor, &now) != 0) return fail_with_errno(error, input->path);
  return is_same_version(&input->status, &now) || fail_as_changed(error, input->path);
}

static bool copy_whole(Arena *arena, const InputFile *input, Str *content, Error *error) {
  enum { STEP = 64 << 20 };
  char *data = arena_alloc_data(arena, size_of(input));
  *content = (Str){data, size_of(input)};
  for (size_t at = 0; at < content->size; at += STEP) {
    limits_check();
    size_t left = content->size - at;
    if (!copy_part(input, at, left < STEP ? left : STEP, data + at, error)) return false;
  }
  return true;
}

static bool map_whole(InputFile *input, Str *content, Error *error) {
  void *mapping = mmap(NULL, size_of(input), PROT_READ, MAP_PRIVATE, input->descriptor, 0);
  if (mapping == MAP_FAILED) return fail_with_errno(error, input->path);
  input->mapping = mapping;
  process_lock();
  LIST_INSERT_HEAD(&mapped_files, input, link);
  process_unlock();
  *content = (Str){mapping, size_of(input)};
  return true;
}

static bool read_input(Arena *arena, InputFile *input, Str *content, Error *error) {
  if (!S_ISREG(input->status.st_mode)) return read_stream(arena, input, content, error);
  FileLog *log = file_log_current();
  if (!file_log_add(log, input->path, &input->status, error)) return false;
  if (!size_of(input)) return read_stream(arena, input, content, error);
  return file_log_wants_mapping(log, input->path, input->descriptor)
             ? map_whole(input, content, error)
             : copy_whole(arena, input, content, error);
}

static InputFile *new_input(Arena *arena, const char *path) {
  Arena *own = arena_create(arena);
  InputFile *input = NEW(own, InputFile);
  *input = (InputFile){own, path, .descriptor = -1};
  arena_defer(own, release_input, input);
  return input;
}

bool own_file_map(Arena *arena, const char *path, Str *content, Error *error) {
  InputFile *input = new_input(arena, path);
  input->stays_in_its_arena = true;
  bool is_mapped = open_input(input, error) && map_whole(input, content, error);
  close_input(input);
  return is_mapped;
}

bool file_read(Arena *arena, const char *path, Str *content, Error *error) {
  InputFile *input = new_input(arena, path);
  bool is_read = open_input(input, error) && read_input(arena, input, content, error);
  close_input(input);
  return is_read;
}

bool regular_file_size(const char *path, size_t *size, Error *error) {
  struct stat status;
  if (stat(path, &status) != 0) return fail_with_errno(error, path);
  if (!S_ISREG(status.st_mode)) return fail(error, "%s is not a regular file", path);
  *size = (size_t)status.st_size;
  return file_log_add(file_log_current(), path, &status, error);
}

bool regular_file_read(Arena *arena, const char *path, Str *content, Error *error) {
  size_t size = 0;
  if (!regular_file_size(path, &size, error)) return false;
  // The files of /proc have no size either, and some no end.
  *content = str("");
  return !size || file_read(arena, path, content, error);
}

bool regular_file_copy(const char *path, size_t offset, size_t size, void *to, Error *error) {
  InputFile input = {.path = path};
  bool is_copied = open_input(&input, error) && copy_part(&input, offset, size, to, error);
  close_input(&input);
  return is_copied && file_log_add(file_log_current(), path, &input.status, error);
}

static const InputFile *mapped_file_at(const void *address) {
  const InputFile *input;
  process_lock();
  LIST_FOREACH(input, &mapped_files, link) {
    if ((uintptr_t)address - (uintptr_t)input->mapping < size_of(input)) break;
  }
  process_unlock();
  return input;
}

void file_move_mapping(Arena *to, const void *address) {
  const InputFile *input = mapped_file_at(address);
  if (input && !input->stays_in_its_arena) arena_set_parent(input->arena, to);
}

void file_forget(Str part) {
  enum { WORTH_FORGETTING = 32 << 10 };
  if (part.size >= WORTH_FORGETTING && mapped_file_at(part.data))
    unload_pages(part.data, part.size);
}

bool path_exists(const char *path) { return access(path, F_OK) == 0; }

bool path_is_folder(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

Str without_bom(Str text) {
  str_consume(&text, "\xef\xbb\xbf");
  return text;
}

static void close_folder(void *folder) { closedir(folder); }

static int compare_names(const void *a, const void *b) {
  return str_compare(*(const Str *)a, *(const Str *)b);
}

char *real_path(Arena *arena, const char *path) {
  char resolved[PATH_MAX];
  return realpath(path, resolved) ? str_copy(arena, str(resolved)) : NULL;
}

Str path_within(Arena *arena, const char *folder, const char *path) {
  const char *real = real_path(arena, path);
  Str rest = str(real ? real : "");
  bool is_root = !strcmp(folder, "/");
  return is_root || (str_consume(&rest, folder) && str_starts_with(rest, "/")) ? rest : str("");
}

static Strs entries_of(Arena *arena, const char *path, bool lists_hidden) {
  Strs names = {0};
  DIR *folder = opendir(path);
  if (!folder) return names;
  arena_defer(arena, close_folder, folder);
  for (const struct dirent *entry; (entry = readdir(folder));)
    if (*entry->d_name != '.' ||
        (lists_hidden && strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0))
      vec_push(arena, &names, str(str_copy(arena, str(entry->d_name))));
  if (names.count) qsort(names.items, (size_t)names.count, sizeof(Str), compare_names);
  return names;
}

Strs folder_entries(Arena *arena, const char *path) { return entries_of(arena, path, false); }
Strs all_folder_entries(Arena *arena, const char *path) { return entries_of(arena, path, true); }
