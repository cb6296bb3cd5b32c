// Element-wise chains. The shape is cut into pieces, and each step in turn runs over a whole piece.
// An input that is dense within a piece is read where it lies; any other is gathered, and only when
// it differs from that of the piece before, as a broadcast one seldom does.
#include "kernels/chain.h"
#include "kernels/geometry.h"
#include "kernels/tuned/bytes.h"
#include "kernels/tuned/functions.h"

enum { PIECE = 512 };

// A piece has up to `chunk` indices of `axis`, and all of the later axes.
typedef struct {
  const ChainF32 *chain;
  Shape shape;
  int64_t strides[CHAIN_MAX_INPUTS][MAX_RANK];
  int axis;
  int64_t inner, chunk, chunks;
  bool is_dense[CHAIN_MAX_INPUTS];
} Blocking;

INLINE Floats v_truth(Lanes mask) { return (Floats)(mask & (Lanes)v_splat(1)); }

#define A v_load_part(a + i, count - i)
#define B v_load_part(b + i, count - i)
#define MAP(expression)                                                                            \
  for (int64_t i = 0; i < count; i += LANES) v_store_part(result + i, expression, count - i);      \
  break

static void run_step(const ChainStep *step, const float *const *values, float *result,
                     int64_t count) {
  const float *a = values[step->operands[0]], *b = values[step->operands[1]];
  const float *c = values[step->operands[2]];
  switch (step->op) {
  case CHAIN_COPY: MAP(A);
  case CHAIN_NEGATE: MAP(-A);
  case CHAIN_ABS: MAP(v_abs(A));
  case CHAIN_SIGN: MAP(v_select(v_abs(A) > 0, v_with_sign(v_splat(1), A), A));
  case CHAIN_FLOOR: MAP(v_floor(A));
  case CHAIN_CEIL: MAP(v_ceil(A));
  case CHAIN_ROUND: MAP(v_round(A));
  case CHAIN_ROUND_AWAY: MAP(v_round_away(A));
  case CHAIN_SATURATE: MAP(v_saturate(A));
  case CHAIN_SQRT: MAP(v_sqrt(A));
  case CHAIN_RSQRT: MAP(1 / v_sqrt(A));
  case CHAIN_EXP: MAP(v_exp(A));
  case CHAIN_LOG: MAP(v_log(A));
  case CHAIN_TANH: MAP(v_tanh(A));
  case CHAIN_SIGMOID: MAP(v_sigmoid(A));
  case CHAIN_ERF: MAP(v_erf(A));
  case CHAIN_ERFC: MAP(v_erfc(A));
  case CHAIN_SWISH: MAP(v_swish(A));
  case CHAIN_HARD_SIGMOID: MAP(v_hard_sigmoid(A));
  case CHAIN_HARD_SWISH: MAP(v_hard_swish(A));
  case CHAIN_GELU: MAP(v_gelu(A));
  case CHAIN_GELU_TANH: MAP(v_gelu_tanh(A));
  case CHAIN_ADD: MAP(A + B);
  case CHAIN_SUBTRACT: MAP(A - B);
  case CHAIN_MULTIPLY: MAP(A * B);
  case CHAIN_DIVIDE: MAP(A / B);
  case CHAIN_MINIMUM: MAP(v_minimum(A, B));
  case CHAIN_MAXIMUM: MAP(v_maximum(A, B));
  case CHAIN_SQUARED_DIFFERENCE: MAP((A - B) * (A - B));
  case CHAIN_EQUAL: MAP(v_truth(A == B));
  case CHAIN_NOT_EQUAL: MAP(v_truth(A != B));
  case CHAIN_LESS: MAP(v_truth(A < B));
  case CHAIN_LESS_EQUAL: MAP(v_truth(A <= B));
  case CHAIN_SELECT: MAP(v_select(A != 0, B, v_load_part(c + i, count - i)));
  default: MAP(v_splat(step->constant));
  }
}

typedef int16_t Shorts __attribute__((vector_size(LANES * sizeof(int16_t))));

static void gather_run(const ChainInput *input, int64_t offset, int64_t stride, int64_t count,
                       float *to) {
  if (stride == 0) {
    fill_floats(to, chain_element(input, offset), count);
  } else if (stride != 1) {
    for (int64_t i = 0; i < count; i++) to[i] = chain_element(input, offset + i * stride);
  } else if (input->type == CHAIN_F32) {
    copy_floats(to, (const float *)input->data + offset, count);
  } else if (input->type != CHAIN_I16) {
    dequantize(to, (const char *)input->data + offset, count, input->type == CHAIN_U8, 0);
  } else {
    for (int64_t i = 0; i < count; i += LANES) {
      Shorts x = {0};
      copy_part(&x, (const int16_t *)input->data + offset + i, 2 * (count - i), sizeof x);
      v_store_part(to + i, __builtin_convertvector(__builtin_convertvector(x, Lanes), Floats),
                   count - i);
    }
  }
}

