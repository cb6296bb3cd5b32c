// Spells out quantization as arithmetic. Every quantized tensor becomes one of its stored integers,
// and an op that computes on real numbers does so in floats, between a dequantize and a quantize.
// That is within a step of LiteRT's fixed-point kernels, and this file follows those that are not.
//
//   %y = "tfl.tanh"(%x) : !quant.uniform<i8:f32, s:z>
//     =>    %y = cast(clamp(round("tfl.tanh"((cast(%x) - z) * s) / s) + z))
#include "convert/tfl_to_exec/quantized.h"

#include "convert/tfl_to_exec/expander.h"
#include "dialects/func/func.h"
#include "dialects/stablehlo/stablehlo.h"
#include "dialects/tfl/layers.h"
#include "rewrite/pass.h"

// Only these ops know blocks, and only those of a constant.
static bool is_blockwise_weights(const Value *value) {
  FOR_USES(use, value) {
    const Op *op = use->op;
    bool takes_weights = op->id == OP_TFL_embedding_lookup ||
                         (op->id == OP_TFL_fully_connected && has_floats(op_operand(op, 0)));
    if ((!(takes_weights && use_index(use) == 1) && op->id != OP_TFL_dequantize) ||
        !op->results.count || !has_floats(op_result(op, 0)))
      return false;
  }
  Attr stored = stored_constant(value);
  return stored && stored->type == quantized_storage_type(value->type) && blocks_fit(value->type);
}

static bool strip(Expander *expander, Values values, const Op *owner) {
  FOR_EACH(value, values) {
    if (!is_quantized(value->type)) continue;
    Quantization quantization = quantization_of(value->type);
    bool has_scales = quantization.block_scales ? is_blockwise_weights(value) : quantization.count;
    if (!has_scales || quantization.axis >= max_int(value->type->rank, 0) ||
        !type_dtype(quantized_storage_type(value->type)))
      return op_error(owner, "cannot compute on %s", type_text(value->type));
    map_put(&expander->types, value, value->type);
    value_set_type(value, quantized_storage_type(value->type));
  }
  return true;
}

bool replace_with_stored(Expander *expander, Op *op, Value *stored) {
  Type type = map_get(&expander->types, op_result(op, 0));
  if (type) map_put(&expander->types, stored, type);
  value_set_type(stored, result_type(op, 0));
  return op_replace_with(op, stored);
}

Type with_scale(Type type, double scale, int64_t zero_point) {
  Quantization form = quantization_of(type);
  form.axis = PER_TENSOR, form.count = 1, form.scales = &scale, form.zero_points = &zero_point;
  return type_with_element(type, quantized_type(type->context, &form));
}

void dequantize_operand(Expander *expander, Op *op, int index, Stored stored) {
  if (stored.type)
    op_set_operand(op, index,
                   dequantized((Builder[]){builder_before(op)}, expander->arena, stored));
}

static void dequantize_operands(Expander *expander, Op *op) {
  for (int i = 0; i < op->operands.count; i++)
    dequantize_operand(expander, op, i, stored_of(expander, op_operand(op, i)));
}

typedef Value *Quantizer(Builder *builder, Arena *arena, Value *x, Type type);

// Makes the result a float, and hands its users what the quantizer makes of that.
static void store_result(Expander *expander, Value *result, Quantizer *quantizer) {
  Type type = map_get(&expander->types, result);
  if (!type) return;
  Builder builder = builder_after(result->op);
  // The users move to a stand-in first, so that the quantize itself keeps the float result.
  Value *stand_in = build(&builder, OP_EXEC_identity, VALUES(result), result->type, NO_ATTRS);
  value_replace_uses_except(result, stand_in, stand_in->op);
  value_set_type(result, type_with_element(type, type_of_dtype(type->context, DT_F32)));
  Value *stored = quantizer(&builder, expander->arena, result, type);
  map_put(&expander->types, stored, type);
  op_replace_with(stand_in->op, stored);
}

// Ops on real numbers.

