// Connectionist temporal classification (Graves et al., 2006): its loss, by the forward-backward
// algorithm, and prefix beam search. Probabilities are kept as logarithms.
#include <math.h>
#include <stdlib.h>

#include "base/limits.h"
#include "runtime/reference/splits.h"

static double log_add(double a, double b) {
  if (a == -INFINITY || b == -INFINITY) return a == -INFINITY ? b : a;
  return a > b ? a + log1p(exp(b - a)) : b + log1p(exp(a - b));
}

// One sequence of the batch.
typedef struct {
  const Tensor *all;
  int64_t index, length, classes;
} Frames;

static Ints frames_shape(Call *call) {
  Ints dims = ints_copy(call->arena, call_ranked(call, 0, 3));
  call_real_dtype(call, 0);
  call_expect_integers(call, 1);
  require(call, dim_merge(&dims.items[1], call_ranked(call, 1, 1).items[0]),
          "there must be a length for each sequence");
  require(call, dims.items[2], "there must be a class for the blank");
  return dims;
}

static Frames frames_of(Call *call, int64_t index) {
  const Tensor *all = call->in[0];
  int64_t length = load_int(call->in[1]->dtype, call->in[1]->data, index);
  require(call, length >= 0 && length <= all->shape.dims[0], "a sequence's length is out of range");
  return (Frames){all, index, length, all->shape.dims[2]};
}

static int64_t frame_start(const Frames *frames, int64_t step) {
  return (step * frames->all->shape.dims[1] + frames->index) * frames->classes;
}

static double score_at(const Frames *frames, int64_t step, int64_t label) {
  int64_t at = frame_start(frames, step) + label;
  if (frames->all->dtype == DT_F32) return ((const float *)frames->all->data)[at];
  return load_float(frames->all->dtype, frames->all->data, at);
}

// The loss.

// The labels with a blank before each and after the last.
typedef struct {
  int64_t *labels, count, blank;
  bool merges;
} Path;

// Labels from the blank on are padding.
static Path read_path(Call *call, int64_t start, int64_t end, int64_t blank) {
  Path path = {BUFFER(call, int64_t, 2 * (end - start) + 1), 1, blank,
               param_bool(call->params, "ctc_merge_repeated")};
  bool collapses = param_bool(call->params, "preprocess_collapse_repeated"), has_ended = false;
  path.labels[0] = blank;
  for (int64_t i = start; i < end; i++) {
    int64_t label = load_int(call->in[2]->dtype, call->in[2]->data, i);
    require(call, label >= 0 && (!has_ended || label >= blank), "a label is out of range");
    has_ended = label >= blank;
    if (has_ended || (collapses && i > start && label == path.labels[path.count - 2])) continue;
    path.labels[path.count++] = label;
    path.labels[path.count++] = blank;
  }
  return path;
}

// The sum of `scores` over the states from which a step in `direction` leads to `state`.
static double arriving(const Path *path, const double *scores, int64_t state, int64_t direction) {
  int64_t label = path->labels[state], near = state - direction, far = near - direction;
  double sum = path->merges || label == path->blank ? scores[state] : -INFINITY;
  if (near >= 0 && near < path->count) sum = log_add(sum, scores[near]);
  if (far >= 0 && far < path->count && label != path->blank &&
      !(path->merges && label == path->labels[far]))
    sum = log_add(sum, scores[far]);
  return sum;
}

// Returns the loss, and takes each label's share of the paths off its probability in `gradient`.
static double sequence_loss(Call *call, const Frames *frames, const Path *path, Tensor *gradient) {
  int64_t count = path->count, steps = frames->length;
  double *forward = call_buffer(call, steps, count * sizeof(double));
  for (int64_t step = 0; step < steps; step++) {
    limits_check();
    for (int64_t state = 0; state < count; state++) {
      double before = step        ? arriving(path, forward + (step - 1) * count, state, 1)
                      : state < 2 ? 0
                                  : -INFINITY;
      forward[step * count + state] = before + score_at(frames, step, path->labels[state]);
    }
  }
  const double *last = forward + (steps - 1) * count;
  double total = log_add(last[count - 1], count > 1 ? last[count - 2] : -INFINITY);
  double *later = BUFFER(call, double, count), *backward = BUFFER(call, double, count);
  Number *row = BUFFER(call, Number, frames->classes);
  for (int64_t step = steps - 1; step >= 0; step--) {
    limits_check();
    for (int64_t label = 0; label < frames->classes; label++)
      row[label].f = exp(score_at(frames, step, label));
    for (int64_t state = 0; state < count; state++) {
      double after = step + 1 < steps     ? arriving(path, later, state, -1)
                     : state + 2 >= count ? 0
                                          : -INFINITY;
      if (total != -INFINITY)
        row[path->labels[state]].f -= exp(forward[step * count + state] + after - total);
      backward[state] = after + score_at(frames, step, path->labels[state]);
    }
    memcpy(later, backward, count * sizeof *later);
    store_numbers(gradient, frame_start(frames, step), frames->classes, row);
  }
  return -total;
}

