// How far one tensor is from another that should equal it.
#pragma once

#include "base/tensor.h"

// How far each element of an output moved when the model's roundings were perturbed.
typedef struct {
  float *distances;   // NULL until it is measured. A complex element has two.
  bool changes_shape; // Rounding decides even how many elements there are.
} Sensitivity;

// What may differ.
typedef struct {
  double tolerance;               // For floats, as a share of the largest expected magnitude.
  const Sensitivity *sensitivity; // May be NULL.
  bool saturates;                 // The largest float may stand for an infinity, as in LiteRT.
} Allowance;

typedef struct {
  // The largest difference as a share of the largest expected magnitude. One that has no size, as
  // between strings, shapes, or a NaN and a number, counts as infinite, or as 1 if it is allowed.
  double error;
  int64_t faults;           // How many elements differ by more than is allowed.
  int64_t nonfinite_faults; // Those of them that should be NaN or infinite.
} Comparison;

// Fails if the types differ, or if the shapes do and may not.
bool compare_tensors(const Tensor *got, const Tensor *expected, Allowance allowance,
                     Comparison *comparison, Error *error);
// Widens the sensitivity of `expected` to take in the result of a perturbed run.
void observe_perturbed(Arena *arena, const Tensor *perturbed, const Tensor *expected,
                       Sensitivity *sensitivity);
bool tensor_is_finite(const Tensor *tensor);
// The difference that rounding alone can explain in a result of that type. 0 for exact types.
double rounding_tolerance(DType dtype);
