#include "base/pages.h"

#include <stdint.h>
#include <sys/mman.h>

void prefer_huge_pages(void *data, size_t size) {
  size_t lead = -(uintptr_t)data % HUGE_PAGE;
  if (size >= lead + HUGE_PAGE)
    madvise((char *)data + lead, (size - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}
