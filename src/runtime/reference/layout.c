// Ops that copy elements along regular strides.
//
// Each reads its operand as an array of other dimensions and strides: a stride of 0 repeats an
// axis, a negative one reverses it, and permuted ones transpose. A sweep does the copying.
#include "base/system.h"
#include "runtime/bounds.h"
#include <inttypes.h>

#include "base/strided_slice.h"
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

// Open dimensions, as many as the first operand has.
static Ints open_like_first(Call *call) { return open_dims(call, call->in[0]->shape.rank); }

static void result_like_first(Call *call, Ints dims) {
  call_result(call, 0, call->in[0]->dtype, dims);
}

// The result reads the first operand from `start` as an array of `loop` with `strides`.
static Sweep read_strided(Call *call, int64_t start, Ints loop, Ints strides) {
  Ints own = dense_strides(call->arena, loop);
  Sweep sweep = {.start = OFFSETS(0, start)};
  for (int i = 0; i < loop.count; i++)
    sweep_add(&sweep, loop.items[i], OFFSETS(own.items[i], strides.items[i]));
  return sweep;
}

// Reads the first operand as an array of `split`, in another order of its axes.
static Sweep read_permuted(Call *call, Ints split, Ints order) {
  return read_strided(call, 0, dims_permute(call->arena, split, order),
                      dims_permute(call->arena, dense_strides(call->arena, split), order));
}

static void require_broadcast(Call *call, Ints from, Ints to) {
  Ints both = call_broadcast_dims(call, from, to);
  bool fits = both.count == to.count;
  for (int i = 0; fits && i < to.count; i++) fits = dims_compatible(both.items[i], to.items[i]);
  require(call, fits, "shape %s cannot be broadcast to %s", dims_text(from).text,
          dims_text(to).text);
}

static void broadcast_shape(Call *call) {
  Ints own = dims_of(call->in[0]), dims = call_listed_dims(call, 1);
  if (own.count != UNRANKED && dims.count != UNRANKED) require_broadcast(call, own, dims);
  result_like_first(call, dims);
}

static Sweep broadcast_source(Call *call) {
  Ints dims = dims_of(call->out[0]);
  return sweep_broadcast(dims, 2, (Ints[]){dims, dims_of(call->in[0])});
}

static void tile_shape(Call *call) {
  bool is_known = call_knows(call, 1);
  Ints dims = is_known ? per_axis(call, 1) : open_like_first(call);
  for (int i = 0; is_known && i < dims.count; i++) {
    require(call, dims.items[i] >= 0, "a multiple is negative");
    dims.items[i] = dim_multiply(dims.items[i], call->in[0]->shape.dims[i]);
  }
  result_like_first(call, dims);
}

static Sweep tile_source(Call *call) {
  Ints own = dims_of(call->in[0]), own_strides = strides_of(call, 0), multiples = per_axis(call, 1);
  Ints loop = {0}, strides = {0};
  for (int i = 0; i < own.count; i++) {
    vec_extend(call->arena, &loop, INTS(multiples.items[i], own.items[i]));
    vec_extend(call->arena, &strides, INTS(0, own_strides.items[i]));
  }
  return read_strided(call, 0, loop, strides);
}

static Ints read_permutation(Call *call) {
  Ints order = per_axis(call, 1);
  for (int i = 0; i < order.count; i++)
    order.items[i] = call_axis(call, order.items[i], order.count);
  require(call, is_permutation(order), "an axis comes twice in the permutation");
  return order;
}

static void transpose_shape(Call *call) {
  result_like_first(call, call_knows(call, 1) ? dims_permute(call->arena, dims_of(call->in[0]),
                                                             read_permutation(call))
                                              : open_like_first(call));
}

static Sweep transpose_source(Call *call) {
  return read_permuted(call, dims_of(call->in[0]), read_permutation(call));
}

static void reverse_shape(Call *call) {
  Ints dims = dims_of(call->in[0]);
  bool is_reversed[MAX_RANK] = {0};
  FOR_EACH(listed, call_knows(call, 1) ? call_ints(call, 1) : NO_INTS) {
    int axis = call_axis(call, listed, dims.count);
    require(call, !is_reversed[axis], "axis %d comes twice", axis);
    is_reversed[axis] = true;
  }
  result_like_first(call, dims);
}

