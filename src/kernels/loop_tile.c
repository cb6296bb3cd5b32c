// Lays a loop out: merges and orders its axes, cuts it into tiles, and gives its values buffers.
//
// In a reduction, a tile must be a matrix of one of two forms. If the innermost axes are reduced,
// its rows are folded one by one. Otherwise its rows are added to each other, and so are whole
// tiles. Where the axes allow only small tiles of such a form, they are reordered, and operands
// gathered.
#include "kernels/geometry.h"
#include "kernels/loop_program.h"

enum {
  L1_SHARE = 32 << 10, // What the tiles that are in use at one time should take.
  MIN_TILE = 64,       // In elements, as are the next three.
  GOOD_TILE = 256,     // One so large is not worth enlarging at the cost of a copy.
  MAX_TILE = 4096,
  MIN_FOLDED_ROW = 16,
  MAX_TERMS = 128, // The tiles of one part of a reduction. That bounds the rounding error.
  FEW_TASKS = 8,   // Below this, parts are smaller, so that threads can share them.
};

typedef struct {
  Loop *loop;
  int count;
  // Those of each stream; and last, in a reduction, of its result. There 0 marks a reduced axis.
  int64_t *strides[MAX_STREAMS + 1], result_strides[MAX_RANK];
  int cut;
  int64_t inner, step; // The elements after the cut axis, and the indices of it in a tile.
} Tiling;

static bool is_reduced(const Tiling *tiling, int axis) {
  return tiling->loop->reduction && !tiling->result_strides[axis];
}

static void merge_loop_axes(Tiling *tiling) {
  Loop *loop = tiling->loop;
  for (int i = 0; i < loop->streams.count; i++)
    tiling->strides[tiling->count++] = loop->streams.items[i].view.strides;
  if (loop->reduction) {
    int64_t stride = 1;
    for (int axis = loop->shape.rank - 1; axis >= 0; axis--)
      if (!loop->reduction->is_reduced[axis])
        tiling->result_strides[axis] = stride, stride *= loop->shape.dims[axis];
    tiling->strides[tiling->count++] = tiling->result_strides;
  }
  merge_axes(&loop->shape, tiling->strides, tiling->count);
}

// The first axis of the run that ends before `end`, all of whose axes are reduced, or are not.
static int run_start(const Tiling *tiling, int end, bool reduced) {
  while (end && is_reduced(tiling, end - 1) == reduced) end--;
  return end;
}

// Keeps the order of the axes within each kind.
static void move_inwards(Tiling *tiling, bool reduced) {
  Shape *shape = &tiling->loop->shape;
  int order[MAX_RANK], count = 0;
  for (int kind = 0; kind < 2; kind++)
    for (int axis = 0; axis < shape->rank; axis++)
      if ((is_reduced(tiling, axis) == reduced) == kind) order[count++] = axis;
  for (int i = 0; i <= tiling->count; i++) {
    int64_t *list = i < tiling->count ? tiling->strides[i] : shape->dims, old[MAX_RANK];
    memcpy(old, list, sizeof old);
    for (int axis = 0; axis < count; axis++) list[axis] = old[order[axis]];
  }
  merge_axes(shape, tiling->strides, tiling->count);
}

// Chooses the form of a reduction's tiles, and returns the first axis that they may span.
static int choose_form(Tiling *tiling) {
  const Shape *shape = &tiling->loop->shape;
  Reduction *reduction = tiling->loop->reduction;
  int rows = run_start(tiling, shape->rank, true);
  if (rows == shape->rank || (rows && shape_product(shape, rows, shape->rank) < MIN_FOLDED_ROW))
    reduction->fold = NULL;
  bool inner = reduction->fold;
  int first = run_start(tiling, run_start(tiling, shape->rank, inner), !inner);
  if (!first || shape_product(shape, first, shape->rank) >= 2 * MIN_TILE) return first;
  move_inwards(tiling, inner);
  return 0;
}