static void store_integers(ChainOutput output, int64_t offset, const float *values, int64_t count) {
  bool is_wide = output.type == CHAIN_I16;
  float low = is_wide ? INT16_MIN : output.type == CHAIN_I8 ? INT8_MIN : 0;
  float high = is_wide ? INT16_MAX : low + UINT8_MAX;
  for (int64_t i = 0; i < count; i += LANES) {
    Floats x = v_load_part(values + i, count - i);
    Lanes whole =
        __builtin_convertvector(v_select(v_is_nan(x), v_zero(), v_clamp(x, low, high)), Lanes);
    if (is_wide) {
      Shorts narrow = __builtin_convertvector(whole, Shorts);
      copy_part((int16_t *)output.data + offset + i, &narrow, 2 * (count - i), sizeof narrow);
    } else {
      v_store_bytes((char *)output.data + offset + i, (Floats)whole, count - i);
    }
  }
}

static void gather(const Blocking *blocking, int input, int64_t offset, int64_t count, float *to) {
  const int64_t *strides = blocking->strides[input], *dims = blocking->shape.dims;
  int last = blocking->shape.rank - 1;
  int64_t run = blocking->axis == last ? count : dims[last], indices[MAX_RANK] = {0};
  for (int64_t done = 0; done < count; done += run) {
    gather_run(&blocking->chain->inputs[input], offset, strides[last], run, to + done);
    for (int axis = last - 1; axis >= blocking->axis; axis--) {
      offset += strides[axis];
      if (++indices[axis] < dims[axis]) break;
      offset -= strides[axis] * dims[axis];
      indices[axis] = 0;
    }
  }
}

static void run_pieces(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const Blocking *blocking = context;
  const ChainF32 *chain = blocking->chain;
  _Alignas(64) float buffers[CHAIN_MAX_INPUTS + CHAIN_MAX_STEPS][PIECE];
  const float *values[CHAIN_MAX_INPUTS + CHAIN_MAX_STEPS];
  int64_t gathered_offset[CHAIN_MAX_INPUTS] = {0}, gathered_count[CHAIN_MAX_INPUTS] = {0};
  int64_t constants_count = 0, length = blocking->shape.dims[blocking->axis];
  Shape outer = blocking->shape;
  outer.rank = blocking->axis;
  values[0] = NULL; // What unused operands name, in a chain without inputs.
  for (int64_t piece = start; piece < end; piece++) {
    int64_t row = piece / blocking->chunks, index = piece % blocking->chunks * blocking->chunk;
    int64_t count = min_int(blocking->chunk, length - index) * blocking->inner;
    int64_t position = (row * length + index) * blocking->inner;
    for (int i = 0; i < chain->input_count; i++) {
      const int64_t *strides = blocking->strides[i];
      int64_t offset = strided_offset(&outer, strides, row) + index * strides[blocking->axis];
      values[i] =
          blocking->is_dense[i] ? (const float *)chain->inputs[i].data + offset : buffers[i];
      if (blocking->is_dense[i] || (offset == gathered_offset[i] && count <= gathered_count[i]))
        continue;
      gather(blocking, i, offset, count, buffers[i]);
      gathered_offset[i] = offset, gathered_count[i] = count;
    }
    for (int i = 0; i < chain->step_count; i++) {
      bool is_output = chain->output.type == CHAIN_F32 && i == chain->step_count - 1;
      float *result =
          is_output ? (float *)chain->output.data + position : buffers[chain->input_count + i];
      if (chain->steps[i].op != CHAIN_CONSTANT || is_output || count > constants_count)
        run_step(&chain->steps[i], values, result, count);
      values[chain->input_count + i] = result;
    }
    constants_count = max_int(constants_count, count);
    if (chain->output.type != CHAIN_F32)
      store_integers(chain->output, position, buffers[chain->input_count + chain->step_count - 1],
                     count);
  }
}

static bool is_dense_in_piece(const Blocking *blocking, int input) {
  int64_t stride = 1;
  for (int axis = blocking->shape.rank - 1; axis >= blocking->axis;
       stride *= blocking->shape.dims[axis--])
    if (blocking->strides[input][axis] != stride && (axis > blocking->axis || blocking->chunk > 1))
      return false;
  return blocking->chain->inputs[input].type == CHAIN_F32;
}

void LEVEL(chain)(const Cpu *cpu, const ChainF32 *chain) {
  Blocking blocking; // Left unset, since small chains are called often.
  blocking.chain = chain;
  blocking.shape = chain->shape;
  int64_t *strides[CHAIN_MAX_INPUTS];
  for (int i = 0; i < chain->input_count; i++)
    strides[i] = memcpy(blocking.strides[i], chain->inputs[i].strides, sizeof blocking.strides[i]);
  merge_axes(&blocking.shape, strides, chain->input_count);

  const int64_t *dims = blocking.shape.dims;
  blocking.inner = 1;
  for (blocking.axis = blocking.shape.rank - 1;
       blocking.axis && blocking.inner * dims[blocking.axis] <= PIECE;)
    blocking.inner *= dims[blocking.axis--];
  blocking.chunk = min_int(PIECE / blocking.inner, dims[blocking.axis]);
  blocking.chunks = divide_up(dims[blocking.axis], blocking.chunk);
  for (int i = 0; i < chain->input_count; i++)
    blocking.is_dense[i] = is_dense_in_piece(&blocking, i);
  parallel_ranges(cpu->pool, shape_product(&blocking.shape, 0, blocking.axis) * blocking.chunks,
                  4 * blocking.chunk * blocking.inner * (chain->step_count + 1), run_pieces,
                  &blocking);
}
