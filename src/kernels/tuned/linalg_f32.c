// The blocked factorisations for f32.
typedef float Real;
#include "kernels/tuned/linalg_template.h"

const BlockedLinalg LEVEL(f32_linalg) = {scratch_size, run_blocked};
