// Quantizes a copy of the model, with each layer as wide as is asked.
#include "driver/quantize/quantizer.h"
#include "driver/quantize/ranges.h"
#include "formats/tflite/tflite.h"
#include "rewrite/pipeline.h"

#define TAKE_UP_MARKS "tfl-quantize{exact}, tfl-post-quantize{exact emit-quant-adaptor-ops}"

static void set_constant_operand(Op *layer, int index, Attr constant) {
  Builder builder = builder_before(layer);
  op_set_operand(layer, index, arith_constant(&builder, constant));
}

static Type jittered(Arena *arena, Type type, uint64_t seed) {
  static const double CHANGE = 0x1p-12;
  Quantization form = quantization_of(type);
  double *scales = NEW_ARRAY(arena, double, form.count);
  for (int i = 0; i < form.count; i++)
    scales[i] = form.scales[i] * (hash_combine(seed, (uint64_t)i) >> 63 ? 1 + CHANGE : 1 - CHANGE);
  form.scales = scales;
  return type_with_element(type, quantized_type(type->context, &form));
}

static void use_stored_weights(Op *layer, const LayerPlan *plan, Type type) {
  Builder builder = builder_before(layer);
  Value *stored = build_stored_constant(&builder, plan->stored, type);
  op_set_operand(layer, plan->weights_index, build_dequantize(&builder, stored));
  if (plan->bias) set_constant_operand(layer, layer_of(layer)->bias, plan->bias);
}

static void use_float_weights(Op *layer, const LayerPlan *plan, const Op *original) {
  FOR_EACH(index, INTS(plan->weights_index, plan->bias ? layer_of(layer)->bias : -1))
    if (index >= 0 && value_dense(op_operand(original, (int)index)))
      set_constant_operand(layer, (int)index, value_dense(op_operand(original, (int)index)));
}

// They are to be integers even beside a layer that stays in float.
static void keep_marks_of_ports(Arena *arena, Op *module, const trestle_options *options) {
  FOR_EACH(signature, distinct_signatures(arena, module)) {
    FOR_EACH(arg, func_body(signature.func)->args)
      if (has_integer_ports(options, false) && sole_quantizer(arg))
        op_set_attr(sole_quantizer(arg), VOLATILE, NULL);
    FOR_EACH(result, func_return(signature.func)->operands)
      if (has_integer_ports(options, true) && stored_source(result) && stored_source(result)->op)
        op_set_attr(stored_source(result)->op, VOLATILE, NULL);
  }
}

// The type of 16 bits for a value of the quantizer's module, or NULL if it has no range.
static Type wide_type(const Quantizer *quantizer, const PtrMap *positions, const Value *value) {
  int64_t position = map_get_index(positions, value);
  if (position < 0 || !quantizer->calibration->distributions[position].count) return NULL;
  Range range = with_headroom(quantizer->seen_ranges[position]);
  return activation_type(value->type->context,
                         &(Scheme){.is_signed = true, .bits = 16, .exact = true}, PER_TENSOR,
                         &range, 1);
}

// The marks on its operands are the layer's own, as their other users have 8 bits.
static void mark_operand(Op *layer, int index, Type element) {
  Builder builder = builder_before(layer);
  Value *marked = quantize_and_back(&builder, op_operand(layer, index), element);
  op_set_attr(stored_source(marked)->op, VOLATILE, attr_unit(layer->context));
  op_set_operand(layer, index, marked);
}

static void mark_in_16_bits(const Quantizer *quantizer, const PtrMap *positions, int index,
                            Op *layer) {
  const Op *original = quantizer->layers.items[index];
  const Layer *roles = layer_of(layer);
  Type input = wide_type(quantizer, positions, op_operand(original, roles->input)),
       result = wide_type(quantizer, positions, op_result(original, 0));
  // A product of two activations takes both in 16 bits.
  bool has_weights = quantizer->plans[index].stored;
  Type weights = has_weights
                     ? type_element(stored_source(op_operand(layer, roles->weights))->type)
                     : wide_type(quantizer, positions, op_operand(original, roles->weights));
  Type bias = input && weights ? type_for_bias(input, weights, 1, 1, 64) : NULL;
  if (!bias || !result) return;
  mark_operand(layer, roles->input, input);
  if (!has_weights) mark_operand(layer, roles->weights, weights);
  if (roles->bias >= 0 && !is_none(op_operand(layer, roles->bias)))
    mark_operand(layer, roles->bias, bias);
  mark_value(op_result(layer, 0), result, true);
  set_keeps_float(layer, false);
}