static Sweep reverse_source(Call *call) {
  Ints dims = dims_of(call->in[0]), strides = strides_of(call, 0);
  int64_t start = 0;
  FOR_EACH(listed, call_ints(call, 1)) {
    int axis = call_axis(call, listed, dims.count);
    start += (dims.items[axis] - 1) * strides.items[axis];
    strides.items[axis] *= -1;
  }
  return read_strided(call, start, dims, strides);
}

static void slice_shape(Call *call) {
  Ints own = dims_of(call->in[0]);
  bool has_begin = call_knows(call, 1);
  Ints begin = has_begin ? per_axis(call, 1) : ints_filled(call->arena, own.count, 0);
  bool has_sizes = call_knows(call, 2);
  Ints dims = has_sizes ? per_axis(call, 2) : open_like_first(call);
  for (int i = 0; has_sizes && i < own.count; i++) {
    int64_t first = begin.items[i], size = own.items[i], *count = &dims.items[i];
    require(call,
            first >= 0 && *count >= -1 &&
                (size == DYNAMIC || (first <= size && *count <= size - first)),
            "a slice of %" PRId64 " from %" PRId64 " does not fit in axis %d of shape %s", *count,
            first, i, dims_text(own).text);
    if (*count == -1 && has_begin && size != DYNAMIC) *count = size - first;
  }
  result_like_first(call, dims);
}

static Sweep slice_source(Call *call) {
  Ints strides = strides_of(call, 0), begin = per_axis(call, 1);
  int64_t start = 0;
  for (int i = 0; i < begin.count; i++) start += begin.items[i] * strides.items[i];
  return read_strided(call, start, dims_of(call->out[0]), strides);
}

// False if even the number of its entries is unknown.
static bool resolve_slice(Call *call, StridedSlice *slice) {
  const Param *params = call->params;
  const int64_t *bounds[3];
  int64_t count = DYNAMIC;
  for (int i = 0; i < 3; i++) {
    bounds[i] = call_knows(call, i + 1) ? call_ints(call, i + 1).items : NULL;
    require(call, dim_merge(&count, dims_product(dims_of(call->in[i + 1]))),
            "begin, end and strides differ in length");
  }
  if (count == DYNAMIC || count > MAX_LISTED_ELEMENTS) return false;
  SliceSpec spec = {(int)count,
                    bounds[0],
                    bounds[1],
                    bounds[2],
                    param_int(params, "begin_mask"),
                    param_int(params, "end_mask"),
                    param_int(params, "ellipsis_mask"),
                    param_int(params, "new_axis_mask"),
                    param_int(params, "shrink_axis_mask")};
  call_check(call, strided_slice_resolve(call->arena, dims_of(call->in[0]), &spec, slice,
                                         call_error(call)));
  return true;
}

// Where a strided slice lies in the first operand.
typedef struct {
  int64_t start;
  Ints counts, strides; // For each axis of the operand.
  Ints dims;
} SlicePlace;

static SlicePlace place_slice(Call *call) {
  int rank = call->in[0]->shape.rank;
  StridedSlice slice;
  call_check(call, resolve_slice(call, &slice));
  SlicePlace place = {0, ints_filled(call->arena, rank, 0), strides_of(call, 0), slice.dims};
  for (int i = 0; i < rank; i++) {
    SliceRange range = slice.ranges[i];
    place.counts.items[i] = range.count;
    if (range.count) place.start += range.start * place.strides.items[i];
    if (range.count > 1) place.strides.items[i] *= range.step;
  }
  return place;
}

static void strided_slice_shape(Call *call) {
  StridedSlice slice;
  if (resolve_slice(call, &slice)) result_like_first(call, slice.dims);
}

static Sweep strided_slice_source(Call *call) {
  SlicePlace place = place_slice(call);
  return read_strided(call, place.start, place.counts, place.strides);
}

// Writes `source`, or its one element if `repeats`, into the result as an array of `loop`.
static void write_strided(Call *call, int64_t start, Ints loop, Ints strides, const Tensor *source,
                          bool repeats) {
  Ints own = dense_strides(call->arena, loop);
  Sweep sweep = {.start = OFFSETS(start)};
  for (int i = 0; i < loop.count; i++)
    sweep_add(&sweep, loop.items[i], OFFSETS(strides.items[i], repeats ? 0 : own.items[i]));
  sweep_copy(call, &sweep, call->out[0], source);
}

