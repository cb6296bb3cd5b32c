// Tuned sorts, searches, `where` and `unique`. Narrow types are widened first.
#include "kernels/order.h"

#include <math.h>

#include "base/map.h"
#include "kernels/routines.h"
#include "runtime/nested.h"
#include "runtime/reference/truths.h"
#include "runtime/runner.h"
#include "runtime/tuned/tuned.h"

// The type that the kernels take the first operand as. If they don't, the op may run widened.
static DType ordered_dtype(Call *call) {
  DType dtype = call->in[0]->dtype;
  if (!arithmetic_dtype(dtype) || dtype_is_complex(dtype)) return DT_INVALID;
  if (dtype_size(dtype) >= 4) return arithmetic_dtype(dtype);
  call_step(call, run_widened, NULL, 0);
  return DT_INVALID;
}

static void arg_sort_step(Call *call) {
  ArgSort *sort = call->state;
  sort->input = call->in[0]->data, sort->positions = call->out[0]->data;
  TUNED(call->cpu, arg_sort)(call->cpu, sort, call->scratch);
}

static void plan_arg_sort(Call *call) {
  int64_t length = vec_last(dims_of(call->in[0]));
  ArgSort sort = {ordered_dtype(call), tensor_count(call->in[0]) / length, length,
                  vec_last(dims_of(call->out[0])),
                  .is_descending = param_bool(call->params, "descending")};
  if (sort.dtype && length <= UINT32_MAX)
    call_step(call, arg_sort_step, KEEP(call, sort),
              TUNED(call->cpu, arg_sort_scratch)(call->cpu, &sort));
}

static void arg_max_step(Call *call) {
  ArgMax *search = call->state;
  search->input = call->in[0]->data, search->positions = call->out[0]->data;
  TUNED(call->cpu, arg_max)(call->cpu, search);
}

static void plan_arg_max(Call *call) {
  const Shape *shape = &call->in[0]->shape;
  int axis = call_axis(call, call_int(call, 1), shape->rank);
  ArgMax search = {ordered_dtype(call), shape_product(shape, 0, axis), shape->dims[axis],
                   shape_product(shape, axis + 1, shape->rank),
                   .wants_smallest = param_bool(call->params, "smallest")};
  if (search.dtype && search.length <= UINT32_MAX)
    call_step(call, arg_max_step, KEEP(call, search), 0);
}

// NaN has no place in the order, so the order of the probes counts. The reference has TensorFlow's.
static bool has_nan_at_an_end(const SortedSearch *search, const void *sorted) {
  for (int64_t i = 0; dtype_is_float(search->dtype) && i < 2 * search->rows; i++)
    if (isnan(load_float(search->dtype, sorted, (i + 1) / 2 * search->length - i % 2))) return true;
  return false;
}

static void search_step(Call *call) {
  SortedSearch *search = call->state;
  if (has_nan_at_an_end(search, call->in[0]->data)) {
    run_reference(call);
    return;
  }
  search->sorted = call->in[0]->data, search->values = call->in[1]->data;
  search->positions = call->out[0]->data;
  TUNED(call->cpu, search_sorted)(call->cpu, search);
}

static void plan_search_sorted(Call *call) {
  int64_t count = vec_last(dims_of(call->in[1]));
  SortedSearch search = {ordered_dtype(call), tensor_count(call->in[1]) / count,
                         vec_last(dims_of(call->in[0])), count,
                         .is_right = param_bool(call->params, "right")};
  if (search.dtype && search.length) call_step(call, search_step, KEEP(call, search), 0);
}

// A bit for each of up to 64 bools. The product gathers the lowest bits of eight bytes.
static uint64_t bits_of(const bool *truths, int64_t count) {
  uint64_t words[8] = {0}, bits = 0;
  memcpy(words, truths, count == 64 ? 64 : count);
  for (int i = 0; i < 8; i++)
    bits |= normalised_truths(words[i]) * UINT64_C(0x0102040810204080) >> 56 << 8 * i;
  return bits;
}

static void where_step(Call *call) {
  Tensor truths = call_cast(call, call->in[0], DT_BOOL, NULL);
  const Shape *shape = &truths.shape;
  const int last = shape->rank - 1;
  int64_t *positions = call->out[0]->data, index[MAX_RANK] = {0}, row_start = 0;
  for (int64_t first = 0, total = shape_count(shape); first < total; first += 64)
    for (uint64_t bits = bits_of((const bool *)truths.data + first, min_int(64, total - first));
         bits; bits &= bits - 1, positions += shape->rank) {
      int64_t offset = first + __builtin_ctzll(bits);
      if (offset - row_start >= shape->dims[last]) {
        int64_t rest = offset / shape->dims[last];
        row_start = rest * shape->dims[last];
        for (int axis = last - 1; axis > 0; rest /= shape->dims[axis--])
          index[axis] = rest % shape->dims[axis];
        index[0] = rest;
      }
      for (int axis = 0; axis < last; axis++) positions[axis] = index[axis];
      positions[last] = offset - row_start;
    }
}

static void plan_where(Call *call) {
  if (arithmetic_dtype(call->in[0]->dtype)) call_step(call, where_step, NULL, 0);
}

// `unique`, by a hash table with linear probing. The program's random seed keeps anyone from
// choosing keys that collide.

typedef struct {
  uint64_t key;  // The number itself, or the hash of a string or a slice.
  int64_t group; // From 1. An empty entry has 0.
} Entry;

typedef struct {
  Call *call;
  Entry *entries;
  int shift;
  uint64_t factor;
  int64_t *firsts, count;
} Groups;

