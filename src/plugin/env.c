// Files, clocks and threads for plugins.
#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <tensorflow/c/env.h>
#include <time.h>
#include <unistd.h>

#include "base/system.h"
#include "plugin/internal.h"

static bool check(bool has_failed, const char *path, TF_Status *status) {
  TF_SetStatusFromIOError(status, has_failed ? errno : 0, path);
  return !has_failed;
}

void TF_CreateDir(const char *path, TF_Status *status) { check(mkdir(path, 0755), path, status); }
void TF_DeleteDir(const char *path, TF_Status *status) { check(rmdir(path), path, status); }
void TF_DeleteFile(const char *path, TF_Status *status) { check(unlink(path), path, status); }

// nftw hands its callback no state.
static _Thread_local struct {
  int64_t files, folders;
  int error_number;
} left;

static int remove_entry(const char *path, const struct stat *info UNUSED, int kind,
                        struct FTW *place UNUSED) {
  if (!remove(path)) return 0;
  if (!left.error_number) left.error_number = errno;
  ++*(kind == FTW_DP || kind == FTW_DNR ? &left.folders : &left.files);
  return 0;
}

void TF_DeleteRecursively(const char *path, int64_t *files_left, int64_t *folders_left,
                          TF_Status *status) {
  enum { OPEN_FOLDERS = 16 };
  memset(&left, 0, sizeof left);
  if (nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS)) {
    left.error_number = errno;
    left.folders++;
  }
  *files_left = left.files;
  *folders_left = left.folders;
  TF_SetStatusFromIOError(status, left.error_number, path);
}

static int64_t nanoseconds(struct timespec time) { return time.tv_sec * 1000000000 + time.tv_nsec; }

void TF_FileStat(const char *path, TF_FileStatistics *statistics, TF_Status *status) {
  struct stat info;
  if (check(stat(path, &info), path, status))
    *statistics =
        (TF_FileStatistics){info.st_size, nanoseconds(info.st_mtim), S_ISDIR(info.st_mode)};
}

static const char *temporary_folder(void) {
  const char *folder = getenv("TMPDIR");
  return folder && *folder ? folder : P_tmpdir;
}

char *TF_GetTempFileName(const char *extension) {
  char *path;
  const char *dot = *extension ? "." : "";
  if (asprintf(&path, "%s/trestle_XXXXXX%s%s", temporary_folder(), dot, extension) < 0) return NULL;
  int file = mkstemps(path, (int)(strlen(dot) + strlen(extension)));
  if (file >= 0 && !close(file)) return path;
  free(path);
  return NULL;
}

// A handle is a FILE.

void TF_NewWritableFile(const char *path, TF_WritableFileHandle **file, TF_Status *status) {
  *file = (TF_WritableFileHandle *)fopen(path, "we");
  check(!*file, path, status);
}

void TF_AppendWritableFile(TF_WritableFileHandle *file, const char *data, size_t size,
                           TF_Status *status) {
  check(fwrite(data, 1, size, (FILE *)file) != size, "writing a file", status);
}

void TF_FlushWritableFile(TF_WritableFileHandle *file, TF_Status *status) {
  check(fflush((FILE *)file), "writing a file", status);
}

void TF_SyncWritableFile(TF_WritableFileHandle *file, TF_Status *status) {
  check(fflush((FILE *)file) || fsync(fileno((FILE *)file)), "writing a file", status);
}

void TF_CloseWritableFile(TF_WritableFileHandle *file, TF_Status *status) {
  check(fclose((FILE *)file), "closing a file", status);
}

// It gives `only`, if that is set, and then the entries of a folder.
struct TF_StringStream {
  const char *only;
  struct dirent **entries;
  int count, position;
};

static int is_child(const struct dirent *entry) {
  return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

TF_StringStream *TF_GetChildren(const char *path, TF_Status *status) {
  TF_StringStream *stream = calloc(1, sizeof *stream);
  if (stream) stream->count = scandir(path, &stream->entries, is_child, alphasort);
  check(!stream || stream->count < 0, path, status);
  return stream;
}

TF_StringStream *TF_GetLocalTempDirectories(void) {
  TF_StringStream *stream = calloc(1, sizeof *stream);
  if (stream) stream->only = temporary_folder();
  return stream;
}

bool TF_StringStreamNext(TF_StringStream *stream, const char **result) {
  *result =
      stream->position < stream->count ? stream->entries[stream->position++]->d_name : stream->only;
  stream->only = NULL;
  return *result;
}

void TF_StringStreamDone(TF_StringStream *stream) {
  if (!stream) return;
  for (int i = 0; i < stream->count; i++) free(stream->entries[i]);
  free((void *)stream->entries);
  free(stream);
}

uint64_t TF_NowNanos(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (uint64_t)nanoseconds(now);
}

uint64_t TF_NowMicros(void) { return TF_NowNanos() / 1000; }
uint64_t TF_NowSeconds(void) { return TF_NowNanos() / 1000000000; }

struct TF_Thread {
  pthread_t id;
  void (*work)(void *);
  void *argument;
};

void TF_DefaultThreadOptions(TF_ThreadOptions *options) {
  *options = (TF_ThreadOptions){.numa_node = -1};
}

static void *run_thread(void *argument) {
  const TF_Thread *thread = argument;
  thread->work(thread->argument);
  return NULL;
}

TF_Thread *TF_StartThread(const TF_ThreadOptions *options, const char *name, void (*work)(void *),
                          void *argument) {
  TF_Thread *thread = malloc(sizeof *thread);
  if (!thread) return NULL;
  *thread = (TF_Thread){.work = work, .argument = argument};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (options && options->stack_size) pthread_attr_setstacksize(&attributes, options->stack_size);
  if (options && options->guard_size) pthread_attr_setguardsize(&attributes, options->guard_size);
  bool has_started = !pthread_create(&thread->id, &attributes, run_thread, thread);
  pthread_attr_destroy(&attributes);
  if (has_started && name) name_thread(thread->id, name);
  if (has_started) return thread;
  free(thread);
  return NULL;
}

void TF_JoinThread(TF_Thread *thread) {
  pthread_join(thread->id, NULL);
  free(thread);
}