// Linear scan. A loaded value keeps its buffer, as the next tile may be the same.
static int assign_buffers(Loop *loop) {
  LoopValue *values = loop->values.items;
  int idle[MAX_VALUES], idle_count = 0, count = 0;
  for (int i = 0; i < loop->streams.count; i++) {
    const Stream *stream = &loop->streams.items[i];
    if (stream->is_store)
      values[stream->value].last_read = loop->steps.count;
    else
      values[stream->value].buffer = count++;
  }
  if (loop->reduction) {
    values[loop->reduction->value].last_read = loop->steps.count;
    for (int i = 0; i < 2; i++) loop->reduction->buffers[i] = count++;
  }
  for (int position = 0; position < loop->steps.count; position++) {
    const int *operands = loop->steps.items[position].operands;
    values[loop->steps.items[position].result].buffer = idle_count ? idle[--idle_count] : count++;
    for (int i = 0; i < 3; i++) {
      const LoopValue *operand = &values[operands[i]];
      bool is_repeated = (i && operands[i] == operands[0]) || (i > 1 && operands[2] == operands[1]);
      if (operand->last_read == position && operand->defined >= 0 && !is_repeated)
        idle[idle_count++] = operand->buffer;
    }
  }
  return count;
}

// Whether the axes from `first` on are one run of the array.
static bool is_dense_from(const Shape *shape, const int64_t *strides, int first) {
  int64_t stride = 1;
  for (int axis = shape->rank - 1; axis >= first; stride *= shape->dims[axis--])
    if (strides[axis] != stride && shape->dims[axis] > 1) return false;
  return true;
}

static bool would_need_copy(const Tiling *tiling, int axis) {
  const Shape *shape = &tiling->loop->shape;
  for (int i = 0; i < tiling->loop->streams.count; i++)
    if (tiling->strides[i][axis] && is_dense_from(shape, tiling->strides[i], axis + 1) &&
        !is_dense_from(shape, tiling->strides[i], axis))
      return true;
  return false;
}

static void choose_cut(Tiling *tiling, int first, int64_t most) {
  const int64_t *dims = tiling->loop->shape.dims;
  tiling->cut = tiling->loop->shape.rank - 1, tiling->inner = 1;
  for (int64_t whole;
       tiling->cut > first && (whole = tiling->inner * dims[tiling->cut]) <= most / 2;
       tiling->cut--, tiling->inner = whole)
    if (whole >= GOOD_TILE && would_need_copy(tiling, tiling->cut - 1)) break;
  int64_t length = dims[tiling->cut];
  tiling->step = divide_up(length, divide_up(length, most / tiling->inner));
  if (tiling->step < length && tiling->step > MIN_TILE)
    tiling->step = min_int(round_up(tiling->step, MIN_TILE), most / tiling->inner);
}

static void plan_copies(const Tiling *tiling, Stream *stream) {
  Loop *loop = tiling->loop;
  Shape tile = {.rank = loop->shape.rank - tiling->cut};
  memcpy(tile.dims, loop->shape.dims + tiling->cut, tile.rank * sizeof *tile.dims);
  tile.dims[0] = tiling->step;
  const int64_t *strides = stream->view.strides + tiling->cut;
  LoopValue *value = &loop->values.items[stream->value];
  int last = loop->shape.rank - 1;
  if (stream->slice_length) {
    // A slice must be the last axis, as it still is unless that has been split or moved.
    loop->has_failed |=
        stream->slice_length > 1 &&
        (loop->shape.dims[last] != stream->slice_length || stream->view.strides[last] != 1);
    return;
  }
  if (stream->holds_positions && stream[1].slice_length > 1) tile.rank--;
  // A step can write straight to one array only.
  bool is_free = !stream->is_store || (value->defined >= 0 && value->buffer != NO_BUFFER);
  if (is_free && is_dense_from(&tile, strides, 0)) {
    value->buffer = NO_BUFFER;
    return;
  }
  View dense = dense_view(0, 0, &tile, &tile);
  for (int is_last = 0; is_last < 2; is_last++) {
    stream->copies[is_last] = stream->copies[0];
    if (is_last && loop->tile_counts[1] == loop->tile_counts[0]) break;
    tile.dims[0] = loop->tile_counts[is_last] / tiling->inner;
    Copy copy = copy_plan(loop->isa, (int64_t)dtype_size(stream->view.dtype), &tile,
                          stream->is_store ? strides : dense.strides,
                          stream->is_store ? dense.strides : strides);
    stream->copies[is_last] = arena_copy(loop->arena, &copy, sizeof copy);
  }
}

