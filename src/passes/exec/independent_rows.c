// Marks the functions in which each row of every result, along its first axis, depends on the same
// row of the arguments alone. Calls of such a function can be joined into one.
//
//   func.func @f(%x: tensor<?x8xf32>) {      =>    attributes {exec.independent_rows}
//     %y = exec.matmul(%x, %weights)
//
// It follows the batch's axis forwards through the ops. An op that it has no rule for, such as a
// loop, is taken to mix the rows, and so is any effect but a read.
#include "passes/exec/independent_rows.h"

#include "base/einsum.h"
#include "base/strided_slice.h"
#include "dialects/exec/exec.h"
#include "dialects/tf_saved_model/saved_model.h"
#include "rewrite/pass.h"

typedef struct {
  enum {
    MIXED,
    SHARED, // The same in every call.
    ROWS,   // Along `axis`, it has an equal part for each row, in their order.
    SIZES,  // Integers, such as a shape. Those with a bit in `scaled` are multiples of the batch.
  } kind;
  int axis;
  uint64_t scaled;
} Dependence;

static const Dependence mixed = {.kind = MIXED};
static Dependence rows_along(int64_t axis) { return (Dependence){ROWS, (int)axis, 0}; }
static Dependence sizes_with(uint64_t scaled) {
  return (Dependence){scaled ? SIZES : SHARED, 0, scaled};
}

// One op, and what is known of its operands.
typedef struct {
  Arena *arena;
  const Op *op;
  const Dependence *in;
} Site;

static int rank_of(const Site *site, int operand) { return operand_type(site->op, operand)->rank; }
static int result_rank(const Site *site) { return result_type(site->op, 0)->rank; }

// Whether that operand has rows, and all the others are shared.
static bool alone_has_rows(const Site *site, int operand) {
  for (int i = 0; i < site->op->operands.count; i++)
    if (site->in[i].kind != (i == operand ? ROWS : SHARED)) return false;
  return true;
}

// A bit for each axis that a constant operand lists. All are set if it is no constant.
static uint64_t listed_axes(const Site *site, int operand, int rank) {
  Ints axes;
  uint64_t bits = 0;
  if (!value_ints(site->arena, op_operand(site->op, operand), &axes)) return UINT64_MAX;
  FOR_EACH(axis, axes) bits |= UINT64_C(1) << ((axis + rank) % max_int(rank, 1) & 63);
  return bits;
}

static int count_below(uint64_t bits, int position) {
  return __builtin_popcountll(bits & ((UINT64_C(1) << position) - 1));
}

// For operands that are aligned at their last axes, and broadcast.
static Dependence broadcast_rows(const Site *site, int count) {
  int from_end = 0;
  for (int i = 0; i < count; i++) {
    if (site->in[i].kind == SHARED) continue;
    int own = rank_of(site, i) - site->in[i].axis;
    if (site->in[i].kind != ROWS || (from_end && from_end != own)) return mixed;
    from_end = own;
  }
  for (int i = 0; i < count; i++)
    if (site->in[i].kind == SHARED && rank_of(site, i) >= from_end &&
        type_dim(operand_type(site->op, i), -from_end) != 1)
      return mixed;
  return from_end ? rows_along(result_rank(site) - from_end) : mixed;
}

// For an op that works along the axes of its second operand, and may drop them.
static Dependence along_axes(const Site *site) {
  uint64_t axes = listed_axes(site, 1, rank_of(site, 0));
  int axis = site->in[0].axis;
  if (!alone_has_rows(site, 0) || axes >> axis & 1) return mixed;
  return rows_along(axis - (result_rank(site) < rank_of(site, 0) ? count_below(axes, axis) : 0));
}

// For an op that works along the last `count` axes.
static Dependence before_last_axes(const Site *site, int64_t count) {
  return alone_has_rows(site, 0) && site->in[0].axis < rank_of(site, 0) - count ? site->in[0]
                                                                                : mixed;
}

static Dependence of_concat(const Site *site) {
  uint64_t scaled = 0;
  int64_t position = 0;
  bool are_rows = true, are_sizes = result_rank(site) == 1;
  for (int i = 1; i < site->op->operands.count; i++) {
    int64_t count = type_element_count(operand_type(site->op, i));
    are_rows &= site->in[i].kind == ROWS && site->in[i].axis == site->in[1].axis;
    are_sizes &= (site->in[i].kind == SIZES || site->in[i].kind == SHARED) && count >= 0 &&
                 position + count < 64;
    if (are_sizes) scaled |= site->in[i].scaled << position, position += count;
  }
  if (are_sizes) return sizes_with(scaled);
  return are_rows && !(listed_axes(site, 0, result_rank(site)) >> site->in[1].axis & 1)
             ? site->in[1]
             : mixed;
}

