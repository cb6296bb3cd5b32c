// Makes the shapes of a StableHLO function static as far as those of its arguments allow. It is for
// programs that were exported with symbolic dimensions, once --shape or --batch has fixed them.
//
//   %n = stablehlo.get_dimension_size %x, dim = 0
//   %shape = stablehlo.reshape %n                    =>    %y = stablehlo.reshape %z
//   %y = stablehlo.dynamic_reshape %z, %shape
#include "dialects/func/func.h"
#include "dialects/stablehlo/build.h"
#include "dialects/stablehlo/idioms.h"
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

static void replace_if_valid(Arena *scratch, Op *op, Op *fixed) {
  infer_results(scratch, fixed);
  if (op_is_valid(fixed))
    op_replace(op, fixed->results);
  else
    op_erase(fixed);
}

// A constant list, or a table of padding, as the static ops have it. NULL for any other value.
static Attr as_attr(Arena *scratch, const Value *operand) {
  Context *context = operand->type->context;
  Ints list;
  if (!value_ints(scratch, operand, &list)) return NULL;
  Type wide = type_with_element(value_dense(operand)->type, type_of_dtype(context, DT_I64));
  return wide->rank == 1 ? hlo_list(context, list) : attr_dense_ints(wide, list);
}

static void fix_form(Arena *scratch, Op *op, int form) {
  int kept = op->operands.count - forms[form].count;
  Attr attrs = dict_with(dict_with(op->attrs, "known_expanding_dimensions", NULL),
                         "known_nonexpanding_dimensions", NULL);
  for (int i = 0; i < forms[form].count; i++) {
    Attr list = as_attr(scratch, op_operand(op, kept + i));
    if (!list) return;
    if (forms[form].attrs[i]) attrs = dict_with(attrs, forms[form].attrs[i], list);
  }
  Builder builder = builder_before(op);
  Op *fixed = build_op(&builder, forms[form].fixed, SUBLIST(op->operands, 0, kept),
                       TYPES(result_type(op, 0)), attrs->entries);
  replace_if_valid(scratch, op, fixed);
}

// `start` without the bounds that keep a slice of those sizes within `x`, as dynamic_slice does.
static Value *unclamped(Arena *scratch, Value *start, const Value *x, Ints sizes) {
  const Op *clamp = defined_by(start, OP_STABLEHLO_clamp);
  Ints lasts;
  if (!clamp || !hlo_is_all(op_operand(clamp, 0), 0) ||
      !value_ints(scratch, op_operand(clamp, 2), &lasts) || lasts.count != sizes.count)
    return start;
  for (int i = 0; i < sizes.count; i++)
    if (dim_add(lasts.items[i], sizes.items[i]) != type_dim(x->type, i) ||
        type_dim(x->type, i) == DYNAMIC)
      return start;
  return op_operand(clamp, 1);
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
  start = unclamped(scratch, start, x, sizes);
  for (int i = 0; i < sizes.count; i++) {
    Value *item = hlo_item_of(start, i);
    if (!item) item = hlo_slice_axis(&builder, start, 0, i, i + 1);
    vec_push(scratch, &operands, hlo_reshape(&builder, item, NO_INTS));
  }
  replace_if_valid(scratch, op,
                   build_op(&builder, OP_STABLEHLO_dynamic_slice, operands,
                            TYPES(result_type(op, 0)),
                            ATTRS({"slice_sizes", hlo_list(op->context, sizes)})));
}

// JAX writes the dynamic ops that StableHLO lacks as custom calls.

static void fix_top_k(Arena *scratch, Op *op) {
  int64_t k;
  if (op->operands.count < 2 || op->results.count != 2 || !value_int(op_operand(op, 1), &k)) return;
  Builder builder = builder_before(op);
  Op *fixed = build_op(&builder, OP_CHLO_top_k, SUBLIST(op->operands, 0, 1),
                       types_of(scratch, op->results), ATTRS({"k", attr_i64(op->context, k)}));
  if (hlo_keep_if_valid(fixed)) replace_if_valid(scratch, op, fixed);
}

// The elements of a small tensor that is joined from constants and other values, in order.
// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded.
static Ints known_items(Arena *scratch, const Value *list, int depth) {
  enum { MAX_DEPTH = 4 };
  int64_t count = type_element_count(list->type);
  Ints items = {0};
  if (count < 0 || count > 2 * MAX_RANK || value_ints(scratch, list, &items)) return items;
  bool joins = defined_by(list, OP_STABLEHLO_concatenate) && !op_int(list->op, "dimension");
  if (depth < MAX_DEPTH && (joins || defined_by(list, OP_STABLEHLO_reshape)))
    FOR_EACH(part, list->op->operands)
      if (type_element_count(part->type))
        vec_extend(scratch, &items, known_items(scratch, part, depth + 1));
  return items.count == count ? items : ints_filled(scratch, (int)count, UNKNOWN_ITEM);
}

