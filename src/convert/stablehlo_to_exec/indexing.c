// Lowers StableHLO's gather and scatter to exec.gather_nd and exec.scatter_nd.
//
// The operand is transposed so that the axes along which the slices are whole come last. Each
// position along the others is then spelled out.
#include "convert/stablehlo_to_exec/patterns.h"

typedef struct {
  Value *positions;   // [batch..., window..., addressed axes]
  Ints operand_order; // The addressed axes, and then the whole ones.
  Ints slice_order;   // The slices' axes in the order of the positions', and then the whole ones.
} Addressing;

typedef struct {
  Builder *builder;
  Arena *scratch;
  IndexAxes axes;
  Value *operand;
  Value *vectors; // [batch..., vector]
  Values sizes;   // Along each axis of the operand.
  bool clamps;
} Slices;

static Value *vectors_last(Builder *builder, Arena *scratch, Value *indices, int64_t vector_axis) {
  Type type = indices->type;
  indices = as_index(builder, indices);
  if (vector_axis == type->rank) return exec_column(builder, indices);
  Ints others = unlisted_axes(scratch, type->rank, INTS(vector_axis));
  return hlo_transpose(builder, indices, dims_concat(scratch, others, INTS(vector_axis)));
}

// The positions along one of `sizes`, with an axis of size 1 for each that follows.
static Value *positions_along(Builder *builder, Values sizes, int axis) {
  Value *line = exec_iota(builder, sizes.items[axis]);
  for (int i = axis + 1; i < sizes.count; i++) line = exec_column(builder, line);
  return line;
}

// Where the slices start along one axis of the operand. It broadcasts to `sizes`.
static Value *starts_along(const Slices *slices, int64_t axis, Values sizes) {
  Builder *builder = slices->builder;
  IndexAxes axes = slices->axes;
  int batch = ints_position(axes.operand_batch, axis), entry = ints_position(axes.index_map, axis);
  if (batch >= 0) {
    int64_t along = axes.index_batch.items[batch];
    return positions_along(builder, sizes, (int)(along - (along > axes.vector_axis)));
  }
  if (entry < 0) return exec_int(builder, 0);
  Value *starts = slices->vectors;
  if (axes.index_map.count > 1)
    starts = EXEC(builder, gather, starts, exec_ints(builder, INTS(entry)),
                  exec_int(builder, starts->type->rank - 1));
  if (slices->clamps) {
    Value *most =
        EXEC(builder, sub, exec_dim(builder, slices->operand, axis), slices->sizes.items[axis]);
    starts = EXEC(builder, min, EXEC(builder, max, starts, exec_int(builder, 0)), most);
  }
  for (int i = slices->vectors->type->rank; i < sizes.count; i++)
    starts = exec_column(builder, starts);
  return starts;
}

static bool is_known_whole(const Slices *slices, int64_t axis) {
  int64_t size;
  return value_int(slices->sizes.items[axis], &size) &&
         size == type_dim(slices->operand->type, axis);
}

