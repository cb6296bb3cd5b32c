// Bytes as hex digits. Weights pass through here, so whole vectors are converted at a time.
#pragma once

#include "base/str.h"

// Writes two capital digits for each byte.
void hex_encode(const void *bytes, size_t size, char *digits);
// Reads `size` bytes. False if a digit is not one.
bool hex_decode(const char *digits, size_t size, void *bytes);
// The bytes of `0x1F00`, aligned as tensor data.
bool hex_string_decode(Arena *arena, Str text, Str *bytes);
