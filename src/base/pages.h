// Advice to the system on large arrays.
#pragma once

#include <stddef.h>

enum { HUGE_PAGE = 2 << 20 };

// For memory that is about to be filled: huge pages take far fewer faults.
void prefer_huge_pages(void *data, size_t size);
// Gives the whole pages within the range back, whose content is then lost. Returns their size.
size_t discard_pages(void *data, size_t size);
