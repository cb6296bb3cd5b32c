// Profiling, which the public API does not offer.
#pragma once

#include "exec/profile.h"
#include "trestle/trestle.h"

Runner *inner_runner(const trestle_runner *runner);
