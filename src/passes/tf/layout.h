// Switching image ops between NHWC and NCHW.
#pragma once

#include "dialects/tf/tf.h"

// The transposition that takes an image from the op's format to the other one.
Ints layout_switching_order(const Op *op);
// The operands and results that are images, as bits; 0 and 0 unless the op can take either format.
typedef struct {
  unsigned operands, results;
} LayoutImages;
LayoutImages layout_images(const Op *op);
// Changes `data_format`, and the attributes that have an entry for each axis. Not the types.
void layout_switch_attrs(Arena *scratch, Op *op);

// An unranked type stays as it is.
Type layout_permuted_type(Arena *scratch, Type type, Ints order);
// Gives the result the type that `order`, a constant, transposes to its present one, and inserts
// that transposition for its users.
void layout_transpose_result(Arena *scratch, Builder *builder, Value *result, Value *order);
