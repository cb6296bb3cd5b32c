#include "base/output.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_log.h"
#include "base/system.h"

// Where a path leads.
typedef struct {
  int descriptor; // -1 unless it names one of this process.
  char *path;     // With no symbolic link at its end. The file need not exist.
  bool exists;
  struct stat status;
} Destination;

static const char *_Atomic latest_temporary;

static char *folder_of(Arena *arena, const char *path) {
  return dirname(str_copy(arena, str(path)));
}

static char *name_of(Arena *arena, const char *path) {
  return basename(str_copy(arena, str(path)));
}

static bool is_inode_at(const struct stat *status, const char *path) {
  struct stat other;
  return stat(path, &other) == 0 && is_same_inode(status, &other);
}

static bool have_one_folder(Arena *arena, const char *a, const char *b) {
  struct stat folder;
  return stat(folder_of(arena, a), &folder) == 0 && is_inode_at(&folder, folder_of(arena, b));
}

// To open such a name would open its file anew, and lose the position and the mode of appending.
static int descriptor_named(Arena *arena, const char *path) {
  int64_t number;
  struct stat folder;
  if (!str_to_int(str(name_of(arena, path)), &number) || number < 0 || number > INT_MAX ||
      stat(folder_of(arena, path), &folder) != 0)
    return -1;
  for (int i = 0; i < COUNT_OF(descriptor_folders); i++)
    if (is_inode_at(&folder, descriptor_folders[i])) return (int)number;
  return -1;
}

// The descriptor of what was standard output when the process started.
static int standard_output = STDOUT_FILENO;

static Destination destination_of(Arena *arena, const char *path) {
  enum { MAX_LINKS = 40 };
  Destination end = {.descriptor = strcmp(path, "-") ? -1 : STDOUT_FILENO,
                     .path = str_copy(arena, str(path))};
  for (int links = 0; end.descriptor < 0 && links < MAX_LINKS; links++) {
    end.descriptor = descriptor_named(arena, end.path);
    char link[PATH_MAX];
    ssize_t size = readlink(end.path, link, sizeof link);
    if (size <= 0) break;
    end.path = *link == '/' ? str_copy(arena, (Str){link, (size_t)size})
                            : format(arena, "%s/%.*s", folder_of(arena, end.path), (int)size, link);
  }
  if (end.descriptor == STDOUT_FILENO) end.descriptor = standard_output;
  end.exists =
      (end.descriptor >= 0 ? fstat(end.descriptor, &end.status) : stat(path, &end.status)) == 0;
  return end;
}

bool output_is_direct(Arena *arena, const char *path) {
  Destination end = destination_of(arena, path);
  return end.descriptor >= 0 || (end.exists && !S_ISREG(end.status.st_mode));
}

static bool is_stdout(Arena *arena, const char *path) {
  Destination end = destination_of(arena, path);
  bool is_replaced = end.descriptor < 0 && S_ISREG(end.status.st_mode);
  bool is_discarded = end.descriptor < 0 && is_inode_at(&end.status, "/dev/null");
  return end.descriptor == STDOUT_FILENO ||
         (end.exists && !is_replaced && !is_discarded && is_inode_at(&end.status, "/dev/stdout"));
}

void reserve_stdout_if_output(Arena *arena, const char *path) {
  if (standard_output != STDOUT_FILENO || !is_stdout(arena, path)) return;
  int copy = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  if (copy >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0) standard_output = copy;
}

typedef struct {
  const struct stat *folder, *file; // Each NULL if it does not exist.
} Place;

static bool is_place(const void *state, const char *path, bool is_folder) {
  const Place *place = state;
  const struct stat *status = is_folder ? place->folder : place->file;
  return status && is_inode_at(status, path);
}

static bool lies_in_tree(Arena *arena, const Destination *end, const char *root) {
  struct stat folder;
  Place place = {stat(folder_of(arena, end->path), &folder) == 0 ? &folder : NULL,
                 end->exists ? &end->status : NULL};
  return any_in_tree(root, is_place, &place);
}

bool output_lies_on(Arena *arena, const char *path, const char *source) {
  Destination end = destination_of(arena, path);
  if (end.exists && !S_ISREG(end.status.st_mode)) return false;
  struct stat status;
  if (stat(source, &status) != 0)
    return !strcmp(name_of(arena, end.path), name_of(arena, source)) &&
           have_one_folder(arena, end.path, source);
  if (S_ISDIR(status.st_mode)) return lies_in_tree(arena, &end, source);
  return end.exists && is_inode_at(&end.status, source);
}

static void forget_temporary(OutputFile *output) {
  atomic_compare_exchange_strong(&latest_temporary, &(const char *){output->temporary}, NULL);
  output->temporary = NULL;
}

static void release_output(void *object) {
  OutputFile *output = object;
  if (output->stream) fclose(output->stream);
  if (output->temporary) unlink(output->temporary);
  forget_temporary(output);
}

void output_abandon(void) {
  const char *temporary = latest_temporary;
  if (temporary) unlink(temporary);
}

// A change of owner clears the set-ID bits, so it comes first. Where the group cannot be kept, the
// new one gets no more rights than everyone had. A file system may have no modes to set.
static void copy_permissions(int descriptor, const struct stat *old) {
  mode_t mode = old->st_mode & ~S_IFMT;
  if (fchown(descriptor, old->st_uid, (gid_t)-1) != 0) mode &= ~S_ISUID;
  if (fchown(descriptor, (uid_t)-1, old->st_gid) != 0)
    mode &= ~(S_ISGID | S_IRWXG) | (mode & S_IRWXO) << 3;
  fchmod(descriptor, mode);
}

