// Reads a program for MLRT or TFRT back into `tf` ops, so that it can run.
#pragma once

#include "ir/ir.h"

bool is_mlrt_program(const Op *module);
// It need only have been through tfrt-lower-tf-savedmodel.
bool is_tfrt_program(const Op *module);
// In place. Each entry point gets the type that the lowering kept, and takes in all that it calls
// and starts. Returns false after it has reported an error.
bool read_program(Arena *arena, Op *module);