// The inputs and their initial values are followed by these lists, and by the padding.
static void fix_reduce_window(Arena *scratch, Op *op) {
  static const char *const lists[] = {"window_dimensions", "window_strides", "base_dilations",
                                      "window_dilations", "padding"};
  const Op *reducer = hlo_called_computation(op);
  int kept = 2 * op->results.count;
  if (!reducer || !kept || op->operands.count < kept + COUNT_OF(lists)) return;
  if (hlo_combiner(reducer, 0))
    op_set_attr(op, CALLED_COMBINER, attr_string(op->context, op_name(func_body(reducer)->first)));
  op_set_attr(op, KNOWN_WINDOW,
              hlo_list(op->context, known_items(scratch, op_operand(op, kept), 0)));
  op_set_attr(
      op, KNOWN_PADDING,
      hlo_list(op->context, known_items(scratch, op_operand(op, kept + COUNT_OF(lists) - 1), 0)));
  NamedAttrs attrs = {0};
  for (int i = 0; i < COUNT_OF(lists); i++) {
    vec_push(scratch, &attrs, (NamedAttr){lists[i], as_attr(scratch, op_operand(op, kept + i))});
    if (!vec_last(attrs).value) return;
  }
  Builder builder = builder_before(op);
  Op *fixed = build_op(&builder, OP_STABLEHLO_reduce_window, SUBLIST(op->operands, 0, kept),
                       types_of(scratch, op->results), attrs);
  hlo_copy_computation(fixed, reducer);
  if (hlo_keep_if_valid(fixed)) replace_if_valid(scratch, op, fixed);
}

// The operands that give the shapes of the results are the last ones, and go once all are known.
static void fix_result_shapes(Arena *scratch, Op *op) {
  int kept = op->operands.count - op->results.count;
  bool are_known = op->results.count > 0 && kept >= 0;
  FOR_EACH(result, op->results) {
    const Value *shape = hlo_result_shape_operand(op, result->index);
    Ints dims;
    Type type = NULL;
    if (shape && type_is_tensor(result->type) && value_ints(scratch, shape, &dims) &&
        checked_element_count(dims, &(int64_t){0}))
      type = type_refine_shape(result->type, type_with_dims(result->type, dims));
    if (type) value_set_type(result, type);
    are_known = are_known && type && shape == op_operand(op, kept + result->index);
  }
  if (!are_known) return;
  Attr layouts = op_attr(op, "operand_layouts");
  if (layouts && layouts->items.count >= kept)
    op_set_attr(op, "operand_layouts", attr_array(op->context, SUBLIST(layouts->items, 0, kept)));
  while (op->operands.count > kept) op_erase_operand(op, op->operands.count - 1);
  op_set_attr(op, SHAPE_OPERANDS, NULL);
}

static void fix_custom_call(Arena *scratch, Op *op) {
  Str target = op_string(op, "call_target_name");
  fix_result_shapes(scratch, op);
  if (str_is(target, "stablehlo.dynamic_top_k")) fix_top_k(scratch, op);
  if (str_is(target, "stablehlo.dynamic_reduce_window")) fix_reduce_window(scratch, op);
  if (str_is(target, "shape_assertion") && op->operands.count && !op->results.count &&
      dense_is_all(value_dense(op_operand(op, 0)), 1))
    op_erase(op);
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

// Puts the branch that a constant chooses in the op's place, and gives the op to visit next. That
// is how a module for several platforms chooses its code.
static Op *inline_branch(Op *op, int64_t index) {
  Op *previous = op->previous;
  Block *block = op->block;
  if (op->id == OP_STABLEHLO_if) index = !index;
  Block *branch =
      op_body(op, (int)(index < 0 || index >= op->regions.count ? op->regions.count - 1 : index));
  block_splice(block, op, branch->first, branch->last);
  op_replace(op, branch->last->operands);
  return previous ? previous->next : block->first;
}

// The ops of TensorFlow between two modules pass on what the first has found.
static bool refine_tf_op(Arena *scratch, Op *op) {
  if (!op->regions.count) infer_results(scratch, op);
  FOR_EACH(region, op->regions)
    if (region_has_one_block(region) && !refine_block(scratch, region->first)) return false;
  return true;
}

static void refine_op(Arena *scratch, Op *op) {
  infer_results(scratch, op);
  Attr value = small_constant(scratch, op);
  if (value) op_replace_with(op, hlo_constant((Builder[]){builder_before(op)}, value));
  if (op->id == OP_STABLEHLO_custom_call && !op->erased) fix_custom_call(scratch, op);
  for (int i = 0; !op->erased && i < COUNT_OF(forms); i++)
    if (op->id == forms[i].dynamic) fix_form(scratch, op, i);
  if (!op->erased && op->id == OP_STABLEHLO_real_dynamic_slice) fix_moving_slice(scratch, op);
}

static bool refine_block(Arena *scratch, Block *block) {
  for (Op *op = block->first, *next; op; op = next) {
    next = op->next;
    if (op->info->dialect == &tf_dialect && op->id && !refine_tf_op(scratch, op)) return false;
    if (!is_hlo_op(op) && op->id != OP_FUNC_return) continue;
    skip_casts(op);
    bool is_choice = op->id == OP_STABLEHLO_if || op->id == OP_STABLEHLO_case;
    int64_t index;
    if (is_choice && value_int(op_operand(op, 0), &index))
      next = inline_branch(op, index);
    else if (!is_choice && op->id != OP_STABLEHLO_while)
      refine_op(scratch, op);
    else if (!refine_control_flow(scratch, op))
      return false;
  }
  return true;
}
// NOLINTEND(misc-no-recursion)

static bool run(PassRun *run) {
  // The callers of any other function would have to change too.
  if (!symbol_is_public(run->op) || !func_return(run->op)) return true;
  bool is_dynamic = false;
  FOR_NESTED_OPS(op, run->op) {
    is_dynamic |= op->id == OP_STABLEHLO_get_dimension_size || op->id == OP_STABLEHLO_case ||
                  op->id == OP_STABLEHLO_real_dynamic_slice;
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