static void strided_update_shape(Call *call) {
  StridedSlice slice;
  require(call, call->in[4]->dtype == call->in[0]->dtype, "the new value is of another type");
  if (resolve_slice(call, &slice)) require_broadcast(call, dims_of(call->in[4]), slice.dims);
  result_like_first(call, dims_of(call->in[0]));
}

// A cache starts as zeros. Its pages are left to the system, and take memory only once they are
// written.
static void copy_before_update(Call *call) {
  enum { MANY_PAGES = 64 << 10 };
  const char *x = call->in[0]->data;
  size_t size = tensor_size(call->in[0]);
  if (!call->instruction->operands[0].is_written_back || size < MANY_PAGES || x[0] ||
      memcmp(x, x + 1, size - 1) != 0) {
    memcpy(call->out[0]->data, x, size);
    return;
  }
  zero_lazily(call->out[0]->data, size);
  bound_update_of_zeros(call);
}

static void strided_update(Call *call) {
  const Tensor *x = call->in[0], *value = call->in[4];
  SlicePlace place = place_slice(call);
  Tensor whole = *value;
  call_check(call, shape_from_dims(place.dims, &whole.shape, call_error(call)));
  if (tensor_count(&whole) != tensor_count(value)) {
    whole.data = call_buffer(call, 1, tensor_size(&whole));
    Sweep sweep = sweep_broadcast(place.dims, 2, (Ints[]){place.dims, dims_of(value)});
    sweep_copy(call, &sweep, &whole, value);
  }
  if (call->out[0]->data != x->data) copy_before_update(call);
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
    sweep_copy(call, &sweep, result, result);
  }
}

static void pad_shape(Call *call) {
  Ints own = dims_of(call->in[0]), dims = ints_copy(call->arena, own);
  call_ranked(call, 2, 0);
  require(call, call->in[2]->dtype == call->in[0]->dtype, "the padding is of another type");
  if (!call_knows(call, 1)) {
    result_like_first(call, open_like_first(call));
    return;
  }
  Ints paddings = call_ints(call, 1);
  require(call, paddings.count == 2 * own.count, "the paddings must have shape [%d, 2]", own.count);
  Str mode = param_string(call->params, "mode");
  for (int i = 0; i < paddings.count; i++) {
    int64_t size = paddings.items[i], length = own.items[i / 2];
    require(call, size >= 0, "a padding is negative: %" PRId64, size);
    require(call,
            !mode.size || !size || length == DYNAMIC || size <= length - str_is(mode, "REFLECT"),
            "axis %d of shape %s is too short to mirror %" PRId64 " elements", i / 2,
            dims_text(own).text, size);
    dims.items[i / 2] = dim_add(dims.items[i / 2], size);
  }
  result_like_first(call, dims);
}

static void pad(Call *call) {
  const Tensor *x = call->in[0], *value = call->in[2];
  Ints own = dims_of(x), paddings = call_ints(call, 1), dims = dims_of(call->out[0]);
  Ints strides = dense_strides(call->arena, dims);
  Str mode = param_string(call->params, "mode");
  int edge = str_is(mode, "REFLECT");
  int64_t start = 0;
  for (int i = 0; i < own.count; i++) start += paddings.items[2 * i] * strides.items[i];
  // Each axis has its padding filled across the later axes, and within the earlier ones.
  Ints border = ints_copy(call->arena, dims);
  for (int64_t i = 0, corner = 0; !mode.size && i < own.count; i++) {
    for (int side = 0; side < 2; side++) {
      border.items[i] = paddings.items[2 * i + side];
      int64_t first = side ? dims.items[i] - border.items[i] : 0;
      if (border.items[i])
        write_strided(call, corner + first * strides.items[i], border, strides, value, true);
    }
    border.items[i] = own.items[i], corner += paddings.items[2 * i] * strides.items[i];
  }
  write_strided(call, start, own, strides, x, false);
  for (int i = 0; mode.size && i < own.count; i++) mirror_axis(call, i, paddings, edge);
}

