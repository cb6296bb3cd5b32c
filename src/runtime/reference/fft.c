// Discrete Fourier transforms of any length, in O(n log n).
//
// Radix-2 Cooley-Tukey in complex doubles, one axis at a time.
#include <math.h>

#include "runtime/reference/numbers.h"

// A length that is no power of two becomes a convolution of a size that is (Bluestein's method).
typedef struct {
  int64_t length, size;
  Complex *roots, *work;
  Complex *chirp, *chirp_spectrum; // NULL for a power of two.
} Transform;

static Complex unit(double turns) { return CMPLX(cos(2 * M_PI * turns), -sin(2 * M_PI * turns)); }

static void radix_two(const Transform *transform, Complex *x) {
  int64_t size = transform->size;
  for (int64_t i = 1, j = 0; i < size; i++) {
    int64_t bit = size / 2;
    for (; j & bit; bit /= 2) j ^= bit;
    j ^= bit;
    Complex kept = x[i];
    if (i < j) x[i] = x[j], x[j] = kept;
  }
  for (int64_t half = 1, step = size / 2; half < size; half *= 2, step /= 2)
    for (int64_t start = 0; start < size; start += 2 * half)
      for (int64_t k = 0; k < half; k++) {
        Complex turned = x[start + half + k] * transform->roots[k * step];
        x[start + half + k] = x[start + k] - turned;
        x[start + k] += turned;
      }
}

static Transform transform_create(Call *call, int64_t length) {
  Transform transform = {.length = length, .size = 1};
  bool is_direct = !(length & (length - 1));
  while (transform.size < (is_direct ? length : 2 * length)) transform.size *= 2;
  int64_t size = transform.size;
  transform.work = BUFFER(call, Complex, size);
  transform.roots = BUFFER(call, Complex, size / 2);
  for (int64_t k = 0; k < size / 2; k++) transform.roots[k] = unit((double)k / (double)size);
  if (is_direct) return transform;
  transform.chirp = BUFFER(call, Complex, length);
  Complex *spectrum = memset(BUFFER(call, Complex, size), 0, size * sizeof(Complex));
  for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length)) {
    transform.chirp[k] = unit((double)square / (double)(2 * length));
    spectrum[k] = spectrum[(size - k) % size] = conj(transform.chirp[k]);
  }
  radix_two(&transform, spectrum);
  transform.chirp_spectrum = spectrum;
  return transform;
}

// Forwards, on `work`.
static void transform_run(const Transform *transform) {
  Complex *x = transform->work;
  int64_t length = transform->length, size = transform->size;
  for (int64_t k = 0; transform->chirp && k < size; k++)
    x[k] = k < length ? x[k] * transform->chirp[k] : 0;
  radix_two(transform, x);
  if (!transform->chirp) return;
  for (int64_t k = 0; k < size; k++) x[k] = conj(x[k] * transform->chirp_spectrum[k]);
  radix_two(transform, x);
  for (int64_t k = 0; k < length; k++) x[k] = conj(x[k]) * transform->chirp[k] / (double)size;
}

// The lines are cut or padded to `length`. With `is_half` they hold only half of a real spectrum.
static Tensor transform_axis(Call *call, const Tensor *x, int axis, int64_t length, bool is_half) {
  bool is_inverse = param_bool(call->params, "inverse");
  Tensor result = *x;
  int64_t given = x->shape.dims[axis],
          kept = result.shape.dims[axis] = call->out[0]->shape.dims[axis];
  call_check(call, shape_from_dims(dims_of(&result), &(Shape){0}, call_error(call)));
  result = call_zeros(call, &result, DT_C128);
  Transform transform = transform_create(call, length);
  int64_t step = shape_product(&x->shape, axis + 1, x->shape.rank);
  for (int64_t line = 0; line < tensor_count(&result) / kept; line++) {
    const Complex *from = (Complex *)x->data + line / step * given * step + line % step;
    for (int64_t k = 0; k < length; k++) {
      bool is_mirrored = is_half && k > length / 2;
      int64_t source = is_mirrored ? length - k : k;
      Complex value = source < given ? from[source * step] : 0;
      transform.work[k] = is_mirrored != is_inverse ? conj(value) : value;
    }
    transform_run(&transform);
    Complex *to = (Complex *)result.data + line / step * kept * step + line % step;
    for (int64_t k = 0; k < kept; k++)
      to[k * step] = is_inverse ? conj(transform.work[k]) / (double)length : transform.work[k];
  }
  return result;
}

static void fft_shape(Call *call) {
  DType dtype = call->result_dtypes[0];
  call_wide_dtype(call, dtype);
  bool from_real = !dtype_is_complex(call_inexact_dtype(call, 0));
  Ints lengths = call_listed_dims(call, 1);
  if (lengths.count == UNRANKED) return;
  require(call, lengths.count, "a Fourier transform needs a length");
  Ints own = call_min_rank(call, 0, lengths.count);
  Ints dims = dims_splice(call->arena, own, own.count - lengths.count, lengths.count, lengths);
  if (from_real && vec_last(dims) > 0) vec_last(dims) = vec_last(dims) / 2 + 1;
  call_result(call, 0, dtype, dims);
}

static void fft(Call *call) {
  Ints lengths = call_ints(call, 1);
  int first = call->in[0]->shape.rank - lengths.count;
  bool to_real = !dtype_is_complex(call->out[0]->dtype);
  Tensor work = call_converted(call, call->in[0], DT_C128);
  for (int i = 0; i < lengths.count; i++)
    work =
        transform_axis(call, &work, first + i, lengths.items[i], to_real && i == lengths.count - 1);
  convert_elements(call->out[0], &work);
}

const Kernel fft_kernels[] = {{"exec.fft", fft_shape, .run = fft}, {0}};
