// Gives the 8-bit convolutions and dense layers of a .tflite file to the integer kernels, with the
// padding before them and the addition after them. Other quantized ops are computed in floats.
//
//   %a = tfl.conv_2d(%x, %filter, %bias)
//   %y = tfl.add(%a, %skip)    =>    %y = exec.quantized_conv(%x, %filter, %scales, %bias, %skip)
#include "dialects/exec/fused.h"
#include "dialects/tfl/layers.h"
#include "dialects/tfl/tfl.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

static bool has_bytes(const Value *value, bool is_signed) {
  return is_uniform_quantized(value->type) && is_quantized_as(value->type, is_signed, 8);
}
static bool is_activation(const Value *value, bool is_signed) {
  return has_bytes(value, is_signed) && !is_quantized_per_axis(value->type) && is_ranked(value);
}
static double scale_of(const Value *value) { return quantization_of(value->type).scales[0]; }
static int64_t zero_of(const Value *value) { return quantization_of(value->type).zero_points[0]; }

static Attr filled_constant(const Value *value) {
  Attr stored = stored_constant(value);
  return stored && dense_count(stored) ? stored : NULL;
}

// The stored numbers that the op's fused activation lets through. False unless it is a clamp.
static bool bounds_of(const Op *op, int64_t *low, int64_t *high) {
  float least, most;
  if (!tfl_stored_activation_range(op, result_type(op, 0), &least, &most)) return false;
  *low = (int64_t)least, *high = (int64_t)most;
  return true;
}

// NULL unless the filter has one zero point, and its scales go by the output channel.
static Attr multipliers_of(Arena *arena, const Op *op) {
  Quantization filter = quantization_of(operand_type(op, 1));
  if (filter.count > 1 && filter.axis != (op->id == OP_TFL_depthwise_conv_2d ? 3 : 0)) return NULL;
  double *multipliers = NEW_ARRAY(arena, double, filter.count);
  for (int i = 0; i < filter.count; i++) {
    multipliers[i] = scale_of(op_operand(op, 0)) * filter.scales[i] / scale_of(op_result(op, 0));
    if (filter.zero_points[i] != filter.zero_points[0]) return NULL;
  }
  return attr_dense_floats(type_tensor(type_of_dtype(op->context, DT_F64), INTS(filter.count)),
                           multipliers);
}

// 0 for an op whose shapes the integer kernel does not take.
static int64_t groups_of(const Op *op, Attr filter) {
  Type x = operand_type(op, 0);
  int64_t channels = type_dim(x, -1), inputs = type_dim(filter->type, -1);
  if (op->id == OP_TFL_fully_connected)
    return filter->type->rank == 2 && channels == inputs &&
           result_type(op, 0)->rank == (op_bool(op, "keep_num_dims") ? x->rank : 2) &&
           attr_is_string(op_attr(op, "weights_format"), "DEFAULT");
  if (filter->type->rank != 4 || channels < 1) return 0;
  return op->id == OP_TFL_depthwise_conv_2d ? channels : channels / inputs;
}

// Padding with the zero point is what the kernel's own padding does.
static void absorb_padding(Arena *arena, Op *layer) {
  Op *pad = defined_by(op_operand(layer, 0), OP_TFL_pad);
  Ints amounts;
  if (!pad || !attr_is_string(op_attr(layer, "padding"), "VALID") ||
      type_element(operand_type(pad, 0)) != type_element(result_type(pad, 0)) ||
      !value_ints(arena, op_operand(pad, 1), &amounts) || !pads_only_height_and_width(amounts))
    return;
  op_set_operand(layer, 0, op_operand(pad, 0));
  op_set_attr(layer, "padding", attr_string(layer->context, "EXPLICIT"));
  op_set_attr(layer, "pads", attr_int_array(layer->context, SUBLIST(amounts, 2, 4)));
  if (op_is_unused(pad)) op_erase(pad);
}

