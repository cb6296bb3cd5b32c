// Working with the ops that place computations on devices.
#pragma once

#include "dialects/tf_device/ids.h"
#include "ir/ir.h"

// A replicate's block arguments are its replicated ones, then its packed ones.
int replicate_replicated_arg_count(const Op *replicate);
// The operands behind a block argument: one for each replica, or the one that is packed.
Values replicate_arg_operands(const Op *replicate, int arg);
