// Files of arrays: numpy's .npy and .npz. Messages name the path.
#pragma once

#include "base/tensor.h"

// Appends the file's arrays, which are read-only and live as long as the arena. The content tells
// which kind of file it is, and the one array of a .npy has the name "".
bool arrays_read(Arena *arena, const char *path, NamedTensors *arrays, Error *error);

// The same arrays always give the same bytes, and a failure leaves an existing file as it was.
bool npz_write(Arena *arena, const char *path, NamedTensors arrays, Error *error);
bool npy_write(Arena *arena, const char *path, const Tensor *tensor, Error *error);
