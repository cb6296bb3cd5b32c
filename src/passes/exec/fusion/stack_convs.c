// Joins convolutions that feed one another through images too large for the cache, such as the
// expansion, the depthwise convolution and the projection of an inverted residual block.
//
//   %wide = exec.fused_conv(%x, a...) {A}
//   %y = exec.fused_conv(%wide, b..., %skip) {B}
//     =>    %y = exec.conv_stack(%x, a..., b..., %skip) {layers = [A, B]}
#include "dialects/exec/fused.h"
#include "kernels/stack.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

// In elements. Each band of rows reads all the weights again, so they too must fit the cache.
enum { MIN_IMAGE = 64 << 10, MAX_WEIGHTS = 80 << 10 };

static int64_t weight_count(const Op *conv) {
  return type_element_count(operand_type(conv, LAYER_WEIGHTS));
}

// The convolution that makes the image of `conv` and nothing else, if the two gain by joining.
static Op *feeder(const Op *conv) {
  const Value *image = op_operand(conv, 0);
  Op *before = defined_by(image, OP_EXEC_fused_conv);
  if (!before || !one_use(image) || layer_residual(before) || before->block != conv->block ||
      !has_rank(image, 4))
    return NULL;
  int64_t size = dims_product(SUBLIST(image->type->dims, 1, 3));
  return size == DYNAMIC || size >= MIN_IMAGE ? before : NULL;
}

static void stack_onto(Arena *arena, Op *last) {
  Op *convs[STACK_MAX_CONVS] = {last};
  int count = 1;
  int64_t weights = weight_count(last);
  for (Op *before; count < STACK_MAX_CONVS && (before = feeder(convs[count - 1]));) {
    weights += weight_count(before);
    if (weights > MAX_WEIGHTS) break;
    convs[count++] = before;
  }
  if (count == 1) return;

  Attr layers[STACK_MAX_CONVS];
  Values operands = {0};
  vec_push(arena, &operands, op_operand(convs[count - 1], LAYER_INPUT));
  for (int i = 0; i < count; i++) {
    const Op *conv = convs[count - 1 - i];
    layers[i] = conv->attrs;
    vec_extend(arena, &operands, SUBLIST(conv->operands, 1, conv->operands.count - 1));
  }
  op_set_operands(last, operands);
  op_set_kind(last, OP_EXEC_conv_stack);
  Attr list = attr_array(last->context, (Attrs){layers, count, 0});
  op_set_attrs(last, attr_dict(last->context, ATTRS({"layers", list})));
  for (int i = 1; i < count; i++) op_erase(convs[i]);
}

static bool run(PassRun *run) {
  Ops convs = ops_of_kind(run->scratch, run->op, OP_EXEC_fused_conv);
  while (convs.count) {
    Op *conv = vec_pop(&convs);
    if (!conv->erased) stack_onto(run->scratch, conv);
  }
  return true;
}

const Pass exec_stack_convs_pass = {
    .name = "exec-stack-convs",
    .summary = "Join convolutions so that the images between them stay in the cache",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
