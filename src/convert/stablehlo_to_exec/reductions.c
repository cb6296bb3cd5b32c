// Lowers StableHLO's reductions. One with a known combiner takes `exec`'s op for it. Any other
// applies its region to whole tensors, pairing neighbours until one item is left.
#include "convert/stablehlo_to_exec/patterns.h"

PATTERN(map) {
  return has_static_shapes(op) && is_elementwise_region(op, 0) &&
         op_replace(op, apply_region(builder, scratch, op_body(op, 0), op->operands));
}

// The inputs or the initial values in the types of the results, which may be wider.
static Values promoted(Builder *builder, Arena *scratch, const Op *op, const char *group) {
  Values values = op_group(op, group), results = {0};
  for (int i = 0; i < values.count; i++)
    vec_push(scratch, &results, as_type_of(builder, values.items[i], op_result(op, i)));
  return results;
}

static Attr known_combiner(const Op *op) {
  const char *name = combiner_name(hlo_combiner(op, 0), type_dtype(result_type(op, 0)));
  return name ? attr_string(op->context, name) : NULL;
}

// Replaces a reduction that has a known combiner with `exec`'s, and takes in the initial value.
static bool replace_with_kernel(Builder *builder, Op *op, OpId id, Values operands,
                                NamedAttrs attrs) {
  OpId combiner = hlo_combiner(op, 0);
  Value *result = build(builder, id, operands, result_type(op, 0), attrs),
        *init = op_operand(op, 1);
  if (!hlo_is_identity(init, combiner))
    result = build(builder, combiner, VALUES(result, as_type_of(builder, init, result)),
                   result->type, NO_ATTRS);
  return op_replace_with(op, result);
}

PATTERN(reduce_by_kernel) {
  Attr combiner = known_combiner(op);
  if (!combiner) return false;
  Value *x = promoted(builder, scratch, op, "inputs").items[0];
  return replace_with_kernel(builder, op, OP_EXEC_reduce,
                             VALUES(x, exec_ints(builder, op_ints(scratch, op, "dimensions"))),
                             ATTRS({"combiner", combiner}));
}

typedef struct {
  Builder *builder;
  Arena *scratch;
  const Block *body;
} Reducer;

typedef Values (*Combine)(const Reducer *reducer, Values left, Values right);

static Values apply_body(const Reducer *reducer, Values left, Values right) {
  return apply_region(reducer->builder, reducer->scratch, reducer->body,
                      values_joined(reducer->scratch, left, right));
}

// Every `step`th item along the first axis of each.
static Values items_of(const Reducer *reducer, Values values, int64_t start, int64_t end,
                       int64_t step) {
  Values results = {0};
  FOR_EACH(value, values) {
    vec_push(reducer->scratch, &results,
             hlo_slice(reducer->builder, value, INTS(start, 0), INTS(end, type_dim(value->type, 1)),
                       INTS(step, 1)));
  }
  return results;
}

// Reduces the `axes` of each of `values`, which are not empty.
static Values reduce_as_tree(const Reducer *reducer, Combine combine, Values values, Ints axes) {
  Builder *builder = reducer->builder;
  Arena *scratch = reducer->scratch;
  Ints dims = values.items[0]->type->dims, kept = unlisted_axes(scratch, dims.count, axes);
  Ints order = dims_concat(scratch, unlisted_axes(scratch, dims.count, kept), kept);
  int64_t count = dims_product(dims_permute(scratch, dims, axes));
  dims = dims_permute(scratch, dims, kept);
  for (int i = 0; i < values.count; i++)
    values.items[i] = hlo_reshape(builder, hlo_transpose(builder, values.items[i], order),
                                  INTS(count, dims_product(dims)));
  for (; count > 1; count = divide_up(count, 2)) {
    Values left = items_of(reducer, values, 0, count - 1, 2);
    Values pairs = combine(reducer, left, items_of(reducer, values, 1, count, 2));
    Values odd = count % 2 ? items_of(reducer, values, count - 1, count, 1) : NO_VALUES;
    for (int i = 0; i < odd.count; i++)
      pairs.items[i] = hlo_concat(builder, VALUES(pairs.items[i], odd.items[i]), 0);
    values = pairs;
  }
  for (int i = 0; i < values.count; i++)
    values.items[i] = hlo_reshape(builder, values.items[i], dims);
  return values;
}

static Values spread_inits(Builder *builder, Arena *scratch, const Op *op) {
  Values inits = promoted(builder, scratch, op, "init_values");
  for (int i = 0; i < inits.count; i++)
    inits.items[i] = hlo_broadcast(builder, inits.items[i], result_type(op, 0)->dims);
  return inits;
}

