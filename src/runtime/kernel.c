// What shape functions use: failing, checking operands and giving types. call.c has the rest.
#include "runtime/kernel.h"

#include <inttypes.h>
#include <stdio.h>

void raise_failure(Failure *failure) {
  failure->is_set = true;
  unwind();
}

bool catch_failure(Failure *failure, void (*body)(void *), void *argument) {
  failure->is_set = false;
  if (call_guarded(body, argument)) return true;
  if (!failure->is_set) unwind();
  failure->is_set = false;
  return false;
}

void call_fail(Call *call, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  vsnprintf(call_error(call)->message, sizeof(Error), pattern, arguments);
  va_end(arguments);
  raise_failure(call->failure);
}

void call_check(Call *call, bool succeeded) {
  if (!succeeded) raise_failure(call->failure);
}

void call_refuse_dtype(Call *call, DType dtype) {
  call_fail(call, "%s does not support %s", call->name, dtype_name(dtype));
}

void call_infer(Call *call) {
  for (int i = 0; i < call->out_count; i++) {
    call->out[i]->dtype = call->result_dtypes[i];
    call->out[i]->shape.rank = UNRANKED;
  }
  for (int i = 0; i < call->in_count && !call->kernel->takes_unranked; i++)
    if (!is_ranked_tensor(call->in[i])) return;
  if (call->kernel->shape) call->kernel->shape(call);
}

Ints call_ranked(Call *call, int operand, int rank) {
  Ints dims = dims_of(call->in[operand]);
  if (dims.count == UNRANKED) return open_dims(call, rank);
  require(call, dims.count == rank, "expected an operand of rank %d, not of shape %s", rank,
          dims_text(dims).text);
  return dims;
}

Ints call_min_rank(Call *call, int operand, int rank) {
  Ints dims = dims_of(call->in[operand]);
  require(call, dims.count >= rank, "expected an operand of rank %d or more, not of shape %s", rank,
          dims_text(dims).text);
  return dims;
}

void call_single(Call *call, int operand) {
  Ints dims = dims_of(call->in[operand]);
  FOR_EACH(dim, dims) {
    require(call, dims_compatible(dim, 1), "expected a scalar, not shape %s", dims_text(dims).text);
  }
}

DType call_common_dtype(Call *call, int first, int end) {
  DType dtype = call->in[first]->dtype;
  for (int i = first + 1; i < end; i++)
    require(call, call->in[i]->dtype == dtype, "operands of %s and of %s don't go together",
            dtype_name(dtype), dtype_name(call->in[i]->dtype));
  return dtype;
}

void call_expect_dtype(Call *call, int operand, DType dtype) {
  if (call->in[operand]->dtype != dtype) call_refuse_dtype(call, call->in[operand]->dtype);
}

void call_expect_integers(Call *call, int operand) {
  DType dtype = call->in[operand]->dtype;
  if (!dtype_is_integer(dtype)) call_refuse_dtype(call, dtype);
}

Ints call_same_dims(Call *call, Ints a, Ints b) {
  if (ints_equal(a, b)) return a;
  Ints merged = ints_copy(call->arena, a);
  bool fits = a.count == b.count;
  for (int i = 0; fits && i < a.count; i++) fits = dim_merge(&merged.items[i], b.items[i]);
  require(call, fits, "shapes %s and %s differ", dims_text(a).text, dims_text(b).text);
  return merged;
}

Ints call_broadcast_dims(Call *call, Ints a, Ints b) {
  Ints dims;
  call_check(call, dims_broadcast(call->arena, a, b, &dims, call_error(call)));
  return dims;
}

Ints call_broadcast_operands(Call *call) {
  Ints dims = NO_INTS;
  for (int i = 0; i < call->in_count; i++) {
    Ints own = dims_of(call->in[i]);
    if (own.count == UNRANKED) return own;
    if (own.count) dims = dims.count ? call_broadcast_dims(call, dims, own) : own;
  }
  return dims;
}

int call_axis(Call *call, int64_t axis, int rank) {
  int resolved;
  require(call, axis_resolve(axis, rank, &resolved), "axis %" PRId64 " is out of range for rank %d",
          axis, rank);
  return resolved;
}

bool call_knows(Call *call, int operand) {
  const Tensor *tensor = call->in[operand];
  if (tensor->data || (is_static_tensor(tensor) && !tensor_count(tensor))) return true;
  call->lacks_values = true;
  return false;
}

Ints call_ints(Call *call, int operand) {
  const Tensor *tensor = call->in[operand];
  call_expect_integers(call, operand);
  int64_t count = tensor_count(tensor);
  require(call, count <= MAX_LISTED_ELEMENTS, "a list of %" PRId64 " sizes is too long", count);
  Ints values = ints_filled(call->arena, (int)count, 0);
  for (int i = 0; i < count; i++) values.items[i] = load_int(tensor->dtype, tensor->data, i);
  return values;
}

static const Tensor *single_number(Call *call, int operand) {
  const Tensor *tensor = call->in[operand];
  if (dtype_class(tensor->dtype) == CLASS_OTHER) call_refuse_dtype(call, tensor->dtype);
  call_single(call, operand);
  return tensor;
}

int64_t call_int(Call *call, int operand) {
  const Tensor *tensor = single_number(call, operand);
  return load_int(tensor->dtype, tensor->data, 0);
}

double call_float(Call *call, int operand) {
  const Tensor *tensor = single_number(call, operand);
  return load_float(tensor->dtype, tensor->data, 0);
}

Ints open_dims(Call *call, int rank) {
  return rank == UNRANKED ? (Ints){.count = UNRANKED} : ints_filled(call->arena, rank, DYNAMIC);
}

Ints call_listed_dims(Call *call, int operand) {
  const Tensor *list = call->in[operand];
  if (call_knows(call, operand)) {
    Ints dims = call_ints(call, operand);
    call_check(call, shape_from_dims(dims, &(Shape){0}, call_error(call)));
    return dims;
  }
  call_expect_integers(call, operand);
  bool has_rank = is_static_tensor(list) && tensor_count(list) <= MAX_RANK;
  return open_dims(call, has_rank ? (int)tensor_count(list) : UNRANKED);
}

const bool *call_reduced_axes(Call *call) {
  bool *is_reduced;
  call_check(call, axes_resolve(call->arena, call_ints(call, 1), call->in[0]->shape.rank,
                                &is_reduced, call_error(call)));
  return is_reduced;
}

Ints call_reduced_dims(Call *call) {
  Ints own = dims_of(call->in[0]);
  bool keeps_dims = param_bool(call->params, "keep_dims");
  return call_knows(call, 1) ? dims_reduce(call->arena, own, call_reduced_axes(call), keeps_dims)
                             : open_dims(call, keeps_dims ? own.count : UNRANKED);
}

void call_result(Call *call, int result, DType dtype, Ints dims) {
  Tensor *tensor = call->out[result];
  if (dtype == DT_INVALID) call_refuse_dtype(call, dtype);
  tensor->dtype = dtype;
  call_check(call, open_shape_from_dims(dims, &tensor->shape, call_error(call)));
}
