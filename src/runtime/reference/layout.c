// Ops that copy elements along regular strides.
#include <inttypes.h>

#include "dialects/tf/slice_spec.h"
#include "runtime/reference/kernels.h"
#include "runtime/reference/sweep.h"

static Ints strides_of(Call *call, int operand) {
  return dense_strides(call->arena, dims_of(call->in[operand]));
}

// An operand with one number for each axis of the first operand.
static Ints per_axis(Call *call, int operand) {
  Ints values = call_ints(call, operand);
  require(call, values.count == call->in[0]->shape.rank, "%d numbers are given for shape %s",
          values.count, shape_text(&call->in[0]->shape).text);
  return values;
}

// The result, of `dims`, reads the first operand from `start` as an array of `loop` with `strides`.
static void read_strided(Call *call, int64_t start, Ints loop, Ints strides, Ints dims) {
  call_check(call, shape_from_dims(dims, &(Shape){0}, call_error(call)));
  Ints own = dense_strides(call->arena, loop);
  Sweep sweep = {.start = OFFSETS(0, start), .is_empty = !dims_product(dims)};
  for (int i = 0; i < loop.count; i++)
    sweep_add(&sweep, loop.items[i], OFFSETS(own.items[i], strides.items[i]));
  call_strided(call, &sweep, dims);
}

// Reads the first operand as an array of `split`, in another order of its axes.
static void read_permuted(Call *call, Ints split, Ints order, Ints dims) {
  read_strided(call, 0, dims_permute(call->arena, split, order),
               dims_permute(call->arena, dense_strides(call->arena, split), order), dims);
}

static void require_broadcast(Call *call, Ints from, Ints to) {
  require(call, ints_equal(call_broadcast_dims(call, from, to), to),
          "shape %s cannot be broadcast to %s", dims_text(from).text, dims_text(to).text);
}

static void broadcast(Call *call) {
  Ints own = dims_of(call->in[0]), dims = call_ints(call, 1);
  call_check(call, shape_from_dims(dims, &(Shape){0}, call_error(call)));
  require_broadcast(call, own, dims);
  Sweep sweep = sweep_broadcast(dims, 2, (Ints[]){dims, own});
  call_strided(call, &sweep, dims);
}

static void tile(Call *call) {
  Ints own = dims_of(call->in[0]), own_strides = strides_of(call, 0), multiples = per_axis(call, 1);
  Ints dims = {0}, loop = {0}, strides = {0};
  for (int i = 0; i < own.count; i++) {
    require(call, multiples.items[i] >= 0, "a multiple is negative");
    vec_push(call->arena, &dims, dim_multiply(multiples.items[i], own.items[i]));
    vec_extend(call->arena, &loop, INTS(multiples.items[i], own.items[i]));
    vec_extend(call->arena, &strides, INTS(0, own_strides.items[i]));
  }
  read_strided(call, 0, loop, strides, dims);
}

static void transpose(Call *call) {
  Ints own = dims_of(call->in[0]), order = per_axis(call, 1);
  for (int i = 0; i < order.count; i++) order.items[i] = call_axis(call, order.items[i], own.count);
  require(call, is_permutation(order), "an axis comes twice in the permutation");
  read_permuted(call, own, order, dims_permute(call->arena, own, order));
}

static void reverse(Call *call) {
  Ints dims = dims_of(call->in[0]), strides = strides_of(call, 0);
  int64_t start = 0;
  FOR_EACH(listed, call_ints(call, 1)) {
    int axis = call_axis(call, listed, dims.count);
    require(call, strides.items[axis] >= 0, "axis %d comes twice", axis);
    start += (dims.items[axis] - 1) * strides.items[axis];
    strides.items[axis] *= -1;
  }
  read_strided(call, start, dims, strides, dims);
}

