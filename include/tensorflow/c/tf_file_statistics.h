// What TF_FileStat finds.
#ifndef TRESTLE_TENSORFLOW_TF_FILE_STATISTICS_H
#define TRESTLE_TENSORFLOW_TF_FILE_STATISTICS_H

#include "tensorflow/c/c_api_macros.h"

typedef struct TF_FileStatistics {
  int64_t length;     // In bytes.
  int64_t mtime_nsec; // Since 1970.
  bool is_directory;
} TF_FileStatistics;

#endif
