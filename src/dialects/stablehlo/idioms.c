#include "dialects/stablehlo/idioms.h"

#include "dialects/stablehlo/build.h"

// How many ops deep a definition is followed.
enum { MAX_DEPTH = 4 };

static bool only_moves(const Op *op) {
  return op_is(op, OP_STABLEHLO_broadcast_in_dim) || op_is(op, OP_STABLEHLO_reshape) ||
         op_is(op, OP_STABLEHLO_dynamic_broadcast_in_dim) ||
         (op_is(op, OP_STABLEHLO_convert) && operand_type(op, 0) == result_type(op, 0));
}

Attr hlo_splat_of(const Value *value) {
  for (int depth = 0; depth < MAX_DEPTH && only_moves(value->op); depth++)
    value = op_operand(value->op, 0);
  Attr dense = value_dense(value);
  return dense && (dense->is_splat || dense_count(dense) == 1) ? dense : NULL;
}

Value *hlo_item_of(Value *vector, int64_t index) {
  const Op *join = defined_by(vector, OP_STABLEHLO_concatenate);
  if (join && join->operands.count == type_dim(vector->type, 0) && index < join->operands.count) {
    FOR_EACH(part, join->operands)
      if (type_element_count(part->type) != 1) return NULL;
    vector = op_operand(join, (int)index);
  }
  if (type_element_count(vector->type) != 1) return NULL;
  return defined_by(vector, OP_STABLEHLO_reshape) ? op_operand(vector->op, 0) : vector;
}

static int64_t stride_of(Type type, int axis) {
  return dims_product(SUBLIST(type->dims, axis + 1, type->rank - axis - 1));
}

static bool constant_counts_along(Attr dense, int axis) {
  int64_t length = type_dim(dense->type, axis), stride = stride_of(dense->type, axis);
  if (dense->is_splat) return length == 1 && dense_is_all(dense, 0);
  for (int64_t i = 0; i < dense_count(dense); i++)
    if (dense_float(dense, i) != (double)(i / stride % length)) return false;
  return true;
}

// The operand's axis that becomes `axis` of a broadcast or a reshape, or -1.
static int source_axis(Arena *arena, const Op *op, int axis) {
  Type from = operand_type(op, 0), to = result_type(op, 0);
  Ints axes = op_ints(arena, op, "broadcast_dimensions");
  for (int i = 0; type_is_static(from) && i < from->rank; i++) {
    bool is_placed = op_has_attr(op, "broadcast_dimensions")
                         ? axes.items[i] == axis
                         : stride_of(from, i) == stride_of(to, axis);
    if (is_placed && type_dim(from, i) == type_dim(to, axis)) return i;
  }
  return -1;
}

bool hlo_counts_along(Arena *arena, const Value *value, int axis) {
  for (int depth = 0; depth < MAX_DEPTH && only_moves(value->op); depth++) {
    axis = source_axis(arena, value->op, axis);
    if (axis < 0) return false;
    value = op_operand(value->op, 0);
  }
  if (value_dense(value)) return constant_counts_along(value_dense(value), axis);
  return (defined_by(value, OP_STABLEHLO_iota) || defined_by(value, OP_STABLEHLO_dynamic_iota)) &&
         op_int(value->op, "iota_dimension") == axis;
}

OpId hlo_combiner(const Op *op, int region) {
  const Block *body = op_body(op, region);
  const Op *applied = body->first;
  if (body->args.count != 2 || applied->next != body->last || !is_hlo_op(applied) ||
      !op_has_trait(applied, TRAIT_COMMUTATIVE) ||
      !values_equal(applied->results, body->last->operands))
    return 0;
  bool takes_both = values_equal(applied->operands, body->args) ||
                    values_equal(applied->operands, VALUES(block_arg(body, 1), block_arg(body, 0)));
  return takes_both ? applied->id : 0;
}

bool hlo_is_identity(const Value *value, OpId combiner) {
  Attr splat = hlo_splat_of(value);
  DType dtype = type_dtype(value->type);
  return splat && dtype &&
         !memcmp(dense_data(splat), dense_data(hlo_identity(splat->context, combiner, dtype)),
                 dtype_size(dtype));
}

bool hlo_is_scan(Arena *arena, const Op *op, int *axis, bool *is_reversed) {
  HloWindow window = hlo_window(arena, op);
  if (!ints_are_all(window.strides, 1) || !ints_are_all(window.dilations, 1) ||
      !ints_are_all(window.base_dilations, 1))
    return false;
  int count = 0;
  for (int i = 0; i < window.sizes.count; i++) {
    int64_t size = window.sizes.items[i], low = window.low.items[i], high = window.high.items[i];
    if (size == 1 && !low && !high) continue;
    if (size != type_dim(operand_type(op, 0), i) || (low && high) || low + high != size - 1)
      return false;
    *axis = i;
    *is_reversed = high != 0;
    count++;
  }
  return count == 1;
}

// A reducer that only compares and selects does to all numbers what it does to 0 and 1, so trying
// it on those tells what it is.