static uint64_t home_of(const Groups *groups, uint64_t key) {
  key *= groups->factor;
  return (key ^ key >> 32) * groups->factor >> groups->shift;
}

static void resize(Groups *groups, int shift) {
  const Entry *old = groups->entries;
  uint64_t old_size = old ? UINT64_C(1) << (64 - groups->shift) : 0, mask = UINT64_MAX >> shift;
  groups->shift = shift;
  groups->entries = memset(BUFFER(groups->call, Entry, mask + 1), 0, (mask + 1) * sizeof(Entry));
  for (uint64_t i = 0; i < old_size; i++) {
    if (!old[i].group) continue;
    uint64_t at = home_of(groups, old[i].key);
    while (groups->entries[at].group) at = (at + 1) & mask;
    groups->entries[at] = old[i];
  }
}

static Str bytes_at(const Tensor *x, int64_t index, int64_t length) {
  if (x->dtype == DT_STRING) return ((const Str *)x->data)[index];
  return (Str){element_at(x, index * length), length * dtype_size(x->dtype)};
}

// Integers from a narrow range, such as a vocabulary's, index a table themselves.
static bool group_by_index(Call *call, int64_t *keys, int64_t count) {
  int64_t least, largest;
  find_fold(call->cpu->isa, "min", DT_I64)(1, count, &least, keys);
  find_fold(call->cpu->isa, "max", DT_I64)(1, count, &largest, keys);
  uint64_t range = (uint64_t)largest - (uint64_t)least;
  if (count > INT32_MAX || range >= 4 * (uint64_t)count) return false;
  int32_t *groups = memset(BUFFER(call, int32_t, range + 1), -1, (range + 1) * sizeof *groups);
  int64_t *firsts = BUFFER(call, int64_t, count), found = 0;
  for (int64_t i = 0; i < count; i++) {
    int32_t *group = &groups[keys[i] - least], is_new = *group < 0;
    keys[i] = *group += is_new * (int32_t)(found + 1);
    firsts[found] = i;
    found += is_new;
  }
  call_give(call, 0, DT_I64, INTS(found), firsts);
  return true;
}

static void unique_step(Call *call) {
  enum { LOOKAHEAD = 8 };
  const Tensor *x = call->in[0];
  int64_t count = x->shape.dims[call_axis(call, call_int(call, 1), x->shape.rank)];
  int64_t length = tensor_count(x) / count;
  bool is_hashed = x->dtype == DT_STRING || length > 1, is_float = dtype_is_float(x->dtype);
  call_allocate(call, 1, DT_I64, INTS(count));
  // The keys lie where the groups will.
  uint64_t *keys = call->out[1]->data, seed = call->runner->program->random_seed;
  for (int64_t i = 0; is_hashed && i < count; i++) {
    Str bytes = bytes_at(x, i, length);
    keys[i] = hash_bytes(bytes.data, bytes.size);
  }
  if (!is_hashed) call_cast(call, x, is_float ? DT_F64 : DT_I64, keys);
  if (!is_hashed && !is_float && group_by_index(call, (int64_t *)keys, count)) return;

  Groups groups = {call, .factor = (seed ^ UINT64_C(0x9e3779b97f4a7c15)) | 1,
                   BUFFER(call, int64_t, count)};
  resize(&groups, __builtin_clzll(min_int(count, 4096)) - 1);
  for (int64_t i = 0; i < count; i++) {
    uint64_t key = is_float && !(keys[i] << 1) ? 0 : keys[i], mask = UINT64_MAX >> groups.shift;
    if (is_float && key << 1 > UINT64_C(0x7ff) << 53) { // Each NaN is a group of its own.
      groups.firsts[keys[i] = groups.count++] = i;
      continue;
    }
    __builtin_prefetch(&groups.entries[home_of(&groups, keys[min_int(i + LOOKAHEAD, count - 1)])]);
    Entry *entry = &groups.entries[home_of(&groups, key)];
    while (entry->group &&
           (entry->key != key ||
            (is_hashed && !str_equal(bytes_at(x, i, length),
                                     bytes_at(x, groups.firsts[entry->group - 1], length)))))
      entry = &groups.entries[(entry - groups.entries + 1) & mask];
    if (!entry->group) {
      groups.firsts[groups.count++] = i;
      *entry = (Entry){key, groups.count};
    }
    keys[i] = entry->group - 1;
    if (2 * (uint64_t)groups.count > mask) resize(&groups, groups.shift - 2);
  }
  call_give(call, 0, DT_I64, INTS(groups.count), groups.firsts);
}

// Slices are compared as bytes, so they must hold integers, and each lie in one piece.
static void plan_unique(Call *call) {
  const Tensor *x = call->in[0];
  int axis = call_axis(call, call_int(call, 1), x->shape.rank);
  bool is_flat = tensor_count(x) == x->shape.dims[axis];
  if (tensor_count(x) && !dtype_is_complex(x->dtype) &&
      (is_flat || (dtype_is_integer(x->dtype) && shape_product(&x->shape, 0, axis) == 1)))
    call_step(call, unique_step, NULL, 0);
}

const Kernel tuned_order_kernels[] = {
    {"exec.arg_sort", .plan = plan_arg_sort},
    {"exec.arg_max", .plan = plan_arg_max},
    {"exec.search_sorted", .plan = plan_search_sorted},
    {"exec.where", .plan = plan_where},
    {"exec.unique", .plan = plan_unique},
    {0},
};
