// Non-maximum suppression. It works in single precision, which decides the close calls in
// TensorFlow.
#include <math.h>

#include "runtime/reference/numbers.h"

typedef struct {
  float score;
  int64_t index;
  int64_t compared; // With this many of the chosen boxes.
} Candidate;

typedef struct {
  const float *boxes, *scores;
  int64_t count, box_step, score_step;
  bool has_overlaps; // `boxes` is a matrix of them instead.
  int64_t limit;
  float max_overlap, min_score, softness;
} Suppression;

static float area_of(const float *box) { return fabsf(box[2] - box[0]) * fabsf(box[3] - box[1]); }

static float lesser(float a, float b) { return b < a ? b : a; }
static float greater(float a, float b) { return a < b ? b : a; }

static float shared_length(const float *a, const float *b) {
  float low = greater(lesser(a[0], a[2]), lesser(b[0], b[2]));
  return greater(lesser(greater(a[0], a[2]), greater(b[0], b[2])) - low, 0);
}

static float overlap_of(const Suppression *task, int64_t i, int64_t j) {
  if (task->has_overlaps) return task->boxes[i * task->count + j];
  const float *a = task->boxes + i * task->box_step, *b = task->boxes + j * task->box_step;
  float shared = shared_length(a, b) * shared_length(a + 1, b + 1);
  if (shared == 0 || area_of(a) <= 0 || area_of(b) <= 0) return 0;
  return shared / (area_of(a) + area_of(b) - shared);
}

static bool goes_before(Candidate a, Candidate b) {
  return a.score > b.score || (a.score == b.score && a.index < b.index);
}

static void sift_down(Candidate *heap, int64_t count, int64_t at) {
  for (int64_t child; (child = 2 * at + 1) < count; at = child) {
    child += child + 1 < count && goes_before(heap[child + 1], heap[child]);
    if (!goes_before(heap[child], heap[at])) return;
    Candidate parent = heap[at];
    heap[at] = heap[child];
    heap[child] = parent;
  }
}

static void make_heap(Candidate *heap, int64_t count) {
  for (int64_t i = count / 2 - 1; i >= 0; i--) sift_down(heap, count, i);
}

// Lists the boxes that pass in each of `width` adjacent columns of scores, so that those are read
// once. Each list has room for all the boxes.
static void list_candidates(const Suppression *task, int width, Candidate *lists, int64_t *counts) {
  const float least = task->min_score;
  for (int64_t i = 0; i < task->count; i++) {
    const float *row = task->scores + i * task->score_step;
    int passing = 0;
#pragma omp simd reduction(| : passing)
    for (int k = 0; k < width; k++) passing |= row[k] > least;
    for (int k = 0; passing && k < width; k++)
      if (row[k] > least) lists[k * task->count + counts[k]++] = (Candidate){row[k], i, 0};
  }
}

// `chosen` has room for all the boxes. Returns how many are chosen.
static int64_t suppress_listed(const Suppression *task, Candidate *heap, int64_t waiting,
                               Candidate *chosen) {
  int64_t count = 0;
  make_heap(heap, waiting);
  while (waiting && count < task->limit) {
    Candidate *best = &heap[0];
    float score = best->score;
    for (int64_t k = count - 1; k >= best->compared && best->score > task->min_score; k--) {
      float overlap = overlap_of(task, best->index, chosen[k].index);
      if (task->softness > 0)
        best->score *= expf(-0.5F / task->softness * overlap * overlap);
      else if (overlap > task->max_overlap)
        best->score = -INFINITY;
    }
    best->compared = count;
    if (best->score == score) chosen[count++] = *best;
    if (best->score == score || !(best->score > task->min_score)) *best = heap[--waiting];
    sift_down(heap, waiting, 0);
  }
  return count;
}

static int64_t suppress(const Suppression *task, Candidate *heap, Candidate *chosen) {
  int64_t waiting = 0;
  list_candidates(task, 1, heap, &waiting);
  return suppress_listed(task, heap, waiting, chosen);
}

// LiteRT keeps its candidates in libstdc++'s priority queue, whose order among equal scores follows
// from how it moves them: a new one rises from the end, and the hole that the best one leaves sinks
// to the bottom, where the last one rises from.
static void rise_from(Candidate *heap, int64_t hole, Candidate candidate) {
  for (; hole && heap[(hole - 1) / 2].score < candidate.score; hole = (hole - 1) / 2)
    heap[hole] = heap[(hole - 1) / 2];
  heap[hole] = candidate;
}

static Candidate take_best(Candidate *heap, int64_t *count) {
  Candidate best = heap[0];
  int64_t hole = 0;
  --*count;
  for (int64_t child; (child = 2 * hole + 1) < *count; hole = child) {
    child += child + 1 < *count && !(heap[child + 1].score < heap[child].score);
    heap[hole] = heap[child];
  }
  rise_from(heap, hole, heap[*count]);
  return best;
}

