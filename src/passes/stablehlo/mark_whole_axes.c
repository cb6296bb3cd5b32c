// Finds the slices that take all of each open axis, as most do in a model with a symbolic batch.
// They are then lowered without arithmetic on sizes, and so can be fused.
//
//   %b = stablehlo.get_dimension_size %x, dim = 0
//   %y = stablehlo.real_dynamic_slice %x, [0, 4], [%b, 8], [1, 1]    =>    ...
//   {trestle.whole_open_axes}
//
// It is a forward dataflow analysis. The symbol of a value is the scalar that all of its open
// dimensions are equal to, if there is one.
#include "dialects/func/ids.h"
#include "dialects/stablehlo/build.h"
#include "dialects/stablehlo/idioms.h"
#include "dialects/tf/ids.h"
#include "rewrite/pass.h"

typedef struct {
  Arena *arena;
  PtrMap symbols;
} Analysis;

static Value *symbol_of(const Analysis *analysis, const Value *value) {
  return map_get(&analysis->symbols, value);
}

static Ints open_axes(Arena *arena, const Value *value) {
  Ints axes = {0};
  for (int axis = 0; axis < value->type->dims.count; axis++)
    if (type_dim(value->type, axis) == DYNAMIC) vec_push(arena, &axes, axis);
  return axes;
}

static bool has_item(Value *vector, int64_t index, int64_t number) {
  Attr dense = value_dense(vector);
  const Value *item = hlo_item_of(vector, index);
  return dense ? index < dense_count(dense) && dense_int(dense, index) == number
               : item && hlo_is_all(item, (double)number);
}

// The scalar that `vector` has at each of those places, if they agree.
static Value *common_item(Value *vector, Ints places) {
  Value *common = places.count ? hlo_item_of(vector, places.items[0]) : NULL;
  FOR_EACH(place, places)
    if (hlo_item_of(vector, place) != common) return NULL;
  return common;
}

// That of all the operands that have open dimensions.
static Value *common_symbol(const Analysis *analysis, Values operands) {
  Value *common = NULL;
  FOR_EACH(operand, operands) {
    if (type_is_static(operand->type)) continue;
    if (!symbol_of(analysis, operand) || (common && common != symbol_of(analysis, operand)))
      return NULL;
    common = symbol_of(analysis, operand);
  }
  return common;
}

static bool windows_leave_alone(HloWindow window, Ints axes) {
  FOR_EACH(i, axes) {
    if (window.sizes.items[i] != 1 || window.strides.items[i] != 1 || window.low.items[i] ||
        window.high.items[i] || window.base_dilations.items[i] != 1)
      return false;
  }
  return true;
}

// Whether each open dimension of the results is one of an operand.
static bool passes_sizes_on(Arena *arena, const Op *op, Ints open) {
  static const char *const pads[] = {"edge_padding_low", "edge_padding_high", "interior_padding"};
  switch (op->id) {
  case OP_TF_Identity:
  case OP_CHLO_top_k:
  case OP_STABLEHLO_dot_general:
  case OP_STABLEHLO_dynamic_update_slice:
  case OP_STABLEHLO_gather:
  case OP_STABLEHLO_reduce:
  case OP_STABLEHLO_reverse:
  case OP_STABLEHLO_scatter:
  case OP_STABLEHLO_sort:
  case OP_STABLEHLO_transpose: return true;
  case OP_STABLEHLO_concatenate: return !ints_contain(open, op_int(op, "dimension"));
  case OP_STABLEHLO_reduce_window: return windows_leave_alone(hlo_window(arena, op), open);
  case OP_STABLEHLO_convolution:
    return op_int(op, "batch_group_count") == 1 &&
           ints_equal(open, SUBLIST(hlo_conv_axes(arena, op).output, 0, 1));
  case OP_STABLEHLO_pad:
    for (int i = 0; i < COUNT_OF(pads); i++)
      if (!ints_are_all(dims_permute(arena, op_ints(arena, op, pads[i]), open), 0)) return false;
    return true;
  default: return op_has_trait(op, TRAIT_STABLEHLO_ELEMENTWISE) || op_has_attr(op, WHOLE_OPEN_AXES);
  }
}

// The sizes of a slice that ends a given way beyond its start, or NULL.
static Value *moving_slice_sizes(const Op *slice) {
  const Op *sum = defined_by(op_operand(slice, 2), OP_STABLEHLO_add);
  return sum && op_operand(sum, 0) == op_operand(slice, 1) ? op_operand(sum, 1) : NULL;
}

static bool takes_open_axes_whole(const Analysis *analysis, const Op *op) {
  Arena *arena = analysis->arena;
  const Value *x = op_operand(op, 0), *symbol = symbol_of(analysis, x);
  Ints open = open_axes(arena, x);
  if (!symbol) return false;
  if (op->id == OP_STABLEHLO_dynamic_update_slice)
    return symbol_of(analysis, op_operand(op, 1)) == symbol &&
           ints_equal(open_axes(arena, op_operand(op, 1)), open);
  if (op->id == OP_STABLEHLO_dynamic_gather) {
    Ints others = unlisted_axes(arena, x->type->rank, open);
    FOR_EACH(axis, others) {
      const Value *size = hlo_item_of(op_operand(op, 2), axis);
      if (!size || !value_dense(size)) return false;
    }
    return common_item(op_operand(op, 2), open) == symbol;
  }
  Value *sizes = moving_slice_sizes(op);
  FOR_EACH(axis, open)
    if (!sizes && !has_item(op_operand(op, 1), axis, 0)) return false;
  return ints_equal(open_axes(arena, op_result(op, 0)), open) && hlo_is_all(op_operand(op, 3), 1) &&
         common_item(sizes ? sizes : op_operand(op, 2), open) == symbol;
}