// Copies between a whole and its parts, which lie side by side along the axis in `call->state`.
static void copy_parts(Call *call, Tensor *whole, Tensor **parts, int count, bool joins) {
  enum { BAND_SIZE = 256 << 10 }; // Of the whole: it stays in L2 while each part has its turn.
  int64_t rows = shape_product(&whole->shape, 0, *(const int *)call->state);
  if (!tensor_count(whole)) return;
  int64_t width = tensor_count(whole) / rows, band = rows;
  if (thread_pool_size(call->cpu->pool) == 1 &&
      width * dtype_size(whole->dtype) < 256 * (size_t)count)
    band = max_int(BAND_SIZE / (width * (int64_t)dtype_size(whole->dtype)), 64);
  for (int64_t row = 0; row < rows; row += band)
    for (int64_t i = 0, column = 0; i < count; i++) {
      int64_t own = tensor_count(parts[i]) / rows, start = row * width + column;
      column += own;
      if (rows == 1 && own && own < 4096) {
        char *in_whole = element_at(whole, start), *in_part = parts[i]->data;
        memcpy(joins ? in_whole : in_part, joins ? in_part : in_whole, tensor_size(parts[i]));
        continue;
      }
      Sweep sweep = {.start = joins ? OFFSETS(start, row * own) : OFFSETS(row * own, start)};
      sweep_add(&sweep, min_int(band, rows - row),
                joins ? OFFSETS(width, own) : OFFSETS(own, width));
      sweep_add(&sweep, own, OFFSETS(1, 1));
      sweep_copy(call, &sweep, joins ? whole : parts[i], joins ? parts[i] : whole);
    }
}

static void concat_step(Call *call) {
  copy_parts(call, call->out[0], call->in + 1, call->in_count - 1, true);
}

static void concat_shape(Call *call) {
  require(call, call->in_count > 1, "there is nothing to concatenate");
  DType dtype = call_common_dtype(call, 1, call->in_count);
  int first = 1; // Of the ranked parts.
  while (first < call->in_count - 1 && !is_ranked_tensor(call->in[first])) first++;
  Ints dims = open_dims(call, call->in[first]->shape.rank);
  if (dims.count != UNRANKED && call_knows(call, 0)) {
    int axis = call_axis(call, call_int(call, 0), dims.count);
    dims.items[axis] = 0;
    for (int i = 1; i < call->in_count; i++) {
      Ints part = call_ranked(call, i, dims.count);
      dims.items[axis] = dim_add(dims.items[axis], part.items[axis]);
      for (int k = 0; k < dims.count; k++)
        require(call, k == axis || dim_merge(&dims.items[k], part.items[k]),
                "shapes %s and %s cannot be joined along axis %d",
                shape_text(&call->in[first]->shape).text, dims_text(part).text, axis);
    }
  }
  call_result(call, 0, dtype, dims);
}

static void plan_concat(Call *call) {
  int axis = call_axis(call, call_int(call, 0), call->out[0]->shape.rank);
  call_step(call, concat_step, KEEP(call, axis), 0);
}

