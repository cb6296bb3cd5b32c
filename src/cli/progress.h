// Shows on standard error how far a long step has come.
#pragma once

#include "driver/options.h"

// A terminal gets a bar. A log gets a line every few seconds, and so none from a quick job.
void show_progress_of(trestle_options *options);
