#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct InputFile {
  int descriptor;
  void *mapping;
  size_t size;
  LIST_ENTRY(InputFile) link;
} InputFile;

// All that are mapped, by any thread.
static LIST_HEAD(, InputFile) mapped_files;
static pthread_mutex_t mapped_files_lock = PTHREAD_MUTEX_INITIALIZER;

static void release_input(void *object) {
  InputFile *input = object;
  if (input->descriptor >= 0) close(input->descriptor);
  if (input->mapping == MAP_FAILED) return;
  pthread_mutex_lock(&mapped_files_lock);
  LIST_REMOVE(input, link);
  pthread_mutex_unlock(&mapped_files_lock);
  munmap(input->mapping, input->size);
}

static bool read_stream(Arena *arena, int descriptor, Str *content) {
  enum { PIECE = 64 << 10 };
  Buffer buffer = {.arena = arena};
  ssize_t size;
  while ((size = read(descriptor, buffer_reserve(&buffer, PIECE), PIECE)) > 0)
    buffer.size += (size_t)size;
  *content = buffer_str(&buffer);
  return size == 0;
}

static bool read_input(Arena *arena, InputFile *input, Str *content) {
  struct stat status;
  if (input->descriptor < 0 || fstat(input->descriptor, &status) != 0) return false;
  if (!S_ISREG(status.st_mode) || !status.st_size)
    return read_stream(arena, input->descriptor, content);
  input->size = (size_t)status.st_size;
  input->mapping = mmap(NULL, input->size, PROT_READ, MAP_PRIVATE, input->descriptor, 0);
  if (input->mapping == MAP_FAILED) return false;
  pthread_mutex_lock(&mapped_files_lock);
  LIST_INSERT_HEAD(&mapped_files, input, link);
  pthread_mutex_unlock(&mapped_files_lock);
  *content = (Str){input->mapping, input->size};
  return true;
}

bool file_read(Arena *arena, const char *path, Str *content, Error *error) {
  InputFile *input = NEW(arena, InputFile);
  *input = (InputFile){open(path, O_RDONLY | O_CLOEXEC), MAP_FAILED, 0, {0}};
  arena_defer(arena, release_input, input);
  if (!read_input(arena, input, content)) return fail(error, "%s: %s", path, strerror(errno));
  close(input->descriptor);
  input->descriptor = -1;
  return true;
}

bool regular_file_read(Arena *arena, const char *path, Str *content, Error *error) {
  struct stat status;
  if (stat(path, &status) != 0) return fail(error, "%s: %s", path, strerror(errno));
  if (!S_ISREG(status.st_mode)) return fail(error, "%s is not a regular file", path);
  // The files of /proc have no size either, and some no end.
  *content = str("");
  return !status.st_size || file_read(arena, path, content, error);
}

void file_forget(Str part) {
  enum { WORTH_FORGETTING = 32 << 10 };
  if (part.size < WORTH_FORGETTING) return;
  size_t lead = (uintptr_t)part.data % (size_t)getpagesize();
  const InputFile *input;
  pthread_mutex_lock(&mapped_files_lock);
  LIST_FOREACH(input, &mapped_files, link) {
    if ((uintptr_t)part.data - (uintptr_t)input->mapping < input->size) break;
  }
  pthread_mutex_unlock(&mapped_files_lock);
  if (input) madvise((char *)part.data - lead, part.size + lead, MADV_DONTNEED);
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

static void release_output(void *object) {
  OutputFile *output = object;
  if (output->stream) fclose(output->stream);
  if (output->temporary) unlink(output->temporary);
}

// Not mkstemp, whose files ignore the user's umask.
static void open_temporary(Arena *arena, OutputFile *output) {
  char resolved[PATH_MAX];
  output->target = str_copy(arena, str(realpath(output->path, resolved) ? resolved : output->path));
  for (int attempt = 0; !output->stream; attempt++) {
    char *name = format(arena, "%s.%d-%d.partial", output->target, (int)getpid(), attempt);
    output->stream = fopen(name, "wbxe");
    if (output->stream) output->temporary = name;
    if (!output->stream && errno != EEXIST) return;
  }
}

OutputFile *output_open(Arena *arena, const char *path, Error *error) {
  OutputFile *output = NEW(arena, OutputFile);
  output->path = path;
  arena_defer(arena, release_output, output);
  struct stat status;
  if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
    output->stream = fopen(path, "wbe");
  else
    open_temporary(arena, output);
  if (output->stream) return output;
  fail(error, "cannot write %s: %s", path, strerror(errno));
  return NULL;
}

bool output_commit(OutputFile *output, Error *error) {
  bool written = !ferror(output->stream);
  written &= fclose(output->stream) == 0;
  output->stream = NULL;
  if (!written || (output->temporary && rename(output->temporary, output->target) != 0))
    return fail(error, "cannot write %s: %s", output->path, strerror(errno));
  output->temporary = NULL;
  return true;
}

bool file_write(Arena *arena, const char *path, Str content, Error *error) {
  OutputFile *output = output_open(arena, path, error);
  if (!output) return false;
  if (content.size) fwrite(content.data, 1, content.size, output->stream);
  return output_commit(output, error);
}

static void close_folder(void *folder) { closedir(folder); }

static int compare_names(const void *a, const void *b) {
  return str_compare(*(const Str *)a, *(const Str *)b);
}

Strs folder_entries(Arena *arena, const char *path) {
  Strs names = {0};
  DIR *folder = opendir(path);
  if (!folder) return names;
  arena_defer(arena, close_folder, folder);
  for (const struct dirent *entry; (entry = readdir(folder));)
    if (*entry->d_name != '.') vec_push(arena, &names, str(str_copy(arena, str(entry->d_name))));
  if (names.count) qsort(names.items, (size_t)names.count, sizeof(Str), compare_names);
  return names;
}