void expand_real(Expander *expander, Op *op) {
  Quantizer *quantizer = is_hlo_op(op) ? quantized_for_hlo : quantized_for_tfl;
  if (op->id == OP_TFL_quantize && has_floats(op_operand(op, 0)))
    quantizer = quantized_with_overflow;
  dequantize_operands(expander, op);
  FOR_EACH(result, op->results) store_result(expander, result, quantizer);
  if (op->id == OP_TFL_quantize || op->id == OP_TFL_dequantize ||
      op->id == OP_STABLEHLO_uniform_quantize || op->id == OP_STABLEHLO_uniform_dequantize)
    op_replace_with(op, build((Builder[]){builder_before(op)}, OP_EXEC_cast, op->operands,
                              result_type(op, 0), NO_ATTRS));
}

// A bias is added to the integer sums, whatever scale the file gives it.
static void dequantize_bias(Expander *expander, Op *op, Type input, Type weights) {
  Value *bias = op_named(op, "bias");
  Quantization filter = quantization_of(weights);
  if (!bias || !has_integers(bias) || !has_rank(bias, 1) ||
      (filter.count > 1 && filter.count != type_dim(bias->type, 0)))
    return;
  Quantization form = quantization_storage(true, dtype_bits(type_dtype(bias->type)));
  double *scales = NEW_ARRAY(expander->arena, double, filter.count);
  for (int i = 0; i < filter.count; i++)
    scales[i] = quantization_of(input).scales[0] * filter.scales[i];
  form.expressed = filter.expressed, form.count = filter.count, form.scales = scales;
  form.axis = filter.count > 1 ? 0 : PER_TENSOR;
  form.zero_points = NEW_ARRAY(expander->arena, int64_t, filter.count);
  Type type = type_with_element(bias->type, quantized_type(op->context, &form));
  dequantize_operand(expander, op, op->operands.count - 1, (Stored){bias, type});
}

// A product, or a recurrent op.
static void expand_layer(Expander *expander, Op *op) {
  int input = op->id == OP_TFL_transpose_conv ? 2 : 0;
  Type x = stored_of(expander, op_operand(op, input)).type;
  // An LSTM may leave out its second operand.
  Type weights = stored_of(expander, op_operand(op, is_none(op_operand(op, 1)) ? 2 : 1)).type;
  if (weights && has_dtype(op_operand(op, input), DT_F32)) {
    expand_hybrid(expander, op, input);
    return;
  }
  // On 16 bits it rounds only once.
  if (op->id == OP_TFL_batch_matmul && has_dtype(op_operand(op, 0), DT_I8)) {
    expand_arithmetic(expander, op);
    return;
  }
  if (x && weights) dequantize_bias(expander, op, x, weights);
  expand_real(expander, op);
}

// Ops that ignore scales.

// Makes the op compute on its stored integers as floats, which the tuned kernels take.
static void expand_unscaled(Expander *expander, Op *op) {
  Value *result = op_result(op, 0);
  Type type = stored_of(expander, result).type;
  float low, high;
  if (!type || !tfl_stored_activation_range(op, type, &low, &high)) return;
  Builder builder = builder_before(op);
  Values operands = {0};
  FOR_EACH(operand, op->operands) {
    bool is_stored = stored_of(expander, operand).type;
    vec_push(expander->arena, &operands,
             is_stored ? exec_cast(&builder, operand, DT_F32) : operand);
  }
  Value *y;
  if (op->id == OP_TFL_resize_bilinear && quantization_of(type).is_signed) {
    y = fixed_point_resize(&builder, op, operands.items[0]);
  } else {
    Attr none = op_has_attr(op, ACTIVATION) ? attr_string(op->context, "NONE") : NULL;
    Type floats = type_with_element(type, type_of_dtype(op->context, DT_F32));
    y = op_result(rule_copy(&builder, op, operands, TYPES(floats), ATTRS({ACTIVATION, none})), 0);
  }
  if (op->id == OP_TFL_average_pool_2d || op->id == OP_TFL_resize_bilinear)
    y = EXEC(&builder, round_away, y);
  if (!tfl_is_unfused(op)) y = exec_clamp(&builder, y, low, high);
  replace_with_stored(expander, op, exec_cast(&builder, y, type_dtype(result->type)));
}

// Padding is the result's zero point.
static Value *padding_of(const Expander *expander, Builder *builder, const Op *op) {
  Value *result = op_result(op, 0);
  Type type = stored_of(expander, result).type;
  return number(builder, result, type ? (double)quantization_of(type).zero_points[0] : 0);
}

