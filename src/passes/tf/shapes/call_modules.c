// Infers the shapes that a tf.XlaCallModule gives from the module that it holds as bytecode.
#include "dialects/func/func.h"
#include "dialects/tf_type/attrs.h"
#include "formats/bytecode/bytecode.h"
#include "formats/bytecode/calling_convention.h"
#include "passes/tf/shapes/inferrer.h"
#include "rewrite/pipeline.h"

static bool are_static(Values values) {
  FOR_EACH(value, values)
    if (!type_is_static(value->type)) return false;
  return true;
}

// False if they do not fit. The arrays are the last arguments.
static bool give_argument_types(Op *main, Values operands) {
  Values args = func_body(main)->args;
  int first = args.count - operands.count;
  for (int i = 0; first >= 0 && i < operands.count; i++) {
    Value *arg = args.items[first + i];
    if (!type_is_tensor(arg->type) || !tf_cast_compatible(arg->type, operands.items[i]->type))
      return false;
    value_set_type(arg, type_with_dims(arg->type, operands.items[i]->type->dims));
  }
  func_update_type(main);
  return first >= 0;
}

static bool refine_results(Arena *arena, Op *op, Op *inner, bool rewrites) {
  Op *main = symbol_find(inner, str("main"));
  if (!op_is(main, OP_FUNC_func) || !func_return(main)) return false;
  Types before = func_type(main)->results;
  if (!run_passes(inner, "inline{always default-pipeline=}, symbol-dce") ||
      !give_argument_types(main, op->operands) || !run_passes(inner, "stablehlo-refine-shapes"))
    return false;
  Attrs shapes = {0};
  bool has_changed = false;
  for (int i = 0; i < before.count; i++) {
    Type type = func_type(main)->results.items[i];
    has_changed |= type != before.items[i];
    if (type_is_tensor(type)) vec_push(arena, &shapes, tf_shape_attr_of(type));
  }
  if (shapes.count != op->results.count) return false;
  op_set_attr(op, "Sout", attr_array(op->context, shapes));
  Attr bytes = rewrites && has_changed
                   ? bytecode_attr(arena, inner, bytecode_release(op_string(op, "module")))
                   : NULL;
  if (bytes) op_set_attr(op, "module", bytes);
  return true;
}

bool refine_call_modules(Arena *arena, Op *module, bool rewrites) {
  bool has_refined = false;
  FOR_EACH(op, ops_of_kind(arena, module, OP_TF_XlaCallModule)) {
    Str bytes = op_string(op, "module");
    if (!is_bytecode(bytes) || !are_static(op->operands) || are_static(op->results)) continue;
    Attr before = op_attr(op, "Sout");
    Op *inner = read_bytecode(op->context, bytes, &(Error){0});
    if (!inner) continue;
    op->context->muted++; // What is wrong with the module is reported when it is opened.
    has_refined |= verify(inner) && refine_results(arena, op, inner, rewrites) &&
                   op_attr(op, "Sout") != before;
    op->context->muted--;
    op_erase(inner);
  }
  return has_refined;
}
