// The functions that a piece of IR holds or reaches, at a cost that does not depend on the rest of
// the module.
#pragma once

#include "ir/ir.h"

// The functions with a body that `root` is, holds or refers to, at any distance. Each comes after
// those that it refers to, except within a cycle.
Ops funcs_callees_first(Arena *arena, Op *root);
// The functions with a body that the op's attributes, or those of the ops nested in it, refer to.
Ops referenced_funcs(Arena *arena, Op *op);
// The functions with a body that `root` is, or holds directly.
Ops defined_funcs(Arena *arena, Op *root);