// The slices are whole along the axes in `cut`, and along those where their sizes tell.
static Addressing address(const Slices *slices, Ints cut) {
  Builder *builder = slices->builder;
  Arena *scratch = slices->scratch;
  IndexAxes axes = slices->axes;
  int rank = slices->operand->type->rank, batch_rank = slices->vectors->type->rank - 1;
  Ints along = index_window_axes(scratch, axes, rank), whole = {0};
  FOR_EACH(axis, along) {
    if (ints_contain(cut, axis) ||
        (is_known_whole(slices, axis) && (slices->clamps || !ints_contain(axes.index_map, axis))))
      vec_push(scratch, &whole, axis);
  }
  Ints addressed = unlisted_axes(scratch, rank, whole), partial = {0};
  Values sizes = exec_dims(builder, slices->vectors, 0, batch_rank), columns = {0};
  FOR_EACH(axis, addressed) {
    if (!ints_contain(along, axis)) continue;
    vec_push(scratch, &partial, axis);
    vec_push(scratch, &sizes, slices->sizes.items[axis]);
  }
  vec_push(scratch, &sizes, exec_int(builder, addressed.count > 0));
  vec_push(scratch, &columns, exec_int(builder, sizes.count - 1));
  FOR_EACH(axis, addressed) {
    Value *column = starts_along(slices, axis, sizes);
    int window = ints_position(partial, axis);
    if (window >= 0)
      column = EXEC(builder, add, column, positions_along(builder, sizes, batch_rank + window));
    // Those of the vectors alone have all the axes.
    bool is_full = !partial.count && ints_contain(axes.index_map, axis);
    vec_push(scratch, &columns, is_full ? column : spread_to(builder, column, sizes));
  }
  Value *positions = addressed.count > 1 ? build(builder, OP_EXEC_concat, columns, NULL, NO_ATTRS)
                     : addressed.count   ? vec_last(columns)
                                         : spread_to(builder, exec_int(builder, 0), sizes);
  Addressing addressing = {positions, dims_concat(scratch, addressed, whole),
                           unlisted_axes(scratch, batch_rank + along.count, axes.window)};
  FOR_EACH(axis, dims_concat(scratch, partial, whole)) {
    vec_push(scratch, &addressing.slice_order, axes.window.items[ints_position(along, axis)]);
  }
  return addressing;
}

// Their sizes are all 1 so far.
static Slices slices_of(Builder *builder, Arena *scratch, const Op *op, Value *indices) {
  IndexAxes axes = hlo_index_axes(scratch, op);
  Slices slices = {builder,
                   scratch,
                   axes,
                   op_operand(op, 0),
                   vectors_last(builder, scratch, indices, axes.vector_axis),
                   .clamps = op->id != OP_STABLEHLO_scatter};
  for (int i = 0; i < operand_type(op, 0)->rank; i++)
    vec_push(scratch, &slices.sizes, exec_int(builder, 1));
  return slices;
}

static Value *slice_sizes(Builder *builder, Arena *scratch, const Op *op) {
  return op->id == OP_STABLEHLO_gather ? exec_ints(builder, op_ints(scratch, op, "slice_sizes"))
                                       : as_i64(builder, op_operand(op, 2));
}

// Gives the slices of a gather their sizes. Along an axis that no index addresses, an open size may
// or may not be the operand's, so the operand is cut to it. This lists those axes.
static Ints size_and_cut(Slices *slices, const Op *op) {
  Builder *builder = slices->builder;
  Arena *scratch = slices->scratch;
  Value *x = slices->operand;
  Ints along = index_window_axes(scratch, slices->axes, x->type->rank), cut = {0};
  Ints dims = ints_copy(scratch, x->type->dims);
  Values limits = {0};
  bool is_smaller = false;
  for (int axis = 0; axis < dims.count; axis++) {
    int window = ints_position(along, axis);
    int64_t size = window < 0 ? 1 : type_dim(result_type(op, 0), slices->axes.window.items[window]);
    slices->sizes.items[axis] = size == DYNAMIC
                                    ? exec_item(builder, slice_sizes(builder, scratch, op), axis)
                                    : exec_int(builder, size);
    bool is_cut = window >= 0 && !ints_contain(slices->axes.index_map, axis) &&
                  (size == DYNAMIC || size != dims.items[axis]);
    if (is_cut) vec_push(scratch, &cut, axis);
    is_cut &= size != DYNAMIC || !op_has_attr(op, WHOLE_OPEN_AXES);
    if (is_cut) dims.items[axis] = size;
    is_smaller |= is_cut;
    vec_push(scratch, &limits, is_cut ? slices->sizes.items[axis] : exec_int(builder, -1));
  }
  if (is_smaller)
    slices->operand =
        build_shaped(builder, OP_EXEC_slice,
                     VALUES(x, exec_ints(builder, ints_filled(scratch, dims.count, 0)),
                            exec_join(builder, limits)),
                     dims, NO_ATTRS);
  return cut;
}

