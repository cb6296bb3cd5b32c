// The calls that a model is calibrated and measured on.
#pragma once

#include "driver/arrays.h"
#include "formats/signature.h"

typedef struct {
  const char *signature;
  Arrays inputs;
} Sample;
typedef Vec(Sample) Samples;

// Appends the samples in an .npz file, or in a folder of them. An array is named after its input,
// and has either an axis of samples in front, or the samples' batches one after another. An open
// batch is 1 if `splits_open_batches`, and else all of the array. A signature may go without
// samples unless `needs_all`.
bool read_samples(Arena *arena, const char *path, Signatures signatures, bool splits_open_batches,
                  bool needs_all, Samples *samples, Error *error);
