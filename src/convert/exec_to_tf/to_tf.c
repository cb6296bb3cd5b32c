// Rewrites StableHLO ops as tf ops, by way of the runtime's. It is how the ops that LiteRT has
// nothing close to reach a .tflite file: scatters, sorts, odd windows and reductions by a region.
//
//   %0 = stablehlo.log_plus_one %x    =>    %0 = "tf.Log1p"(%x)
#include <math.h>

#include "base/floats.h"
#include "convert/exec_to_stablehlo/from_exec.h"
#include "convert/to_exec/lower.h"
#include "dialects/func/func.h"
#include "dialects/stablehlo/build.h"
#include "dialects/stablehlo/idioms.h"
#include "dialects/tf/build.h"
#include "dialects/tfl/ids.h"
#include "rewrite/greedy.h"
#include "rewrite/pass.h"
#include "runtime/reference/sweep.h"

#define TF(builder, name, ...) build(builder, OP_TF_##name, VALUES(__VA_ARGS__), NULL, NO_ATTRS)

static bool is_logic(const Value *x) { return has_dtype(x, DT_BOOL); }
static Value *as_i32(Builder *builder, Value *x) { return tf_cast_elements(builder, x, DT_I32); }
static Value *i32(Builder *builder, int64_t value) { return tf_const_int(builder, DT_I32, value); }
static Value *i32s(Builder *builder, Ints values) { return tf_const_ints(builder, DT_I32, values); }
static Value *shaped(Builder *builder, Value *x, Ints dims) {
  return tf_reshape(builder, x, DT_I32, dims);
}

static Value *counting(Builder *builder, int64_t count) {
  return TF(builder, Range, i32(builder, 0), i32(builder, count), i32(builder, 1));
}

typedef struct {
  const char *name;
  OpId binary, reduction, segments;
} Combiner;

// Of the op's `combiner` attribute, or NULL.
static const Combiner *tf_combiner(const Op *op) {
  static const Combiner of_numbers[] = {
      {"add", OP_TF_AddV2, OP_TF_Sum, OP_TF_UnsortedSegmentSum},
      {"mul", OP_TF_Mul, OP_TF_Prod, OP_TF_UnsortedSegmentProd},
      {"min", OP_TF_Minimum, OP_TF_Min, OP_TF_UnsortedSegmentMin},
      {"max", OP_TF_Maximum, OP_TF_Max, OP_TF_UnsortedSegmentMax}};
  for (int i = 0; i < COUNT_OF(of_numbers); i++)
    if (str_is(op_string(op, "combiner"), of_numbers[i].name)) return &of_numbers[i];
  return NULL;
}

// TensorFlow's arithmetic takes no booleans.
static Value *as_number(Builder *builder, Value *x) { return is_logic(x) ? as_i32(builder, x) : x; }

static bool replace_with_number(Builder *builder, Op *op, Value *x) {
  return op_replace_with(op, tf_cast_elements(builder, x, type_dtype(result_type(op, 0))));
}

PATTERN(reduce) {
  if (!tf_combiner(op)) return false;
  Values operands = VALUES(as_number(builder, op_operand(op, 0)), op_operand(op, 1));
  Attr keeps = attr_bool(op->context, op_bool(op, "keep_dims"));
  return replace_with_number(
      builder, op,
      build(builder, tf_combiner(op)->reduction, operands, NULL, ATTRS({"keep_dims", keeps})));
}

// Of each row of an exec.round_rows.
static Value *row_extreme(Builder *builder, Arena *scratch, const Op *op, Value *x,
                          const char *combiner) {
  Ints axes = {0};
  while (axes.count < min_int(op_int(op, "row_rank"), MAX_RANK))
    axes = dims_concat(scratch, INTS(-1 - axes.count), axes);
  return exec_reduce_keeping(builder, x, axes, combiner);
}

