// Turns ops into the equivalent ones for which LiteRT has the better kernels on quantized weights.
// Each op keeps its identity, so that a list of layers stays valid.
#include "passes/quantize/quantize.h"

bool is_pointwise_conv(const Op *op) {
  if (op->id != OP_TFL_conv_2d) return false;
  Type input = operand_type(op, 0), weights = operand_type(op, 1);
  return type_dim(weights, 1) == 1 && type_dim(weights, 2) == 1 && op_int(op, "stride_h") == 1 &&
         op_int(op, "stride_w") == 1 && type_is_ranked(input) &&
         type_dim(input, -1) == type_dim(weights, -1);
}

void turn_into_dense_layer(Op *conv) {
  Attr yes = attr_bool(conv->context, true), activation = op_attr(conv, ACTIVATION);
  op_set_kind(conv, OP_TFL_fully_connected);
  op_set_attrs(conv, attr_dict(conv->context,
                               ATTRS({ACTIVATION, activation}, {"keep_num_dims", yes},
                                     {"asymmetric_quantize_inputs", yes},
                                     {"weights_format", attr_string(conv->context, "DEFAULT")})));
}

bool gathers_rows(const Op *op) {
  return op->id == OP_TFL_gather && !op_int(op, "axis") && !op_int(op, "batch_dims") &&
         has_rank(op_operand(op, 0), 2) && has_static_shape(op_operand(op, 0)) &&
         type_is_ranked(operand_type(op, 1));
}

// An index that is out of range stays so.
static Value *narrow_indices(Builder *builder, Value *indices) {
  if (has_dtype(indices, DT_I64) && !defined_by(indices, OP_TFL_cast)) {
    Value *least = arith_constant(builder, attr_int_scalar(builder->context, DT_I64, -1)),
          *most = arith_constant(builder, attr_int_scalar(builder->context, DT_I64, INT32_MAX));
    indices = tfl_binary(builder, OP_TFL_minimum,
                         tfl_binary(builder, OP_TFL_maximum, indices, least), most);
  }
  return tfl_to_i32(builder, indices);
}

// The shape of the indices, and then the length of a row.
static Value *gathered_shape(Builder *builder, Value *indices, int64_t length) {
  Context *context = builder->context;
  Ints dims = ints_copy(context->arena, indices->type->dims);
  int open = 0;
  FOR_EACH(dim, dims) open += dim == DYNAMIC;
  vec_push(context->arena, &dims, length);
  if (open <= 1 && !ints_contain(dims, 0)) return tfl_i32_vector(builder, dims);
  Type i32 = type_of_dtype(context, DT_I32);
  Value *outer = build(builder, OP_TFL_shape, VALUES(indices),
                       type_tensor(i32, INTS(dims.count - 1)), NO_ATTRS);
  return build(builder, OP_TFL_concatenation, VALUES(outer, tfl_i32_vector(builder, INTS(length))),
               type_tensor(i32, INTS(dims.count)),
               ATTRS({"axis", attr_int(i32, 0)}, {ACTIVATION, attr_string(context, "NONE")}));
}

void turn_into_lookup(Op *gather) {
  Builder builder = builder_before(gather);
  Value *table = op_operand(gather, 0), *indices = op_operand(gather, 1);
  Value *rows = op_result(gather, 0), *flat = narrow_indices(&builder, indices);
  if (!has_rank(indices, 1)) {
    int64_t count = type_element_count(indices->type), length = type_dim(table->type, 1);
    flat = tfl_reshape(&builder, flat, INTS(count));
    Value *shape = gathered_shape(&builder, indices, length);
    builder = builder_after(gather);
    Value *shaped = build(&builder, OP_TFL_reshape, VALUES(rows, shape), rows->type, NO_ATTRS);
    value_replace_uses_except(rows, shaped, shaped->op);
    value_set_type(rows, type_with_dims(rows->type, INTS(count, length)));
  }
  op_set_kind(gather, OP_TFL_embedding_lookup);
  op_set_attrs(gather, attr_dict(gather->context, NO_ATTRS));
  op_set_operands(gather, VALUES(flat, table));
}
