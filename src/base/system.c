#include "base/system.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <malloc.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/str.h"

size_t physical_memory(void) { return (size_t)(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)); }

void prefer_huge_pages(void *data, size_t size) {
  size_t lead = -(uintptr_t)data % HUGE_PAGE;
  if (size >= lead + HUGE_PAGE)
    madvise((char *)data + lead, (size - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

size_t discard_pages(void *data, size_t size) {
  size_t page = (size_t)getpagesize(), lead = -(uintptr_t)data % page;
  if (size < lead + page) return 0;
  char *start = (char *)data + lead;
  size = (size - lead) / page * page;
  // The system would fill a huge page that is partly in use up again. To give this advice for whole
  // huge pages keeps the number of mappings small.
  size_t before = (uintptr_t)start % HUGE_PAGE, after = -((uintptr_t)start + size) % HUGE_PAGE;
  madvise(start - before, before + size + after, MADV_NOHUGEPAGE);
  // It also keeps the whole of one until memory is short, unless it is split, which this does.
  if (before) madvise(start, page, MADV_COLD);
  if (after) madvise(start + size - page, page, MADV_COLD);
  return madvise(start, size, MADV_DONTNEED) == 0 ? size : 0;
}

void zero_lazily(void *data, size_t size) {
  size_t discarded = discard_pages(data, size);
  size_t lead = discarded ? -(uintptr_t)data % (size_t)getpagesize() : 0;
  memset(data, 0, lead);
  memset((char *)data + lead + discarded, 0, size - lead - discarded);
}

void unload_pages(const void *data, size_t size) {
  size_t lead = (uintptr_t)data % (size_t)getpagesize();
  madvise((char *)data - lead, size + lead, MADV_DONTNEED);
}

void return_free_memory(void) {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

// Control groups. Each version has a hierarchy of folders, and a system may mount both.

static bool lists(const char *list, const char *item) {
  size_t size = strlen(item);
  for (const char *at = list; at; at = strchr(at, ',')) {
    at += *at == ',';
    if (!strncmp(at, item, size) && (at[size] == ',' || !at[size])) return true;
  }
  return false;
}

// The numbers that the file starts with replace those given.
static void read_numbers(const char *folder, const char *name, long *first, long *second) {
  char path[2 * PATH_MAX], text[64], *end;
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "re");
  if (!file) return;
  if (fgets(text, sizeof text, file)) {
    *first = strtol(text, &end, 10);
    if (second) *second = strtol(end, NULL, 10);
  }
  fclose(file);
}

static int group_quota(const char *folder, bool is_version_2) {
  long quota = 0, period = 0;
  if (is_version_2) {
    read_numbers(folder, "cpu.max", &quota, &period);
  } else {
    read_numbers(folder, "cpu.cfs_quota_us", &quota, NULL);
    read_numbers(folder, "cpu.cfs_period_us", &period, NULL);
  }
  bool is_limited = quota > 0 && period > 0 && quota / period < INT_MAX;
  return is_limited ? (int)((quota - 1) / period + 1) : INT_MAX;
}

// A space in a path is \040 in the list of mounts.
static char *unescaped(char *path) {
  char *to = path;
  for (const char *at = path; *at; to++) {
    bool is_escape = *at == '\\' && strspn(at + 1, "01234567") >= 3;
    *to = (char)(is_escape ? (at[1] & 7) << 6 | (at[2] & 7) << 3 | (at[3] & 7) : *at);
    at += is_escape ? 4 : 1;
  }
  *to = '\0';
  return path;
}

static int lower(int a, int b) { return a < b ? a : b; }

// A mount is "ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS". It shows the groups from its
// root down, and `groups` has the process's path in each version.
static int mount_quota(char *mount, char *const *groups) {
  char *rest = strstr(mount, " - "), *fields[5];
  if (!rest) return INT_MAX;
  rest += 3;
  for (int i = 0; i < 3; i++) fields[i] = strsep(&rest, " \n");
  bool is_version_2 = !strcmp(fields[0], "cgroup2");
  if (!is_version_2 && (strcmp(fields[0], "cgroup") != 0 || !lists(fields[2], "cpu")))
    return INT_MAX;
  for (int i = 0; i < 5; i++) fields[i] = strsep(&mount, " ");
  const char *group = groups[is_version_2];
  if (!group || !fields[4]) return INT_MAX;
  const char *root = unescaped(fields[3]), *point = unescaped(fields[4]);
  size_t hidden = strcmp(root, "/") != 0 ? strlen(root) : 0;
  if (strncmp(group, root, hidden) != 0 || (group[hidden] && group[hidden] != '/')) return INT_MAX;
  char folder[PATH_MAX];
  if (snprintf(folder, sizeof folder, "%s%s/", point, group + hidden) >= PATH_MAX) return INT_MAX;
  int quota = INT_MAX;
  for (char *slash; (slash = strrchr(folder + strlen(point), '/'));) {
    *slash = '\0';
    quota = lower(quota, group_quota(folder, is_version_2));
  }
  return quota;
}

int processor_quota(const char *groups_path, const char *mounts_path) {
  char *line = NULL, *groups[2] = {NULL, NULL};
  size_t capacity = 0;
  FILE *file = fopen(groups_path, "re");
  // Each line is "ID:CONTROLLERS:PATH", and that of version 2 has no controllers.
  while (file && getline(&line, &capacity, file) > 0) {
    char *rest = line;
    strsep(&rest, ":");
    const char *controllers = strsep(&rest, ":"), *path = strsep(&rest, "\n");
    if (path && (!*controllers || lists(controllers, "cpu")) && !groups[!*controllers])
      groups[!*controllers] = strdup(path);
  }
  if (file) fclose(file);
  int quota = INT_MAX;
  file = fopen(mounts_path, "re");
  while (file && getline(&line, &capacity, file) > 0)
    quota = lower(quota, mount_quota(line, groups));
  if (file) fclose(file);
  free(line);
  free(groups[0]);
  free(groups[1]);
  return quota;
}

int allowed_processors(void) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed)) return 1;
  return lower(CPU_COUNT(&allowed), processor_quota("/proc/self/cgroup", "/proc/self/mountinfo"));
}

