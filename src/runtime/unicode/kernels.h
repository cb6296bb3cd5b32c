// The kernels that need PCRE2 and libunistring. A build without TRESTLE_TEXT leaves this folder
// out.
#pragma once

#include "runtime/kernel.h"

extern const Kernel case_kernels[], regex_kernels[];
