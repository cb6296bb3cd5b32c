#include "convert/to_exec/patterns.h"

#include "dialects/tf_type/attrs.h"

Value *filled(Builder *builder, const Value *like, Value *shape, double value) {
  return EXEC(builder, broadcast, number(builder, like, value), shape);
}

Value *flattened(Builder *builder, Value *x) {
  return has_rank(x, 1) ? x : EXEC(builder, reshape, x, exec_ints(builder, INTS(-1)));
}

Value *as_column(Builder *builder, Value *x) {
  return EXEC(builder, expand_dims, x, exec_int(builder, -1));
}

static Value *sliced(Builder *builder, Value *x, int64_t start, int64_t end, Attr shrinks) {
  Value *from = exec_ints(builder, INTS(start)), *to = exec_ints(builder, INTS(end));
  return build(builder, OP_EXEC_strided_slice, VALUES(x, from, to, exec_ints(builder, INTS(1))),
               NULL, ATTRS({"shrink_axis_mask", shrinks}));
}

Value *item(Builder *builder, Value *x, int64_t index) {
  return sliced(builder, x, index, 0, attr_i64(builder->context, 1));
}

Value *items(Builder *builder, Value *x, int64_t start, int64_t end) {
  return sliced(builder, x, start, end, NULL);
}

Value *dim(Builder *builder, Value *x, int64_t axis) {
  int64_t known = type_dim(x->type, axis);
  return known == DYNAMIC ? item(builder, EXEC(builder, shape, x), axis) : exec_int(builder, known);
}

Value *rank_of(Builder *builder, Value *x) {
  if (is_ranked(x)) return exec_int(builder, x->type->rank);
  return dim(builder, EXEC(builder, shape, x), 0);
}

Value *size_of(Builder *builder, Value *x) {
  return total(builder, EXEC(builder, shape, x), "mul");
}

Value *joined(Builder *builder, Values parts) {
  Arena *arena = builder->context->arena;
  Values operands = {0};
  vec_push(arena, &operands, exec_int(builder, 0));
  FOR_EACH(part, parts) vec_push(arena, &operands, flattened(builder, as_i64(builder, part)));
  return build(builder, OP_EXEC_concat, operands, NULL, NO_ATTRS);
}

Value *iota(Builder *builder, Value *count) {
  Value *start = exec_int(builder, 0), *limit = as_i64(builder, count);
  return EXEC(builder, range, start, limit, exec_int(builder, 1));
}

Value *offsets(Builder *builder, Value *shape) {
  return EXEC(builder, reshape, iota(builder, total(builder, as_i64(builder, shape), "mul")),
              shape);
}

Value *scattered(Builder *builder, Value *x, Value *positions, Value *updates, const char *combiner,
                 const char *out_of_range) {
  Context *context = builder->context;
  return build(builder, OP_EXEC_scatter_nd, VALUES(x, positions, updates), NULL,
               ATTRS({"combiner", combiner ? attr_string(context, combiner) : NULL},
                     {"out_of_range", out_of_range ? attr_string(context, out_of_range) : NULL}));
}

Value *added_at(Builder *builder, Value *values, Value *places, Value *shape) {
  Value *zeros = flattened(builder, filled(builder, values, shape, 0));
  Value *sums = scattered(builder, zeros, as_column(builder, places), values, "add", NULL);
  return EXEC(builder, reshape, sums, shape);
}

Value *gathered_or_zeros(Builder *builder, Value *x, Value *indices, int64_t axis) {
  return build(builder, OP_EXEC_gather, VALUES(x, indices, exec_int(builder, axis)), NULL,
               ATTRS({"out_of_range", attr_string(builder->context, "skip")}));
}

Value *fitted_start(Builder *builder, Value *x, Value *start, Value *sizes) {
  start = EXEC(builder, max, as_i64(builder, start), exec_int(builder, 0));
  return EXEC(builder, min, start,
              EXEC(builder, sub, EXEC(builder, shape, x), as_i64(builder, sizes)));
}

Value *reduced(Builder *builder, Value *x, Value *axes, const char *combiner) {
  return build(builder, OP_EXEC_reduce, VALUES(x, axes), NULL,
               ATTRS({"combiner", attr_string(builder->context, combiner)}));
}

Value *total(Builder *builder, Value *x, const char *combiner) {
  Value *flat = flattened(builder, x);
  return build(builder, OP_EXEC_reduce, VALUES(flat, exec_int(builder, 0)),
               type_scalar_tensor(type_element(x->type)),
               ATTRS({"combiner", attr_string(builder->context, combiner)}));
}

void ensure(Builder *builder, Value *condition, const char *message) {
  build_op(builder, OP_EXEC_assert, VALUES(total(builder, condition, "min")), NO_TYPES,
           ATTRS({"message", attr_string(builder->context, message)}));
}

