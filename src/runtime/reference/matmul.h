// What the kernels of `exec.einsum` share.
#pragma once

#include "base/einsum.h"
#include "runtime/kernel.h"

// The op's equation, resolved against its operands.
Einsum call_einsum(Call *call);
