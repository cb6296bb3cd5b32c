#include "base/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

void *library_open(const char *path, const char *kind, Error *error) {
  // A bare name would be searched for among the system's libraries.
  char absolute[PATH_MAX];
  if (!realpath(path, absolute)) return fail(error, "%s: %s", path, strerror(errno)), NULL;
  void *library = dlopen(absolute, RTLD_NOW | RTLD_LOCAL);
  if (library) return library;
  Str reason = str(dlerror());
  if (str_consume(&reason, absolute)) str_consume(&reason, ": ");
  fail(error, "%s cannot be loaded as a %s: %s", path, kind, reason.data);
  return NULL;
}
