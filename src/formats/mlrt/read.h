// Reads an MLRT program back into `tf` ops, so that it can run.
#pragma once

#include "ir/ir.h"

bool is_mlrt_program(const Op *module);
// In place. Each public function gets the type that tf-mlrt-record-signatures kept, and takes in
// all that it calls and starts. Returns false after it has reported an error.
bool read_mlrt(Arena *arena, Op *module);
