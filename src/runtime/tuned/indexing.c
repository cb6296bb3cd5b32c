// Tuned gathers and scatters.
#include "runtime/tuned/indexing.h"

#include "kernels/routines.h"
#include "runtime/nested.h"
#include "runtime/tuned/loops.h"
#include "runtime/tuned/steps.h"
#include "runtime/tuned/tuned.h"

static bool are_within(Call *call, const Tensor *indices, int64_t size) {
  // As an unsigned number, a negative index is too large.
  DType dtype = dtype_size(indices->dtype) == 4 ? DT_U32 : DT_U64;
  uint64_t largest = 0;
  find_fold(call->cpu->isa, "max", dtype)(1, tensor_count(indices), &largest, indices->data);
  return largest < (uint64_t)(dtype == DT_U32 ? min_int(size, INT32_MAX) : size);
}

const int64_t *resolve_positions(Call *call, const Indexing *indexing, const Tensor *indices) {
  const int64_t count = indexing->batches * indexing->count, *sizes = indexing->sizes;
  Tensor own = *indices;
  if (own.dtype != DT_I32 && own.dtype != DT_I64) {
    Tensor wide = {DT_I64, own.shape, BUFFER(call, int64_t, tensor_count(&own))};
    if (arithmetic_dtype(own.dtype))
      find_cast(call->cpu->isa, DT_I64, arithmetic_dtype(own.dtype))(tensor_count(&own), wide.data,
                                                                     own.data, NULL, NULL);
    else
      call_cast(call, &own, DT_I64, wide.data);
    own = wide;
  }
  bool is_plain = indexing->depth == 1 && count && are_within(call, &own, sizes[0]);
  if (is_plain && own.dtype == DT_I64) return own.data;
  int64_t *positions = BUFFER(call, int64_t, count);
  if (is_plain) {
    find_cast(call->cpu->isa, DT_I64, DT_I32)(count, positions, own.data, NULL, NULL);
    return positions;
  }
  memset(positions, 0, count * sizeof *positions);
  for (int axis = 0, depth = indexing->depth; axis < depth; axis++)
    for (int64_t i = 0, size = sizes[axis]; i < count; i++) {
      int64_t index = own.dtype == DT_I32 ? ((const int32_t *)own.data)[i * depth + axis]
                                          : ((const int64_t *)own.data)[i * depth + axis];
      if (positions[i] == SKIPPED) continue;
      if ((uint64_t)index >= (uint64_t)size)
        index = checked_index(call, indexing->outside, index, size);
      positions[i] = index == SKIPPED ? SKIPPED : positions[i] * size + index;
    }
  return positions;
}

// Gathers.

typedef struct {
  Indexing indexing;
  const Call *call;
  const int64_t *positions;
} Gather;

static void gather_range(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const Gather *gather = context;
  const Indexing *indexing = &gather->indexing;
  const Call *call = gather->call;
  GatherRoutine routine = TUNED(call->cpu, gather_routine)();
  int64_t size = indexing->length * (int64_t)dtype_size(call->in[0]->dtype);
  for (int64_t row = start / indexing->count, first = start % indexing->count; start < end;
       row++, first = 0) {
    int64_t count = min_int(indexing->count - first, end - start);
    int64_t batch = indexing->rows == 1 ? row : indexing->batches == 1 ? 0 : row / indexing->rows;
    routine(count, gather->positions + batch * indexing->count + first, size, size,
            (char *)call->out[0]->data + start * size,
            (const char *)call->in[0]->data + row * indexing->slices * size);
    start += count;
  }
}

// Makes one row of `count` rows that each pick only a few slices.
static void join_rows(Call *call, Gather *gather, int64_t count) {
  Indexing *indexing = &gather->indexing;
  int64_t *positions = BUFFER(call, int64_t, count * indexing->count), *next = positions;
  for (int64_t row = 0; row < count; row++)
    for (int64_t i = 0; i < indexing->count; i++)
      *next++ =
          gather->positions[i] + (gather->positions[i] == SKIPPED ? 0 : row * indexing->slices);
  gather->positions = positions;
  indexing->count *= count, indexing->slices *= count;
}

