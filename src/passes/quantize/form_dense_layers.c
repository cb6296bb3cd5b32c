// Makes a dense layer of a product by one constant matrix, as the tied output projection of a
// language model often is. Only that has a scale for each output, and kernels for 16x8 and 4 bits.
//
//   %y = "tfl.batch_matmul"(%x, %w) {adj_y = true} : tensor<2x3x8xf32>, tensor<1x5x8xf32>
//     =>    %y = "tfl.fully_connected"(%x, %matrix, %none) {keep_num_dims = true}
#include "ir/weights.h"
#include "passes/quantize/quantize.h"

static void form_dense_layer(Op *op) {
  Value *x = op_operand(op, 0), *y = op_operand(op, 1);
  Attr weights = value_dense(y);
  if (!weights || !is_real(x) || !is_real(y) || op_bool(op, "adj_x") || !dense_count(weights) ||
      !has_rank_at_least(x, weights->type->rank))
    return;
  Ints matrix = INTS(type_dim(weights->type, -2), type_dim(weights->type, -1));
  if (dims_product(matrix) != dense_count(weights)) return;
  weights = dense_reshape(weights, type_with_dims(weights->type, matrix));
  if (!op_bool(op, "adj_y")) weights = weights_transposed(weights, INTS(1, 0));
  if (!weights) return; // Too few to matter.
  Context *context = op->context;
  Builder builder = builder_before(op);
  Value *layer = build(
      &builder, OP_TFL_fully_connected,
      VALUES(x, arith_constant(&builder, weights), tfl_none(&builder)), result_type(op, 0),
      ATTRS({ACTIVATION, attr_string(context, "NONE")}, {"keep_num_dims", attr_bool(context, true)},
            {"weights_format", attr_string(context, "DEFAULT")}));
  op_replace_with(op, layer);
  if (op_is_unused(y->op)) op_erase(y->op);
}

static bool run(PassRun *run) {
  FOR_EACH(op, ops_of_kind(run->scratch, run->op, OP_TFL_batch_matmul)) form_dense_layer(op);
  return true;
}

const Pass tfl_form_dense_layers_pass = {
    .name = "tfl-form-dense-layers",
    .summary = "Make dense layers of the batched products by one constant matrix",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
