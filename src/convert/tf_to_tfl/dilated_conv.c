// Finds a dilated convolution that is written as a plain one between two moves of blocks.
//
//   %0 = "tf.SpaceToBatchND"(%x, [2, 2], %paddings)
//   %1 = "tf.Conv2D"(%0, %w) <{padding = "VALID"}>
//   %2 = "tf.BatchToSpaceND"(%1, [2, 2], %crops)
// becomes
//   %2 = "tf.Conv2D"(%x, %w) <{dilations = [1, 2, 2, 1], padding = "SAME"}>
//
// The convolution may stand between a tf.ExpandDims and a tf.Squeeze, and a tf.BiasAdd may follow
// it.
#include "convert/tf_to_tfl/patterns.h"
#include "dialects/tf/data_format.h"
#include "rewrite/greedy.h"

typedef struct {
  Op *to_batch, *expand, *conv, *squeeze, *bias;
  int unit_axis; // That `expand` adds, or 4 for none.
} Chain;

// Steps back over an op of that kind, and returns it.
static Op *step_back(Value **value, OpId id) {
  Op *op = one_use(*value) ? defined_by(*value, id) : NULL;
  if (op) *value = op_operand(op, 0);
  return op;
}

static bool find_unit_axis(Arena *arena, Chain *chain) {
  chain->unit_axis = 4;
  if (!chain->expand || !chain->squeeze) return !chain->expand && !chain->squeeze;
  Ints squeezed = op_ints(arena, chain->squeeze, "squeeze_dims");
  int64_t expanded;
  int axis;
  return value_int(op_operand(chain->expand, 1), &expanded) &&
         axis_resolve(expanded, 4, &chain->unit_axis) && squeezed.count == 1 &&
         axis_resolve(squeezed.items[0], 4, &axis) && axis == chain->unit_axis && axis > 0;
}

static bool find_chain(Arena *arena, const Op *to_space, Chain *chain) {
  Value *value = op_operand(to_space, 0);
  const Op *pad = step_back(&value, OP_TF_Pad);
  chain->bias = step_back(&value, OP_TF_BiasAdd);
  chain->squeeze = step_back(&value, OP_TF_Squeeze);
  if (!(chain->conv = step_back(&value, OP_TF_Conv2D)))
    chain->conv = step_back(&value, OP_TF_DepthwiseConv2dNative);
  chain->expand = step_back(&value, OP_TF_ExpandDims);
  chain->to_batch = step_back(&value, OP_TF_SpaceToBatchND);
  if (!chain->conv || !chain->to_batch ||
      (pad && !dense_is_all(value_dense(op_operand(pad, 1)), 0)))
    return false;
  const Op *conv = chain->conv;
  return has_dtype(value, DT_F32) && type_dim(value->type, 0) != DYNAMIC &&
         value->type->rank == result_type(to_space, 0)->rank && !tf_is_channels_first(conv) &&
         attr_is_string(op_attr(conv, "padding"), "VALID") &&
         ints_equal(op_ints(arena, conv, "strides"), INTS(1, 1, 1, 1)) &&
         ints_equal(op_ints(arena, conv, "dilations"), INTS(1, 1, 1, 1)) &&
         !(chain->bias && tf_is_channels_first(chain->bias)) && find_unit_axis(arena, chain);
}

// What is padded and not cropped again is the padding of the dilated convolution.
static bool dilated_attrs(Arena *arena, const Op *to_space, const Chain *chain, Attr *attrs) {
  Ints block, other_block, pads, crops;
  if (!value_ints(arena, op_operand(chain->to_batch, 1), &block) ||
      !value_ints(arena, op_operand(to_space, 1), &other_block) ||
      !value_ints(arena, op_operand(chain->to_batch, 2), &pads) ||
      !value_ints(arena, op_operand(to_space, 2), &crops) || !ints_equal(block, other_block) ||
      block.count > 2 || pads.count != 2 * block.count || crops.count != pads.count)
    return false;
  Ints dilations = INTS(1, 1, 1, 1), paddings = ints_filled(arena, 8, 0);
  for (int i = 0; i < block.count; i++) {
    int axis = 1 + i + (1 + i >= chain->unit_axis);
    if (axis > 2) return false;
    dilations.items[axis] = block.items[i];
    for (int side = 0; side < 2; side++) {
      int64_t pad = pads.items[2 * i + side], crop = crops.items[2 * i + side];
      if (crop < 0 || pad < crop) return false;
      paddings.items[2 * axis + side] = pad - crop;
    }
  }
  bool is_valid = true, is_same = true;
  for (int axis = 1; axis <= 2; axis++) {
    int64_t before = paddings.items[2 * axis], after = paddings.items[2 * axis + 1];
    int64_t total = dim_multiply(max_int(type_dim(operand_type(chain->conv, 1), axis - 1), 0) - 1,
                                 dilations.items[axis]);
    is_valid &= !before && !after;
    is_same &= before == total / 2 && after == total - before;
  }
  Context *context = to_space->context;
  *attrs = dict_with(chain->conv->attrs, "dilations", attr_int_array(context, dilations));
  *attrs = dict_with(*attrs, "padding",
                     attr_string(context, is_valid  ? "VALID"
                                          : is_same ? "SAME"
                                                    : "EXPLICIT"));
  if (!is_valid && !is_same)
    *attrs = dict_with(*attrs, "explicit_paddings", attr_int_array(context, paddings));
  return true;
}

static Type with_unit_axis(Arena *arena, Type type, int axis) {
  return axis == 4 ? type : type_with_dims(type, dims_splice(arena, type->dims, axis, 0, INTS(1)));
}

// A copy of `op`, if there is one, on another first operand.
static Value *redo(Builder *builder, const Op *op, Value *value, Type type) {
  if (!op) return value;
  Op *copy = builder_insert(builder, op_clone(op, NULL));
  op_set_operand(copy, 0, value);
  value_set_type(op_result(copy, 0), type);
  return op_result(copy, 0);
}

PATTERN(dilate) {
  Chain chain;
  Attr attrs;
  Type type = result_type(op, 0);
  if (!find_chain(scratch, op, &chain) || type->rank != (chain.expand ? 3 : 4) ||
      !dilated_attrs(scratch, op, &chain, &attrs))
    return false;
  if (!chain.expand && type_dim(type, -1) == DYNAMIC) return false;
  // Such a bias runs along an axis that the blocks have shortened.
  if (chain.bias && chain.unit_axis == 3 && has_static_shape(op_operand(chain.bias, 1)))
    return false;
  Value *value = op_operand(chain.to_batch, 0);
  value = redo(builder, chain.expand, value, with_unit_axis(scratch, value->type, chain.unit_axis));
  value = redo(builder, chain.conv, value, with_unit_axis(scratch, type, chain.unit_axis));
  op_set_attrs(value->op, attrs);
  value = redo(builder, chain.squeeze, value, type);
  return op_replace_with(op, redo(builder, chain.bias, value, type));
}

#include "convert/tf_to_tfl/dilated_conv.rules.inc"

static bool run(PassRun *run) {
  apply_patterns(run->op, &tfl_dilated_conv_rules);
  return true;
}

const Pass tfl_dilated_conv_pass = {
    .name = "tfl-identify-dilated-conv",
    .summary = "Merge a convolution and the moves of blocks around it into a dilated one",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
