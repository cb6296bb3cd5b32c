// Ops on shapes, and those that change only the shape of their operand.
#include <inttypes.h>
#include <math.h>

#include "runtime/reference/kernels.h"
#include "runtime/reference/numbers.h"

static void give_ints(Call *call, DType dtype, Ints values) {
  if (!call_result(call, 0, dtype, INTS(values.count))) return;
  for (int i = 0; i < values.count; i++) store_int(dtype, call->out[0]->data, i, values.items[i]);
}

static void shape(Call *call) { give_ints(call, DT_I64, dims_of(call->in[0])); }

static void broadcast_shapes(Call *call) {
  Ints dims = call_broadcast_dims(call, call_ints(call, 0), call_ints(call, 1));
  give_ints(call, call->in[0]->dtype, dims);
}

static void broadcast_axes(Call *call) {
  Ints own = call_ints(call, 0), other = call_ints(call, 1), axes = {0};
  int rank = call_broadcast_dims(call, own, other).count, missing = rank - own.count;
  for (int i = 0; i < rank && !ints_equal(own, other); i++)
    if (i < missing || own.items[i - missing] == 1) vec_push(call->arena, &axes, i);
  give_ints(call, call->in[0]->dtype, axes);
}

static void view_as(Call *call, Ints dims) { call_view(call, 0, 0, 0, call->in[0]->dtype, dims); }

static void identity(Call *call) {
  Ints dims = dims_of(call->in[0]);
  if (op_has_attr(call->op, "dims")) {
    Ints expected = op_ints(call->arena, call->op, "dims");
    bool fits = expected.count == dims.count;
    for (int i = 0; fits && i < dims.count; i++)
      fits = dims_compatible(expected.items[i], dims.items[i]);
    require(call, fits, "expected shape %s, not %s", dims_text(expected).text,
            dims_text(dims).text);
  }
  view_as(call, dims);
}

static void reshape(Call *call) {
  Ints dims;
  call_check(call, dims_reshape(call->arena, tensor_count(call->in[0]), call_ints(call, 1), &dims,
                                call_error(call)));
  view_as(call, dims);
}

static void expand_dims(Call *call) {
  Ints dims = dims_of(call->in[0]);
  int axis = call_axis(call, call_int(call, 1), dims.count + 1);
  view_as(call, dims_splice(call->arena, dims, axis, 0, INTS(1)));
}

static void squeeze(Call *call) {
  Ints dims = dims_of(call->in[0]), axes = op_ints(call->arena, call->op, "axes");
  bool *is_dropped;
  call_check(call, axes_resolve(call->arena, axes, dims.count, &is_dropped, call_error(call)));
  for (int i = 0; i < dims.count; i++) {
    if (!axes.count) is_dropped[i] = dims.items[i] == 1;
    require(call, !is_dropped[i] || dims.items[i] == 1, "axis %d of shape %s is not of size 1", i,
            dims_text(dims).text);
  }
  view_as(call, dims_reduce(call->arena, dims, is_dropped, false));
}

// A copy, since a wider type may need a stricter alignment than the operand has.
static void bitcast(Call *call) {
  const Tensor *x = call->in[0];
  DType dtype = call_result_dtype(call, 0);
  call_wide_dtype(call, x->dtype);
  call_wide_dtype(call, dtype);
  int64_t from = (int64_t)dtype_size(x->dtype), to = (int64_t)dtype_size(dtype);
  Ints dims = dims_of(x);
  if (from > to) dims = dims_concat(call->arena, dims, INTS(from / to));
  if (from < to) {
    require(call, dims.count && vec_last(dims) == to / from,
            "the last axis of shape %s must be of size %" PRId64, dims_text(dims).text, to / from);
    dims.count--;
  }
  if (!call_result(call, 0, dtype, dims)) return;
  Tensor *result = call->out[0];
  memcpy(result->data, x->data, tensor_size(x));
  if (dtype == DT_BOOL) convert_elements(result, &(Tensor){DT_U8, result->shape, result->data});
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

static void range(Call *call) {
  DType dtype = call_common_dtype(call, 0, 3);
  if (dtype_is_complex(dtype)) call_refuse_dtype(call, dtype);
  int64_t count = range_count(call, dtype);
  if (!call_result(call, 0, dtype, INTS(count))) return;
  Number start = load_number(call->in[0], 0), step = load_number(call->in[2], 0);
  for (int64_t i = 0; i < count; i++)
    if (domain_of(dtype) == DOMAIN_INTEGER)
      store_int(dtype, call->out[0]->data, i, (int64_t)((uint64_t)i * step.i + start.i));
    else
      store_float(dtype, call->out[0]->data, i, start.f + (double)i * step.f);
}

const Kernel shape_kernels[] = {
    {OP_EXEC_shape, .run = shape, .ignores_data = true},
    {OP_EXEC_broadcast_shapes, .run = broadcast_shapes},
    {OP_EXEC_broadcast_axes, .run = broadcast_axes},
    {OP_EXEC_identity, .run = identity},
    {OP_EXEC_reshape, .run = reshape},
    {OP_EXEC_expand_dims, .run = expand_dims},
    {OP_EXEC_squeeze, .run = squeeze},
    {OP_EXEC_bitcast, .run = bitcast},
    {OP_EXEC_range, .run = range},
    {0},
};
