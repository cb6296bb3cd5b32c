// Moves into a layer the arithmetic that follows it: constant factors and terms for each channel,
// which is what a batch normalisation comes to, then a residual, then an activation.
//
//   %a = exec.fused_conv(%x, %w, %absent, %absent)
//   %b = exec.mul(%a, %gamma)
//   %c = exec.add(%b, %skip)
//   %y = exec.activate(%c)
//       =>    %y = exec.fused_conv(%x, %w, %gamma, %absent, %skip) {activation = ...}
#include <math.h>

#include "dialects/exec/fused.h"
#include "ir/dequantized.h"
#include "passes/common/safe_folding.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

static bool is_open_layer(const Op *op) {
  return (op_is(op, OP_EXEC_fused_conv) || op_is(op, OP_EXEC_fused_dense) ||
          op_is(op, OP_EXEC_layer_norm)) &&
         !op_has_attr(op, "activation") && has_constant_weights(op);
}

// The last axes of the layer's result, which its scale and bias span. Empty if they are unknown.
static Ints channel_dims(const Op *layer) {
  Type type = result_type(layer, 0);
  int rank = 1;
  if (layer->id == OP_EXEC_fused_dense)
    rank = operand_type(layer, LAYER_WEIGHTS)->rank - (int)op_int(layer, "depth_rank");
  if (layer->id == OP_EXEC_layer_norm && op_has_attr(layer, "ranks")) {
    Attr ranks = op_attr(layer, "ranks");
    rank = (int)(ranks->items.items[1]->integer + ranks->items.items[2]->integer);
  }
  if (rank < 1 || rank > type->rank) return NO_INTS;
  Ints dims = SUBLIST(type->dims, type->rank - rank, rank);
  int64_t count = dims_product(dims);
  return count > 0 && count <= MAX_LISTED_ELEMENTS ? dims : NO_INTS;
}

// The last axes of `type` that together have the layer's channels. Empty if there are none such.
static Ints channels_in(Type type, const Op *layer) {
  int64_t count = dims_product(channel_dims(layer));
  for (int rank = 1; rank <= type->rank && channel_dims(layer).count; rank++) {
    Ints dims = SUBLIST(type->dims, type->rank - rank, rank);
    if (dims_product(dims) == count) return dims;
  }
  return NO_INTS;
}

// The layer whose result only `value` passes on, itself or reshaped.
static Op *layer_behind(const Value *value) {
  if (one_use(value) && (defined_by(value, OP_EXEC_reshape) || defined_by(value, OP_EXEC_squeeze)))
    value = op_operand(value->op, 0);
  return one_use(value) && is_open_layer(value->op) ? value->op : NULL;
}

// The constant's number for each channel, or NULL if it varies in other ways or is not finite.
static double *per_channel(Arena *arena, Attr constant, Ints channels, Type value) {
  if (!constant || dense_dtype(constant) != DT_F32 || !channels.count ||
      constant->type->rank > value->rank)
    return NULL;
  for (int back = 1; back <= constant->type->rank; back++) {
    int64_t size = type_dim(constant->type, -back);
    if (size != 1 && (back > channels.count || size != channels.items[channels.count - back]))
      return NULL;
  }
  int64_t count = dims_product(channels);
  double *numbers = NEW_ARRAY(arena, double, count);
  for (int64_t i = 0; i < count; i++) {
    int64_t index = i;
    if (dense_count(constant) != count) {
      int64_t rest = i, stride = 1;
      index = 0;
      for (int back = 1; back <= min_int(channels.count, constant->type->rank); back++) {
        int64_t size = type_dim(constant->type, -back);
        index += rest % size * stride;
        stride *= size;
        rest /= channels.items[channels.count - back];
      }
    }
    numbers[i] = dense_float(constant, index);
    if (!isfinite(numbers[i])) return NULL;
  }
  return numbers;
}

// Multiplies the layer's constant, which is `absent` where it has none, by `numbers`, or adds
// them.
static void update(Arena *arena, Op *layer, const char *name, double absent, OpId id,
                   const double *numbers) {
  int64_t count = dims_product(channel_dims(layer));
  Attr old = layer_constant(layer, name);
  float *values = NEW_ARRAY(arena, float, count);
  for (int64_t i = 0; i < count; i++) {
    double value = old && i < dense_count(old) ? dense_float(old, i) : absent;
    values[i] = (float)(id == OP_EXEC_mul ? value * numbers[i] : value + numbers[i]);
  }
  layer_set_constant(layer, name,
                     attr_dense(type_with_dims(result_type(layer, 0), INTS(count)), values));
}

static void scale_layer(Arena *arena, Op *layer, const double *factors) {
  update(arena, layer, "scale", 1, OP_EXEC_mul, factors);
  if (layer_constant(layer, "bias")) update(arena, layer, "bias", 0, OP_EXEC_mul, factors);
}

// The layer that makes the residual of `layer`, if it can be scaled along with it.
static Op *scalable_residual(const Op *layer) {
  const Value *residual = layer_residual(layer);
  Op *other = one_use(residual) && is_open_layer(residual->op) ? residual->op : NULL;
  return other && !layer_residual(other) && ints_equal(channel_dims(other), channel_dims(layer))
             ? other
             : NULL;
}