static void loss_shape(Call *call) {
  Ints dims = frames_shape(call);
  call_ranked(call, 2, 1);
  call_expect_integers(call, 2);
  require(call, dim_merge(&dims.items[1], call_row_count(call, 3)),
          "there must be labels for each sequence");
  call_result(call, 0, call->in[0]->dtype, INTS(dims.items[1]));
  call_result(call, 1, call->in[0]->dtype, dims);
}

static void loss(Call *call) {
  const int64_t *splits = call_splits(call, call->in[3], tensor_count(call->in[2]));
  if (tensor_count(call->out[1])) memset(call->out[1]->data, 0, tensor_size(call->out[1]));
  for (int64_t i = 0; i < tensor_count(call->out[0]); i++) {
    void *mark = call_buffer_mark(call);
    Frames frames = frames_of(call, i);
    Path path = read_path(call, splits[i], splits[i + 1], frames.classes - 1);
    bool fits = path.count / 2 <= frames.length;
    require(call,
            fits || !frames.length || param_bool(call->params, "ignore_longer_outputs_than_inputs"),
            "a sequence has more labels than steps");
    double value = fits && frames.length ? sequence_loss(call, &frames, &path, call->out[1]) : 0;
    store_number(call->out[0], i, (Number){.f = value});
    call_free_buffers(call, mark);
  }
}

// Beam search.

// Of the paths that spell a prefix: all, and those that end in a blank and in its last label.
typedef struct {
  double total, blank, label;
} Scores;
static const Scores impossible = {-INFINITY, -INFINITY, -INFINITY};

// A node of the tree of the prefixes that have ever been in the beam.
typedef struct Prefix {
  struct Prefix *parent, *first_child, *sibling;
  int64_t label;
  Scores old, now; // `now` is impossible unless it is in the beam.
} Prefix;
typedef Vec(Prefix *) Prefixes;

typedef struct {
  Arena *arena;
  int64_t width;
  Prefixes beam;     // A heap with the worst first.
  Prefixes previous; // The best first.
  Prefix **children; // By label, of the prefix that is being extended.
  double *frame;
  int64_t blank;
} Search;

static bool is_in_beam(const Prefix *prefix) { return prefix && prefix->now.total != -INFINITY; }

static bool would_enter(const Search *search, double total) {
  return total > -INFINITY &&
         (search->beam.count < search->width || total > search->beam.items[0]->now.total);
}

static void enter(Search *search, Prefix *prefix) {
  double total = prefix->now.total;
  int count = search->beam.count, at = count;
  if (count < search->width) vec_push(search->arena, &search->beam, prefix);
  Prefix **heap = search->beam.items;
  if (count < search->width) {
    for (; at && total < heap[(at - 1) / 2]->now.total; at = (at - 1) / 2)
      heap[at] = heap[(at - 1) / 2];
  } else {
    heap[0]->now = impossible;
    at = 0;
    for (int child = 1; child < count; at = child, child = 2 * at + 1) {
      child += child + 1 < count && heap[child + 1]->now.total < heap[child]->now.total;
      if (!(heap[child]->now.total < total)) break;
      heap[at] = heap[child];
    }
  }
  heap[at] = prefix;
}

static int compare_prefixes(const void *left, const void *right) {
  double a = (*(Prefix *const *)left)->now.total, b = (*(Prefix *const *)right)->now.total;
  return (a < b) - (a > b);
}

static void empty_beam(Search *search) {
  Prefixes spare = search->previous;
  search->previous = search->beam;
  search->beam = spare;
  search->beam.count = 0;
  qsort((void *)search->previous.items, search->previous.count, sizeof(Prefix *), compare_prefixes);
}