// 1 for a row of zeros, which any scale serves.
static Value *nonzero(Builder *builder, Value *range) {
  Value *is_zero = EXEC(builder, equal, range, exec_number(builder, range, 0));
  return EXEC(builder, select, is_zero, exec_number(builder, range, 1), range);
}

// Windows.

// Pads one axis with what changes nothing under the op's combiner.
static Value *pad_axis(Builder *builder, Arena *scratch, const Op *op, Value *x, int axis,
                       int64_t before, int64_t after) {
  if (!before && !after) return x;
  Ints low = ints_filled(scratch, x->type->rank, 0), high = ints_copy(scratch, low);
  low.items[axis] = before;
  high.items[axis] = after;
  Value *neutral = tf_const(
      builder, hlo_identity(op->context, combiner_of(op), type_dtype(operand_type(op, 0))));
  return TF(builder, PadV2, x, tf_const(builder, hlo_padding(op->context, low, high)),
            as_number(builder, neutral));
}

static Value *take_every(Builder *builder, Arena *scratch, Value *x, int axis, int64_t start,
                         int64_t step, int64_t count) {
  int rank = x->type->rank;
  Ints starts = ints_filled(scratch, rank, 0), steps = ints_filled(scratch, rank, 1);
  Ints ends = ints_copy(scratch, x->type->dims);
  starts.items[axis] = start;
  steps.items[axis] = step;
  ends.items[axis] = start + (count - 1) * step + 1;
  return TF(builder, StridedSlice, x, i32s(builder, starts), i32s(builder, ends),
            i32s(builder, steps));
}

// Each step doubles how far back the totals reach.
PATTERN(scan) {
  int64_t axis;
  if (!tf_combiner(op) || !has_static_shape(op_operand(op, 0)) || op_bool(op, "exclusive") ||
      !value_int(op_operand(op, 1), &axis) || axis < 0)
    return false;
  Value *x = as_number(builder, op_operand(op, 0));
  int64_t length = type_dim(x->type, axis);
  for (int64_t reach = 1; reach < length; reach *= 2) {
    int64_t ahead = op_bool(op, "reverse") ? reach : 0;
    Value *padded = pad_axis(builder, scratch, op, x, (int)axis, reach - ahead, ahead);
    x = tf_binary(builder, tf_combiner(op)->binary, x,
                  take_every(builder, scratch, padded, (int)axis, ahead, 1, length));
  }
  return replace_with_number(builder, op, x);
}

// One axis at a time, with a slice for each place in the window.
PATTERN(pool) {
  enum { MAX_PLACES = 256 };
  Ints sizes = op_ints(scratch, op, "window"), strides = op_ints(scratch, op, "strides");
  Ints dilations = op_ints(scratch, op, "dilations"), pads = op_ints(scratch, op, "pads");
  if (!tf_combiner(op) || !has_static_shape(op_operand(op, 0)) ||
      !has_static_shape(op_result(op, 0)) || pads.count != 2 * sizes.count ||
      dilations.count != sizes.count)
    return false;
  FOR_EACH(size, sizes)
    if (size > MAX_PLACES) return false;
  Value *x = as_number(builder, op_operand(op, 0));
  for (int axis = 0; axis < sizes.count; axis++) {
    Value *padded =
        pad_axis(builder, scratch, op, x, axis, pads.items[2 * axis], pads.items[2 * axis + 1]);
    for (int64_t place = 0; place < sizes.items[axis]; place++) {
      Value *part = take_every(builder, scratch, padded, axis, place * dilations.items[axis],
                               strides.items[axis], type_dim(result_type(op, 0), axis));
      x = place ? tf_binary(builder, tf_combiner(op)->binary, x, part) : part;
    }
  }
  return replace_with_number(builder, op, x);
}

// Gathers and scatters, which see their operand as a matrix of rows.

typedef struct {
  Value *matrix;
  Value *ids; // A vector with the row of each position, or -1 for one that is outside.
} Rows;