static bool resolve_slice(const Site *site, StridedSlice *slice, SliceSpec *spec) {
  const Op *op = site->op;
  Ints lists[3] = {0};
  for (int i = 0; i < 3; i++)
    if (!value_ints(site->arena, op_operand(op, i + 1), &lists[i]) ||
        lists[i].count != lists[0].count)
      return false;
  *spec = (SliceSpec){lists[0].count,
                      lists[0].items,
                      lists[1].items,
                      lists[2].items,
                      op_int(op, "begin_mask"),
                      op_int(op, "end_mask"),
                      op_int(op, "ellipsis_mask"),
                      op_int(op, "new_axis_mask"),
                      op_int(op, "shrink_axis_mask")};
  return strided_slice_resolve(site->arena, operand_type(op, 0)->dims, spec, slice, &(Error){0});
}

static Dependence some_sizes(uint64_t scaled, int64_t start, int64_t step, int64_t count) {
  uint64_t picked = 0;
  for (int64_t i = 0; i < count && i < 64; i++)
    picked |= (scaled >> ((start + i * step) & 63) & 1) << i;
  return count < 0 || start < 0 ? mixed : sizes_with(picked);
}

static Dependence of_strided_slice(const Site *site) {
  StridedSlice slice;
  SliceSpec spec;
  Dependence x = site->in[0];
  if (!resolve_slice(site, &slice, &spec)) return mixed;
  if (x.kind == SIZES && rank_of(site, 0) == 1)
    return some_sizes(x.scaled, slice.ranges->start, slice.ranges->step, slice.ranges->count);
  // Only new axes that follow the batch's are followed.
  bool is_shifted = spec.new_axis_mask && (x.axis || spec.new_axis_mask & 1);
  if (x.kind != ROWS || !slice.ranges[x.axis].is_whole || is_shifted) return mixed;
  int axis = x.axis;
  for (int i = 0; i < x.axis; i++) axis -= slice.ranges[i].is_shrunk;
  return type_dim(result_type(site->op, 0), axis) == DYNAMIC ? rows_along(axis) : mixed;
}

static Dependence of_slice(const Site *site) {
  Dependence x = site->in[0];
  Ints begin, size;
  if (!value_ints(site->arena, op_operand(site->op, 1), &begin) ||
      !value_ints(site->arena, op_operand(site->op, 2), &size) || begin.count != rank_of(site, 0) ||
      size.count != begin.count)
    return mixed;
  if (x.kind == SIZES && begin.count == 1)
    return some_sizes(x.scaled, *begin.items, 1, type_element_count(result_type(site->op, 0)));
  return x.kind == ROWS && !begin.items[x.axis] && size.items[x.axis] == -1 ? x : mixed;
}

static Dependence of_gather(const Site *site) {
  Dependence x = site->in[0], indices = site->in[1];
  int64_t axis, batch_dims = op_int(site->op, "batch_dims");
  Ints picks;
  if (!value_int(op_operand(site->op, 2), &axis) || batch_dims < 0) return mixed;
  if (axis < 0) axis += rank_of(site, 0);
  if (x.kind == SIZES && value_ints(site->arena, op_operand(site->op, 1), &picks) &&
      picks.count < 64) {
    uint64_t scaled = 0;
    for (int i = 0; i < picks.count; i++) scaled |= (x.scaled >> (picks.items[i] & 63) & 1) << i;
    return rank_of(site, 0) == 1 ? sizes_with(scaled) : mixed;
  }
  if (batch_dims)
    return x.kind == ROWS && indices.kind == ROWS && !x.axis && !indices.axis ? x : mixed;
  if (alone_has_rows(site, 1)) return rows_along(axis + indices.axis);
  if (!alone_has_rows(site, 0) || x.axis == axis) return mixed;
  return rows_along(x.axis < axis ? x.axis : x.axis + rank_of(site, 1) - 1);
}

