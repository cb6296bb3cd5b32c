// Where only 1x1 convolutions with a stride read an image, the convolution that makes the image
// takes over the stride, and so leaves out the pixels that they would skip.
//
//   %a = conv(%x, %skip) {strides = [1, 1]}    =>    %s = exec.strided_slice(%skip)
//   %y = conv(%a) {strides = [2, 2]}                 %a = conv(%x, %s) {strides = [2, 2]}
//                                                    %y = conv(%a) {strides = [1, 1]}
#include "dialects/exec/fused.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"
#include "runtime/reference/window.h"

enum { MAX_STRIDE = 1 << 10 };

// The height and the width of a convolution's window. Empty for any other op.
static Ints window_of(const Op *op) {
  bool is_quantized = op->id == OP_EXEC_quantized_conv;
  bool is_conv = is_quantized || op->id == OP_EXEC_fused_conv;
  return is_conv && has_rank(op_operand(op, LAYER_WEIGHTS), 4) && op_has_attr(op, "padding")
             ? SUBLIST(operand_type(op, LAYER_WEIGHTS)->dims,
                       is_quantized || op_bool(op, "transposed"), 2)
             : NO_INTS;
}

// The strides at which all users sample the image; or NULL.
static Attr common_strides(const Value *image) {
  Attr strides = NULL;
  FOR_USES(use, image) {
    const Op *user = use->op;
    if (use_index(use) || !ints_equal(window_of(user), INTS(1, 1)) ||
        attr_is_string(op_attr(user, "padding"), "EXPLICIT") || !op_has_attr(user, "strides") ||
        (strides && strides != op_attr(user, "strides")))
      return NULL;
    strides = op_attr(user, "strides");
  }
  return strides;
}

static bool resolve_axis(Arena *arena, const Op *conv, int i, WindowAxis *axis) {
  Param params = params_of(arena, conv);
  return resolve_window_axis(&params, i, type_dim(operand_type(conv, 0), 1 + i),
                             window_of(conv).items[i], axis, &(Error){0}) &&
         axis->input != DYNAMIC && axis->stride <= MAX_STRIDE;
}

static Type with_sides(Type image, int64_t height, int64_t width) {
  return type_with_dims(image, INTS(type_dim(image, 0), height, width, type_dim(image, 3)));
}

static Value *sample(Builder *builder, Value *image, Ints steps, Type type) {
  Value *zeros = exec_ints(builder, INTS(0, 0, 0));
  Attr all = attr_i64(builder->context, 7);
  return build(
      builder, OP_EXEC_strided_slice,
      VALUES(image, zeros, zeros, exec_ints(builder, INTS(1, steps.items[0], steps.items[1]))),
      type, ATTRS({"begin_mask", all}, {"end_mask", all}));
}

static void take_over_stride(Arena *arena, Op *conv) {
  Context *context = conv->context;
  Value *image = op_result(conv, 0);
  Ints steps = attr_ints(arena, common_strides(image));
  WindowAxis y, x;
  if (steps.count != 2 || ints_equal(steps, INTS(1, 1)) || !has_rank(image, 4) ||
      min_int(steps.items[0], steps.items[1]) < 1 ||
      max_int(steps.items[0], steps.items[1]) > MAX_STRIDE || !resolve_axis(arena, conv, 0, &y) ||
      !resolve_axis(arena, conv, 1, &x))
    return;
  int64_t height = divide_up(y.output, steps.items[0]), width = divide_up(x.output, steps.items[1]);
  Ints pads = INTS(y.pad_before, y.pad_after, x.pad_before, x.pad_after);
  if (!ints_equal(pads, INTS(0, 0, 0, 0))) {
    op_set_attr(conv, "padding", attr_string(context, "EXPLICIT"));
    op_set_attr(conv, "pads", attr_int_array(context, pads));
  } else {
    op_set_attr(conv, "padding", attr_string(context, "VALID"));
  }
  op_set_attr(conv, "strides",
              attr_int_array(context, INTS(y.stride * steps.items[0], x.stride * steps.items[1])));
  Value *residual = layer_residual(conv);
  if (residual) {
    Builder builder = builder_before(conv);
    op_set_operand(conv, LAYER_RESIDUAL,
                   sample(&builder, residual, steps, with_sides(residual->type, height, width)));
  }
  value_set_type(image, with_sides(image->type, height, width));
  FOR_USES(use, image) op_set_attr(use->op, "strides", attr_int_array(context, INTS(1, 1)));
}

static bool run(PassRun *run) {
  Ops ops = ops_preorder(run->scratch, run->op);
  while (ops.count) {
    Op *op = vec_pop(&ops);
    if (window_of(op).count) take_over_stride(run->scratch, op);
  }
  return true;
}

const Pass exec_skip_unread_pixels_pass = {
    .name = "exec-skip-unread-pixels",
    .summary = "Move the strides of 1x1 convolutions to the convolutions before them",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
