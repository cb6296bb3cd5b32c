// numpy's .npy format, in memory. wire/arrays.h reads and writes the files.
#pragma once

#include "base/tensor.h"

bool npy_has_magic(Str content);
// Gives a row-major array in the machine's byte order. It borrows `content` where that has this
// form already. Strings are `S`, `U`, which becomes UTF-8, `V`, which keeps every byte, or
// records of a `size` and `bytes`.
bool npy_decode(Arena *arena, Str content, Tensor *tensor, Error *error);

// The file is `header` followed by `data`, which may borrow from the tensor.
typedef struct {
  Str header, data;
} NpyParts;

// A float type that numpy lacks is written as float32, and strings as `S` unless one ends in
// NUL.
bool npy_encode(Arena *arena, const Tensor *tensor, NpyParts *parts, Error *error);
