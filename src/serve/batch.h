// Requests that run as one call, joined along their first axes.
#pragma once

#include "serve/exchange.h"

// The rows of a decoded exchange, or 0 if it cannot join a batch.
int64_t batchable_rows(const Exchange *exchange);
// Whether two such exchanges are for one signature, and differ only in their numbers of rows.
bool can_join(const Exchange *a, const Exchange *b);
// Runs the exchanges that are linked from `first`, and gives each its rows of the outputs, which
// last until the worker's next call. If it fails, it has refused none of them.
bool run_joined(Exchange *first, int worker);
