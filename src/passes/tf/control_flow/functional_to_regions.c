// Turns tf.If, tf.Case, tf.While and tf.GeneratorDataset into their region forms. Each region calls
// the function that the op named, so that inlining can finish the job.
//
//   "tf.If"(%c, %x) {then_branch = @f, ...}  =>  "tf.IfRegion"(%c) ({
//                                                  %0 = func.call @f(%x)
//                                                  "tf.Yield"(%0) }, { ... })
#include "passes/tf/control_flow/editing.h"

static Value *as_predicate(Builder *builder, Value *value) {
  Type predicate = type_scalar_tensor(type_of_dtype(builder->context, DT_BOOL));
  if (value->type == predicate) return value;
  return build(builder, OP_TF_ToBool, VALUES(value), predicate, NO_ATTRS);
}

static Values call(Arena *arena, Builder *builder, Op *func, Values arguments) {
  Type type = func_type(func);
  Values operands = {0};
  for (int i = 0; i < arguments.count; i++)
    vec_push(arena, &operands,
             tf_cast_if_needed(builder, arguments.items[i], type->inputs.items[i]));
  NamedAttrs attrs = ATTRS({"callee", symbol_ref(func)});
  return build_op(builder, OP_FUNC_call, operands, type->results, attrs)->results;
}

static Op *build_like(Arena *arena, Op *op, OpId id, Values operands, NamedAttrs attrs) {
  Builder builder = builder_before(op);
  Op *replacement = build_op(&builder, id, operands, types_of(arena, op->results), NO_ATTRS);
  tf_copy_device_and_underscored_attrs(op, replacement);
  FOR_EACH(attr, attrs) op_set_attr(replacement, attr.name, attr.value);
  return replacement;
}

static Builder open_region(Op *op, int index, Types args) {
  Region *region = index < op->regions.count ? op_region(op, index) : op_add_region(op);
  return builder_at_end(region_add_block(op->context, region, args), op->loc);
}

static Op *convert_branches(Arena *arena, Op *op, Ops branches) {
  Builder builder = builder_before(op);
  bool is_if = op->id == OP_TF_If;
  Value *selector = is_if ? as_predicate(&builder, op_operand(op, 0)) : op_operand(op, 0);
  Op *replacement =
      build_like(arena, op, is_if ? OP_TF_IfRegion : OP_TF_CaseRegion, VALUES(selector),
                 ATTRS({"is_stateless", op_attr(op, "is_stateless")}));
  for (int i = 0; i < branches.count; i++) {
    builder = open_region(replacement, i, NO_TYPES);
    Values results = call(arena, &builder, branches.items[i], tf_call_arguments(op));
    build_op(&builder, OP_TF_Yield, results, NO_TYPES, NO_ATTRS);
    if (is_if)
      op_set_attr(replacement, i ? "_else_func_name" : "_then_func_name",
                  op_attr(branches.items[i], "sym_name"));
  }
  return replacement;
}

static Op *convert_loop(Arena *arena, Op *op, Op *cond, Op *body, bool forwards_args) {
  Op *loop = build_like(arena, op, OP_TF_WhileRegion, op->operands,
                        ATTRS({"is_stateless", op_attr(op, "is_stateless")},
                              {"parallel_iterations", op_attr(op, "parallel_iterations")},
                              {"shape_invariant", op_attr(op, "shape_invariant")}));
  Builder builder = open_region(loop, 0, func_type(cond)->inputs);
  Values yielded = {0}, args = builder.block->args;
  vec_push(arena, &yielded, as_predicate(&builder, call(arena, &builder, cond, args).items[0]));
  if (forwards_args) vec_extend(arena, &yielded, args);
  build_op(&builder, OP_TF_Yield, yielded, NO_TYPES, NO_ATTRS);
  builder = open_region(loop, 1, func_type(body)->inputs);
  Values results = call(arena, &builder, body, builder.block->args);
  build_op(&builder, OP_TF_Yield, results, NO_TYPES, NO_ATTRS);
  return loop;
}

static Op *convert_generator(Arena *arena, Op *op) {
  static const char *const names[] = {"init_func", "next_func", "finalize_func"};
  for (int i = 0; i < COUNT_OF(names); i++)
    if (!op_callee(op, names[i])) return NULL;
  Op *generator = build_like(arena, op, OP_TF_GeneratorDatasetRegion, op->operands,
                             ATTRS({"operandSegmentSizes", op_attr(op, "operandSegmentSizes")},
                                   {"output_types", op_attr(op, "output_types")},
                                   {"output_shapes", op_attr(op, "output_shapes")},
                                   {"metadata", op_attr(op, "metadata")}));
  for (int i = 0; i < COUNT_OF(names); i++) {
    Op *func = op_callee(op, names[i]);
    Builder builder = open_region(generator, i, func_type(func)->inputs);
    Values results = call(arena, &builder, func, builder.block->args);
    build_op(&builder, OP_TF_Yield, results, NO_TYPES, NO_ATTRS);
  }
  return generator;
}

static bool convert_to_regions(PassRun *run) {
  Arena *arena = run->scratch;
  FOR_EACH(op, ops_preorder(arena, run->op)) {
    Op *replacement;
    if (op->id == OP_TF_If || op->id == OP_TF_Case)
      replacement = convert_branches(arena, op, tf_callees(arena, op));
    else if (op->id == OP_TF_While)
      replacement = convert_loop(arena, op, op_callee(op, "cond"), op_callee(op, "body"),
                                 option_flag(run, "allow-passthrough-args"));
    else if (op->id == OP_TF_GeneratorDataset)
      replacement = convert_generator(arena, op);
    else
      continue;
    if (!replacement) return op_error(op, "failed to convert to region form");
    op_replace(op, replacement->results);
  }
  return true;
}

const Pass tf_functional_control_flow_to_regions_pass = {
    .name = "tf-functional-control-flow-to-regions",
    .summary = "Turn control flow that names functions into control flow with regions",
    .anchor = ON_MODULES,
    .options = PASS_OPTIONS({"allow-passthrough-args", OPTION_FLAG, NULL,
                             "Have loop conditions yield their arguments too", NULL}),
    .run = convert_to_regions,
};