static void expand_pad(const Expander *expander, Op *op) {
  op_add_operand(op, padding_of(expander, (Builder[]){builder_before(op)}, op));
  op_set_kind(op, OP_TFL_padv2);
}

// The op pads with 0, so it gets integers that are centred. They wrap around and back.
static void expand_space_to_batch(Expander *expander, Op *op) {
  Builder builder = builder_before(op);
  Value *zero = padding_of(expander, &builder, op);
  if (dense_is_all(value_dense(zero), 0)) return;
  Values operands =
      VALUES(EXEC(&builder, sub, op_operand(op, 0), zero), op_operand(op, 1), op_operand(op, 2));
  Value *moved = op_result(rule_copy(&builder, op, operands, NO_TYPES, NO_ATTRS), 0);
  replace_with_stored(expander, op, EXEC(&builder, add, moved, zero));
}

// Only parts of uint8 are rescaled.
static void expand_concatenation(Expander *expander, Op *op) {
  Type result = stored_of(expander, op_result(op, 0)).type;
  Builder builder = builder_before(op);
  for (int i = 0; result && i < op->operands.count; i++) {
    Stored part = stored_of(expander, op_operand(op, i));
    if (!part.type || type_element(part.type) == type_element(result) ||
        !has_dtype(part.value, DT_U8))
      continue;
    op_set_operand(op, i,
                   quantized_for_tfl(&builder, expander->arena,
                                     dequantized(&builder, expander->arena, part),
                                     type_with_element(part.type, type_element(result))));
  }
}

// Each side is rounded to 1/256, except that an order on 16 bits goes by the stored integers.
static void expand_comparison(Expander *expander, Op *op) {
  Builder builder = builder_before(op);
  for (int i = 0; i < op->operands.count; i++) {
    Stored side = stored_of(expander, op_operand(op, i));
    if (!side.type ||
        (has_dtype(side.value, DT_I16) && op->id != OP_TFL_equal && op->id != OP_TFL_not_equal))
      continue;
    Quantization form = quantization_of(side.type);
    side.type = with_scale(side.type, 256 * form.scales[0], form.zero_points[0]);
    op_set_operand(op, i, EXEC(&builder, round_away, dequantized(&builder, expander->arena, side)));
  }
}

// With a scale of 1, the float kernel's epsilon has no effect.
static void expand_l2_normalization(Expander *expander, Op *op) {
  Stored x = stored_of(expander, op_operand(op, 0));
  if (x.type) x.type = with_scale(x.type, 1, quantization_of(x.type).zero_points[0]);
  dequantize_operand(expander, op, 0, x);
  expand_real(expander, op);
}

static void expand_function(Expander *expander, Op *op) {
  Builder builder = builder_before(op);
  Stored x = stored_of(expander, op_operand(op, 0));
  Value *y =
      int16_function(&builder, expander->arena, op, x, stored_of(expander, op_result(op, 0)).type);
  if (y) {
    replace_with_stored(expander, op, y);
    return;
  }
  // The logarithm of a negative number is the least result.
  if (op->id == OP_TFL_log && x.type)
    op_set_operand(op, 0,
                   exec_clamp(&builder, dequantized(&builder, expander->arena, x), 0, INFINITY));
  expand_real(expander, op);
}

static void expand_constant(Op *op) {
  Attr value = op_attr(op, "value");
  if (!attr_is(value, ATTR_DENSE) || dense_count(value) != type_element_count(result_type(op, 0)) ||
      dtype_size(dense_dtype(value)) != dtype_size(type_dtype(result_type(op, 0))))
    return;
  op_set_kind(op, OP_EXEC_const);
  op_set_attrs(op,
               attr_dict(op->context, ATTRS({"value", dense_reshape(value, result_type(op, 0))})));
}

