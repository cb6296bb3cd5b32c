// A protocol buffer that TensorFlow has split into chunks, as it does with one above 2 GiB.
#pragma once

#include "base/error.h"

// Gives the wire format of the whole message, in the arena, from the content of a .cpb file.
bool chunked_proto_join(Arena *arena, Str content, Str *message, Error *error);
