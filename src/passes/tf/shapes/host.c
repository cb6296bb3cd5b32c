// The ops by which an XLA program has the host compute something. Each comes with a function that
// shows what the host does, and so which shapes come back.
#include "dialects/tf_type/attrs.h"
#include "passes/tf/shapes/inferrer.h"
#include "text/text.h"

void infer_host_module(Inferrer *inferrer, Op *op) {
  Str text = op_string(op, "host_mlir_module");
  if (!text.size || inferrer->depth > MAX_NESTING) return;
  op->context->muted++;
  Op *module = text_parse_module(op->context, text, "host_mlir_module", 1);
  Op *func = module && verify(module) ? symbol_find(module, str("host_func")) : NULL;
  if (op_is(func, OP_FUNC_func) && func_body(func) &&
      func_fits(func, op->operands.count, op->results.count)) {
    infer_module(module, func, types_of(inferrer->arena, op->operands), inferrer);
    FOR_EACH(result, op->results) {
      refine(inferrer, result, func_type(func)->results.items[result->index]);
    }
  }
  op->context->muted--;
}

// The arguments of the enclosing function, if they are what `receive` gets from a
// tf.XlaHostCompute.
static Values sent_values(const Inferrer *inferrer, const Op *receive) {
  Op *func = op_enclosing(receive, OP_FUNC_func);
  SymbolUses uses = function_of(inferrer, func)->node->uses;
  Op *sender = uses.count == 1 ? uses.items[0].user : NULL;
  if (!op_is(sender, OP_TF_XlaHostCompute) ||
      op_attr(sender, "send_key") != op_attr(receive, "key"))
    return NO_VALUES;
  return func_body(func)->args.count == receive->results.count ? func_body(func)->args : NO_VALUES;
}

void infer_receive_at_host(Inferrer *inferrer, Op *op) {
  FOR_EACH(arg, sent_values(inferrer, op)) refine_as(inferrer, op_result(op, arg->index), arg);
}

// TensorFlow infers shapes from the function again, and can see constants only as ops.
static void spell_out_constants(Inferrer *inferrer, Op *func) {
  Builder builder = builder_at_start(func_body(func), func->loc);
  FOR_EACH(receive, ops_of_kind(inferrer->arena, func, OP_TF__XlaRecvAtHost)) {
    FOR_EACH(result, receive->results) {
      Attr fact = fact_of(inferrer, result);
      if (result->uses && attr_is(fact, ATTR_DENSE) && fact->type == result->type)
        value_replace_uses(result, tf_const(&builder, fact));
    }
  }
}

void commit_host_compute(Inferrer *inferrer, Op *op) {
  Op *func = op_callee(op, "shape_inference_graph");
  if (!func || !func_return(func)) return;
  Attrs shapes = {0};
  FOR_EACH(result, op->results) vec_push(inferrer->arena, &shapes, tf_shape_attr_of(result->type));
  op_set_attr(op, "shapes", attr_array(op->context, shapes));
  spell_out_constants(inferrer, func);
}
