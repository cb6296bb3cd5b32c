#include "base/system.h"

#include <errno.h>
#include <fts.h>
#include <sched.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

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

void unload_pages(const void *data, size_t size) {
  size_t lead = (uintptr_t)data % (size_t)getpagesize();
  madvise((char *)data - lead, size + lead, MADV_DONTNEED);
}

int allowed_processors(void) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

bool is_initial_thread(void) { return gettid() == getpid(); }

void name_thread(pthread_t thread, const char *name) { pthread_setname_np(thread, name); }

bool join_until(pthread_t thread, const struct timespec *deadline) {
  return pthread_timedjoin_np(thread, NULL, deadline) != ETIMEDOUT;
}

void init_fair_rwlock(pthread_rwlock_t *lock) {
  *lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

const char *const descriptor_folders[2] = {"/proc/self/fd", "/proc/thread-self/fd"};

static void close_tree(void *tree) { fts_close(tree); }

bool any_in_tree(Arena *arena, const char *root,
                 bool (*test)(const void *state, const char *path, bool is_folder),
                 const void *state) {
  FTS *tree = fts_open((char *[]){(char *)root, NULL},
                       FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
  if (!tree) return false;
  arena_defer(arena, close_tree, tree);
  for (const FTSENT *entry; (entry = fts_read(tree));)
    if (test(state, entry->fts_path, entry->fts_info == FTS_D)) return true;
  return false;
}
