// Bilinear resizing of signed integers. LiteRT rounds the step between outputs to 10 bits after the
// point, so along a wide image the positions drift from those of the float kernel.
#include "convert/tfl_to_exec/expander.h"

enum { ONE = 1 << 10 };

// Where each output lies along an axis of `inputs` pixels, in units of 1 / ONE.
static Value *positions(Builder *builder, const Op *op, Value *inputs, Value *outputs) {
  Value *places = exec_iota(builder, outputs), *two = exec_int(builder, 2);
  if (op_bool(op, "align_corners")) {
    Value *one = exec_int(builder, 1);
    Value *aligned = as_i64(builder, EXEC(builder, less, one, outputs));
    inputs = EXEC(builder, sub, inputs, aligned);
    outputs = EXEC(builder, sub, outputs, aligned);
  }
  Value *length = EXEC(builder, mul, inputs, exec_int(builder, ONE));
  Value *step =
      EXEC(builder, div, EXEC(builder, add, length, EXEC(builder, div, outputs, two)), outputs);
  places = EXEC(builder, mul, places, step);
  if (!op_bool(op, "half_pixel_centers")) return places;
  Value *shift = EXEC(builder, sub, EXEC(builder, div, step, two), exec_int(builder, ONE / 2));
  return EXEC(builder, max, EXEC(builder, add, places, shift), exec_int(builder, 0));
}

static Value *resize_axis(Builder *builder, const Op *op, Value *x, int axis, Type type) {
  Value *inputs = exec_dim(builder, x, axis), *unit = exec_int(builder, ONE);
  Value *outputs = as_i64(builder, exec_item(builder, op_operand(op, 1), axis - 1));
  Value *places = positions(builder, op, inputs, outputs);
  Value *last = EXEC(builder, sub, inputs, exec_int(builder, 1)), *sides[2];
  for (int i = 0; i < 2; i++) {
    Value *index = EXEC(builder, add, EXEC(builder, div, places, unit), exec_int(builder, i));
    sides[i] =
        build(builder, OP_EXEC_gather,
              VALUES(x, EXEC(builder, min, index, last), exec_int(builder, axis)), type, NO_ATTRS);
  }
  Value *share = as_type_of(builder, EXEC(builder, rem, places, unit), x);
  share = EXEC(builder, mul, share, number(builder, x, 1.0 / ONE));
  share = EXEC(builder, reshape, share, exec_ints(builder, SUBLIST(INTS(-1, 1, 1), 0, 4 - axis)));
  Value *rise = build(builder, OP_EXEC_mul, VALUES(EXEC(builder, sub, sides[1], sides[0]), share),
                      type, NO_ATTRS);
  return EXEC(builder, add, sides[0], rise);
}

Value *fixed_point_resize(Builder *builder, const Op *op, Value *x) {
  Type result = type_with_element(result_type(op, 0), type_element(x->type));
  Ints wide =
      INTS(type_dim(x->type, 0), type_dim(x->type, 1), type_dim(result, 2), type_dim(x->type, 3));
  return resize_axis(builder, op, resize_axis(builder, op, x, 2, type_with_dims(result, wide)), 1,
                     result);
}
