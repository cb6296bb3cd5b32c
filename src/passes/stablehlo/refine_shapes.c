// Makes the shapes of a StableHLO function static as far as those of its arguments allow. It is for
// programs that were exported with symbolic dimensions, once --shape or --batch has fixed them.
//
//   %n = stablehlo.get_dimension_size %x, dim = 0
//   %shape = stablehlo.reshape %n                    =>    %y = stablehlo.reshape %z
//   %y = stablehlo.dynamic_reshape %z, %shape
#include "dialects/func/func.h"
#include "dialects/stablehlo/build.h"
#include "dialects/tf/ids.h"
#include "rewrite/pass.h"

// The last operands of a dynamic op become these attributes, or else follow from the result's type.
static const struct {
  OpId dynamic, fixed;
  int count;
  const char *attrs[3];
} forms[] = {
    {OP_STABLEHLO_dynamic_broadcast_in_dim, OP_STABLEHLO_broadcast_in_dim, 1, {NULL}},
    {OP_STABLEHLO_dynamic_reshape, OP_STABLEHLO_reshape, 1, {NULL}},
    {OP_STABLEHLO_dynamic_iota, OP_STABLEHLO_iota, 1, {NULL}},
    {OP_STABLEHLO_dynamic_gather, OP_STABLEHLO_gather, 1, {"slice_sizes"}},
    {OP_STABLEHLO_dynamic_conv, OP_STABLEHLO_convolution, 1, {"padding"}},
    {OP_STABLEHLO_real_dynamic_slice,
     OP_STABLEHLO_slice,
     3,
     {"start_indices", "limit_indices", "strides"}},
    {OP_STABLEHLO_dynamic_pad,
     OP_STABLEHLO_pad,
     3,
     {"edge_padding_low", "edge_padding_high", "interior_padding"}},
};

static void infer_results(Arena *scratch, Op *op) {
  Types types;
  if (!op_infer_types(scratch, op, NULL, &types)) return;
  FOR_EACH(result, op->results) {
    Type refined = type_is_tensor(result->type) && type_is_tensor(types.items[result->index])
                       ? type_refine_shape(result->type, types.items[result->index])
                       : NULL;
    if (refined) value_set_type(result, refined);
  }
}

static void replace_if_valid(Arena *scratch, Op *op, Value *fixed) {
  infer_results(scratch, fixed->op);
  if (op_is_valid(fixed->op))
    op_replace_with(op, fixed);
  else
    op_erase(fixed->op);
}

static void fix_form(Arena *scratch, Op *op, int form) {
  int kept = op->operands.count - forms[form].count;
  Attr attrs = dict_with(dict_with(op->attrs, "known_expanding_dimensions", NULL),
                         "known_nonexpanding_dimensions", NULL);
  for (int i = 0; i < forms[form].count; i++) {
    const Value *operand = op_operand(op, kept + i);
    Ints list;
    if (!value_ints(scratch, operand, &list)) return;
    Type wide = type_with_element(operand->type, type_of_dtype(op->context, DT_I64));
    if (forms[form].attrs[i])
      attrs =
          dict_with(attrs, forms[form].attrs[i],
                    wide->rank == 1 ? hlo_list(op->context, list) : attr_dense_ints(wide, list));
  }
  Builder builder = builder_before(op);
  Value *fixed = build(&builder, forms[form].fixed, SUBLIST(op->operands, 0, kept),
                       result_type(op, 0), attrs->entries);
  replace_if_valid(scratch, op, fixed);
}

// A slice that ends a constant way beyond its start.
static void fix_moving_slice(Arena *scratch, Op *op) {
  Value *x = op_operand(op, 0), *start = op_operand(op, 1);
  const Op *sum = defined_by(op_operand(op, 2), OP_STABLEHLO_add);
  Ints sizes;
  if (!sum || op_operand(sum, 0) != start || !value_ints(scratch, op_operand(sum, 1), &sizes) ||
      !dense_is_all(value_dense(op_operand(op, 3)), 1) || !type_is_static(start->type))
    return;
  Builder builder = builder_before(op);
  Values operands = {0};
  vec_push(scratch, &operands, x);
  for (int i = 0; i < sizes.count; i++)
    vec_push(scratch, &operands,
             hlo_reshape(&builder, hlo_slice_axis(&builder, start, 0, i, i + 1), NO_INTS));
  replace_if_valid(scratch, op,
                   build(&builder, OP_STABLEHLO_dynamic_slice, operands, result_type(op, 0),
                         ATTRS({"slice_sizes", hlo_list(op->context, sizes)})));
}

