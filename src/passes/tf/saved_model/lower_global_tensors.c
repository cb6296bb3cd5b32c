// Turns global tensors into named variables, which an initializer sets. It is for formats that have
// no bound inputs.
//
//   func.func @f(%v {tf_saved_model.bound_input = @v})    =>    func.func @f() {
//                                                                 %v = "tf.VarHandleOp"()
#include "dialects/tf/tf.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "rewrite/pass.h"

static Value *build_handle(Builder *builder, const Op *global) {
  return build(builder, OP_TF_VarHandleOp, NO_VALUES, bound_input_type(global),
               ATTRS({"shared_name", op_attr(global, "sym_name")}));
}

static void unbind_arguments(Arena *arena, Op *func) {
  Builder builder = builder_at_start(func_body(func), func->loc);
  bool *is_bound = NEW_ARRAY(arena, bool, func_body(func)->args.count);
  FOR_EACH(arg, func_body(func)->args) {
    const Op *global = bound_input(func, arg->index);
    is_bound[arg->index] = op_is(global, OP_TF_SAVED_MODEL_global_tensor);
    if (is_bound[arg->index]) value_replace_uses(arg, build_handle(&builder, global));
  }
  func_erase_args(func, is_bound);
}

// Returns a builder for what is to happen only while the variable has no value.
static Builder unless_initialized(Builder *builder, Value *handle) {
  Context *context = builder->context;
  Value *is_set = build(builder, OP_TF_VarIsInitializedOp, VALUES(handle),
                        type_scalar_tensor(type_of_dtype(context, DT_BOOL)), NO_ATTRS);
  Op *branch = build_op(builder, OP_TF_IfRegion, VALUES(is_set), NO_TYPES,
                        ATTRS({"is_stateless", attr_bool(context, false)}));
  FOR_EACH(region, branch->regions) {
    Builder inside = builder_at_end(region_add_block(context, region, NO_TYPES), builder->loc);
    build_op(&inside, OP_TF_Yield, NO_VALUES, NO_TYPES, NO_ATTRS);
  }
  return builder_before(op_body(branch, 1)->last);
}

// A module has at most one. It has one already if its checkpoint holds tables.
static Op *restore_function(Arena *arena, Op *module) {
  FOR_EACH(func, initializer_funcs(arena, module))
    if (func_return(func) &&
        attr_is_string(op_attr(func, SAVED_MODEL_INITIALIZER_TYPE), "restore_op"))
      return func;
  Op *restore = func_create(module->context, NULL, str("restore_variables"), NO_TYPES, NO_TYPES);
  Builder builder = builder_at_end(func_body(restore), NULL);
  build_op(&builder, OP_FUNC_return, NO_VALUES, NO_TYPES, NO_ATTRS);
  symbol_insert(module, restore, NULL);
  add_initializer(restore, "restore_op");
  return restore;
}

static bool run_lower_global_tensors(PassRun *run) {
  Ops globals = ops_of_kind(run->scratch, run->op, OP_TF_SAVED_MODEL_global_tensor);
  if (!globals.count) return true;
  FOR_EACH(func, module_funcs(run->scratch, run->op)) {
    if (func_body(func)) unbind_arguments(run->scratch, func);
  }
  Builder builder = builder_before(func_body(restore_function(run->scratch, run->op))->first);
  FOR_EACH(global, globals) {
    builder.loc = global->loc;
    if (op_has_attr(global, "value")) {
      Value *handle = build_handle(&builder, global);
      Builder at = option_flag(run, "once") ? unless_initialized(&builder, handle) : builder;
      tf_assign_variable(&at, handle, tf_const(&at, op_attr(global, "value")));
    }
    op_erase(global);
  }
  return true;
}

const Pass lower_global_tensors_pass = {
    .name = "tf-saved-model-lower-global-tensors",
    .summary = "Turn global tensors into named variables that an initializer sets",
    .anchor = ON_MODULES,
    .options =
        PASS_OPTIONS({"once", OPTION_FLAG, NULL, "Set only those that have no value yet", NULL}),
    .run = run_lower_global_tensors,
};