Value *along_axis(Builder *builder, Value *vector, Value *x, int64_t axis) {
  Value *later = exec_int(builder, -1 - axis), *whole = EXEC(builder, shape, vector);
  if (axis >= 0) later = EXEC(builder, add, later, rank_of(builder, x));
  return EXEC(builder, reshape, vector,
              joined(builder, VALUES(whole, filled(builder, later, later, 1))));
}

Value *along_rows(Builder *builder, Value *x, Value *places) {
  return build(builder, OP_EXEC_gather, VALUES(x, places, exec_int(builder, -1)), NULL,
               ATTRS({"batch_dims", attr_i64(builder->context, -1)}));
}

Value *id_limit(Builder *builder, Value *ids) {
  Value *largest = exec_clamp(builder, total(builder, ids, "max"), -1, INFINITY);
  return as_i64(builder, EXEC(builder, add, largest, number(builder, largest, 1)));
}

Value *slices_shape(Builder *builder, Value *x, Value *ids, Value *count) {
  Value *shape = EXEC(builder, shape, x), *start = rank_of(builder, ids);
  Value *rest = EXEC(builder, slice, shape, start, exec_int(builder, -1));
  return joined(builder, VALUES(count, rest));
}

Value *strides_of(Builder *builder, Value *shape) {
  Attr yes = attr_bool(builder->context, true);
  return build(builder, OP_EXEC_scan, VALUES(shape, exec_int(builder, 0)), NULL,
               ATTRS({"combiner", attr_string(builder->context, "mul")}, {"exclusive", yes},
                     {"reverse", yes}));
}

Attr dims_attr(Attr shape) {
  Ints dims;
  return shape && tf_shape_attr_dims(shape, &dims) ? attr_int_array(shape->context, dims) : NULL;
}

Value *conjugated(Builder *builder, Value *x) {
  return has_complexes(x) ? EXEC(builder, conj, x) : x;
}

// The rotation by `shift` of all the axes but the first.
static Value *rotation(Builder *builder, Value *rank, int shift) {
  Value *one = exec_int(builder, 1), *count = EXEC(builder, sub, rank, one);
  Value *places = iota(builder, count);
  places = EXEC(builder, add, places, exec_int(builder, shift));
  Value *rest = EXEC(builder, add, EXEC(builder, floor_mod, places, count), one);
  return joined(builder, VALUES(exec_int(builder, 0), rest));
}

static Value *rotated(Builder *builder, const Op *op, Value *image, int shift) {
  if (!tf_is_channels_first(op)) return image;
  int rank = image->type->rank;
  if (rank < 2 || rank > MAX_RANK)
    return EXEC(builder, transpose, image, rotation(builder, rank_of(builder, image), shift));
  int64_t order[MAX_RANK] = {0};
  for (int i = 1; i < rank; i++) order[i] = (i - 1 + shift + rank - 1) % (rank - 1) + 1;
  return exec_transpose(builder, image, (Ints){order, rank, 0});
}

Value *channels_last(Builder *builder, const Op *op, Value *image) {
  return rotated(builder, op, image, 1);
}

Value *channels_back(Builder *builder, const Op *op, Value *image) {
  return rotated(builder, op, image, -1);
}

Value *shape_channels_last(Builder *builder, const Op *op, Value *shape) {
  if (!tf_is_channels_first(op)) return shape;
  Value *order = rotation(builder, dim(builder, shape, 0), 1);
  return EXEC(builder, gather, shape, order, exec_int(builder, 0));
}

CountedLoop loop_open(Builder *builder, Arena *scratch, Value *count, Values initial) {
  Values state = values_joined(scratch, VALUES(exec_int(builder, 0)), initial);
  Types types = types_of(scratch, state);
  Op *loop = build_op(builder, OP_EXEC_while, state, types, NO_ATTRS);
  Block *test = region_add_block(loop->context, op_region(loop, 0), types);
  Block *body = region_add_block(loop->context, op_region(loop, 1), types);
  Builder inside = builder_at_end(test, loop->loc);
  Value *goes_on = EXEC(&inside, less, block_arg(test, 0), count);
  build_op(&inside, OP_EXEC_yield, VALUES(goes_on), NO_TYPES, NO_ATTRS);
  return (CountedLoop){builder_at_end(body, loop->loc), block_arg(body, 0),
                       SUBLIST(body->args, 1, initial.count)};
}

Values loop_close(CountedLoop *loop, Arena *scratch, Values next) {
  Value *step = EXEC(&loop->body, add, loop->step, exec_int(&loop->body, 1));
  build_op(&loop->body, OP_EXEC_yield, values_joined(scratch, VALUES(step), next), NO_TYPES,
           NO_ATTRS);
  return SUBLIST(block_parent(loop->body.block)->results, 1, next.count);
}