static bool can_address_rows(const Op *op) {
  return has_static_shape(op_operand(op, 0)) && has_static_shape(op_operand(op, 1)) &&
         type_element_count(operand_type(op, 0)) > 0 && type_element_count(operand_type(op, 1)) > 0;
}

static Rows address_rows(Builder *builder, Arena *scratch, const Op *op) {
  Value *x = op_operand(op, 0), *positions = tf_cast_elements(builder, op_operand(op, 1), DT_I64);
  int depth = (int)type_dim(positions->type, -1);
  Ints sizes = SUBLIST(x->type->dims, 0, depth), strides = dense_strides(scratch, sizes);
  positions = shaped(builder, positions, INTS(type_element_count(positions->type) / depth, depth));
  Value *is_inside =
      tf_binary(builder, OP_TF_LogicalAnd,
                tf_binary(builder, OP_TF_GreaterEqual, positions, tf_const_int(builder, DT_I64, 0)),
                tf_binary(builder, OP_TF_Less, positions, tf_const_ints(builder, DT_I64, sizes)));
  Value *offsets =
      tf_binary(builder, OP_TF_Mul, as_i32(builder, positions), i32s(builder, strides));
  int64_t count = dims_product(sizes);
  return (Rows){shaped(builder, x, INTS(count, type_element_count(x->type) / count)),
                TF(builder, SelectV2, TF(builder, All, is_inside, i32(builder, 1)),
                   TF(builder, Sum, offsets, i32(builder, 1)), i32(builder, -1))};
}

// The rows of `matrix` that `ids` name, and those of `others` where an id is negative.
static Value *rows_or(Builder *builder, Value *matrix, Value *ids, Value *others) {
  Value *zero = i32(builder, 0);
  Value *rows = TF(builder, GatherV2, matrix, tf_binary(builder, OP_TF_Maximum, ids, zero), zero);
  Value *is_named = tf_binary(builder, OP_TF_GreaterEqual, ids, zero);
  return TF(builder, SelectV2, TF(builder, ExpandDims, is_named, i32(builder, 1)), rows, others);
}

PATTERN(gather_or_zeros) {
  if (!can_address_rows(op) || !has_static_shape(op_result(op, 0))) return false;
  Rows rows = address_rows(builder, scratch, op);
  Value *found =
      rows_or(builder, rows.matrix, rows.ids, tf_const_scalar(builder, rows.matrix->type, 0));
  return op_replace_with(op, shaped(builder, found, result_type(op, 0)->dims));
}

// A segment op leaves out the negative ids. Of several updates that replace one row, the last wins.
PATTERN(scatter) {
  Value *updates = op_operand(op, 2);
  if (!can_address_rows(op) || (op_has_attr(op, "combiner") && !tf_combiner(op)) ||
      (has_rank(updates, 0) && type_element_count(operand_type(op, 1)) > operand_type(op, 0)->rank))
    return false;
  Rows rows = address_rows(builder, scratch, op);
  int64_t count = type_dim(rows.ids->type, 0);
  Value *limit = i32(builder, type_dim(rows.matrix->type, 0)), *result;
  updates = shaped(builder, updates, INTS(count, type_dim(rows.matrix->type, 1)));
  if (tf_combiner(op)) {
    Value *totals = build(builder, tf_combiner(op)->segments,
                          VALUES(as_number(builder, updates), rows.ids, limit), NULL, NO_ATTRS);
    result = tf_binary(builder, tf_combiner(op)->binary, as_number(builder, rows.matrix), totals);
  } else {
    Value *winners = TF(builder, UnsortedSegmentMax, counting(builder, count), rows.ids, limit);
    result = rows_or(builder, updates, winners, rows.matrix);
  }
  return replace_with_number(builder, op, shaped(builder, result, operand_type(op, 0)->dims));
}

