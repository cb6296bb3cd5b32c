// Turns tf.IfRegion, tf.CaseRegion, tf.WhileRegion and tf.GeneratorDatasetRegion into the forms
// that name functions. Regions that only call a function name that one; the others are outlined.
//
//   "tf.IfRegion"(%c) ({                  func private @tf.IfRegion_then(%arg) { "tf.Abs"(%arg) ...
//     %0 = "tf.Abs"(%x)             =>    "tf.If"(%c, %x) {then_branch = @tf.IfRegion_then, ...}
//     "tf.Yield"(%0) }, { ... })
#include "passes/tf/control_flow/editing.h"
#include "passes/tf/control_flow/outline.h"

typedef struct {
  Arena *arena;
  Op *module;
  OpNamer namer;
  int collisions;
  Values (*sink)(Arena *arena, Regions regions);
} Converter;

// Looks through the casts in `block` that change only what is known of the shape.
static Value *uncast(Value *value, const Block *block) {
  while (op_is(value->op, OP_TF_Cast) && value->op->block == block &&
         tf_elements_compatible(value->type, operand_type(value->op, 0)))
    value = op_operand(value->op, 0);
  return value;
}

// The call that is all of the block, but for casts of its arguments, and whose results are
// `yielded`.
static Op *sole_call(Block *block, Values yielded, const Op *conversion) {
  Op *call = conversion ? conversion->previous : block->last->previous;
  if (!op_is(call, OP_FUNC_call) || !values_equal(call->results, yielded)) return NULL;
  for (Op *op = block->first; op != call; op = op->next)
    if (op->id != OP_TF_Cast) return NULL;
  return call;
}

static Values call_arguments(Arena *arena, const Op *call) {
  Values arguments = {0};
  FOR_EACH(operand, call->operands) vec_push(arena, &arguments, uncast(operand, call->block));
  return arguments;
}

// The function that the block calls on its own arguments, if it does nothing else.
static Attr forwarding_callee(Arena *arena, Block *block, Values yielded, const Op *conversion) {
  Op *call = sole_call(block, yielded, conversion);
  if (!call || !values_equal(call_arguments(arena, call), block->args)) return NULL;
  return op_attr(call, "callee");
}

static Op *outline(Converter *converter, Region *region, const char *name, Values captured) {
  const char *free_name = name;
  while (symbol_find(converter->module, str(free_name)))
    free_name = format(converter->arena, "%s_%d", name, converter->collisions++);
  Op *func = outline_region(converter->arena, region, free_name, captured);
  symbol_insert(converter->module, func, op_body(converter->module, 0)->first);
  return func;
}

static void replace(Converter *converter, Op *op, OpId id, Values operands, Values passed_through,
                    NamedAttrs attrs) {
  Types types = types_of(converter->arena, op->results);
  FOR_EACH(value, passed_through) vec_push(converter->arena, &types, value->type);
  Builder builder = builder_before(op);
  Op *replacement = build_op(&builder, id, operands, types, attrs);
  tf_copy_device_and_underscored_attrs(op, replacement);
  op_set_attr(replacement, "_then_func_name", NULL);
  op_set_attr(replacement, "_else_func_name", NULL);
  op_set_attr(replacement, "_xla_propagate_compile_time_consts", attr_bool(op->context, true));
  op_replace(op, SUBLIST(replacement->results, 0, op->results.count));
}

// Finds the functions if all branches call one, on the same values from outside.
static bool match_branch_calls(Arena *arena, Op *op, Attrs *callees, Values *arguments) {
  FOR_EACH(region, op->regions) {
    Op *call = sole_call(region->first, region->first->last->operands, NULL);
    if (!call) return false;
    Values passed = call_arguments(arena, call);
    FOR_EACH(value, passed) {
      if (value_block(value) == region->first) return false;
    }
    if (callees->count && !values_equal(passed, *arguments)) return false;
    *arguments = passed;
    vec_push(arena, callees, op_attr(call, "callee"));
  }
  return true;
}

static Attrs outline_branches(Converter *converter, Op *op, Values captured) {
  Arena *arena = converter->arena;
  Attrs callees = {0};
  const char *stem = unique_op_name(&converter->namer, op);
  for (int i = 0; i < op->regions.count; i++) {
    const char *side = i ? "else" : "then";
    Str given = op_string(op, format(arena, "_%s_func_name", side));
    const char *name = op->id == OP_TF_CaseRegion ? format(arena, "%s_branch%d", stem, i)
                       : given.size               ? given.data
                                                  : format(arena, "%s_%s", stem, side);
    vec_push(arena, &callees, symbol_ref(outline(converter, op_region(op, i), name, captured)));
  }
  return callees;
}

