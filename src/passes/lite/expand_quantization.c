// Spells out quantization as arithmetic. Every quantized tensor becomes one of its stored integers,
// and an op that computes on such tensors does so in floats, between a dequantize and a quantize.
//
//   %y = "tfl.tanh"(%x) : !quant.uniform<i8:f32, s:z>
//     =>    %y = cast(clamp(round("tfl.tanh"((cast(%x) - z) * s) / s) + z))
#include "dialects/func/func.h"
#include "dialects/stablehlo/stablehlo.h"
#include "dialects/tf/tf.h"
#include "dialects/tfl/meaning/meaning.h"
#include "dialects/tfl/tfl.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

typedef struct {
  Value *scale, *zero_point;
} Parameters;

// Shaped so that they broadcast along the quantized axis.
static Parameters parameters_of(Builder *builder, Arena *arena, Type type) {
  Quantization quantization = quantization_of(type);
  Ints dims = NO_INTS;
  if (quantization.axis != PER_TENSOR) {
    dims = ints_filled(arena, type->rank - quantization.axis, 1);
    dims.items[0] = quantization.count;
  }
  Type list = type_tensor(type_of_dtype(builder->context, DT_F32), dims);
  Ints zero_points = {(int64_t *)quantization.zero_points, quantization.count, 0};
  Value *scale = tf_const(builder, attr_dense_floats(list, quantization.scales));
  return (Parameters){scale, tf_const(builder, attr_dense_ints(list, zero_points))};
}

static Value *dequantize(Builder *builder, Arena *arena, Value *stored, Type type) {
  Parameters parameters = parameters_of(builder, arena, type);
  Value *x = tf_cast_elements(builder, stored, DT_F32);
  if (!dense_is_all(value_dense(parameters.zero_point), 0))
    x = tf_binary(builder, OP_TF_Sub, x, parameters.zero_point);
  return tf_binary(builder, OP_TF_Mul, x, parameters.scale);
}

// Halves round away from zero in LiteRT. Rounding takes them to even, unless they grow a little.
static const double BEYOND_HALVES = 1 + 0x1p-22;

static Value *round_away(Builder *builder, Value *x, Value *factor) {
  x = tf_binary(builder, OP_TF_Mul, x, factor);
  return build(builder, OP_TF_Round, VALUES(x), x->type, NO_ATTRS);
}

// StableHLO rounds halves to even, after it has added the zero point, and keeps to the type's
// range.
static Value *quantize(Builder *builder, Arena *arena, Value *x, Type type) {
  bool is_hlo = is_hlo_op(x->op);
  Parameters parameters = parameters_of(builder, arena, type);
  Quantization range = quantization_of(type);
  x = tf_cast_elements(builder, x, DT_F32);
  if (is_hlo) {
    x = tf_binary(builder, OP_TF_RealDiv, x, parameters.scale);
    x = tf_binary(builder, OP_TF_AddV2, x, parameters.zero_point);
    x = build(builder, OP_TF_Round, VALUES(x), x->type, NO_ATTRS);
  } else {
    double *factors = NEW_ARRAY(arena, double, range.count);
    for (int i = 0; i < range.count; i++) factors[i] = BEYOND_HALVES / (float)range.scales[i];
    x = round_away(builder, x,
                   tf_const(builder, attr_dense_floats(parameters.scale->type, factors)));
    x = tf_binary(builder, OP_TF_AddV2, x, parameters.zero_point);
    range = quantization_storage(range.is_signed, range.bits);
  }
  return tf_cast(builder, tf_clamp(builder, x, (double)range.min, (double)range.max),
                 quantized_storage_type(type));
}

// The types that values had before they became stored integers.
typedef struct {
  Arena *arena;
  PtrMap types;
} Expander;

static bool strip(Expander *expander, Values values, const Op *owner) {
  FOR_EACH(value, values) {
    if (!is_quantized(value->type)) continue;
    Quantization quantization = quantization_of(value->type);
    if (!quantization.count || quantization.axis >= max_int(value->type->rank, 0) ||
        !type_dtype(quantized_storage_type(value->type)))
      return op_error(owner, "cannot compute on %s", type_text(value->type));
    map_put(&expander->types, value, value->type);
    value_set_type(value, quantized_storage_type(value->type));
  }
  return true;
}

// The one quantized element type among the operands and results, or NULL.
static Type common_element(const Expander *expander, const Op *op) {
  Type common = NULL;
  for (int i = 0; i < op->operands.count + op->results.count; i++) {
    const Value *value =
        i < op->operands.count ? op_operand(op, i) : op_result(op, i - op->operands.count);
    Type type = map_get(&expander->types, value);
    if (type && common && common != type_element(type)) return NULL;
    if (type) common = type_element(type);
  }
  return common;
}

