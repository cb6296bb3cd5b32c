// Elements of any type, widened so that each piece of arithmetic is written once for each domain.
#pragma once

#include <complex.h>

#include "runtime/kernel.h"

#ifndef CMPLX // glibc defines it only for GCC.
#define CMPLX(real, imaginary) __builtin_complex((double)(real), (double)(imaginary))
#endif

typedef double complex Complex;

typedef enum { DOMAIN_NONE, DOMAIN_INTEGER, DOMAIN_REAL, DOMAIN_COMPLEX, DOMAIN_STRING } Domain;

// Bool counts as an integer.
Domain domain_of(DType dtype);

typedef union {
  int64_t i; // A uint64 keeps its bits.
  double f;
  double complex c;
  Str s;
} Number;

// Kernels work through long rows in blocks of this many.
enum { BLOCK = 128 };

// The elements at `start`, `start + step`, and so on.
void load_numbers(const Tensor *tensor, int64_t start, int64_t step, int64_t count,
                  Number *numbers);
// Rounds or wraps them to the tensor's type.
void store_numbers(Tensor *tensor, int64_t start, int64_t count, const Number *numbers);
static inline Number load_number(const Tensor *tensor, int64_t index) {
  Number number;
  load_numbers(tensor, index, 1, 1, &number);
  return number;
}
static inline void store_number(Tensor *tensor, int64_t index, Number number) {
  store_numbers(tensor, index, 1, &number);
}
// What storing the number as that type would leave of it.
Number number_rounded(DType dtype, Number number);
// All the elements, in a buffer of the call.
Number *call_numbers(Call *call, const Tensor *tensor);
Number number_of(DType dtype, double value);
bool number_is_zero(DType dtype, Number number);

// Between any two numeric types, for tensors of as many elements.
void convert_elements(Tensor *to, const Tensor *from);
// A copy of another type, in a buffer of the call; or `tensor` itself if it is of that type.
Tensor call_converted(Call *call, const Tensor *tensor, DType dtype);
// Zeros of another type in the shape of `like`, in a buffer of the call.
Tensor call_zeros(Call *call, const Tensor *like, DType dtype);
// The operand must hold numbers or strings.
Domain call_domain(Call *call, int operand);
// The operand's type, which must be a float; or a float or a complex one.
DType call_real_dtype(Call *call, int operand);
DType call_inexact_dtype(Call *call, int operand);

// The widest type of a numeric domain: i64, f64 or c128. It refuses any other type.
DType call_wide_dtype(Call *call, DType dtype);
// to[i] += a[i] * b[i] on arrays of a wide type or of c64, each with its own start and step.
typedef struct {
  const Tensor *tensor;
  int64_t start, step;
} Lane;
void multiply_add(int64_t count, Lane to, Lane a, Lane b);

// Complex numbers are ordered by their real parts first.
typedef enum { ORDER_LESS = 1, ORDER_EQUAL = 2, ORDER_GREATER = 4, ORDER_NONE = 8 } Order;
Order compare_numbers(DType dtype, Number a, Number b);