// The value of an op that computes sizes from constants, or NULL.
static Attr small_constant(Arena *scratch, Op *op) {
  enum { MAX_BYTES = 256 };
  if (op->id == OP_STABLEHLO_get_dimension_size) {
    int64_t size = type_dim(operand_type(op, 0), op_int(op, "dimension"));
    return size == DYNAMIC ? NULL : attr_splat_int(result_type(op, 0), size);
  }
  Attrs operands = {0};
  FOR_EACH(operand, op->operands) {
    if (!value_dense(operand)) return NULL;
    vec_push(scratch, &operands, value_dense(operand));
  }
  Attr value;
  return operands.count && op->results.count == 1 && !op->regions.count && op_is_pure(op) &&
                 op->context->registry->evaluate(op, operands, MAX_BYTES, &value)
             ? value
             : NULL;
}

static bool is_met_assertion(const Op *op) {
  return op->id == OP_STABLEHLO_custom_call && op->operands.count && !op->results.count &&
         str_is(op_string(op, "call_target_name"), "shape_assertion") &&
         dense_is_all(value_dense(op_operand(op, 0)), 1);
}

// Shape inference hides what it has found from the ops that it does not know.
static void skip_casts(Op *op) {
  for (int i = 0; i < op->operands.count; i++) {
    const Op *cast = defined_by(op_operand(op, i), OP_TF_Cast);
    if (cast && type_is_static(operand_type(cast, 0)) &&
        type_element(operand_type(cast, 0)) == type_element(result_type(cast, 0)))
      op_set_operand(op, i, op_operand(cast, 0));
  }
}

static void take_types(Values to, Values from) {
  for (int i = 0; i < to.count; i++)
    if (type_is_static(from.items[i]->type)) value_set_type(to.items[i], from.items[i]->type);
}

static bool refine_block(Arena *scratch, Block *block);

// NOLINTBEGIN(misc-no-recursion): regions nest only so deep.
// StableHLO's loops keep the shapes of their state, and its branches agree on those of the results.
static bool refine_control_flow(Arena *scratch, Op *op) {
  bool is_loop = op->id == OP_STABLEHLO_while;
  FOR_EACH(region, op->regions) {
    if (is_loop) take_types(region->first->args, op->operands);
    if (!refine_block(scratch, region->first)) return false;
  }
  take_types(op->results, is_loop ? op->operands : op_body(op, 0)->last->operands);
  return verify(op);
}

static bool refine_block(Arena *scratch, Block *block) {
  FOR_OPS(op, block) {
    if (!is_hlo_op(op) && op->id != OP_FUNC_return) continue;
    skip_casts(op);
    if (op->id == OP_STABLEHLO_while || op->id == OP_STABLEHLO_if || op->id == OP_STABLEHLO_case) {
      if (!refine_control_flow(scratch, op)) return false;
      continue;
    }
    infer_results(scratch, op);
    Attr value = small_constant(scratch, op);
    if (value) op_replace_with(op, hlo_constant((Builder[]){builder_before(op)}, value));
    if (is_met_assertion(op)) op_erase(op);
    for (int i = 0; !op->erased && i < COUNT_OF(forms); i++)
      if (op->id == forms[i].dynamic) fix_form(scratch, op, i);
    if (!op->erased && op->id == OP_STABLEHLO_real_dynamic_slice) fix_moving_slice(scratch, op);
  }
  return true;
}
// NOLINTEND(misc-no-recursion)

static bool run(PassRun *run) {
  // The callers of any other function would have to change too.
  if (!symbol_is_public(run->op) || !func_return(run->op)) return true;
  bool is_dynamic = false;
  FOR_NESTED_OPS(op, run->op) {
    is_dynamic |= op->id == OP_STABLEHLO_get_dimension_size;
    FOR_EACH(result, op->results)
      is_dynamic |= is_hlo_op(op) && type_is_tensor(result->type) && !type_is_static(result->type);
  }
  if (!is_dynamic) return true;
  if (!refine_block(run->scratch, func_body(run->op))) return false;
  func_update_type(run->op);
  return true;
}

const Pass refine_shapes_pass = {
    .name = "stablehlo-refine-shapes",
    .summary = "Make StableHLO's dynamic shapes static where the arguments allow",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