static Ints split_sizes(Call *call, int64_t total) {
  int count = call->out_count;
  if (call->in_count > 2 && !call_knows(call, 2)) return open_dims(call, count);
  Ints sizes = call->in_count > 2 ? call_ints(call, 2)
                                  : ints_filled(call->arena, count, dim_divide(total, count));
  require(call, sizes.count == count, "%d sizes are given for %d parts", sizes.count, count);
  if (total == DYNAMIC) return sizes;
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

static void split_shape(Call *call) {
  const Tensor *x = call->in[0];
  bool has_axis = call_knows(call, 1);
  Ints dims = has_axis ? ints_copy(call->arena, dims_of(x)) : open_like_first(call);
  int axis = has_axis ? call_axis(call, call_int(call, 1), dims.count) : 0;
  Ints sizes = has_axis ? split_sizes(call, dims.items[axis]) : NO_INTS;
  for (int i = 0; i < call->out_count; i++) {
    if (has_axis) dims.items[axis] = sizes.items[i];
    call_result(call, i, x->dtype, dims);
  }
}

static void plan_split(Call *call) {
  const Shape *shape = &call->in[0]->shape;
  int axis = call_axis(call, call_int(call, 1), shape->rank);
  if (shape_product(shape, 0, axis) != 1) {
    call_step(call, split_step, KEEP(call, axis), 0);
    return;
  }
  int64_t offset = 0;
  for (int i = 0; i < call->out_count; offset += (int64_t)tensor_size(call->out[i++]))
    call_view(call, i, 0, offset);
}

// The variant of an op that moves blocks between the spatial axes and the batch or the depth.
typedef struct {
  Strided strided;
  bool in_batch, from_space;
} BlockMove;

static void block_move_shape(Call *call) {
  const BlockMove *move = call->kernel->variant;
  if (!call_knows(call, 1)) {
    result_like_first(call, open_like_first(call));
    return;
  }
  Ints block = call_ints(call, 1), own = call_min_rank(call, 0, block.count + 1);
  Ints dims = ints_copy(call->arena, own);
  int count = block.count, other = move->in_batch ? 0 : own.count - 1;
  require(call, move->in_batch || own.count == count + 2, "the operand must be of rank %d",
          count + 2);
  FOR_EACH(size, block) require(call, size > 0, "a block size is not positive");
  for (int i = 0; i <= count; i++) {
    int axis = i < count ? i + 1 : other;
    int64_t factor = i < count ? block.items[i] : dims_product(block), size = own.items[axis];
    bool shrinks = (i < count) == move->from_space;
    require(call, factor > 0 && (!shrinks || size == DYNAMIC || size % factor == 0),
            "axis %d of shape %s does not divide into blocks of %s", axis, dims_text(own).text,
            dims_text(block).text);
    dims.items[axis] = shrinks ? dim_divide(size, factor) : dim_multiply(size, factor);
  }
  result_like_first(call, dims);
}

// With the spatial axes each split into the blocks and the place in a block, and the places
// gathered before the batch or the depth, either direction is one transposition.
static Sweep block_move_source(Call *call) {
  const BlockMove *move = call->kernel->variant;
  Arena *arena = call->arena;
  Ints block = call_ints(call, 1);
  int count = block.count;
  Ints space = dims_of(move->from_space ? call->in[0] : call->out[0]), split = {0}, order = {0},
       places = {0};
  vec_push(arena, &split, space.items[0]);
  vec_push(arena, &order, 0);
  for (int i = 0; i < count; i++) {
    vec_extend(arena, &split, INTS(space.items[i + 1] / block.items[i], block.items[i]));
    vec_push(arena, &order, 2 * i + 1);
    vec_push(arena, &places, 2 * i + 2);
  }
  vec_push(arena, &split, dims_product(SUBLIST(space, count + 1, space.count - count - 1)));
  order = dims_splice(arena, order, move->in_batch ? 0 : order.count, 0, places);
  vec_push(arena, &order, 2 * count + 1);
  if (move->from_space) return read_permuted(call, split, order);
  return read_permuted(call, dims_permute(arena, split, order), inverse_permutation(arena, order));
}

#define STRIDED(source)                                                                            \
  .plan = plan_strided, .variant = &(const Strided) { source }
#define BLOCK_MOVE(name, ...)                                                                      \
  {                                                                                                \
    name, block_move_shape, .plan = plan_strided, .variant = &(const BlockMove) {                  \
      {block_move_source}, __VA_ARGS__                                                             \
    }                                                                                              \
  }

const Kernel layout_kernels[] = {
    {"exec.broadcast", broadcast_shape, STRIDED(broadcast_source), .takes_unranked = true},
    {"exec.tile", tile_shape, STRIDED(tile_source)},
    {"exec.transpose", transpose_shape, STRIDED(transpose_source)},
    {"exec.reverse", reverse_shape, STRIDED(reverse_source)},
    {"exec.slice", slice_shape, STRIDED(slice_source)},
    {"exec.strided_slice", strided_slice_shape, STRIDED(strided_slice_source)},
    {"exec.strided_update", strided_update_shape, strided_update, .updates_in_place = true},
    {"exec.pad", pad_shape, .run = pad},
    {"exec.concat", concat_shape, .plan = plan_concat, .takes_unranked = true},
    {"exec.split", split_shape, .plan = plan_split},
    BLOCK_MOVE("exec.space_to_batch", .in_batch = true, .from_space = true),
    BLOCK_MOVE("exec.batch_to_space", .in_batch = true),
    BLOCK_MOVE("exec.space_to_depth", .from_space = true),
    BLOCK_MOVE("exec.depth_to_space", .from_space = false),
    {0},
};
