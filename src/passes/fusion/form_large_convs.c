// Makes layers of the large f32 convolutions of a .tflite file, whose filters can then be packed
// from where they lie. On the usual way, through tf.Conv2D, each would be transposed into a copy.
//
//   %y = tfl.conv_2d(%x, %filter, %bias)    =>    %a = exec.fused_conv(%x) {filter, transposed}
//                                                 %y = tfl.add(%a, %bias)
#include "dialects/exec/fused.h"
#include "dialects/tfl/tfl.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

enum { MIN_WEIGHTS = 64 << 10 };

static void form_conv(Op *op) {
  Value *x = op_operand(op, 0), *bias = op_operand(op, 2), *result = op_result(op, 0);
  Attr filter = value_dense(op_operand(op, 1));
  if (!filter || type_dtype(filter->type) != DT_F32 || filter->type->rank != 4 ||
      dense_count(filter) < MIN_WEIGHTS || !has_dtype(x, DT_F32) || !has_rank(x, 4) ||
      type_dim(x->type, 3) != type_dim(filter->type, 3) || !has_dtype(bias, DT_F32) ||
      !has_dtype(result, DT_F32))
    return;
  Context *context = op->context;
  Builder builder = builder_before(op);
  NamedAttrs attrs = ATTRS({"filter", filter}, {"transposed", attr_bool(context, true)},
                           {"groups", attr_i64(context, 1)}, {"strides", tfl_strides(op)},
                           {"dilations", tfl_dilations(op)}, {"padding", op_attr(op, "padding")});
  Value *sums = build(&builder, OP_EXEC_fused_conv, VALUES(x), result->type, attrs);
  const char *activation = "fused_activation_function";
  op_replace_with(op, build(&builder, OP_TFL_add, VALUES(sums, bias), result->type,
                            ATTRS({activation, op_attr(op, activation)})));
}

static bool run(PassRun *run) {
  FOR_EACH(conv, ops_of_kind(run->scratch, run->op, OP_TFL_conv_2d)) form_conv(conv);
  return true;
}

const Pass exec_form_large_convs_pass = {
    .name = "exec-form-large-convs",
    .summary = "Make layers of large tfl convolutions without copying their filters",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