// Comes after the layers of 8 bits have taken up their marks, and the other marks are gone.
static bool quantize_to_16_bits(const Quantizer *quantizer, const ModelCopy *copy,
                                const Width *widths) {
  PtrMap positions = positions_of(copy->arena, activations_of(copy->arena, quantizer->module));
  bool has_marks = false;
  for (int i = 0; i < copy->layers.count; i++) {
    Op *layer = copy->layers.items[i];
    if (layer->erased) continue;
    set_keeps_float(layer, true);
    if (widths[i] != WIDE_INTEGERS) continue;
    mark_in_16_bits(quantizer, &positions, i, layer);
    has_marks = true;
  }
  return !has_marks || run_passes(copy->module, TAKE_UP_MARKS);
}

static bool quantize_activations(const Quantizer *quantizer, const ModelCopy *copy,
                                 const Width *widths) {
  const trestle_options *options = quantizer->calibration->options;
  if (!mark_activations(quantizer, copy)) return false;
  keep_marks_of_ports(copy->arena, copy->module, options);
  return run_passes(copy->module, TAKE_UP_MARKS) && quantize_to_16_bits(quantizer, copy, widths) &&
         (quantizer->is_for_microcontrollers || run_passes(copy->module, "tfl-narrow-biases"));
}

static void keep_float_from(const ModelCopy *copy, const Width *widths, Width narrowest) {
  for (int i = 0; i < copy->layers.count; i++)
    if (!copy->layers.items[i]->erased)
      set_keeps_float(copy->layers.items[i], widths[i] >= narrowest);
}

// The layers that compute in float still get small weights, if they have many.
static bool quantize_weights(const Quantizer *quantizer, const ModelCopy *copy,
                             const Width *widths) {
  bool for_micro = quantizer->is_for_microcontrollers;
  for (int i = 0; i < copy->layers.count; i++) {
    Op *layer = copy->layers.items[i];
    const Op *original = quantizer->layers.items[i];
    const LayerPlan *plan = &quantizer->plans[i];
    if (!layer->erased && plan->stored && is_real(op_result(layer, 0)) &&
        (for_micro || weight_count(original) < MIN_QUANTIZED_WEIGHTS))
      use_float_weights(layer, plan, original);
  }
  keep_float_from(copy, widths, ALL_FLOAT);
  if (!run_passes(copy->module, format(copy->arena,
                                       "tfl-prepare-quantize-dynamic-range{exact "
                                       "enable-dynamic-range-per-channel-quantization=%d}",
                                       !for_micro)))
    return false;
  keep_float_from(copy, widths, for_micro ? NARROW : WIDE_ACTIVATIONS);
  // A lookup rounds no activations, and so always takes its table as it is stored.
  FOR_EACH(layer, copy->layers)
    if (!for_micro && !layer->erased && layer->id == OP_TFL_embedding_lookup)
      set_keeps_float(layer, false);
  return run_passes(copy->module, "tfl-quantize{exact enable-dynamic-range-quantization}");
}

static bool has_blocks(const Op *layer) {
  return layer->operands.count > 1 && is_blockwise_quantized(operand_type(layer, 1));
}

static bool quantize_layers(const Quantizer *quantizer, const ModelCopy *copy, const Width *widths,
                            int jitter) {
  if (is_mode(quantizer->calibration->options, "float16"))
    return run_passes(copy->module,
                      "tfl-prepare-quantize-dynamic-range{exact enable-float16-quantization}");
  for (int i = 0; i < copy->layers.count; i++) {
    const LayerPlan *plan = &quantizer->plans[i];
    if (widths[i] == ALL_FLOAT || !plan->stored || has_blocks(copy->layers.items[i])) continue;
    uint64_t seed = hash_combine(hash_combine(0, (uint64_t)jitter), (uint64_t)i);
    use_stored_weights(copy->layers.items[i], plan,
                       jitter ? jittered(copy->arena, plan->stored_type, seed) : plan->stored_type);
  }
  return (!quantizer->ranges || quantize_activations(quantizer, copy, widths)) &&
         quantize_weights(quantizer, copy, widths);
}