static void slice(Call *call) {
  Ints own = dims_of(call->in[0]), strides = strides_of(call, 0);
  Ints begin = per_axis(call, 1), dims = per_axis(call, 2);
  int64_t start = 0;
  for (int i = 0; i < own.count; i++) {
    int64_t first = begin.items[i], size = own.items[i], *count = &dims.items[i];
    require(call, first >= 0 && first <= size && *count >= -1 && *count <= size - first,
            "a slice of %" PRId64 " from %" PRId64 " does not fit in axis %d of shape %s", *count,
            first, i, dims_text(own).text);
    if (*count == -1) *count = size - first;
    start += first * strides.items[i];
  }
  read_strided(call, start, dims, strides, dims);
}

// Where a strided slice lies in the first operand.
typedef struct {
  int64_t start;
  Ints counts, strides; // For each axis of the operand.
  Ints dims;
} SlicePlace;

static SlicePlace place_slice(Call *call) {
  Ints begin = call_ints(call, 1), end = call_ints(call, 2), steps = call_ints(call, 3);
  Ints own = dims_of(call->in[0]);
  StridedSlice slice;
  call_check(call, tf_resolve_slice(call->arena, call->op, own, begin, end, steps, &slice,
                                    call_error(call)));
  SlicePlace place = {0, ints_filled(call->arena, own.count, 0), strides_of(call, 0), slice.dims};
  for (int i = 0; i < own.count; i++) {
    SliceRange range = slice.ranges[i];
    place.counts.items[i] = range.count;
    if (range.count) place.start += range.start * place.strides.items[i];
    if (range.count > 1) place.strides.items[i] *= range.step;
  }
  return place;
}

static void strided_slice(Call *call) {
  SlicePlace place = place_slice(call);
  read_strided(call, place.start, place.counts, place.strides, place.dims);
}

// Writes `source`, or its one element if `repeats`, into the result as an array of `loop`.
static void write_strided(Call *call, int64_t start, Ints loop, Ints strides, const Tensor *source,
                          bool repeats) {
  Ints own = dense_strides(call->arena, loop);
  Sweep sweep = {.start = OFFSETS(start)};
  for (int i = 0; i < loop.count; i++)
    sweep_add(&sweep, loop.items[i], OFFSETS(strides.items[i], repeats ? 0 : own.items[i]));
  sweep_copy(&sweep, call->out[0], source);
}

static void strided_update(Call *call) {
  const Tensor *x = call->in[0], *value = call->in[4];
  SlicePlace place = place_slice(call);
  require(call, value->dtype == x->dtype, "the new value is of another type");
  require_broadcast(call, dims_of(value), place.dims);
  Tensor whole = {.dtype = x->dtype};
  call_check(call, shape_from_dims(place.dims, &whole.shape, call_error(call)));
  if (!call_result(call, 0, x->dtype, dims_of(x))) return;
  whole.data = call_buffer(call, 1, tensor_size(&whole));
  Sweep sweep = sweep_broadcast(place.dims, 2, (Ints[]){place.dims, dims_of(value)});
  sweep_copy(&sweep, &whole, value);
  memcpy(call->out[0]->data, x->data, tensor_size(x));
  write_strided(call, place.start, place.counts, place.strides, &whole, false);
}

// Fills the padding of one axis, on both sides, from what the result already holds. The axes before
// it are padded already, and those after it are not.
static void mirror_axis(Call *call, int axis, Ints paddings, int edge) {
  Tensor *result = call->out[0];
  Ints own = dims_of(call->in[0]), strides = dense_strides(call->arena, dims_of(result));
  int64_t before = paddings.items[2 * axis], end = before + own.items[axis];
  for (int side = 0; side < 2; side++) {
    int64_t outwards = side ? strides.items[axis] : -strides.items[axis];
    int64_t first = (side ? end : before - 1) * strides.items[axis];
    for (int i = axis + 1; i < own.count; i++) first += paddings.items[2 * i] * strides.items[i];
    Sweep sweep = {.start = OFFSETS(first, first - (1 + edge) * outwards)};
    for (int i = 0; i < own.count; i++)
      if (i == axis)
        sweep_add(&sweep, paddings.items[2 * axis + side], OFFSETS(outwards, -outwards));
      else
        sweep_add(&sweep, i < axis ? result->shape.dims[i] : own.items[i],
                  OFFSETS(strides.items[i], strides.items[i]));
    sweep_copy(&sweep, result, result);
  }
}

