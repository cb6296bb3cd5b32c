// Decompression of zlib and gzip streams, by ISA-L.
#pragma once

#include <isa-l/igzip_lib.h>

#include "base/str.h"

// Working memory, which need not be initialised.
typedef struct inflate_state Inflater;

// Appends to `out`. False if the text is damaged, or once `out` has more than `limit` bytes.
bool inflate_all(Inflater *state, bool is_gzip, Str text, size_t limit, Buffer *out);
