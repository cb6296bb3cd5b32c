// Solves banded systems by Gaussian elimination, in time linear in their order.
//
// Each row of the matrix is stored from `below` columns left of its diagonal to `above + below`
// right of it, as swapping rows can widen the band by that much.
#include <inttypes.h>
#include <math.h>

#include "base/limits.h"
#include "runtime/reference/numbers.h"

typedef struct {
  int64_t order, below, above, columns; // `columns` is of the right side.
  void *matrix;
} System;

static int64_t stored_width(const System *system) { return 2 * system->below + system->above + 1; }

static double magnitude(Complex x) { return fabs(creal(x)) + fabs(cimag(x)); }

#define Number double
#define NAME(name) name##_real
#include "runtime/reference/banded_template.h"

#define Number Complex
#define NAME(name) name##_complex
#include "runtime/reference/banded_template.h" // NOLINT(readability-duplicate-include)

static void banded_shape(Call *call) {
  Ints bands = call_min_rank(call, 0, 2), b = ints_copy(call->arena, call_min_rank(call, 1, 2));
  call_common_dtype(call, 0, 2);
  call_same_dims(call, dims_splice(call->arena, bands, bands.count - 2, 1, NO_INTS),
                 SUBLIST(b, 0, b.count - 1));
  call_result(call, 0, call_inexact_dtype(call, 0), b);
}

static void banded_solve(Call *call) {
  const Shape *shape = &call->in[0]->shape;
  int64_t count = shape->dims[shape->rank - 2], order = shape->dims[shape->rank - 1],
          above = call_int(call, 2);
  require(call, above >= 0 && above < count,
          "%" PRId64 " of %" PRId64 " diagonals cannot lie above the main one", above, count);
  if (param_bool(call->params, "adjoint")) above = count - 1 - above;
  DType dtype = dtype_is_complex(call->in[0]->dtype) ? DT_C128 : DT_F64;
  const void *bands = call_converted(call, call->in[0], dtype).data;
  Tensor right = call_zeros(call, call->in[1], dtype);
  convert_elements(&right, call->in[1]);
  System system = {order, count - 1 - above, above, vec_last(dims_of(&right)), NULL};
  system.matrix = call_buffer(call, order, stored_width(&system) * dtype_size(dtype));
  if (dtype == DT_F64)
    solve_batch_real(call, &system, bands, right.data);
  else
    solve_batch_complex(call, &system, bands, right.data);
  convert_elements(call->out[0], &right);
}

const Kernel banded_kernels[] = {
    {"exec.banded_solve", banded_shape, .run = banded_solve},
    {0},
};