static void pad(Call *call) {
  const Tensor *x = call->in[0], *value = call_ranked(call, 2, 0);
  Ints own = dims_of(x), paddings = call_ints(call, 1), dims = ints_copy(call->arena, own);
  require(call, paddings.count == 2 * own.count, "the paddings must have shape [%d, 2]", own.count);
  require(call, value->dtype == x->dtype, "the padding is of another type");
  Str mode = op_string(call->op, "mode");
  int edge = str_is(mode, "REFLECT");
  for (int i = 0; i < paddings.count; i++) {
    int64_t size = paddings.items[i];
    require(call, size >= 0, "a padding is negative: %" PRId64, size);
    require(call, !mode.size || !size || size <= own.items[i / 2] - edge,
            "axis %d of shape %s is too short to mirror %" PRId64 " elements", i / 2,
            dims_text(own).text, size);
    dims.items[i / 2] = dim_add(dims.items[i / 2], size);
  }
  if (!call_result(call, 0, x->dtype, dims)) return;
  Ints strides = dense_strides(call->arena, dims);
  int64_t start = 0;
  for (int i = 0; i < own.count; i++) start += paddings.items[2 * i] * strides.items[i];
  if (!mode.size) write_strided(call, 0, dims, strides, value, true);
  write_strided(call, start, own, strides, x, false);
  for (int i = 0; mode.size && i < own.count; i++) mirror_axis(call, i, paddings, edge);
}

// Copies between a whole and its parts, which lie side by side along the axis in `call->state`.
static void copy_parts(const Call *call, Tensor *whole, Tensor **parts, int count, bool joins) {
  int64_t rows = shape_product(&whole->shape, 0, *(const int *)call->state);
  if (!tensor_count(whole)) return;
  size_t row_size = tensor_size(whole) / rows;
  char *column = whole->data;
  for (int i = 0; i < count; i++) {
    size_t size = tensor_size(parts[i]) / rows;
    for (int64_t row = 0; row < rows && size; row++) {
      char *in_whole = column + row * row_size, *in_part = (char *)parts[i]->data + row * size;
      memcpy(joins ? in_whole : in_part, joins ? in_part : in_whole, size);
    }
    column += size;
  }
}

static void concat_step(Call *call) {
  copy_parts(call, call->out[0], call->in + 1, call->in_count - 1, true);
}

static void concat(Call *call) {
  require(call, call->in_count > 1, "there is nothing to concatenate");
  Ints dims = ints_copy(call->arena, dims_of(call->in[1]));
  int axis = call_axis(call, call_int(call, 0), dims.count);
  int64_t total = 0;
  for (int i = 1; i < call->in_count; i++) {
    Ints part = dims_of(call_ranked(call, i, dims.count));
    dims.items[axis] = part.items[axis];
    require(call, ints_equal(dims, part), "shapes %s and %s cannot be joined along axis %d",
            shape_text(&call->in[1]->shape).text, dims_text(part).text, axis);
    total = dim_add(total, part.items[axis]);
  }
  dims.items[axis] = total;
  call_result(call, 0, call_common_dtype(call, 1, call->in_count), dims);
  call_step(call, concat_step, arena_copy(call->arena, &axis, sizeof axis), 0);
}

static Ints split_sizes(Call *call, int64_t total) {
  int count = call->out_count;
  Ints sizes = call->in_count > 2 ? call_ints(call, 2)
                                  : ints_filled(call->arena, count, dim_divide(total, count));
  require(call, sizes.count == count, "%d sizes are given for %d parts", sizes.count, count);
  int64_t sum = 0, *rest = NULL;
  for (int i = 0; i < count; i++)
    if (sizes.items[i] == -1 && !rest)
      rest = &sizes.items[i];
    else
      sum = dim_add(sum, sizes.items[i]);
  require(call, rest ? sum >= 0 && sum <= total : sum == total,
          "an axis of size %" PRId64 " cannot be split into %s", total, dims_text(sizes).text);
  if (rest) *rest = total - sum;
  return sizes;
}

static void split_step(Call *call) {
  copy_parts(call, call->in[0], call->out, call->out_count, false);
}

