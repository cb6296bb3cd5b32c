// Ops on shapes, and those that change only the shape of their operand.
#include <inttypes.h>
#include <math.h>

#include "runtime/reference/numbers.h"

static void store_ints(Call *call, Ints values) {
  Tensor *result = call->out[0];
  for (int i = 0; i < values.count; i++) store_int(result->dtype, result->data, i, values.items[i]);
}

static void shape_shape(Call *call) {
  const Tensor *x = call->in[0];
  call_result(call, 0, DT_I64, INTS(is_ranked_tensor(x) ? x->shape.rank : DYNAMIC));
}

static void shape(Call *call) { store_ints(call, dims_of(call->in[0])); }

static Ints broadcast_lists(Call *call) {
  return call_broadcast_dims(call, call_ints(call, 0), call_ints(call, 1));
}

static void broadcast_shapes_shape(Call *call) {
  int64_t a = dims_product(dims_of(call->in[0])), b = dims_product(dims_of(call->in[1]));
  call_expect_integers(call, 0);
  call_result(call, 0, call->in[0]->dtype,
              INTS(min_int(a, b) == DYNAMIC ? DYNAMIC : max_int(a, b)));
}

static void broadcast_shapes(Call *call) { store_ints(call, broadcast_lists(call)); }

static Ints repeated_axes(Call *call) {
  Ints own = call_ints(call, 0), axes = {0};
  if (ints_equal(own, call_ints(call, 1))) return axes;
  int rank = broadcast_lists(call).count, missing = rank - own.count;
  for (int i = 0; i < rank; i++)
    if (i < missing || own.items[i - missing] == 1) vec_push(call->arena, &axes, i);
  return axes;
}

static void broadcast_axes_shape(Call *call) {
  bool is_known = call_knows(call, 0) && call_knows(call, 1);
  call_result(call, 0, call->in[0]->dtype, INTS(is_known ? repeated_axes(call).count : DYNAMIC));
}

static void broadcast_axes(Call *call) { store_ints(call, repeated_axes(call)); }

static void plan_whole_view(Call *call) { call_view(call, 0, 0, 0); }

static void identity_shape(Call *call) {
  Ints dims = dims_of(call->in[0]);
  if (param_entry(call->params, "dims")) {
    Ints expected = param_ints(call->params, "dims"), merged = ints_copy(call->arena, expected);
    bool fits = expected.count == dims.count || dims.count == UNRANKED;
    for (int i = 0; fits && i < dims.count; i++) fits = dim_merge(&merged.items[i], dims.items[i]);
    require(call, fits, "expected shape %s, not %s", dims_text(expected).text,
            dims_text(dims).text);
    dims = merged;
  }
  call_result(call, 0, call->in[0]->dtype, dims);
}

static void reshape_shape(Call *call) {
  const Tensor *x = call->in[0];
  int64_t count = is_ranked_tensor(x) ? dims_product(dims_of(x)) : DYNAMIC;
  Ints dims;
  if (call_knows(call, 1))
    call_check(call, dims_reshape(call->arena, count, call_ints(call, 1), &dims, call_error(call)));
  else
    dims = call_listed_dims(call, 1);
  call_result(call, 0, x->dtype, dims);
}

static void expand_dims_shape(Call *call) {
  Ints dims = dims_of(call->in[0]);
  if (call_knows(call, 1))
    dims = dims_splice(call->arena, dims, call_axis(call, call_int(call, 1), dims.count + 1), 0,
                       INTS(1));
  else
    dims = open_dims(call, dims.count + 1);
  call_result(call, 0, call->in[0]->dtype, dims);
}

static void squeeze_shape(Call *call) {
  Ints dims = dims_of(call->in[0]), axes = param_ints(call->params, "axes");
  if (!axes.count && !is_static_tensor(call->in[0])) return;
  bool *is_dropped;
  call_check(call, axes_resolve(call->arena, axes, dims.count, &is_dropped, call_error(call)));
  for (int i = 0; i < dims.count; i++) {
    if (!axes.count) is_dropped[i] = dims.items[i] == 1;
    require(call, !is_dropped[i] || dims_compatible(dims.items[i], 1),
            "axis %d of shape %s is not of size 1", i, dims_text(dims).text);
  }
  call_result(call, 0, call->in[0]->dtype, dims_reduce(call->arena, dims, is_dropped, false));
}