// The top k are the largest, and of equal ones the first.
PATTERN(arg_sort) {
  Value *keys = as_number(builder, op_operand(op, 0));
  if (!op_bool(op, "descending"))
    keys = has_floats(keys) ? TF(builder, Neg, keys) : TF(builder, Invert, keys);
  Type type = result_type(op, 0);
  Op *top = build_op(builder, OP_TF_TopKV2, VALUES(keys, as_i32(builder, op_operand(op, 1))),
                     TYPES(type_with_element(type, keys->type->element),
                           type_with_element(type, type_of_dtype(op->context, DT_I32))),
                     NO_ATTRS);
  return replace_with_number(builder, op, op_result(top, 1));
}

PATTERN(loop) {
  FOR_EACH(region, op->regions) op_set_kind(region->first->last, OP_TFL_yield);
  op_set_attr(op, "is_stateless", attr_bool(op->context, false));
  op_set_kind(op, OP_TFL_while);
  return true;
}

static Attr or_zero(const Op *op, const char *name) {
  return attr_i64(op->context, op_int(op, name));
}

#include "convert/exec_to_tf/to_tf.rules.inc"

static bool is_exec(const Op *op) { return op->info->dialect == &exec_dialect; }

static bool has_static_operands(const Op *op) {
  FOR_EACH(operand, op->operands)
    if (!has_static_shape(operand)) return false;
  return true;
}

// The patterns above need the shapes that the kernels work out.
static void find_shapes(Arena *arena, Op *func) {
  Arena *scratch = arena_create(arena);
  FOR_EACH(op, ops_preorder(arena, func)) {
    Types types;
    if (is_exec(op) && op_has_trait(op, TRAIT_PURE) && op->operands.count && op->results.count &&
        has_static_operands(op) && exec_result_types(scratch, op, &types, &(Error){0}))
      FOR_EACH(result, op->results) value_set_type(result, types.items[result->index]);
    arena_reset(scratch);
  }
}

static bool raise_exec_ops(PassRun *run) {
  bool has_exec = false;
  FOR_NESTED_OPS(op, run->op) has_exec |= is_exec(op);
  if (!has_exec) return true;
  rewrite_greedily(run->op, (GreedyConfig){.top_down = true, .filter = is_exec});
  find_shapes(run->scratch, run->op);
  rewrite_greedily(run->op, (GreedyConfig){PATTERN_SETS(&tf_from_exec_rules), .top_down = true,
                                           .no_folding = true, .filter = is_exec});
  return true;
}

const Pass exec_to_tf_pass = {
    .name = "exec-to-tf",
    .summary = "Rewrite the runtime's ops as tf ops",
    .anchor = ON_FUNCTIONS,
    .run = raise_exec_ops,
};

static bool is_listed(Strs names, const Op *op) {
  // LiteRT cannot compute in u64, but JAX's counters of that type are constants, which fold here.
  FOR_EACH(value, op->operands.count ? op->operands : op->results)
    if (has_dtype(value, DT_U64) && !op->regions.count && !op_has_trait(op, TRAIT_TERMINATOR))
      return true;
  FOR_EACH(name, names)
    if (str_is(name, op_short_name(op))) return true;
  return !names.count;
}

static bool run(PassRun *run) {
  Strs only = option_list(run, "only");
  bool has_lowered = false;
  FOR_EACH(op, ops_preorder(run->scratch, run->op)) {
    if (op->erased || !is_hlo_op(op) || !hlo_is_on_tensors(op) || !is_listed(only, op)) continue;
    lower_op_to_exec(op, run->scratch);
    has_lowered = true;
  }
  return !has_lowered || raise_exec_ops(run);
}

const Pass stablehlo_to_tf_pass = {
    .name = "stablehlo-to-tf",
    .summary = "Rewrite StableHLO ops as tf ops, by way of the runtime's",
    .anchor = ON_FUNCTIONS,
    .options =
        PASS_OPTIONS({"only", OPTION_LIST, NULL,
                      "Take just the ops on u64 and these, named without their dialect", NULL}),
    .run = run,
};