static bool replace_with_tree(Builder *builder, Arena *scratch, Op *op, Values inputs, Ints axes) {
  Reducer reducer = {builder, scratch, op_body(op, 0)};
  Values inits = spread_inits(builder, scratch, op);
  if (!type_element_count(inputs.items[0]->type)) return op_replace(op, inits);
  return op_replace(
      op, apply_body(&reducer, inits, reduce_as_tree(&reducer, apply_body, inputs, axes)));
}

static bool can_run_region(const Op *op) {
  return has_static_shapes(op) && type_element_count(operand_type(op, 0)) != DYNAMIC &&
         is_elementwise_region(op, 0);
}

PATTERN(reduce_by_region) {
  return can_run_region(op) &&
         replace_with_tree(builder, scratch, op, promoted(builder, scratch, op, "inputs"),
                           op_ints(scratch, op, "dimensions"));
}

// Windows.

// Takes in one item at a time, and keeps each total in a list. The axis must be the first.
static Values scan_by_region(Builder *builder, Arena *scratch, const Block *body, Values inputs,
                             Values inits) {
  int count = inputs.count;
  int64_t length = type_dim(inputs.items[0]->type, 0);
  Ints all = inputs.items[0]->type->dims, dims = SUBLIST(all, 1, all.count - 1);
  Value *shape = exec_ints(builder, dims);
  Values state = {0}, items = {0}, results = {0};
  FOR_EACH(init, inits) vec_push(scratch, &state, hlo_broadcast(builder, init, dims));
  FOR_EACH(init, inits) {
    vec_push(scratch, &state,
             build(builder, OP_EXEC_list_create, VALUES(shape, exec_int(builder, length)), NULL,
                   ATTRS({"element_dtype", attr_type(init->type->element)})));
  }
  CountedLoop loop = loop_open(builder, scratch, exec_int(builder, length), state);
  FOR_EACH(input, inputs)
    vec_push(scratch, &items, flat_item(&loop.body, scratch, input, 1, loop.step));
  Values next = apply_region(&loop.body, scratch, body,
                             values_joined(scratch, SUBLIST(loop.state, 0, count), items));
  for (int i = 0; i < count; i++)
    vec_push(scratch, &next,
             EXEC(&loop.body, list_set, loop.state.items[count + i], loop.step, next.items[i]));
  state = loop_close(&loop, scratch, next);
  for (int i = 0; i < count; i++)
    vec_push(scratch, &results,
             build(builder, OP_EXEC_list_gather, VALUES(state.items[count + i], shape),
                   inputs.items[i]->type, NO_ATTRS));
  return results;
}

static bool replace_with_loop(Builder *builder, Arena *scratch, Op *op, int axis,
                              bool is_reversed) {
  Ints order = dims_concat(scratch, INTS(axis),
                           unlisted_axes(scratch, result_type(op, 0)->rank, INTS(axis)));
  Ints flipped = is_reversed ? INTS(0) : NO_INTS;
  Values values = promoted(builder, scratch, op, "inputs");
  for (int i = 0; i < values.count; i++)
    values.items[i] = hlo_reverse(builder, hlo_transpose(builder, values.items[i], order), flipped);
  values = scan_by_region(builder, scratch, op_body(op, 0), values,
                          promoted(builder, scratch, op, "init_values"));
  for (int i = 0; i < values.count; i++)
    values.items[i] = hlo_transpose(builder, hlo_reverse(builder, values.items[i], flipped),
                                    inverse_permutation(scratch, order));
  return op_replace(op, values);
}

PATTERN(scan) {
  int axis;
  bool is_reversed;
  if (!hlo_is_scan(scratch, op, &axis, &is_reversed)) return false;
  Attr combiner = known_combiner(op);
  if (!combiner)
    return can_run_region(op) && replace_with_loop(builder, scratch, op, axis, is_reversed);
  Value *x = promoted(builder, scratch, op, "inputs").items[0];
  return replace_with_kernel(
      builder, op, OP_EXEC_scan, VALUES(x, exec_int(builder, axis)),
      ATTRS({"combiner", combiner}, {"reverse", attr_bool(op->context, is_reversed)}));
}

PATTERN(pool) {
  Attr combiner = known_combiner(op);
  if (!combiner || !hlo_is_identity(op_operand(op, 1), hlo_combiner(op, 0))) return false;
  HloWindow window = hlo_window(scratch, op);
  Value *x = pad_unless_plain(builder, op_operand(op, 0), op_operand(op, 1), &window);
  NamedAttrs attrs = window_attrs(op->context, scratch, window);
  vec_extend(scratch, &attrs,
             ATTRS({"combiner", combiner}, {"window", attr_int_array(op->context, window.sizes)}));
  return replace_with_kernel(builder, op, OP_EXEC_pool,
                             VALUES(as_type_of(builder, x, op_result(op, 0))), attrs);
}