// The scales of blocks are of f16, and have no room for another factor.
static bool has_blockwise_weights(const Op *layer) {
  StoredWeights stored;
  return stored_weights_of(value_dense(op_operand(layer, LAYER_WEIGHTS)), &stored) &&
         stored.scales && dense_dtype(stored.scales) == DT_F16;
}

static bool may_scale(const Op *layer, const double *factors) {
  if (has_blockwise_weights(layer)) return false;
  Attr bias = layer_constant(layer, "bias");
  double largest = 0;
  for (int64_t i = 0, count = dims_product(channel_dims(layer)); i < count; i++) {
    largest = fmax(largest, fabs(factors[i]));
    if (bias && i < dense_count(bias) && fabs(dense_float(bias, i) * factors[i]) > MAX_SCALED_BIAS)
      return false;
  }
  return is_safe_factor(largest);
}

static bool fuse_constant(Arena *arena, Op *op, int side, Op *layer) {
  bool scales = op->id == OP_EXEC_mul || op->id == OP_EXEC_div;
  bool inverts = op->id == OP_EXEC_sub || op->id == OP_EXEC_div;
  if ((scales && layer_residual(layer) && !scalable_residual(layer)) || (inverts && side))
    return false;
  Ints channels = channels_in(operand_type(op, side), layer);
  double *numbers =
      per_channel(arena, value_dense(op_operand(op, 1 - side)), channels, operand_type(op, side));
  if (!numbers) return false;
  for (int64_t i = 0, count = dims_product(channels); inverts && i < count; i++) {
    numbers[i] = scales ? 1 / numbers[i] : -numbers[i];
    if (!isfinite((float)numbers[i])) return false;
  }
  Op *other = scales && layer_residual(layer) ? scalable_residual(layer) : NULL;
  if ((scales && !may_scale(layer, numbers)) || (other && !may_scale(other, numbers))) return false;
  if (other) scale_layer(arena, other, numbers);
  if (scales)
    scale_layer(arena, layer, numbers);
  else
    update(arena, layer, "bias", 0, OP_EXEC_add, numbers);
  return true;
}

static bool fuse_residual(Arena *arena, Op *op, int side, Op *layer) {
  Value *residual = op_operand(op, 1 - side);
  Type type = result_type(layer, 0), seen = operand_type(op, side);
  if (op->id != OP_EXEC_add || layer->id == OP_EXEC_layer_norm || layer_residual(layer) ||
      layer->block != op->block || residual->type != seen || !channel_dims(layer).count ||
      channel_dims(layer).count == type->rank || !can_be_residual(type, type))
    return false;
  // Behind a reshape, the residual takes the layer's shape. It can be broadcast only as in a
  // squeeze.
  Op *reshape = op_operand(op, side)->op == layer ? NULL : op_operand(op, side)->op;
  if (reshape) {
    Ints rest = SUBLIST(type->dims, 1, type->rank - 1);
    bool keeps_batch = reshape->id == OP_EXEC_squeeze && op_has_attr(reshape, "axes") &&
                       can_be_residual(seen, seen) && type_dim(seen, 0) == DYNAMIC;
    if ((!type_is_static(seen) && !keeps_batch) || dims_product(rest) < 1 ||
        reshape->block != op->block)
      return false;
    Builder builder = builder_before(op);
    residual = build(&builder, OP_EXEC_reshape,
                     VALUES(residual, exec_ints(&builder, dims_concat(arena, INTS(-1), rest))),
                     type, NO_ATTRS);
  }
  op_add_operand(layer, residual);
  op_move_before(layer, op);
  if (reshape) op_move_before(reshape, op);
  return true;
}

static bool fuse(Arena *arena, Op *op, int side) {
  Op *layer = layer_behind(op_operand(op, side));
  if (!layer) return false;
  if (op->id != OP_EXEC_activate) {
    if (!fuse_constant(arena, op, side, layer) && !fuse_residual(arena, op, side, layer))
      return false;
    if (op_bool(op, "saturate") && layer->id != OP_EXEC_layer_norm)
      op_set_attr(layer, "saturate", op_attr(op, "saturate"));
    return true;
  }
  op_set_attr(layer, "activation", op_attr(op, "activation"));
  return true;
}

static bool run(PassRun *run) {
  Arena *arena = arena_create(run->scratch);
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    if (op->id != OP_EXEC_add && op->id != OP_EXEC_sub && op->id != OP_EXEC_mul &&
        op->id != OP_EXEC_div && op->id != OP_EXEC_activate)
      continue;
    // Of two layers, the later one takes the other as its residual, so that neither moves far.
    int first = op->operands.count > 1 && op_operand(op, 0)->op && op_operand(op, 1)->op &&
                op_operand(op, 0)->op->block == op_operand(op, 1)->op->block &&
                op_is_before(op_operand(op, 0)->op, op_operand(op, 1)->op);
    for (int i = 0; i < op->operands.count; i++) {
      if (operand_type(op, i ^ first) != result_type(op, 0) || !fuse(arena, op, i ^ first))
        continue;
      op_replace_with(op, op_operand(op, i ^ first));
      break;
    }
    arena_reset(arena);
  }
  return true;
}

const Pass exec_fuse_epilogues_pass = {
    .name = "exec-fuse-epilogues",
    .summary = "Move scales, biases, residuals and activations into the layers before them",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
