// Reads and checks the .ops files.
#pragma once

#include "model.h"

// The order of files and items does not matter, except among the `extend` items of one op.
Model *parse_declarations(Names paths);