static bool holds(const Op *compare, int64_t a, int64_t b) {
  static const char *const directions[3][3] = {
      {"LT", "LE", "NE"}, {"EQ", "LE", "GE"}, {"GT", "GE", "NE"}};
  for (int i = 0; i < 3; i++)
    if (hlo_has(compare, "comparison_direction", directions[(a >= b) + (a > b)][i])) return true;
  return false;
}

// The op's result on small numbers, or -1 for an op of another kind.
static int64_t try_op(const Op *op, const PtrMap *numbers) {
  int64_t in[3] = {0};
  if (op->results.count != 1 || op->operands.count > 3) return -1;
  for (int i = 0; i < op->operands.count; i++)
    if ((in[i] = map_get_index(numbers, op_operand(op, i))) < 0) return -1;
  bool is_logic = type_dtype(result_type(op, 0)) == DT_BOOL;
  switch (op->id) {
  case OP_STABLEHLO_compare: return holds(op, in[0], in[1]);
  case OP_STABLEHLO_select: return in[0] ? in[1] : in[2];
  case OP_STABLEHLO_minimum: return min_int(in[0], in[1]);
  case OP_STABLEHLO_maximum: return max_int(in[0], in[1]);
  case OP_STABLEHLO_and: return is_logic ? in[0] & in[1] : -1;
  case OP_STABLEHLO_or: return is_logic ? in[0] | in[1] : -1;
  default: return -1;
  }
}

static bool reducer_picks(Arena *arena, const Block *body, Ints arguments, bool finds_smallest) {
  PtrMap numbers = {.arena = arena};
  FOR_EACH(argument, body->args)
    map_put_index(&numbers, argument, arguments.items[argument->index]);
  FOR_OPS(op, body) {
    int64_t number = try_op(op, &numbers);
    if (number >= 0) map_put_index(&numbers, op_result(op, 0), number);
  }
  const int64_t *left = arguments.items, *right = left + 2;
  bool takes_left =
      left[0] == right[0] ? left[1] < right[1] : (left[0] < right[0]) == finds_smallest;
  const int64_t *expected = takes_left ? left : right;
  return map_get_index(&numbers, op_operand(body->last, 0)) == expected[0] &&
         map_get_index(&numbers, op_operand(body->last, 1)) == expected[1];
}

bool hlo_is_arg_reduce(Arena *arena, const Op *op,
                       bool (*counts_along)(Arena *, const Value *, int), bool *finds_smallest) {
  Ints axes = op_ints(arena, op, "dimensions");
  if (op->results.count != 2 || axes.count != 1 || !hlo_is_all(op_operand(op, 3), 0) ||
      !counts_along(arena, op_operand(op, 1), (int)axes.items[0]))
    return false;
  const Block *body = op_body(op, 0);
  *finds_smallest = reducer_picks(arena, body, INTS(0, 0, 1, 1), true);
  for (int trial = 0; trial < 8; trial++)
    if (!reducer_picks(arena, body, INTS(trial & 1, trial >> 2, trial >> 1 & 1, !(trial >> 2)),
                       *finds_smallest))
      return false;
  // Booleans come with `false` for either direction.
  const Value *init = op_operand(op, 2);
  return hlo_is_identity(init, *finds_smallest ? OP_STABLEHLO_minimum : OP_STABLEHLO_maximum) ||
         (type_dtype(init->type) == DT_BOOL && hlo_is_all(init, 0) && !op_result(op, 0)->uses);
}

// Whether `a` is computed from the block's first argument as `b` is from its second.
// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded.
static bool are_mirrored(const Block *block, const Value *a, const Value *b, int depth) {
  if (value_constant(a)) return value_constant(a) == value_constant(b);
  if (!a->op || !b->op) return a == block_arg(block, 0) && b == block_arg(block, 1);
  if (!depth || a->op->id != b->op->id || a->op->attrs != b->op->attrs || a->type != b->type ||
      a->op->regions.count || a->op->operands.count != b->op->operands.count ||
      a->op->operands.count > 3)
    return false;
  for (int i = 0; i < a->op->operands.count; i++)
    if (!are_mirrored(block, op_operand(a->op, i), op_operand(b->op, i), depth - 1)) return false;
  return true;
}

Op *hlo_key_comparison(const Op *op, int region) {
  const Block *body = op_body(op, region);
  Op *compare = defined_by(op_operand(body->last, 0), OP_STABLEHLO_compare);
  if (!compare || compare->block != body || holds(compare, 0, 1) == holds(compare, 1, 0))
    return NULL;
  return are_mirrored(body, op_operand(compare, 0), op_operand(compare, 1), MAX_DEPTH) ? compare
                                                                                       : NULL;
}

bool hlo_is_on_tensors(const Op *op) {
  const Op *parent = op_parent(op);
  return !is_hlo_op(parent) || parent->id == OP_STABLEHLO_while || parent->id == OP_STABLEHLO_if ||
         parent->id == OP_STABLEHLO_case;
}
