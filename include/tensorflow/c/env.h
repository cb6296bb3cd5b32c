// Local files, clocks and threads.
#ifndef TRESTLE_TENSORFLOW_ENV_H
#define TRESTLE_TENSORFLOW_ENV_H

#include "tensorflow/c/tf_file_statistics.h"
#include "tensorflow/c/tf_status.h"

TRESTLE_TF(void, TF_CreateDir, const char *path, TF_Status *status);
TRESTLE_TF(void, TF_DeleteDir, const char *path, TF_Status *status);
TRESTLE_TF(void, TF_DeleteFile, const char *path, TF_Status *status);
// Does not follow links. It counts what it has to leave.
TRESTLE_TF(void, TF_DeleteRecursively, const char *path, int64_t *files_left, int64_t *folders_left,
           TF_Status *status);
TRESTLE_TF(void, TF_FileStat, const char *path, TF_FileStatistics *statistics, TF_Status *status);
// The path of a new, empty file, which the caller frees with `free`. NULL if there can be none.
TRESTLE_TF(char *, TF_GetTempFileName, const char *extension);

typedef struct TF_WritableFileHandle TF_WritableFileHandle;

// Empties a file that exists.
TRESTLE_TF(void, TF_NewWritableFile, const char *path, TF_WritableFileHandle **file,
           TF_Status *status);
TRESTLE_TF(void, TF_AppendWritableFile, TF_WritableFileHandle *file, const char *data, size_t size,
           TF_Status *status);
TRESTLE_TF(void, TF_FlushWritableFile, TF_WritableFileHandle *file, TF_Status *status);
TRESTLE_TF(void, TF_SyncWritableFile, TF_WritableFileHandle *file, TF_Status *status);
// Frees the handle, even if it fails.
TRESTLE_TF(void, TF_CloseWritableFile, TF_WritableFileHandle *file, TF_Status *status);

typedef struct TF_StringStream TF_StringStream;

// The names in a folder. After a failure there are none, but the stream must still be ended.
TRESTLE_TF(TF_StringStream *, TF_GetChildren, const char *path, TF_Status *status);
TRESTLE_TF(TF_StringStream *, TF_GetLocalTempDirectories, void);
// False at the end. The strings last until TF_StringStreamDone frees the stream.
TRESTLE_TF(bool, TF_StringStreamNext, TF_StringStream *stream, const char **result);
TRESTLE_TF(void, TF_StringStreamDone, TF_StringStream *stream);

// Since 1970.
TRESTLE_TF(uint64_t, TF_NowNanos, void);
TRESTLE_TF(uint64_t, TF_NowMicros, void);
TRESTLE_TF(uint64_t, TF_NowSeconds, void);

typedef struct TF_Thread TF_Thread;

// The sizes are in bytes, and 0 stands for the system's. The node is only a hint.
typedef struct TF_ThreadOptions {
  size_t stack_size;
  size_t guard_size;
  int numa_node;
} TF_ThreadOptions;

TRESTLE_TF(void, TF_DefaultThreadOptions, TF_ThreadOptions *options);
// NULL if it cannot be started.
TRESTLE_TF(TF_Thread *, TF_StartThread, const TF_ThreadOptions *options, const char *name,
           void (*work)(void *), void *argument);
// Waits for the thread, and frees it.
TRESTLE_TF(void, TF_JoinThread, TF_Thread *thread);

#endif