// A label follows itself only across a blank.
static double before_label(const Prefix *prefix, int64_t label) {
  return label == prefix->label ? prefix->old.blank : prefix->old.total;
}

static void extend(Search *search, Prefix *prefix) {
  for (Prefix *child = prefix->first_child; child; child = child->sibling)
    search->children[child->label] = child;
  for (int64_t label = 0; label < search->blank; label++) {
    Prefix *child = search->children[label];
    search->children[label] = NULL;
    if (is_in_beam(child)) continue;
    double total = before_label(prefix, label) + search->frame[label];
    if (!would_enter(search, total)) {
      if (child) child->old = impossible;
      continue;
    }
    if (!child) {
      child = NEW(search->arena, Prefix);
      *child = (Prefix){prefix, NULL, prefix->first_child, label, impossible, impossible};
      prefix->first_child = child;
    }
    child->now = (Scores){total, -INFINITY, total};
    enter(search, child);
  }
}

static void advance(Search *search) {
  empty_beam(search);
  FOR_EACH(prefix, search->previous) prefix->old = prefix->now;
  FOR_EACH(prefix, search->previous) {
    Scores *now = &prefix->now;
    if (is_in_beam(prefix->parent))
      now->label = log_add(now->label, before_label(prefix->parent, prefix->label));
    if (prefix->parent) now->label += search->frame[prefix->label];
    now->blank = prefix->old.total + search->frame[search->blank];
    now->total = log_add(now->blank, now->label);
    enter(search, prefix);
  }
  FOR_EACH(prefix, search->previous)
    if (would_enter(search, prefix->old.total)) extend(search, prefix);
}

// Writes its labels, and pads them with -1.
static void spell(const Prefix *prefix, bool merges, int64_t *labels, int64_t size) {
  int64_t at = size;
  for (; prefix->parent && at; prefix = prefix->parent)
    if (!merges || at == size || labels[at] != prefix->label) labels[--at] = prefix->label;
  memmove(labels, labels + at, (size - at) * sizeof *labels);
  for (int64_t i = size - at; i < size; i++) labels[i] = -1;
}

static void search_shape(Call *call) {
  Ints dims = frames_shape(call);
  int64_t paths = param_int(call->params, "path_count");
  require(call, paths > 0 && paths <= param_int(call->params, "beam_width"),
          "there are more paths than the beam holds");
  call_result(call, 0, DT_I64, INTS(paths, dims.items[1], dims.items[0]));
  call_result(call, 1, call->in[0]->dtype, INTS(dims.items[1], paths));
}

static void beam_search(Call *call) {
  const int64_t *dims = call->out[0]->shape.dims;
  int64_t paths = dims[0], batch = dims[1], steps = dims[2], classes = call->in[0]->shape.dims[2];
  Arena *arena = arena_create(call->arena);
  for (int64_t i = 0; i < batch; i++, arena_reset(arena)) {
    Frames frames = frames_of(call, i);
    Search search = {arena, param_int(call->params, "beam_width"),
                     .children = NEW_ARRAY(arena, Prefix *, classes),
                     NEW_ARRAY(arena, double, classes), classes - 1};
    Prefix root = {.label = -1, .now = {0, 0, -INFINITY}};
    enter(&search, &root);
    for (int64_t step = 0; step < frames.length; step++) {
      limits_check();
      for (int64_t label = 0; label < classes; label++)
        search.frame[label] = score_at(&frames, step, label);
      advance(&search);
    }
    empty_beam(&search);
    require(call, paths <= search.previous.count, "the beam holds fewer paths than are asked for");
    for (int path = 0; path < paths; path++) {
      const Prefix *found = search.previous.items[path];
      if (steps)
        spell(found, param_bool(call->params, "merge_repeated"),
              element_at(call->out[0], (path * batch + i) * steps), steps);
      store_number(call->out[1], i * paths + path, (Number){.f = found->now.total});
    }
  }
  arena_destroy(arena);
}

const Kernel ctc_kernels[] = {
    {"exec.ctc_loss", loss_shape, loss, .takes_unranked = true},
    {"exec.ctc_beam_search", search_shape, beam_search, .takes_unranked = true},
    {0},
};