// Not mkstemp, whose files ignore the user's umask.
static int open_temporary(Arena *arena, OutputFile *output, const Destination *end) {
  output->target = end->path;
  for (int attempt = 0;; attempt++) {
    char *name = format(arena, "%s/%.100s.%d-%d.partial", folder_of(arena, end->path),
                        name_of(arena, end->path), (int)getpid(), attempt);
    int descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, end->exists ? 0600 : 0666);
    if (descriptor < 0 && errno == EEXIST) continue;
    if (descriptor >= 0) latest_temporary = output->temporary = name;
    if (descriptor >= 0 && end->exists) copy_permissions(descriptor, &end->status);
    return descriptor;
  }
}

static int open_destination(Arena *arena, OutputFile *output) {
  Destination end = destination_of(arena, output->path);
  if (!end.exists && errno != ENOENT) return -1;
  if (end.exists) file_log_drop(file_log_current(), &end.status);
  if (end.descriptor >= 0) return fcntl(end.descriptor, F_DUPFD_CLOEXEC, 0);
  if (end.exists && !S_ISREG(end.status.st_mode)) return open(output->path, O_WRONLY | O_CLOEXEC);
  return open_temporary(arena, output, &end);
}

static bool check_inputs(Error *error) {
  const char *changed = file_log_find_overwritten(file_log_current());
  return !changed || fail_as_changed(error, changed);
}

OutputFile *output_open(Arena *arena, const char *path, Error *error) {
  if (!check_inputs(error)) return NULL;
  OutputFile *output = NEW(arena, OutputFile);
  output->path = path;
  arena_defer(arena, release_output, output);
  int descriptor = open_destination(arena, output);
  if (descriptor >= 0 && (output->stream = fdopen(descriptor, "w"))) return output;
  fail(error, "cannot write %s: %s", path, strerror(errno));
  if (descriptor >= 0) close(descriptor);
  return NULL;
}

// A write from a mapped file fails if that has shrunk, and the change is then the cause to name.
static bool check_written(const OutputFile *output, bool written, Error *error) {
  int cause = errno;
  return check_inputs(error) &&
         (written || fail(error, "cannot write %s: %s", output->path, strerror(cause)));
}

bool output_flush(OutputFile *output, Error *error) {
  return check_written(output, fflush(output->stream) == 0 && !ferror(output->stream), error);
}

bool output_commit(OutputFile *output, Error *error) {
  bool written = !ferror(output->stream);
  written &= fclose(output->stream) == 0;
  output->stream = NULL;
  if (!check_written(output, written, error)) return false;
  if (output->temporary && rename(output->temporary, output->target) != 0)
    return check_written(output, false, error);
  forget_temporary(output);
  return true;
}

bool file_write(Arena *arena, const char *path, Str content, Error *error) {
  OutputFile *output = output_open(arena, path, error);
  if (!output) return false;
  if (content.size) fwrite(content.data, 1, content.size, output->stream);
  return output_commit(output, error);
}

static void remove_temporary_folder(void *output) {
  remove_tree(((OutputFolder *)output)->temporary);
}

static bool fail_to_write(const OutputFolder *output, Error *error) {
  return fail(error, "cannot write %s: %s", output->path, strerror(errno));
}

OutputFolder *output_folder_open(Arena *arena, const char *path, Error *error) {
  OutputFolder *output = NEW(arena, OutputFolder);
  const char *real = real_path(arena, path);
  *output = (OutputFolder){arena, path, real ? real : path, NULL};
  for (int attempt = 0; !output->temporary; attempt++) {
    char *name = format(arena, "%s/%.100s.%d-%d.partial", folder_of(arena, output->target),
                        name_of(arena, output->target), (int)getpid(), attempt);
    if (mkdir(name, real ? 0700 : 0777) == 0)
      output->temporary = name;
    else if (errno != EEXIST)
      return fail_to_write(output, error), NULL;
  }
  arena_defer(arena, remove_temporary_folder, output);
  return output;
}

bool output_folder_add(OutputFolder *output, const char *name, Error *error) {
  return mkdir(format(output->arena, "%s/%s", output->temporary, name), 0777) == 0 ||
         fail_to_write(output, error);
}

static bool fails_to_sync(const void *state UNUSED, const char *path, bool is_folder UNUSED) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  bool is_synced = descriptor >= 0 && fsync(descriptor) == 0;
  if (descriptor >= 0) close(descriptor);
  return !is_synced;
}

bool output_folder_commit(OutputFolder *output, Error *error) {
  if (any_in_tree(output->temporary, fails_to_sync, NULL)) return fail_to_write(output, error);
  struct stat old;
  if (stat(output->target, &old) != 0)
    return rename(output->temporary, output->target) == 0 || fail_to_write(output, error);
  int descriptor = open(output->temporary, O_RDONLY | O_CLOEXEC);
  copy_permissions(descriptor, &old);
  close(descriptor);
  return exchange_paths(output->temporary, output->target) ||
         fail(error, "cannot replace %s in one step: %s; write to a new folder", output->path,
              strerror(errno));
}

// In whole runs, since standard error has no buffer.
void write_escaped(FILE *stream, Str text, bool keeps_layout) {
  size_t start = 0;
  for (size_t i = 0; i < text.size; i++) {
    unsigned char byte = (unsigned char)text.data[i];
    if (!iscntrl(byte) || (keeps_layout && (byte == '\n' || byte == '\t'))) continue;
    fwrite(text.data + start, 1, i - start, stream);
    fprintf(stream, "\\x%02x", byte);
    start = i + 1;
  }
  if (start < text.size) fwrite(text.data + start, 1, text.size - start, stream);
}
