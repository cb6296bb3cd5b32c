// The kernel of an LSTM on integers.
#include "kernels/quantized_lstm.h"

#include <math.h>

#include "runtime/tuned/tuned.h"

enum { FIRST_WEIGHTS = 3 }; // Among the operands.

// The operand whose position is the entry `name` of a product; or NULL.
static const Tensor *named_operand(Call *call, const Param *product, const char *name) {
  if (!param_entry(product, name)) return NULL;
  int64_t position = param_int(product, name);
  require(call, position >= FIRST_WEIGHTS && position < call->in_count,
          "a product's '%s' is no operand", name);
  call_weights(call, (int)position, call->in[position]->dtype);
  call_knows(call, (int)position);
  return call->in[position];
}

static const void *read_elements(Call *call, const Param *product, const char *name, DType dtype,
                                 int64_t count) {
  const Tensor *tensor = named_operand(call, product, name);
  require(call, !tensor || (tensor->dtype == dtype && tensor_count(tensor) == count),
          "a product's '%s' must have %lld elements of %s", name, (long long)count,
          dtype_name(dtype));
  return tensor ? tensor->data : NULL;
}

static Multiplier read_multiplier(Call *call, double real) {
  require(call, isfinite(real) && real >= 0, "a multiplier is negative or not finite");
  return multiplier_of(real);
}

static Ints weights_dims(Call *call, const Param *product) {
  const Tensor *weights = named_operand(call, product, "weights");
  require(call, weights && weights->shape.rank == 2, "a product's weights must be a matrix");
  return dims_of(weights);
}

static QuantizedProduct read_product(Call *call, const Param *product, int64_t rows,
                                     int64_t depth) {
  call_same_dims(call, weights_dims(call, product), INTS(rows, depth));
  return (QuantizedProduct){read_elements(call, product, "weights", DT_I8, rows * depth),
                            read_elements(call, product, "bias", DT_I32, rows),
                            read_multiplier(call, param_float(product, "multiplier"))};
}

static QuantizedGate read_gate(Call *call, const Param *gate, const QuantizedLstm *lstm) {
  const Param *peephole = param_entry(gate, "peephole"), *norm = param_entry(gate, "norm");
  double norm_multiplier = param_float(norm, "multiplier");
  require(call, !norm || param_entry(norm, "bias"), "a normalisation needs a bias");
  return (QuantizedGate){
      .input = read_product(call, param_entry(gate, "input"), lstm->cells, lstm->inputs),
      .recurrent = read_product(call, param_entry(gate, "recurrent"), lstm->cells, lstm->outputs),
      .peephole = read_elements(call, peephole, "weights", DT_I16, lstm->cells),
      .norm = read_elements(call, norm, "weights", DT_I16, lstm->cells),
      .norm_bias = read_elements(call, norm, "bias", DT_I32, lstm->cells),
      .peephole_multiplier = read_multiplier(call, param_float(peephole, "multiplier")),
      .norm_multiplier = read_multiplier(call, 4096 * norm_multiplier),
      .least_variance = (int32_t)fmin(fmax(1e4 * norm_multiplier, 1), INT32_MAX)};
}

static int read_level(const Call *call, const char *name, int most) {
  return (int)min_int(max_int(param_int(call->params, name), 0), most);
}

static QuantizedLstm read_lstm(Call *call) {
  const Param *gates = param_entry(call->params, "gates");
  const Param *projection = param_entry(call->params, "projection");
  Ints zeros = param_ints(call->params, "zeros");
  require(call, gates && gates->count >= GATES - 1 && gates->count <= GATES && zeros.count == 3,
          "an LSTM has 3 or 4 gates, and 3 zeros");
  Ints input = weights_dims(call, param_entry(gates->items, "input"));
  QuantizedLstm lstm = {
      .inputs = input.items[1],
      .cells = input.items[0],
      .outputs = projection ? weights_dims(call, projection).items[0] : input.items[0],
      .hidden_multiplier = read_multiplier(call, param_float(call->params, "hidden_multiplier")),
      .input_zero = (int8_t)zeros.items[0],
      .hidden_zero = (int8_t)zeros.items[1],
      .output_zero = (int8_t)zeros.items[2],
      .cell_integer_bits = read_level(call, "cell_integer_bits", 6),
      .cell_clip = read_level(call, "cell_clip", INT16_MAX),
      .projection_clip = read_level(call, "projection_clip", INT8_MAX)};
  if (projection) lstm.projection = read_product(call, projection, lstm.outputs, lstm.cells);
  for (int i = 0; i < gates->count; i++)
    lstm.gates[GATES - gates->count + i] = read_gate(call, &gates->items[i], &lstm);
  return lstm;
}

static bool is_time_major(const Call *call) {
  return call->in[0]->shape.rank == 3 && param_bool(call->params, "time_major");
}

static void lstm_shape(Call *call) {
  QuantizedLstm lstm = read_lstm(call);
  for (int i = 0; i < FIRST_WEIGHTS; i++) call_expect_dtype(call, i, i < 2 ? DT_I8 : DT_I16);
  Ints x = call_ranked(call, 0, call->in[0]->shape.rank == 2 ? 2 : 3);
  int64_t batch = x.items[is_time_major(call)];
  call_same_dims(
      call,
      INTS(vec_last(x), dims_product(dims_of(call->in[1])), dims_product(dims_of(call->in[2]))),
      INTS(lstm.inputs, dim_multiply(batch, lstm.outputs), dim_multiply(batch, lstm.cells)));
  call_result(call, 0, DT_I8, dims_splice(call->arena, x, x.count - 1, 1, INTS(lstm.outputs)));
  for (int i = 1; i < FIRST_WEIGHTS; i++)
    call_result(call, i, call->in[i]->dtype, dims_of(call->in[i]));
}

static void lstm_step(Call *call) {
  const QuantizedLstm *lstm = call->state;
  Ints x = dims_of(call->in[0]);
  bool time_major = is_time_major(call);
  int64_t batch = x.items[time_major], steps = x.count == 3 ? x.items[!time_major] : 1;
  for (int i = 1; i < FIRST_WEIGHTS; i++)
    memcpy(call->out[i]->data, call->in[i]->data, tensor_size(call->in[i]));
  for (int64_t sequence = 0; sequence < batch; sequence++) {
    int8_t *output = element_at(call->out[1], sequence * lstm->outputs);
    for (int64_t step = 0; step < steps; step++) {
      int64_t row = time_major ? step * batch + sequence : sequence * steps + step;
      quantized_lstm_step(lstm, element_at(call->in[0], row * lstm->inputs), output,
                          element_at(call->out[2], sequence * lstm->cells), call->scratch);
      memcpy(element_at(call->out[0], row * lstm->outputs), output, lstm->outputs);
    }
  }
}

static void plan_lstm(Call *call) {
  QuantizedLstm lstm = read_lstm(call);
  call_step(call, lstm_step, KEEP(call, lstm), (GATES + 1) * (size_t)lstm.cells * sizeof(int16_t));
}

const Kernel quantized_lstm_kernels[] = {{"exec.quantized_lstm", lstm_shape, .plan = plan_lstm},
                                         {0}};
