#include "convert/to_exec/patterns.h"

#include "dialects/tf_type/attrs.h"

Value *exec_fill(Builder *builder, const Value *like, Value *shape, double value) {
  return EXEC(builder, broadcast, number(builder, like, value), shape);
}

Value *exec_flatten(Builder *builder, Value *x) {
  return has_rank(x, 1) ? x : EXEC(builder, reshape, x, exec_ints(builder, INTS(-1)));
}

Value *exec_column(Builder *builder, Value *x) {
  return EXEC(builder, expand_dims, x, exec_int(builder, -1));
}

static Value *sliced(Builder *builder, Value *x, int64_t start, int64_t end, Attr shrinks) {
  Value *from = exec_ints(builder, INTS(start)), *to = exec_ints(builder, INTS(end));
  return build(builder, OP_EXEC_strided_slice, VALUES(x, from, to, exec_ints(builder, INTS(1))),
               NULL, ATTRS({"shrink_axis_mask", shrinks}));
}

Value *exec_item(Builder *builder, Value *x, int64_t index) {
  return sliced(builder, x, index, 0, attr_i64(builder->context, 1));
}

Value *exec_items(Builder *builder, Value *x, int64_t start, int64_t end) {
  return sliced(builder, x, start, end, NULL);
}

Value *exec_dim(Builder *builder, Value *x, int64_t axis) {
  int64_t known = type_dim(x->type, axis);
  return known == DYNAMIC ? exec_item(builder, EXEC(builder, shape, x), axis)
                          : exec_int(builder, known);
}

Value *exec_rank(Builder *builder, Value *x) {
  if (is_ranked(x)) return exec_int(builder, x->type->rank);
  return exec_dim(builder, EXEC(builder, shape, x), 0);
}

Value *exec_size(Builder *builder, Value *x) {
  return exec_reduce_all(builder, EXEC(builder, shape, x), "mul");
}

Value *exec_join(Builder *builder, Values parts) {
  Arena *arena = builder->context->arena;
  Values operands = {0};
  vec_push(arena, &operands, exec_int(builder, 0));
  FOR_EACH(part, parts) vec_push(arena, &operands, exec_flatten(builder, as_i64(builder, part)));
  return build(builder, OP_EXEC_concat, operands, NULL, NO_ATTRS);
}

Value *exec_iota(Builder *builder, Value *count) {
  Value *start = exec_int(builder, 0), *limit = as_i64(builder, count);
  return EXEC(builder, range, start, limit, exec_int(builder, 1));
}

Value *exec_offsets(Builder *builder, Value *shape) {
  return EXEC(builder, reshape,
              exec_iota(builder, exec_reduce_all(builder, as_i64(builder, shape), "mul")), shape);
}

Value *exec_scatter(Builder *builder, Value *x, Value *positions, Value *updates,
                    const char *combiner, const char *out_of_range) {
  Context *context = builder->context;
  return build(builder, OP_EXEC_scatter_nd, VALUES(x, positions, updates), NULL,
               ATTRS({"combiner", combiner ? attr_string(context, combiner) : NULL},
                     {"out_of_range", out_of_range ? attr_string(context, out_of_range) : NULL}));
}

Value *exec_scatter_add(Builder *builder, Value *values, Value *places, Value *shape) {
  Value *zeros = exec_flatten(builder, exec_fill(builder, values, shape, 0));
  Value *sums = exec_scatter(builder, zeros, exec_column(builder, places), values, "add", NULL);
  return EXEC(builder, reshape, sums, shape);
}

Value *exec_gather_or_zeros(Builder *builder, Value *x, Value *indices, int64_t axis) {
  return build(builder, OP_EXEC_gather, VALUES(x, indices, exec_int(builder, axis)), NULL,
               ATTRS({"out_of_range", attr_string(builder->context, "skip")}));
}

