// Runs a loop, a tile at a time. An operand that is dense within a tile is read where it lies. Any
// other is gathered, and only when it differs from that of the tile before, as a broadcast one
// seldom does.
#include "kernels/loop_program.h"

typedef struct {
  const Loop *loop;
  void *const *arrays;
  char *results; // Of a reduction's parts.
} Run;

// One thread's state.
typedef struct {
  const Loop *loop;
  int64_t index[MAX_RANK]; // Of the tile.
  char *values[MAX_VALUES];
  char *origins[MAX_STREAMS];
  struct {
    const char *from;
    int64_t count;
  } gathered[MAX_STREAMS];
  _Alignas(64) char buffers[BUFFERS_SIZE];
} Frame;

static char *buffer_at(Frame *frame, int buffer) {
  return frame->buffers + buffer * frame->loop->buffer_size;
}

static void start_frame(Frame *frame, const Run *run) {
  const Loop *loop = frame->loop = run->loop;
  for (int i = 0; i < loop->values.count; i++)
    if (loop->values.items[i].buffer != NO_BUFFER)
      frame->values[i] = buffer_at(frame, loop->values.items[i].buffer);
  for (int i = 0; i < loop->streams.count; i++) {
    const Stream *stream = &loop->streams.items[i];
    char *array = stream->constant ? (char *)stream->constant : run->arrays[stream->view.array];
    frame->origins[i] = array + stream->view.start * (int64_t)dtype_size(stream->view.dtype);
    frame->gathered[i].count = 0, frame->gathered[i].from = NULL;
  }
}

static void seek_tile(Frame *frame, int64_t tile) {
  const Shape *tiles = &frame->loop->tiles;
  for (int axis = tiles->rank - 1; axis >= 0; axis--) {
    frame->index[axis] = tile ? tile % tiles->dims[axis] : 0;
    if (tile) tile /= tiles->dims[axis];
  }
}

static void next_tile(Frame *frame) {
  const Shape *tiles = &frame->loop->tiles;
  for (int axis = tiles->rank - 1; axis >= 0 && ++frame->index[axis] == tiles->dims[axis]; axis--)
    frame->index[axis] = 0;
}

static int64_t tile_offset(const Frame *frame, const int64_t *strides) {
  int64_t offset = 0;
  for (int axis = 0; axis < frame->loop->tiles.rank; axis++)
    offset += frame->index[axis] * strides[axis];
  return offset;
}

// Runs the current tile and moves on. Returns the number of its elements.
static int64_t run_tile(Frame *frame) {
  const Loop *loop = frame->loop;
  const Stream *streams = loop->streams.items;
  bool is_last = frame->index[loop->cut] == loop->tiles.dims[loop->cut] - 1;
  int64_t count = loop->tile_counts[is_last];
  char **values = frame->values;
  for (int i = 0; i < loop->streams.count; i++) {
    char *tile = frame->origins[i] + tile_offset(frame, streams[i].tile_strides);
    if (streams[i].slice_length) {
      int64_t size = (int64_t)dtype_size(streams[i].view.dtype),
              length = min_int(streams[i].slice_length, count);
      loop->gather(count / length, (const int64_t *)values[streams[i - 1].value],
                   streams[i].slice_length * size, length * size, values[streams[i].value], tile);
    } else if (!streams[i].copies[0]) {
      values[streams[i].value] = tile;
    } else if (!streams[i].is_store &&
               (tile != frame->gathered[i].from || count > frame->gathered[i].count)) {
      copy_run(streams[i].copies[is_last], values[streams[i].value], tile);
      frame->gathered[i].from = tile, frame->gathered[i].count = count;
    }
  }
  for (const LoopStep *step = loop->steps.items, *end = step ? step + loop->steps.count : NULL;
       step != end; step++)
    step->routine(count, values[step->result], values[step->operands[0]], values[step->operands[1]],
                  values[step->operands[2]]);
  for (int i = 0; i < loop->streams.count; i++) {
    if (!streams[i].is_store || !streams[i].copies[0]) continue;
    char *tile = frame->origins[i] + tile_offset(frame, streams[i].tile_strides);
    copy_run(streams[i].copies[is_last], tile, values[streams[i].value]);
  }
  next_tile(frame);
  return count;
}

