// Lowers StableHLO's reductions. One with a known combiner takes `exec`'s op for it. Any other
// applies its region to whole tensors, pairing neighbours until one item is left.
#include "convert/stablehlo_to_exec/patterns.h"

PATTERN(map) {
  return is_elementwise_region(op, 0) &&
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

// The same as hlo_counts_along, for an iota that has been lowered.
static bool counts_along(Arena *scratch, const Value *x, int axis) {
  if (hlo_counts_along(scratch, x, axis)) return true;
  Type type = x->type;
  if (defined_by(x, OP_EXEC_broadcast)) x = op_operand(x->op, 0);
  Ints dims = x->type->dims;
  if (dims.count != type->rank - axis || dims.items[0] != type_dim(type, axis) ||
      !ints_are_all(SUBLIST(dims, 1, dims.count - 1), 1))
    return false;
  while (defined_by(x, OP_EXEC_reshape) || defined_by(x, OP_EXEC_expand_dims))
    x = op_operand(x->op, 0);
  if (defined_by(x, OP_EXEC_cast)) x = op_operand(x->op, 0);
  return defined_by(x, OP_EXEC_range) && hlo_is_all(op_operand(x->op, 0), 0) &&
         hlo_is_all(op_operand(x->op, 2), 1);
}

// The first NaN counts as the extreme, as in JAX.
PATTERN(arg_reduce) {
  bool finds_smallest;
  if (!hlo_is_arg_reduce(scratch, op, counts_along, &finds_smallest)) return false;
  Value *x = op_operand(op, 0);
  Ints axes = op_ints(scratch, op, "dimensions");
  if (!type_dim(x->type, axes.items[0]) || !have_same_element_type(x, op_result(op, 0)) ||
      !have_same_element_type(op_operand(op, 1), op_result(op, 1)) ||
      !has_integers(op_result(op, 1)) || dtype_bits(type_dtype(result_type(op, 1))) < 32 ||
      !(has_floats(x) || has_integers(x)))
    return false;
  Value *axis = exec_int(builder, axes.items[0]);
  Value *extreme = exec_reduce(builder, x, axis, finds_smallest ? "min" : "max");
  Value *position = build(builder, OP_EXEC_arg_max, VALUES(x, axis), NULL,
                          ATTRS({"smallest", attr_bool(op->context, finds_smallest)}));
  if (has_floats(x)) {
    Value *is_nan = as_type_of(builder, EXEC(builder, not_equal, x, x), x);
    position = EXEC(builder, select, EXEC(builder, equal, extreme, extreme), position,
                    EXEC(builder, arg_max, is_nan, axis));
  }
  return op_replace(op, VALUES(extreme, as_type_of(builder, position, op_result(op, 1))));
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

static Value *as_vector(Builder *builder, Value *scalar) {
  int64_t known;
  return value_int(scalar, &known) ? exec_ints(builder, INTS(known))
                                   : exec_flatten(builder, scalar);
}

// Every `step`th item along the first axis of each. The ends are scalars.
static Values items_of(const Reducer *reducer, Values values, Value *start, Value *end,
                       int64_t step) {
  Builder *builder = reducer->builder;
  Values results = {0};
  FOR_EACH(value, values) {
    vec_push(reducer->scratch, &results,
             EXEC(builder, strided_slice, value, as_vector(builder, start), as_vector(builder, end),
                  exec_ints(builder, INTS(step))));
  }
  return results;
}

// Combines each two neighbours along the first axis. An odd one out stays as it is.
static Values halve(const Reducer *reducer, Combine combine, Values values) {
  Builder *builder = reducer->builder;
  int64_t known = type_dim(values.items[0]->type, 0);
  Value *count = exec_dim(builder, values.items[0], 0), *zero = exec_int(builder, 0);
  Value *paired = known == DYNAMIC ? EXEC(builder, sub, count,
                                          EXEC(builder, floor_mod, count, exec_int(builder, 2)))
                                   : exec_int(builder, known - known % 2);
  Values left = items_of(reducer, values, zero, paired, 2);
  Values pairs = combine(reducer, left, items_of(reducer, values, exec_int(builder, 1), paired, 2));
  Values odd = known % 2 ? items_of(reducer, values, paired, count, 1) : NO_VALUES;
  for (int i = 0; i < odd.count; i++)
    pairs.items[i] = EXEC(builder, concat, zero, pairs.items[i], odd.items[i]);
  return pairs;
}

static Values halve_in_loop(const Reducer *reducer, Combine combine, Values values) {
  Builder *builder = reducer->builder;
  Ints powers = {0};
  for (int64_t power = 1; power < MAX_OPEN_LENGTH; power *= 2)
    vec_push(reducer->scratch, &powers, power);
  Value *rounds = count_below(builder, powers, exec_dim(builder, values.items[0], 0));
  CountedLoop loop = loop_open(builder, reducer->scratch, rounds, values);
  Reducer inner = {&loop.body, reducer->scratch, reducer->body};
  return loop_close(&loop, reducer->scratch, halve(&inner, combine, loop.state));
}

// Reduces the `axes` of each of `values`, after `inits`. Without those, the axes are not empty.
static Values reduce_as_tree(const Reducer *reducer, Combine combine, Values values, Ints axes,
                             Values inits) {
  Builder *builder = reducer->builder;
  Arena *scratch = reducer->scratch;
  int rank = values.items[0]->type->rank;
  Ints kept = unlisted_axes(scratch, rank, axes);
  Ints order = dims_concat(scratch, unlisted_axes(scratch, rank, kept), kept);
  Values rest = {0};
  for (int i = 0; i < values.count; i++) {
    Value *x = hlo_transpose(builder, values.items[i], order);
    if (!i) rest = exec_dims(builder, x, axes.count, rank);
    Value *count = exec_product(builder, exec_dims(builder, x, 0, axes.count)),
          *width = exec_product(builder, rest);
    x = exec_reshape(builder, x, VALUES(count, width));
    if (inits.count)
      x = EXEC(builder, concat, exec_int(builder, 0),
               spread_to(builder, inits.items[i], VALUES(exec_int(builder, 1), width)), x);
    values.items[i] = x;
  }
  if (type_dim(values.items[0]->type, 0) == DYNAMIC)
    values = halve_in_loop(reducer, combine, values);
  while (type_dim(values.items[0]->type, 0) > 1) values = halve(reducer, combine, values);
  Values results = {0};
  FOR_EACH(value, values) vec_push(scratch, &results, exec_reshape(builder, value, rest));
  return results;
}

static bool replace_with_tree(Builder *builder, Arena *scratch, Op *op, Values inputs, Ints axes) {
  Reducer reducer = {builder, scratch, op_body(op, 0)};
  return op_replace(op, reduce_as_tree(&reducer, apply_body, inputs, axes,
                                       promoted(builder, scratch, op, "init_values")));
}

static bool can_run_region(const Op *op) {
  return !is_too_large(operand_type(op, 0)) && has_rank_at_most(op_operand(op, 0), MAX_RANK) &&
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
  Value *length = exec_dim(builder, inputs.items[0], 0);
  Values sizes = exec_dims(builder, inputs.items[0], 1, inputs.items[0]->type->rank);
  Value *shape = sizes.count ? exec_join(builder, sizes) : exec_ints(builder, NO_INTS);
  Values state = {0}, items = {0}, results = {0};
  FOR_EACH(init, inits) vec_push(scratch, &state, spread_to(builder, init, sizes));
  FOR_EACH(init, inits) {
    vec_push(scratch, &state,
             build(builder, OP_EXEC_list_create, VALUES(shape, length), NULL,
                   ATTRS({"element_dtype", attr_type(init->type->element)})));
  }
  CountedLoop loop = loop_open(builder, scratch, length, state);
  FOR_EACH(input, inputs) vec_push(scratch, &items, flat_item(&loop.body, input, 1, loop.step));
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

// JAX's reduce_window with symbolic sizes. The lists that reduce_window has as attributes follow
// the input and its initial value.
enum { WINDOW_SIZES = 2, WINDOW_STRIDES, BASE_DILATIONS, WINDOW_DILATIONS, WINDOW_PADDING };

// A window of symbolic size, which spans all of an axis up to or from each element.
static Value *scan_of_open_length(Builder *builder, Arena *scratch, const Op *op, Attr combiner) {
  Value *x = op_operand(op, 0), *one = exec_int(builder, 1);
  Ints sizes = op_ints(scratch, op, KNOWN_WINDOW);
  Ints pads = op_ints(scratch, op, KNOWN_PADDING);
  int axis = ints_position(sizes, UNKNOWN_ITEM);
  if (axis < 0 || sizes.count != x->type->rank || pads.count != 2 * sizes.count) return NULL;
  int padded = 2 * axis + (pads.items[2 * axis] == 0);
  if (pads.items[padded] != UNKNOWN_ITEM) return NULL;
  sizes.items[axis] = 1, pads.items[padded] = 0;
  if (!ints_are_all(sizes, 1) || !ints_are_all(pads, 0)) return NULL;
  for (int i = WINDOW_STRIDES; i <= WINDOW_DILATIONS; i++)
    if (!dense_is_all(value_dense(op_operand(op, i)), 1)) return NULL;
  Value *length = exec_dim(builder, x, axis);
  Value *size = as_i64(builder, exec_item(builder, op_operand(op, WINDOW_SIZES), axis));
  Value *pad = as_i64(
      builder, exec_item(builder, exec_flatten(builder, op_operand(op, WINDOW_PADDING)), padded));
  exec_assert(builder,
              EXEC(builder, and, EXEC(builder, equal, size, length),
                   EXEC(builder, equal, EXEC(builder, add, pad, one), length)),
              "a window of symbolic size must span its axis; fix the shapes with --shape");
  return build(builder, OP_EXEC_scan, VALUES(x, exec_int(builder, axis)), result_type(op, 0),
               ATTRS({"combiner", combiner}, {"reverse", attr_bool(op->context, padded % 2)}));
}

// One window, which has a symbolic size along the axes that it reduces.
static Value *reduction_of_open_length(Builder *builder, Arena *scratch, const Op *op,
                                       Attr combiner) {
  Value *x = op_operand(op, 0);
  Ints sizes = op_ints(scratch, op, KNOWN_WINDOW), strides = {0}, axes = {0};
  Ints dims = ints_copy(scratch, x->type->dims);
  value_ints(scratch, op_operand(op, WINDOW_STRIDES), &strides);
  if (!dense_is_all(value_dense(op_operand(op, WINDOW_PADDING)), 0) || sizes.count != dims.count ||
      !dense_is_all(value_dense(op_operand(op, BASE_DILATIONS)), 1) ||
      !dense_is_all(value_dense(op_operand(op, WINDOW_DILATIONS)), 1))
    return NULL;
  Values limits = {0};
  for (int i = 0; i < dims.count; i++) {
    bool is_reduced = type_dim(result_type(op, 0), i) == 1;
    if (!is_reduced &&
        (sizes.items[i] != 1 || strides.count != dims.count || strides.items[i] != 1))
      return NULL;
    if (is_reduced) {
      vec_push(scratch, &axes, i);
      dims.items[i] = DYNAMIC;
    }
    vec_push(scratch, &limits,
             is_reduced ? exec_item(builder, op_operand(op, WINDOW_SIZES), i)
                        : exec_int(builder, -1));
  }
  x = build_shaped(builder, OP_EXEC_slice,
                   VALUES(x, exec_ints(builder, ints_filled(scratch, dims.count, 0)),
                          exec_join(builder, limits)),
                   dims, NO_ATTRS);
  return exec_reduce_keeping(builder, x, axes, combiner->text.data);
}

// Windows of known sizes, whose padding depends on a symbolic size.
static Value *pool_with_open_padding(Builder *builder, Arena *scratch, const Op *op,
                                     Attr combiner) {
  Value *x = op_operand(op, 0), *pairs = op_operand(op, WINDOW_PADDING),
        *one = exec_int(builder, 1);
  HloWindow window = {0};
  if (!value_ints(scratch, op_operand(op, WINDOW_SIZES), &window.sizes) ||
      !value_ints(scratch, op_operand(op, WINDOW_STRIDES), &window.strides) ||
      !value_ints(scratch, op_operand(op, WINDOW_DILATIONS), &window.dilations))
    return NULL;
  Ints pads = op_ints(scratch, op, KNOWN_PADDING), dims = ints_copy(scratch, x->type->dims);
  bool is_dense = dense_is_all(value_dense(op_operand(op, BASE_DILATIONS)), 1);
  for (int i = 0; i < dims.count; i++)
    if (!is_dense || pads.count != 2 * dims.count || pads.items[2 * i] || pads.items[2 * i + 1])
      dims.items[i] = DYNAMIC;
  Value *gaps =
      is_dense ? NULL : EXEC(builder, sub, as_i64(builder, op_operand(op, BASE_DILATIONS)), one);
  x = pad_by_values(builder, x, op_operand(op, 1),
                    EXEC(builder, gather, pairs, exec_int(builder, 0), one),
                    EXEC(builder, gather, pairs, one, one), gaps, dims);
  return build(builder, OP_EXEC_pool, VALUES(x), result_type(op, 0),
               ATTRS({"combiner", combiner}, {"window", attr_int_array(op->context, window.sizes)},
                     {"strides", attr_int_array(op->context, window.strides)},
                     {"dilations", attr_int_array(op->context, window.dilations)},
                     {"padding", attr_string(op->context, "VALID")}));
}

PATTERN(dynamic_reduce_window) {
  if (!str_is(op_string(op, "call_target_name"), "stablehlo.dynamic_reduce_window") ||
      !op_has_attr(op, CALLED_COMBINER) || op->results.count != 1 ||
      op->operands.count <= WINDOW_PADDING || !has_only_ranked_numbers(op))
    return false;
  OpId id = op_info_named(op->context, op_string(op, CALLED_COMBINER))->id;
  const char *name = combiner_name(id, type_dtype(result_type(op, 0)));
  if (!name || !hlo_is_identity(op_operand(op, 1), id)) return false;
  Attr combiner = attr_string(op->context, name);
  Value *result = value_dense(op_operand(op, WINDOW_SIZES))
                      ? pool_with_open_padding(builder, scratch, op, combiner)
                      : scan_of_open_length(builder, scratch, op, combiner);
  if (!result) result = reduction_of_open_length(builder, scratch, op, combiner);
  return result && replace_custom_call(builder, op, VALUES(result));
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

// Only an axis that the windows do not cross may be open.
static bool windows_fit(Arena *scratch, const Op *op, Ints counts) {
  HloWindow window = hlo_window(scratch, op);
  Ints dims = window.sizes;
  for (int i = 0; i < counts.count; i++) {
    if (counts.items[i] != DYNAMIC)
      vec_push(scratch, &dims, counts.items[i]);
    else if (window.sizes.items[i] != 1 || window.strides.items[i] != 1)
      return false;
  }
  return checked_element_count(dims, &(int64_t){0});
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
  Ints counts = source->type->dims, taps;
  if (!can_run_region(op) || !windows_fit(scratch, op, counts)) return false;
  Value *init = as_type_of(builder, op_operand(op, 2), op_result(op, 0));
  if (!dims_product(counts)) return op_replace_with(op, spread_like(builder, init, x));
  HloWindow window = hlo_window(scratch, op);
  Value *size = exec_product(builder, exec_dims(builder, x, 0, x->type->rank));
  Value *places = exec_reshape_like(builder, exec_iota(builder, size), x);
  places = windows_of(builder, scratch, places, exec_int(builder, -1), window, counts, &taps);
  Value *values = windows_of(builder, scratch, x, number(builder, x, 0), window, counts, &taps);
  places = reduce_as_tree(&(Reducer){builder, scratch, op_body(op, 0)}, pick,
                          VALUES(values, places), taps, NO_VALUES)
               .items[1];
  IndexAxes axes = {.collapsed = INTS(0), .index_map = INTS(0), .vector_axis = counts.count};
  Value *start = spread_to(builder, init, VALUES(size));
  Value *sums = build(builder, OP_STABLEHLO_scatter,
                      VALUES(start, places, as_type_of(builder, source, init)), start->type,
                      ATTRS({"scatter_dimension_numbers",
                             hlo_index_attr(op->context, OP_STABLEHLO_scatter, axes)}));
  region_take_blocks(op_region(sums->op, 0), op_region(op, 1));
  return op_replace_with(op, exec_reshape_like(builder, sums, x));
}

#include "convert/stablehlo_to_exec/reductions.rules.inc"
