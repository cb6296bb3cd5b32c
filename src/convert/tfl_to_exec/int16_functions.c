// LiteRT computes functions of 16-bit numbers by linear interpolation in tables of a few hundred
// entries, and so can be far from the function itself: for a logarithm near 0, or for a softmax
// with many small terms. Here its result is listed for all 65,536 inputs, and the op is a gather.
#include <stdlib.h>

#include "convert/tfl_to_exec/expander.h"
#include "kernels/fixed_point.h"

enum { INPUT_COUNT = 1 << 16, SEGMENT_BITS = 7, SEGMENTS = INPUT_COUNT >> SEGMENT_BITS };

// The ends of equal segments. Each is moved by half the error at the middle of the next segment.
typedef struct {
  int16_t ends[SEGMENTS + 1];
} Polyline;

typedef float (*Function16)(float x);

static int16_t to_int16(float x) { return (int16_t)fmaxf(fminf(x, INT16_MAX), INT16_MIN); }

static Polyline polyline_of(Function16 function, float scale, int zero_point, float result_scale) {
  float first = scale * (float)(INT16_MIN - zero_point),
        last = scale * (float)(INT16_MAX - zero_point), step = (last - first) / SEGMENTS;
  float least = result_scale * INT16_MIN, most = result_scale * INT16_MAX;
  float factor = INPUT_COUNT / (most - least);
  Polyline line;
  for (int i = 0; i <= SEGMENTS; i++) {
    float x = i < SEGMENTS ? first + (float)i * step : last;
    float values[] = {function(x), function(x + step / 2), function(first + (float)(i + 1) * step)};
    for (int k = 0; k < COUNT_OF(values); k++)
      values[k] = (isfinite(values[k]) ? values[k] : values[k] < 0 ? least : most) * factor;
    float error = roundf((values[2] + roundf(values[0])) / 2) - roundf(values[1]);
    line.ends[i] = to_int16(roundf(values[0]) - (i < SEGMENTS ? roundf(error / 2) : 0));
  }
  return line;
}

static int16_t interpolate(const Polyline *line, int x) {
  const int16_t *ends = line->ends + ((x - INT16_MIN) >> SEGMENT_BITS);
  int rise = (int16_t)(ends[1] - ends[0]) * (x & ((1 << SEGMENT_BITS) - 1));
  return (int16_t)(ends[0] + ((rise + (1 << (SEGMENT_BITS - 1))) >> SEGMENT_BITS));
}

static float logarithm(float x) { return logf(fmaxf(x, 0)); }
static float inverse_root(float x) { return 1 / sqrtf(fmaxf(x, 0)); }
static float gelu(float x) { return x / 2 * erfcf(-x * (float)M_SQRT1_2); }
static float approximate_gelu(float x) {
  return x / 2 * (1 + tanhf((float)(M_2_SQRTPI * M_SQRT1_2) * (x + 0.044715F * x * x * x)));
}
static float inverse_successor(float x) { return 1 / (1 + x); }

static Function16 interpolated_function(const Op *op) {
  switch (op->id) {
  case OP_TFL_exp: return expf;
  case OP_TFL_log: return logarithm;
  case OP_TFL_rsqrt: return inverse_root;
  case OP_TFL_gelu: return op_bool(op, "approximate") ? approximate_gelu : gelu;
  default: return NULL;
  }
}

// LOGISTIC and TANH share a table of the sigmoid at 256 points, 1/24 apart. `x` is in units of
// 1 / (3 * 4096).
static int16_t sigmoid_or_tanh(bool is_tanh, const int32_t *sigmoid, int64_t x) {
  int bits = is_tanh ? 8 : 9;
  int64_t index = llabs(x) >> bits, y = is_tanh ? 0xFFFF << 8 : 0x7FFF << 10;
  if (index < 255)
    y = (sigmoid[index] << bits) +
        (llabs(x) - (index << bits)) * (sigmoid[index + 1] - sigmoid[index]);
  if (is_tanh) return (int16_t)((x < 0 ? (1 << 23) - y + 127 : y - (1 << 23) + 128) >> 8);
  return (int16_t)((x < 0 ? (1 << 25) - y + 511 : y + 512) >> 10);
}

static void list_sigmoid_or_tanh(bool is_tanh, double scale, int16_t *table) {
  // At the scales of an LSTM, it takes that layer's functions instead.
  if (scale == 0x1p-12 || (is_tanh && scale == 0x1p-11)) {
    for (int x = INT16_MIN; x <= INT16_MAX; x++)
      table[(uint16_t)x] = (is_tanh ? fixed_tanh : fixed_sigmoid)(
          (int16_t)saturate(llround(x * scale * 0x1p12), 16), 3);
    return;
  }
  int32_t sigmoid[256];
  for (int i = 0; i < COUNT_OF(sigmoid); i++)
    sigmoid[i] = (int32_t)fmin(round(65536 / (1 + exp(-i / 24.0))), UINT16_MAX);
  double factor = scale * 3 * 4096;
  int shift = 0;
  for (; factor <= INT16_MAX / 2.0 && shift <= 30; shift++) factor *= 2;
  int64_t whole = (int64_t)fmin(factor, INT32_MAX), half = INT64_C(1) << shift >> 1;
  for (int x = INT16_MIN; x <= INT16_MAX; x++)
    table[(uint16_t)x] = sigmoid_or_tanh(is_tanh, sigmoid, (x * whole + half) >> shift);
}