static void map_tiles(void *context, int64_t start, int64_t end, int slot UNUSED) {
  Frame frame;
  start_frame(&frame, context);
  for (seek_tile(&frame, start); start < end; start++) run_tile(&frame);
}

// Folds the rows of each tile, and combines the results of all.
static void fold_rows(Frame *frame, int64_t terms, char *result) {
  const Reduction *reduction = frame->loop->reduction;
  for (int64_t term = 0; term < terms; term++) {
    int64_t count = run_tile(frame), length = reduction->row_length ? reduction->row_length : count;
    char *folded = term ? buffer_at(frame, reduction->buffers[0]) : result;
    reduction->fold(count / length, length, folded, frame->values[reduction->value]);
    if (term) reduction->combine(count / length, result, result, folded, NULL);
  }
}

// Combines the tiles element by element, and then the rows of that by halves.
static void combine_rows(Frame *frame, int64_t terms, char *result) {
  const Reduction *reduction = frame->loop->reduction;
  const int64_t size = (int64_t)dtype_size(loop_dtype(frame->loop, reduction->value));
  char *totals = reduction->row_length ? buffer_at(frame, reduction->buffers[0]) : result;
  int64_t held = run_tile(frame);
  const char *sums = frame->values[reduction->value];
  bool is_in_buffer = frame->loop->values.items[reduction->value].buffer != NO_BUFFER;
  if (terms > 1 && (is_in_buffer || reduction->row_length))
    sums = memcpy(totals, sums, held * size);
  for (int64_t term = 1; term < terms; term++, sums = totals) {
    int64_t count = run_tile(frame), shared = min_int(count, held);
    const char *tile = frame->values[reduction->value];
    reduction->combine(shared, totals, sums, tile, NULL);
    if (count > held) memcpy(totals + held * size, tile + held * size, (count - held) * size);
    held = max_int(held, count);
  }
  int64_t length = reduction->row_length ? reduction->row_length : held;
  for (int64_t rows = held / length; rows > 1; rows -= rows / 2, sums = totals) {
    int64_t half = rows / 2 * length * size, rest = (rows - rows / 2) * length * size;
    if (rest > half && sums != totals) memcpy(totals + half, sums + half, rest - half);
    if (rows == 2) totals = result;
    reduction->combine(rows / 2 * length, totals, sums, sums + rest, NULL);
  }
  if (sums != result) memcpy(result, sums, length * size);
}

static void reduce_tiles(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const Run *run = context;
  const Loop *loop = run->loop;
  const Reduction *reduction = loop->reduction;
  int64_t part_size = reduction->result_count * dtype_size(loop_dtype(loop, reduction->value));
  Frame frame;
  start_frame(&frame, run);
  // Tasks of one part follow each other, as they often read the same data.
  const int64_t results = loop->tasks / loop->parts;
  for (int64_t task = start, part = 0, terms = loop->terms; task < end; task++) {
    if (task == start || loop->parts > 1) {
      part = task / results;
      int64_t first = part * loop->terms / loop->parts;
      terms = (part + 1) * loop->terms / loop->parts - first;
      seek_tile(&frame, task % results * loop->terms + first);
    }
    char *result = run->results + part * part_size + tile_offset(&frame, reduction->result_strides);
    (reduction->fold ? fold_rows : combine_rows)(&frame, terms, result);
  }
}

void loop_run(ThreadPool *pool, const Loop *loop, void *const *arrays, void *scratch) {
  const Reduction *reduction = loop->reduction;
  Run run = {loop, arrays, loop->next || !reduction ? scratch : arrays[reduction->array]};
  int64_t cost = 3 * loop->tile_counts[0] * (loop->steps.count + 1);
  if (!reduction) {
    parallel_ranges(pool, loop->tasks, cost, map_tiles, &run);
    return;
  }
  parallel_ranges(pool, loop->tasks, cost * divide_up(loop->terms, loop->parts), reduce_tiles,
                  &run);
  if (loop->next)
    loop_run(pool, loop->next, (void *[]){scratch, arrays[reduction->array]},
             (char *)scratch + loop->parts_size);
}
