#include "dialects/stablehlo/stablehlo.h"

#include "dialects/stablehlo/hooks.h"

bool is_hlo_op(const Op *op) {
  const Dialect *dialect = op->id ? op_info_of(op->context, op->id)->dialect : NULL;
  return dialect == &stablehlo_dialect || dialect == &chlo_dialect;
}

static Ints item_ints(Arena *arena, Attr attr, int item) {
  return attr_ints(arena, attr->items.items[item]);
}

DotAxes hlo_dot_axes(Arena *arena, const Op *op) {
  if (op->id == OP_STABLEHLO_dot)
    return (DotAxes){.contracting = {ints_filled(arena, 1, operand_type(op, 0)->rank - 1),
                                     ints_filled(arena, 1, 0)}};
  Attr attr = op_attr(op, "dot_dimension_numbers");
  return (DotAxes){{item_ints(arena, attr, 0), item_ints(arena, attr, 1)},
                   {item_ints(arena, attr, 2), item_ints(arena, attr, 3)}};
}

Ints dot_free_axes(Arena *arena, DotAxes axes, int operand, int rank) {
  return unlisted_axes(arena, rank,
                       dims_concat(arena, axes.batch[operand], axes.contracting[operand]));
}

ConvAxes hlo_conv_axes(Arena *arena, const Op *op) {
  Attr attr = op_attr(op, "dimension_numbers");
  return (ConvAxes){item_ints(arena, attr, 0), item_ints(arena, attr, 1),
                    item_ints(arena, attr, 2)};
}

IndexAxes hlo_index_axes(Arena *arena, const Op *op) {
  Attr attr = op_attr(op, op->id == OP_STABLEHLO_scatter ? "scatter_dimension_numbers"
                                                         : "dimension_numbers");
  return (IndexAxes){item_ints(arena, attr, 0), item_ints(arena, attr, 1),
                     item_ints(arena, attr, 2), item_ints(arena, attr, 3),
                     item_ints(arena, attr, 4), attr->items.items[5]->integer};
}

Ints index_window_axes(Arena *arena, IndexAxes axes, int operand_rank) {
  return unlisted_axes(arena, operand_rank, dims_concat(arena, axes.collapsed, axes.operand_batch));
}

static Ints list_or_ones(Arena *arena, const Op *op, const char *name, int rank) {
  return op_has_attr(op, name) ? op_ints(arena, op, name) : ints_filled(arena, rank, 1);
}

HloWindow hlo_window(Arena *arena, const Op *op) {
  bool is_conv = !op->regions.count;
  int rank = operand_type(op, 0)->rank - (is_conv ? 2 : 0);
  HloWindow window = {
      .sizes = list_or_ones(arena, op, "window_dimensions", rank),
      .strides = list_or_ones(arena, op, "window_strides", rank),
      .base_dilations = list_or_ones(arena, op, is_conv ? "lhs_dilation" : "base_dilations", rank),
      .dilations = list_or_ones(arena, op, is_conv ? "rhs_dilation" : "window_dilations", rank)};
  if (is_conv) {
    Ints spatial = SUBLIST(hlo_conv_axes(arena, op).kernel, 0, rank);
    window.sizes = dims_permute(arena, operand_type(op, 1)->dims, spatial);
  }
  Ints pairs =
      op_has_attr(op, "padding") ? op_ints(arena, op, "padding") : ints_filled(arena, 2 * rank, 0);
  if (op->id == OP_STABLEHLO_dynamic_conv && !value_ints(arena, op_operand(op, 2), &pairs))
    return window;
  for (int i = 0; i < pairs.count; i++)
    vec_push(arena, i % 2 ? &window.high : &window.low, pairs.items[i]);
  return window;
}

Attr hlo_padding(Context *context, Ints low, Ints high) {
  Ints pairs = {0};
  for (int i = 0; i < low.count; i++)
    vec_extend(context->arena, &pairs, INTS(low.items[i], high.items[i]));
  return attr_dense_ints(type_tensor(type_of_dtype(context, DT_I64), INTS(low.count, 2)), pairs);
}

Ints hlo_reversed_axes(Arena *arena, const Op *op) {
  Ints flags = op_ints(arena, op, "window_reversal"), axes = {0};
  for (int i = 0; i < flags.count; i++)
    if (flags.items[i]) vec_push(arena, &axes, i);
  return axes;
}

Ints broadcast_order(Arena *arena, const Op *op, Ints *places) {
  Ints axes = op_ints(arena, op, "broadcast_dimensions"), order = {0};
  Ints sources = ints_filled(arena, result_type(op, 0)->rank, -1);
  for (int i = 0; i < axes.count; i++) sources.items[axes.items[i]] = i;
  FOR_EACH(source, sources) {
    if (source >= 0) vec_push(arena, &order, source);
  }
  *places = dims_permute(arena, axes, order);
  return order;
}

bool hlo_slice_sizes(Arena *arena, const Op *op, Ints *sizes) {
  if (op->id == OP_STABLEHLO_dynamic_gather) return value_ints(arena, op_operand(op, 2), sizes);
  *sizes = op_ints(arena, op, "slice_sizes");
  return true;
}

const char *hlo_constant_name(const Op *op, int index UNUSED) {
  if (op->info->dialect != &stablehlo_dialect) return NULL;
  return type_element(result_type(op, 0))->kind == TYPE_INTEGER ? "c" : "cst";
}

bool hlo_custom_call_is_pure(const Op *op) {
  return op->results.count && !op_bool(op, "has_side_effect");
}

bool hlo_fold_unchanged(Op *op, Folded *results) {
  Attr axes = op->id == OP_STABLEHLO_broadcast_in_dim ? op_attr(op, "broadcast_dimensions") : NULL;
  for (int64_t i = 0; axes && i < dense_count(axes); i++)
    if (dense_int(axes, i) != i) return false;
  if (operand_type(op, 0) != result_type(op, 0)) return false;
  results[0].value = op_operand(op, 0);
  return true;
}

bool hlo_fold_tuple_element(Op *op, Folded *results) {
  const Op *tuple = defined_by(op_operand(op, 0), OP_STABLEHLO_tuple);
  if (tuple) results[0].value = op_operand(tuple, (int)op_int(op, "index"));
  return tuple != NULL;
}
