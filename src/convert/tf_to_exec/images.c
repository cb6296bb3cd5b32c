// Lowers the ops on boxes and colours, and those that sample images at computed positions.
#include "convert/tf_to_exec/rows.h"

static Value *as_rows(Builder *builder, Value *x) {
  Value *width =
      exec_reduce_all(builder, exec_items(builder, EXEC(builder, shape, x), 1, INT64_MAX), "mul");
  return EXEC(builder, reshape, x, exec_join(builder, VALUES(exec_dim(builder, x, 0), width)));
}

PATTERN(suppress) {
  Value *scores = op_operand(op, 1), *zero = exec_int(builder, 0);
  Values operands = op->operands;
  if (operands.count == 5) vec_push(scratch, &operands, number(builder, scores, 0));
  Attr overlaps = attr_bool(op->context, op_is(op, OP_TF_NonMaxSuppressionWithOverlaps));
  bool is_builtin = op->info->dialect == &tfl_dialect;
  Op *nms =
      build_op(builder, is_builtin ? OP_EXEC_litert_nms : OP_EXEC_nms, operands,
               TYPES(NULL, any_like(scores)), ATTRS({"overlaps", is_builtin ? NULL : overlaps}));
  Value *indices = exec_cast(builder, op_result(nms, 0), DT_I32),
        *count = exec_dim(builder, indices, 0);
  scores = op_result(nms, 1);
  if (is_builtin || op_bool(op, "pad_to_max_output_size")) {
    Value *missing = EXEC(builder, sub, as_i64(builder, op_operand(op, 2)), count);
    Value *paddings = exec_join(builder, VALUES(zero, missing));
    indices = EXEC(builder, pad, indices, paddings, number(builder, indices, 0));
    scores = EXEC(builder, pad, scores, paddings, number(builder, scores, 0));
  }
  count = exec_cast(builder, count, DT_I32);
  Values results = VALUES(indices, op->results.count == 3 ? scores : count, count);
  return op_replace(op, SUBLIST(results, 0, op->results.count));
}

// With an axis of size 1 in its place.
static Value *channel(Builder *builder, Value *x, int index) {
  return EXEC(builder, gather, x, exec_ints(builder, INTS(index)), exec_int(builder, -1));
}

static Value *triple(Builder *builder, const Value *like, int a, int b, int c) {
  return as_type_of(builder, exec_ints(builder, INTS(a, b, c)), like);
}

static Value *with_channel(Builder *builder, Value *x, int index, Value *values) {
  Value *is_it = EXEC(builder, equal, exec_ints(builder, INTS(0, 1, 2)), exec_int(builder, index));
  return EXEC(builder, select, is_it, values, x);
}

// The position of the last pixel along an axis, in single precision.
static Value *last_position(Builder *builder, Value *images, int axis) {
  return exec_cast(
      builder, EXEC(builder, sub, exec_dim(builder, images, axis), exec_int(builder, 1)), DT_F32);
}

static Value *lies_within(Builder *builder, Value *position, Value *images, int axis) {
  Value *is_low = EXEC(builder, less_equal, position, last_position(builder, images, axis));
  return EXEC(builder, and, is_low,
              EXEC(builder, less_equal, number(builder, position, 0), position));
}

// The rows of `pixel_rows` for whole positions, [count, rows, columns], in the images `owners`.
static Value *pixel_places(Builder *builder, Value *images, Value *owners, Value *y, Value *x) {
  Value *places =
      EXEC(builder, reshape, as_i64(builder, owners), exec_ints(builder, INTS(-1, 1, 1)));
  places = EXEC(builder, add, EXEC(builder, mul, places, exec_dim(builder, images, 1)),
                as_i64(builder, y));
  return EXEC(builder, add, EXEC(builder, mul, places, exec_dim(builder, images, 2)),
              as_i64(builder, x));
}

static Value *pixel_rows(Builder *builder, Value *images) {
  Value *shape = exec_join(builder, VALUES(exec_int(builder, -1), exec_dim(builder, images, 3)));
  return EXEC(builder, reshape, images, shape);
}

