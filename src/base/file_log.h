// The files that a job has read, and whether they have changed since.
//
// A job may read a file several times, and a model is several files, so each must stay the same
// until the job has all that it needs. A mapped file must stay so for as long as it is used.
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "base/map.h"

// Start one zeroed, but for `maps`, and put it in the job's Limits.
typedef struct FileLog {
  bool maps; // Files are mapped, rather than copied into memory.
  Arena *arena;
  StrMap by_path;
  struct LoggedFile *_Atomic latest;
  int mapped_count;
} FileLog;

void file_log_release(FileLog *log);
// That of the thread's job, or NULL outside any. All that follow accept NULL.
FileLog *file_log_current(void);

#define CHANGED_IN_USE " has changed while it was in use"

static inline bool is_same_inode(const struct stat *a, const struct stat *b) {
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
// Whether two looks at a file show the same content.
bool is_same_version(const struct stat *a, const struct stat *b);
// Says that the file has changed, and returns false.
bool fail_as_changed(Error *error, const char *path);

// Fails if the job has read another version under that path.
bool file_log_add(FileLog *log, const char *path, const struct stat *status, Error *error);
// Whether a file that has been added is to be mapped. If so, it is watched from now on.
bool file_log_wants_mapping(FileLog *log, const char *path, int descriptor);
// For a file that the job itself replaces, and may then read anew.
void file_log_drop(FileLog *log, const struct stat *status);

// The path of a file that is not what it was when it was read, or NULL.
const char *file_log_find_stale(const FileLog *log);
// The path of a mapped file that has been written to, or NULL. One that was only renamed, removed
// or replaced by another still holds what it held. A signal handler may call it.
const char *file_log_find_overwritten(const FileLog *log);
