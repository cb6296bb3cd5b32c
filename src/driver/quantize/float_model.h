// The float .tflite model that is to be quantized, and its parts.
//
// The model is read and copied several times, so layers and activations go by their positions in
// the lists below.
#pragma once

#include "formats/signature.h"
#include "passes/quantize/quantize.h"

// These give NULL after they have left a message (driver/job.h). Each has a context of its own.
Op *load_file(Arena *arena, const char *path, Str content);
// Ready to be changed and written again.
Op *load_float_model(Arena *arena, const char *path, Str content);

// The ops that compute on real values or take real constants, at any depth.
Ops layers_of(Arena *arena, const Op *module);
const char *layer_name(const Op *layer);
// Calibration sees only the ops that lie directly in an entry function.
bool is_calibrated_layer(const Op *layer);
// The real values that the entry functions take, and that the ops directly in them compute.
Values activations_of(Arena *arena, const Op *module);
// A map from each value to its position.
PtrMap positions_of(Arena *arena, Values values);

// Signatures that compute the same (duplicate_signatures.c).

void merge_duplicate_signatures(Arena *arena, Op *module);
// One for each function.
Signatures distinct_signatures(Arena *arena, const Op *module);
