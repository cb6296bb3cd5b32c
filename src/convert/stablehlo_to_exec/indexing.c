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
  Type operand;
  Value *vectors; // [batch..., vector]
  Ints sizes;
  bool clamps;
} Slices;

static Value *vectors_last(Builder *builder, Arena *scratch, Value *indices, int64_t vector_axis) {
  Type type = indices->type;
  indices = as_index(builder, indices);
  if (vector_axis == type->rank)
    return hlo_reshape(builder, indices, dims_concat(scratch, type->dims, INTS(1)));
  Ints others = unlisted_axes(scratch, type->rank, INTS(vector_axis));
  return hlo_transpose(builder, indices, dims_concat(scratch, others, INTS(vector_axis)));
}

// Where the slices start along one axis of the operand, in an array of `dims`.
static Value *starts_along(const Slices *slices, int64_t axis, Ints dims) {
  Builder *builder = slices->builder;
  IndexAxes axes = slices->axes;
  int batch = ints_position(axes.operand_batch, axis), entry = ints_position(axes.index_map, axis);
  if (batch >= 0) {
    int64_t along = axes.index_batch.items[batch];
    return hlo_iota(builder, DT_I64, dims, (int)(along - (along > axes.vector_axis)));
  }
  if (entry < 0) return hlo_broadcast(builder, exec_int(builder, 0), dims);
  int last = slices->vectors->type->rank - 1;
  Value *starts = hlo_slice_axis(builder, slices->vectors, last, entry, entry + 1);
  if (slices->clamps) {
    int64_t most = type_dim(slices->operand, axis) - slices->sizes.items[axis];
    starts = EXEC(builder, max, starts, exec_int(builder, 0));
    starts = EXEC(builder, min, starts, exec_int(builder, most));
  }
  Ints places = unlisted_axes(slices->scratch, last + 1, NO_INTS);
  vec_last(places) = dims.count - 1;
  return hlo_broadcast_along(builder, starts, dims, places);
}

static Addressing address(const Slices *slices) {
  Builder *builder = slices->builder;
  Arena *scratch = slices->scratch;
  IndexAxes axes = slices->axes;
  int rank = slices->operand->rank, batch_rank = slices->vectors->type->rank - 1;
  Ints along = index_window_axes(scratch, axes, rank), whole = {0};
  FOR_EACH(axis, along) {
    if (slices->sizes.items[axis] == type_dim(slices->operand, axis) &&
        (slices->clamps || !ints_contain(axes.index_map, axis)))
      vec_push(scratch, &whole, axis);
  }
  Ints addressed = unlisted_axes(scratch, rank, whole), partial = {0};
  FOR_EACH(axis, addressed) {
    if (ints_contain(along, axis)) vec_push(scratch, &partial, axis);
  }
  Ints dims =
      dims_splice(scratch, slices->vectors->type->dims, batch_rank, 1,
                  dims_concat(scratch, dims_permute(scratch, slices->sizes, partial), INTS(1)));
  Values columns = {0};
  FOR_EACH(axis, addressed) {
    Value *column = starts_along(slices, axis, dims);
    int window = ints_position(partial, axis);
    if (window >= 0)
      column = hlo_binary(builder, OP_STABLEHLO_add, column,
                          hlo_iota(builder, DT_I64, dims, batch_rank + window));
    vec_push(scratch, &columns, column);
  }
  vec_last(dims) = addressed.count;
  Addressing addressing = {columns.count ? hlo_concat(builder, columns, dims.count - 1)
                                         : hlo_iota(builder, DT_I64, dims, 0),
                           dims_concat(scratch, addressed, whole),
                           unlisted_axes(scratch, batch_rank + along.count, axes.window)};
  FOR_EACH(axis, dims_concat(scratch, partial, whole)) {
    vec_push(scratch, &addressing.slice_order, axes.window.items[ints_position(along, axis)]);
  }
  return addressing;
}

static Slices slices_of(Builder *builder, Arena *scratch, const Op *op, Value *indices,
                        Ints sizes) {
  IndexAxes axes = hlo_index_axes(scratch, op);
  return (Slices){builder,
                  scratch,
                  axes,
                  operand_type(op, 0),
                  vectors_last(builder, scratch, indices, axes.vector_axis),
                  sizes,
                  op->id != OP_STABLEHLO_scatter};
}