static void convert_branches(Converter *converter, Op *op) {
  Attrs callees = {0};
  Values arguments = {0}, operands = {0};
  if (!match_branch_calls(converter->arena, op, &callees, &arguments)) {
    arguments = converter->sink(converter->arena, op->regions);
    callees = outline_branches(converter, op, arguments);
  }
  Op *to_bool = defined_by(op_operand(op, 0), OP_TF_ToBool);
  vec_push(converter->arena, &operands, op_operand(to_bool ? to_bool : op, 0));
  vec_extend(converter->arena, &operands, arguments);
  NamedAttr is_stateless = {"is_stateless", op_attr(op, "is_stateless")};
  if (op->id == OP_TF_IfRegion)
    replace(
        converter, op, OP_TF_If, operands, NO_VALUES,
        ATTRS({"then_branch", callees.items[0]}, {"else_branch", callees.items[1]}, is_stateless));
  else
    replace(converter, op, OP_TF_Case, operands, NO_VALUES,
            ATTRS({"branches", attr_array(op->context, callees)}, is_stateless));
  if (to_bool && op_is_unused(to_bool)) op_erase(to_bool);
}

static Attr condition_callee(Arena *arena, Block *block) {
  Op *to_bool = defined_by(op_operand(block->last, 0), OP_TF_ToBool);
  if (to_bool && to_bool->next != block->last) return NULL;
  return forwarding_callee(arena, block, to_bool ? to_bool->operands : block->last->operands,
                           to_bool);
}

static bool convert_loop(Converter *converter, Op *op) {
  Arena *arena = converter->arena;
  Block *cond = op_body(op, 0), *body = op_body(op, 1);
  if (!drop_forwarded_arguments(op)) return false;
  Attr cond_ref = condition_callee(arena, cond);
  Attr body_ref = forwarding_callee(arena, body, body->last->operands, NULL);
  Values captured = {0}, operands = {0};
  if (!cond_ref || !body_ref) {
    captured = converter->sink(arena, op->regions);
    FOR_EACH(value, captured) op_add_operand(body->last, value);
    const char *stem = unique_op_name(&converter->namer, op);
    cond_ref =
        symbol_ref(outline(converter, cond->region, format(arena, "%s_cond", stem), captured));
    body_ref =
        symbol_ref(outline(converter, body->region, format(arena, "%s_body", stem), captured));
  }
  vec_extend(arena, &operands, op->operands);
  vec_extend(arena, &operands, captured);
  replace(converter, op, OP_TF_While, operands, captured,
          ATTRS({"cond", cond_ref}, {"body", body_ref},
                {"is_stateless", op_attr(op, "is_stateless")},
                {"parallel_iterations", op_attr(op, "parallel_iterations")},
                {"shape_invariant", op_attr(op, "shape_invariant")}));
  return true;
}

// Each function's captured values follow those that the op passed it already.
static void convert_generator(Converter *converter, Op *op) {
  static const char *const parts[] = {"init", "next", "finalize"};
  Arena *arena = converter->arena;
  const char *stem = unique_op_name(&converter->namer, op);
  Attr callees[COUNT_OF(parts)];
  Values operands = {0};
  Ints sizes = {0};
  for (int i = 0; i < COUNT_OF(parts); i++) {
    Block *block = op_body(op, i);
    Values given = op_operand_group(op, i), captured = {0};
    if (!(callees[i] = forwarding_callee(arena, block, block->last->operands, NULL))) {
      captured = converter->sink(arena, SUBLIST(op->regions, i, 1));
      const char *name = format(arena, "%s_%s", stem, parts[i]);
      callees[i] = symbol_ref(outline(converter, block->region, name, captured));
    }
    vec_extend(arena, &operands, given);
    vec_extend(arena, &operands, captured);
    vec_push(arena, &sizes, given.count + captured.count);
  }
  replace(converter, op, OP_TF_GeneratorDataset, operands, NO_VALUES,
          ATTRS({"init_func", callees[0]}, {"next_func", callees[1]}, {"finalize_func", callees[2]},
                {"operandSegmentSizes", attr_dense_int_array(op->context, DT_I32, sizes)},
                {"output_types", op_attr(op, "output_types")},
                {"output_shapes", op_attr(op, "output_shapes")},
                {"metadata", op_attr(op, "metadata")}));
}

static bool convert_to_functional(PassRun *run) {
  Converter converter = {run->scratch,
                         run->op,
                         {{{.arena = run->scratch}}},
                         0,
                         option_flag(run, "pass-weights") ? sink_small_constants : sink_constants};
  FOR_EACH(op, ops_postorder(run->scratch, run->op)) {
    if (op->erased || !op->regions.count || symbol_table_of(op) != run->op) continue;
    if (op->id == OP_TF_IfRegion || op->id == OP_TF_CaseRegion)
      convert_branches(&converter, op);
    else if (op->id == OP_TF_GeneratorDatasetRegion)
      convert_generator(&converter, op);
    else if (op->id == OP_TF_WhileRegion && !convert_loop(&converter, op))
      return false;
  }
  return true;
}

const Pass tf_region_control_flow_to_functional_pass = {
    .name = "tf-region-control-flow-to-functional",
    .summary = "Turn control flow with regions into control flow that names functions",
    .anchor = ON_MODULES,
    .options =
        PASS_OPTIONS({"pass-weights", OPTION_FLAG, NULL,
                      "Pass large constants to the functions, instead of copying them", NULL}),
    .run = convert_to_functional,
};