static Value *lies_in_image(Builder *builder, Value *images, Value *y, Value *x) {
  Value *is_inside = lies_within(builder, y, images, 1);
  return exec_column(builder, EXEC(builder, and, is_inside, lies_within(builder, x, images, 2)));
}

static Value *pixels_at(Builder *builder, Value *images, Value *owners, Value *y, Value *x,
                        Value *fill) {
  Value *places = pixel_places(builder, images, owners, y, x);
  Value *pixels = exec_gather_or_zeros(builder, pixel_rows(builder, images), places, 0);
  return fill ? EXEC(builder, select, lies_in_image(builder, images, y, x), pixels, fill) : pixels;
}

static Value *blended(Builder *builder, Value *a, Value *b, Value *position, Value *below) {
  Value *share = exec_column(builder, EXEC(builder, sub, position, below));
  return EXEC(builder, add, a, EXEC(builder, mul, EXEC(builder, sub, b, a), share));
}

static Value *sampled(Builder *builder, Value *images, Value *owners, Value *y, Value *x,
                      bool takes_nearest, Value *fill) {
  if (takes_nearest)
    return pixels_at(builder, images, owners, EXEC(builder, round_away, y),
                     EXEC(builder, round_away, x), fill);
  Value *top = EXEC(builder, floor, y), *left = EXEC(builder, floor, x),
        *right = EXEC(builder, ceil, x);
  Value *rows[2] = {top, EXEC(builder, ceil, y)};
  for (int i = 0; i < 2; i++) {
    Value *first = pixels_at(builder, images, owners, rows[i], left, fill);
    rows[i] =
        blended(builder, first, pixels_at(builder, images, owners, rows[i], right, fill), x, left);
  }
  return blended(builder, rows[0], rows[1], y, top);
}

// [boxes, size] positions along axis 0 or 1 of the image. A single one is the box's middle.
static Value *crop_positions(Builder *builder, Value *images, Value *boxes, Value *size, int axis) {
  Value *start = channel(builder, boxes, axis), *end = channel(builder, boxes, axis + 2);
  Value *last = last_position(builder, images, axis + 1), *count = exec_item(builder, size, axis);
  Value *gaps = EXEC(builder, sub, as_type_of(builder, count, boxes), number(builder, boxes, 1));
  Value *step = EXEC(builder, div, EXEC(builder, mul, EXEC(builder, sub, end, start), last), gaps);
  Value *spaced = EXEC(builder, mul, as_type_of(builder, exec_iota(builder, count), boxes), step);
  spaced = EXEC(builder, add, EXEC(builder, mul, start, last), spaced);
  Value *middle = EXEC(builder, mul, EXEC(builder, add, start, end), number(builder, boxes, 0.5));
  return EXEC(builder, select, EXEC(builder, equal, gaps, number(builder, boxes, 0)),
              EXEC(builder, mul, middle, last), spaced);
}

// Where the crops sample, as [boxes, rows, 1] and [boxes, 1, columns].
typedef struct {
  Value *y, *x;
} Grid;

static const Grid *crop_grid(Builder *builder, Value *images, Value *boxes, Value *size) {
  Grid *grid = NEW(builder->context->arena, Grid);
  grid->y = exec_column(builder, crop_positions(builder, images, boxes, size, 0));
  grid->x = crop_positions(builder, images, boxes, size, 1);
  grid->x = EXEC(builder, expand_dims, grid->x, exec_int(builder, 1));
  return grid;
}

static void check_owners(Builder *builder, Value *owners, Value *images) {
  assert_below(builder, owners, exec_dim(builder, images, 0), "a box's image is out of range");
}

