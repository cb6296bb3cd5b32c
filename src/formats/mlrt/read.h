// Reads a program for MLRT or TFRT back into `tf` ops, so that it can run.
#pragma once

#include "ir/ir.h"

// In place, if it is one, or is at any stage of becoming one. Each entry point gets the type that
// the lowering kept, and takes in all that it calls and starts. Returns false after it has reported
// an error.
bool read_program(Arena *arena, Op *module);
