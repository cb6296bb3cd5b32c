#include "runtime/reference/numbers.h"

#include <math.h>

Domain domain_of(DType dtype) {
  switch (dtype_class(dtype)) {
  case CLASS_FLOAT: return DOMAIN_REAL;
  case CLASS_COMPLEX: return DOMAIN_COMPLEX;
  case CLASS_OTHER: return dtype == DT_STRING ? DOMAIN_STRING : DOMAIN_NONE;
  default: return DOMAIN_INTEGER;
  }
}

// The types that are common, or that dtype.h cannot read whole, with their fields in a Number.
#define DIRECT_TYPES(X)                                                                            \
  X(DT_F32, float, f)                                                                              \
  X(DT_F64, double, f)                                                                             \
  X(DT_I32, int32_t, i)                                                                            \
  X(DT_I64, int64_t, i)                                                                            \
  X(DT_U8, uint8_t, i)                                                                             \
  X(DT_BOOL, bool, i)                                                                              \
  X(DT_C64, float complex, c)                                                                      \
  X(DT_C128, double complex, c)                                                                    \
  X(DT_STRING, Str, s)

void load_numbers(const Tensor *tensor, int64_t start, int64_t step, int64_t count,
                  Number *numbers) {
  DType dtype = tensor->dtype;
  switch (dtype) {
#define LOAD(dtype, T, field)                                                                      \
  case dtype:                                                                                      \
    for (int64_t i = 0; i < count; i++)                                                            \
      numbers[i].field = ((const T *)tensor->data)[start + i * step];                              \
    return;
    DIRECT_TYPES(LOAD)
  default: break;
  }
  for (int64_t i = 0; i < count; i++)
    if (dtype_is_float(dtype))
      numbers[i].f = load_float(dtype, tensor->data, start + i * step);
    else
      numbers[i].i = load_int(dtype, tensor->data, start + i * step);
}

void store_numbers(Tensor *tensor, int64_t start, int64_t count, const Number *numbers) {
  DType dtype = tensor->dtype;
  switch (dtype) {
#define STORE(dtype, T, field)                                                                     \
  case dtype:                                                                                      \
    for (int64_t i = 0; i < count; i++) ((T *)tensor->data)[start + i] = numbers[i].field;         \
    return;
    DIRECT_TYPES(STORE)
  default: break;
  }
  for (int64_t i = 0; i < count; i++)
    if (dtype_is_float(dtype))
      store_float(dtype, tensor->data, start + i, numbers[i].f);
    else
      store_int(dtype, tensor->data, start + i, numbers[i].i);
}

Number *call_numbers(Call *call, const Tensor *tensor) {
  Number *numbers = BUFFER(call, Number, tensor_count(tensor));
  load_numbers(tensor, 0, 1, tensor_count(tensor), numbers);
  return numbers;
}

Number number_of(DType dtype, double value) {
  if (domain_of(dtype) == DOMAIN_STRING) return (Number){.s = {"", 0}};
  if (domain_of(dtype) != DOMAIN_INTEGER) return (Number){.c = value};
  int64_t element = 0;
  store_float(dtype, &element, 0, value);
  return (Number){.i = load_int(dtype, &element, 0)};
}

bool number_is_zero(DType dtype, Number number) {
  switch (domain_of(dtype)) {
  case DOMAIN_REAL: return number.f == 0;
  case DOMAIN_COMPLEX: return number.c == 0;
  case DOMAIN_STRING: return !number.s.size;
  default: return !number.i;
  }
}

static Number convert_number(DType to, DType from, Number number) {
  if (to == DT_BOOL) return (Number){.i = !number_is_zero(from, number)};
  if (domain_of(from) != DOMAIN_INTEGER) return number_of(to, number.f);
  // By way of a double, an integer of 64 bits would be rounded twice.
  if (to == DT_F32 || to == DT_C64)
    return (Number){.c = from == DT_U64 ? (float)(uint64_t)number.i : (float)number.i};
  return (Number){.c = from == DT_U64 ? (double)(uint64_t)number.i : (double)number.i};
}