// Any op that is not listed moves stored integers, or looks at their order, whatever their scales.
static void expand_tfl(Expander *expander, Op *op) {
  switch (op->id) {
  case OP_TFL_pseudo_qconst: expand_constant(op); break;
  case OP_TFL_add:
  case OP_TFL_sub:
  case OP_TFL_mul:
  case OP_TFL_quantize: expand_arithmetic(expander, op); break;
  case OP_TFL_div:
  case OP_TFL_squared_difference:
  case OP_TFL_abs:
  case OP_TFL_sqrt:
  case OP_TFL_elu:
  case OP_TFL_relu:
  case OP_TFL_relu6:
  case OP_TFL_relu_0_to_1:
  case OP_TFL_relu_n1_to_1:
  case OP_TFL_leaky_relu:
  case OP_TFL_prelu:
  case OP_TFL_hard_swish:
  case OP_TFL_log_softmax:
  case OP_TFL_mean:
  case OP_TFL_sum:
  case OP_TFL_reduce_prod:
  case OP_TFL_basic_lstm:
  case OP_TFL_dequantize: expand_real(expander, op); break;
  case OP_TFL_exp:
  case OP_TFL_log:
  case OP_TFL_rsqrt:
  case OP_TFL_gelu:
  case OP_TFL_logistic:
  case OP_TFL_tanh:
  case OP_TFL_softmax: expand_function(expander, op); break;
  case OP_TFL_fully_connected:
  case OP_TFL_batch_matmul:
  case OP_TFL_conv_2d:
  case OP_TFL_depthwise_conv_2d:
  case OP_TFL_transpose_conv:
  case OP_TFL_lstm:
  case OP_TFL_unidirectional_sequence_lstm:
  case OP_TFL_bidirectional_sequence_lstm:
  case OP_TFL_rnn:
  case OP_TFL_unidirectional_sequence_rnn:
  case OP_TFL_bidirectional_sequence_rnn:
  case OP_TFL_svdf: expand_layer(expander, op); break;
  case OP_TFL_embedding_lookup: expand_lookup(expander, op); break;
  case OP_TFL_custom: expand_custom(expander, op); break;
  case OP_TFL_equal:
  case OP_TFL_not_equal:
  case OP_TFL_less:
  case OP_TFL_less_equal:
  case OP_TFL_greater:
  case OP_TFL_greater_equal: expand_comparison(expander, op); break;
  case OP_TFL_max_pool_2d: // Bytes have a kernel of their own.
    if (tfl_is_unfused(op) && dtype_size(type_dtype(operand_type(op, 0))) == 1) break;
    // Falls through.
  case OP_TFL_average_pool_2d:
  case OP_TFL_resize_bilinear:
  case OP_TFL_select:
  case OP_TFL_select_v2:
  case OP_TFL_maximum:
  case OP_TFL_minimum:
  case OP_TFL_reduce_max:
  case OP_TFL_reduce_min: expand_unscaled(expander, op); break;
  case OP_TFL_l2_normalization: expand_l2_normalization(expander, op); break;
  case OP_TFL_concatenation: expand_concatenation(expander, op); break;
  case OP_TFL_pad: expand_pad(expander, op); break;
  case OP_TFL_space_to_batch_nd: expand_space_to_batch(expander, op); break;
  default: break;
  }
}

static bool was_quantized(const Expander *expander, const Op *op) {
  FOR_EACH(operand, op->operands)
    if (map_has(&expander->types, operand)) return true;
  FOR_EACH(result, op->results)
    if (map_has(&expander->types, result)) return true;
  return false;
}

static bool is_hlo_arithmetic(const Op *op) {
  return is_hlo_op(op) && op_has_trait(op, TRAIT_PURE) &&
         !op_has_trait(op, TRAIT_CONSTANT | TRAIT_TERMINATOR) &&
         op->id != OP_STABLEHLO_bitcast_convert;
}

bool expand_quantization(Op *func, Arena *arena) {
  Expander expander = {arena, {.arena = arena}};
  for (Op *op = func; op; op = walk_next(op, func)) {
    if (!strip(&expander, op->results, op)) return false;
    FOR_EACH(region, op->regions) {
      FOR_BLOCKS(block, region)
        if (!strip(&expander, block->args, op)) return false;
    }
  }
  if (!expander.types.used) return true;
  func_update_type(func);
  FOR_EACH(op, ops_preorder(arena, func)) {
    if (!was_quantized(&expander, op)) continue;
    if (is_hlo_arithmetic(op))
      expand_real(&expander, op);
    else
      expand_tfl(&expander, op);
  }
  return true;
}

static bool run(PassRun *run) { return expand_quantization(run->op, run->scratch); }

const Pass expand_quantization_pass = {
    .name = "tfl-expand-quantization",
    .summary = "Spell out quantized ops as arithmetic on their stored integers",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