static bool has_tensor_ranks(const Op *op) {
  FOR_EACH(operand, op->operands)
    if (!has_rank_at_most(operand, MAX_RANK)) return false;
  return true;
}

PATTERN(gather) {
  if (!has_tensor_ranks(op) || !op_is_valid(op)) return false;
  Slices slices = slices_of(builder, scratch, op, op_operand(op, 1));
  Addressing at = address(&slices, size_and_cut(&slices, op));
  Value *x = hlo_transpose(builder, slices.operand, at.operand_order);
  x = build_shaped(builder, OP_EXEC_gather_nd, VALUES(x, at.positions),
                   dims_permute(scratch, result_type(op, 0)->dims, at.slice_order), NO_ATTRS);
  return op_replace_with(op,
                         hlo_transpose(builder, x, inverse_permutation(scratch, at.slice_order)));
}

// With open shapes, these two spare the arithmetic on sizes. The first is a lookup along one axis.
PATTERN(gather_along_axis) {
  IndexAxes axes = hlo_index_axes(scratch, op);
  if (has_static_shapes(op) || axes.index_map.count != 1 ||
      !ints_equal(axes.index_map, axes.collapsed) || axes.index_batch.count ||
      !has_tensor_ranks(op) || !op_is_valid(op))
    return false;
  Slices slices = slices_of(builder, scratch, op, op_operand(op, 1));
  size_and_cut(&slices, op);
  Value *x = slices.operand, *indices = op_operand(op, 1);
  if (has_dtype(indices, DT_U64)) indices = as_index(builder, indices);
  if (axes.vector_axis < indices->type->rank)
    indices = build(builder, OP_EXEC_squeeze, VALUES(indices), NULL,
                    ATTRS({"axes", attr_int_array(op->context, INTS(axes.vector_axis))}));
  int axis = (int)axes.index_map.items[0];
  Ints places = dims_splice(scratch, axes.window, axis, 0,
                            unlisted_axes(scratch, result_type(op, 0)->rank, axes.window));
  x = build_shaped(builder, OP_EXEC_gather, VALUES(x, indices, exec_int(builder, axis)),
                   dims_permute(scratch, result_type(op, 0)->dims, places),
                   ATTRS({"out_of_range", attr_string(op->context, "clamp")}));
  return op_replace_with(op, hlo_transpose(builder, x, inverse_permutation(scratch, places)));
}

// A gather with one vector of indices is a slice.
PATTERN(gather_one_slice) {
  IndexAxes axes = hlo_index_axes(scratch, op);
  if (has_static_shapes(op) || op_has_attr(op, WHOLE_OPEN_AXES) || operand_type(op, 1)->rank != 1 ||
      axes.vector_axis || !operand_type(op, 0)->rank || !op_is_valid(op))
    return false;
  Value *x = op_operand(op, 0), *vector = as_index(builder, op_operand(op, 1));
  Value *zero = exec_int(builder, 0), *sizes = slice_sizes(builder, scratch, op);
  Values starts = {0};
  for (int axis = 0; axis < x->type->rank; axis++) {
    int entry = ints_position(axes.index_map, axis);
    vec_push(scratch, &starts, entry < 0 ? zero : exec_item(builder, vector, entry));
  }
  Value *start = exec_clamp_start(builder, x, exec_join(builder, starts), sizes);
  Value *dims =
      EXEC(builder, gather, sizes,
           exec_ints(builder, unlisted_axes(scratch, x->type->rank, axes.collapsed)), zero);
  return op_replace_with(op, EXEC(builder, reshape, EXEC(builder, slice, x, start, sizes), dims));
}

// Scatters. An element whose place is outside the operand is left out.