void convert_elements(Tensor *to, const Tensor *from) {
  Number block[BLOCK];
  bool changes_domain = domain_of(to->dtype) != domain_of(from->dtype);
  for (int64_t start = 0, total = tensor_count(from); start < total; start += BLOCK) {
    int64_t count = min_int(BLOCK, total - start);
    load_numbers(from, start, 1, count, block);
    for (int i = 0; changes_domain && i < count; i++)
      block[i] = convert_number(to->dtype, from->dtype, block[i]);
    store_numbers(to, start, count, block);
  }
}

static Tensor call_tensor(Call *call, const Tensor *like, DType dtype) {
  return (Tensor){dtype, like->shape, call_buffer(call, tensor_count(like), dtype_size(dtype))};
}

Tensor call_converted(Call *call, const Tensor *tensor, DType dtype) {
  if (tensor->dtype == dtype) return *tensor;
  Tensor copy = call_tensor(call, tensor, dtype);
  convert_elements(&copy, tensor);
  return copy;
}

Tensor call_zeros(Call *call, const Tensor *like, DType dtype) {
  Tensor zeros = call_tensor(call, like, dtype);
  memset(zeros.data, 0, tensor_size(&zeros));
  return zeros;
}

Domain call_domain(Call *call, int operand) {
  Domain domain = domain_of(call->in[operand]->dtype);
  if (!domain) call_refuse_dtype(call, call->in[operand]->dtype);
  return domain;
}

DType call_real_dtype(Call *call, int operand) {
  DType dtype = call->in[operand]->dtype;
  if (!dtype_is_float(dtype)) call_refuse_dtype(call, dtype);
  return dtype;
}

DType call_inexact_dtype(Call *call, int operand) {
  DType dtype = call->in[operand]->dtype;
  return dtype_is_complex(dtype) ? dtype : call_real_dtype(call, operand);
}

Number number_rounded(DType dtype, Number number) {
  Number stored;
  Tensor element = {dtype, {0}, &stored};
  store_number(&element, 0, number);
  return load_number(&element, 0);
}

DType call_wide_dtype(Call *call, DType dtype) {
  switch (domain_of(dtype)) {
  case DOMAIN_INTEGER: return DT_I64;
  case DOMAIN_REAL: return DT_F64;
  case DOMAIN_COMPLEX: return DT_C128;
  default: call_refuse_dtype(call, dtype);
  }
}

#define AT(T, lane) ((T *)(lane).tensor->data)[(lane).start + i * (lane).step]
#define MULTIPLY_ADD(T)                                                                            \
  for (int64_t i = 0; i < count; i++) (AT(T, to) += AT(T, a) * AT(T, b))

void multiply_add(int64_t count, Lane to, Lane a, Lane b) {
  switch (to.tensor->dtype) {
  case DT_F64: MULTIPLY_ADD(double); break;
  case DT_C64: MULTIPLY_ADD(float complex); break;
  case DT_C128: MULTIPLY_ADD(double complex); break;
  default: MULTIPLY_ADD(uint64_t); break;
  }
}

#define ORDER(a, b)                                                                                \
  ((a) < (b) ? ORDER_LESS : (a) > (b) ? ORDER_GREATER : (a) == (b) ? ORDER_EQUAL : ORDER_NONE)

Order compare_numbers(DType dtype, Number a, Number b) {
  switch (domain_of(dtype)) {
  case DOMAIN_REAL: return ORDER(a.f, b.f);
  case DOMAIN_COMPLEX: return a.f == b.f ? ORDER(cimag(a.c), cimag(b.c)) : ORDER(a.f, b.f);
  case DOMAIN_STRING: return ORDER(str_compare(a.s, b.s), 0);
  default: return dtype == DT_U64 ? ORDER((uint64_t)a.i, (uint64_t)b.i) : ORDER(a.i, b.i);
  }
}
