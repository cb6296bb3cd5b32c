// Index arithmetic that the plain and the tuned kernels share.
#include "kernels/geometry.h"

void merge_axes(Shape *shape, int64_t *const *strides, int count) {
  int rank = 0;
  for (int axis = 0; axis < shape->rank; axis++) {
    int64_t size = shape->dims[axis];
    if (size == 1) continue;
    bool merges = rank > 0;
    for (int i = 0; i < count && merges; i++)
      merges = strides[i][rank - 1] == strides[i][axis] * size;
    if (!merges) shape->dims[rank++] = 1;
    shape->dims[rank - 1] *= size;
    for (int i = 0; i < count; i++) strides[i][rank - 1] = strides[i][axis];
  }
  if (!rank) shape->dims[rank++] = 1;
  shape->rank = rank;
}
