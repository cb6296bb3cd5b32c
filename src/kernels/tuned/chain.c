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
} Plan;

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

static void gather(const Plan *plan, int input, int64_t offset, int64_t count, float *to) {
  const int64_t *strides = plan->strides[input], *dims = plan->shape.dims;
  int last = plan->shape.rank - 1;
  int64_t run = plan->axis == last ? count : dims[last], indices[MAX_RANK] = {0};
  for (int64_t done = 0; done < count; done += run) {
    gather_run(&plan->chain->inputs[input], offset, strides[last], run, to + done);
    for (int axis = last - 1; axis >= plan->axis; axis--) {
      offset += strides[axis];
      if (++indices[axis] < dims[axis]) break;
      offset -= strides[axis] * dims[axis];
      indices[axis] = 0;
    }
  }
}

static void run_pieces(void *context, int64_t start, int64_t end, int slot) {
  (void)slot;
  const Plan *plan = context;
  const ChainF32 *chain = plan->chain;
  _Alignas(64) float buffers[CHAIN_MAX_INPUTS + CHAIN_MAX_STEPS][PIECE];
  const float *values[CHAIN_MAX_INPUTS + CHAIN_MAX_STEPS];
  int64_t gathered_offset[CHAIN_MAX_INPUTS] = {0}, gathered_count[CHAIN_MAX_INPUTS] = {0};
  int64_t constants_count = 0, length = plan->shape.dims[plan->axis];
  Shape outer = plan->shape;
  outer.rank = plan->axis;
  values[0] = NULL; // What unused operands name, in a chain without inputs.
  for (int64_t piece = start; piece < end; piece++) {
    int64_t row = piece / plan->chunks, index = piece % plan->chunks * plan->chunk;
    int64_t count = min_int(plan->chunk, length - index) * plan->inner;
    int64_t position = (row * length + index) * plan->inner;
    for (int i = 0; i < chain->input_count; i++) {
      const int64_t *strides = plan->strides[i];
      int64_t offset = strided_offset(&outer, strides, row) + index * strides[plan->axis];
      values[i] = plan->is_dense[i] ? (const float *)chain->inputs[i].data + offset : buffers[i];
      if (plan->is_dense[i] || (offset == gathered_offset[i] && count <= gathered_count[i]))
        continue;
      gather(plan, i, offset, count, buffers[i]);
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

static bool is_dense_in_piece(const Plan *plan, int input) {
  int64_t stride = 1;
  for (int axis = plan->shape.rank - 1; axis >= plan->axis; stride *= plan->shape.dims[axis--])
    if (plan->strides[input][axis] != stride && (axis > plan->axis || plan->chunk > 1))
      return false;
  return plan->chain->inputs[input].type == CHAIN_F32;
}

void LEVEL(chain)(const Cpu *cpu, const ChainF32 *chain) {
  Plan plan; // Left unset, since small chains are called often.
  plan.chain = chain;
  plan.shape = chain->shape;
  int64_t *strides[CHAIN_MAX_INPUTS];
  for (int i = 0; i < chain->input_count; i++)
    strides[i] = memcpy(plan.strides[i], chain->inputs[i].strides, sizeof plan.strides[i]);
  merge_axes(&plan.shape, strides, chain->input_count);

  const int64_t *dims = plan.shape.dims;
  plan.inner = 1;
  for (plan.axis = plan.shape.rank - 1; plan.axis && plan.inner * dims[plan.axis] <= PIECE;)
    plan.inner *= dims[plan.axis--];
  plan.chunk = min_int(PIECE / plan.inner, dims[plan.axis]);
  plan.chunks = divide_up(dims[plan.axis], plan.chunk);
  for (int i = 0; i < chain->input_count; i++) plan.is_dense[i] = is_dense_in_piece(&plan, i);
  parallel_ranges(cpu->pool, shape_product(&plan.shape, 0, plan.axis) * plan.chunks,
                  4 * plan.chunk * plan.inner * (chain->step_count + 1), run_pieces, &plan);
}
