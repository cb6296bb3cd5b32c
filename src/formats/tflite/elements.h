// The contents of a constant tensor, as a .tflite buffer holds them.
#pragma once

#include "formats/tflite/schema.h"

// `type` is static, and of the stored element type. The result borrows `bytes` where it can.
// `sparsity` is the tensor's table of that name, which may be absent.
Attr decode_elements(Arena *scratch, Type type, Str bytes, FlatTable sparsity, Error *error);

// Strings are counted only until they pass FLAT_MAX_SIZE, and then cannot be encoded.
size_t encoded_size(Attr dense);
// Gives the constant's own data if that will do, and else encodes it in `bytes`.
Str encode_elements(Attr dense, char *bytes);