// The rows stay in order only if they come first. They then end up in the first dimension, if that
// takes the batch's size, or is -1 where no other does.
static Dependence of_reshape(const Site *site) {
  Dependence x = site->in[0], shape = site->in[1];
  Ints dims;
  if (x.kind == SIZES && shape.kind == SHARED) return x;
  if (x.kind != ROWS || x.axis) return mixed;
  if (shape.kind == SIZES) return shape.scaled == 1 ? x : mixed;
  bool is_open =
      value_ints(site->arena, op_operand(site->op, 1), &dims) && dims.count && *dims.items == -1;
  // Each row must give whole rows of the result.
  Ints own = operand_type(site->op, 0)->dims;
  int64_t from = dims_product(SUBLIST(own, 1, own.count - 1));
  int64_t to = is_open ? dims_product(SUBLIST(dims, 1, dims.count - 1)) : 0;
  return to > 0 && (to == 1 || (from != DYNAMIC && from % to == 0) || to == vec_last(own)) ? x
                                                                                           : mixed;
}

static Dependence of_broadcast(const Site *site) {
  Dependence x = site->in[0], shape = site->in[1];
  if (shape.kind != SIZES || __builtin_popcountll(shape.scaled) != 1) return mixed;
  int axis = __builtin_ctzll(shape.scaled), from_end = result_rank(site) - axis;
  if (x.kind == ROWS) return rank_of(site, 0) - x.axis == from_end ? rows_along(axis) : mixed;
  bool repeats = rank_of(site, 0) < from_end || type_dim(operand_type(site->op, 0), -from_end) == 1;
  return x.kind == SHARED && repeats ? rows_along(axis) : mixed;
}

// For a tile or a pad, whose constant has `width` entries for each axis.
static Dependence unchanged_axis(const Site *site, int width, int64_t neutral) {
  Ints entries;
  int axis = site->in[0].axis;
  return alone_has_rows(site, 0) && value_ints(site->arena, op_operand(site->op, 1), &entries) &&
                 entries.count == width * rank_of(site, 0) &&
                 ints_are_all(SUBLIST(entries, axis * width, width), neutral)
             ? site->in[0]
             : mixed;
}

static Dependence of_matmul(const Site *site) {
  Dependence a = site->in[0], b = site->in[1];
  int free_axis = rank_of(site, 0) - (op_bool(site->op, "transpose_a") ? 1 : 2);
  if (alone_has_rows(site, 0) && a.axis == free_axis) return rows_along(result_rank(site) - 2);
  bool are_batched = (a.kind != ROWS || a.axis < rank_of(site, 0) - 2) &&
                     (b.kind != ROWS || b.axis < rank_of(site, 1) - 2);
  return are_batched ? broadcast_rows(site, 2) : mixed;
}

static Dependence of_einsum(const Site *site) {
  int count = site->op->operands.count;
  Ints shapes[2] = {operand_type(site->op, 0)->dims, operand_type(site->op, count - 1)->dims};
  Einsum einsum;
  if (!einsum_resolve(site->arena, op_string(site->op, "equation"), count, shapes, &einsum,
                      &(Error){0}))
    return mixed;
  int first = site->in[0].kind == ROWS ? 0 : count - 1;
  if (site->in[first].kind != ROWS) return mixed;
  int64_t label = einsum.inputs[first].items[site->in[first].axis];
  for (int i = 0; i < count; i++) {
    if (site->in[i].kind != ROWS && site->in[i].kind != SHARED) return mixed;
    for (int axis = 0; axis < einsum.inputs[i].count; axis++)
      if ((einsum.inputs[i].items[axis] == label) !=
          (site->in[i].kind == ROWS && site->in[i].axis == axis))
        return mixed;
  }
  return ints_contain(einsum.output, label) ? rows_along(ints_position(einsum.output, label))
                                            : mixed;
}

// Its input and any residual come first, and what else it takes is shared.
static Dependence of_layer(const Site *site) {
  for (int i = 0; i < site->op->operands.count; i++) {
    Dependence in = site->in[i];
    bool is_data = !i || (i == 4 && site->op->id != OP_EXEC_conv);
    bool is_shape = site->op->id == OP_EXEC_conv_input_grad && in.kind == SIZES && in.scaled == 1;
    if (is_data ? in.kind != ROWS || in.axis : in.kind != SHARED && !is_shape) return mixed;
  }
  return rank_of(site, 0) > 1 ? site->in[0] : mixed;
}

