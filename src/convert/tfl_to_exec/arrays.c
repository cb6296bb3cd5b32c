// Lowers the builtins that make, move and pick elements.
#include "convert/tfl_to_exec/patterns.h"

#include "convert/tfl_to_exec/arrays.rules.inc"
