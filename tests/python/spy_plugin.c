// A PJRT plugin that hands every call on to the one that SPIED_PLUGIN names, and writes a line to
// SPY_LOG for each launch and each copy.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/pjrt/abi.h"

enum { PJRT_BUFFER_DEVICE = 65 };

static const PjrtApi *real;
static FILE *log_file;

static int device_of(PjrtBuffer *buffer) {
  struct {
    PjrtHeader header;
    PjrtBuffer *buffer;
    PjrtDevice *device;
  } place = {{sizeof place, NULL}, buffer, NULL};
  real->functions[PJRT_BUFFER_DEVICE](&place);
  PjrtDescriptionArguments about = {{sizeof about, NULL}, place.device, NULL};
  real->functions[PJRT_DEVICE_DESCRIPTION](&about);
  PjrtIdArguments query = {{sizeof query, NULL}, about.description, 0};
  real->functions[PJRT_DESCRIPTION_ID](&query);
  return query.id;
}

static PjrtError *create(void *arguments) {
  const PjrtCreateArguments *creation = arguments;
  for (size_t i = 0; i < creation->option_count; i++) {
    const PjrtNamedValue *option = &creation->options[i];
    fprintf(log_file, "option %.*s %d %zu\n", (int)option->name_size, option->name, option->type,
            option->count);
  }
  return real->functions[PJRT_CLIENT_CREATE](arguments);
}

static PjrtError *upload(void *arguments) {
  const PjrtFromHostArguments *copy = arguments;
  long long count = 1;
  for (size_t i = 0; i < copy->rank; i++) count *= copy->dims[i];
  fprintf(log_file, "upload %lld\n", count);
  return real->functions[PJRT_BUFFER_FROM_HOST](arguments);
}

static PjrtError *download(void *arguments) {
  fprintf(log_file, "download %zu\n", ((PjrtToHostArguments *)arguments)->size / sizeof(float));
  return real->functions[PJRT_BUFFER_TO_HOST](arguments);
}

// The devices are those on which the results lie.
static PjrtError *execute(void *arguments) {
  const PjrtExecuteArguments *execution = arguments;
  PjrtError *error = real->functions[PJRT_EXECUTABLE_EXECUTE](arguments);
  flockfile(log_file);
  fputs("launch", log_file);
  for (size_t i = 0; !error && i < execution->device_count; i++)
    fprintf(log_file, " %d", device_of(execution->outputs[i][0]));
  fputs("\n", log_file);
  funlockfile(log_file);
  return error;
}

const PjrtApi *GetPjrtApi(void);
const PjrtApi *GetPjrtApi(void) {
  static PjrtApi spy;
  if (real) return &spy;
  const char *path = getenv("SPIED_PLUGIN"), *log_path = getenv("SPY_LOG");
  if (!path || !log_path) return NULL;
  real = ((const PjrtApi *(*)(void))dlsym(dlopen(path, RTLD_NOW), PJRT_ENTRY))();
  log_file = fopen(log_path, "w");
  spy = *real;
  spy.functions[PJRT_CLIENT_CREATE] = create;
  spy.functions[PJRT_BUFFER_FROM_HOST] = upload;
  spy.functions[PJRT_BUFFER_TO_HOST] = download;
  spy.functions[PJRT_EXECUTABLE_EXECUTE] = execute;
  return &spy;
}
