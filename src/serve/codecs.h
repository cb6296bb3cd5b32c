// The messages of REST, which are JSON, and of gRPC, which are protocol buffers.
#pragma once

#include "serve/exchange.h"

extern const Codec rest_codec, grpc_codec;

// The body of a REST reply that is a failure.
void write_json_error(Buffer *out, const Error *error);
