// Attributes of MLIR's builtin dialect that the IR has no kind for.
#pragma once

// An affine map, an integer set or a strided layout. Its one item is its text.
#define VERBATIM_ATTR "builtin.verbatim"
// The name in `dense_resource<...>` of a constant whose data was left out.
#define ELIDED_RESOURCE "__elided__"
