// Turns each TensorList into a tensor with a row for each element, so that LiteRT's builtin ops
// serve. Lists may grow, and the shape of their elements may be known only when the model runs; all
// the elements of one list must have the same shape.
//
//   %0 = "tf.TensorListReserve"(%shape, %n)                %0 = "tf.Fill"([%n, %shape...], 0)
//   %1 = "tf.TensorListSetItem"(%0, %i, %x)          =>    %1 = %0 with row %i set to %x
//   %2 = "tf.TensorListStack"(%1, %shape)                  %2 = %1
#include "analysis/call_graph.h"
#include "convert/tf_to_tfl/lists/lists.h"

static bool lower_block(Lists *lists, Block *block);

static bool has_variants(Values values) {
  FOR_EACH(value, values) {
    if (tf_is_variant(value->type)) return true;
  }
  return false;
}

// The lists among `values` take the types at their positions.
static void retype(const Lists *lists, Values values, Types types) {
  for (int i = 0; i < values.count; i++)
    if (tf_is_variant(values.items[i]->type) && lowered_web(lists, values.items[i]))
      value_set_type(values.items[i], types.items[i]);
}

static bool lower_function(Lists *lists, Op *func) {
  if (!func_body(func) || !map_add(&lists->lowered_funcs, func)) return true;
  if (lists->depth++ >= MAX_CALL_DEPTH)
    return op_error(func, "nests calls more than %d deep", MAX_CALL_DEPTH);
  FOR_BLOCKS(block, op_region(func, 0)) {
    if (!lower_block(lists, block)) return false;
  }
  func_update_type(func);
  lists->depth--;
  return true;
}

// The types that hold in every iteration. What varies is for shape inference to work out.
static Types loop_types(Lists *lists, Op *loop) {
  Types types = types_of(lists->arena, loop->operands);
  FOR_EACH(result, loop->results) {
    const Web *web = tf_is_variant(result->type) ? lowered_web(lists, result) : NULL;
    if (!web) continue;
    Type *type = &types.items[result->index], element = tf_subtype(result->type);
    bool keeps_shape = !web->changes_length && !web->has_placeholders && web->origins == 1;
    if (keeps_shape && loop->id == OP_TF_While) continue;
    *type = element ? rows_type(DYNAMIC, type_with_element(element, (*type)->element))
                    : type_unranked((*type)->element);
    if (!keeps_shape) op_set_attr(loop, "shape_invariant", attr_unit(loop->context));
  }
  return types;
}

static bool lower_control_flow(Lists *lists, Op *op, Ops callees) {
  Types passed =
      is_loop(op) ? loop_types(lists, op) : types_of(lists->arena, tf_call_arguments(op));
  Blocks blocks = {0};
  FOR_EACH(region, op->regions) {
    retype(lists, region->first->args, passed);
    if (!lower_block(lists, region->first)) return false;
    vec_push(lists->arena, &blocks, region->first);
  }
  FOR_EACH(callee, callees) {
    if (!func_return(callee)) return true;
    retype(lists, func_body(callee)->args, passed);
    if (!lower_function(lists, callee)) return false;
    vec_push(lists->arena, &blocks, func_body(callee));
  }
  Types given = is_loop(op) ? passed : types_of(lists->arena, blocks.items[0]->last->operands);
  for (int i = 0; !is_loop(op) && i < given.count; i++) {
    FOR_EACH(block, blocks)
      given.items[i] = tf_common_type(given.items[i], operand_type(block->last, i));
  }
  retype(lists, op->results, given);
  return true;
}

static bool lower_op(Lists *lists, Op *op) {
  const Web *web = lowered_web(lists, op);
  if (web) return lower_list_op(lists, op, web);
  if (op->id == OP_TF_IfRegion || op->id == OP_TF_CaseRegion || op->id == OP_TF_WhileRegion)
    return lower_control_flow(lists, op, (Ops){0});
  FOR_EACH(region, op->regions) {
    FOR_BLOCKS(block, region) {
      if (!op_has_trait(op, TRAIT_SYMBOL_TABLE) && !lower_block(lists, block)) return false;
    }
  }
  Ops callees = tf_callees(lists->arena, op);
  if (callees.count) return lower_control_flow(lists, op, callees);
  // What is left to give a lowered list is an identity.
  if (has_variants(op->results)) retype(lists, op->results, types_of(lists->arena, op->operands));
  return true;
}

static bool lower_block(Lists *lists, Block *block) {
  FOR_OPS(op, block) {
    if (!lower_op(lists, op)) return false;
  }
  return true;
}

// The types in a function follow from those of one caller.
static bool unshare_functions(Arena *arena, Op *module) {
  Functions functions = functions_of(arena, module);
  Ops pending = {0};
  FOR_EACH(node, call_graph_of(arena, module).nodes) {
    if (!node->is_recursive) vec_push(arena, &pending, node->func);
  }
  for (int i = 0; i < pending.count; i++) {
    Op *last = op_body(module, 0)->last;
    FOR_NESTED_OPS(op, pending.items[i]) {
      Ops callees;
      if (!has_variants(op->operands) && !has_variants(op->results)) continue;
      if (!own_callees(&functions, op) || !plain_callees(arena, op, &callees)) return false;
    }
    for (Op *copy = last->next; copy; copy = copy->next) vec_push(arena, &pending, copy);
  }
  return true;
}

static bool check_obstacles(const Lists *lists) {
  FOR_NESTED_OPS(op, lists->module) {
    const Web *web = is_list_op(op) ? web_of(lists, op) : NULL;
    if (web && web->obstacle)
      return op_error(web->obstacle, "keeps a TensorList from becoming a tensor: %s", web->reason);
  }
  return true;
}

static bool lower_tensor_lists(PassRun *run) {
  Lists lists = {.arena = run->scratch,
                 .module = run->op,
                 .assumes_single_batch = option_flag(run, "default-to-single-batch"),
                 .updates_in_place = option_flag(run, "enable-dynamic-update-slice"),
                 .webs = {.arena = run->scratch},
                 .lowered_funcs = {.arena = run->scratch}};
  bool has_lists = false;
  FOR_NESTED_OPS(op, run->op) has_lists |= is_list_op(op);
  if (!has_lists) return true;
  if (!unshare_functions(run->scratch, run->op)) return false;
  find_webs(&lists);
  if (!option_flag(run, "allow-tensorlist-pass-through") && !check_obstacles(&lists)) return false;
  FOR_EACH(node, call_graph_of(run->scratch, run->op).nodes) {
    if (!lower_function(&lists, node->func)) return false;
  }
  return true;
}

const Pass tfl_lower_static_tensor_list_pass = {
    .name = "tfl-lower-static-tensor-list",
    .summary = "Turn TensorLists into tensors with a row for each element",
    .anchor = ON_MODULES,
    .options = PASS_OPTIONS(
        {"allow-tensorlist-pass-through", OPTION_FLAG, NULL,
         "Leave the lists that cannot be lowered, and do not fail", NULL},
        {"default-to-single-batch", OPTION_FLAG, NULL,
         "Take an unknown first dimension of the elements to be 1", NULL},
        {"enable-dynamic-update-slice", OPTION_FLAG, NULL,
         "Write elements with tf.XlaDynamicUpdateSlice, and resize without branches", NULL}),
    .run = lower_tensor_lists,
};
