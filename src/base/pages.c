#include "base/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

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