static void bitcast_shape(Call *call) {
  const Tensor *x = call->in[0];
  DType dtype = call->result_dtypes[0];
  call_wide_dtype(call, x->dtype);
  call_wide_dtype(call, dtype);
  int64_t from = (int64_t)dtype_size(x->dtype), to = (int64_t)dtype_size(dtype);
  Ints dims = dims_of(x);
  if (from > to) dims = dims_concat(call->arena, dims, INTS(from / to));
  if (from < to) {
    require(call, dims.count && dims_compatible(vec_last(dims), to / from),
            "the last axis of shape %s must be of size %" PRId64, dims_text(dims).text, to / from);
    dims.count--;
  }
  call_result(call, 0, dtype, dims);
}

// A copy, since a wider type may need a stricter alignment than the operand has.
static void bitcast(Call *call) {
  Tensor *result = call->out[0];
  memcpy(result->data, call->in[0]->data, tensor_size(result));
  if (result->dtype == DT_BOOL)
    convert_elements(result, &(Tensor){DT_U8, result->shape, result->data});
}

static int64_t range_count(Call *call, DType dtype) {
  double start = call_float(call, 0), limit = call_float(call, 1), step = call_float(call, 2);
  require(call, step != 0, "the step of a range is 0");
  require(call, step > 0 ? start <= limit : start >= limit,
          "a range cannot go from %g to %g by steps of %g", start, limit, step);
  if (!dtype_is_float(dtype))
    return range_length(call_int(call, 0), call_int(call, 1), call_int(call, 2));
  // Rounding in the range's own type decides whether a last element fits.
  double steps = dtype == DT_F64 ? (limit - start) / step : (float)(limit - start) / (float)step;
  return number_of(DT_I64, ceil(fabs(steps))).i;
}

static void range_shape(Call *call) {
  DType dtype = call_common_dtype(call, 0, 3);
  if (dtype_is_complex(dtype)) call_refuse_dtype(call, dtype);
  bool is_known = call_knows(call, 0) && call_knows(call, 1) && call_knows(call, 2);
  call_result(call, 0, dtype, INTS(is_known ? range_count(call, dtype) : DYNAMIC));
}

static void range(Call *call) {
  DType dtype = call->out[0]->dtype;
  int64_t count = tensor_count(call->out[0]);
  Number start = load_number(call->in[0], 0), step = load_number(call->in[2], 0);
  bool has_integers = domain_of(dtype) == DOMAIN_INTEGER;
  Number block[BLOCK];
  for (int64_t first = 0; first < count; first += BLOCK) {
    int64_t size = min_int(BLOCK, count - first);
    for (int64_t i = 0; i < size; i++)
      if (has_integers)
        block[i].i = (int64_t)((uint64_t)(first + i) * step.i + start.i);
      else
        block[i].f = start.f + (double)(first + i) * step.f;
    store_numbers(call->out[0], first, size, block);
  }
}

const Kernel shape_kernels[] = {
    {"exec.shape", shape_shape, shape, .takes_unranked = true, .ignores_data = true},
    {"exec.broadcast_shapes", broadcast_shapes_shape, .run = broadcast_shapes},
    {"exec.broadcast_axes", broadcast_axes_shape, .run = broadcast_axes},
    {"exec.identity", identity_shape, .plan = plan_whole_view, .takes_unranked = true},
    {"exec.reshape", reshape_shape, .plan = plan_whole_view, .takes_unranked = true},
    {"exec.expand_dims", expand_dims_shape, .plan = plan_whole_view},
    {"exec.squeeze", squeeze_shape, .plan = plan_whole_view},
    {"exec.bitcast", bitcast_shape, .run = bitcast},
    {"exec.range", range_shape, range, .takes_unranked = true},
    {0},
};
