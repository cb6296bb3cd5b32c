// Tuned Fourier transforms, one axis after another. A real operand has its last axis done first,
// and a real result its last axis last.
#include "kernels/fft.h"

#include "runtime/kernel.h"

typedef Vec(Fourier) Passes;

static void fft_step(Call *call) {
  const Passes *passes = call->state;
  const void *input = call->in[0]->data;
  for (int i = 0; i < passes->count; i++) {
    Fourier fourier = passes->items[i];
    fourier.input = input;
    input = fourier.output = i == passes->count - 1
                                 ? call->out[0]->data
                                 : call_buffer(call, fourier.outer * fourier.kept * fourier.inner,
                                               2 * dtype_size(fourier.real_dtype));
    TUNED(call->cpu, fourier)(call->cpu, &fourier, call->scratch);
  }
}

static void plan_fft(Call *call) {
  const Tensor *x = call->in[0], *result = call->out[0];
  DType real = dtype_real_part(x->dtype);
  bool from_real = x->dtype == real, to_real = !dtype_is_complex(result->dtype);
  bool is_inverse = param_bool(call->params, "inverse");
  if ((real != DT_F32 && real != DT_F64) || dtype_real_part(result->dtype) != real ||
      !tensor_count(x) || (from_real && (to_real || is_inverse)) || (to_real && !is_inverse))
    return;
  Ints lengths = call_ints(call, 1);
  Shape shape = x->shape;
  Passes passes = {0};
  size_t scratch_size = 0;
  for (int i = 0; i < lengths.count; i++) {
    int which = to_real ? i : lengths.count - 1 - i, axis = shape.rank - lengths.count + which;
    bool is_last = axis == shape.rank - 1;
    Fourier fourier = {real,
                       shape_product(&shape, 0, axis),
                       shape_product(&shape, axis + 1, shape.rank),
                       shape.dims[axis],
                       lengths.items[which],
                       result->shape.dims[axis],
                       from_real && is_last,
                       to_real && is_last,
                       .is_inverse = is_inverse};
    shape.dims[axis] = fourier.kept;
    call_check(call, shape_from_dims(shape_dims(&shape), &(Shape){0}, call_error(call)));
    fourier.tables = TUNED(call->cpu, fourier_tables)(call->arena, &fourier);
    scratch_size = max_int((int64_t)scratch_size,
                           (int64_t)TUNED(call->cpu, fourier_scratch)(call->cpu, &fourier));
    vec_push(call->arena, &passes, fourier);
  }
  call_step(call, fft_step, KEEP(call, passes), scratch_size);
}

const Kernel tuned_fft_kernels[] = {{"exec.fft", .plan = plan_fft}, {0}};