// Splits each axis that the windows cross into one for the windows and one for the places in a
// window, which `taps` lists. `counts` has the numbers of windows.
static Value *windows_of(Builder *builder, Arena *scratch, Value *x, Value *padding,
                         HloWindow window, Ints counts, Ints *taps) {
  x = hlo_pad_for_window(builder, x, padding, &window);
  *taps = NO_INTS;
  for (int i = 0; i < counts.count; i++) {
    if (window.sizes.items[i] == 1 && window.strides.items[i] == 1) continue;
    Ints grid = INTS(counts.items[i], window.sizes.items[i]);
    Value *starts = EXEC(builder, mul, hlo_iota(builder, DT_I64, INTS(grid.items[0], 1), 0),
                         exec_int(builder, window.strides.items[i]));
    Value *steps = EXEC(builder, mul, hlo_iota(builder, DT_I64, INTS(grid.items[1]), 0),
                        exec_int(builder, window.dilations.items[i]));
    int axis = i + taps->count;
    x = build_shaped(builder, OP_EXEC_gather,
                     VALUES(x, EXEC(builder, add, starts, steps), exec_int(builder, axis)),
                     dims_splice(scratch, x->type->dims, axis, 1, grid), NO_ATTRS);
    vec_push(scratch, taps, axis + 1);
  }
  return x;
}

static bool windows_fit(Arena *scratch, const Op *op, Ints counts) {
  return checked_element_count(dims_concat(scratch, counts, hlo_window(scratch, op).sizes),
                               &(int64_t){0});
}

PATTERN(reduce_windows_by_region) {
  Ints counts = result_type(op, 0)->dims, taps = {0};
  if (!can_run_region(op) || !windows_fit(scratch, op, counts)) return false;
  Values inputs = promoted(builder, scratch, op, "inputs");
  Values inits = promoted(builder, scratch, op, "init_values");
  for (int i = 0; i < inputs.count; i++)
    inputs.items[i] = windows_of(builder, scratch, inputs.items[i], inits.items[i],
                                 hlo_window(scratch, op), counts, &taps);
  return replace_with_tree(builder, scratch, op, inputs, taps);
}

// Of two elements with their offsets, the one that the body selects. Padding has the offset -1.
static Values pick(const Reducer *reducer, Values left, Values right) {
  Builder *builder = reducer->builder;
  Value *zero = exec_int(builder, 0);
  Value *wins = apply_body(reducer, SUBLIST(left, 0, 1), SUBLIST(right, 0, 1)).items[0];
  wins = EXEC(builder, and, wins, EXEC(builder, less_equal, zero, left.items[1]));
  wins = EXEC(builder, or, wins, EXEC(builder, less, right.items[1], zero));
  for (int i = 0; i < 2; i++)
    left.items[i] = EXEC(builder, select, wins, left.items[i], right.items[i]);
  return left;
}

PATTERN(select_and_scatter) {
  Value *x = op_operand(op, 0), *source = op_operand(op, 1);
  Ints counts = source->type->dims, flat = INTS(type_element_count(x->type)), taps;
  if (!can_run_region(op) || !windows_fit(scratch, op, counts)) return false;
  Value *init = as_type_of(builder, op_operand(op, 2), op_result(op, 0));
  if (!dims_product(counts))
    return op_replace_with(op, hlo_broadcast(builder, init, x->type->dims));
  HloWindow window = hlo_window(scratch, op);
  Value *places = hlo_reshape(builder, hlo_iota(builder, DT_I64, flat, 0), x->type->dims);
  places = windows_of(builder, scratch, places, exec_int(builder, -1), window, counts, &taps);
  Value *values = windows_of(builder, scratch, x, number(builder, x, 0), window, counts, &taps);
  places = reduce_as_tree(&(Reducer){builder, scratch, op_body(op, 0)}, pick,
                          VALUES(values, places), taps)
               .items[1];
  IndexAxes axes = {.collapsed = INTS(0), .index_map = INTS(0), .vector_axis = counts.count};
  Value *start = hlo_broadcast(builder, init, flat);
  Value *sums = build(builder, OP_STABLEHLO_scatter,
                      VALUES(start, places, as_type_of(builder, source, init)), start->type,
                      ATTRS({"scatter_dimension_numbers",
                             hlo_index_attr(op->context, OP_STABLEHLO_scatter, axes)}));
  region_take_blocks(op_region(sums->op, 0), op_region(op, 1));
  return op_replace_with(op, hlo_reshape(builder, sums, x->type->dims));
}

#include "convert/stablehlo_to_exec/reductions.rules.inc"
