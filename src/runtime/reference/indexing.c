// Gathers and scatters.
#include <inttypes.h>

#include "runtime/reference/arithmetic.h"
#include "runtime/reference/kernels.h"

typedef enum { OUTSIDE_FAILS, OUTSIDE_CLAMPS, OUTSIDE_SKIPS, OUTSIDE_SKIPS_NEGATIVE } Outside;
enum { SKIPPED = -1 };

// How to read the indices, which are the second operand.
static Outside read_outside(Call *call) {
  if (!dtype_is_integer(call->in[1]->dtype)) call_refuse_dtype(call, call->in[1]->dtype);
  Str mode = op_string(call->op, "out_of_range");
  if (str_is(mode, "clamp")) return OUTSIDE_CLAMPS;
  if (str_is(mode, "skip")) return OUTSIDE_SKIPS;
  return str_is(mode, "skip_negative") ? OUTSIDE_SKIPS_NEGATIVE : OUTSIDE_FAILS;
}

static int64_t checked_index(Call *call, Outside outside, int64_t at, int64_t size) {
  int64_t index = load_number(call->in[1], at).i;
  if (index >= 0 && index < size) return index;
  if (outside == OUTSIDE_CLAMPS && size) return index < 0 ? 0 : size - 1;
  require(call, outside == OUTSIDE_SKIPS || (outside == OUTSIDE_SKIPS_NEGATIVE && index < 0),
          "index %" PRId64 " is not in [0, %" PRId64 ")", index, size);
  return SKIPPED;
}

static void read_slice(char *to, const Tensor *from, int64_t slice, size_t size) {
  if (slice == SKIPPED)
    memset(to, 0, size);
  else
    memcpy(to, (const char *)from->data + slice * size, size);
}

typedef struct {
  Outside outside;
  int64_t batches, rows, size, indices; // Rows and indices in each batch.
  size_t slice_size;
} Gather;

static void gather_step(Call *call) {
  const Gather *gather = call->state;
  char *to = call->out[0]->data;
  for (int64_t row = 0; row < gather->batches * gather->rows; row++)
    for (int64_t i = 0; i < gather->indices; i++, to += gather->slice_size) {
      int64_t at = row / gather->rows * gather->indices + i;
      int64_t index = checked_index(call, gather->outside, at, gather->size);
      read_slice(to, call->in[0], index == SKIPPED ? SKIPPED : row * gather->size + index,
                 gather->slice_size);
    }
}

static void gather(Call *call) {
  const Tensor *x = call->in[0];
  Ints own = dims_of(x), indices = dims_of(call->in[1]);
  int64_t batch_dims = op_int(call->op, "batch_dims");
  if (batch_dims < 0) batch_dims += indices.count;
  int axis = call_axis(call, call_int(call, 2), own.count);
  require(call, batch_dims >= 0 && batch_dims <= min_int(axis, indices.count),
          "batch_dims is out of range");
  int shared = (int)batch_dims;
  call_same_dims(call, SUBLIST(own, 0, shared), SUBLIST(indices, 0, shared));
  Ints picked = SUBLIST(indices, shared, indices.count - shared);
  Gather state = {read_outside(call),
                  shape_product(&x->shape, 0, shared),
                  shape_product(&x->shape, shared, axis),
                  own.items[axis],
                  dims_product(picked),
                  shape_product(&x->shape, axis + 1, own.count) * dtype_size(x->dtype)};
  call_result(call, 0, x->dtype, dims_splice(call->arena, own, axis, 1, picked));
  if (tensor_count(call->out[0]))
    call_step(call, gather_step, arena_copy(call->arena, &state, sizeof state), 0);
}

// The slices of the first operand that the second one points at.
typedef struct {
  Outside outside;
  int depth;
  int64_t count, length;
  Ints dims; // Of them all.
} Slices;

static Slices read_slices(Call *call) {
  Ints own = dims_of(call->in[0]), indices = dims_of(call_min_rank(call, 1, 1));
  int64_t depth = vec_pop(&indices);
  require(call, depth <= own.count, "positions of %" PRId64 " numbers don't fit shape %s", depth,
          dims_text(own).text);
  return (Slices){read_outside(call), (int)depth, dims_product(indices),
                  shape_product(&call->in[0]->shape, (int)depth, own.count),
                  dims_splice(call->arena, own, 0, (int)depth, indices)};
}

static int64_t slice_at(Call *call, const Slices *slices, int64_t position) {
  int64_t slice = 0;
  for (int axis = 0; axis < slices->depth; axis++) {
    int64_t size = call->in[0]->shape.dims[axis];
    int64_t index = checked_index(call, slices->outside, position * slices->depth + axis, size);
    if (index == SKIPPED) return SKIPPED;
    slice = slice * size + index;
  }
  return slice;
}

static void gather_nd(Call *call) {
  const Tensor *x = call->in[0];
  Slices slices = read_slices(call);
  if (!call_result(call, 0, x->dtype, slices.dims)) return;
  for (int64_t i = 0; i < slices.count; i++)
    read_slice(element_at(call->out[0], i * slices.length), x, slice_at(call, &slices, i),
               slices.length * dtype_size(x->dtype));
}

static void scatter_nd(Call *call) {
  const Tensor *x = call->in[0], *updates = call->in[2];
  Tensor *result = call->out[0];
  Slices slices = read_slices(call);
  require(call, updates->dtype == x->dtype, "the updates are of another type");
  if (!domain_of(x->dtype)) call_refuse_dtype(call, x->dtype);
  int step = updates->shape.rank > 0;
  if (step) call_same_dims(call, dims_of(updates), slices.dims);
  Combiner combiner = {0};
  if (op_has_attr(call->op, "combiner")) combiner = call_named_combiner(call, x->dtype);
  call->may_overwrite = 1;
  if (!call_result(call, 0, x->dtype, dims_of(x))) return;
  if (result->data != x->data) memcpy(result->data, x->data, tensor_size(x));
  bool widens = op_bool(call->op, "rounds_once") && dtype_is_float(x->dtype);
  Tensor wide = widens ? call_converted(call, result, DT_F64) : *result;
  Number old[BLOCK], new[BLOCK];
  for (int64_t i = 0; i < slices.count; i++) {
    int64_t slice = slice_at(call, &slices, i);
    for (int64_t done = 0; slice != SKIPPED && done < slices.length; done += BLOCK) {
      int64_t count = min_int(BLOCK, slices.length - done), at = slice * slices.length + done;
      load_numbers(updates, (i * slices.length + done) * step, step, count, new);
      load_numbers(&wide, at, 1, count, old);
      for (int k = 0; combiner.binary && k < count; k++)
        new[k] = combine(&combiner, old[k], new[k]);
      store_numbers(&wide, at, count, new);
    }
  }
  if (wide.data != result->data) convert_elements(result, &wide);
}

const Kernel indexing_kernels[] = {
    {OP_EXEC_gather, .run = gather},
    {OP_EXEC_gather_nd, .run = gather_nd},
    {OP_EXEC_scatter_nd, .run = scatter_nd},
    {0},
};
