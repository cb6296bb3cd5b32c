// Gathers and scatters.
#include "runtime/reference/indexing.h"

#include <inttypes.h>

#include "runtime/reference/arithmetic.h"

static Outside read_outside(const Call *call) {
  Str mode = param_string(call->params, "out_of_range");
  if (str_is(mode, "clamp")) return OUTSIDE_CLAMPS;
  if (str_is(mode, "skip")) return OUTSIDE_SKIPS;
  return str_is(mode, "skip_negative") ? OUTSIDE_SKIPS_NEGATIVE : OUTSIDE_FAILS;
}

int64_t checked_index(Call *call, Outside outside, int64_t index, int64_t size) {
  if (index >= 0 && index < size) return index;
  if (outside == OUTSIDE_CLAMPS && size) return index < 0 ? 0 : size - 1;
  require(call, outside == OUTSIDE_SKIPS || (outside == OUTSIDE_SKIPS_NEGATIVE && index < 0),
          "index %" PRId64 " is not in [0, %" PRId64 ")", index, size);
  return SKIPPED;
}

// The number of leading axes that the operand and the indices share.
static int batch_rank(Call *call, int axis) {
  int64_t rank = param_int(call->params, "batch_dims"), index_rank = call->in[1]->shape.rank;
  if (rank < 0) rank += index_rank;
  require(call, rank >= 0 && rank <= min_int(axis, index_rank), "batch_dims is out of range");
  return (int)rank;
}

static void gather_shape(Call *call) {
  Ints own = dims_of(call->in[0]), indices = dims_of(call->in[1]);
  call_expect_integers(call, 1);
  if (!call_knows(call, 2)) return;
  int axis = call_axis(call, call_int(call, 2), own.count), shared = batch_rank(call, axis);
  call_same_dims(call, SUBLIST(own, 0, shared), SUBLIST(indices, 0, shared));
  Ints picked = SUBLIST(indices, shared, indices.count - shared);
  call_result(call, 0, call->in[0]->dtype, dims_splice(call->arena, own, axis, 1, picked));
}

// The shape of all the slices of the first operand that the second one points at.
static Ints slices_dims(Call *call) {
  Ints own = dims_of(call->in[0]), indices = call_min_rank(call, 1, 1);
  call_expect_integers(call, 1);
  int64_t depth = vec_pop(&indices);
  if (depth == DYNAMIC) return open_dims(call, UNRANKED);
  require(call, depth <= own.count, "positions of %" PRId64 " numbers don't fit shape %s", depth,
          dims_text(own).text);
  return dims_splice(call->arena, own, 0, (int)depth, indices);
}

Indexing read_indexing(Call *call) {
  const Shape *own = &call->in[0]->shape, *indices = &call->in[1]->shape;
  int shared = 0, first = 0, depth = 1, listed = indices->rank;
  if (!strcmp(call->name, "exec.gather"))
    shared = batch_rank(call, first = call_axis(call, call_int(call, 2), own->rank));
  else
    depth = (int)indices->dims[--listed];
  return (Indexing){read_outside(call),
                    shape_product(own, 0, shared),
                    shape_product(own, shared, first),
                    shape_product(own, first, first + depth),
                    shape_product(own, first + depth, own->rank),
                    shape_product(indices, shared, listed),
                    depth,
                    own->dims + first};
}

static int64_t position_at(Call *call, const Indexing *indexing, int64_t at) {
  int64_t position = 0;
  for (int axis = 0; axis < indexing->depth; axis++) {
    int64_t index = load_number(call->in[1], at * indexing->depth + axis).i;
    index = checked_index(call, indexing->outside, index, indexing->sizes[axis]);
    if (index == SKIPPED) return SKIPPED;
    position = position * indexing->sizes[axis] + index;
  }
  return position;
}

static void gather_nd_shape(Call *call) {
  call_result(call, 0, call->in[0]->dtype, slices_dims(call));
}

static void gather(Call *call) {
  Indexing indexing = read_indexing(call);
  size_t size = indexing.length * dtype_size(call->in[0]->dtype);
  char *to = call->out[0]->data;
  for (int64_t row = 0; row < indexing.batches * indexing.rows; row++)
    for (int64_t i = 0; i < indexing.count; i++, to += size) {
      int64_t position = position_at(call, &indexing, row / indexing.rows * indexing.count + i);
      if (position == SKIPPED)
        memset(to, 0, size);
      else
        memcpy(to, element_at(call->in[0], (row * indexing.slices + position) * indexing.length),
               size);
    }
}

static Combiner scatter_combiner(Call *call) {
  return param_entry(call->params, "combiner") ? call_named_combiner(call, call->in[0]->dtype)
                                               : (Combiner){0};
}

static void scatter_nd_shape(Call *call) {
  const Tensor *x = call->in[0], *updates = call->in[2];
  Ints dims = slices_dims(call);
  require(call, updates->dtype == x->dtype, "the updates are of another type");
  call_domain(call, 0);
  scatter_combiner(call);
  if (updates->shape.rank && dims.count != UNRANKED) call_same_dims(call, dims_of(updates), dims);
  call_result(call, 0, x->dtype, dims_of(x));
}

// Combines `length` updates from `first` on, or the one of a scalar, into `result` from `at` on.
static void scatter_slice(const Combiner *combiner, Tensor *result, int64_t at,
                          const Tensor *updates, int64_t first, int64_t length) {
  int step = updates->shape.rank > 0;
  Number old[BLOCK], new[BLOCK];
  for (int64_t done = 0; done < length; done += BLOCK) {
    int64_t count = min_int(BLOCK, length - done);
    load_numbers(updates, (first + done) * step, step, count, new);
    load_numbers(result, at + done, 1, count, old);
    for (int k = 0; combiner->binary && k < count; k++) new[k] = combine(combiner, old[k], new[k]);
    store_numbers(result, at + done, count, new);
  }
}

static void scatter_nd(Call *call) {
  const Tensor *x = call->in[0], *updates = call->in[2];
  Tensor *result = call->out[0];
  Indexing slices = read_indexing(call);
  Combiner combiner = scatter_combiner(call);
  Str name = param_string(call->params, "combiner");
  // Whatever can fail comes before the first write.
  int64_t *targets = BUFFER(call, int64_t, slices.count), length = slices.length;
  for (int64_t i = 0; i < slices.count; i++) targets[i] = position_at(call, &slices, i);
  for (int64_t i = 0; str_is(name, "div") && slices.count && i < tensor_count(updates); i++)
    combine(&combiner, load_number(updates, i), load_number(updates, i));

  if (result->data != x->data) memcpy(result->data, x->data, tensor_size(x));
  bool widens = param_bool(call->params, "rounds_once") && dtype_is_float(x->dtype);
  Tensor wide = widens ? call_converted(call, result, DT_F64) : *result;
  for (int64_t i = 0; i < slices.count; i++)
    if (targets[i] != SKIPPED)
      scatter_slice(&combiner, &wide, targets[i] * length, updates, i * length, length);
  if (wide.data != result->data) convert_elements(result, &wide);
}

const Kernel indexing_kernels[] = {
    {"exec.gather", gather_shape, .run = gather},
    {"exec.gather_nd", gather_nd_shape, .run = gather},
    {"exec.scatter_nd", scatter_nd_shape, scatter_nd, .updates_in_place = true},
    {0},
};