static int64_t suppress_as_litert(const Suppression *task, Candidate *heap, Candidate *chosen) {
  int64_t waiting = 0, count = 0;
  for (int64_t i = 0; i < task->count; i++)
    if (task->scores[i] > task->min_score)
      rise_from(heap, waiting++, (Candidate){task->scores[i], i, 0});
  for (int64_t limit = min_int(task->limit, waiting); waiting && count < limit;) {
    Candidate best = take_best(heap, &waiting);
    float score = best.score;
    bool is_suppressed = false;
    for (int64_t k = count - 1; k >= best.compared && best.score > task->min_score; k--) {
      float overlap = overlap_of(task, best.index, chosen[k].index);
      if ((is_suppressed = overlap >= task->max_overlap)) break;
      if (task->softness > 0) best.score *= expf(-0.5F / task->softness * overlap * overlap);
    }
    if (is_suppressed) continue;
    best.compared = count;
    if (best.score == score) chosen[count++] = best;
    if (best.score > task->min_score) rise_from(heap, waiting++, best);
  }
  return count;
}

static const float *floats_of(Call *call, int operand) {
  return call_converted(call, call->in[operand], DT_F32).data;
}

// From the operands that both ops start with.
static Suppression read_task(Call *call) {
  Suppression task = {.boxes = floats_of(call, 0), .scores = floats_of(call, 1)};
  task.limit = call_int(call, 2);
  task.max_overlap = (float)call_float(call, 3);
  task.min_score = (float)call_float(call, 4);
  require(call, task.limit >= 0, "the number of boxes to keep is negative");
  return task;
}

static void nms_shape(Call *call) {
  int64_t count = call_ranked(call, 1, 1).items[0];
  call_real_dtype(call, 0);
  call_same_dims(call, dims_of(call->in[0]),
                 INTS(count, param_bool(call->params, "overlaps") ? count : 4));
  call_result(call, 0, DT_I64, INTS(DYNAMIC));
  call_result(call, 1, call_real_dtype(call, 1), INTS(DYNAMIC));
}

static void choose_boxes(Call *call,
                         int64_t (*choose)(const Suppression *, Candidate *, Candidate *)) {
  Suppression task = read_task(call);
  task.count = call->in[1]->shape.dims[0];
  task.box_step = 4, task.score_step = 1;
  task.has_overlaps = param_bool(call->params, "overlaps");
  task.softness = (float)call_float(call, 5);
  Candidate *chosen = BUFFER(call, Candidate, task.count);
  int64_t count = choose(&task, BUFFER(call, Candidate, task.count), chosen);
  call_allocate(call, 0, DT_I64, INTS(count));
  call_allocate(call, 1, call->in[1]->dtype, INTS(count));
  for (int64_t i = 0; i < count; i++) {
    store_number(call->out[0], i, (Number){.i = chosen[i].index});
    store_number(call->out[1], i, (Number){.f = chosen[i].score});
  }
}

static void nms(Call *call) { choose_boxes(call, suppress); }
static void litert_nms(Call *call) { choose_boxes(call, suppress_as_litert); }

// The classes have boxes of their own, or share one set.
static void class_nms_shape(Call *call) {
  Ints boxes = call_ranked(call, 0, 4), scores = call_ranked(call, 1, 3);
  int64_t batch = scores.items[0], count = scores.items[1], classes = scores.items[2];
  call_real_dtype(call, 0), call_real_dtype(call, 1);
  call_same_dims(call, boxes, INTS(batch, count, boxes.items[2] == 1 ? 1 : classes, 4));
  int64_t kept = call_knows(call, 2) ? min_int(max_int(call_int(call, 2), 0), count) : DYNAMIC;
  call_result(call, 0, DT_I64, INTS(batch, classes, kept));
}

static void class_nms(Call *call) {
  const int64_t *boxes = call->in[0]->shape.dims, *dims = call->out[0]->shape.dims;
  int64_t count = boxes[1], variants = boxes[2], batch = dims[0], classes = dims[1], kept = dims[2];
  Suppression task = read_task(call);
  task.count = count, task.box_step = 4 * variants, task.score_step = classes;
  enum { MAX_WIDTH = 16 };
  Candidate *lists = BUFFER(call, Candidate, min_int(classes, MAX_WIDTH) * count);
  Candidate *chosen = BUFFER(call, Candidate, count);
  int64_t *indices = call->out[0]->data;
  for (int64_t image = 0; image < batch; image++) {
    for (int64_t first = 0; first < classes; first += MAX_WIDTH) {
      int width = (int)min_int(classes - first, MAX_WIDTH);
      int64_t counts[MAX_WIDTH] = {0};
      Suppression own = task;
      own.scores += image * count * classes + first;
      list_candidates(&own, width, lists, counts);
      for (int i = 0; i < width; i++) {
        own.boxes = task.boxes + (image * count * variants + (first + i) % variants) * 4;
        int64_t found = suppress_listed(&own, lists + i * count, counts[i], chosen);
        for (int64_t k = 0; k < kept; k++) *indices++ = k < found ? chosen[k].index : -1;
      }
    }
  }
}

const Kernel box_kernels[] = {
    {"exec.nms", nms_shape, nms, .runs_alone = true},
    {"exec.litert_nms", nms_shape, litert_nms, .runs_alone = true},
    {"exec.class_nms", class_nms_shape, .run = class_nms},
    {0},
};