static void list_tiles(const Tiling *tiling) {
  Loop *loop = tiling->loop;
  Reduction *reduction = loop->reduction;
  loop->tasks = loop->terms = 1;
  for (int reduced = 0; reduced < 2; reduced++)
    for (int axis = 0; axis <= tiling->cut; axis++) {
      if (is_reduced(tiling, axis) != reduced) continue;
      int at = loop->tiles.rank++;
      int64_t step = axis == tiling->cut ? tiling->step : 1;
      if (axis == tiling->cut) loop->cut = at;
      loop->tiles.dims[at] = divide_up(loop->shape.dims[axis], step);
      *(reduced ? &loop->terms : &loop->tasks) *= loop->tiles.dims[at];
      for (int i = 0; i < loop->streams.count; i++) {
        Stream *stream = &loop->streams.items[i];
        stream->tile_strides[at] =
            stream->view.strides[axis] * step * (int64_t)dtype_size(stream->view.dtype);
      }
      if (reduction)
        reduction->result_strides[at] = tiling->result_strides[axis] * step *
                                        (int64_t)dtype_size(loop_dtype(loop, reduction->value));
    }
  loop->parts = divide_up(loop->terms, loop->tasks < FEW_TASKS ? MAX_TERMS / 8 : MAX_TERMS);
  loop->tasks *= loop->parts;
}

void lay_out_tiles(Loop *loop) {
  Tiling tiling = {.loop = loop};
  merge_loop_axes(&tiling);
  Reduction *reduction = loop->reduction;
  int first = reduction ? choose_form(&tiling) : 0;
  int64_t widest = 1, buffers = assign_buffers(loop);
  for (int i = 0; i < loop->values.count; i++) {
    bool is_sparse = false; // Positions take no more room than their slices.
    for (const Stream *stream = loop->streams.items;
         loop->gather && stream < loop->streams.items + loop->streams.count; stream++)
      is_sparse |= stream->value == i && stream->holds_positions && stream[1].slice_length >= 8;
    if (!is_sparse) widest = max_int(widest, (int64_t)dtype_size(loop_dtype(loop, i)));
  }
  int64_t most = L1_SHARE / (buffers * widest) / MIN_TILE * MIN_TILE;
  // With many buffers, the cost of each step's call outweighs a few misses.
  int64_t fitting = BUFFERS_SIZE / (buffers * widest) / MIN_TILE * MIN_TILE;
  most = min_int(max_int(max_int(most, min_int(fitting, 2 * GOOD_TILE)), MIN_TILE), MAX_TILE);
  if (buffers * widest * most > BUFFERS_SIZE) {
    loop->has_failed = true;
    return;
  }
  choose_cut(&tiling, first, most);
  loop->tile_counts[0] = tiling.step * tiling.inner;
  loop->tile_counts[1] = ((loop->shape.dims[tiling.cut] - 1) % tiling.step + 1) * tiling.inner;
  loop->buffer_size = round_up(loop->tile_counts[0] * widest, 64);
  for (int i = 0; i < loop->streams.count; i++) plan_copies(&tiling, &loop->streams.items[i]);
  list_tiles(&tiling);
  if (!reduction) return;
  int row = run_start(&tiling, loop->shape.rank, reduction->fold);
  reduction->row_length = row > tiling.cut ? shape_product(&loop->shape, row, loop->shape.rank) : 0;
}