// Whether the op can work on the stored integers as they are.
static bool only_moves(const Expander *expander, const Op *op) {
  static const OpId movers[] = {
      OP_TFL_reshape,        OP_TFL_squeeze,       OP_TFL_expand_dims,   OP_TFL_transpose,
      OP_TFL_slice,          OP_TFL_gather,        OP_TFL_strided_slice, OP_TFL_split,
      OP_TFL_unpack,         OP_TFL_pack,          OP_TFL_shape,         OP_TFL_concatenation,
      OP_TFL_tile,           OP_TFL_reverse_v2,    OP_TFL_densify,       OP_TFL_split_v,
      OP_TFL_gather_nd,      OP_TFL_broadcast_to,  OP_TFL_padv2,         OP_TFL_mirror_pad,
      OP_TFL_depth_to_space, OP_TFL_space_to_depth};
  if (op->regions.count || op->id == OP_TFL_yield || !op_is_pure(op))
    return !op_named(op, "input_gate_bias") && !op_named(op, "aux_input");
  Type common = common_element(expander, op);
  if (!common || !tfl_is_unfused(op)) return false;
  for (int i = 0; i < COUNT_OF(movers); i++)
    if (op->id == movers[i]) return true;
  return op->id == OP_TFL_max_pool_2d && quantization_of(common).bits == 8;
}

// Padding is a real 0, which is stored as the zero point.
static void name_padding(const Expander *expander, Op *pad) {
  Type element = common_element(expander, pad);
  if (!element || is_quantized_per_axis(element)) return;
  Builder builder = builder_before(pad);
  Attr zero = attr_splat_int(type_scalar_tensor(quantized_storage_type(element)),
                             quantization_of(element).zero_points[0]);
  op_set_kind(pad, OP_TFL_padv2);
  op_add_operand(pad, tf_const(&builder, zero));
}

// LiteRT averages the stored integers, so their signs decide which way the halves go.
static bool expand_average(Expander *expander, Op *op) {
  if (op->id != OP_TFL_average_pool_2d || !common_element(expander, op) || !tfl_is_unfused(op))
    return false;
  Builder builder = builder_before(op);
  Value *x = tf_cast_elements(&builder, op_operand(op, 0), DT_F32), *result = op_result(op, 0);
  Type type = type_with_element(result->type, type_element(x->type));
  x = op_result(rule_copy(&builder, op, VALUES(x), TYPES(type), NO_ATTRS), 0);
  x = round_away(&builder, x, tf_const_scalar(&builder, type, BEYOND_HALVES));
  x = tf_cast(&builder, x, result->type);
  map_put(&expander->types, x, map_get(&expander->types, result));
  return op_replace_with(op, x);
}

static bool computes(const Expander *expander, const Op *op) {
  if (!is_hlo_op(op)) return op->info->dialect == &tfl_dialect && !only_moves(expander, op);
  return op_has_trait(op, TRAIT_PURE) && !op_has_trait(op, TRAIT_CONSTANT | TRAIT_TERMINATOR) &&
         op->id != OP_STABLEHLO_bitcast_convert;
}

static void expand(Expander *expander, Op *op) {
  Builder builder = builder_before(op);
  for (int i = 0; i < op->operands.count; i++) {
    Type type = map_get(&expander->types, op_operand(op, i));
    if (type) op_set_operand(op, i, dequantize(&builder, expander->arena, op_operand(op, i), type));
  }
  builder = builder_after(op);
  FOR_EACH(result, op->results) {
    Type type = map_get(&expander->types, result);
    if (!type) continue;
    // The users move to a stand-in first, so that the quantize itself keeps the float result.
    Value *stand_in = tf_identity(&builder, result);
    value_replace_uses_except(result, stand_in, stand_in->op);
    value_set_type(result, type_with_element(type, type_of_dtype(op->context, DT_F32)));
    Value *stored = quantize(&builder, expander->arena, result, type);
    map_put(&expander->types, stored, type);
    op_replace_with(stand_in->op, stored);
  }
  if (op->id == OP_TFL_quantize || op->id == OP_TFL_dequantize ||
      op->id == OP_STABLEHLO_uniform_quantize || op->id == OP_STABLEHLO_uniform_dequantize)
    replace_with_cast((Builder[]){builder_before(op)}, op, op_operand(op, 0));
}

static bool run_expand_quantization(PassRun *run) {
  Expander expander = {run->scratch, {.arena = run->scratch}};
  for (Op *op = run->op; op; op = walk_next(op, run->op)) {
    if (!strip(&expander, op->results, op)) return false;
    FOR_EACH(region, op->regions) {
      FOR_BLOCKS(block, region)
        if (!strip(&expander, block->args, op)) return false;
    }
  }
  if (!expander.types.used) return true;
  func_update_type(run->op);
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    if (op->id == OP_TFL_pad) name_padding(&expander, op);
    if (op->id == OP_TFL_pseudo_qconst) {
      op_set_kind(op, OP_TF_Const);
      op_set_attrs(op, attr_dict(op->context, ATTRS({"value", op_attr(op, "value")})));
    } else if (!expand_average(&expander, op) && computes(&expander, op)) {
      expand(&expander, op);
    }
  }
  return true;
}

const Pass expand_quantization_pass = {
    .name = "tfl-expand-quantization",
    .summary = "Spell out quantized ops as float arithmetic on their stored integers",
    .anchor = ON_FUNCTIONS,
    .run = run_expand_quantization,
};