PATTERN(gather) {
  Ints sizes;
  if (!has_static_shapes(op) || !hlo_slice_sizes(scratch, op, &sizes) || !op_is_valid(op))
    return false;
  Slices slices = slices_of(builder, scratch, op, op_operand(op, 1), sizes);
  Addressing at = address(&slices);
  Value *x = hlo_transpose(builder, op_operand(op, 0), at.operand_order);
  x = build_shaped(builder, OP_EXEC_gather_nd, VALUES(x, at.positions),
                   dims_permute(scratch, result_type(op, 0)->dims, at.slice_order), NO_ATTRS);
  return op_replace_with(op,
                         hlo_transpose(builder, x, inverse_permutation(scratch, at.slice_order)));
}

static Value *slice_sizes(Builder *builder, Arena *scratch, const Op *op) {
  return op->id == OP_STABLEHLO_gather ? exec_ints(builder, op_ints(scratch, op, "slice_sizes"))
                                       : as_i64(builder, op_operand(op, 2));
}

// A lookup along one axis needs no static shapes.
PATTERN(gather_along_axis) {
  IndexAxes axes = hlo_index_axes(scratch, op);
  if (axes.index_map.count != 1 || !ints_equal(axes.index_map, axes.collapsed) ||
      axes.index_batch.count || !op_is_valid(op))
    return false;
  Value *x = op_operand(op, 0), *indices = as_index(builder, op_operand(op, 1));
  int axis = (int)axes.index_map.items[0], rank = x->type->rank;
  if (axes.vector_axis < operand_type(op, 1)->rank)
    indices =
        EXEC(builder, gather, indices, exec_int(builder, 0), exec_int(builder, axes.vector_axis));
  Value *sizes = slice_sizes(builder, scratch, op);
  // The size 1 of the indexed axis becomes -1, which takes all of it.
  Ints signs = ints_filled(scratch, rank, 1);
  signs.items[axis] = -1;
  x = EXEC(builder, slice, x, exec_ints(builder, ints_filled(scratch, rank, 0)),
           EXEC(builder, mul, sizes, exec_ints(builder, signs)));
  Ints places = dims_splice(scratch, axes.window, axis, 0,
                            unlisted_axes(scratch, result_type(op, 0)->rank, axes.window));
  x = build_shaped(builder, OP_EXEC_gather, VALUES(x, indices, exec_int(builder, axis)),
                   dims_permute(scratch, result_type(op, 0)->dims, places),
                   ATTRS({"out_of_range", attr_string(op->context, "clamp")}));
  return op_replace_with(op, hlo_transpose(builder, x, inverse_permutation(scratch, places)));
}

// Nor does a gather with one vector of indices, which is a slice.
PATTERN(gather_one_slice) {
  IndexAxes axes = hlo_index_axes(scratch, op);
  if (operand_type(op, 1)->rank != 1 || axes.vector_axis || !operand_type(op, 0)->rank ||
      !op_is_valid(op))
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
    vec_push(scratch, &items, flat_item(&loop.body, scratch, update, outer, loop.step));
  }
  Value *position = flat_item(&loop.body, scratch, positions, outer, loop.step);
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
  if (!has_static_shapes(op) || !is_elementwise_region(op, 0)) return false;
  Values inputs = op_group(op, "inputs"), updates = op_group(op, "updates");
  Slices slices = slices_of(builder, scratch, op, op_named(op, "scatter_indices"),
                            ints_filled(scratch, operand_type(op, 0)->rank, 1));
  Ints along = index_window_axes(scratch, slices.axes, slices.sizes.count);
  for (int i = 0; i < along.count; i++)
    slices.sizes.items[along.items[i]] =
        type_dim(updates.items[0]->type, slices.axes.window.items[i]);
  Addressing at = address(&slices);
  inputs = arranged(builder, scratch, op, inputs, at.operand_order);
  updates = arranged(builder, scratch, op, updates, at.slice_order);
  Values results = scatter_all(builder, scratch, op, inputs, at.positions, updates);
  return op_replace(
      op, arranged(builder, scratch, op, results, inverse_permutation(scratch, at.operand_order)));
}

#include "convert/stablehlo_to_exec/indexing.rules.inc"