static void split(Call *call) {
  const Tensor *x = call->in[0];
  Ints dims = ints_copy(call->arena, dims_of(x));
  int axis = call_axis(call, call_int(call, 1), dims.count);
  Ints sizes = split_sizes(call, dims.items[axis]);
  bool is_contiguous = shape_product(&x->shape, 0, axis) == 1;
  int64_t offset = 0;
  for (int i = 0; i < sizes.count; offset += (int64_t)tensor_size(call->out[i++])) {
    dims.items[axis] = sizes.items[i];
    if (is_contiguous)
      call_view(call, i, 0, offset, x->dtype, dims);
    else
      call_result(call, i, x->dtype, dims);
  }
  if (!is_contiguous) call_step(call, split_step, arena_copy(call->arena, &axis, sizeof axis), 0);
}

// Moves blocks between the spatial axes and the batch or the depth. With the spatial axes each
// split into the blocks and the place in a block, and the places gathered before the batch or the
// depth, either direction is one transposition.
static void move_blocks(Call *call, bool in_batch, bool from_space) {
  Arena *arena = call->arena;
  Ints block = call_ints(call, 1), own = dims_of(call_min_rank(call, 0, block.count + 1));
  Ints dims = ints_copy(arena, own);
  int count = block.count, other = in_batch ? 0 : own.count - 1;
  require(call, in_batch || own.count == count + 2, "the operand must be of rank %d", count + 2);
  FOR_EACH(size, block) require(call, size > 0, "a block size is not positive");
  int64_t volume = dims_product(block);
  for (int i = 0; i <= count; i++) {
    int axis = i < count ? i + 1 : other;
    int64_t factor = i < count ? block.items[i] : volume, size = own.items[axis];
    bool shrinks = (i < count) == from_space;
    require(call, factor > 0 && (!shrinks || size % factor == 0),
            "axis %d of shape %s does not divide into blocks of %s", axis, dims_text(own).text,
            dims_text(block).text);
    dims.items[axis] = shrinks ? size / factor : dim_multiply(size, factor);
  }
  Ints space = from_space ? own : dims, split = {0}, order = {0}, places = {0};
  vec_push(arena, &split, space.items[0]);
  vec_push(arena, &order, 0);
  for (int i = 0; i < count; i++) {
    vec_extend(arena, &split, INTS(space.items[i + 1] / block.items[i], block.items[i]));
    vec_push(arena, &order, 2 * i + 1);
    vec_push(arena, &places, 2 * i + 2);
  }
  vec_push(arena, &split, dims_product(SUBLIST(space, count + 1, space.count - count - 1)));
  order = dims_splice(arena, order, in_batch ? 0 : order.count, 0, places);
  vec_push(arena, &order, 2 * count + 1);
  if (from_space)
    read_permuted(call, split, order, dims);
  else
    read_permuted(call, dims_permute(arena, split, order), inverse_permutation(arena, order), dims);
}

static void space_to_batch(Call *call) { move_blocks(call, true, true); }
static void batch_to_space(Call *call) { move_blocks(call, true, false); }
static void space_to_depth(Call *call) { move_blocks(call, false, true); }
static void depth_to_space(Call *call) { move_blocks(call, false, false); }

const Kernel layout_kernels[] = {
    {OP_EXEC_broadcast, .run = broadcast},
    {OP_EXEC_tile, .run = tile},
    {OP_EXEC_transpose, .run = transpose},
    {OP_EXEC_reverse, .run = reverse},
    {OP_EXEC_slice, .run = slice},
    {OP_EXEC_strided_slice, .run = strided_slice},
    {OP_EXEC_strided_update, .run = strided_update},
    {OP_EXEC_pad, .run = pad},
    {OP_EXEC_concat, .run = concat},
    {OP_EXEC_split, .run = split},
    {OP_EXEC_space_to_batch, .run = space_to_batch},
    {OP_EXEC_batch_to_space, .run = batch_to_space},
    {OP_EXEC_space_to_depth, .run = space_to_depth},
    {OP_EXEC_depth_to_space, .run = depth_to_space},
    {0},
};
