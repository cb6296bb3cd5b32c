// What the lowerings of random ops are written with. A source of numbers is a key and a counter.
#pragma once

#include "convert/to_exec/patterns.h"

void require_philox(Builder *builder, Value *algorithm);

// The next stretch of the stream that the op's `seed` and `seed2` name: of that many blocks of four
// words, or of the 256 that TensorFlow sets aside for each element of an array.
Values random_blocks(Builder *builder, const Op *op, Value *blocks);
Values random_stream(Builder *builder, const Op *op, Value *shape);
// How many blocks it takes to hold `count + offset` words.
Value *blocks_for_words(Builder *builder, Value *count, int offset);
// The source of a stateless op.
Values scrambled_seed(Builder *builder, Value *seed);

Value *drawn(Builder *builder, Value *shape, Values source, const char *distribution, DType dtype);
// From `low` up to `high`, which is left out.
Value *drawn_integers(Builder *builder, Value *shape, Values source, Value *low, Value *high);
