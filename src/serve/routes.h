// From the path of a request to its method, and for REST to its model.
#pragma once

#include "serve/exchange.h"

// The names that the exchange gets lie in `path`, which this changes. Both refuse an exchange that
// has no route.
void route_rest(Exchange *exchange, const char *verb, char *path);
void route_grpc(Exchange *exchange, Str path);
