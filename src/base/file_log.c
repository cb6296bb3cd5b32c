#include "base/file_log.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/limits.h"

// Each keeps a descriptor open. Further files are copied.
enum { MAX_MAPPED_FILES = 128 };

typedef struct LoggedFile {
  const char *path;
  struct stat status;
  int descriptor; // -1 unless it is mapped.
  bool is_dropped;
  struct LoggedFile *earlier;
} LoggedFile;

void file_log_release(FileLog *log) {
  for (const LoggedFile *file = log->latest; file; file = file->earlier)
    if (file->descriptor >= 0) close(file->descriptor);
  arena_destroy(log->arena);
}

FileLog *file_log_current(void) { return limits_current() ? limits_current()->files : NULL; }

static bool is_same_time(struct timespec a, struct timespec b) {
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool looks_unwritten(const struct stat *a, const struct stat *b) {
  return a->st_size == b->st_size && is_same_time(a->st_mtim, b->st_mtim);
}

// `cp -p` sets the time of modification back, but no one can that of the last change of status.
// That also moves when a link comes or goes.
bool is_same_version(const struct stat *a, const struct stat *b) {
  return is_same_inode(a, b) && looks_unwritten(a, b) &&
         (is_same_time(a->st_ctim, b->st_ctim) || a->st_nlink != b->st_nlink);
}

bool fail_as_changed(Error *error, const char *path) {
  return fail(error, "%s" CHANGED_IN_USE, path);
}

bool file_log_add(FileLog *log, const char *path, const struct stat *status, Error *error) {
  if (!log) return true;
  if (!log->arena) log->by_path.pairs.arena = log->arena = arena_create(NULL);
  LoggedFile *file = strmap_get(&log->by_path, str(path));
  if (file && !file->is_dropped)
    return is_same_version(&file->status, status) || fail_as_changed(error, path);
  file = NEW(log->arena, LoggedFile);
  *file = (LoggedFile){str_copy(log->arena, str(path)), *status, -1, false, log->latest};
  strmap_put(&log->by_path, str(file->path), file);
  log->latest = file;
  return true;
}

bool file_log_wants_mapping(FileLog *log, const char *path, int descriptor) {
  if (!log || !log->maps) return false;
  LoggedFile *file = strmap_get(&log->by_path, str(path));
  if (file->descriptor < 0 && log->mapped_count < MAX_MAPPED_FILES) {
    file->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    log->mapped_count++;
  }
  return file->descriptor >= 0;
}

void file_log_drop(FileLog *log, const struct stat *status) {
  for (LoggedFile *file = log ? log->latest : NULL; file; file = file->earlier)
    file->is_dropped |= is_same_inode(&file->status, status);
}

const char *file_log_find_stale(const FileLog *log) {
  struct stat now;
  for (const LoggedFile *file = log ? log->latest : NULL; file; file = file->earlier)
    if (!file->is_dropped && (stat(file->path, &now) != 0 || !is_same_version(&file->status, &now)))
      return file->path;
  return NULL;
}

static bool is_overwritten(const LoggedFile *file) {
  struct stat now;
  if (fstat(file->descriptor, &now) != 0 || !looks_unwritten(&file->status, &now)) return true;
  bool is_in_place = stat(file->path, &now) == 0 && is_same_inode(&file->status, &now);
  return is_in_place && !is_same_version(&file->status, &now);
}

const char *file_log_find_overwritten(const FileLog *log) {
  for (const LoggedFile *file = log ? log->latest : NULL; file; file = file->earlier)
    if (file->descriptor >= 0 && is_overwritten(file)) return file->path;
  return NULL;
}