// JAX clamps the start of a moving slice itself. One that takes a single item along the first axis,
// as each step of a scan does, is a gather.
static void raise_lookup(Arena *arena, Op *slice) {
  Value *x = op_operand(slice, 0), *sizes = moving_slice_sizes(slice);
  const Op *clamp = defined_by(op_operand(slice, 1), OP_STABLEHLO_clamp);
  const Op *room = clamp ? defined_by(op_operand(clamp, 2), OP_STABLEHLO_subtract) : NULL;
  Ints dims = x->type->dims, rest = SUBLIST(dims, 1, dims.count - 1);
  Value *index = clamp ? hlo_item_of(op_operand(clamp, 1), 0) : NULL;
  if (!sizes || !room || !index || index->type->rank || op_operand(room, 1) != sizes ||
      !hlo_is_all(op_operand(clamp, 0), 0) || dims.items[0] <= 0 ||
      !has_item(op_operand(room, 0), 0, dims.items[0]) || open_axes(arena, x).count != 1 ||
      !ints_equal(result_type(slice, 0)->dims, dims_concat(arena, INTS(1), rest)) ||
      ints_contain(rest, 0))
    return;
  Builder builder = builder_before(slice);
  IndexAxes axes = {unlisted_axes(arena, rest.count, NO_INTS), INTS(0), .index_map = INTS(0)};
  Value *item = build(
      &builder, OP_STABLEHLO_dynamic_gather, VALUES(x, index, sizes), type_with_dims(x->type, rest),
      ATTRS({"dimension_numbers", hlo_index_attr(slice->context, OP_STABLEHLO_gather, axes)},
            {WHOLE_OPEN_AXES, attr_unit(slice->context)}));
  op_replace_with(slice, hlo_reshape(&builder, item, result_type(slice, 0)->dims));
}

// The check that a second input has the size of the first.
static void note_equal_sizes(Analysis *analysis, const Op *assertion) {
  const Op *test =
      assertion->operands.count ? defined_by(op_operand(assertion, 0), OP_STABLEHLO_compare) : NULL;
  if (!test || !hlo_has(test, "comparison_direction", "EQ")) return;
  const Op *size = defined_by(op_operand(test, 0), OP_STABLEHLO_get_dimension_size);
  if (size && symbol_of(analysis, op_operand(size, 0)) == op_operand(test, 0))
    map_put(&analysis->symbols, op_operand(size, 0), op_operand(test, 1));
}

static void visit_loop(Analysis *analysis, const Op *loop) {
  FOR_EACH(result, loop->results) {
    Value *symbol = symbol_of(analysis, op_operand(loop, result->index));
    Value *state = block_arg(op_body(loop, 1), result->index);
    Type type = operand_type(loop, result->index);
    if (result->type == type) map_put(&analysis->symbols, result, symbol);
    if (state->type == type) map_put(&analysis->symbols, state, symbol);
  }
}

static void visit(Analysis *analysis, Op *op) {
  Arena *arena = analysis->arena;
  Ints open = op->results.count ? open_axes(arena, op_result(op, 0)) : NO_INTS;
  Value *symbol = NULL;
  switch (op->id) {
  case OP_STABLEHLO_get_dimension_size:
    if (!symbol_of(analysis, op_operand(op, 0)) &&
        ints_equal(open_axes(arena, op_operand(op, 0)), INTS(op_int(op, "dimension"))))
      map_put(&analysis->symbols, op_operand(op, 0), op_result(op, 0));
    return;
  case OP_STABLEHLO_custom_call:
    if (str_is(op_string(op, "call_target_name"), "shape_assertion") &&
        op_is(op_parent(op), OP_FUNC_func))
      note_equal_sizes(analysis, op);
    return;
  case OP_STABLEHLO_while: visit_loop(analysis, op); return;
  case OP_STABLEHLO_dynamic_broadcast_in_dim:
  case OP_STABLEHLO_dynamic_iota:
  case OP_STABLEHLO_dynamic_reshape: symbol = common_item(vec_last(op->operands), open); break;
  case OP_STABLEHLO_dynamic_gather:
  case OP_STABLEHLO_dynamic_update_slice:
  case OP_STABLEHLO_real_dynamic_slice:
    if (takes_open_axes_whole(analysis, op))
      op_set_attr(op, WHOLE_OPEN_AXES, attr_unit(op->context));
    break;
  default: break;
  }
  if (open.count && passes_sizes_on(arena, op, open))
    symbol = common_symbol(analysis, op->operands);
  FOR_EACH(result, op->results)
    if (symbol && ints_equal(open_axes(arena, result), open))
      map_put(&analysis->symbols, result, symbol);
}

static bool run(PassRun *run) {
  Analysis analysis = {run->scratch, {.arena = run->scratch}};
  FOR_NESTED_OPS(op, run->op)
    if (is_hlo_op(op) || op->id == OP_TF_Identity) visit(&analysis, op);
  FOR_EACH(slice, ops_of_kind(run->scratch, run->op, OP_STABLEHLO_real_dynamic_slice))
    if (op_has_attr(slice, WHOLE_OPEN_AXES) && operand_type(slice, 0)->rank)
      raise_lookup(run->scratch, slice);
  return true;
}

const Pass mark_whole_axes_pass = {
    .name = "stablehlo-mark-whole-axes",
    .summary = "Mark the slices that take all of each axis of symbolic size",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