// A dense layer that does not keep the axes of its input takes that as a matrix.
static Value *layer_input(Builder *builder, const Op *op) {
  Value *x = op_operand(op, 0);
  if (x->type->rank == result_type(op, 0)->rank) return x;
  int64_t depth = type_dim(x->type, -1);
  Type matrix = type_with_dims(x->type, INTS(type_dim(result_type(op, 0), 0), depth));
  return build(builder, OP_EXEC_reshape, VALUES(x, exec_ints(builder, INTS(-1, depth))), matrix,
               NO_ATTRS);
}

static void form_layer(Arena *arena, Op *op) {
  if (op->results.count != 1 || !is_quantized(result_type(op, 0))) return;
  Value *x = op_operand(op, 0), *weights = op_operand(op, 1), *result = op_result(op, 0);
  bool is_signed = quantization_of(result->type).is_signed;
  Attr filter = filled_constant(weights), bias = filled_constant(op_operand(op, 2));
  int64_t low, high;
  if (!is_activation(x, is_signed) || !is_activation(result, is_signed) || !filter ||
      !has_bytes(weights, is_signed) || !groups_of(op, filter) || !bounds_of(op, &low, &high) ||
      (bias ? dense_dtype(bias) != DT_I32 : operand_type(op, 2)->kind != TYPE_NONE))
    return;
  Attr multipliers = multipliers_of(arena, op);
  if (!multipliers) return;

  Context *context = op->context;
  Builder builder = builder_before(op);
  NamedAttrs attrs = ATTRS(
      {"groups", attr_i64(context, groups_of(op, filter))},
      {"depthwise", op->id == OP_TFL_depthwise_conv_2d ? attr_bool(context, true) : NULL},
      {"strides", tfl_strides(op)}, {"dilations", tfl_dilations(op)},
      {"padding", op_attr(op, "padding")},
      {"levels",
       attr_int_array(context, INTS(zero_of(x), zero_of(weights), zero_of(result), low, high))});
  Value *operands[LAYER_RESIDUAL] = {layer_input(&builder, op)};
  operands[LAYER_WEIGHTS] =
      exec_const(&builder, dense_reshape(filter, quantized_storage_type(weights->type)));
  operands[LAYER_SCALE] = exec_const(&builder, multipliers);
  operands[LAYER_BIAS] = bias ? exec_const(&builder, bias) : exec_absent(&builder, DT_I32);
  Value *layer = build(&builder, OP_EXEC_quantized_conv, (Values){operands, LAYER_RESIDUAL, 0},
                       result->type, attrs);
  op_replace_with(op, layer);
  absorb_padding(arena, layer->op);
}

static bool fuse_addition(Op *add, int side) {
  Value *own = op_operand(add, side), *residual = op_operand(add, 1 - side),
        *sum = op_result(add, 0);
  Op *layer = defined_by(own, OP_EXEC_quantized_conv);
  if (!layer || !is_uniform_quantized(own->type) || !one_use(own) || layer_residual(layer) ||
      layer->block != add->block)
    return false;
  bool is_signed = quantization_of(own->type).is_signed;
  int64_t low, high;
  if (!is_activation(residual, is_signed) || !is_activation(sum, is_signed) ||
      !can_be_residual(residual->type, own->type) || !bounds_of(add, &low, &high))
    return false;
  Context *context = add->context;
  op_set_attr(
      layer, "sum_factors",
      attr_array(context, ATTR_LIST(attr_f32(context, scale_of(own) / scale_of(sum)),
                                    attr_f32(context, scale_of(residual) / scale_of(sum)))));
  op_set_attr(layer, "sum_levels",
              attr_int_array(context, INTS(zero_of(residual), zero_of(sum), low, high)));
  op_add_operand(layer, residual);
  op_move_before(layer, add);
  value_set_type(own, sum->type);
  return op_replace_with(add, own);
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    if (op->erased) continue;
    if (op->id == OP_TFL_conv_2d || op->id == OP_TFL_depthwise_conv_2d ||
        op->id == OP_TFL_fully_connected)
      form_layer(run->scratch, op);
    else if (op->id == OP_TFL_add && !fuse_addition(op, 1))
      fuse_addition(op, 0);
  }
  return true;
}

const Pass exec_form_quantized_layers_pass = {
    .name = "exec-form-quantized-layers",
    .summary = "Give 8-bit convolutions and dense layers to the integer kernels",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