static void gather_step(Call *call) {
  enum { LONG_ROW = 128 };
  Gather gather = {*(const Indexing *)call->state, call, NULL};
  const Indexing *indexing = &gather.indexing;
  gather.positions = resolve_positions(call, indexing, call->in[1]);
  int64_t total = indexing->batches * indexing->rows * indexing->count;
  if (indexing->batches == 1 && total > 2 * LONG_ROW && indexing->count < LONG_ROW / 2)
    join_rows(call, &gather, LONG_ROW / indexing->count);
  parallel_ranges(call->cpu->pool, total, 8 * indexing->length + 16, gather_range, &gather);
}

static void look_up_range(void *context, int64_t start, int64_t end, int slot UNUSED) {
  const Call *call = context;
  const uint16_t *table = call->in[0]->data, *indices = call->in[1]->data;
  uint16_t *output = call->out[0]->data;
  for (int64_t i = start; i < end; i++) output[i] = table[indices[i]];
}

static void look_up_step(Call *call) {
  parallel_ranges(call->cpu->pool, tensor_count(call->out[0]), 16, look_up_range, call);
}

static void plan_gather(Call *call) {
  Indexing indexing = read_indexing(call);
  // A table that lists a function of 16 bits has an entry for every index.
  bool is_table = indexing.depth == 1 && call->in[1]->dtype == DT_U16 &&
                  dtype_size(call->in[0]->dtype) == 2 &&
                  ints_equal(dims_of(call->in[0]), INTS(UINT16_MAX + 1));
  call_step(call, is_table ? look_up_step : gather_step, KEEP(call, indexing), 0);
}

// Scatters. Threads share the result's slices, and each takes its updates in their order.

typedef struct {
  Isa isa;
  DType dtype;
  Routine combine;            // NULL to replace.
  bool has_kernel, is_scalar; // The kernel is `sum_slices`.
  SliceSums slices;
} Scatter;