static Dependence of_pool(const Site *site) {
  Ints window = op_ints(site->arena, site->op, "window"),
       strides = op_ints(site->arena, site->op, "strides");
  Ints pads = op_ints(site->arena, site->op, "pads");
  int axis = site->in[0].axis;
  bool is_padded = pads.count > 2 * axis + 1 && !ints_are_all(SUBLIST(pads, 2 * axis, 2), 0);
  return alone_has_rows(site, 0) && axis < window.count && axis < strides.count &&
                 window.items[axis] == 1 && strides.items[axis] == 1 && !is_padded
             ? site->in[0]
             : mixed;
}

static Dependence of_examples(const Site *site) {
  FOR_EACH(feature, op_attr(site->op, "features")->items) {
    if (!attr_is_string(dict_get(feature, "layout"), "dense") ||
        attr_is_true(dict_get(feature, "is_list")) ||
        ints_contain(attr_ints(site->arena, dict_get(feature, "dims")), DYNAMIC))
      return mixed;
  }
  return before_last_axes(site, 0);
}

// Of arithmetic on the numbers of a shape.
static Dependence of_sizes(const Site *site) {
  const Op *op = site->op;
  Dependence x = site->in[0], y = site->in[op->operands.count - 1];
  if (op->id == OP_EXEC_cast) return dtype_is_integer(type_dtype(result_type(op, 0))) ? x : mixed;
  if (op->id == OP_EXEC_reduce)
    return attr_is_string(op_attr(op, "combiner"), "mul") && y.kind == SHARED &&
                   __builtin_popcountll(x.scaled) == 1 &&
                   type_element_count(result_type(op, 0)) == 1
               ? sizes_with(1)
               : mixed;
  if (op->id == OP_EXEC_mul && type_element_count(result_type(op, 0)) == 1 &&
      (x.kind == SHARED || y.kind == SHARED))
    return sizes_with(1);
  return mixed;
}

// Some operand is not shared, none is mixed, and all have ranks.
static Dependence of_op(const Site *site) {
  const Op *op = site->op;
  Dependence x = site->in[0];
  Ints list;
  if (op_has_trait(op, TRAIT_EXEC_ELEMENTWISE))
    return x.kind == SIZES || site->in[op->operands.count - 1].kind == SIZES
               ? of_sizes(site)
               : broadcast_rows(site, op->operands.count);
  switch (op->id) {
  case OP_EXEC_identity: return x;
  case OP_EXEC_shape: return sizes_with(x.kind == ROWS ? UINT64_C(1) << x.axis : 0);
  case OP_EXEC_reduce: return x.kind == SIZES ? of_sizes(site) : along_axes(site);
  case OP_EXEC_scan:
  case OP_EXEC_arg_max:
  case OP_EXEC_reverse:
  case OP_EXEC_split: return along_axes(site);
  case OP_EXEC_softmax:
  case OP_EXEC_arg_sort: return before_last_axes(site, 1);
  case OP_EXEC_fft:
    return before_last_axes(site, max_int(type_element_count(operand_type(op, 1)), 1));
  case OP_EXEC_round_rows: return before_last_axes(site, op_int(op, "row_rank"));
  case OP_EXEC_activate:
  case OP_EXEC_map_bytes:
  case OP_EXEC_string_hash:
  case OP_EXEC_string_length:
  case OP_EXEC_string_case:
  case OP_EXEC_string_strip:
  case OP_EXEC_string_to_number:
  case OP_EXEC_number_to_string:
  case OP_EXEC_regex_match:
  case OP_EXEC_regex_replace: return before_last_axes(site, 0);
  case OP_EXEC_table_find:
    return alone_has_rows(site, 1) && !site->in[1].axis && !rank_of(site, 2) ? site->in[1] : mixed;
  case OP_EXEC_parse_examples: return of_examples(site);
  case OP_EXEC_expand_dims: {
    uint64_t new_axis = listed_axes(site, 1, result_rank(site));
    if (new_axis == UINT64_MAX) return mixed;
    return x.kind == ROWS ? rows_along(x.axis + count_below(new_axis, x.axis + 1)) : x;
  }
  case OP_EXEC_squeeze:
    // Without a list, it would drop a batch of 1.
    list = op_ints(site->arena, op, "axes");
    if (x.kind == SIZES) return x;
    FOR_EACH(axis, list)
      if ((axis + rank_of(site, 0)) % rank_of(site, 0) <= x.axis) return mixed;
    return list.count ? x : mixed;
  case OP_EXEC_transpose:
    return x.kind == ROWS && value_ints(site->arena, op_operand(op, 1), &list) &&
                   ints_contain(list, x.axis)
               ? rows_along(ints_position(list, x.axis))
               : mixed;
  case OP_EXEC_concat: return of_concat(site);
  case OP_EXEC_strided_slice: return of_strided_slice(site);
  case OP_EXEC_slice: return of_slice(site);
  case OP_EXEC_gather: return of_gather(site);
  case OP_EXEC_reshape: return of_reshape(site);
  case OP_EXEC_broadcast: return of_broadcast(site);
  case OP_EXEC_tile: return unchanged_axis(site, 1, 1);
  case OP_EXEC_pad: return unchanged_axis(site, 2, 0);
  case OP_EXEC_matmul: return of_matmul(site);
  case OP_EXEC_einsum: return of_einsum(site);
  case OP_EXEC_pool: return of_pool(site);
  case OP_EXEC_conv:
  case OP_EXEC_conv_input_grad:
  case OP_EXEC_quantized_conv:
  case OP_EXEC_hybrid_conv:
  case OP_EXEC_resize:
  case OP_EXEC_space_to_depth:
  case OP_EXEC_depth_to_space: return of_layer(site);
  default: return mixed;
  }
}

