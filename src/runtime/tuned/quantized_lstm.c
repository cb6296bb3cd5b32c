// The kernel of an LSTM on integers.
#include "kernels/quantized_lstm.h"

#include <math.h>

#include "runtime/tuned/tuned.h"

static Attr entry(Attr dict, const char *name) {
  return attr_is(dict, ATTR_DICT) ? dict_get(dict, name) : NULL;
}

static bool read_multiplier(Attr attr, double factor, Multiplier *multiplier) {
  if (!attr_is(attr, ATTR_FLOAT) || !isfinite(attr->real * factor) || attr->real < 0) return false;
  *multiplier = multiplier_of(attr->real * factor);
  return true;
}

static bool read_product(Call *call, Attr dict, int64_t rows, int64_t depth,
                         QuantizedProduct *product) {
  Tensor weights, bias;
  if (!read_constant(call, entry(dict, "weights"), DT_I8, dim_multiply(rows, depth), &weights) ||
      !weights.data || !read_constant(call, entry(dict, "bias"), DT_I32, rows, &bias))
    return false;
  *product = (QuantizedProduct){weights.data, bias.data, {0}};
  return read_multiplier(entry(dict, "multiplier"), 1, &product->multiplier);
}

static bool read_gate(Call *call, Attr dict, const QuantizedLstm *lstm, QuantizedGate *gate) {
  Attr peephole = entry(dict, "peephole"), norm = entry(dict, "norm");
  Tensor peeks, scales, bias;
  if (!read_product(call, entry(dict, "input"), lstm->cells, lstm->inputs, &gate->input) ||
      !read_product(call, entry(dict, "recurrent"), lstm->cells, lstm->outputs, &gate->recurrent) ||
      !read_constant(call, entry(peephole, "weights"), DT_I16, lstm->cells, &peeks) ||
      !read_constant(call, entry(norm, "weights"), DT_I16, lstm->cells, &scales) ||
      !read_constant(call, entry(norm, "bias"), DT_I32, lstm->cells, &bias))
    return false;
  gate->peephole = peeks.data, gate->norm = scales.data, gate->norm_bias = bias.data;
  if (peephole && !read_multiplier(entry(peephole, "multiplier"), 1, &gate->peephole_multiplier))
    return false;
  if (!norm) return true;
  Attr multiplier = entry(norm, "multiplier");
  if (!bias.data || !read_multiplier(multiplier, 4096, &gate->norm_multiplier)) return false;
  gate->least_variance = (int32_t)fmin(fmax(1e4 * multiplier->real, 1), INT32_MAX);
  return true;
}

static int64_t weights_dim(Attr gate, const char *product, int axis) {
  Attr weights = entry(entry(gate, product), "weights");
  return attr_is(weights, ATTR_DENSE) && weights->type->rank == 2 ? type_dim(weights->type, axis)
                                                                  : 0;
}

static int read_level(const Op *op, const char *name, int most) {
  return (int)min_int(max_int(op_int(op, name), 0), most);
}

const void *prepare_quantized_lstm(Call *call) {
  const Op *op = call->op;
  Attrs gates = op_attr(op, "gates")->items;
  Ints zeros = op_ints(call->arena, op, "zeros");
  if (gates.count < GATES - 1 || gates.count > GATES || zeros.count != 3) return NULL;
  QuantizedLstm lstm = {.inputs = weights_dim(gates.items[0], "input", 1),
                        .cells = weights_dim(gates.items[0], "input", 0),
                        .outputs = weights_dim(gates.items[0], "recurrent", 1),
                        .input_zero = (int8_t)zeros.items[0],
                        .hidden_zero = (int8_t)zeros.items[1],
                        .output_zero = (int8_t)zeros.items[2],
                        .cell_integer_bits = read_level(op, "cell_integer_bits", 6),
                        .cell_clip = read_level(op, "cell_clip", INT16_MAX),
                        .projection_clip = read_level(op, "projection_clip", INT8_MAX)};
  Attr projection = op_attr(op, "projection");
  bool fits =
      lstm.inputs && lstm.cells && lstm.outputs &&
      read_multiplier(op_attr(op, "hidden_multiplier"), 1, &lstm.hidden_multiplier) &&
      (projection ? read_product(call, projection, lstm.outputs, lstm.cells, &lstm.projection)
                  : lstm.outputs == lstm.cells);
  for (int i = 0; fits && i < gates.count; i++)
    fits = read_gate(call, gates.items[i], &lstm, &lstm.gates[GATES - gates.count + i]);
  return fits ? KEEP(call, lstm) : NULL;
}

void fused_quantized_lstm(Call *call) {
  const QuantizedLstm *lstm = call->prepared;
  require(call, lstm, "the op's attributes are malformed");
  for (int i = 0; i < 3; i++)
    if (call->in[i]->dtype != (i < 2 ? DT_I8 : DT_I16)) call_refuse_dtype(call, call->in[i]->dtype);
  Ints x = dims_of(call->in[0]->shape.rank == 2 ? call->in[0] : call_ranked(call, 0, 3));
  bool time_major = x.count == 3 && op_bool(call->op, "time_major");
  int64_t batch = x.items[time_major], steps = x.count == 3 ? x.items[!time_major] : 1;
  call_same_dims(
      call, INTS(vec_last(x), tensor_count(call->in[1]), tensor_count(call->in[2])),
      INTS(lstm->inputs, dim_multiply(batch, lstm->outputs), dim_multiply(batch, lstm->cells)));
  for (int i = 1; i < 3; i++)
    call_give(call, i, call->in[i]->dtype, dims_of(call->in[i]), call->in[i]->data);
  Ints dims = dims_splice(call->arena, x, x.count - 1, 1, INTS(lstm->outputs));
  if (!call_result(call, 0, DT_I8, dims)) return;

  int16_t *scratch = BUFFER(call, int16_t, (GATES + 1) * lstm->cells);
  for (int64_t sequence = 0; sequence < batch; sequence++) {
    int8_t *output = element_at(call->out[1], sequence * lstm->outputs);
    for (int64_t step = 0; step < steps; step++) {
      int64_t row = time_major ? step * batch + sequence : sequence * steps + step;
      quantized_lstm_step(lstm, element_at(call->in[0], row * lstm->inputs), output,
                          element_at(call->out[2], sequence * lstm->cells), scratch);
      memcpy(element_at(call->out[0], row * lstm->outputs), output, lstm->outputs);
    }
  }
}