Value *exec_clamp_start(Builder *builder, Value *x, Value *start, Value *sizes) {
  start = EXEC(builder, max, as_i64(builder, start), exec_int(builder, 0));
  return EXEC(builder, min, start,
              EXEC(builder, sub, EXEC(builder, shape, x), as_i64(builder, sizes)));
}

Value *exec_reduce(Builder *builder, Value *x, Value *axes, const char *combiner) {
  return build(builder, OP_EXEC_reduce, VALUES(x, axes), NULL,
               ATTRS({"combiner", attr_string(builder->context, combiner)}));
}

Value *exec_reduce_all(Builder *builder, Value *x, const char *combiner) {
  Value *flat = exec_flatten(builder, x);
  return build(builder, OP_EXEC_reduce, VALUES(flat, exec_int(builder, 0)),
               type_scalar_tensor(type_element(x->type)),
               ATTRS({"combiner", attr_string(builder->context, combiner)}));
}

void exec_assert(Builder *builder, Value *condition, const char *message) {
  build_op(builder, OP_EXEC_assert, VALUES(exec_reduce_all(builder, condition, "min")), NO_TYPES,
           ATTRS({"message", attr_string(builder->context, message)}));
}

Value *exec_along_axis(Builder *builder, Value *vector, Value *x, int64_t axis) {
  Value *later = exec_int(builder, -1 - axis), *whole = EXEC(builder, shape, vector);
  if (axis >= 0) later = EXEC(builder, add, later, exec_rank(builder, x));
  return EXEC(builder, reshape, vector,
              exec_join(builder, VALUES(whole, exec_fill(builder, later, later, 1))));
}

Value *exec_gather_in_rows(Builder *builder, Value *x, Value *places) {
  return build(builder, OP_EXEC_gather, VALUES(x, places, exec_int(builder, -1)), NULL,
               ATTRS({"batch_dims", attr_i64(builder->context, -1)}));
}

Value *segment_count(Builder *builder, Value *ids) {
  Value *largest = exec_clamp(builder, exec_reduce_all(builder, ids, "max"), -1, INFINITY);
  return as_i64(builder, EXEC(builder, add, largest, number(builder, largest, 1)));
}

Value *segments_shape(Builder *builder, Value *x, Value *ids, Value *count) {
  Value *shape = EXEC(builder, shape, x), *start = exec_rank(builder, ids);
  Value *rest = EXEC(builder, slice, shape, start, exec_int(builder, -1));
  return exec_join(builder, VALUES(count, rest));
}

Value *exec_strides(Builder *builder, Value *shape) {
  Attr yes = attr_bool(builder->context, true);
  return build(builder, OP_EXEC_scan, VALUES(shape, exec_int(builder, 0)), NULL,
               ATTRS({"combiner", attr_string(builder->context, "mul")}, {"exclusive", yes},
                     {"reverse", yes}));
}

Attr dims_attr(Attr shape) {
  Ints dims;
  return shape && tf_shape_attr_dims(shape, &dims) ? attr_int_array(shape->context, dims) : NULL;
}

Value *exec_conjugate(Builder *builder, Value *x) {
  return has_complexes(x) ? EXEC(builder, conj, x) : x;
}

// The rotation by `shift` of all the axes but the first.
static Value *rotation(Builder *builder, Value *rank, int shift) {
  Value *one = exec_int(builder, 1), *count = EXEC(builder, sub, rank, one);
  Value *places = exec_iota(builder, count);
  places = EXEC(builder, add, places, exec_int(builder, shift));
  Value *rest = EXEC(builder, add, EXEC(builder, floor_mod, places, count), one);
  return exec_join(builder, VALUES(exec_int(builder, 0), rest));
}

static Value *rotated(Builder *builder, const Op *op, Value *image, int shift) {
  if (!tf_is_channels_first(op)) return image;
  int rank = image->type->rank;
  if (rank < 2 || rank > MAX_RANK)
    return EXEC(builder, transpose, image, rotation(builder, exec_rank(builder, image), shift));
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
  Value *order = rotation(builder, exec_dim(builder, shape, 0), 1);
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
