// The arrays that go into a call: read from files, made up, or converted to the type it takes.
#pragma once

#include <trestle/trestle.h>

#include "base/random.h"
#include "base/tensor.h"
#include "kernels/cpu.h"

typedef Vec(trestle_tensor) Arrays;

// Borrows the tensor's dimensions and data.
trestle_tensor array_of_tensor(const char *name, const Tensor *tensor);
bool tensor_of_array(const trestle_tensor *array, Tensor *tensor, Error *error);

// Appends the arrays of "IN.npz", of "NAME=X.npy", or of "X.npy" without a name.
bool read_arrays(Arena *arena, const char *source, Arrays *arrays, Error *error);
bool read_all_arrays(Arena *arena, Strs sources, Arrays *arrays, Error *error);
// The path within such a source.
const char *arrays_path(const char *source);
// The file of samples at `path`, or the .npz files in that folder.
Strs sample_files(Arena *arena, const char *path);

typedef struct {
  Random random;
  int64_t open_dim;  // The size of each dimension that the signature leaves open.
  int64_t int_limit; // Integers are below this, and not negative, as indices must be.
  int open_rank;     // Of an input that has none. If it is negative, that is an error.
} InputMaker;

// Random inputs for a signature.
bool make_inputs(Arena *arena, const trestle_signature *signature, InputMaker *maker,
                 Arrays *arrays, Error *error);

// Gives the tensor another numeric type. Fails if a value does not fit: floats may be rounded, but
// nothing may overflow, or lose its fraction or its imaginary part.
bool convert_tensor(Arena *arena, Isa isa, Tensor *tensor, DType dtype, Error *error);
// The array as a tensor of the port's type, if its shape is one that the port takes.
bool fit_array(Arena *arena, Isa isa, const trestle_tensor *port, const trestle_tensor *array,
               Tensor *tensor, Error *error);
