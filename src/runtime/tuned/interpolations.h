// Chains that interpolate between gathered rows, as samplers of images and volumes do.
#pragma once

#include "runtime/tuned/steps.h"

// Gives the call a step if its chain is one of them.
bool plan_interpolation(Call *call, Steps steps);