static Precision precision_of(const Op *layer, const trestle_options *options) {
  if (layer->erased || has_blocks(layer)) return AS_MODE;
  bool takes_integers = false, has_stored_weights = false;
  FOR_EACH(operand, layer->operands) {
    takes_integers |= is_uniform_quantized(operand->type);
    const Op *restorer = defined_by(operand, OP_TFL_dequantize);
    has_stored_weights |= restorer && stored_constant(op_operand(restorer, 0));
  }
  if (takes_integers && has_integer_activations(options) && !is_real(op_result(layer, 0)))
    return layer_of(layer) && is_mode(options, "int8") &&
                   is_quantized_as(result_type(layer, 0), true, 16)
               ? INT16_ACTIVATIONS
               : AS_MODE;
  if (takes_integers && is_mode(options, "int4")) return INT8_WEIGHTS;
  if (takes_integers) return has_integer_activations(options) ? HYBRID : AS_MODE;
  if (has_stored_weights) return is_mode(options, "float16") ? AS_MODE : WEIGHTS_ONLY;
  return UNQUANTIZED;
}

static bool has_float_port(Arena *arena, Op *module, const trestle_options *options,
                           bool of_outputs) {
  if (!has_integer_ports(options, of_outputs)) return false;
  FOR_EACH(signature, module_signatures(arena, module)) {
    FOR_EACH(port, of_outputs ? signature.outputs : signature.inputs)
      if (type_dtype(port.type) == DT_F32)
        return !op_report(signature.func, SEVERITY_ERROR,
                          "'%s' cannot be %s, since it has no range: it is unused, or the samples "
                          "give it no finite one",
                          port.name, port_type(options, of_outputs));
  }
  return false;
}

static bool write_in_memory(Arena *arena, Op *module, Str *content) {
  ByteSink out = {.buffer = {.arena = arena}};
  if (!write_tflite(module, &out)) return false;
  *content = buffer_str(&out.buffer);
  return true;
}

static bool write_variant(Arena *arena, const ModelCopy *copy, const trestle_options *options,
                          Variant *variant) {
  Op *module = copy->module;
  if (!run_passes(module, "cse, tfl-split-merged-operands, tfl-copy-shared-operands,"
                          "tfl-copy-dynamic-outputs, tfl-copy-moved-state") ||
      !write_in_memory(arena, module, &variant->with_float_ports))
    return false;
  variant->content = variant->with_float_ports;
  if (!integer_io_type(options)) return true;
  const char *pass = format(copy->arena, "tfl-modify-io-nodes{test-io-types=%s,%s}",
                            port_type(options, false), port_type(options, true));
  return run_passes(module, pass) && !has_float_port(copy->arena, module, options, false) &&
         !has_float_port(copy->arena, module, options, true) &&
         write_in_memory(arena, module, &variant->content);
}

bool make_variant(const Quantizer *quantizer, Arena *arena, const Width *asked, int jitter,
                  Variant *variant) {
  const trestle_options *options = quantizer->calibration->options;
  Width *widths = NEW_ARRAY(arena, Width, quantizer->layers.count);
  for (int i = 0; i < quantizer->layers.count; i++) widths[i] = asked[quantizer->leaders[i]];
  ModelCopy copy = copy_model(quantizer, arena_create(arena), widths);
  if (!quantize_layers(quantizer, &copy, widths, jitter)) return false;
  *variant = (Variant){.precisions = NEW_ARRAY(arena, Precision, copy.layers.count)};
  for (int i = 0; i < copy.layers.count; i++)
    variant->precisions[i] = precision_of(copy.layers.items[i], options);
  if (!write_variant(arena, &copy, options, variant)) return false;
  FOR_NESTED_OPS(op, copy.module)
    variant->op_count += op->info->dialect == &tfl_dialect && op->operands.count &&
                         !op_has_trait(op, TRAIT_TERMINATOR);
  arena_destroy(copy.arena);
  return true;
}
