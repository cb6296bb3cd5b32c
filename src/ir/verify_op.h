// Checks one op against its declaration. verify.h is the interface for code outside src/ir.
#pragma once

#include "ir/handles.h"

// Does not look into the op's regions.
bool verify_declared(Op *op);