int start_thread(pthread_t *thread, void *(*body)(void *), void *argument) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 8 << 20);
  int status = pthread_create(thread, &attributes, body, argument);
  pthread_attr_destroy(&attributes);
  return status;
}

bool is_initial_thread(void) { return gettid() == getpid(); }

void name_thread(pthread_t thread, const char *name) { pthread_setname_np(thread, name); }

void init_fair_rwlock(pthread_rwlock_t *lock) {
#ifdef __GLIBC__
  *lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
#else
  *lock = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
#endif
}

const char *const descriptor_folders[2] = {"/proc/self/fd", "/proc/thread-self/fd"};

// `nftw` takes no state for its callback.
static _Thread_local struct {
  bool (*test)(const void *state, const char *path, bool is_folder);
  const void *state;
} search;

static int test_entry(const char *path, const struct stat *status UNUSED, int kind,
                      struct FTW *place UNUSED) {
  return search.test(search.state, path, kind == FTW_D);
}

enum { OPEN_FOLDERS = 16 };

bool any_in_tree(const char *root,
                 bool (*test)(const void *state, const char *path, bool is_folder),
                 const void *state) {
  char real[PATH_MAX];
  search.test = test, search.state = state;
  return realpath(root, real) && nftw(real, test_entry, OPEN_FOLDERS, FTW_PHYS) > 0;
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
                        struct FTW *place UNUSED) {
  remove(path);
  return 0;
}

void remove_tree(const char *root) { nftw(root, remove_entry, OPEN_FOLDERS, FTW_PHYS | FTW_DEPTH); }

bool own_executable(char *path) { return realpath("/proc/self/exe", path); }

bool exchange_paths(const char *a, const char *b) {
  enum { EXCHANGE = 2 }; // RENAME_EXCHANGE, which musl neither names nor has a function for.
  return syscall(SYS_renameat2, AT_FDCWD, a, AT_FDCWD, b, EXCHANGE) == 0;
}

#ifdef __aarch64__
bool processor_has_arm_dotprod(void) { return getauxval(AT_HWCAP) & HWCAP_ASIMDDP; }
bool processor_has_arm_i8mm(void) { return getauxval(AT_HWCAP2) & HWCAP2_I8MM; }
#else
bool processor_has_arm_dotprod(void) { return false; }
bool processor_has_arm_i8mm(void) { return false; }
#endif

// Its thresholds for mapping and trimming follow the largest block that has been freed, up to 32
// MiB.
void expect_large_allocations(void) {
  void *volatile block = malloc(31 << 20);
  free(block);
}