// `table` is in the order of the inputs' bits, taken as unsigned.
static Value *looked_up(Builder *builder, const int16_t *table, Value *x) {
  Value *entries =
      exec_const(builder, attr_dense(type_with_dims(x->type, INTS(INPUT_COUNT)), table));
  Value *indices = exec_bitcast(builder, x, DT_U16);
  return build(builder, OP_EXEC_gather, VALUES(entries, indices, exec_int(builder, 0)), x->type,
               NO_ATTRS);
}

// 1 / sums, as LiteRT has it: each sum is scaled into [1, 2), whose inverses are in a table.
static Value *inverses(Builder *builder, int16_t *table, Value *sums) {
  Polyline line = polyline_of(inverse_successor, 1.0F / UINT16_MAX, INT16_MIN, 2.0F / UINT16_MAX);
  for (int x = INT16_MIN; x <= INT16_MAX; x++) table[(uint16_t)x] = interpolate(&line, x);
  Value *bits = exec_bitcast(builder, sums, DT_I32);
  Value *exponent = EXEC(builder, and, bits, number(builder, bits, 0x7F800000));
  Value *power = exec_bitcast(builder, exponent, DT_F32);
  Value *steps = EXEC(builder, mul, EXEC(builder, div, sums, power), number(builder, sums, 0x1p16));
  steps = EXEC(builder, sub, EXEC(builder, round_away, steps), number(builder, sums, 0x1.8p16));
  steps = exec_cast(builder, exec_clamp(builder, steps, INT16_MIN, INT16_MAX), DT_I16);
  return EXEC(builder, div, as_type_of(builder, looked_up(builder, table, steps), sums), power);
}

// The table of exponentials spans [-10, 0], so a term is never below exp(-10) of the largest.
static Value *softmax(Builder *builder, int16_t *table, Value *stored, double scale) {
  Polyline line = polyline_of(expf, 10.0F / UINT16_MAX, INT16_MAX, 2.0F / UINT16_MAX);
  Multiplier multiplier = multiplier_of(scale * UINT16_MAX / 10);
  for (int distance = 0; distance <= UINT16_MAX; distance++) {
    int64_t x = (int64_t)multiply_rounding(-distance, multiplier) + INT16_MAX;
    table[(uint16_t)(distance + INT16_MIN)] = interpolate(&line, (int)saturate(x, 16));
  }
  Value *x = exec_cast(builder, stored, DT_F32);
  Value *peak = exec_reduce_keeping(builder, x, INTS(-1), "max");
  peak = EXEC(builder, add, peak, number(builder, x, INT16_MIN));
  Value *distances =
      build(builder, OP_EXEC_cast, VALUES(EXEC(builder, sub, peak, x)), stored->type, NO_ATTRS);
  Value *terms = as_type_of(builder, looked_up(builder, table, distances), x);
  Value *sums = exec_reduce_keeping(builder, terms, INTS(-1), "add");
  Value *shares = EXEC(builder, mul, terms, inverses(builder, table, sums));
  shares = exec_clamp(builder, EXEC(builder, round_away, shares), 0, INT16_MAX);
  return build(builder, OP_EXEC_cast, VALUES(shares), stored->type, NO_ATTRS);
}

static bool is_int16(Type type) {
  return type && is_quantized_as(type, true, 16) && !is_quantized_per_axis(type);
}

Value *int16_function(Builder *builder, Arena *arena, const Op *op, Stored x, Type result) {
  Function16 function = interpolated_function(op);
  if (!is_int16(x.type) || !is_int16(result) ||
      !(function || op->id == OP_TFL_softmax || op->id == OP_TFL_logistic || op->id == OP_TFL_tanh))
    return NULL;
  Quantization input = quantization_of(x.type);
  int16_t *table = NEW_ARRAY(arena, int16_t, INPUT_COUNT);
  if (op->id == OP_TFL_softmax) {
    double scale = input.scales[0] * op_float(op, "beta");
    return isfinite(scale) && scale >= 0 ? softmax(builder, table, x.value, scale) : NULL;
  }
  if (function) {
    Polyline line = polyline_of(function, (float)input.scales[0], (int)input.zero_points[0],
                                (float)quantization_of(result).scales[0]);
    for (int i = INT16_MIN; i <= INT16_MAX; i++) table[(uint16_t)i] = interpolate(&line, i);
  } else {
    list_sigmoid_or_tanh(op->id == OP_TFL_tanh, input.scales[0], table);
  }
  return looked_up(builder, table, x.value);
}
