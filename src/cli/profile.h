// The reports of `trestle bench --profile` and `--trace`.
#pragma once

#include "driver/runner.h"

// A table of the ops in their order, for one of the `runs` calls in the profile.
void print_profile(const Profile *profile, int runs, double peak_speed);
// In the JSON of Chrome's trace events, which Perfetto opens.
bool write_trace(const Profile *profile, const char *path, Error *error);
