// Keeps a variable in the quantized type that its value has anyway where it is read or assigned.
//
//   tfl.assign_variable(%v, tfl.dequantize(%q))    =>    tfl.assign_variable(%v, %q)
//   tfl.read_variable(%v)                          =>    tfl.dequantize(tfl.read_variable(%v))
#include "dialects/quant/types.h"
#include "dialects/tf/types.h"
#include "dialects/tfl/tfl.h"
#include "rewrite/pass.h"
#include "rewrite/rule.h"

static Type if_per_tensor(Type type) {
  return type_is_named(type_element(type), QUANT_UNIFORM) ? type : NULL;
}

// That of its readers comes first. NULL if there is none, or if the variable is not only read and
// assigned, in floats.
static Type choose_type(Ops handles) {
  Type read = NULL, assigned = NULL;
  FOR_EACH(handle, handles)
    FOR_USES(use, op_result(handle, 0)) {
      const Op *user = use->op;
      bool reads = user->id == OP_TFL_read_variable;
      if (!reads && user->id != OP_TFL_assign_variable) return NULL;
      const Value *value = reads ? op_result(user, 0) : op_operand(user, 1);
      if (!has_dtype(value, DT_F32)) return NULL;
      if (!reads && defined_by(value, OP_TFL_dequantize) && !assigned)
        assigned = if_per_tensor(operand_type(value->op, 0));
      FOR_USES(next, value)
        if (reads && next->op->id == OP_TFL_quantize && !read)
          read = if_per_tensor(result_type(next->op, 0));
    }
  return read ? read : assigned;
}

static void quantize_read(Op *read, Type element) {
  Value *value = op_result(read, 0);
  Builder builder = builder_after(read);
  Value *real = build(&builder, OP_TFL_dequantize, VALUES(value), value->type, NO_ATTRS);
  value_replace_uses_except(value, real, real->op);
  value_set_type(value, type_with_element(value->type, element));
}

static void quantize_assignment(Op *assign, Type element) {
  Value *value = op_operand(assign, 1);
  Op *dequantize = defined_by(value, OP_TFL_dequantize);
  Type type = type_with_element(value->type, element);
  if (dequantize && if_per_tensor(operand_type(dequantize, 0))) value = op_operand(dequantize, 0);
  Builder builder = builder_before(assign);
  op_set_operand(assign, 1,
                 value->type == type ? value
                                     : build(&builder, OP_TFL_quantize, VALUES(value), type,
                                             ATTRS({"qtype", attr_type(type)})));
  if (dequantize && op_is_unused(dequantize)) op_erase(dequantize);
}

static void quantize_handle(Op *handle, Type type) {
  op_set_attr(handle, "container", op_attr(handle, "container"));
  op_set_attr(handle, "shared_name", op_attr(handle, "shared_name"));
  value_set_type(op_result(handle, 0), type_unranked(type_element(tf_resource_type(type))));
  FOR_USES(use, op_result(handle, 0)) {
    if (use->op->id == OP_TFL_read_variable)
      quantize_read(use->op, type_element(type));
    else
      quantize_assignment(use->op, type_element(type));
  }
}

static bool run_quantize_variables(PassRun *run) {
  PtrMap by_name = {.arena = run->scratch};
  Vec(Ops *) variables = {0};
  FOR_EACH(handle, ops_of_kind(run->scratch, run->op, OP_TFL_var_handle)) {
    Attr name = attr_array(run->context,
                           ATTR_LIST(op_attr(handle, "container"), op_attr(handle, "shared_name")));
    Ops *handles = map_get(&by_name, name);
    if (!handles) {
      map_put(&by_name, name, handles = NEW(run->scratch, Ops));
      vec_push(run->scratch, &variables, handles);
    }
    vec_push(run->scratch, handles, handle);
  }
  FOR_EACH(handles, variables) {
    Type type = choose_type(*handles);
    if (type)
      FOR_EACH(handle, *handles) quantize_handle(handle, type);
  }
  return true;
}

const Pass quantize_variables_pass = {
    .name = "tfl-quantize-variables",
    .summary = "Keep variables in the quantized types of what reads or assigns them",
    .anchor = ON_MODULES,
    .run = run_quantize_variables,
};
