// Lowers the builtins that are layers of neural networks.
#include "convert/tfl_to_exec/patterns.h"
#include "dialects/exec/fused.h"
#include "ir/dequantized.h"

// The sums of a layer, with its bias and its activation. Adding -0 changes nothing but saturates.
static Value *finished(Builder *builder, const Op *op, Value *sums) {
  Value *bias = op_named(op, "bias");
  if (is_none(bias)) bias = number(builder, sums, -0.0);
  return fused_activation(builder, op,
                          build(builder, OP_EXEC_add, VALUES(sums, bias), result_type(op, 0),
                                ATTRS({"saturate", saturation(sums)})));
}

// Along the spatial axes. Only a 3-D op has the first.
static Attr per_axis(const Op *op, const char *depth, const char *height, const char *width) {
  Ints list = INTS(op_int(op, depth), op_int(op, height), op_int(op, width));
  if (!op_has_attr(op, height)) return NULL;
  return attr_int_array(op->context, op_has_attr(op, depth) ? list : SUBLIST(list, 1, 2));
}

static Value *convolved(Builder *builder, const Op *op, OpId id, Values operands) {
  Attr depthwise = op->id == OP_TFL_depthwise_conv_2d ? attr_bool(op->context, true) : NULL;
  Attr dilations = per_axis(op, "dilation_d_factor", "dilation_h_factor", "dilation_w_factor");
  NamedAttrs attrs =
      ATTRS({"strides", per_axis(op, "stride_d", "stride_h", "stride_w")}, {"dilations", dilations},
            {"padding", op_attr(op, "padding")}, {"depthwise", depthwise});
  return finished(builder, op, build(builder, id, operands, result_type(op, 0), attrs));
}

// Transposing such a filter would copy it, whereas a layer packs it from where it lies, or
// keeps it as it is stored.
static bool is_large_filter(Attr filter, const Value *x) {
  enum { MIN_WEIGHTS = 64 << 10 };
  return dense_dtype(filter) == DT_F32 && filter->type->rank == 4 &&
         (dense_count(filter) >= MIN_WEIGHTS || stored_weights_of(filter, &(StoredWeights){0})) &&
         has_dtype(x, DT_F32) && has_rank(x, 4) &&
         type_dim(x->type, 3) == type_dim(filter->type, 3);
}

// [1, height, width, outputs] as [height, width, channels, multiplier]. LiteRT goes by the shapes,
// and some files leave `depth_multiplier` at 0.
static Value *by_channel(Builder *builder, Value *filter, Value *x) {
  Value *channels = exec_dim(builder, x, -1);
  Value *window = exec_items(builder, EXEC(builder, shape, filter), 1, 3);
  return EXEC(builder, reshape, filter,
              exec_join(builder, VALUES(window, channels, exec_int(builder, -1))));
}

static Value *pooled(Builder *builder, const Op *op, Value *x, const char *combiner) {
  Context *context = op->context;
  Ints window = INTS(1, op_int(op, "filter_height"), op_int(op, "filter_width"), 1);
  Ints strides = INTS(1, op_int(op, "stride_h"), op_int(op, "stride_w"), 1);
  return build(
      builder, OP_EXEC_pool, VALUES(x), result_type(op, 0),
      ATTRS({"combiner", attr_string(context, combiner)},
            {"window", attr_int_array(context, window)},
            {"strides", attr_int_array(context, strides)}, {"padding", op_attr(op, "padding")},
            {"saturate", saturation(x)},
            {"skips_nan", attr_bool(context, !strcmp(combiner, "max") && has_dtype(x, DT_F32))}));
}

// Any input is taken as rows as long as those of the weights.
PATTERN(fully_connected) {
  if (op->results.count != 1 || !attr_is_string(op_attr(op, "weights_format"), "DEFAULT"))
    return false;
  Value *x = op_operand(op, 0), *weights = op_operand(op, 1);
  Type type = result_type(op, 0);
  int64_t depth = type_dim(weights->type, 1);
  bool keeps_axes = op_bool(op, "keep_num_dims") || (has_rank(x, 1) && type->rank == 1);
  bool is_matrix = has_rank(x, 2) && depth != DYNAMIC && type_dim(x->type, 1) == depth;
  Attr transposed = attr_bool(op->context, true);
  if (keeps_axes ? has_rank_at_least(x, 2) : is_matrix)
    return op_replace_with(op, finished(builder, op,
                                        build(builder, OP_EXEC_matmul, VALUES(x, weights), type,
                                              ATTRS({"transpose_b", transposed}))));
  int64_t count = dim_divide(type_element_count(x->type), depth);
  Value *shape = exec_join(builder, VALUES(exec_int(builder, -1), exec_dim(builder, weights, 1)));
  Value *rows = build(builder, OP_EXEC_reshape, VALUES(x, shape),
                      type_with_dims(x->type, INTS(count, depth)), NO_ATTRS);
  Value *sums = build(builder, OP_EXEC_matmul, VALUES(rows, weights),
                      type_with_dims(type, INTS(count, type_dim(weights->type, 0))),
                      ATTRS({"transpose_b", transposed}));
  if (keeps_axes) {
    Value *leading = exec_items(builder, EXEC(builder, shape, x), 0, -1);
    shape = exec_join(builder, VALUES(leading, exec_dim(builder, weights, 0)));
    sums = build(builder, OP_EXEC_reshape, VALUES(sums, shape), type, NO_ATTRS);
  }
  return op_replace_with(op, finished(builder, op, sums));
}

static Value *scaled(Builder *builder, Value *x, double factor) {
  return factor == 1 ? x : EXEC(builder, mul, x, number(builder, x, factor));
}

#include "convert/tfl_to_exec/layers.rules.inc"