// The transpose of `sampled`, which adds `dy` into `images`.
static Value *spread(Builder *builder, Value *images, Value *owners, const Grid *grid,
                     bool takes_nearest, Value *dy) {
  Value *sums = pixel_rows(builder, images), *positions[2] = {grid->y, grid->x};
  for (int corner = 0; corner < (takes_nearest ? 1 : 4); corner++) {
    Value *whole[2], *amounts = dy;
    for (int axis = 0; axis < 2; axis++) {
      Value *position = positions[axis], *below = EXEC(builder, floor, position);
      Value *share = exec_column(builder, EXEC(builder, sub, position, below));
      bool is_far = corner >> axis & 1;
      whole[axis] = takes_nearest ? EXEC(builder, round_away, position)
                    : is_far      ? EXEC(builder, ceil, position)
                                  : below;
      if (!is_far) share = EXEC(builder, sub, number(builder, share, 1), share);
      if (!takes_nearest) amounts = EXEC(builder, mul, amounts, share);
    }
    Value *places = pixel_places(builder, images, owners, whole[0], whole[1]);
    sums = exec_scatter(builder, sums, exec_column(builder, places), amounts, "add", "skip");
  }
  return EXEC(builder, reshape, sums, EXEC(builder, shape, images));
}

// The gradient of one edge of each box, as [boxes, 1], from those of the positions and from how far
// each moves with the edge.
static Value *edge_gradient(Builder *builder, Value *slopes, Value *reach) {
  Value *terms = EXEC(builder, mul, slopes, exec_column(builder, reach));
  return exec_column(builder,
                     exec_reduce(builder, terms, exec_ints(builder, INTS(1, 2, 3)), "add"));
}

// a x + b y + c, by the three coefficients of each transform from `first`. The ninth is 1.
static Value *affine(Builder *builder, Value *transforms, int first, Value *x, Value *y) {
  Value *rows = EXEC(builder, reshape, transforms, exec_ints(builder, INTS(-1, 1, 8)));
  Value *sum = EXEC(builder, mul, channel(builder, rows, first), x);
  sum = EXEC(builder, add, sum, EXEC(builder, mul, channel(builder, rows, first + 1), y));
  return EXEC(builder, add, sum,
              first == 6 ? number(builder, x, 1) : channel(builder, rows, first + 2));
}

static bool is_interpolation(Str name) {
  return str_is(name, "NEAREST") || str_is(name, "BILINEAR");
}

static bool is_fill_mode(Str mode) {
  return str_is(mode, "CONSTANT") || str_is(mode, "NEAREST") || str_is(mode, "WRAP") ||
         str_is(mode, "REFLECT");
}

// Brings a position outside the image into it, as the op's `fill_mode` says.
static Value *folded(Builder *builder, const Op *op, Value *position, Value *images, int axis) {
  Str mode = op_string(op, "fill_mode");
  if (str_is(mode, "CONSTANT")) return position;
  Value *zero = number(builder, position, 0), *one = number(builder, position, 1);
  Value *last = last_position(builder, images, axis), *size = EXEC(builder, add, last, one);
  Value *is_before = EXEC(builder, less, position, zero), *moved = position;
  if (str_is(mode, "WRAP")) {
    moved =
        EXEC(builder, sub, position,
             EXEC(builder, mul, size, EXEC(builder, floor, EXEC(builder, div, position, last))));
    moved = EXEC(builder, select, EXEC(builder, less, zero, last), moved, zero);
  } else if (str_is(mode, "REFLECT")) {
    Value *period = EXEC(builder, add, size, size), *rest = EXEC(builder, rem, position, period);
    Value *mirrored = EXEC(builder, sub, EXEC(builder, neg, rest), one);
    Value *turned =
        EXEC(builder, select, is_before, EXEC(builder, less, rest, EXEC(builder, neg, size)),
             EXEC(builder, less, rest, size));
    Value *shift = EXEC(builder, select, EXEC(builder, equal, turned, is_before), period, zero);
    moved = EXEC(builder, add, EXEC(builder, select, turned, rest, mirrored), shift);
  }
  moved = EXEC(builder, select, lies_within(builder, position, images, axis), position, moved);
  return EXEC(builder, max, EXEC(builder, min, moved, last), zero);
}

#include "convert/tf_to_exec/images.rules.inc"
