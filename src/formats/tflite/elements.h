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

// Strings are stored as their count, the offset of each and of their end, and then their bytes. Of
// a splat, there is one Str for all.
bool tflite_strings_decode(Arena *arena, Str bytes, int64_t count, const void **result,
                           Error *error);
size_t tflite_strings_size(const Str *strings, int64_t count, bool is_splat);
void tflite_strings_encode(const Str *strings, int64_t count, bool is_splat, char *bytes);