static Dependence dependence_of(const PtrMap *known, const Value *value) {
  const Dependence *found = map_get(known, value);
  return found ? *found : mixed;
}

// NULL if none does.
static const Op *first_to_mix(Arena *arena, const Op *func) {
  PtrMap known = {.arena = arena}, mixers = known;
  FOR_EACH(arg, func_body(func)->args) {
    Dependence start = bound_input(func, arg->index) ? sizes_with(0) : rows_along(0);
    if (start.kind == ROWS && (arg->type->rank < 1 || type_dim(arg->type, 0) != DYNAMIC))
      return func;
    map_put(&known, arg, arena_copy(arena, &start, sizeof start));
  }
  FOR_OPS(op, func_body(func)) {
    if (op == func_return(func) || op->id == OP_EXEC_assert) continue;
    if (!op_has_trait(op, TRAIT_PURE) && op->id != OP_EXEC_read && op->id != OP_EXEC_table_find)
      return op;
    Dependence *in = NEW_ARRAY(arena, Dependence, op->operands.count),
               *out = NEW(arena, Dependence);
    const Op *mixer = NULL;
    bool is_shared = !op->regions.count,
         is_ranked = op->results.count && type_is_ranked(result_type(op, 0));
    for (int i = 0; i < op->operands.count; i++) {
      in[i] = dependence_of(&known, op_operand(op, i));
      is_shared &= in[i].kind == SHARED;
      is_ranked &= type_is_ranked(operand_type(op, i)) && operand_type(op, i)->rank <= MAX_RANK;
      if (!mixer && in[i].kind == MIXED) mixer = map_get(&mixers, op_operand(op, i));
    }
    *out = is_shared ? sizes_with(0) : mixer || !is_ranked ? mixed : of_op(&(Site){arena, op, in});
    FOR_EACH(result, op->results) {
      map_put(&known, result, out);
      map_put(&mixers, result, mixer ? mixer : op);
    }
  }
  FOR_EACH(result, func_return(func)->operands) {
    Dependence last = dependence_of(&known, result);
    if (last.kind != ROWS || last.axis)
      return map_has(&mixers, result) ? map_get(&mixers, result) : func;
  }
  return NULL;
}

static bool run(PassRun *run) {
  Op *func = run->op;
  if (!func_return(func)) return true;
  const Op *mixer = first_to_mix(run->scratch, func);
  if (!mixer)
    op_set_attr(func, INDEPENDENT_ROWS, attr_unit(run->context));
  else if (mixer != func)
    op_set_attr(func, MIXES_ROWS,
                attr_string(run->context, format(run->scratch, "%s '%s'", op_name(mixer),
                                                 loc_node_name(mixer->loc, ""))));
  return true;
}

const Pass independent_rows_pass = {
    .name = "exec-find-independent-rows",
    .summary = "Mark the functions whose calls can be joined along their first axes",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
