// Pieces that binary formats share.
#pragma once

#include "base/str.h"

// These consume the front of `*rest`, and return false if it is too short or malformed.
bool bytes_read(Str *rest, uint64_t size, Str *bytes);
bool varint_read(Str *rest, uint64_t *value);

void varint_append(Buffer *buffer, uint64_t value);
// Changes the byte order of each `unit` bytes of the data.
void reverse_bytes(void *data, size_t size, size_t unit);
// Turns each byte that is not 0 into 1.
void normalise_bools(void *data, size_t size);
