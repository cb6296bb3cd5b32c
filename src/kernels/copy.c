#include "kernels/copy.h"

#include <stdlib.h>

#include "kernels/geometry.h"

enum { KERNEL_RANK = 3, BYTES_PER_TASK = 4096 };

// Moves an axis to a later place.
static void move_axis(Copy *copy, int from, int to) {
  int64_t *const lists[] = {copy->shape.dims, copy->to, copy->from};
  for (int i = 0; i < COUNT_OF(lists); i++) {
    int64_t moved = lists[i][from];
    memmove(lists[i] + from, lists[i] + from + 1, (to - from) * sizeof moved);
    lists[i][to] = moved;
  }
}

// A transposition reads along one axis and writes along another. Both go into the kernel.
static void bring_dense_axis_near(Copy *copy) {
  int last = copy->shape.rank - 1, densest = last;
  for (int axis = 0; axis < last; axis++)
    if (copy->from[axis] && llabs(copy->from[axis]) < llabs(copy->from[densest])) densest = axis;
  if (densest < last && copy->size < 64) move_axis(copy, densest, last - 1);
}

Copy copy_plan(Isa isa, int64_t size, const Shape *shape, const int64_t *to, const int64_t *from) {
  Copy copy = {.shape = *shape, .size = size};
  for (int axis = 0; axis < shape->rank; axis++)
    copy.to[axis] = to[axis] * size, copy.from[axis] = from[axis] * size;
  merge_axes(&copy.shape, (int64_t *[]){copy.to, copy.from}, 2);
  int last = copy.shape.rank - 1;
  if (copy.to[last] == size && copy.from[last] == size)
    copy.size *= copy.shape.dims[--copy.shape.rank];
  if (copy.shape.rank) bring_dense_axis_near(&copy);
  while (copy.shape.rank < KERNEL_RANK) {
    last = copy.shape.rank++;
    copy.shape.dims[last] = 1, copy.to[last] = copy.from[last] = 0;
    for (int i = 0; i < last; i++) move_axis(&copy, 0, last);
  }
  copy.kernel = TUNED(&(Cpu){.isa = isa}, copy_kernel)(&copy, copy.size == size);
  return copy;
}

static void copy_from_axis(const Copy *copy, int axis, char *to, const char *from) {
  if (axis == copy->shape.rank - KERNEL_RANK) {
    copy->kernel(copy, to, from);
    return;
  }
  for (int64_t i = 0; i < copy->shape.dims[axis]; i++)
    copy_from_axis(copy, axis + 1, to + i * copy->to[axis], from + i * copy->from[axis]);
}

void copy_run(const Copy *copy, void *to, const void *from) { copy_from_axis(copy, 0, to, from); }

typedef struct {
  const Copy *copy;
  int axis; // Or -1, to share out the bytes of a single element.
  char *to;
  const char *from;
} SharedCopy;

static void copy_range(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const SharedCopy *shared = context;
  Copy part = *shared->copy;
  int axis = shared->axis;
  if (axis < 0) {
    start *= BYTES_PER_TASK, end = min_int(end * BYTES_PER_TASK, part.size);
    memcpy(shared->to + start, shared->from + start, end - start);
    return;
  }
  part.shape.dims[axis] = end - start;
  copy_run(&part, shared->to + start * part.to[axis], shared->from + start * part.from[axis]);
}

void copy_in_parallel(ThreadPool *pool, const Copy *copy, void *to, const void *from) {
  enum { MIN_SHARED_SIZE = 128 << 10, ENOUGH_PARTS = 16 };
  const int64_t *dims = copy->shape.dims, count = shape_count(&copy->shape);
  if (thread_pool_size(pool) == 1 || count * copy->size < MIN_SHARED_SIZE) {
    copy_run(copy, to, from);
    return;
  }
  int axis = 0; // The outermost that is long enough, or else the longest.
  for (int i = 1; i < copy->shape.rank && dims[axis] < ENOUGH_PARTS; i++)
    if (dims[i] > dims[axis]) axis = i;
  int64_t parts = count == 1 ? divide_up(copy->size, BYTES_PER_TASK) : dims[axis];
  parallel_ranges(pool, parts, count * copy->size / parts, copy_range,
                  &(SharedCopy){copy, count == 1 ? -1 : axis, to, from});
}