static void combine_halves(const Scatter *scatter, int64_t length, uint16_t *to,
                           const uint16_t *from) {
  enum { PART = 256 };
  Routine widen = find_cast(scatter->isa, DT_F32, scatter->dtype);
  Routine narrow = find_cast(scatter->isa, scatter->dtype, DT_F32);
  for (int64_t done = 0; done < length; done += PART) {
    float old[PART], update[PART];
    int64_t count = min_int(PART, length - done);
    widen(count, old, to + done, NULL, NULL);
    widen(count, update, from + done, NULL, NULL);
    scatter->combine(count, old, old, update, NULL);
    narrow(count, to + done, old, NULL, NULL);
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): `T` is a type.
#define ADD_SCALARS(T)                                                                             \
  for (int64_t i = 0; i < slices.count; i++)                                                       \
    if (slices.targets[i] != SKIPPED)                                                              \
  ((T *)slices.sums)[slices.targets[i]] += ((const T *)slices.rows)[i * step]
// NOLINTEND(bugprone-macro-parentheses)

// Counts and histograms, in the wide types that `sum_slices` does not take.
static void add_scalars(const Scatter *scatter) {
  const SliceSums slices = scatter->slices;
  const int64_t step = !scatter->is_scalar;
  if (scatter->dtype == DT_F64) {
    ADD_SCALARS(double);
  } else if (dtype_size(scatter->dtype) == 4) {
    ADD_SCALARS(uint32_t);
  } else {
    ADD_SCALARS(uint64_t);
  }
}

static void scatter_range(void *context, int64_t first, int64_t end, int slot UNUSED) {
  const Scatter *scatter = context;
  const SliceSums slices = scatter->slices;
  if (scatter->has_kernel) {
    TUNED(&(Cpu){.isa = scatter->isa}, sum_slices)(&slices, first, end);
    return;
  }
  const int64_t size = slices.length * (int64_t)dtype_size(scatter->dtype);
  const bool has_halves = is_half(scatter->dtype);
  for (int64_t i = 0; i < slices.count; i++) {
    if (slices.targets[i] < first || slices.targets[i] >= end) continue;
    void *to = (char *)slices.sums + slices.targets[i] * size;
    const void *from = (const char *)slices.rows + (scatter->is_scalar ? 0 : i * size);
    if (!scatter->combine)
      size == 4 ? memcpy(to, from, 4) : size == 8 ? memcpy(to, from, 8) : memcpy(to, from, size);
    else if (has_halves)
      combine_halves(scatter, slices.length, to, from);
    else
      scatter->combine(slices.length, to, to, from, NULL);
  }
}

static void run_scatter(Call *call, Scatter *scatter, int64_t slice_count) {
  const SliceSums *slices = &scatter->slices;
  int threads = thread_pool_size(call->cpu->pool);
  // Each thread reads all the targets, so there is one range for each at the most.
  int64_t cost = slices->length < 16
                     ? 0
                     : min_int(4 * slices->count * slices->length, INT64_C(60000) * threads);
  parallel_ranges(cost ? call->cpu->pool : NULL, slice_count,
                  divide_up(cost, max_int(slice_count, 1)), scatter_range, scatter);
}

// Whether some slice gets so many updates that a sum in f32 would lose digits.
static bool has_long_sums(Call *call, const int64_t *targets, int64_t count, int64_t slice_count) {
  enum { MAX_TERMS = 2048 };
  if (count <= MAX_TERMS) return false;
  uint16_t *terms = memset(BUFFER(call, uint16_t, slice_count), 0, slice_count * sizeof *terms);
  for (int64_t i = 0; i < count; i++)
    if (targets[i] != SKIPPED && ++terms[targets[i]] > MAX_TERMS) return true;
  return false;
}

static void scatter_in_wider_type(Call *call) {
  DType wide = is_half(call->in[0]->dtype) ? DT_F32 : DT_F64;
  Tensor x = call_cast(call, call->in[0], wide, NULL),
         updates = call_cast(call, call->in[2], wide, NULL);
  x = call_op(call, call->name, call->params, TENSORS(x, *call->in[1], updates), wide, x.data);
  call_cast(call, &x, call->out[0]->dtype, call->out[0]->data);
}

static void scatter_step(Call *call) {
  Scatter scatter = *(const Scatter *)call->state;
  Indexing indexing = read_indexing(call);
  const Tensor *x = call->in[0];
  Tensor updates = *call->in[2];
  const Call division = {"exec.div", .in = call->in + 1, .in_count = 2};
  if (param_is(call->params, "combiner", "div") && may_fail(&division, scatter.isa)) {
    run_reference(call);
    return;
  }
  const int64_t *targets = resolve_positions(call, &indexing, call->in[1]);
  if (param_bool(call->params, "rounds_once") &&
      (is_half(x->dtype) ||
       (is_f32(x) && has_long_sums(call, targets, indexing.count, indexing.slices)))) {
    scatter_in_wider_type(call);
    return;
  }
  // One slice serves all the targets, except in the kernel, which takes those of one number.
  int64_t copies = scatter.has_kernel ? indexing.count : indexing.length;
  if (scatter.is_scalar && copies > 1)
    updates = call_op(call, "exec.broadcast", NULL, TENSORS(updates, list_tensor(INTS(copies))),
                      x->dtype, NULL);
  if (call->out[0]->data != x->data) memcpy(call->out[0]->data, x->data, tensor_size(x));
  scatter.slices = (SliceSums){indexing.count,
                               indexing.length,
                               targets,
                               .rows = updates.data,
                               .sums = call->out[0]->data,
                               scatter.slices.takes_largest};
  if (indexing.length == 1 && !scatter.has_kernel && param_is(call->params, "combiner", "add") &&
      dtype_size(x->dtype) >= 4 && !dtype_is_complex(x->dtype))
    add_scalars(&scatter);
  else
    run_scatter(call, &scatter, indexing.slices);
}

static void plan_scatter(Call *call) {
  DType dtype = call->in[0]->dtype;
  Str combiner = param_string(call->params, "combiner");
  Scatter scatter = {call->cpu->isa, dtype, .is_scalar = !call->in[2]->shape.rank};
  scatter.slices.takes_largest = str_is(combiner, "max");
  scatter.has_kernel = dtype == DT_F32 && (!scatter.is_scalar || read_indexing(call).length == 1) &&
                       (str_is(combiner, "add") || scatter.slices.takes_largest);
  if (combiner.size) {
    scatter.combine = find_routine(scatter.isa, combiner.data, arithmetic_dtype(dtype));
    if (!scatter.combine) return;
  }
  call_step(call, scatter_step, KEEP(call, scatter), 0);
}

// A gather into a segment sum. Its steps are the gather, perhaps a product, and the scatter.

typedef struct {
  Indexing gathered, scattered;
  int table, sources, weights, initial, targets; // Operands. There may be no weights: -1.
  bool rounds_once;
} Bags;

static void bags_step(Call *call) {
  const Bags *bags = call->state;
  const Indexing *scattered = &bags->scattered;
  const int64_t *sources = resolve_positions(call, &bags->gathered, call->in[bags->sources]);
  const int64_t *targets = resolve_positions(call, scattered, call->in[bags->targets]);
  if (bags->rounds_once && has_long_sums(call, targets, scattered->count, scattered->slices)) {
    run_reference(call);
    return;
  }
  Scatter scatter = {call->cpu->isa, DT_F32, .has_kernel = true};
  scatter.slices = (SliceSums){scattered->count,
                               scattered->length,
                               targets,
                               sources,
                               call->in[bags->table]->data,
                               bags->weights < 0 ? NULL : call->in[bags->weights]->data,
                               .sums = call->out[0]->data};
  memcpy(call->out[0]->data, call->in[bags->initial]->data, tensor_size(call->out[0]));
  run_scatter(call, &scatter, scattered->slices);
}

static void plan_bags(Call *call) {
  Steps steps = plan_steps(call);
  FusedStep *gather = steps.steps, *product = gather + 1, *scatter = gather + steps.count - 1;
  if (steps.count > 3 || call->out_count != 1 || !step_is(gather, "exec.gather") ||
      !step_is(scatter, "exec.scatter_nd") ||
      steps.results.items[0] != call->in_count + steps.count - 1 ||
      scatter->operands[2] != call->in_count + steps.count - 2 || !is_f32(call->out[0]) ||
      !param_is(scatter->call.params, "combiner", "add") || !scatter->call.in[2]->shape.rank)
    return;
  Bags bags = {read_indexing(&gather->call),
               read_indexing(&scatter->call),
               gather->operands[0],
               gather->operands[1],
               -1,
               scatter->operands[0],
               scatter->operands[1],
               param_bool(scatter->call.params, "rounds_once")};
  const Indexing *rows = &bags.gathered;
  if (steps.count == 3) {
    if (!step_is(product, "exec.mul") || param_bool(product->call.params, "saturate")) return;
    int side = product->operands[0] == call->in_count;
    bags.weights = product->operands[side];
    const Shape *own = &product->call.in[side]->shape, *terms = &gather->call.out[0]->shape;
    if (product->operands[1 - side] != call->in_count || own->rank != terms->rank || !own->rank ||
        own->dims[0] != rows->count || terms->dims[0] != rows->count ||
        shape_count(own) != rows->count)
      return;
  }
  if (max_int(max_int(bags.weights, bags.initial), bags.targets) < call->in_count &&
      rows->batches * rows->rows == 1 && rows->outside == OUTSIDE_FAILS &&
      rows->count == bags.scattered.count && rows->length == bags.scattered.length)
    call_step(call, bags_step, KEEP(call, bags), 0);
}

const Kernel tuned_indexing_kernels[] = {
    {"exec.gather", .plan = plan_gather},
    {"exec.gather_nd", .plan = plan_gather},
    {"exec.scatter_nd", .plan = plan_scatter},
    {"exec.embedding_bag", .plan = plan_bags},
    {0},
};
