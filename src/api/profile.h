// Profiling, which the public API does not offer.
#pragma once

#include <trestle/trestle.h>

#include "exec/profile.h"

Runner *inner_runner(const trestle_runner *runner);