static Value *scatter_into(Builder *builder, Value *x, Value *positions, Value *updates,
                           const char *combiner) {
  Context *context = builder->context;
  return build(builder, OP_EXEC_scatter_nd, VALUES(x, positions, updates), x->type,
               ATTRS({"combiner", combiner ? attr_string(context, combiner) : NULL},
                     {"out_of_range", attr_string(context, "skip")}));
}

// For positions that all differ.
static Values scatter_by_region(Builder *builder, Arena *scratch, const Block *body, Values inputs,
                                Value *positions, Values updates) {
  Values olds = {0}, results = {0};
  FOR_EACH(input, inputs) {
    vec_push(scratch, &olds,
             build_shaped(builder, OP_EXEC_gather_nd, VALUES(input, positions),
                          updates.items[0]->type->dims,
                          ATTRS({"out_of_range", attr_string(builder->context, "skip")})));
  }
  Values news = apply_region(builder, scratch, body, values_joined(scratch, olds, updates));
  for (int i = 0; i < inputs.count; i++)
    vec_push(scratch, &results,
             scatter_into(builder, inputs.items[i], positions, news.items[i], NULL));
  return results;
}

static Values scatter_in_turn(Builder *builder, Arena *scratch, const Block *body, Values inputs,
                              Value *positions, Values updates) {
  int outer = positions->type->rank - 1;
  CountedLoop loop = loop_open(
      builder, scratch, exec_product(builder, exec_dims(builder, positions, 0, outer)), inputs);
  Values items = {0};
  FOR_EACH(update, updates) {
    vec_push(scratch, &items, flat_item(&loop.body, update, outer, loop.step));
  }
  Value *position = flat_item(&loop.body, positions, outer, loop.step);
  return loop_close(&loop, scratch,
                    scatter_by_region(&loop.body, scratch, body, loop.state, position, items));
}

static Values scatter_all(Builder *builder, Arena *scratch, const Op *op, Values inputs,
                          Value *positions, Values updates) {
  const Block *body = op_body(op, 0);
  const char *combiner = combiner_name(hlo_combiner(op, 0), type_dtype(result_type(op, 0)));
  if (!combiner &&
      !values_equal(body->last->operands, SUBLIST(body->args, inputs.count, inputs.count)))
    return (op_bool(op, "unique_indices") ? scatter_by_region : scatter_in_turn)(
        builder, scratch, body, inputs, positions, updates);
  for (int i = 0; i < inputs.count; i++)
    inputs.items[i] = scatter_into(builder, inputs.items[i], positions, updates.items[i], combiner);
  return inputs;
}

static Values arranged(Builder *builder, Arena *scratch, const Op *op, Values values, Ints order) {
  Values results = {0};
  for (int i = 0; i < values.count; i++) {
    Value *value = as_type_of(builder, values.items[i], op_result(op, i));
    vec_push(scratch, &results, hlo_transpose(builder, value, order));
  }
  return results;
}

PATTERN(scatter) {
  if (!has_tensor_ranks(op) || !is_elementwise_region(op, 0)) return false;
  Values inputs = op_group(op, "inputs"), updates = op_group(op, "updates");
  Slices slices = slices_of(builder, scratch, op, op_named(op, "scatter_indices"));
  Ints along = index_window_axes(scratch, slices.axes, slices.sizes.count);
  for (int i = 0; i < along.count; i++)
    slices.sizes.items[along.items[i]] =
        exec_dim(builder, updates.items[0], slices.axes.window.items[i]);
  Addressing at = address(&slices, NO_INTS);
  inputs = arranged(builder, scratch, op, inputs, at.operand_order);
  updates = arranged(builder, scratch, op, updates, at.slice_order);
  Values results = scatter_all(builder, scratch, op, inputs, at.positions, updates);
  return op_replace(
      op, arranged(builder, scratch, op, results, inverse_permutation(scratch, at.operand_order)));
}

#include "convert/stablehlo_to_exec/indexing.rules.inc"
