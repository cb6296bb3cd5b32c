#include "runtime/workspace.h"

#include <stdlib.h>
#include <string.h>

// Further gaps go unused, which keeps the time linear.
enum { MAX_GAPS = 64, ALIGNMENT = 64 };

typedef struct {
  size_t start, end;
} Gap;

typedef struct {
  Gap gaps[MAX_GAPS]; // In order, and not touching.
  int count;
  size_t size;
} Layout;

static size_t padded(size_t size) { return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

static void remove_gap(Layout *layout, int index) {
  memmove(&layout->gaps[index], &layout->gaps[index + 1], (--layout->count - index) * sizeof(Gap));
}

static size_t gap_size(Gap gap) { return gap.end - gap.start; }

// Takes the smallest gap that fits, or else grows the whole.
static size_t take(Layout *layout, size_t size) {
  int best = -1;
  for (int i = 0; i < layout->count; i++)
    if (gap_size(layout->gaps[i]) >= size &&
        (best < 0 || gap_size(layout->gaps[i]) < gap_size(layout->gaps[best])))
      best = i;
  if (best >= 0) {
    size_t start = layout->gaps[best].start;
    layout->gaps[best].start += size;
    if (!gap_size(layout->gaps[best])) remove_gap(layout, best);
    return start;
  }
  size_t start = layout->size;
  if (layout->count && layout->gaps[layout->count - 1].end == start)
    start = layout->gaps[--layout->count].start;
  if (__builtin_add_overflow(start, size, &layout->size)) out_of_memory();
  return start;
}

static void give_back(Layout *layout, Gap gap) {
  int at = 0;
  while (at < layout->count && layout->gaps[at].start < gap.start) at++;
  if (at < layout->count && layout->gaps[at].start == gap.end) {
    gap.end = layout->gaps[at].end;
    remove_gap(layout, at);
  }
  if (at > 0 && layout->gaps[at - 1].end == gap.start) {
    layout->gaps[at - 1].end = gap.end;
  } else if (layout->count < MAX_GAPS) {
    memmove(&layout->gaps[at + 1], &layout->gaps[at], (layout->count++ - at) * sizeof(Gap));
    layout->gaps[at] = gap;
  }
}

static int by_last_step(const void *a, const void *b) {
  return (*(Lifetime *const *)a)->last - (*(Lifetime *const *)b)->last;
}

size_t lay_out_workspace(Arena *scratch, Lifetimes buffers) {
  Lifetime **ending = arena_copy(scratch, buffers.items, buffers.count * sizeof *ending);
  qsort(ending, buffers.count, sizeof *ending, by_last_step);
  Layout layout = {0};
  FOR_EACH(buffer, buffers) {
    for (; (*ending)->last < buffer->first; ending++) {
      size_t start = (*ending)->offset;
      if ((*ending)->size) give_back(&layout, (Gap){start, start + padded((*ending)->size)});
    }
    buffer->offset = buffer->size ? take(&layout, padded(buffer->size)) : 0;
  }
  return layout.size;
}
