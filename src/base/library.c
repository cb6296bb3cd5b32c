#include "base/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

LibraryEntry library_entry(const char *path, const char *name, const char *kind, Error *error) {
  // A bare name would be searched for among the system's libraries.
  char absolute[PATH_MAX];
  if (!realpath(path, absolute)) return fail(error, "%s: %s", path, strerror(errno)), NULL;
  void *library = dlopen(absolute, RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    Str reason = str(dlerror());
    if (str_consume(&reason, absolute)) str_consume(&reason, ": ");
    return fail(error, "%s cannot be loaded as a %s: %s", path, kind, reason.data), NULL;
  }
  LibraryEntry entry = (LibraryEntry)dlsym(library, name);
  if (!entry) fail(error, "%s is no %s: it has no function %s", path, kind, name);
  return entry;
}
