// The speed that a profile measures ops against.
#pragma once

#include "kernels/cpu.h"

// The f32 operations in a second of a product that fits L1, on one thread.
double measure_peak_speed(Isa isa, Arena *scratch);
