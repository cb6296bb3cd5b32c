// The first step of running and of converting: the model as a module, with its inputs' shapes fixed
// as the options ask.
#pragma once

#include "api/options.h"

// The status tells a wrong option from a bad model. Errors have been reported.
trestle_status load_source(Context *context, const char *path, const trestle_options *options,
                           Op **module);
