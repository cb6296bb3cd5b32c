// The arithmetic of the element-wise ops, one number at a time. Reductions, scatters and windows
// combine their elements with the same functions.
#pragma once

#include "runtime/reference/numbers.h"

// The `variant` of a kernel: a function for each domain that the op has a meaning in.
typedef struct {
  double (*real)(double x);
  double complex (*imaginary)(double complex x);
  int64_t (*integer)(DType dtype, int64_t x);
  bool gives_real; // Of a complex number.
} Unary;

typedef struct Combiner Combiner;

typedef struct {
  double (*real)(double x, double y);
  double complex (*imaginary)(double complex x, double complex y);
  int64_t (*integer)(const Combiner *with, int64_t x, int64_t y);
  // For the domain `other_domain`, where a function needs to know more than its operands.
  Number (*other)(const Combiner *with, Number x, Number y);
  Domain other_domain;
  double identity; // What leaves any number unchanged, for an op that reductions use.
} Binary;

// From elementwise.c, for all the rows of arithmetic.c.
void unary_shape(Call *call);
void binary_shape(Call *call);
void plan_unary(Call *call);
void plan_binary(Call *call);

// A binary op on one type.
struct Combiner {
  Call *call;
  const Binary *binary;
  DType dtype;
  Domain domain;
};

// These refuse a type that the op has no meaning for.
Combiner call_combiner(Call *call, const Binary *binary, DType dtype);
// The one that the op's `combiner` parameter names. That of a mean is the sum.
Combiner call_named_combiner(Call *call, DType dtype);

static inline Number combine(const Combiner *with, Number x, Number y) {
  const Binary *binary = with->binary;
  if (with->domain == binary->other_domain) return binary->other(with, x, y);
  if (with->domain == DOMAIN_REAL) return (Number){.f = binary->real(x.f, y.f)};
  if (with->domain == DOMAIN_INTEGER) return (Number){.i = binary->integer(with, x.i, y.i)};
  return (Number){.c = binary->imaginary(x.c, y.c)};
}

// Whether the op has `saturate` set, and is on f32; and what that does to a result.
bool call_saturates(const Call *call);
Number saturated(Number x);

Number combiner_identity(const Combiner *with);
// The mean of no integers is 0.
Number mean_of(DType dtype, Number sum, int64_t count);
