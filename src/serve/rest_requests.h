// From the JSON of a REST request to its task.
#pragma once

#include "serve/exchange.h"

// A step of an exchange whose method is to predict, to classify or to regress.
bool decode_rest_request(Exchange *exchange);
