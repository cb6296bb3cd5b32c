#include "base/strided_slice.h"

#include <inttypes.h>

static bool has_bit(int64_t mask, int entry) { return entry < 64 && (uint64_t)mask >> entry & 1; }

static SliceRange whole_range(int64_t dim) {
  return (SliceRange){.start = 0, .step = 1, .count = dim, .is_whole = true};
}

// Python's rule: a negative bound counts from the end, and one outside the axis is clamped.
static int64_t clamp_bound(int64_t bound, int64_t dim, int64_t step) {
  if (bound < 0) bound += dim;
  return step > 0 ? max_int(0, min_int(bound, dim)) : max_int(-1, min_int(bound, dim - 1));
}

static bool resolve_index(const SliceSpec *spec, int entry, int64_t dim, SliceRange *range,
                          Error *error) {
  *range = (SliceRange){.start = DYNAMIC, .step = 1, .count = 1, .is_shrunk = true};
  if (spec->strides && spec->strides[entry] < 0)
    return fail(error, "a single index cannot have a negative stride");
  if (!spec->begin) return true;
  int64_t index = spec->begin[entry];
  if (dim != DYNAMIC && (index < -dim || index >= dim))
    return fail(error, "index %" PRId64 " is outside a dimension of %" PRId64, index, dim);
  if (index >= 0 || dim != DYNAMIC) range->start = index < 0 ? index + dim : index;
  return true;
}

static SliceRange resolve_range(const SliceSpec *spec, int entry, int64_t dim) {
  SliceRange range = {.start = DYNAMIC, .count = dim == 0 ? 0 : DYNAMIC};
  if (!spec->strides) return range;
  int64_t step = range.step = spec->strides[entry];
  bool from_edge = has_bit(spec->begin_mask, entry), to_edge = has_bit(spec->end_mask, entry);
  if (step == 1 && to_edge && (from_edge || (spec->begin && spec->begin[entry] == 0)))
    return whole_range(dim);
  if (dim == DYNAMIC || !(from_edge || spec->begin)) return range;
  int64_t start = from_edge ? (step > 0 ? 0 : dim - 1) : clamp_bound(spec->begin[entry], dim, step);
  range.start = max_int(start, 0);
  if (!to_edge && !spec->end) return range;
  int64_t limit = to_edge ? (step > 0 ? dim : -1) : clamp_bound(spec->end[entry], dim, step);
  range.count = range_length(start, limit, step);
  range.is_whole = step == 1 && range.count == dim;
  return range;
}

bool strided_slice_resolve(Arena *arena, Ints input, const SliceSpec *spec, StridedSlice *slice,
                           Error *error) {
  int ellipses = 0, indexed = 0;
  for (int entry = 0; entry < spec->count; entry++) {
    if (has_bit(spec->ellipsis_mask, entry))
      ellipses++;
    else
      indexed += !has_bit(spec->new_axis_mask, entry);
  }
  if (ellipses > 1) return fail(error, "a slice has more than one ellipsis");
  if (indexed > input.count)
    return fail(error, "a slice indexes %d axes of a tensor of rank %d", indexed, input.count);

  *slice = (StridedSlice){.ranges = NEW_ARRAY(arena, SliceRange, input.count)};
  int axis = 0;
  // Without an ellipsis, one is implied after the last entry.
  for (int entry = 0; entry < spec->count + !ellipses; entry++) {
    if (entry == spec->count || has_bit(spec->ellipsis_mask, entry)) {
      for (int end = axis + input.count - indexed; axis < end; axis++) {
        slice->ranges[axis] = whole_range(input.items[axis]);
        vec_push(arena, &slice->dims, input.items[axis]);
      }
    } else if (has_bit(spec->new_axis_mask, entry)) {
      vec_push(arena, &slice->dims, 1);
    } else if (spec->strides && spec->strides[entry] == 0) {
      return fail(error, "a slice has a stride of 0");
    } else if (has_bit(spec->shrink_axis_mask, entry)) {
      if (!resolve_index(spec, entry, input.items[axis], &slice->ranges[axis], error)) return false;
      axis++;
    } else {
      slice->ranges[axis] = resolve_range(spec, entry, input.items[axis]);
      vec_push(arena, &slice->dims, slice->ranges[axis++].count);
    }
  }
  return true;
}
